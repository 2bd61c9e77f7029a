//! When work is due, across the tables that have timers.

use xsieve_engine::{Result, Time};

use crate::{Store, sql};

/// The earliest time from `from` on at which a row is due.
pub async fn first_from(store: &Store, from: Time) -> Result<Option<Time>> {
    let select = "SELECT min(due_at) AS first FROM (SELECT due_at FROM scopes \
        UNION ALL SELECT due_at FROM lanes UNION ALL SELECT due_at FROM outlets \
        UNION ALL SELECT catch_up_at FROM outlets UNION ALL SELECT held_until FROM notices \
        UNION ALL SELECT due_at FROM pattern_states UNION ALL SELECT 0 FROM pattern_queue \
        UNION ALL SELECT due_at FROM troubles) AS timers WHERE due_at >= ?";
    let first = store.first(sql!(select, from), |row| row.read::<Option<Time>>("first"));
    Ok(first.await?.flatten())
}
