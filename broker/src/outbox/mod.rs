//! The outbox: each channel's deliveries go out in order, at least once, under a lease that a fence
//! protects.

mod attempt;
mod debts;
mod log;
mod pieces;
mod replay;
mod standing;
mod turns;

use std::collections::BTreeMap;
use std::time::Duration;

use attempt::Lease;
pub(crate) use log::Log;
pub use log::{Attempt, DeliveryState};
use log::{Next, Patience, outcome_name};
pub(crate) use standing::{note_outcome, try_afresh};
use tokio_util::task::TaskTracker;
pub(crate) use turns::Turns;
use xsieve_notifiers::{Destination, Message, Outcome};

use crate::catalog::Channel;
use crate::reports::Content;
use crate::store::codec::{pack, to_json};
use crate::store::{Batch, Row, Statement, Value, row, sql};
use crate::{AlertId, Broker, ChannelId, DeliveryId, Result, Span, SubscriptionId, Time};

/// A node that dies or hangs loses its work to another after this long.
pub(crate) const LEASE: Span = Span::seconds(12);
const RENEWAL: Duration = Duration::from_secs(4);

pub(crate) const INSERT_DELIVERIES: &str =
    "INSERT INTO deliveries (id, channel, owner, kind, state, created_at, items, log, body)";

pub(crate) fn delivery_row(
    id: DeliveryId,
    channel: &Channel,
    kind: &str,
    now: Time,
    content: &Content,
    outcome: Option<&Outcome>,
) -> [Value; 9] {
    let mut log = Log::default();
    let state = outcome.map_or(DeliveryState::Pending, |outcome| {
        match log.note(outcome, Patience::default(), now) {
            Next::Delivered => DeliveryState::Delivered,
            Next::AttemptAt(_) | Next::Failed => DeliveryState::Failed,
        }
    });
    row![
        id,
        channel.id,
        channel.user,
        kind,
        state.name(),
        now,
        content.entries.len(),
        to_json(&log),
        pack(content)
    ]
}

/// Has a channel's queue looked at, unless it is being sent or waits for a retry.
pub(crate) fn wake_outlet(channel: ChannelId) -> Statement {
    let insert = "INSERT INTO outlets (channel, due_at, fence, leased) VALUES (?, 0, 0, 0)";
    sql!(insert, channel).then(sql!(
        "ON CONFLICT (channel) DO UPDATE SET due_at = 0 WHERE outlets.due_at IS NULL"
    ))
}

/// Cuts short a channel's wait for its next attempt, unless one is under way.
fn end_pause(channel: ChannelId) -> Statement {
    sql!(
        "UPDATE outlets SET due_at = 0 WHERE channel = ? AND leased = 0",
        channel
    )
}

/// Locking the user's row makes their deliveries commit in sequence, which a resumed stream relies
/// on.
fn lock_deliveries_of(channel: &Channel) -> Statement {
    sql!(
        "UPDATE catalog SET changed_at = changed_at WHERE id = ?",
        channel.user
    )
}

/// Notes which alerts these reports speak of, for `why` to find them.
fn note_mentions<'c>(
    reports: impl IntoIterator<Item = (DeliveryId, &'c Content)>,
    batch: &mut Batch,
) {
    let mut mentions = Vec::new();
    for (id, content) in reports {
        let mut ranges: BTreeMap<SubscriptionId, (AlertId, AlertId)> = BTreeMap::new();
        for (subscription, alert, _) in content.alerts() {
            let (first, last) = ranges.entry(subscription).or_insert((alert, alert));
            *first = alert.min(*first);
            *last = alert.max(*last);
        }
        mentions.extend(
            ranges
                .into_iter()
                .map(|(subscription, (first, last))| row![subscription, id, first, last]),
        );
    }
    batch.insert(
        "INSERT INTO mentions (subscription, delivery, first_alert, last_alert)",
        mentions,
        "ON CONFLICT (subscription, delivery) \
         DO UPDATE SET first_alert = excluded.first_alert, last_alert = excluded.last_alert",
    );
}

impl Broker {
    pub(crate) fn enqueue_reports(
        &self,
        channel: &Channel,
        parts: &[Content],
        now: Time,
        batch: &mut Batch,
    ) {
        batch.push(lock_deliveries_of(channel));
        let reports: Vec<_> = parts
            .iter()
            .map(|part| (DeliveryId(self.ids.next(now)), part))
            .collect();
        let rows = reports
            .iter()
            .map(|&(id, part)| delivery_row(id, channel, "report", now, part, None));
        batch.insert(INSERT_DELIVERIES, rows, "");
        note_mentions(reports, batch);
        batch.push(wake_outlet(channel.id));
    }

    /// `kind` is `confirmation` or `reset`. Someone is waiting for it, so it goes ahead of the
    /// channel's reports.
    pub(crate) fn enqueue_letter(&self, channel: &Channel, kind: &str, batch: &mut Batch) {
        let now = self.now();
        let id = DeliveryId(self.ids.next(now));
        batch.insert(
            INSERT_DELIVERIES,
            [delivery_row(
                id,
                channel,
                kind,
                now,
                &Content::default(),
                None,
            )],
            "",
        );
        batch.push(wake_outlet(channel.id));
        batch.push(end_pause(channel.id));
    }

    /// Starts a task for each channel whose next delivery is due, and says whether there was any.
    pub(crate) async fn start_due_deliveries(&self, tasks: &TaskTracker) -> Result<bool> {
        let due = sql!(
            "SELECT channel, fence, failure FROM outlets WHERE due_at <= ?",
            self.now()
        );
        let read = |row: &Row| {
            Ok((
                ChannelId(row.number(0)?),
                row.number(1)?,
                row.get::<Option<String>>(2)?.is_some(),
            ))
        };
        let due = self.store.all(due, read).await?;
        if due.is_empty() {
            return Ok(false);
        }
        let catalog = &self.catalog().await?;
        let claim = |(channel, fence, is_failing): (ChannelId, i64, bool)| async move {
            // A channel that cannot be sent to needs no turn to find that out.
            let mut turn = None;
            if let Some(known) = catalog.channels.get(&channel)
                && let Ok(kind) = self.kind(&known.spec.kind)
            {
                turn = kind.turns.take(known.user, is_failing);
                if turn.is_none() {
                    return Ok(());
                }
            }
            let claim = "UPDATE outlets SET due_at = ?, leased = 1, fence = fence + 1 WHERE channel = ? AND fence = ? AND due_at <= ?";
            if self
                .store
                .try_write(Batch::guarded(sql!(
                    claim,
                    self.now() + LEASE,
                    channel,
                    fence,
                    self.now()
                )))
                .await?
            {
                let broker = self.clone();
                tasks.spawn(async move {
                    if let Err(error) = broker
                        .deliver_next(Lease {
                            channel,
                            fence: fence + 1,
                        })
                        .await
                    {
                        tracing::error!(%channel, "cannot deliver: {error}");
                    }
                    drop(turn);
                    broker.wake_outbox.notify_one();
                });
            }
            Result::<()>::Ok(())
        };
        futures_util::future::try_join_all(due.into_iter().map(claim))
            .await
            .map(|_| true)
    }

    /// Does `work`, and meanwhile keeps a lease by writing what `renewal` makes of its new end.
    pub(crate) async fn keeping_lease<T>(
        &self,
        renewal: impl Fn(Time) -> Statement,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(done) = tokio::time::timeout(RENEWAL, &mut work).await {
                return done;
            }
            if let Err(error) = self.store.write(renewal(self.now() + LEASE)).await {
                tracing::warn!("cannot renew a lease: {error}");
            }
        }
    }

    /// One attempt, now.
    pub(crate) async fn send(&self, channel: &Channel, message: &Message) -> Result<Outcome> {
        let (carrier, now) = (&self.kind(&channel.spec.kind)?.channel, self.now());
        let retiring = channel
            .retiring
            .iter()
            .filter(|(_, until)| *until > now)
            .map(|(secret, _)| secret);
        let destination = Destination {
            address: channel.spec.address.clone(),
            format: channel.spec.format.clone().unwrap_or_default(),
            secrets: channel.secret.iter().chain(retiring).cloned().collect(),
            now: now.into(),
            consumer: channel.consumer.clone(),
        };
        let outcome = carrier.send(&destination, message).await;
        self.metrics
            .attempts
            .get_or_create(&[
                ("kind", carrier.capabilities().kind),
                ("outcome", outcome_name(&outcome)),
            ])
            .inc();
        Ok(outcome)
    }
}
