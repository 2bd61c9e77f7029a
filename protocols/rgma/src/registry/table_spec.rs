//! Making, changing and dropping tables.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Patch, Result, Role, patched, retrying};
use xsieve_store::codec::to_json;

use super::table_listing::TableInfo;
use crate::access::{Asker, Grant, deserialize_grants, grants_of_rules, rules_of_grants};
use crate::model::{StoredTable, TableAccess, TableId};
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::{is_statement, parse_create};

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
struct AccessFields {
    writers: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_grants")]
    readers: Option<Vec<Grant>>,
}

impl AccessFields {
    fn stored_form(&self, table: &Definition, asker: &Asker) -> Result<TableAccess> {
        Ok(TableAccess {
            writers: asker.principals_named("writers", self.writers.as_deref())?,
            readers: rules_of_grants(self.readers.as_deref(), table, asker)?,
            ..TableAccess::default()
        })
    }
}

pub(crate) struct EnsuredTable {
    pub table: Arc<StoredTable>,
    pub is_new: bool,
}

impl Rgma {
    pub async fn create_table(&self, caller: &Caller, spec: TableSpec) -> Result<TableInfo> {
        let asker = self.asker(Some(caller)).await?;
        let definition = parse_create(&spec.create)?;
        let fields = AccessFields {
            writers: spec.writers,
            readers: spec.readers,
        };
        let access = fields.stored_form(&definition, &asker)?;

        let ensured = self
            .ensure_table_with(Some(caller), definition, access)
            .await?;
        self.describe_table(&ensured.table, &asker).await
    }

    /// Making a table again just as it is changes nothing, so every producer can bring its own
    /// definition.
    pub(crate) async fn ensure_table(
        &self,
        caller: Option<&Caller>,
        definition: Definition,
    ) -> Result<Arc<StoredTable>> {
        let ensured = self.ensure_table_with(caller, definition, TableAccess::default());
        Ok(ensured.await?.table)
    }

    pub(crate) async fn ensure_table_with(
        &self,
        caller: Option<&Caller>,
        definition: Definition,
        access: TableAccess,
    ) -> Result<EnsuredTable> {
        let owner = caller.map(Caller::id);
        let wanted = StoredTable::new(definition, owner, access, self.broker.node.now());
        self.ensure_stored(caller, &wanted).await
    }

    pub(crate) async fn ensure_stored(
        &self,
        caller: Option<&Caller>,
        wanted: &StoredTable,
    ) -> Result<EnsuredTable> {
        let asker = self.asker(caller).await?;
        retrying(|| self.find_or_insert_table(caller, &asker, wanted)).await
    }

    async fn find_or_insert_table(
        &self,
        caller: Option<&Caller>,
        asker: &Asker,
        wanted: &StoredTable,
    ) -> Result<EnsuredTable> {
        if let Some(table) = self.find_table(wanted.name()).await? {
            check_same_table(&table, wanted, asker)?;
            return Ok(EnsuredTable {
                table,
                is_new: false,
            });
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
        Ok(EnsuredTable {
            table: Arc::new(table),
            is_new: true,
        })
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
        let definition = if is_statement(name_or_create) {
            parse_create(name_or_create)?
        } else if self.find_table(name_or_create).await?.is_some() {
            let asker = self.asker(Some(caller)).await?;
            return self.known_table(&asker, name_or_create).await;
        } else {
            self.table(caller, name_or_create).await?.into_definition()
        };

        definition.check_names().map_err(Error::invalid)?;
        self.ensure_table(Some(caller), definition).await
    }

    /// Changes `readers` or `writers`.
    pub async fn change_table(
        &self,
        caller: &Caller,
        name: &str,
        patch: Patch,
    ) -> Result<TableInfo> {
        let asker = self.asker(Some(caller)).await?;
        let apply = |table: &mut StoredTable| {
            let before = AccessFields {
                writers: asker.names_of(table.access.writers.as_deref()),
                readers: grants_of_rules(table.access.readers.as_deref(), &asker),
            };
            let after = patched(&before, &patch)?.stored_form(&table.definition, &asker)?;
            // This also ends what gLite's rules allowed besides, which neither list shows.
            if !patch.is_empty() {
                table.access = after;
            }
            Ok(())
        };
        let edited = self
            .edit_table(Some(caller), name, &to_json(&patch), &apply)
            .await?;
        self.describe_table(&edited.table, &asker).await
    }

    /// The table's views, and every producer's rows in it, go with it.
    pub async fn drop_table(&self, caller: &Caller, name: &str) -> Result {
        let asker = self.asker(Some(caller)).await?;
        let table = self.own_table(&asker, name).await?;
        let audit = self
            .broker
            .node
            .audit_entry(Some(caller), "table.delete", table.name(), "");
        let views = self.views_of(table.id).await?;
        let views: Vec<TableId> = views.iter().map(|view| view.id).collect();
        self.store.delete_table(table.id, &views, audit).await
    }
}

fn check_same_table(existing: &StoredTable, wanted: &StoredTable, asker: &Asker) -> Result {
    let states_access = wanted.access != TableAccess::default();
    let mut has_same_access = existing.access.has_same_readers_and_writers(&wanted.access);
    if !wanted.access.glite.rules.is_empty() && !existing.access.glite.rules.is_empty() {
        has_same_access &= existing
            .access
            .glite
            .allows_the_same_as(&wanted.access.glite);
    }

    // Someone who may not know of the table is not told how it differs.
    let difference = if !asker.knows(existing) {
        ""
    } else if existing.view_of != wanted.view_of {
        ", or a view of that name"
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
