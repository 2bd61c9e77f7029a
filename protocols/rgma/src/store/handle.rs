//! The handle on the store, and how ids go into and out of its columns.

use xsieve_broker::Result;
use xsieve_store::{FromColumn, Row, Store, Value};

use crate::model::{ConsumerId, EntryId, ProducerId, TableId};

/// Clones share their connections.
#[derive(Clone)]
pub(crate) struct RgmaStore {
    pub(super) store: Store,
}

impl RgmaStore {
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    /// Says whether other nodes may be writing to it too.
    pub fn is_shared(&self) -> bool {
        self.store.is_shared()
    }
}

macro_rules! id_columns {
    ($($name:ident),*) => {$(
        impl FromColumn for $name {
            fn from_column(row: &Row, column: &str) -> Result<Self> {
                row.read(column).map($name)
            }
        }

        impl From<$name> for Value {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }
    )*};
}

id_columns!(TableId, ProducerId, EntryId, ConsumerId);
