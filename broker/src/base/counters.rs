//! What this node has counted since it started.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use xsieve_engine::Receipt;
use xsieve_engine::catalog::Owner;
use xsieve_engine::deliveries::Outcome;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Counters {
    publications: Family<Labels<1>, Counter>,
    publication_seconds: Histogram,
    records: Counter,
    alerts_opened: Counter,
    attempts: Family<Labels<2>, Counter>,
    steps: Counter,
    /// The metrics name no user, so they leave this out.
    steps_by_owner: Mutex<HashMap<Owner, u64>>,
    pub previews_running: Gauge,
    pub preview_bytes: Counter,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            publications: Family::default(),
            publication_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 9)),
            records: Counter::default(),
            alerts_opened: Counter::default(),
            attempts: Family::default(),
            steps: Counter::default(),
            steps_by_owner: Mutex::default(),
            previews_running: Gauge::default(),
            preview_bytes: Counter::default(),
        }
    }
}

impl Counters {
    pub fn count_accepted(&self, receipt: &Receipt, took: Duration) {
        self.publications
            .get_or_create(&[("outcome", "accepted")])
            .inc();
        self.publication_seconds.observe(took.as_secs_f64());
        self.records.inc_by(receipt.records);
        self.alerts_opened.inc_by(receipt.opened);
    }

    pub fn count_refused(&self) {
        self.publications
            .get_or_create(&[("outcome", "refused")])
            .inc();
    }

    pub fn count_attempt(&self, kind: &'static str, outcome: &Outcome) {
        let labels = [("kind", kind), ("outcome", outcome.name())];
        self.attempts.get_or_create(&labels).inc();
    }

    pub fn count_steps(&self, taken: &[(Owner, u64)]) {
        for &(owner, steps) in taken {
            self.steps.inc_by(steps);
            let mut by_owner = self
                .steps_by_owner
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            *by_owner.entry(owner).or_default() += steps;
        }
    }

    pub fn steps_by_owner(&self) -> HashMap<Owner, u64> {
        let by_owner = self.steps_by_owner.lock();
        by_owner.unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register(
            "publications",
            "Publications, by outcome",
            self.publications.clone(),
        );
        registry.register(
            "publication_seconds",
            "Time to accept a publication",
            self.publication_seconds.clone(),
        );
        registry.register(
            "records",
            "Records in accepted publications",
            self.records.clone(),
        );
        registry.register(
            "alerts_opened",
            "Alerts that publications opened",
            self.alerts_opened.clone(),
        );
        registry.register(
            "delivery_attempts",
            "Attempts to deliver, by kind of channel and outcome",
            self.attempts.clone(),
        );
        registry.register(
            "evaluation_steps",
            "Steps that subscriptions took beyond the index",
            self.steps.clone(),
        );
        registry.register(
            "previews_running",
            "Previews, back-tests and samples under way",
            self.previews_running.clone(),
        );
        registry.register(
            "preview_bytes",
            "Bytes of XML that previews, back-tests and samples have read",
            self.preview_bytes.clone(),
        );
    }
}
