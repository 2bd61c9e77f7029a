//! `notices`: what channels must be told, in order, until a report takes it.
//!
//! The column `lane` is the notice's report schedule.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xsieve_engine::codec::pack;
use xsieve_engine::reports::{Entry, HeldNotices, NoticeSequence, WaitingNotices};
use xsieve_engine::rules::{Notice, ReportSchedule};
use xsieve_engine::warnings::Announcements;
use xsieve_engine::{AlertId, ChannelId, Result, SubscriptionId, Time};

use super::report_schedules::{self, ReportTimes};
use crate::{Batch, Row, Statement, Store, off_thread, row, sql};

/// This is the body of a row.
#[derive(Serialize, Deserialize)]
pub(super) struct NoticeList {
    pub view: String,
    pub scope: String,
    pub notices: Vec<Notice>,
}

pub(super) struct NoticeRow {
    pub channel: ChannelId,
    pub schedule: ReportSchedule,
    pub subscription: SubscriptionId,
    pub list: NoticeList,
}

pub(super) fn insert(batch: &mut Batch, rows: impl Iterator<Item = NoticeRow>, now: Time) {
    let rows = rows.map(|row| {
        row![
            row.channel,
            row.schedule,
            row.subscription,
            now,
            pack(&row.list)
        ]
    });
    batch.insert(
        "INSERT INTO notices (channel, lane, subscription, at, body)",
        rows,
        "",
    );
}

/// Adds notices that come from no scope, and wakes the schedules of their reports.
pub fn announce(batch: &mut Batch, announcements: Announcements, now: Time) {
    let mut schedules = BTreeSet::new();
    let mut rows = Vec::new();
    for announcement in announcements {
        let entry = announcement.entry;
        schedules.insert((announcement.channel, announcement.schedule));
        rows.push(NoticeRow {
            channel: announcement.channel,
            schedule: announcement.schedule,
            subscription: entry.subscription,
            list: NoticeList {
                view: entry.view,
                scope: entry.scope,
                notices: vec![entry.notice],
            },
        });
    }
    insert(batch, rows.into_iter(), now);
    report_schedules::wake(batch, schedules, now);
}

fn read_waiting(row: &Row) -> Result<WaitingNotices> {
    let subscription: SubscriptionId = row.read("subscription")?;
    let entries = match row.unpack("body") {
        Ok(NoticeList {
            view,
            scope,
            notices,
        }) => {
            let entry = |notice| Entry::new(subscription, &view, &scope, notice);
            Some(notices.into_iter().map(entry).collect())
        }
        Err(error) => {
            tracing::error!(%subscription, "cannot read what waits to be told: {error}");
            None
        }
    };
    Ok(WaitingNotices {
        sequence: NoticeSequence(row.read("sequence")?),
        entries,
    })
}

/// What waits for a channel, in order: under one schedule, or under all.
pub async fn waiting(
    store: &Store,
    channel: ChannelId,
    schedule: Option<ReportSchedule>,
) -> Result<Vec<WaitingNotices>> {
    let select = sql!(
        "SELECT sequence, subscription, body FROM notices WHERE channel = ?",
        channel
    )
    .then_if(schedule.map(|schedule| sql!("AND lane = ?", schedule)))
    .then(sql!("ORDER BY sequence"));
    let rows = store.rows(select).await?;
    off_thread(move || rows.iter().map(read_waiting).collect()).await?
}

/// The times of the schedule under which news of an alert waits for a channel, if any does.
pub async fn wait_of_alert(
    store: &Store,
    channel: ChannelId,
    subscription: SubscriptionId,
    alert: AlertId,
) -> Result<Option<ReportTimes>> {
    let select = "SELECT body, waiting_since, reported_at \
        FROM notices JOIN lanes USING (channel, lane) WHERE channel = ? AND subscription = ?";
    for row in store.rows(sql!(select, channel, subscription)).await? {
        let list: NoticeList = row.unpack("body")?;
        if list
            .notices
            .iter()
            .any(|notice| notice.alert == Some(alert))
        {
            return ReportTimes::read(&row).map(Some);
        }
    }
    Ok(None)
}

pub async fn oldest(store: &Store) -> Result<Option<Time>> {
    let select = sql!("SELECT min(at) AS oldest FROM notices");
    let oldest = store.first(select, |row| row.read("oldest")).await?;
    Ok(oldest.flatten())
}

pub fn delete(batch: &mut Batch, sequences: &[NoticeSequence]) {
    let sequences: Vec<i64> = sequences.iter().map(|sequence| sequence.0).collect();
    batch.for_all(sql!("DELETE FROM notices WHERE sequence IN"), &sequences);
}

pub fn delete_channel(channel: ChannelId) -> Statement {
    sql!("DELETE FROM notices WHERE channel = ?", channel)
}

pub fn move_to_schedule(
    channel: ChannelId,
    subscription: SubscriptionId,
    schedule: ReportSchedule,
) -> Statement {
    let update = "UPDATE notices SET lane = ? WHERE channel = ? AND subscription = ?";
    sql!(update, schedule, channel, subscription)
}

/// Leaves in a row only the notices that are held back.
pub fn hold(held: HeldNotices) -> Statement {
    let list = NoticeList {
        view: held.view,
        scope: held.scope,
        notices: held.notices,
    };
    let update = "UPDATE notices SET body = ?, held_until = ? WHERE sequence = ?";
    sql!(update, pack(&list), held.until, held.sequence.0)
}

/// Has every hold looked at again, as the silences have changed.
pub fn make_holds_due() -> Statement {
    sql!("UPDATE notices SET held_until = 0 WHERE held_until IS NOT NULL")
}

/// Ends the holds that are due, and wakes the schedules of their reports. Says whether there was any.
pub async fn release_due_holds(store: &Store, now: Time) -> Result<bool> {
    let select = "SELECT DISTINCT channel, lane FROM notices WHERE held_until <= ? \
        ORDER BY channel, lane";
    let read = |row: &Row| Ok((row.read("channel")?, row.read("lane")?));
    let schedules: Vec<(ChannelId, ReportSchedule)> = store.all(sql!(select, now), read).await?;
    if schedules.is_empty() {
        return Ok(false);
    }
    let mut batch = Batch::default();
    for &(channel, schedule) in &schedules {
        let release = "UPDATE notices SET held_until = NULL \
            WHERE channel = ? AND lane = ? AND held_until <= ?";
        batch.push(sql!(release, channel, schedule, now));
    }
    report_schedules::wake(&mut batch, schedules, now);
    store.write(batch).await?;
    Ok(true)
}
