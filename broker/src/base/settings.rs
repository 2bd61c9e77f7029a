//! What an operator can set. The field names are those of the configuration file.

use std::sync::Arc;

use serde::Deserialize;
use xsieve_engine::{Limits, SignUp, Span};

use super::site_directory::SiteDirectory;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Where users reach the broker, with no slash at the end.
    pub public_url: String,
    /// Its host and port.
    pub node_name: String,
    /// A token of the user `admin`.
    pub admin_token: Option<String>,
    pub delivery: DeliverySettings,
    pub retention: Retention,
    pub limits: Limits,
    /// This is the section `[accounts]`.
    pub sign_up: SignUp,
    pub directory: Option<Arc<dyn SiteDirectory>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeliverySettings {
    /// The pauses between attempts.
    pub retry: Vec<Span>,
    /// A report that has waited this long fails for good at its channel's next failure.
    pub give_up_after: Option<Span>,
    /// A catch-up compares this many alerts at a time. Only tests have a reason to change it.
    #[serde(skip)]
    pub alerts_in_a_portion: usize,
}

impl Default for DeliverySettings {
    fn default() -> Self {
        let mut retry = vec![Span::seconds(5)];
        retry.extend([1, 5, 30, 120, 300, 600, 600].map(Span::minutes));
        Self {
            retry,
            give_up_after: None,
            alerts_in_a_portion: 10_000,
        }
    }
}

impl DeliverySettings {
    /// By default, long enough for one report to use all its retries, and at least a day.
    pub(crate) fn longest_wait(&self) -> Span {
        if let Some(span) = self.give_up_after {
            return span;
        }
        let pauses = self.retry.iter().map(|pause| pause.millis());
        let all_retries = Span(pauses.fold(0, i64::saturating_add));
        all_retries.max(Span::days(1))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub alerts: Span,
    pub deliveries: Span,
    pub audit: Span,
    pub history: Span,
    /// This bounds each view's history, as it is compressed.
    pub history_bytes: u64,
    /// This bounds each export's queue, as it is compressed.
    pub export_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            alerts: Span::days(30),
            deliveries: Span::days(30),
            audit: Span::days(365),
            history: Span::days(7),
            history_bytes: 256 << 20,
            export_bytes: 4 << 30,
        }
    }
}

impl Retention {
    pub(crate) fn shortest(&self) -> Span {
        self.alerts
            .min(self.deliveries)
            .min(self.history)
            .max(Span::seconds(2))
    }
}
