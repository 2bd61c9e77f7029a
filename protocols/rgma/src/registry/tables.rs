//! Finding this server's tables.

use std::sync::Arc;

use xsieve_broker::{Error, Result};

use crate::access::Asker;
use crate::model::{RegistryEntry, StoredTable, TableId, no_table};
use crate::service::Rgma;
use crate::sql::plain_name;

impl Rgma {
    pub(crate) async fn find_table(&self, name: &str) -> Result<Option<Arc<StoredTable>>> {
        self.store.table_named(plain_name(name)).await
    }

    pub(crate) async fn table_by_id(&self, id: TableId) -> Result<Arc<StoredTable>> {
        let table = self.store.table(id).await?;
        table.ok_or_else(|| no_table(&id.to_string()))
    }

    /// A table that the asker may not know of is said not to exist.
    pub(crate) async fn known_table(&self, asker: &Asker, name: &str) -> Result<Arc<StoredTable>> {
        match self.find_table(name).await? {
            Some(table) if asker.knows(&table) => Ok(table),
            _ => Err(no_table(name)),
        }
    }

    pub(crate) async fn own_table(&self, asker: &Asker, name: &str) -> Result<Arc<StoredTable>> {
        let table = self.find_table(name).await?.ok_or_else(|| no_table(name))?;
        if asker.manages(&table) || self.manages_base_of(asker, &table).await? {
            return Ok(table);
        }
        if !asker.knows(&table) {
            return Err(no_table(name));
        }
        Err(Error::forbidden(format!(
            "only its owner or an administrator can change the table {name}"
        )))
    }

    /// Gives the stored entries, and those of the configuration's on-demand producers.
    pub(crate) async fn entries_of_table(&self, table: &StoredTable) -> Result<Vec<RegistryEntry>> {
        let mut entries = self.store.entries_of_table(table.id).await?;
        for producer in &self.settings.on_demand {
            entries.extend(producer.entry_in(table, self.broker.node.now()));
        }
        Ok(entries)
    }
}
