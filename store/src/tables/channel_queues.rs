//! `outlets`: the state of each channel's queue of deliveries.
//!
//! `due_at` is null while the queue is empty. While `leased` is 1, it is the end of the lease, so
//! a queue whose node has died simply comes due again.

use std::collections::HashMap;

use xsieve_engine::{ChannelId, Result, Time};

use super::listing::without_nulls;
use crate::{Row, Statement, Store, sql};

/// The right to send on a channel. It lasts until another node raises the fence.
#[derive(Clone, Copy)]
pub struct QueueLease {
    pub channel: ChannelId,
    fence: i64,
}

impl QueueLease {
    fn update(self, change: Statement) -> Statement {
        let held = sql!("WHERE channel = ? AND fence = ?", self.channel, self.fence);
        sql!("UPDATE outlets SET").then(change).then(held)
    }

    pub fn renew(self, until: Time) -> Statement {
        self.update(sql!("due_at = ?", until))
    }

    /// This is a guard.
    pub fn release(self) -> Statement {
        self.update(sql!("leased = 0"))
    }

    /// The queue is next due at this time, unless it is empty.
    pub fn look_again_at(self, time: Time) -> Statement {
        let change = "due_at = CASE WHEN EXISTS (SELECT 1 FROM deliveries \
            WHERE channel = outlets.channel AND state = 'pending') THEN ? END";
        self.update(sql!(change, time))
    }

    /// This is a guard.
    pub fn cancel_catch_up(self) -> Statement {
        self.update(sql!("catch_up_at = NULL"))
    }
}

pub struct DueQueue {
    pub channel: ChannelId,
    /// Its last attempt failed.
    pub is_failing: bool,
    fence: i64,
}

pub async fn due(store: &Store, now: Time) -> Result<Vec<DueQueue>> {
    let read = |row: &Row| {
        let failure: Option<String> = row.read("failure")?;
        Ok(DueQueue {
            channel: row.read("channel")?,
            is_failing: failure.is_some(),
            fence: row.read("fence")?,
        })
    };
    let select = "SELECT channel, fence, failure FROM outlets WHERE due_at <= ?";
    store.all(sql!(select, now), read).await
}

/// Gives `None` if another node was quicker.
pub async fn claim(
    store: &Store,
    queue: &DueQueue,
    now: Time,
    until: Time,
) -> Result<Option<QueueLease>> {
    let update = "UPDATE outlets SET due_at = ?, leased = 1, fence = fence + 1 \
        WHERE channel = ? AND fence = ? AND due_at <= ?";
    let claim = sql!(update, until, queue.channel, queue.fence, now);
    let is_claimed = store.try_guard(claim).await?;
    Ok(is_claimed.then_some(QueueLease {
        channel: queue.channel,
        fence: queue.fence + 1,
    }))
}

/// Has a queue looked at, unless it is being sent or waits for a retry.
pub fn wake(channel: ChannelId) -> Statement {
    let upsert = "INSERT INTO outlets (channel, due_at, fence, leased) VALUES (?, 0, 0, 0) \
        ON CONFLICT (channel) DO UPDATE SET due_at = 0 WHERE outlets.due_at IS NULL";
    sql!(upsert, channel)
}

/// Cuts short a queue's wait for its next attempt, unless one is under way.
pub fn end_pause(channel: ChannelId) -> Statement {
    let update = "UPDATE outlets SET due_at = 0 \
        WHERE channel = ? AND leased = 0 AND due_at IS NOT NULL";
    sql!(update, channel)
}

/// Has a queue's wait end by this time at the latest.
pub fn shorten_pause(channel: ChannelId, latest: Time) -> Statement {
    let update = "UPDATE outlets SET due_at = ? WHERE channel = ? AND leased = 0 AND due_at > ?";
    sql!(update, latest, channel, latest)
}

pub fn end_all_leases() -> Statement {
    sql!("UPDATE outlets SET due_at = 0, leased = 0 WHERE leased = 1")
}

pub async fn count_waiting(store: &Store) -> Result<i64> {
    store
        .number(sql!(
            "SELECT count(*) FROM outlets WHERE due_at IS NOT NULL"
        ))
        .await
}

/// Whether a report is still to be made or to be delivered on the channel.
pub async fn is_busy(store: &Store, channel: ChannelId) -> Result<bool> {
    let select = "SELECT 1 FROM lanes WHERE channel = ? AND due_at IS NOT NULL \
        UNION ALL SELECT 1 FROM outlets WHERE channel = ? AND due_at IS NOT NULL";
    store.finds(sql!(select, channel, channel)).await
}

/// Whether a channel works, as far as its attempts show.
pub struct Standing {
    /// This is why its last attempt failed, if it did.
    pub failure: Option<String>,
    pub failing_since: Option<Time>,
    /// Its user has been told of these failures.
    pub is_warned: bool,
}

/// Gives `None` for a channel that has never had a delivery.
pub async fn standing(store: &Store, channel: ChannelId) -> Result<Option<Standing>> {
    let read = |row: &Row| {
        Ok(Standing {
            failure: row.read("failure")?,
            failing_since: row.read("failing_since")?,
            is_warned: row.read("warned")?,
        })
    };
    let select = "SELECT failure, failing_since, warned FROM outlets WHERE channel = ?";
    store.first(sql!(select, channel), read).await
}

/// The channels whose last attempt failed, each with the cause.
pub async fn failures(store: &Store) -> Result<HashMap<ChannelId, String>> {
    let select = sql!("SELECT channel, failure FROM outlets WHERE failure IS NOT NULL");
    let mut failures = HashMap::new();
    for row in store.rows(select).await? {
        failures.insert(row.read("channel")?, row.read("failure")?);
    }
    Ok(failures)
}

pub fn note_success(channel: ChannelId) -> Statement {
    let update = "UPDATE outlets SET failure = NULL, failing_since = NULL, warned = 0 \
        WHERE channel = ? AND failure IS NOT NULL";
    sql!(update, channel)
}

pub fn note_failure(channel: ChannelId, cause: &str, now: Time) -> Statement {
    let upsert = "INSERT INTO outlets (channel, fence, leased, failure, failing_since) \
        VALUES (?, 0, 0, ?, ?) ON CONFLICT (channel) DO UPDATE SET failure = excluded.failure, \
        failing_since = coalesce(outlets.failing_since, excluded.failing_since)";
    sql!(upsert, channel, without_nulls(cause), now)
}

pub fn note_warned(channel: ChannelId) -> Statement {
    sql!("UPDATE outlets SET warned = 1 WHERE channel = ?", channel)
}

/// Has the channel brought up to date at that time, if it is owed anything.
pub fn plan_catch_up(channel: ChannelId, at: Option<Time>) -> Statement {
    sql!(
        "UPDATE outlets SET catch_up_at = ? WHERE channel = ?",
        at,
        channel
    )
}

#[derive(Clone, Copy)]
pub struct DueCatchUp {
    pub channel: ChannelId,
    planned_for: Time,
}

impl DueCatchUp {
    /// This guard takes the catch-up off the plan, unless someone has changed the plan meanwhile.
    pub fn take(self) -> Statement {
        plan_catch_up(self.channel, None).then(sql!("AND catch_up_at = ?", self.planned_for))
    }
}

pub async fn due_catch_ups(store: &Store, now: Time) -> Result<Vec<DueCatchUp>> {
    let read = |row: &Row| {
        Ok(DueCatchUp {
            channel: row.read("channel")?,
            planned_for: row.read("catch_up_at")?,
        })
    };
    let select = "SELECT channel, catch_up_at FROM outlets WHERE catch_up_at <= ?";
    store.all(sql!(select, now), read).await
}

pub fn delete(channel: ChannelId) -> Statement {
    sql!("DELETE FROM outlets WHERE channel = ?", channel)
}
