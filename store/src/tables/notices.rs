//! `notices`: what channels must be told, in order, until a report takes it.
//!
//! The column `lane` is the report schedule. A row has notices of any number of subscriptions, and
//! only one from before format 4 names its own in the column `subscription`.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_engine::codec::{compress, decompress};
use xsieve_engine::journal::{read_notice_row, write_notice_row};
use xsieve_engine::reports::{Entry, HeldNotices, NoticeSequence, WaitingNotices};
use xsieve_engine::rules::{Alert, ReportSchedule};
use xsieve_engine::warnings::Announcements;
use xsieve_engine::{ChannelId, Result, Time};

use super::report_schedules;
use crate::{Batch, Row, Statement, Store, off_thread, row, sql};

// Rows are fetched until they are this many, or have this size compressed.
const ROWS_AT_ONCE: usize = 500;
const BYTES_AT_ONCE: u64 = 1 << 20;
/// A page ends once it has this many notices.
const NOTICES_AT_ONCE: usize = 5000;

pub(crate) struct NoticeRow {
    pub channel: ChannelId,
    pub schedule: ReportSchedule,
    pub at: Time,
    pub is_urgent: bool,
    pub body: Vec<u8>,
}

impl NoticeRow {
    pub fn of(channel: ChannelId, schedule: ReportSchedule, entries: &[Entry], at: Time) -> Self {
        Self {
            channel,
            schedule,
            at,
            is_urgent: has_urgent_news(entries),
            body: write_notice_row(entries),
        }
    }
}

fn has_urgent_news(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.notice.is_urgent())
}

/// Adds rows, and wakes the schedules of their reports.
pub(crate) fn insert(batch: &mut Batch, rows: Vec<NoticeRow>) {
    let mut first_news = BTreeMap::new();
    let mut urgent = BTreeSet::new();
    for row in &rows {
        first_news
            .entry((row.channel, row.schedule))
            .or_insert(row.at);
        if row.is_urgent {
            urgent.insert((row.channel, row.schedule));
        }
    }

    let values = rows.into_iter().map(|row| {
        row![
            row.channel,
            row.schedule,
            0_i64,
            row.at,
            row.is_urgent,
            compress(&row.body)
        ]
    });
    batch.insert(
        "INSERT INTO notices (channel, lane, subscription, at, is_urgent, body)",
        values,
        "",
    );
    let schedules = first_news
        .into_iter()
        .map(|((channel, schedule), at)| (channel, schedule, at));
    report_schedules::wake(batch, schedules);
    for (channel, schedule) in urgent {
        batch.push(report_schedules::hurry(channel, schedule));
    }
}

/// Adds notices that need keep no order with those of any scope, and so need no journal.
pub fn announce(batch: &mut Batch, announcements: Announcements, now: Time) {
    let mut lists: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
    for announcement in announcements {
        let list = lists.entry((announcement.channel, announcement.schedule));
        list.or_default().push(announcement.entry);
    }

    let rows = lists
        .into_iter()
        .map(|((channel, schedule), entries)| NoticeRow::of(channel, schedule, &entries, now));
    insert(batch, rows.collect());
}

fn read_waiting(row: &Row) -> Result<WaitingNotices> {
    let subscription = row.read("subscription")?;
    let body = decompress(&row.read::<Vec<u8>>("body")?);
    let entries = body.and_then(|body| read_notice_row(&body, subscription));
    if let Err(error) = &entries {
        tracing::error!("cannot read what waits to be told: {error}");
    }
    Ok(WaitingNotices {
        sequence: NoticeSequence(row.read("sequence")?),
        entries: entries.ok(),
    })
}

/// Reads what waits for a channel in order, a few thousand notices at a time.
pub struct Pages {
    channel: ChannelId,
    schedule: Option<ReportSchedule>,
    only_urgent: bool,
    /// These are the rows that have yet to be fetched, with their sizes. It is `None` at first.
    unfetched: Option<std::vec::IntoIter<(i64, u64)>>,
    /// These have been fetched, and have yet to be unpacked.
    fetched: std::vec::IntoIter<Row>,
}

impl Pages {
    /// Without a schedule, it reads those of all.
    pub fn new(channel: ChannelId, schedule: Option<ReportSchedule>) -> Self {
        Self {
            channel,
            schedule,
            only_urgent: false,
            unfetched: None,
            fetched: Vec::new().into_iter(),
        }
    }

    /// Reads only the rows that have critical news.
    pub fn urgent(channel: ChannelId, schedule: ReportSchedule) -> Self {
        Self {
            only_urgent: true,
            ..Self::new(channel, Some(schedule))
        }
    }

    /// It gives only the rows that were there at the first call, so it ends however fast more come.
    pub async fn next(&mut self, store: &Store) -> Result<Option<Vec<WaitingNotices>>> {
        while self.fetched.len() == 0 {
            let sequences = self.next_sequences(store).await?;
            if sequences.is_empty() {
                return Ok(None);
            }
            let select = sql!("SELECT sequence, subscription, body FROM notices WHERE sequence IN");
            let select = select.list(sequences).then(sql!("ORDER BY sequence"));
            self.fetched = store.rows(select).await?.into_iter();
        }

        let mut fetched = std::mem::take(&mut self.fetched);
        let unpack = move || {
            let mut page = Vec::new();
            let mut count = 0;
            while count < NOTICES_AT_ONCE
                && let Some(row) = fetched.next()
            {
                let waiting = read_waiting(&row)?;
                count += waiting.entries.as_ref().map_or(0, Vec::len);
                page.push(waiting);
            }
            Result::<_>::Ok((page, fetched))
        };
        let (page, left) = off_thread(unpack).await??;
        self.fetched = left;
        Ok(Some(page))
    }

    /// The size of the rows that have yet to be fetched, as they are stored.
    pub async fn stored_bytes(&mut self, store: &Store) -> Result<u64> {
        self.list_once(store).await?;
        let rows = self.unfetched.iter().flat_map(|rows| rows.as_slice());
        Ok(rows.map(|(_, size)| size).sum())
    }

    async fn list_once(&mut self, store: &Store) -> Result {
        if self.unfetched.is_none() {
            let select = "SELECT sequence, CAST(length(body) AS BIGINT) AS size FROM notices WHERE channel = ?";
            let select = sql!(select, self.channel)
                .then_if(self.schedule.map(|schedule| sql!("AND lane = ?", schedule)))
                .then_if(self.only_urgent.then(|| sql!("AND is_urgent = 1")))
                .then(sql!("ORDER BY sequence"));
            let read = |row: &Row| Ok((row.read("sequence")?, row.read("size")?));
            self.unfetched = Some(store.all(select, read).await?.into_iter());
        }
        Ok(())
    }

    async fn next_sequences(&mut self, store: &Store) -> Result<Vec<i64>> {
        self.list_once(store).await?;
        let mut sequences = Vec::new();
        let mut bytes = 0;
        for (sequence, size) in self.unfetched.iter_mut().flatten().take(ROWS_AT_ONCE) {
            sequences.push(sequence);
            bytes += size;
            if bytes >= BYTES_AT_ONCE {
                break;
            }
        }
        Ok(sequences)
    }
}

/// What waits for a channel under one schedule, as far as it bears on one alert.
#[derive(Default)]
pub struct WaitingNews {
    pub is_of_alert: bool,
    /// The alert's subscription has critical news.
    pub is_urgent: bool,
}

pub async fn waiting_news(
    store: &Store,
    channel: ChannelId,
    schedule: ReportSchedule,
    alert: &Alert,
) -> Result<WaitingNews> {
    let mut news = WaitingNews::default();
    let mut pages = Pages::new(channel, Some(schedule));
    while let Some(page) = pages.next(store).await? {
        for entry in page.into_iter().filter_map(|row| row.entries).flatten() {
            news.is_of_alert |= entry.notice.alert == Some(alert.id);
            news.is_urgent |= entry.subscription == alert.subscription && entry.notice.is_urgent();
        }
    }
    Ok(news)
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

/// Leaves only these entries in a row.
pub(crate) fn rewrite(row: NoticeSequence, entries: &[Entry]) -> Statement {
    let body = compress(&write_notice_row(entries));
    let update = "UPDATE notices SET body = ?, is_urgent = ? WHERE sequence = ?";
    sql!(update, body, has_urgent_news(entries), row.0)
}

/// Leaves in a row only the notices that are held back.
pub fn hold(held: HeldNotices) -> Statement {
    let body = compress(&write_notice_row(&held.entries));
    let is_urgent = has_urgent_news(&held.entries);
    let update = "UPDATE notices SET body = ?, is_urgent = ?, held_until = ? WHERE sequence = ?";
    sql!(update, body, is_urgent, held.until, held.sequence.0)
}

/// Has every hold looked at again, as the silences have changed.
pub fn make_holds_due() -> Statement {
    sql!("UPDATE notices SET held_until = 0 WHERE held_until IS NOT NULL")
}

/// Ends the holds that are due, and wakes the schedules of their reports. Says whether there was any.
pub async fn release_due_holds(store: &Store, now: Time) -> Result<bool> {
    // With DISTINCT or ORDER BY, SQLite would read the whole table by its other index.
    let select = "SELECT channel, lane FROM notices WHERE held_until <= ?";
    let read = |row: &Row| Ok((row.read("channel")?, row.read("lane")?));
    let due = store.all(sql!(select, now), read).await?;
    let schedules: BTreeSet<(ChannelId, ReportSchedule)> = due.into_iter().collect();
    if schedules.is_empty() {
        return Ok(false);
    }
    let mut batch = Batch::default();
    for &(channel, schedule) in &schedules {
        let release = "UPDATE notices SET held_until = NULL \
            WHERE channel = ? AND lane = ? AND held_until <= ?";
        batch.push(sql!(release, channel, schedule, now));
        batch.push(report_schedules::hurry(channel, schedule));
    }
    let woken = schedules
        .into_iter()
        .map(|(channel, schedule)| (channel, schedule, now));
    report_schedules::wake(&mut batch, woken);
    store.write(batch).await?;
    Ok(true)
}
