//! Gathering a lane's notices into a report, when its frequency allows.

mod arrears;
mod catch_up;
mod compose;

mod holding;
mod recall;
mod render;

mod waiting;

use std::collections::HashSet;

pub(crate) use compose::state_name;
use futures_util::StreamExt;
pub(crate) use holding::review_holds;
pub(crate) use render::{carries_events, readings};
pub(crate) use xsieve_engine::reports::{
    Content, Debt, Entry, PART_ITEMS, content, fold, part_length, timing,
};

use crate::catalog::{Catalog, Channel};
use crate::rules::ReportSchedule;
use crate::store::{Batch, Row, row, sql};
use crate::{AlertId, Broker, ChannelId, Result, Time};

const LANES_AT_ONCE: usize = 16;
/// True of a row of `lanes` that has notices to tell.
const HAS_NEWS: &str = "EXISTS (SELECT 1 FROM notices WHERE channel = lanes.channel AND lane = lanes.lane AND held_until IS NULL)";

/// Has these lanes looked at, unless they already wait for their time.
pub(crate) fn wake_lanes(
    lanes: impl IntoIterator<Item = (ChannelId, ReportSchedule)>,
    now: Time,
    batch: &mut Batch,
) {
    batch.insert(
        "INSERT INTO lanes (channel, lane, version, due_at, waiting_since)",
        lanes.into_iter().map(|(channel, lane)| row![channel, lane.0, 0_i64, 0_i64, now]),
        "ON CONFLICT (channel, lane) DO UPDATE SET due_at = 0, waiting_since = excluded.waiting_since WHERE lanes.due_at IS NULL",
    );
}

/// Has a channel's lanes work out their times anew, as their frequency may have changed.
pub(crate) fn reschedule(channel: ChannelId, now: Time, batch: &mut Batch) {
    let since = format!("CASE WHEN {HAS_NEWS} THEN waiting_since ELSE ? END");
    batch.push(sql!(
        format!("UPDATE lanes SET due_at = 0, version = version + 1, waiting_since = {since} WHERE channel = ?"),
        now,
        channel
    ));
}

impl Broker {
    pub(crate) async fn make_due_reports(&self) -> Result {
        self.release_due_holds().await?;
        let due = sql!(
            "SELECT channel, lane, version, waiting_since, reported_at FROM lanes WHERE due_at <= ?",
            self.now()
        );
        let lanes = self.store.rows(due).await?;
        let report = |lane: Row| async move {
            if let Err(error) = self.report_lane(&lane).await {
                tracing::error!("cannot make a report: {error}");
            }
        };
        futures_util::stream::iter(lanes)
            .for_each_concurrent(LANES_AT_ONCE, report)
            .await;
        self.make_due_catch_ups().await
    }

    async fn report_lane(&self, row: &Row) -> Result {
        let (id, lane, version) = (
            ChannelId(row.number(0)?),
            ReportSchedule(row.number(1)?),
            row.number(2)?,
        );
        let (catalog, now) = (self.catalog().await?, self.now());
        let this_lane = || sql!("WHERE channel = ? AND lane = ?", id, lane.0);
        let mut batch = Batch::guarded(
            sql!("UPDATE lanes SET version = version + 1")
                .then(this_lane())
                .then(sql!("AND version = ?", version)),
        );
        let Some(channel) = catalog.channels.get(&id) else {
            ["DELETE FROM notices", "DELETE FROM lanes"]
                .into_iter()
                .for_each(|text| batch.push(sql!(text).then(this_lane())));
            return self.store.try_write(batch).await.map(drop);
        };
        let frequency = catalog.frequency(channel, lane);
        let due_at = frequency.due(row.time(3)?, row.optional_time(4)?, now);
        if due_at > now {
            batch.push(sql!("UPDATE lanes SET due_at = ?", due_at).then(this_lane()));
            return self.store.try_write(batch).await.map(drop);
        }

        let waiting = self.waiting_in_lane(id, lane).await?;
        // Read after the notices, so that it knows every subscription and channel that they come
        // from.
        let catalog = self.catalog().await?;
        let Some(channel) = catalog.channels.get(&id) else {
            return Ok(());
        };
        if waiting.iter().any(|row| row.entries.is_none()) {
            self.log_damaged_report(channel, &mut batch);
        }
        let mut entries = self
            .take_unless_silenced(&catalog, channel, waiting, &mut batch)
            .await?;
        waiting::drop_disowned(&mut entries);
        self.drop_needless_reminders(&mut entries).await?;
        if frequency.lists_open && channel.is_usable() {
            entries.extend(self.open_entries(&catalog, channel, lane, &entries).await?);
        }
        // A statement of its own, so that it sees notices that were committed while the guard
        // waited for the row.
        let next = format!("CASE WHEN {HAS_NEWS} THEN 0 ELSE ? END");
        let next_digest = frequency
            .lists_open
            .then(|| frequency.due(now, Some(now), now));
        batch.push(
            sql!(
                format!("UPDATE lanes SET waiting_since = ?, due_at = {next}"),
                now,
                next_digest
            )
            .then(this_lane()),
        );
        // The outbox fails a disabled channel's report, and so keeps it for when the channel is
        // enabled.
        if !entries.is_empty() {
            batch.push(sql!("UPDATE lanes SET reported_at = ?", now).then(this_lane()));
            let content = Content {
                entries,
                escalated: lane == ReportSchedule::ESCALATION,
                ..Content::default()
            };
            let parts = self.compose(&catalog, channel, content).await?;
            self.enqueue_reports(channel, &parts, now, &mut batch);
        }
        if self.store.try_write(batch).await? {
            self.wake_outbox.notify_one();
            self.news.send_replace(());
        }
        Ok(())
    }

    /// The open alerts that the channel has heard of, other than those in `news`.
    async fn open_entries(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        lane: ReportSchedule,
        news: &[Entry],
    ) -> Result<Vec<Entry>> {
        let in_the_news: HashSet<AlertId> =
            news.iter().filter_map(|entry| entry.notice.alert).collect();
        let heard = self
            .heard_entries(catalog, channel, |subscription| {
                ReportSchedule::of(subscription, channel.id) == lane
            })
            .await?;
        let is_listed = |entry: &&Entry| {
            let is_news = entry
                .notice
                .alert
                .is_some_and(|alert| in_the_news.contains(&alert));
            !is_news && !entry.notice.is_held && catalog.wants(entry)
        };
        Ok(heard
            .iter()
            .filter(is_listed)
            .map(|entry| entry.as_ongoing(self.now()))
            .collect())
    }
}

/// A damaged body reads as an empty report, so that it holds up no other.
pub(crate) fn read_or_empty(row: &Row, column: usize) -> Content {
    row.bytes(column)
        .and_then(|body| crate::store::codec::unpack(&body))
        .unwrap_or_default()
}
