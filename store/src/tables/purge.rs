//! Deleting many rows a few at a time, so that other writers get in between.

use xsieve_engine::Result;

use crate::{Batch, Statement, Store, sql};

const ROWS_AT_ONCE: usize = 4096;

/// `select_ids` gives the column `id` of the rows that are to go.
pub(super) async fn delete_gradually(store: &Store, table: &str, select_ids: Statement) -> Result {
    let ids: Vec<i64> = store.all(select_ids, |row| row.read("id")).await?;
    for chunk in ids.chunks(ROWS_AT_ONCE) {
        let mut batch = Batch::default();
        batch.for_all(sql!(format!("DELETE FROM {table} WHERE id IN")), chunk);
        store.write(batch).await?;
    }
    Ok(())
}
