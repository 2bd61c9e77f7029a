//! Bringing a channel up to date after reports that it did not hear.
//!
//! Those reports say what the channel still believes of each subject. The alerts, and whatever news
//! is still on its way, say what it should believe by now. A catch-up is the difference, put before
//! the next report's own news.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use xsieve_notifiers::{Status, WarningKind};

use super::arrears::{Arrears, Debt, Tally};
use super::fold::{Aspect, Subject};
use super::{Content, Entry};
use crate::catalog::{Catalog, Channel};
use crate::rules::Notice;
use crate::store::sql;
use crate::{Broker, ChannelId, DeliveryId, Result, SubscriptionId, Time};

/// What a report that brings its channel up to date was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CatchUp {
    /// The deliveries that it makes up for.
    debts: Vec<(i64, Debt)>,
    pub(super) missed: Tally,
    /// The report as it was first made.
    pub news: Content,
    /// The places in `news` of the ends whose starts were missed.
    unpaired_ends: Vec<usize>,
}

impl Content {
    pub fn debts(&self) -> &[(i64, Debt)] {
        self.catch_up
            .as_ref()
            .map_or(&[], |catch_up| &catch_up.debts)
    }
}

fn first_on_each_subject<'e>(
    entries: impl IntoIterator<Item = &'e Entry>,
) -> HashMap<Subject, &'e Entry> {
    let mut first = HashMap::new();
    for entry in entries {
        if let Some(subject) = entry.subject() {
            first.entry(subject).or_insert(entry);
        }
    }
    first
}

/// A report that was sent again may speak of alerts whose ends the channel will no longer be told.
fn warnings_of_repeats(
    catalog: &Catalog,
    channel: &Channel,
    disowned: &[Entry],
    now: Time,
) -> Vec<Entry> {
    // What the user may no longer read was left out of the repeat.
    let was_heard = |doubt: &&Entry| {
        let may_read = catalog
            .views
            .get(&doubt.view)
            .is_none_or(|view| catalog.user_can_read(channel.user, view));
        doubt.is_repeat && doubt.was_open() && may_read
    };
    let subscriptions: BTreeSet<SubscriptionId> = disowned
        .iter()
        .filter(was_heard)
        .map(|doubt| doubt.subscription)
        .collect();
    let message =
        "a report that was sent again names alerts that are no longer watched for this channel";
    let warning = |id| {
        Entry::new(
            id,
            "",
            "",
            Notice::warning(WarningKind::Subscription, message, now),
        )
    };
    subscriptions.into_iter().map(warning).collect()
}

/// What is known beside the doubts.
struct Present<'e> {
    /// The alerts that the channel is taken to have heard of, once all news has reached it.
    heard: HashMap<Subject, &'e Entry>,
    /// The first news of each subject that has yet to reach it, in this report or a later one.
    untold: HashMap<Subject, &'e Entry>,
    /// The ends of the doubted alerts that are over.
    ends: HashMap<Subject, &'e Entry>,
}

impl Present<'_> {
    /// What takes the channel from what it believes to where the untold news starts.
    fn correction(&self, subject: &Subject, doubt: &Entry) -> Option<Entry> {
        if !matches!(subject.aspect, Aspect::Alert(_)) {
            return Some(doubt.clone()).filter(|doubt| !doubt.changes_nothing());
        }
        let status = doubt.notice.status;
        let heard = self.heard.get(subject).copied();
        let untold = self.untold.get(subject);
        let should_be_open = untold.map_or(heard.is_some(), |first| first.was_open());
        let mut entry = match (doubt.was_open(), should_be_open) {
            (false, false) => return None,
            (true, true)
                if matches!(status, Status::Matched | Status::Changed) && !doubt.is_repeat =>
            {
                doubt.clone()
            }
            (true, true) => return None,
            (false, true) if status == Status::Matched => doubt.clone(),
            (false, true) => heard?.clone(),
            (true, false) if status.is_ending() => doubt.clone(),
            (true, false) => (*self.ends.get(subject)?).clone(),
        };
        entry.was_open = Some(doubt.was_open());
        Some(entry)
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

impl Broker {
    /// `news` with all that the channel has missed before it. `own` is its delivery, if it has one
    /// yet.
    pub(crate) async fn catch_up(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        own: Option<DeliveryId>,
        news: Content,
    ) -> Result<Content> {
        let Arrears {
            debts,
            missed,
            mut doubts,
            needs_all,
        } = self.arrears(channel.id).await?;
        let disowned: Vec<Entry> = doubts
            .extract_if(.., |doubt| !catalog.still_tells(channel, doubt))
            .collect();
        // These are read in the order in which news flows, so that none slips between two of them.
        let heard = self.heard_entries(catalog, channel, |_| true).await?;
        let ends = self.ends_of(&doubts).await?;
        let waiting = self.waiting_on_channel(channel.id).await?;
        let queued = self.queued_entries(channel.id, own).await?;
        let all_news = self.with_omitted(&news, 0).await?;
        let present = Present {
            heard: first_on_each_subject(&heard),
            untold: first_on_each_subject(all_news.iter().chain(&queued).chain(&waiting)),
            ends: first_on_each_subject(&ends),
        };

        let in_news = first_on_each_subject(&all_news);
        let listed_in_news = first_on_each_subject(&news.entries);
        let mut spoken_of: HashSet<Subject> = in_news.keys().cloned().collect();
        let mut never_started = HashSet::new();
        let mut entries = Vec::new();
        for doubt in &doubts {
            let Some(subject) = doubt.subject() else {
                continue;
            };
            let Some(correction) = present.correction(&subject, doubt) else {
                continue;
            };
            let first_news = in_news.get(&subject);
            if first_news.is_some_and(|first| !correction.was_open() && first.ends_a_told_alert()) {
                never_started.insert(subject);
            } else if first_news.is_none() || listed_in_news.contains_key(&subject) {
                entries.push(correction);
                spoken_of.insert(subject);
            }
        }
        if needs_all {
            entries.extend(present.ongoing(&spoken_of, self.now()));
        }
        entries.retain(|entry| catalog.wants(entry));
        entries.extend(warnings_of_repeats(catalog, channel, &disowned, self.now()));
        if missed.reports > 0 {
            let line = self.missed_line(catalog, channel, missed);
            entries.insert(0, line);
        }

        let mut unpaired_ends = Vec::new();
        for (place, entry) in news.entries.iter().enumerate() {
            if entry
                .subject()
                .is_some_and(|subject| never_started.remove(&subject))
            {
                unpaired_ends.push(place);
            }
        }
        let catch_up = CatchUp {
            debts,
            missed,
            news: news.clone(),
            unpaired_ends,
        };
        entries.extend(catch_up.paired_news());
        let mut content = Content {
            entries,
            catch_up: Some(Box::new(catch_up)),
            ..news
        };
        self.complete(catalog, channel, &mut content).await?;
        Ok(content)
    }

    /// An amended report without what it repeats. `None` if nothing would be left, or nothing would
    /// go.
    pub(crate) fn news_alone(&self, amended: &Content) -> Option<Content> {
        let catch_up = amended.catch_up.as_ref()?;
        let news: Vec<Entry> = catch_up.paired_news().collect();
        if news.is_empty() || amended.entries.len() <= news.len() + 1 {
            return None;
        }
        let message = format!(
            "Earlier reports were refused here, so what you last heard may be out of date. What is open is at {}/",
            self.settings.public_url
        );
        let warning = Entry::of_xsieve(Notice::warning(WarningKind::Missed, message, self.now()));
        let entries = std::iter::once(warning).chain(news).collect();
        Some(Content {
            entries,
            subscriptions: amended.subscriptions.clone(),
            ..catch_up.news.clone()
        })
    }

    fn missed_line(&self, catalog: &Catalog, channel: &Channel, missed: Tally) -> Entry {
        let counted =
            |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let message = format!(
            "You missed {} with {}, from {} on. This one brings you up to date; they are kept at {}/deliveries?state=failed",
            counted(missed.reports, "report"),
            counted(missed.items, "item"),
            catalog.local_time(channel.user, missed.since.unwrap_or_default()),
            self.settings.public_url,
        );
        Entry::of_xsieve(Notice::warning(WarningKind::Missed, message, self.now()))
    }

    /// The entries of the channel's other reports that have yet to be delivered.
    async fn queued_entries(
        &self,
        channel: ChannelId,
        own: Option<DeliveryId>,
    ) -> Result<Vec<Entry>> {
        let pending = "SELECT body FROM deliveries WHERE channel = ? AND state = 'pending' AND id <> ? ORDER BY sequence";
        let mut entries = Vec::new();
        for row in self
            .store
            .rows(sql!(pending, channel, own.unwrap_or_default()))
            .await?
        {
            let content = Content::read_or_empty(&row, 0);
            entries.extend(self.with_omitted(&content, 0).await?);
        }
        Ok(entries)
    }
}

impl CatchUp {
    fn paired_news(&self) -> impl Iterator<Item = Entry> {
        let places = self.news.entries.iter().enumerate();
        places
            .filter(|(place, _)| self.unpaired_ends.binary_search(place).is_err())
            .map(|(_, entry)| entry.clone())
    }
}

impl Entry {
    /// An entry that belongs to no subscription.
    pub fn of_xsieve(notice: Notice) -> Self {
        Self::new(SubscriptionId::default(), "", "", notice)
    }

    fn ends_a_told_alert(&self) -> bool {
        matches!(
            self.notice.status,
            Status::Restored | Status::Gone | Status::Cancelled
        ) && self.was_open()
    }
}
