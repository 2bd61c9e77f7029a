//! Where a continuous query has got to. The client holds this, and the server keeps nothing, so a
//! slow client never holds a producer up.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Result, Time};
use xsieve_store::codec::{read_json, to_json};

use crate::model::EntryId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct StreamCursor {
    /// A producer that the query has not met before is read from this time on.
    pub since: Time,
    /// This holds the last row that was read of each entry.
    pub entries: BTreeMap<EntryId, i64>,
    /// Each peer's own cursor is kept by its URL.
    pub peers: BTreeMap<String, String>,
}

impl StreamCursor {
    pub fn read(text: &str) -> Result<Self> {
        let foreign = || Error::invalid("the cursor is not one that a continuous query gave");
        let json = BASE64.decode(text).map_err(|_| foreign())?;
        read_json(json).map_err(|_| foreign())
    }

    pub fn write(&self) -> String {
        BASE64.encode(to_json(self))
    }
}
