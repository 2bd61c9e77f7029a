//! Reports that a channel has not heard: giving them up, and making up for them in its next report.

use xsieve_notifiers::Outcome;

use super::attempt::{Delivery, Lease, Recipient};
use super::log::Log;
use super::{INSERT_DELIVERIES, delivery_row, note_mentions};
use crate::catalog::Channel;
use crate::reports::{Content, Debt};
use crate::store::codec::{pack, to_json};
use crate::store::{Batch, Statement, sql};
use crate::{Broker, ChannelId, DeliveryId, Result, Span, Time};

/// Without news, a channel is brought up to date after as long as it has been failing, within these
/// bounds.
const SOONEST_CATCH_UP: Span = Span::minutes(5);
const LATEST_CATCH_UP: Span = Span::hours(6);
/// After failing for this long, an address is left alone until there is news.
const HOPELESS_AFTER: Span = Span::days(7);
const WHILE_BUSY: Span = Span::minutes(1);

/// A SOAP consumer gets records, and knows no report that could make up for them.
pub(super) fn note_debt(channel: &Channel, delivery: DeliveryId, debt: Debt, batch: &mut Batch) {
    if channel.consumer.is_none() {
        batch.push(sql!(
            "UPDATE deliveries SET debt = ? WHERE id = ? AND kind = 'report'",
            debt.name(),
            delivery
        ));
    }
}

/// Has the channel brought up to date then, if it is owed anything.
pub(crate) fn plan_catch_up(channel: ChannelId, at: Option<Time>) -> Statement {
    sql!(
        "UPDATE outlets SET catch_up_at = ? WHERE channel = ?",
        at,
        channel
    )
}

pub(super) fn next_catch_up(failing_since: Time, now: Time) -> Option<Time> {
    let failing_for = now - failing_since;
    (failing_for < HOPELESS_AFTER)
        .then(|| now + failing_for.clamp(SOONEST_CATCH_UP, LATEST_CATCH_UP))
}

pub(super) fn rewrite(id: DeliveryId, content: &Content) -> Statement {
    sql!(
        "UPDATE deliveries SET body = ?, items = ? WHERE id = ?",
        pack(content),
        content.entries.len(),
        id
    )
}

fn settle(debts: &[(i64, Debt)], batch: &mut Batch) {
    for (id, _) in debts {
        batch.guard(sql!(
            "UPDATE deliveries SET debt = NULL WHERE id = ? AND debt IS NOT NULL",
            *id
        ));
    }
}

impl Broker {
    /// Adds what its channel has missed to a report that is about to be sent for the first time.
    pub(super) async fn amend(
        &self,
        to: &Recipient<'_>,
        lease: Lease,
        delivery: &mut Delivery,
    ) -> Result {
        let Some(news) = delivery
            .content
            .as_ref()
            .filter(|content| content.catch_up.is_none())
        else {
            return Ok(());
        };
        let amended = self
            .catch_up(to.catalog, to.channel, Some(delivery.id), news.clone())
            .await?;
        let mut batch =
            Batch::guarded(sql!("UPDATE outlets SET catch_up_at = NULL").then(lease.held()));
        settle(amended.debts(), &mut batch);
        batch.push(rewrite(delivery.id, &amended));
        note_mentions([(delivery.id, &amended)], &mut batch);
        self.store.write(batch).await?;
        delivery.content = Some(amended);
        Ok(())
    }

    /// What was refused may be something that the report only repeats, and that would be refused in
    /// every later one too. So its own news goes alone, and the debts stand. Returns false if it
    /// repeats nothing or has no news.
    pub(super) fn retreat_to_news(
        &self,
        channel: &Channel,
        delivery: &mut Delivery,
        batch: &mut Batch,
    ) -> bool {
        let Some(amended) = delivery
            .content
            .as_ref()
            .filter(|_| delivery.log.replay.is_none())
        else {
            return false;
        };
        let Some(news) = self.news_alone(amended) else {
            return false;
        };
        for &(id, debt) in amended.debts() {
            note_debt(channel, DeliveryId(id), debt, batch);
        }
        batch.push(rewrite(delivery.id, &news));
        delivery.log.renew();
        delivery.log.passes_debts = true;
        delivery.log.progress.sent = 0;
        true
    }

    /// Fails the reports behind `head` that have waited for too long.
    pub(super) async fn expire_queue(
        &self,
        channel: &Channel,
        head: DeliveryId,
        batch: &mut Batch,
    ) -> Result {
        let now = self.now();
        let longest_wait = self.settings.delivery.longest_wait();
        let old = "SELECT id, log FROM deliveries WHERE channel = ? AND state = 'pending' AND id <> ? AND created_at <= ?";
        for row in self
            .store
            .rows(sql!(old, channel.id, head, now - longest_wait))
            .await?
        {
            let id = DeliveryId(row.number(0)?);
            let mut log = Log::read(&row.text(1)?);
            if log
                .replay
                .is_some_and(|replay| now - replay.at < longest_wait)
            {
                continue;
            }
            log.record(
                &Outcome::Rejected(format!(
                    "it waited for {longest_wait} while its channel failed"
                )),
                now,
            );
            batch.push(sql!(
                "UPDATE deliveries SET state = 'failed', log = ? WHERE id = ?",
                to_json(&log),
                id
            ));
            if log.is_owed_on_failure() {
                note_debt(channel, id, Debt::Missed, batch);
            }
        }
        Ok(())
    }

    /// Logs a report that could not even be made, so that it shows and is made up for.
    pub(crate) fn log_damaged_report(&self, channel: &Channel, batch: &mut Batch) {
        let now = self.now();
        let id = DeliveryId(self.ids.next(now));
        let outcome = self.count_damage(channel);
        batch.insert(
            INSERT_DELIVERIES,
            [delivery_row(
                id,
                channel,
                "report",
                now,
                &Content::default(),
                Some(&outcome),
            )],
            "",
        );
        note_debt(channel, id, Debt::Missed, batch);
        super::note_outcome(channel.id, &outcome, now, batch);
        batch.push(plan_catch_up(channel.id, next_catch_up(now, now)));
    }

    /// Brings up to date the channels that are owed something, and that no news has come for.
    pub(crate) async fn make_due_catch_ups(&self) -> Result {
        let due = sql!(
            "SELECT channel, catch_up_at FROM outlets WHERE catch_up_at <= ?",
            self.now()
        );
        for row in self.store.rows(due).await? {
            let channel = ChannelId(row.number(0)?);
            if let Err(error) = self.make_catch_up(channel, row.time(1)?).await {
                tracing::error!(%channel, "cannot bring a channel up to date: {error}");
                self.store
                    .write(plan_catch_up(channel, Some(self.now() + WHILE_BUSY)))
                    .await?;
            }
        }
        Ok(())
    }

    async fn make_catch_up(&self, id: ChannelId, due_at: Time) -> Result {
        let catalog = self.catalog().await?;
        let now = self.now();
        let mut batch =
            Batch::guarded(plan_catch_up(id, None).then(sql!("AND catch_up_at = ?", due_at)));
        let Some(channel) = catalog
            .channels
            .get(&id)
            .filter(|channel| channel.is_usable())
        else {
            return self.store.try_write(batch).await.map(drop);
        };
        let pending = sql!(
            "SELECT 1 FROM deliveries WHERE channel = ? AND state = 'pending' LIMIT 1",
            id
        );
        let is_busy = self.store.row(pending.clone()).await?.is_some();
        let allowed_at = catalog.end_of_quiet_hours(channel, now);
        if is_busy || allowed_at > now {
            batch.push(plan_catch_up(id, Some(allowed_at.max(now + WHILE_BUSY))));
            return self.store.try_write(batch).await.map(drop);
        }
        let content = self
            .catch_up(
                &catalog,
                channel,
                None,
                Content {
                    part: 1,
                    parts: 1,
                    ..Content::default()
                },
            )
            .await?;
        settle(content.debts(), &mut batch);
        if !content.entries.is_empty() {
            // A report that was made meanwhile has later news, and so must not go first.
            batch.push(super::lock_deliveries_of(channel));
            batch.guard(
                sql!("SELECT 1 WHERE NOT EXISTS (")
                    .then(pending)
                    .then(sql!(")")),
            );
            self.enqueue_reports(channel, &[content], now, &mut batch);
        }
        if self.store.try_write(batch).await? {
            self.wake_outbox.notify_one();
            self.news.send_replace(());
        }
        Ok(())
    }
}
