//! Storing the rows that a producer offers: all of them, or none.

use std::sync::Arc;

use xsieve_broker::{Caller, Error, Result, Span, off_thread, require};

use super::producers::read_producer_id;
use crate::access::Asker;
use crate::admission::{OfferedRows, RowStamp, Rows, admit};
use crate::executor::rows_outside;
use crate::model::{Producer, ProducerId, ProducerKind, RegistryEntry, StoredTable, no_producer};
use crate::schema::RgmaRow;
use crate::service::Rgma;
use crate::sql::plain_name;
use crate::store::RowsToStore;

/// One of a producer's tables, with the rows that are offered for it.
struct DeclaredTable {
    entry: RegistryEntry,
    table: Arc<StoredTable>,
    offers: Vec<OfferedRows>,
    /// If the table's rules limit what the asker may publish, each row must meet this condition.
    publishable: Option<String>,
}

impl Rgma {
    /// Returns once the rows are on disk, with how many they are.
    pub async fn insert(&self, caller: &Caller, producer: &str, rows: Rows) -> Result<u64> {
        let asker = self.asker(Some(caller)).await?;
        let producer = self
            .own_producer(&asker, read_producer_id(producer)?)
            .await?;
        let offer = OfferedRows::of_objects(rows)?;
        self.publish(&asker, &producer, vec![offer], None).await
    }

    /// For these rows, `keep_latest` replaces what was declared.
    pub(crate) async fn publish(
        &self,
        asker: &Asker,
        producer: &Producer,
        offers: Vec<OfferedRows>,
        keep_latest: Option<Span>,
    ) -> Result<u64> {
        require(producer.closed_at.is_none(), "this producer is closed")?;
        require(
            matches!(
                producer.kind,
                ProducerKind::Circular | ProducerKind::Database
            ),
            "only a circular or a database producer takes rows",
        )?;

        let id = producer.id;
        let mut tables = self.declared_tables(asker, id, keep_latest).await?;
        for offer in offers {
            let declared = table_for(&offer, &mut tables)?;
            asker.require_publishing(&declared.table)?;
            declared.offers.push(offer);
        }

        let stamp = RowStamp::new(&self.broker, asker.name());
        let (rows, count) = off_thread(move || admit_and_pack(id, tables, &stamp)).await??;
        if !self.store_rows(rows).await? {
            return Err(no_producer(id));
        }
        Ok(count)
    }

    /// Stores nothing, and returns false, if what the rows were packed for has changed meanwhile.
    pub(crate) async fn store_rows(&self, rows: RowsToStore) -> Result<bool> {
        let is_stored = self.store.insert_rows(rows).await?;
        if is_stored {
            self.new_rows.send_replace(());
            self.wake_archivers.notify_one();
        }
        Ok(is_stored)
    }

    async fn declared_tables(
        &self,
        asker: &Asker,
        producer: ProducerId,
        keep_latest: Option<Span>,
    ) -> Result<Vec<DeclaredTable>> {
        let mut tables = Vec::new();
        for mut entry in self.store.entries_of_producer(producer).await? {
            if let Some(keep_latest) = keep_latest {
                entry.declaration.keep_latest = keep_latest;
            }
            let table = self.table_by_id(entry.table).await?;
            tables.push(DeclaredTable {
                entry,
                publishable: asker.publishable_rows(&table)?,
                table,
                offers: Vec::new(),
            });
        }
        Ok(tables)
    }
}

fn table_for<'t>(
    offer: &OfferedRows,
    tables: &'t mut [DeclaredTable],
) -> Result<&'t mut DeclaredTable> {
    let Some(name) = offer.table.as_deref().map(plain_name) else {
        return match tables {
            [only] => Ok(only),
            _ => Err(Error::invalid("say which table the rows are for")),
        };
    };
    let found = tables
        .iter_mut()
        .find(|declared| declared.table.is_named(name));
    found.ok_or_else(|| Error::invalid(format!("this producer has not declared the table {name}")))
}

/// Returns the packed rows, and how many they are.
fn admit_and_pack(
    producer: ProducerId,
    tables: Vec<DeclaredTable>,
    stamp: &RowStamp,
) -> Result<(RowsToStore, u64)> {
    let mut packed = RowsToStore::new(producer, stamp.now);
    let mut count = 0;
    for DeclaredTable {
        entry,
        table,
        offers,
        publishable,
    } in tables
    {
        let rows = admit(&table.definition, &entry.declaration, offers, stamp)?;
        if let Some(condition) = publishable {
            check_publishable(&table, &condition, &rows)?;
        }
        count += rows.len() as u64;
        packed.add(&table, &entry, rows, stamp.now);
    }
    Ok((packed, count))
}

fn check_publishable(table: &StoredTable, condition: &str, rows: &[RgmaRow]) -> Result {
    let Some(&index) = rows_outside(&table.definition, condition, rows)?.first() else {
        return Ok(());
    };
    Err(Error::forbidden(format!(
        "row {} of {}: the table's rules do not let you publish it; no row was stored",
        index + 1,
        table.name()
    )))
}
