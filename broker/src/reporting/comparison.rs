//! Comparing what a channel believes with what it should, a portion of its alerts at a time.

use xsieve_engine::catalog::{Catalog, Channel, Subscription};
use xsieve_engine::reports::{
    Amendment, Arrears, ChannelNews, Content, Entry, FirstNews, Overflow, Portion, Portions,
};
use xsieve_engine::{AlertId, DeliveryId, Result};
use xsieve_store::tables::alerts;
use xsieve_store::tables::journal::Part;
use xsieve_store::tables::notices::Pages;

use super::live_alerts::{ALERTS_READ_AT_ONCE, LiveAlertReader};
use super::recall::{self, MissedReport, QueuedReports};
use crate::base::node::Node;
use crate::warnings::Warnings;

pub(super) struct Comparison<'a> {
    pub node: &'a Node,
    pub warnings: &'a Warnings,
    pub catalog: &'a Catalog,
    pub channel: &'a Channel,
    /// The catch-up goes into this report.
    pub report: &'a Content,
    /// This is the report's delivery, if it has one yet.
    pub delivery: Option<DeliveryId>,
}

impl Comparison<'_> {
    /// Gives the report with all that the channel has missed before it.
    pub async fn amend(&self, overflow: Option<Overflow>) -> Result<Content> {
        let store = &self.node.store;
        let (mut arrears, missed) = recall::arrears(store, self.channel.id).await?;
        self.recall_standing_warnings(&mut arrears).await?;
        let subscriptions = recall::subscriptions_telling(self.catalog, self.channel, None);
        let mut live = LiveAlertReader::open(store, subscriptions).await?;
        let portions = self.divide(live.listed(), &missed).await?;

        let now = self.node.now();
        let mut amendment = Amendment::new(self.catalog, self.channel, self.report, overflow, now);
        for portion in portions.each() {
            let mut unheard = Vec::new();
            for MissedReport { content, sent } in &missed {
                unheard.extend(recall::with_omitted(store, content, *sent, portion).await?);
            }
            let doubts = arrears.doubts_in(portion, unheard);
            let news = self.news_in(portion, &mut live, &doubts).await?;
            amendment.compare(&arrears, doubts, &news);
        }
        Ok(amendment.finish(arrears, &self.node.settings.public_url))
    }

    async fn recall_standing_warnings(&self, arrears: &mut Arrears) -> Result {
        let forgotten = arrears.forgotten_warnings();
        if forgotten.is_empty() {
            return Ok(());
        }
        let subscriptions: Vec<&Subscription> = forgotten
            .iter()
            .filter_map(|warning| self.catalog.subscriptions.get(&warning.subscription))
            .map(AsRef::as_ref)
            .collect();
        let sight = self
            .warnings
            .sight(
                self.catalog,
                self.catalog.reader_of(self.channel),
                &subscriptions,
            )
            .await?;

        arrears.recall_warnings(|warning| sight.confirms(warning, self.channel.id));
        Ok(())
    }

    async fn divide(&self, live: &[AlertId], missed: &[MissedReport]) -> Result<Portions> {
        let store = &self.node.store;
        let mut ids = live.to_vec();
        ids.extend(self.report.alerts_without_room());
        for report in missed {
            ids.extend(report.content.alerts().map(|(_, alert, _)| alert));
        }
        let mut queued = QueuedReports::new(self.channel.id, self.delivery);
        while let Some(content) = queued.next(store).await? {
            ids.extend(content.alerts_without_room());
        }
        ids.sort_unstable();
        ids.dedup();

        let alerts_in_each = self.node.settings.delivery.alerts_in_a_portion;
        let mut portions = Portions::new(ids.len(), alerts_in_each);
        if portions.are_several() {
            for some in ids.chunks(ALERTS_READ_AT_ONCE) {
                for stored in alerts::with_ids(store, some).await? {
                    portions.place(&stored);
                }
            }
        }
        Ok(portions)
    }

    /// Reads in the order in which news flows, so that none slips between two of the readings.
    async fn news_in(
        &self,
        portion: Portion<'_>,
        live: &mut LiveAlertReader,
        doubts: &[Entry],
    ) -> Result<ChannelNews> {
        let store = &self.node.store;
        let alerts = live.read(store, portion).await?;
        let heard = recall::heard_among(self.catalog, self.channel, &alerts);
        drop(alerts);
        let ends = recall::ends_of(store, doubts).await?;
        // A large commit's notices reach their table after its alerts.
        self.node.journal.catch_up(Part::All).await?;

        let mut waiting = FirstNews::on(heard.iter().chain(doubts));
        let mut queued = waiting.clone();
        let mut pages = Pages::new(self.channel.id, None);
        while waiting.wants_more()
            && let Some(page) = pages.next(store).await?
        {
            let entries = page.into_iter().filter_map(|row| row.entries).flatten();
            waiting.look_through(
                entries.filter(|entry| self.catalog.still_tells(self.channel, entry)),
            );
        }
        let mut reports = QueuedReports::new(self.channel.id, self.delivery);
        while queued.wants_more()
            && let Some(content) = reports.next(store).await?
        {
            queued.look_through(recall::with_omitted(store, &content, 0, portion).await?);
        }

        let mut later = queued.into_entries();
        later.extend(waiting.into_entries());
        Ok(ChannelNews {
            in_report: recall::with_omitted(store, self.report, 0, portion).await?,
            later,
            heard,
            ends,
        })
    }
}
