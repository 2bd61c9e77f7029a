//! `replies`: the first answer to each `Idempotency-Key`.

use xsieve_engine::codec::to_json;
use xsieve_engine::{Receipt, Result, Span, Time};

use crate::{Batch, Row, Statement, Store, sql};

/// A key holds for this long.
const LIFETIME: Span = Span::hours(24);

pub struct FirstReply {
    /// This is the digest of the publication's body.
    pub digest: String,
    pub receipt: Receipt,
}

pub async fn find(store: &Store, key: &str, now: Time) -> Result<Option<FirstReply>> {
    let select = "SELECT digest, reply FROM replies WHERE key = ? AND at > ?";
    let read = |row: &Row| {
        Ok(FirstReply {
            digest: row.read("digest")?,
            receipt: row.read_json("reply")?,
        })
    };
    store.look_up(sql!(select, key, now - LIFETIME), read).await
}

/// The batch fails as outdated if another publication has just used the key.
pub fn insert(batch: &mut Batch, key: &str, digest: &str, receipt: &Receipt, now: Time) {
    batch.push(sql!(
        "DELETE FROM replies WHERE key = ? AND at <= ?",
        key,
        now - LIFETIME
    ));
    let insert = "INSERT INTO replies (key, at, digest, reply) VALUES (?, ?, ?, ?)";
    batch.push(sql!(insert, key, now, digest, to_json(receipt)));
}

pub fn purge(now: Time) -> Statement {
    sql!("DELETE FROM replies WHERE at <= ?", now - LIFETIME)
}
