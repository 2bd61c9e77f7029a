//! `rgma_tables`. Each change is committed with its line of the audit log.

use std::sync::Arc;

use xsieve_broker::Result;
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, Row, Statement, sql};

use super::entries::delete_entries_of_table;
use super::handle::RgmaStore;
use crate::model::{StoredTable, TableId};

fn read_table(row: &Row) -> Result<Arc<StoredTable>> {
    let mut table: StoredTable = row.read_json("data")?;
    table.stored_text = row.read("data")?;
    Ok(Arc::new(table))
}

impl RgmaStore {
    pub async fn tables(&self) -> Result<Vec<Arc<StoredTable>>> {
        let select = sql!("SELECT data FROM rgma_tables");
        self.store.all(select, read_table).await
    }

    pub async fn table(&self, id: TableId) -> Result<Option<Arc<StoredTable>>> {
        let select = sql!("SELECT data FROM rgma_tables WHERE id = ?", id);
        self.store.first(select, read_table).await
    }

    pub async fn table_named(&self, name: &str) -> Result<Option<Arc<StoredTable>>> {
        // PostgreSQL refuses text that holds U+0000, and no table's name holds a space.
        let name = name.to_lowercase().replace('\0', " ");
        let select = sql!("SELECT data FROM rgma_tables WHERE name = ?", name);
        self.store.first(select, read_table).await
    }

    pub async fn insert_table(&self, table: &StoredTable, audit: Statement) -> Result {
        let mut batch = Batch::from(sql!(
            "INSERT INTO rgma_tables (id, name, data) VALUES (?, ?, ?)",
            table.id,
            table.name().to_lowercase(),
            to_json(table)
        ));
        batch.push(audit);
        self.store.write(batch).await
    }

    /// This fails as outdated if the table has changed since it was read.
    pub async fn update_table(&self, table: &StoredTable, audit: Statement) -> Result {
        let mut batch = Batch::guarded(sql!(
            "UPDATE rgma_tables SET data = ? WHERE id = ? AND data = ?",
            to_json(table),
            table.id,
            &table.stored_text
        ));
        batch.push(audit);
        self.store.write(batch).await
    }

    /// The table's entries and rows go with it.
    pub async fn delete_table(&self, id: TableId, views: &[TableId], audit: Statement) -> Result {
        let mut batch = Batch::default();
        for id in views.iter().copied().chain([id]) {
            batch.push(sql!("DELETE FROM rgma_tables WHERE id = ?", id));
        }
        batch.append(delete_entries_of_table(id));
        batch.push(audit);
        self.store.write(batch).await
    }
}
