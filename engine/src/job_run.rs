//! How a job went that reports to a heartbeat view.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One run of a job.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobRun {
    /// Its exit status.
    pub exit: i32,
    /// How long it took.
    pub seconds: f64,
    /// What it printed. Only the last 4 KiB are kept.
    #[serde(default)]
    pub output: String,
}

impl JobRun {
    pub const KEPT_BYTES: usize = 4 << 10;

    pub fn with_end_of_output(mut self) -> Self {
        let excess = self.output.len().saturating_sub(Self::KEPT_BYTES);
        self.output.drain(..self.output.ceil_char_boundary(excess));
        self
    }
}
