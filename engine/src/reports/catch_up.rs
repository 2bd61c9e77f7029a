//! Bringing a channel up to date after reports that it did not hear.
//!
//! **Invariant:** once a channel has heard a report, it believes what it would have believed had it
//! heard every report before that one, in order. The reports with a debt say what the channel still
//! believes of each subject. The alerts, and whatever news is still on its way, say what it should
//! believe by now. A catch-up is the difference, put before the next report's own news.
//!
//! Here the channel has heard that `db` and `dns` are matched, and then misses two reports.
//!
//! ```text
//! key   missed reports       the channel believes   it should   the catch-up says
//! db    restored             open                   not open    restored
//! web   matched              not open               open        matched
//! ntp   matched, restored    not open               not open    nothing
//! dns   nothing              open                   open        ongoing
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};

use super::arrears::Arrears;
use super::content::{CatchUp, Content, Entry};
use super::debts::Tally;
use super::fold::{Aspect, Subject};
use crate::catalog::{Catalog, Channel};
use crate::rules::Notice;
use crate::{Span, Status, SubscriptionId, Time, WarningKind};

/// Without news, a channel is brought up to date after as long as it has been failing, within these
/// bounds.
const SOONEST_CATCH_UP: Span = Span::minutes(5);
const LATEST_CATCH_UP: Span = Span::hours(6);
/// After failing for this long, an address is left alone until there is news.
const HOPELESS_AFTER: Span = Span::days(7);

pub fn next_catch_up(failing_since: Time, now: Time) -> Option<Time> {
    let failing_for = now - failing_since;
    if failing_for >= HOPELESS_AFTER {
        return None;
    }
    Some(now + failing_for.clamp(SOONEST_CATCH_UP, LATEST_CATCH_UP))
}

/// All that says what a channel should believe.
pub struct ChannelNews {
    /// The report that the catch-up goes into. It may be empty.
    pub report: Content,
    /// Its entries, with those that it had no room for.
    pub in_report: Vec<Entry>,
    /// The entries of the channel's later reports, and then the notices that wait for one.
    pub later: Vec<Entry>,
    /// The alerts that the channel is taken to have heard of, once all news has reached it.
    pub heard: Vec<Entry>,
    /// The ends of the doubted alerts that are over.
    pub ends: Vec<Entry>,
}

/// The report, with all that the channel has missed before it.
pub fn catch_up(
    catalog: &Catalog,
    channel: &Channel,
    arrears: Arrears,
    news: ChannelNews,
    public_url: &str,
    now: Time,
) -> Content {
    let (doubts, disowned): (Vec<Entry>, Vec<Entry>) = arrears
        .doubts
        .into_iter()
        .partition(|doubt| catalog.still_tells(channel, doubt));
    let present = Present::of(&news);
    let corrections = present.correct_all(&doubts);

    let mut entries = corrections.entries;
    if arrears.needs_all {
        entries.extend(present.ongoing(&corrections.spoken_of, now));
    }
    entries.retain(|entry| catalog.wants(entry));
    entries.extend(warnings_of_repeats(catalog, channel, &disowned, now));
    if arrears.missed.reports > 0 {
        let message = missed_message(catalog, channel, arrears.missed, public_url);
        entries.insert(0, missed_warning(message, now));
    }

    let catch_up = CatchUp {
        debts: arrears.debts,
        missed: arrears.missed,
        unpaired_ends: first_places(&news.report.entries, corrections.never_started),
        news: news.report.clone(),
    };
    entries.extend(catch_up.paired_news());
    Content {
        entries,
        catch_up: Some(Box::new(catch_up)),
        ..news.report
    }
}

/// A caught-up report without what it repeats. It is `None` if nothing would be left, or nothing
/// would go.
pub fn news_alone(amended: &Content, public_url: &str, now: Time) -> Option<Content> {
    let catch_up = amended.catch_up.as_ref()?;
    let mut entries = catch_up.paired_news();
    if entries.is_empty() || amended.entries.len() <= entries.len() + 1 {
        return None;
    }
    let message = format!(
        "Earlier reports were refused here, so what you last heard may be out of date. \
         What is open is at {public_url}/"
    );
    entries.insert(0, missed_warning(message, now));
    Some(Content {
        entries,
        subscriptions: amended.subscriptions.clone(),
        ..catch_up.news.clone()
    })
}

fn missed_warning(message: String, now: Time) -> Entry {
    Entry::of_xsieve(Notice::warning(WarningKind::Missed, message, now))
}

fn missed_message(catalog: &Catalog, channel: &Channel, missed: Tally, public_url: &str) -> String {
    let reports = counted(missed.reports, "report");
    let items = counted(missed.items, "item");
    let since = catalog.local_time(channel.user, missed.since.unwrap_or_default());
    format!(
        "You missed {reports} with {items}, from {since} on. This one brings you up to date; \
         they are kept at {public_url}/deliveries?state=failed"
    )
}

fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

/// The place of the first entry on each of these subjects.
fn first_places(entries: &[Entry], mut subjects: HashSet<Subject>) -> Vec<usize> {
    let mut places = Vec::new();
    for (place, entry) in entries.iter().enumerate() {
        if entry
            .subject()
            .is_some_and(|subject| subjects.remove(&subject))
        {
            places.push(place);
        }
    }
    places
}

/// A report that was sent again may speak of alerts whose ends the channel will no longer be told.
fn warnings_of_repeats(
    catalog: &Catalog,
    channel: &Channel,
    disowned: &[Entry],
    now: Time,
) -> Vec<Entry> {
    let mut subscriptions: BTreeSet<SubscriptionId> = BTreeSet::new();
    for doubt in disowned {
        // What the user may no longer read was left out of the repeat.
        let view = catalog.views.get(&*doubt.view);
        let may_read = view.is_none_or(|view| catalog.user_can_read(channel.user, view));
        if doubt.is_repeat && doubt.was_open() && may_read {
            subscriptions.insert(doubt.subscription);
        }
    }
    let message =
        "a report that was sent again names alerts that are no longer watched for this channel";
    let notice = Notice::warning(WarningKind::Subscription, message, now);
    let warning = |id| Entry::new(id, "", "", notice.clone());
    subscriptions.into_iter().map(warning).collect()
}

type BySubject<'e> = HashMap<Subject, &'e Entry>;

fn first_on_each_subject<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> BySubject<'e> {
    let mut first = HashMap::new();
    for entry in entries {
        if let Some(subject) = entry.subject() {
            first.entry(subject).or_insert(entry);
        }
    }
    first
}

/// The [`ChannelNews`], by subject.
struct Present<'e> {
    heard: BySubject<'e>,
    /// This has the first news that has yet to reach the channel, in this report or a later one.
    untold: BySubject<'e>,
    ends: BySubject<'e>,
    in_report: BySubject<'e>,
    listed_in_report: BySubject<'e>,
}

struct Corrections {
    entries: Vec<Entry>,
    /// The report or its corrections speak of these.
    spoken_of: HashSet<Subject>,
    /// The report ends these, but the channel never heard of their starts.
    never_started: HashSet<Subject>,
}

impl<'e> Present<'e> {
    fn of(news: &'e ChannelNews) -> Self {
        Self {
            heard: first_on_each_subject(&news.heard),
            untold: first_on_each_subject(news.in_report.iter().chain(&news.later)),
            ends: first_on_each_subject(&news.ends),
            in_report: first_on_each_subject(&news.in_report),
            listed_in_report: first_on_each_subject(&news.report.entries),
        }
    }

    fn correct_all(&self, doubts: &[Entry]) -> Corrections {
        let mut corrections = Corrections {
            entries: Vec::new(),
            spoken_of: self.in_report.keys().cloned().collect(),
            never_started: HashSet::new(),
        };
        for doubt in doubts {
            let Some(subject) = doubt.subject() else {
                continue;
            };
            let Some(correction) = self.correction(&subject, doubt) else {
                continue;
            };
            let first_news = self.in_report.get(&subject);
            let report_ends_it = first_news.is_some_and(|first| ends_a_told_alert(first));
            if report_ends_it && !correction.was_open() {
                corrections.never_started.insert(subject);
            } else if first_news.is_none() || self.listed_in_report.contains_key(&subject) {
                corrections.entries.push(correction);
                corrections.spoken_of.insert(subject);
            }
        }
        corrections
    }

    /// What takes the channel from what it believes to where the untold news starts.
    fn correction(&self, subject: &Subject, doubt: &Entry) -> Option<Entry> {
        if !matches!(subject.aspect, Aspect::Alert(_)) {
            return (!doubt.changes_nothing()).then(|| doubt.clone());
        }
        let status = doubt.notice.status;
        let heard = self.heard.get(subject).copied();
        let should_be_open = match self.untold.get(subject) {
            Some(first) => first.was_open(),
            None => heard.is_some(),
        };
        let has_new_values =
            matches!(status, Status::Matched | Status::Changed) && !doubt.is_repeat;

        let model = match (doubt.was_open(), should_be_open) {
            (false, false) => return None,
            (true, true) if has_new_values => doubt,
            (true, true) => return None,
            (false, true) if status == Status::Matched => doubt,
            (false, true) => heard?,
            (true, false) if status.is_ending() => doubt,
            (true, false) => self.ends.get(subject)?,
        };
        Some(Entry {
            was_open: Some(doubt.was_open()),
            ..model.clone()
        })
    }

    /// The open alerts that nothing else in the report speaks of.
    fn ongoing(&self, spoken_of: &HashSet<Subject>, now: Time) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (subject, &heard) in &self.heard {
            let untold = self.untold.get(subject);
            let is_told = untold
                .is_none_or(|first| first.was_open() && first.notice.alert == heard.notice.alert);
            if is_told && !heard.notice.is_held && !spoken_of.contains(subject) {
                entries.push(heard.as_ongoing(now));
            }
        }
        entries.sort_by_key(|entry| entry.notice.alert);
        entries
    }
}

fn ends_a_told_alert(entry: &Entry) -> bool {
    let is_end = matches!(
        entry.notice.status,
        Status::Restored | Status::Gone | Status::Cancelled
    );
    is_end && entry.was_open()
}
