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

use std::collections::{BTreeSet, HashSet};

use super::arrears::Arrears;
use super::content::{CatchUp, Content, Entry};
use super::corrections::{ChannelNews, Present};
use super::debts::Tally;
use super::fold::Subject;
use super::overflow::Overflow;
use crate::catalog::{Catalog, Channel};
use crate::rules::Notice;
use crate::{Span, SubscriptionId, Time, WarningKind};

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

/// A report to which what its channel has missed is being added, a portion at a time.
pub struct Amendment<'a> {
    catalog: &'a Catalog,
    channel: &'a Channel,
    /// It may be empty.
    report: &'a Content,
    now: Time,
    /// This has the corrections so far, and not yet the report's own entries.
    amended: Content,
    overflow: Option<Overflow>,
    /// The report's first entry on each of these builds on a start that the channel never heard.
    never_started: HashSet<Subject>,
    /// A report that was sent again names open alerts of these, whose ends will not be told.
    disowned: BTreeSet<SubscriptionId>,
}

impl<'a> Amendment<'a> {
    pub fn new(
        catalog: &'a Catalog,
        channel: &'a Channel,
        report: &'a Content,
        overflow: Option<Overflow>,
        now: Time,
    ) -> Self {
        let amended = Content {
            entries: Vec::new(),
            ..report.clone()
        };
        Self {
            catalog,
            channel,
            report,
            now,
            amended,
            overflow,
            never_started: HashSet::new(),
            disowned: BTreeSet::new(),
        }
    }

    /// Adds the difference between the doubts and the news of one portion.
    pub fn compare(&mut self, arrears: &Arrears, mut doubts: Vec<Entry>, news: &ChannelNews) {
        let catalog = self.catalog;
        let channel = self.channel;
        let present = Present::of(self.report, news);
        // A report that is queued goes out even if its subscription has since dropped the channel.
        let is_moot = |doubt: &mut Entry| {
            let is_built_on = !doubt.is_repeat && present.has_news_to_come(doubt);
            !catalog.still_tells(channel, doubt) && !is_built_on
        };
        for doubt in doubts.extract_if(.., is_moot) {
            self.note_disowned(&doubt);
        }
        let corrections = present.correct_all(&doubts);

        let mut entries = corrections.entries;
        if arrears.needs_all {
            entries.extend(present.ongoing(&corrections.spoken_of, self.now));
        }
        entries.retain(|entry| catalog.wants(channel, entry));
        self.amended.entries.extend(entries);
        self.never_started.extend(corrections.never_started);
        self.amended.recount(corrections.recounted);

        if let Some(overflow) = &mut self.overflow {
            overflow.make_room_if_needed(&mut self.amended);
        }
    }

    fn note_disowned(&mut self, doubt: &Entry) {
        // What the user may no longer read was left out of the repeat.
        let view = self.catalog.views.get(&*doubt.view);
        let may_read = view.is_none_or(|view| {
            doubt.is_shown_with(self.catalog.least_access(self.channel.owner, view))
        });
        if doubt.is_repeat && doubt.was_open() && may_read {
            self.disowned.insert(doubt.subscription);
        }
    }

    /// Gives the report, with all that the channel has missed before it.
    pub fn finish(self, arrears: Arrears, public_url: &str) -> Content {
        let mut amended = self.amended;
        for group in arrears.bare_counts {
            if self.catalog.is_subscribed(self.channel, group.subscription) {
                amended.omitted.push(group);
            }
        }

        let entries = &mut amended.entries;
        entries.extend(warnings_of_repeats(self.disowned, self.now));
        if arrears.missed.reports > 0 {
            let message = missed_message(self.catalog, self.channel, arrears.missed, public_url);
            entries.insert(0, missed_warning(message, self.now));
        }

        let catch_up = CatchUp {
            debts: arrears.debts,
            missed: arrears.missed,
            unpaired_ends: first_places(&self.report.entries, self.never_started),
            news: self.report.clone(),
        };
        entries.extend(catch_up.paired_news());
        amended.catch_up = Some(Box::new(catch_up));
        if let Some(overflow) = self.overflow {
            overflow.finish(&mut amended);
        }
        amended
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
    let since = catalog.local_time(channel.owner, missed.since.unwrap_or_default());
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

fn warnings_of_repeats(subscriptions: BTreeSet<SubscriptionId>, now: Time) -> Vec<Entry> {
    let message =
        "a report that was sent again names alerts that are no longer watched for this channel";
    let notice = Notice::warning(WarningKind::Subscription, message, now);
    let warning = |id| Entry::new(id, "", "", notice.clone());
    subscriptions.into_iter().map(warning).collect()
}
