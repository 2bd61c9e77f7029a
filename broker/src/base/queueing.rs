//! Putting deliveries into a channel's queue, as part of someone else's batch.

use xsieve_engine::catalog::Channel;
use xsieve_engine::deliveries::{DeliveryKind, DeliveryState, Outcome};
use xsieve_engine::reports::{Content, Debt};
use xsieve_engine::{ChannelId, DeliveryId, Result, Span, Time};
use xsieve_store::Batch;
use xsieve_store::tables::deliveries::{self, NewDelivery};
use xsieve_store::tables::{catalog, channel_queues, mentions};

use super::node::Node;

/// Enabling a channel makes news for it, and one report that has both is better than two.
const NEWS_FIRST: Span = Span::seconds(5);

pub(crate) fn enqueue_reports(
    node: &Node,
    batch: &mut Batch,
    channel: &Channel,
    parts: &[Content],
    now: Time,
) {
    // The lock makes one user's deliveries commit in sequence, which a resumed stream relies on.
    batch.push(catalog::lock_owner(channel.owner));

    let mut reports = Vec::new();
    let mut rows = Vec::new();
    for part in parts {
        let id = DeliveryId(node.ids.next(now));
        reports.push((id, part));
        rows.push(NewDelivery::pending(id, DeliveryKind::Report, part));
    }
    deliveries::insert(batch, channel, &rows, now);
    mentions::note(batch, &reports);
    batch.push(channel_queues::wake(channel.id));
}

/// Queues it in a write of its own, and wakes the outbox.
pub(crate) async fn send_account_email(
    node: &Node,
    channel: &Channel,
    kind: DeliveryKind,
) -> Result {
    let mut batch = Batch::default();
    enqueue_account_email(node, &mut batch, channel, kind);
    node.store.write(batch).await?;
    node.wakeups.outbox.notify_one();
    Ok(())
}

/// Someone is waiting for it, so it goes ahead of the channel's reports.
pub(crate) fn enqueue_account_email(
    node: &Node,
    batch: &mut Batch,
    channel: &Channel,
    kind: DeliveryKind,
) {
    let id = DeliveryId(node.next_id());
    let no_report = Content::default();
    let email = NewDelivery::pending(id, kind, &no_report);
    deliveries::insert(batch, channel, &[email], node.now());
    batch.push(channel_queues::wake(channel.id));
    batch.push(channel_queues::end_pause(channel.id));
}

/// Logs a delivery that has had its one attempt without ever being queued.
pub(crate) fn log_finished(
    batch: &mut Batch,
    channel: &Channel,
    mut delivery: NewDelivery<'_>,
    outcome: &Outcome,
    now: Time,
) {
    delivery.log.record(outcome, now);
    delivery.state = if outcome.is_delivered() {
        DeliveryState::Delivered
    } else {
        DeliveryState::Failed
    };
    deliveries::insert(batch, channel, &[delivery], now);
    note_outcome(batch, channel.id, outcome, now);
}

/// Whether a channel works follows its last attempt of any kind.
pub(crate) fn note_outcome(batch: &mut Batch, channel: ChannelId, outcome: &Outcome, now: Time) {
    if outcome.is_delivered() {
        batch.push(channel_queues::note_success(channel));
    } else {
        batch.push(channel_queues::note_failure(channel, outcome.reply(), now));
    }
}

/// A consumer gets records, and knows no report that could make up for them.
pub(crate) fn note_debt(batch: &mut Batch, channel: &Channel, delivery: DeliveryId, debt: Debt) {
    if !channel.is_for_consumer() {
        batch.push(deliveries::set_debt(delivery, debt));
    }
}

/// The batch fails if another report has already made up for any of the report's debts.
pub(crate) fn settle_debts(batch: &mut Batch, report: &Content) {
    for (delivery, _) in report.debts() {
        batch.guard(deliveries::clear_debt(delivery));
    }
}

/// Has a channel that may work again tried at once, and brought up to date.
pub(crate) fn try_afresh(batch: &mut Batch, channel: ChannelId, now: Time) {
    batch.push(channel_queues::end_pause(channel));
    batch.push(channel_queues::plan_catch_up(
        channel,
        Some(now + NEWS_FIRST),
    ));
}
