//! What a channel has been left believing by reports that failed, or that were sent again out of
//! order.

use std::collections::{HashMap, HashSet};

use super::content::{Content, Entry, Omitted};
use super::debts::{Debt, Tally};
use super::dismissals::Dismissals;
use super::fold::{Aspect, Subject, fold};
use super::portions::Portion;
use crate::{DeliveryId, Time, WarningKind};

/// What the reports with a debt have left the channel believing.
pub struct Arrears {
    pub(super) debts: Vec<(i64, Debt)>,
    pub(super) missed: Tally,
    /// The missed reports only counted these, such as stale scopes, so the catch-up can do no more.
    pub(super) bare_counts: Vec<Omitted>,
    /// The channel has heard old reports on these again.
    repeated: HashSet<Subject>,
    doubts_from_repeats: Vec<Entry>,
    /// The channel cannot tell which alerts are open, so all must be listed.
    pub(super) needs_all: bool,
    /// Old reports have left the channel unaware of these. They may have ended untold.
    forgotten_warnings: Vec<Entry>,
}

impl Arrears {
    pub fn forgotten_warnings(&self) -> &[Entry] {
        &self.forgotten_warnings
    }

    /// Has those of the forgotten warnings told again that still hold.
    pub fn recall_warnings(&mut self, still_holds: impl Fn(&Entry) -> bool) {
        for mut warning in self.forgotten_warnings.drain(..).filter(still_holds) {
            warning.was_open = Some(false);
            self.repeated.extend(warning.subject());
            self.doubts_from_repeats.push(warning);
        }
    }

    /// Gives the last entry on each subject of a portion, with `was_open` as what the channel
    /// believes. `unheard` are the portion's entries that did not get through, oldest first.
    pub fn doubts_in(&self, portion: Portion<'_>, unheard: Vec<Entry>) -> Vec<Entry> {
        // What was heard last decides what the channel believes, whatever it missed before.
        let mut doubts = fold(unheard).current;
        doubts.retain(|doubt| {
            doubt
                .subject()
                .is_some_and(|subject| !self.repeated.contains(&subject))
        });

        let from_repeats = self.doubts_from_repeats.iter();
        doubts.extend(from_repeats.filter(|doubt| portion.has(doubt)).cloned());
        doubts
    }
}

/// Gathers a channel's reports that have a debt, oldest first.
#[derive(Default)]
pub struct OwedReports {
    debts: Vec<(i64, Debt)>,
    missed: Tally,
    bare_counts: Vec<Omitted>,
    repeated: Vec<Entry>,
}

impl OwedReports {
    pub fn add_missed(&mut self, id: DeliveryId, content: &Content, created_at: Time) {
        self.debts.push((id.0, Debt::Missed));
        self.bare_counts.extend(content.bare_counts());

        // A report that was itself a catch-up brings along all that it made up for.
        let (earlier, news) = match &content.catch_up {
            Some(catch_up) => (catch_up.missed, &catch_up.news),
            None => (Tally::default(), content),
        };
        let is_only_a_catch_up = content.catch_up.is_some() && news.entries.is_empty();
        let times = [self.missed.since, earlier.since, Some(created_at)];
        self.missed.reports += earlier.reports + u64::from(!is_only_a_catch_up);
        self.missed.items += earlier.items + news.item_count();
        self.missed.since = times.into_iter().flatten().min();
    }

    pub fn add_repeated(&mut self, id: DeliveryId, content: Content) {
        self.debts.push((id.0, Debt::Repeated));
        self.repeated.extend(content.entries);
    }

    pub fn repeats(&self) -> Repeats {
        let mut repeats = Repeats::default();
        for entry in fold(self.repeated.clone()).current {
            let Some(subject) = entry.subject() else {
                continue;
            };
            repeats.dismissals.note_repeat(&subject);
            let is_open = !entry.notice.status.is_ending();
            if let Aspect::Alert(_) = subject.aspect {
                repeats.doubts.push(Entry {
                    was_open: Some(is_open),
                    is_repeat: true,
                    ..entry
                });
            } else {
                repeats.believed_open.insert(subject, is_open);
            }
        }
        repeats
    }

    pub fn into_arrears(self, repeats: Repeats) -> Arrears {
        let disowns = |entry: &Entry| {
            matches!(
                entry.notice.problem,
                Some(WarningKind::View | WarningKind::Subscription)
            )
        };
        let needs_all = self.missed.reports > 0 || self.repeated.iter().any(disowns);
        Arrears {
            debts: self.debts,
            missed: self.missed,
            bare_counts: self.bare_counts,
            repeated: self.repeated.iter().filter_map(Entry::subject).collect(),
            doubts_from_repeats: repeats.doubts,
            needs_all,
            forgotten_warnings: repeats.forgotten_warnings,
        }
    }
}

/// What a channel believes after hearing old reports again.
///
/// An alert's row says whether it is still open. Of anything else, such as staleness, only the
/// channel's newest reports can say.
#[derive(Default)]
pub struct Repeats {
    doubts: Vec<Entry>,
    /// These subjects have yet to be found in a newer report.
    believed_open: HashMap<Subject, bool>,
    dismissals: Dismissals,
    forgotten_warnings: Vec<Entry>,
}

impl Repeats {
    pub fn needs_earlier_report(&self) -> bool {
        !self.believed_open.is_empty()
    }

    /// Takes the channel's finished reports, newest first.
    pub fn compare_with(&mut self, report: Content) {
        for entry in report.entries.into_iter().rev() {
            let Some(subject) = entry.subject() else {
                continue;
            };
            let was_open = self.believed_open.remove(&subject);
            let is_ending = entry.notice.status.is_ending();
            let is_mistaken = was_open == Some(is_ending);
            let is_given_up = self.dismissals.note_earlier(&subject);

            if subject.is_a_warning() && !is_ending && (is_mistaken || is_given_up) {
                self.forgotten_warnings.insert(0, entry);
            } else if is_mistaken {
                self.doubts.insert(0, Entry { was_open, ..entry });
            }
        }
    }
}
