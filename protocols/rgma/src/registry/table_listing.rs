//! Showing tables, this server's and its peers'.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Paging, Result, Time};

use super::listing::Listing;
use crate::access::{Asker, Grant, grants_of_rules};
use crate::model::{StoredTable, TableIndex, no_table};
use crate::schema::{Definition, TableColumn};
use crate::service::Rgma;
use crate::sql::plain_name;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TableInfo {
    pub name: String,
    pub columns: Vec<TableColumn>,
    pub owner: Option<String>,
    /// If it is an SQL view, the table whose columns it shows.
    #[serde(default)]
    pub view_of: Option<String>,
    #[serde(default)]
    pub indexes: Vec<TableIndex>,
    /// Its SQL views, each of which has readers of its own. They are shown to those who can change
    /// the table.
    #[serde(default)]
    pub views: Vec<String>,
    /// The peer that has it, if this server does not.
    pub server: Option<String>,
    /// This and `readers` are shown only to those who can change them.
    pub writers: Option<Vec<String>>,
    pub readers: Option<Vec<Grant>>,
    /// gLite's rules of access, if they set `writers` and `readers`. They can allow more than those
    /// show, until either is changed.
    #[serde(default)]
    pub glite_rules: Vec<String>,
    pub can_change: bool,
    pub can_publish: bool,
    pub created_at: Time,
}

impl TableInfo {
    fn new(table: &StoredTable, asker: &Asker) -> Self {
        let mut info = Self {
            name: table.name().into(),
            columns: table.definition.columns.clone(),
            owner: asker.name_of_user(table.owner),
            view_of: table.view_of.as_ref().map(|base| base.name.clone()),
            indexes: table.indexes.clone(),
            views: Vec::new(),
            server: None,
            writers: None,
            readers: None,
            glite_rules: Vec::new(),
            can_change: asker.manages(table),
            can_publish: asker.may_publish(table),
            created_at: table.created_at,
        };
        if info.can_change {
            info.writers = asker.names_of(table.access.writers.as_deref());
            info.readers = grants_of_rules(table.access.readers.as_deref(), asker);
            info.glite_rules = table.access.glite.rules.clone();
        }
        info
    }

    /// `others` must hold the table's views.
    fn with_views(table: &StoredTable, others: &[Arc<StoredTable>], asker: &Asker) -> Self {
        let mut info = Self::new(table, asker);
        if info.can_change {
            let views = others.iter().filter(|other| other.is_view_of(table.id));
            info.views = views.map(|view| view.name().into()).collect();
            info.views.sort();
        }
        info
    }

    /// What this server's user may do on a peer is not for users here to do or see.
    fn at_peer(self, url: &str) -> Self {
        Self {
            server: Some(url.into()),
            writers: None,
            readers: None,
            glite_rules: Vec::new(),
            views: Vec::new(),
            can_change: false,
            can_publish: false,
            ..self
        }
    }

    pub(crate) fn into_definition(self) -> Definition {
        Definition {
            name: self.name,
            columns: self.columns,
        }
    }

    fn sort_key(&self) -> String {
        self.name.to_lowercase()
    }
}

impl Rgma {
    /// Finds this server's table, or else a peer's.
    pub async fn table(&self, caller: &Caller, name: &str) -> Result<TableInfo> {
        let asker = self.asker(Some(caller)).await?;
        let found = match self.find_table(name).await? {
            Some(table) if asker.knows(&table) => Some(self.describe_table(&table, &asker).await?),
            Some(_) => None,
            None => self.table_at_peers(&asker, plain_name(name)).await,
        };
        found.ok_or_else(|| no_table(name))
    }

    pub(super) async fn describe_table(
        &self,
        table: &StoredTable,
        asker: &Asker,
    ) -> Result<TableInfo> {
        // Finding the views reads every table, and only its managers are shown them.
        if !asker.manages(table) {
            return Ok(TableInfo::new(table, asker));
        }
        let views = self.views_of(table.id).await?;
        Ok(TableInfo::with_views(table, &views, asker))
    }

    pub async fn tables(
        &self,
        caller: &Caller,
        is_local: bool,
        paging: &Paging,
    ) -> Result<Listing<TableInfo>> {
        let asker = self.asker(Some(caller)).await?;
        let local_tables = self.store.tables().await?;
        let at_peers = if is_local {
            Listing::empty()
        } else {
            self.tables_at_peers(&asker).await
        };

        // A table here hides a peer's of the same name, even from someone who may not know of it.
        let mut tables = at_peers.items;
        tables.retain(|theirs| !local_tables.iter().any(|ours| ours.is_named(&theirs.name)));
        for table in &local_tables {
            if asker.knows(table) {
                tables.push(TableInfo::with_views(table, &local_tables, &asker));
            }
        }

        tables.retain(|table| paging.finds(&table.name));
        tables.sort_by_key(TableInfo::sort_key);
        tables.dedup_by_key(|table| table.sort_key());
        let page = paging.of(tables, TableInfo::sort_key)?;
        Ok(Listing::of_page(page, at_peers.warnings))
    }

    pub(super) async fn table_at_peers(&self, asker: &Asker, name: &str) -> Option<TableInfo> {
        let tables = self.tables_at_peers(asker).await.items;
        tables
            .into_iter()
            .find(|table| table.name.eq_ignore_ascii_case(name))
    }

    async fn tables_at_peers(&self, asker: &Asker) -> Listing<TableInfo> {
        let mut listing = self
            .list_at_peers(asker, "tables", None, TableInfo::at_peer)
            .await;
        // A peer shares the rows of its tables, but not its views of them.
        listing.items.retain(|table| table.view_of.is_none());
        listing
    }
}
