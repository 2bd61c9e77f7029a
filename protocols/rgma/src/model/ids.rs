//! Ids. Each is stored, sent and shown as a bare number.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<$name> for serde_json::Value {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }
    )*};
}

ids!(TableId, ProducerId, EntryId, ConsumerId);

/// R-GMA's clients keep ids in 32-bit integers.
fn random_for_clients() -> i64 {
    rand::random_range(1..i64::from(i32::MAX))
}

impl TableId {
    pub fn random() -> Self {
        Self(random_for_clients())
    }
}

impl ProducerId {
    pub fn random() -> Self {
        Self(random_for_clients())
    }
}

impl ConsumerId {
    pub fn random() -> Self {
        Self(random_for_clients())
    }
}

impl EntryId {
    /// A row from a peer or from an on-demand producer belongs to no stored entry.
    pub const NONE: Self = Self(0);

    /// The range is wide enough to be unique among servers, and narrow enough to be exact in JSON.
    pub fn random() -> Self {
        Self(rand::random_range(1..1 << 53))
    }
}
