//! Prometheus metrics. They name no user, view or address, as anyone may read them.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use xsieve_engine::{Error, Result};
use xsieve_store::Work;
use xsieve_store::tables::{channel_queues, exports, journal, polls};

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use crate::polling::{LinkInfo, SiteLinks};

/// This is within the time that Prometheus usually waits.
const PATIENCE: Duration = Duration::from_secs(4);

struct StoredCounts {
    channels_waiting: i64,
    sources_failing: i64,
    exports_waiting: i64,
    journal_rows: i64,
    links: Vec<LinkInfo>,
}

pub struct Metrics {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) sources: Arc<SourceDirectory>,
    pub(crate) site_links: Arc<SiteLinks>,
}

impl Metrics {
    /// Gives them in the OpenMetrics text format.
    pub async fn text(&self) -> Result<String> {
        // The counters matter most while the store is away.
        let stored = match tokio::time::timeout(PATIENCE, self.stored_counts()).await {
            Ok(Ok(counts)) => Some(counts),
            _ => None,
        };

        let mut registry = Registry::with_prefix("xsieve");
        self.node.counters.register(&mut registry);
        register_work(&mut registry, self.node.store.work());
        let mut add_gauge = |name: &str, help: &str, value: i64| {
            let gauge: Gauge = Gauge::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        };
        let subscriptions = self.catalog.cached().subscriptions.len();
        add_gauge("subscriptions", "Subscriptions", subscriptions as i64);
        add_gauge(
            "store_up",
            "1 if the store answers",
            stored.is_some().into(),
        );
        if let Some(stored) = stored {
            add_gauge(
                "channels_waiting",
                "Channels with undelivered reports",
                stored.channels_waiting,
            );
            add_gauge(
                "sources_failing",
                "Sources and links whose last poll failed",
                stored.sources_failing,
            );
            add_gauge(
                "exports_waiting",
                "Publications that have yet to be exported",
                stored.exports_waiting,
            );
            add_gauge(
                "journal_rows",
                "Rows that are committed to the journal, and have yet to be written to their tables",
                stored.journal_rows,
            );
            register_links(&mut registry, &stored.links);
        }

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .map_err(Error::internal_from)?;
        Ok(text)
    }

    async fn stored_counts(&self) -> Result<StoredCounts> {
        let store = &self.node.store;
        let mut failing = polls::all(store).await?;
        failing.retain(|poll| poll.failure.is_some() && self.sources.named(&poll.source).is_some());
        Ok(StoredCounts {
            channels_waiting: channel_queues::count_waiting(store).await?,
            sources_failing: failing.len() as i64,
            exports_waiting: exports::count_all(store).await?,
            journal_rows: journal::weight(store).await?,
            links: self.site_links.all().await?,
        })
    }
}

/// A link's name is a view's, so the links are only told apart by their direction.
fn register_links(registry: &mut Registry, links: &[LinkInfo]) {
    type ByKind<M> = Family<[(&'static str, String); 1], M>;
    let crossed = ByKind::<Counter>::default();
    let missed = ByKind::<Counter>::default();
    let waiting = ByKind::<Gauge>::default();
    let lag = ByKind::<Gauge<f64, AtomicU64>>::default();

    for LinkInfo { kind, progress, .. } in links {
        let label = [("kind", kind.clone())];
        crossed.get_or_create(&label).inc_by(progress.crossed);
        missed.get_or_create(&label).inc_by(progress.missed);
        waiting
            .get_or_create(&label)
            .inc_by(progress.waiting as i64);
        let longest = lag.get_or_create(&label);
        longest.set(longest.get().max(progress.lag_ms as f64 / 1000.0));
    }

    let registry = registry.sub_registry_with_prefix("links");
    registry.register("crossed", "Publications that have crossed a link", crossed);
    registry.register(
        "missed",
        "Publications that never will, as they expired or were refused",
        missed,
    );
    registry.register(
        "waiting",
        "Exports' publications, and imports' messages, that have yet to cross",
        waiting,
    );
    registry.register(
        "lag_seconds",
        "The lag of the link that is furthest behind",
        lag,
    );
}

fn register_work(registry: &mut Registry, work: Work) {
    for (name, help, total) in [
        (
            "store_rows_read",
            "Rows read from the store",
            work.rows_read,
        ),
        (
            "store_rows_written",
            "Rows given to the store to write",
            work.rows_written,
        ),
        (
            "store_bytes_written",
            "Bytes of text and data in those rows",
            work.bytes_written,
        ),
    ] {
        registry.register(name, help, ConstCounter::new(total));
    }
}
