//! `rgma_entries`. Its column `relation` holds the id of a table.

use xsieve_broker::{Result, Time};
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, Row, Statement, Value, sql};

use super::handle::RgmaStore;
use crate::model::{
    Declaration, EntryId, Producer, ProducerId, ProducerKind, RegistryEntry, TableId,
};

const SELECT_ENTRIES: &str = "SELECT e.id, e.relation, e.head, e.overwritten, e.replaced, \
    e.progress, e.data AS declaration, p.data AS producer_data, p.alive_at \
    FROM rgma_entries e JOIN rgma_producers p ON p.id = e.producer";

fn read_entry(row: &Row) -> Result<RegistryEntry> {
    let mut producer: Producer = row.read_json("producer_data")?;
    producer.alive_at = row.read("alive_at")?;
    Ok(RegistryEntry {
        id: row.read("id")?,
        table: row.read("relation")?,
        head: row.read("head")?,
        overwritten: row.read("overwritten")?,
        replaced: row.read("replaced")?,
        stored_progress: row.read("progress")?,
        declaration: row.read_json("declaration")?,
        producer,
    })
}

impl RgmaStore {
    pub async fn entries(&self) -> Result<Vec<RegistryEntry>> {
        self.store.all(sql!(SELECT_ENTRIES), read_entry).await
    }

    async fn entries_where(&self, condition: Statement) -> Result<Vec<RegistryEntry>> {
        let select = sql!(SELECT_ENTRIES).then(sql!("WHERE")).then(condition);
        self.store.all(select, read_entry).await
    }

    pub async fn entries_of_archivers(&self) -> Result<Vec<RegistryEntry>> {
        self.entries_where(sql!("e.progress <> ''")).await
    }

    pub async fn entries_of_table(&self, table: TableId) -> Result<Vec<RegistryEntry>> {
        self.entries_where(sql!("e.relation = ?", table)).await
    }

    /// The entries come in the order in which they were declared.
    pub async fn entries_of_producer(&self, producer: ProducerId) -> Result<Vec<RegistryEntry>> {
        let mut entries = self.entries_where(sql!("e.producer = ?", producer)).await?;
        entries.sort_by_key(|entry| entry.declaration.created_at);
        Ok(entries)
    }

    pub async fn entry(
        &self,
        producer: ProducerId,
        table: TableId,
    ) -> Result<Option<RegistryEntry>> {
        let condition = sql!("e.producer = ? AND e.relation = ?", producer, table);
        let mut found = self.entries_where(condition).await?;
        Ok(found.pop())
    }

    /// Nothing is inserted if the table has been dropped meanwhile.
    pub async fn insert_entry(
        &self,
        producer: &Producer,
        table: TableId,
        declaration: &Declaration,
        now: Time,
    ) -> Result {
        // An entry is known to be an archiver's by having any progress at all.
        let progress = if producer.kind == ProducerKind::Archiver {
            "{}"
        } else {
            ""
        };
        let mut batch = Batch::from(sign_of_life(producer.id, now));
        batch.push(sql!(
            "INSERT INTO rgma_entries (id, producer, relation, head, overwritten, progress, data) \
             SELECT ?, ?, id, 0, 0, ?, ? FROM rgma_tables WHERE id = ?",
            EntryId::random(),
            producer.id,
            progress,
            to_json(declaration),
            table
        ));
        self.store.write(batch).await
    }

    pub async fn update_declaration(
        &self,
        entry: &RegistryEntry,
        declaration: &Declaration,
        now: Time,
    ) -> Result {
        let mut batch = Batch::from(sign_of_life(entry.producer.id, now));
        batch.push(sql!(
            "UPDATE rgma_entries SET data = ? WHERE id = ?",
            to_json(declaration),
            entry.id
        ));
        self.store.write(batch).await
    }
}

/// Declaring a table or publishing to it shows that the producer is alive.
pub(super) fn sign_of_life(producer: ProducerId, now: Time) -> Statement {
    sql!(
        "UPDATE rgma_producers SET alive_at = ? WHERE id = ?",
        now,
        producer
    )
}

pub(super) fn delete_entries_of_table(table: TableId) -> Batch {
    delete_entries("relation", table.into())
}

pub(super) fn delete_entries_of_producer(producer: ProducerId) -> Batch {
    delete_entries("producer", producer.into())
}

fn delete_entries(column: &str, id: Value) -> Batch {
    // The entries are locked first, so that no insert can add a batch after the others are gone.
    let lock = format!("UPDATE rgma_entries SET head = head WHERE {column} = ?");
    let delete_batches = format!(
        "DELETE FROM rgma_batches WHERE entry IN (SELECT id FROM rgma_entries WHERE {column} = ?)"
    );
    let delete = format!("DELETE FROM rgma_entries WHERE {column} = ?");

    let mut batch = Batch::default();
    for text in [lock, delete_batches, delete] {
        batch.push(sql!(text, id.clone()));
    }
    batch
}
