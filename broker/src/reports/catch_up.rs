//! Bringing a channel up to date after reports that it did not hear.
//!
//! Those reports say what the channel still believes of each subject. The alerts, and whatever news
//! is still on its way, say what it should believe by now. A catch-up is the difference, put before
//! the next report's own news.

use std::collections::HashSet;

use xsieve_notifiers::WarningKind;

use super::arrears::Arrears;
use super::fold::Subject;
use super::{Content, Entry};
use crate::catalog::{Catalog, Channel};
use crate::rules::Notice;
use crate::store::sql;
use crate::{Broker, ChannelId, DeliveryId, Result};
use xsieve_engine::reports::catch_up::{
    CatchUp, Present, Tally, first_on_each_subject, warnings_of_repeats,
};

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
            let content = crate::reports::read_or_empty(&row, 0);
            entries.extend(self.with_omitted(&content, 0).await?);
        }
        Ok(entries)
    }
}
