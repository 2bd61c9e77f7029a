//! Sending finished deliveries again, under their ids and in their order.

use std::collections::HashSet;

use super::debts::rewrite;
use super::log::{Log, Replay};
use super::{end_pause, wake_outlet};
use crate::reports::Debt;
use crate::store::codec::to_json;
use crate::store::{Batch, sql};
use crate::{Broker, ChannelId, DeliveryId, DeliveryState, Result};

impl Broker {
    /// Returns how many will be sent. The channel is tried at once, also for a delivery that is
    /// still pending.
    pub(crate) async fn replay(&self, channel: ChannelId, ids: &[i64]) -> Result<u64> {
        let finished = sql!(
            "SELECT id, state, debt, log, body, sequence FROM deliveries WHERE state <> 'pending' AND id IN"
        );
        let mut rows = self.store.rows_among(finished, ids).await?;
        // Newest first, so that a catch-up can hand its debts back to the reports that they came
        // from.
        rows.sort_by_key(|row| std::cmp::Reverse(row.number(5).unwrap_or_default()));

        let replayed: HashSet<i64> = ids.iter().copied().collect();
        let mut handed_back = HashSet::new();
        let mut batch = Batch::from(wake_outlet(channel));
        let mut count = 0;
        for row in rows {
            let id = DeliveryId(row.number(0)?);
            let was_owed = row.get::<Option<String>>(2)?.as_deref() == Some(Debt::Missed.name())
                || handed_back.contains(&id.0);
            let mut log = Log::read(&row.text(3)?);
            if row.text(1)? == DeliveryState::Delivered.name() {
                log.progress = Default::default();
            }
            batch.push(sql!("UPDATE deliveries SET debt = NULL WHERE id = ?", id));

            let content = crate::reports::read_or_empty(&row, 4);
            let repeats_only_replayed = content
                .debts()
                .iter()
                .all(|(earlier, _)| replayed.contains(earlier));
            if let Some(catch_up) = content.catch_up.as_ref().filter(|_| repeats_only_replayed) {
                if was_owed {
                    handed_back.extend(content.debts().iter().map(|debt| debt.0));
                }
                if catch_up.news.entries.is_empty() {
                    continue;
                }
                batch.push(rewrite(id, &catch_up.news));
                log.progress = Default::default();
            }
            log.renew();
            log.replay = Some(Replay {
                at: self.now(),
                was_owed,
            });
            let again = "UPDATE deliveries SET state = 'pending', log = ? WHERE id = ? AND state <> 'pending'";
            batch.push(sql!(again, to_json(&log), id));
            count += 1;
        }
        batch.push(end_pause(channel));
        self.store.write(batch).await?;
        self.wake_outbox.notify_one();
        Ok(count)
    }
}
