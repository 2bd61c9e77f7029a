//! Deleting what has been kept for long enough, a little at a time.

use crate::store::{Batch, Statement, sql};
use crate::{Broker, Result, Span, Time};

/// How long an `Idempotency-Key` holds.
pub(crate) const REPLIES: Span = Span::hours(24);
/// A node that has not read the catalog for this long would miss a removal.
const REMOVALS: Span = Span::days(30);
const LONGEST_REPRIEVE: Span = Span::days(35);
const ROWS_AT_ONCE: usize = 4096;

impl Broker {
    pub async fn apply_retention(&self) -> Result {
        let (now, keep) = (self.now(), &self.settings.retention);
        self.watch_clock().await?;
        if now < *self.clock_in_doubt.lock().await {
            return Ok(());
        }
        let (alerts_before, deliveries_before) = (now - keep.alerts, now - keep.deliveries);
        // Whatever has yet to be told keeps its events, but one user's long wait cannot keep
        // everything for ever.
        let oldest = async |text: &'static str| {
            Result::<_>::Ok(
                self.store
                    .row(sql!(text))
                    .await?
                    .map(|row| row.optional_time(0))
                    .transpose()?
                    .flatten(),
            )
        };
        let waiting = [
            oldest("SELECT min(at) FROM notices").await?,
            oldest("SELECT min(created_at) FROM deliveries WHERE state = 'pending'").await?,
        ];
        let unless_waiting = |time: Time| {
            waiting
                .into_iter()
                .flatten()
                .fold(time, Time::min)
                .max(time - LONGEST_REPRIEVE)
        };

        let ended = sql!(
            "SELECT id FROM alerts WHERE live = 0 AND ended_at < ?",
            unless_waiting(alerts_before)
        );
        self.delete_each(ended, "alerts").await?;
        let finished = "SELECT id FROM deliveries WHERE state <> 'pending' AND debt IS NULL AND created_at < ?";
        self.delete_each(sql!(finished, deliveries_before), "deliveries")
            .await?;
        let old = unless_waiting(alerts_before.min(deliveries_before));
        self.delete_each(
            sql!(
                "SELECT id FROM events WHERE at < ? EXCEPT SELECT event FROM alerts",
                old
            ),
            "events",
        )
        .await?;
        self.trim_history(now).await?;
        self.forget_orphaned_troubles().await?;

        let mut batch = Batch::from(sql!(
            "DELETE FROM mentions WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE id = delivery)"
        ));
        batch.push(sql!("DELETE FROM replies WHERE at <= ?", now - REPLIES));
        batch.push(sql!("DELETE FROM throttles WHERE until <= ?", now));
        batch.push(sql!("DELETE FROM tokens WHERE expires_at <= ?", now));
        batch.push(sql!("DELETE FROM audit WHERE at < ?", now - keep.audit));
        crate::outbound::drop_expired(now, keep.export_bytes, &mut batch);
        // The newest row stays, as it carries the catalog's version.
        let is_not_newest = "version < (SELECT value FROM counters WHERE name = 'catalog')";
        batch.push(sql!(
            format!(
                "DELETE FROM catalog WHERE data IS NULL AND changed_at < ? AND {is_not_newest}"
            ),
            now - REMOVALS
        ));
        self.store.write(batch).await?;
        self.change(move |edit| {
            let over: Vec<i64> = edit
                .silences
                .values()
                .filter(|own| own.ends_at < now - Span::days(1))
                .map(|own| own.id.0)
                .collect();
            over.into_iter().try_for_each(|id| edit.remove(id))
        })
        .await
    }

    /// A snapshot's current state lies in the history too, and always stays.
    async fn trim_history(&self, now: Time) -> Result {
        let keep = &self.settings.retention;
        let newest_first = "SELECT id, at, sum(size) OVER (PARTITION BY view ORDER BY at DESC, id DESC) AS bytes FROM history";
        let beyond = format!(
            "SELECT id FROM ({newest_first}) AS kept WHERE at < ? OR bytes > ? EXCEPT SELECT latest FROM scopes"
        );
        self.delete_each(
            sql!(
                beyond,
                now - keep.history,
                keep.history_bytes.min(i64::MAX as u64) as i64
            ),
            "history",
        )
        .await
    }

    async fn delete_each(&self, ids: Statement, table: &str) -> Result {
        for some in self
            .store
            .all(ids, |row| row.number(0))
            .await?
            .chunks(ROWS_AT_ONCE)
        {
            let mut batch = Batch::default();
            batch.for_all(sql!(format!("DELETE FROM {table} WHERE id IN")), some);
            self.store.write(batch).await?;
        }
        Ok(())
    }
}
