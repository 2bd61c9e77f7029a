//! Deleting what has been kept for long enough.

use std::sync::Arc;
use std::time::Duration;

use xsieve_engine::rules::forget_scratches;
use xsieve_engine::{Result, Span, Time};
use xsieve_store::Batch;
use xsieve_store::tables::journal::Part;
use xsieve_store::tables::{
    alerts, audit, catalog, crossed_records, deliveries, events, exports, history, history_tails,
    mentions, newcomers, nodes, notices, records, replies, throttles, tokens,
};

use crate::base::node::Node;
use crate::cluster::Cluster;
use crate::editing::{Edit, Editor};
use crate::present_values::PresentValues;
use crate::queries::Records;
use crate::scopes::Scopes;
use crate::troubles::Troubles;

const LONGEST_PAUSE: Span = Span::minutes(10);
const IDLE_SCOPE: Duration = Duration::from_secs(600);
/// A node that has not read the catalog for this long would miss a removal.
const KEEP_REMOVALS: Span = Span::days(30);
/// An owner who has waited this long for an account is forgotten, until the data names them again.
const KEEP_NEWCOMERS: Span = Span::days(7);
const KEEP_ENDED_SILENCES: Span = Span::days(1);
const LONGEST_REPRIEVE: Span = Span::days(35);

pub struct Housekeeping {
    pub(crate) node: Arc<Node>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) scopes: Arc<Scopes>,
    pub(crate) troubles: Arc<Troubles>,
    pub(crate) present_values: Arc<PresentValues>,
    pub(crate) records: Arc<Records>,
}

impl Housekeeping {
    pub(crate) fn pause(&self) -> Span {
        self.node.settings.retention.shortest().min(LONGEST_PAUSE)
    }

    pub(crate) async fn tidy(&self) -> Result {
        self.scopes.forget_idle(IDLE_SCOPE);
        self.present_values.forget_snapshots();
        self.records.forget_tables();
        forget_scratches();

        // Every node comes here, and one is enough.
        let now = self.node.now();
        let half_a_pause = Span(self.pause().millis() / 2);
        let claim = nodes::claim_tidying(now - half_a_pause, now);
        if self.node.store.try_guard(claim).await? {
            self.apply_retention().await?;
        }
        Ok(())
    }

    pub async fn apply_retention(&self) -> Result {
        let now = self.node.now();
        self.cluster.watch_clock().await?;
        // If the clock is wrong, this would delete what is still wanted.
        if !self.cluster.trusts_clock_at(now).await {
            return Ok(());
        }
        self.purge_large_tables(now).await?;
        self.troubles.forget_orphans().await?;
        self.purge_small_tables(now).await?;
        self.editor
            .change(move |edit| remove_ended_silences(edit, now))
            .await
    }

    async fn purge_large_tables(&self, now: Time) -> Result {
        self.node.journal.catch_up(Part::All).await?;
        let store = &self.node.store;
        let keep = &self.node.settings.retention;

        // Whatever has yet to be told keeps its alerts and events, but one user's long wait cannot
        // keep everything for ever.
        let untold_since = [
            notices::oldest(store).await?,
            deliveries::oldest_pending(store).await?,
        ];
        let oldest_untold = untold_since.into_iter().flatten().min();
        let reprieved = |limit: Time| match oldest_untold {
            Some(oldest) => oldest.clamp(limit - LONGEST_REPRIEVE, limit),
            None => limit,
        };

        let alerts_before = now - keep.alerts;
        let deliveries_before = now - keep.deliveries;
        alerts::purge_ended(store, reprieved(alerts_before)).await?;
        deliveries::purge_finished(store, deliveries_before).await?;
        let events_before = reprieved(alerts_before.min(deliveries_before));
        events::purge_unused(store, events_before, now).await?;
        history_tails::purge_backlog(store, keep.history_bytes).await?;
        history::purge(store, now - keep.history).await
    }

    async fn purge_small_tables(&self, now: Time) -> Result {
        let keep = &self.node.settings.retention;
        let mut batch = Batch::default();
        batch.push(mentions::purge_orphans());
        batch.push(records::purge_headers(now - self.pause()));
        batch.push(replies::purge(now));
        batch.push(throttles::purge(now));
        batch.push(tokens::purge(now));
        batch.push(audit::purge(now - keep.audit));
        exports::purge(&mut batch, now, keep.export_bytes);
        crossed_records::purge(&mut batch, now - Span::days(1));
        newcomers::purge(&mut batch, now - KEEP_NEWCOMERS);
        batch.push(catalog::purge_removals(now - KEEP_REMOVALS));
        self.node.store.write(batch).await
    }
}

fn remove_ended_silences(edit: &mut Edit<'_>, now: Time) -> Result {
    for silence in edit.silences.clone().values() {
        if silence.has_ended(now - KEEP_ENDED_SILENCES) {
            edit.remove(silence.id.0)?;
        }
    }
    Ok(())
}
