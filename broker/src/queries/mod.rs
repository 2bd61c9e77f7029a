//! What callers can ask about alerts, deliveries, data and the broker itself.

mod alerts;
mod audit_log;
mod coverage;
mod deliveries;
mod explanations;
mod health;
mod history;
mod metrics;
mod next_reports;
mod occurrences;
mod previews;
mod records;
mod reports;
mod series;
mod silence_previews;
mod summaries;
mod usage;

pub use alerts::{AlertFilter, AlertInfo, Alerts, Named};
pub use audit_log::{AuditEntry, AuditLog};
pub use coverage::{Coverage, CoveredPeriod};
pub use deliveries::{Deliveries, DeliveryFilter, DeliveryInfo, ReplayFilter};
pub use explanations::{ChannelExplanation, Explanation, Explanations};
pub use health::{Health, HealthMonitor};
pub use history::{History, HistoryItem};
pub use metrics::Metrics;
pub use next_reports::{NextReport, NextReports};
pub(crate) use occurrences::recent_occurrence_of;
pub use previews::{Backtest, Draft, Preview, PreviewItem, Previews, Sample, SampleSize, Samples};
pub use records::{RecordField, RecordInfo, RecordList, RecordQuery, RecordValue, Records};
pub use reports::Reports;
pub use series::{RecordSeries, Series, SeriesQuery};
pub use silence_previews::{SilencePreview, SilencePreviews};
pub use summaries::{Summaries, Summary, SummaryQuery, SummaryRow};
pub use usage::{OwnerUsage, Usage};
