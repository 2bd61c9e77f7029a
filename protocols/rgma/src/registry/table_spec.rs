//! Making, changing and dropping tables.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Patch, Result, Role, patched, retrying};
use xsieve_store::codec::to_json;

use super::table_listing::TableInfo;
use crate::access::{Asker, Grant, deserialize_grants, rules_of_grants};
use crate::model::{StoredTable, TableId};
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::parse_create;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TableSpec {
    /// A `CREATE TABLE` statement.
    pub create: String,
    /// Who may publish, besides its owner and administrators; null for every publisher.
    pub writers: Option<Vec<String>>,
    /// Null for all users. A bare name is a grant of everything.
    #[serde(default, deserialize_with = "deserialize_grants")]
    pub readers: Option<Vec<Grant>>,
}

/// A patch can change these fields of a table.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TableAccess {
    writers: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_grants")]
    readers: Option<Vec<Grant>>,
}

impl Rgma {
    pub async fn create_table(&self, caller: &Caller, spec: TableSpec) -> Result<TableInfo> {
        let definition = parse_create(&spec.create)?;
        let table = self.ensure_table(Some(caller), definition, &spec).await?;
        let asker = self.asker(Some(caller)).await?;
        Ok(TableInfo::new(&table, &asker))
    }

    /// Making a table again just as it is changes nothing, so every producer can bring its own
    /// definition.
    pub(crate) async fn ensure_table(
        &self,
        caller: Option<&Caller>,
        definition: Definition,
        spec: &TableSpec,
    ) -> Result<Arc<StoredTable>> {
        let asker = self.asker(caller).await?;
        let wanted = StoredTable {
            id: TableId::default(),
            owner: caller.map(Caller::id),
            writers: asker.principals_named(spec.writers.as_deref())?,
            readers: rules_of_grants(spec.readers.as_deref(), &definition, &asker)?,
            definition,
            created_at: self.broker.node.now(),
        };
        retrying(|| self.find_or_insert_table(caller, &asker, &wanted)).await
    }

    async fn find_or_insert_table(
        &self,
        caller: Option<&Caller>,
        asker: &Asker,
        wanted: &StoredTable,
    ) -> Result<Arc<StoredTable>> {
        if let Some(existing) = self.find_table(wanted.name()).await? {
            check_same_table(&existing, wanted, asker)?;
            return Ok(existing);
        }

        if let Some(caller) = caller {
            caller.require(Role::Publisher)?;
        }
        if !asker.is_admin() {
            self.check_no_peer_has(wanted.name()).await?;
        }

        let table = StoredTable {
            id: TableId::random(),
            ..wanted.clone()
        };
        let audit = self
            .broker
            .node
            .audit_entry(caller, "table.create", table.name(), "");
        self.store.insert_table(&table, audit).await?;
        Ok(Arc::new(table))
    }

    /// The rows here would be part of the peer's table, and the owner here would decide who reads
    /// the peer's rows.
    async fn check_no_peer_has(&self, name: &str) -> Result {
        let asker = self.asker(None).await?;
        if self.table_at_peers(&asker, name).await.is_some() {
            return Err(Error::forbidden(format!(
                "a peer has the table {name}, so only an administrator can make it here"
            )));
        }
        Ok(())
    }

    /// Finds a table by its name, or makes it from its `CREATE TABLE`. A table that only a peer
    /// has is made here as it is there, if the caller may.
    pub(crate) async fn table_to_publish(
        &self,
        caller: &Caller,
        name_or_create: &str,
    ) -> Result<Arc<StoredTable>> {
        let is_create = name_or_create.trim().contains(char::is_whitespace);
        let definition = if is_create {
            parse_create(name_or_create)?
        } else if self.find_table(name_or_create).await?.is_some() {
            let asker = self.asker(Some(caller)).await?;
            return self.known_table(&asker, name_or_create).await;
        } else {
            self.table(caller, name_or_create).await?.into_definition()
        };

        definition.check_names().map_err(Error::invalid)?;
        self.ensure_table(Some(caller), definition, &TableSpec::default())
            .await
    }

    /// Changes `readers` or `writers`.
    pub async fn change_table(
        &self,
        caller: &Caller,
        name: &str,
        patch: Patch,
    ) -> Result<TableInfo> {
        let asker = self.asker(Some(caller)).await?;
        let mut table = Arc::unwrap_or_clone(self.own_table(&asker, name).await?);

        let shown = TableInfo::new(&table, &asker);
        let before = TableAccess {
            writers: shown.writers,
            readers: shown.readers,
        };
        let after = patched(&before, &patch)?;
        table.writers = asker.principals_named(after.writers.as_deref())?;
        table.readers = rules_of_grants(after.readers.as_deref(), &table.definition, &asker)?;

        let detail = to_json(&patch);
        let audit =
            self.broker
                .node
                .audit_entry(Some(caller), "table.change", table.name(), &detail);
        self.store.update_table(&table, audit).await?;
        Ok(TableInfo::new(&table, &asker))
    }

    /// Every producer's rows in the table go with it.
    pub async fn drop_table(&self, caller: &Caller, name: &str) -> Result {
        let asker = self.asker(Some(caller)).await?;
        let table = self.own_table(&asker, name).await?;
        let audit = self
            .broker
            .node
            .audit_entry(Some(caller), "table.delete", table.name(), "");
        self.store.delete_table(table.id, audit).await
    }
}

fn check_same_table(existing: &StoredTable, wanted: &StoredTable, asker: &Asker) -> Result {
    let states_access = wanted.writers.is_some() || wanted.readers.is_some();
    let has_same_access = existing.writers == wanted.writers && existing.readers == wanted.readers;

    // Someone who may not know of the table is not told how it differs.
    let difference = if !asker.knows(existing) {
        ""
    } else if existing.definition.columns != wanted.definition.columns {
        ", with other columns"
    } else if states_access && !has_same_access {
        ", with other readers or writers"
    } else {
        return Ok(());
    };
    Err(Error::conflict(format!(
        "there already is a table {}{difference}",
        existing.name()
    )))
}
