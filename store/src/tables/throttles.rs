//! `throttles`: a row for each recent use of something that is limited, such as signing in.
//!
//! Keys name people and addresses, so only their digests are stored.

use xsieve_engine::ids::digest;
use xsieve_engine::{Result, Time};

use crate::{Statement, Store, sql};

/// This guard counts one more use until a time, unless the key has had `limit` of them.
pub fn count_use(key: &str, limit: i64, now: Time, until: Time) -> Statement {
    let key = digest(key);
    let insert = "INSERT INTO throttles (key, until) SELECT ?, ? \
        WHERE (SELECT count(*) FROM throttles WHERE key = ? AND until > ?) < ?";
    sql!(insert, &key, until, &key, now, limit)
}

/// How many uses of the key still count.
pub async fn uses(store: &Store, key: &str, now: Time) -> Result<i64> {
    let select = "SELECT count(*) FROM throttles WHERE key = ? AND until > ?";
    store.number(sql!(select, digest(key), now)).await
}

/// When the oldest use of the key stops counting.
pub async fn next_free_at(store: &Store, key: &str, now: Time) -> Result<Time> {
    let select = "SELECT until FROM throttles WHERE key = ? AND until > ? ORDER BY until LIMIT 1";
    store.number(sql!(select, digest(key), now)).await.map(Time)
}

pub fn forget_all_uses(key: &str) -> Statement {
    sql!("DELETE FROM throttles WHERE key = ?", digest(key))
}

pub fn purge(now: Time) -> Statement {
    sql!("DELETE FROM throttles WHERE until <= ?", now)
}
