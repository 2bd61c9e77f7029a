//! The setting `dialect`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What is peculiar to one tool's JSON, or how Prometheus's metrics are laid out. A format that a
/// dialect is not for is read as plain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Plain,
    /// A bare word is text, as OpenPBS's `007` and Ceph's `inf`.
    Loose,
    /// A list of bytes is text, without its colours. Fields are in the order of their names.
    Journal,
    /// In `{set, infinite, number}`, the number is `+Inf` if it is infinite.
    Slurm,
    /// Prometheus's samples that have the same labels make one record.
    Grouped,
}
