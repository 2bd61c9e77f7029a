//! Sending finished deliveries again, under their ids and in their order.

use std::collections::HashSet;

use xsieve_engine::deliveries::{DeliveryState, Progress, Replay};
use xsieve_engine::reports::Debt;
use xsieve_engine::{ChannelId, DeliveryId, Result};
use xsieve_store::Batch;
use xsieve_store::tables::{channel_queues, deliveries};

use crate::base::node::Node;

/// Returns how many will be sent. The channel is tried at once, also for a delivery that is still
/// pending.
pub(crate) async fn replay(node: &Node, channel: ChannelId, ids: &[DeliveryId]) -> Result<u64> {
    // The newest come first, so that a catch-up can hand its debts back to the reports that they
    // came from.
    let finished = deliveries::finished_among(&node.store, ids).await?;

    let replayed: HashSet<DeliveryId> = ids.iter().copied().collect();
    let mut handed_back = HashSet::new();
    let mut batch = Batch::from(channel_queues::wake(channel));
    let mut count = 0;
    for delivery in finished {
        let delivery = delivery?;
        let was_owed = delivery.debt == Some(Debt::Missed) || handed_back.contains(&delivery.id);
        let mut log = delivery.log;
        if delivery.state == DeliveryState::Delivered {
            log.progress = Progress::default();
        }
        batch.push(deliveries::clear_debt(delivery.id));

        let content = delivery.content.unwrap_or_default();
        let made_up_for: Vec<DeliveryId> = content.debts().into_iter().map(|(id, _)| id).collect();
        if let Some(catch_up) = &content.catch_up
            && made_up_for.iter().all(|earlier| replayed.contains(earlier))
        {
            // All that it made up for is sent again itself, so only its own news is left to it.
            if was_owed {
                handed_back.extend(made_up_for);
            }
            if catch_up.news.entries.is_empty() {
                continue;
            }
            batch.push(deliveries::set_content(delivery.id, &catch_up.news));
            log.progress = Progress::default();
        }

        log.renew();
        log.replay = Some(Replay {
            at: node.now(),
            was_owed,
        });
        batch.push(deliveries::requeue(delivery.id, &log));
        count += 1;
    }
    batch.push(channel_queues::end_pause(channel));
    node.store.write(batch).await?;
    node.wakeups.outbox.notify_one();
    Ok(count)
}
