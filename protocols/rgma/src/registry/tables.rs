//! The schema: tables, and who may use them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Paging, Patch, Principal, Result, Role, Time, UserId, patched};
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, Statement, sql};

use super::Listing;
use crate::access::{Asker, Grant, Rule, grants};
use crate::schema::{Definition, TableColumn};
use crate::sql::{parse_create, plain_name};
use crate::{Rgma, new_connection_id};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredTable {
    pub id: i64,
    pub definition: Definition,
    /// Without one, it is the administrators'.
    pub owner: Option<UserId>,
    pub writers: Option<Vec<Principal>>,
    pub readers: Option<Vec<Rule>>,
    pub created_at: Time,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TableSpec {
    /// A `CREATE TABLE` statement.
    pub create: String,
    /// Who may publish, besides its owner and administrators; null for every publisher.
    pub writers: Option<Vec<String>>,
    /// Null for all users. A bare name is a grant of everything.
    #[serde(default, deserialize_with = "grants")]
    pub readers: Option<Vec<Grant>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Access {
    writers: Option<Vec<String>>,
    #[serde(deserialize_with = "grants")]
    readers: Option<Vec<Grant>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TableInfo {
    pub name: String,
    pub columns: Vec<TableColumn>,
    pub owner: Option<String>,
    /// The peer that has it, if this server does not.
    pub server: Option<String>,
    /// This and `readers` are shown only to those who can change them.
    pub writers: Option<Vec<String>>,
    pub readers: Option<Vec<Grant>>,
    pub can_change: bool,
    pub can_publish: bool,
    pub created_at: Time,
}

impl StoredTable {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    fn info(&self, asker: &Asker) -> TableInfo {
        let can_change = asker.controls(self.owner);
        TableInfo {
            name: self.name().into(),
            columns: self.definition.columns.clone(),
            owner: asker.name_of(self.owner),
            server: None,
            writers: asker.names(self.writers.as_deref()).filter(|_| can_change),
            readers: asker.grants(self.readers.as_deref()).filter(|_| can_change),
            can_change,
            can_publish: asker.may_publish(self),
            created_at: self.created_at,
        }
    }
}

pub(crate) fn no_table(name: &str) -> Error {
    Error::not_found(format!("table {name:?}"))
}

impl Rgma {
    pub(crate) async fn tables_where(&self, condition: Statement) -> Result<Vec<Arc<StoredTable>>> {
        let select = sql!("SELECT data FROM rgma_tables").then(condition);
        self.broker
            .store()
            .all(select, |row| row.json(0).map(Arc::new))
            .await
    }

    pub(crate) async fn find_table(&self, name: &str) -> Result<Option<Arc<StoredTable>>> {
        let name = plain_name(name).to_lowercase().replace('\0', " ");
        Ok(self.tables_where(sql!("WHERE name = ?", name)).await?.pop())
    }

    pub(crate) async fn table_by_id(&self, id: i64) -> Result<Arc<StoredTable>> {
        self.tables_where(sql!("WHERE id = ?", id))
            .await?
            .pop()
            .ok_or_else(|| no_table(&id.to_string()))
    }

    pub(crate) async fn known_table(&self, asker: &Asker, name: &str) -> Result<Arc<StoredTable>> {
        self.find_table(name)
            .await?
            .filter(|table| asker.knows(table))
            .ok_or_else(|| no_table(name))
    }

    async fn own_table(&self, asker: &Asker, name: &str) -> Result<Arc<StoredTable>> {
        let refusal = || {
            Error::forbidden(format!(
                "only its owner or an administrator can change the table {name}"
            ))
        };
        Some(self.known_table(asker, name).await?)
            .filter(|table| asker.controls(table.owner))
            .ok_or_else(refusal)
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
        let (writers, readers) = (
            asker.resolve(spec.writers.as_deref())?,
            asker.rules(spec.readers.as_deref(), &definition)?,
        );
        let (owner, created_at) = (caller.map(Caller::id), self.broker.now());
        let wanted = StoredTable {
            id: 0,
            definition,
            owner,
            writers,
            readers,
            created_at,
        };
        xsieve_broker::retrying(async || {
            let Some(table) = self.find_table(wanted.name()).await? else {
                caller
                    .iter()
                    .try_for_each(|caller| caller.require(Role::Publisher))?;
                if !asker.controls(None) {
                    self.refuse_peers_table(wanted.name()).await?;
                }
                let table = StoredTable {
                    id: new_connection_id(),
                    ..wanted.clone()
                };
                let insert = "INSERT INTO rgma_tables (id, name, data) VALUES (?, ?, ?)";
                let mut batch = Batch::from(sql!(
                    insert,
                    table.id,
                    table.name().to_lowercase(),
                    to_json(&table)
                ));
                batch.push(self.broker.audit(caller, "table.create", table.name(), ""));
                self.broker.store().write(batch).await?;
                return Ok(Arc::new(table));
            };
            let access = |table: &StoredTable| to_json(&(&table.writers, &table.readers));
            let difference = match () {
                () if !asker.knows(&table) => "",
                () if table.definition.columns != wanted.definition.columns => {
                    ", with other columns"
                }
                () if (wanted.writers.is_some() || wanted.readers.is_some())
                    && access(&table) != access(&wanted) =>
                {
                    ", with other readers or writers"
                }
                () => return Ok(table),
            };
            Err(Error::conflict(format!(
                "there already is a table {}{difference}",
                table.name()
            )))
        })
        .await
    }

    /// Its rows here would be part of the peer's table, and its owner here would decide who reads
    /// the peer's.
    async fn refuse_peers_table(&self, name: &str) -> Result {
        let theirs = self
            .peers_tables(&self.asker(None).await?)
            .await
            .0
            .into_iter()
            .any(|own| own.name.eq_ignore_ascii_case(name));
        let refusal = || {
            Error::forbidden(format!(
                "a peer has the table {name}, so only an administrator can make it here"
            ))
        };
        (!theirs).then_some(()).ok_or_else(refusal)
    }

    pub async fn create_table(&self, caller: &Caller, spec: TableSpec) -> Result<TableInfo> {
        let table = self
            .ensure_table(Some(caller), parse_create(&spec.create)?, &spec)
            .await?;
        Ok(table.info(&self.asker(Some(caller)).await?))
    }

    /// This server's, or else a peer's.
    pub async fn table(&self, caller: &Caller, name: &str) -> Result<TableInfo> {
        let asker = self.asker(Some(caller)).await?;
        let found = match self.find_table(name).await? {
            Some(table) => asker.knows(&table).then(|| table.info(&asker)),
            None => self
                .peers_tables(&asker)
                .await
                .0
                .into_iter()
                .find(|own| own.name.eq_ignore_ascii_case(plain_name(name))),
        };
        found.ok_or_else(|| no_table(name))
    }

    async fn peers_tables(&self, asker: &Asker) -> (Vec<TableInfo>, Vec<String>) {
        let at_peer = |table, server| TableInfo {
            server: Some(server),
            writers: None,
            readers: None,
            can_change: false,
            can_publish: false,
            ..table
        };
        self.list_at_peers(asker, "tables", None, at_peer).await
    }

    pub async fn tables(
        &self,
        caller: &Caller,
        is_local: bool,
        paging: &Paging,
    ) -> Result<Listing<TableInfo>> {
        let (asker, local) = (
            self.asker(Some(caller)).await?,
            self.tables_where(sql!("")).await?,
        );
        let (mut all, warnings) = if is_local {
            Default::default()
        } else {
            self.peers_tables(&asker).await
        };
        all.retain(|table| {
            local
                .iter()
                .all(|own| !own.name().eq_ignore_ascii_case(&table.name))
        });
        all.extend(
            local
                .iter()
                .filter(|table| asker.knows(table))
                .map(|table| table.info(&asker)),
        );
        all.retain(|table| paging.finds(&table.name));
        let key = |table: &TableInfo| table.name.to_lowercase();
        all.sort_by_key(key);
        all.dedup_by_key(|table| key(table));
        Ok(Listing::new(paging.of(all, key)?, warnings))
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
        let TableInfo {
            writers, readers, ..
        } = table.info(&asker);
        let Access { writers, readers } = patched(&Access { writers, readers }, &patch)?;
        table.writers = asker.resolve(writers.as_deref())?;
        table.readers = asker.rules(readers.as_deref(), &table.definition)?;
        let mut batch = Batch::from(sql!(
            "UPDATE rgma_tables SET data = ? WHERE id = ?",
            to_json(&table),
            table.id
        ));
        batch.push(self.broker.audit(
            Some(caller),
            "table.change",
            &table.definition.name,
            &to_json(&patch),
        ));
        self.broker.store().write(batch).await?;
        Ok(table.info(&asker))
    }

    /// With every producer's rows in it.
    pub async fn drop_table(&self, caller: &Caller, name: &str) -> Result {
        let table = self
            .own_table(&self.asker(Some(caller)).await?, name)
            .await?;
        let mut batch = Batch::from(sql!("DELETE FROM rgma_tables WHERE id = ?", table.id));
        batch.append(super::entries::delete_entries("relation", table.id));
        batch.push(
            self.broker
                .audit(Some(caller), "table.delete", &table.definition.name, ""),
        );
        self.broker.store().write(batch).await
    }
}
