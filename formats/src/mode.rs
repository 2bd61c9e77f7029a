//! How the records of one publication relate to those of the publications before it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A publication is the whole current state of its scope.
    #[default]
    Snapshot,
    /// A publication is news about the keys that it holds.
    Update,
    /// A publication is things that happened.
    Stream,
}
