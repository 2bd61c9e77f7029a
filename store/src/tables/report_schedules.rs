//! `lanes`: when the next report of each channel and schedule is to be looked at.
//!
//! `due_at` is null while there is nothing to tell, and 0 when news has come and the time of its
//! report has yet to be worked out.

use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{ChannelId, Result, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

/// This is true of a row that has notices to tell.
const HAS_NEWS: &str = "EXISTS (SELECT 1 FROM notices \
    WHERE channel = lanes.channel AND lane = lanes.lane AND held_until IS NULL)";

/// This is true of one that has critical news to tell.
const HAS_URGENT_NEWS: &str = "EXISTS (SELECT 1 FROM notices \
    WHERE channel = lanes.channel AND lane = lanes.lane AND is_urgent = 1 AND held_until IS NULL)";

#[derive(Clone, Copy)]
pub struct ReportTimes {
    /// The first news since the last report came at this time.
    pub waiting_since: Time,
    pub reported_at: Option<Time>,
    /// Critical news was last told at this time.
    pub hurried_at: Option<Time>,
}

impl ReportTimes {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            waiting_since: row.read("waiting_since")?,
            reported_at: row.read("reported_at")?,
            hurried_at: row.read("hurried_at")?,
        })
    }
}

pub struct DueSchedule {
    pub channel: ChannelId,
    pub schedule: ReportSchedule,
    pub times: ReportTimes,
    pub has_urgent_news: bool,
    version: i64,
}

fn select() -> Statement {
    sql!(format!(
        "SELECT channel, lane, version, waiting_since, reported_at, hurried_at, \
         CAST(CASE WHEN {HAS_URGENT_NEWS} THEN 1 ELSE 0 END AS BIGINT) AS urgent FROM lanes WHERE"
    ))
}

fn read(row: &Row) -> Result<DueSchedule> {
    Ok(DueSchedule {
        channel: row.read("channel")?,
        schedule: row.read("lane")?,
        times: ReportTimes::read(row)?,
        has_urgent_news: row.read::<i64>("urgent")? == 1,
        version: row.read("version")?,
    })
}

pub async fn due(store: &Store, now: Time) -> Result<Vec<DueSchedule>> {
    store
        .all(select().then(sql!("due_at <= ?", now)), read)
        .await
}

/// Gives it whether or not it is due.
pub async fn get(
    store: &Store,
    channel: ChannelId,
    schedule: ReportSchedule,
) -> Result<Option<DueSchedule>> {
    let this_one = sql!("channel = ? AND lane = ?", channel, schedule);
    store.first(select().then(this_one), read).await
}

/// How one of a channel's schedules stands, whether or not it is due.
pub struct ScheduleState {
    pub schedule: ReportSchedule,
    pub times: ReportTimes,
    pub has_news: bool,
    pub has_urgent_news: bool,
    /// It will be looked at even if no news comes.
    pub is_planned: bool,
}

pub async fn of_channel(store: &Store, channel: ChannelId) -> Result<Vec<ScheduleState>> {
    let select = format!(
        "SELECT lane, due_at, waiting_since, reported_at, hurried_at, \
         CAST(CASE WHEN {HAS_NEWS} THEN 1 ELSE 0 END AS BIGINT) AS news, \
         CAST(CASE WHEN {HAS_URGENT_NEWS} THEN 1 ELSE 0 END AS BIGINT) AS urgent \
         FROM lanes WHERE channel = ?"
    );
    let read = |row: &Row| {
        Ok(ScheduleState {
            schedule: row.read("lane")?,
            times: ReportTimes::read(row)?,
            has_news: row.read::<i64>("news")? == 1,
            has_urgent_news: row.read::<i64>("urgent")? == 1,
            is_planned: row.read::<Option<Time>>("due_at")?.is_some(),
        })
    };
    store.all(sql!(select, channel), read).await
}

impl DueSchedule {
    fn this_one(&self) -> Statement {
        sql!(
            "WHERE channel = ? AND lane = ?",
            self.channel,
            self.schedule
        )
    }

    /// This guard holds for the first node to act on the schedule.
    pub fn claim(&self) -> Statement {
        sql!("UPDATE lanes SET version = version + 1")
            .then(self.this_one())
            .then(sql!("AND version = ?", self.version))
    }

    /// Critical news may have come since the row was read, so the statement looks for itself.
    pub fn postpone(&self, due_at: Time, due_if_critical: Time) -> Statement {
        let update =
            format!("UPDATE lanes SET due_at = CASE WHEN {HAS_URGENT_NEWS} THEN ? ELSE ? END");
        sql!(update, due_if_critical, due_at).then(self.this_one())
    }

    pub fn note_critical_report(&self, now: Time) -> Statement {
        sql!("UPDATE lanes SET hurried_at = ?", now).then(self.this_one())
    }

    /// Starts the wait for the next report, which comes at `next_digest` if no news brings it on.
    ///
    /// This is not part of the guard, so that it sees the notices that were committed while the
    /// guard waited for the row.
    pub fn wait_anew(&self, now: Time, next_digest: Option<Time>) -> Statement {
        let update = format!(
            "UPDATE lanes SET waiting_since = ?, due_at = CASE WHEN {HAS_NEWS} THEN 0 ELSE ? END"
        );
        sql!(update, now, next_digest).then(self.this_one())
    }

    pub fn note_report(&self, now: Time) -> Statement {
        sql!("UPDATE lanes SET reported_at = ?", now).then(self.this_one())
    }

    pub fn delete_with_notices(&self, batch: &mut Batch) {
        batch.push(sql!("DELETE FROM notices").then(self.this_one()));
        batch.push(sql!("DELETE FROM lanes").then(self.this_one()));
    }
}

/// Has these schedules looked at, unless they already wait for their time. Each comes once, with
/// the time of its first news.
pub fn wake(
    batch: &mut Batch,
    schedules: impl IntoIterator<Item = (ChannelId, ReportSchedule, Time)>,
) {
    let rows = schedules
        .into_iter()
        .map(|(channel, schedule, since)| row![channel, schedule, 0_i64, 0_i64, since]);
    batch.insert(
        "INSERT INTO lanes (channel, lane, version, due_at, waiting_since)",
        rows,
        "ON CONFLICT (channel, lane) DO UPDATE SET due_at = 0, \
         waiting_since = excluded.waiting_since WHERE lanes.due_at IS NULL",
    );
}

/// Has a schedule looked at if it has critical news, even though it waits for its time.
pub(crate) fn hurry(channel: ChannelId, schedule: ReportSchedule) -> Statement {
    let update = format!(
        "UPDATE lanes SET due_at = 0 \
         WHERE channel = ? AND lane = ? AND due_at IS NOT NULL AND {HAS_URGENT_NEWS}"
    );
    sql!(update, channel, schedule)
}

/// Has a channel's schedules work out their times anew, as their frequency may have changed.
pub fn reschedule(channel: ChannelId, now: Time) -> Statement {
    let update = format!(
        "UPDATE lanes SET due_at = 0, version = version + 1, \
         waiting_since = CASE WHEN {HAS_NEWS} THEN waiting_since ELSE ? END WHERE channel = ?"
    );
    sql!(update, now, channel)
}

pub fn delete_channel(channel: ChannelId) -> Statement {
    sql!("DELETE FROM lanes WHERE channel = ?", channel)
}
