//! Prometheus metrics. They name no user, view or address, as anyone may read them.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::store::sql;
use crate::{Broker, Error, Result};

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    pub publications: Family<Labels<1>, Counter>,
    pub publication_seconds: Histogram,
    pub records: Counter,
    pub alerts_opened: Counter,
    pub attempts: Family<Labels<2>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (publications, records, alerts_opened, attempts) = Default::default();
        Self {
            publications,
            publication_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 9)),
            records,
            alerts_opened,
            attempts,
        }
    }
}

/// Within the time that Prometheus usually waits.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(4);

impl Broker {
    /// In the OpenMetrics text format.
    pub async fn metrics(&self) -> Result<String> {
        let (own, mut registry) = (&self.metrics, Registry::with_prefix("xsieve"));
        registry.register(
            "publications",
            "Publications, by outcome",
            own.publications.clone(),
        );
        registry.register(
            "publication_seconds",
            "Time to accept a publication",
            own.publication_seconds.clone(),
        );
        registry.register(
            "records",
            "Records in accepted publications",
            own.records.clone(),
        );
        registry.register(
            "alerts_opened",
            "Alerts that publications opened",
            own.alerts_opened.clone(),
        );
        registry.register(
            "delivery_attempts",
            "Attempts to deliver, by kind of channel and outcome",
            own.attempts.clone(),
        );
        // The counters matter most while the store is away.
        let stored = tokio::time::timeout(PATIENCE, self.stored_gauges())
            .await
            .ok()
            .and_then(Result::ok);
        let always = [
            (
                "subscriptions",
                "Subscriptions",
                self.cached_catalog().subscriptions.len() as i64,
            ),
            (
                "store_up",
                "1 if the store answers",
                stored.is_some().into(),
            ),
        ];
        for (name, help, value) in always.into_iter().chain(stored.into_iter().flatten()) {
            let gauge: Gauge = Gauge::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }

    async fn stored_gauges(&self) -> Result<[(&'static str, &'static str, i64); 3]> {
        let waiting = self
            .store
            .number(sql!(
                "SELECT count(*) FROM outlets WHERE due_at IS NOT NULL"
            ))
            .await?;
        let failed = self
            .store
            .all(
                sql!("SELECT source FROM polls WHERE failure IS NOT NULL"),
                |row| row.text(0),
            )
            .await?;
        let failing = self
            .sources()
            .iter()
            .filter(|source| failed.contains(&source.name))
            .count() as i64;
        let outbound = self
            .store
            .number(sql!("SELECT count(*) FROM outbound"))
            .await?;
        Ok([
            (
                "channels_waiting",
                "Channels with undelivered reports",
                waiting,
            ),
            (
                "sources_failing",
                "Sources and links whose last poll failed",
                failing,
            ),
            (
                "exports_waiting",
                "Publications that have yet to be exported",
                outbound,
            ),
        ])
    }
}
