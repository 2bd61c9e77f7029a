//! SQL views. Each shows some columns of one table, and its rules replace the table's.

use std::sync::Arc;

use xsieve_broker::{Caller, Error, Result, require};

use super::alterations::check_conditions;
use crate::access::Asker;
use crate::model::{BaseTable, StoredTable, TableAccess, TableId};
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::ViewDefinition;

impl Rgma {
    /// Gives a view that is not stored yet. It is open to all only if its table is.
    pub(crate) async fn draft_view(
        &self,
        asker: &Asker,
        wanted: &ViewDefinition,
    ) -> Result<StoredTable> {
        let table = self.own_table(asker, &wanted.table).await?;
        require(
            table.view_of.is_none(),
            "a view shows a table, and not another view",
        )?;

        let names = table
            .definition
            .spelled_as_defined(&wanted.columns)
            .map_err(Error::invalid)?;
        // Every view has the system columns, whether it lists them or not.
        let columns = names
            .iter()
            .filter_map(|name| table.definition.column_named(name));
        let definition = Definition {
            name: wanted.name.clone(),
            columns: columns.cloned().collect(),
        };
        definition.check_names().map_err(Error::invalid)?;

        let mut access = TableAccess::default();
        if table.access.readers.is_some() {
            access.readers = Some(Vec::new());
        }
        let mut view = StoredTable::new(definition, table.owner, access, self.broker.node.now());
        view.view_of = Some(BaseTable {
            id: table.id,
            name: table.name().into(),
        });
        Ok(view)
    }

    /// Says whether there was such a view.
    pub(crate) async fn drop_view(&self, caller: &Caller, name: &str) -> Result<bool> {
        let asker = self.asker(Some(caller)).await?;
        match self.find_view(name).await? {
            Some(view) if self.knows_view(&asker, &view).await? => {
                self.drop_table(caller, name).await?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    async fn knows_view(&self, asker: &Asker, view: &StoredTable) -> Result<bool> {
        Ok(asker.knows(view) || self.manages_base_of(asker, view).await?)
    }

    /// Whoever can change a table can change its views.
    pub(super) async fn manages_base_of(&self, asker: &Asker, table: &StoredTable) -> Result<bool> {
        let Some(base) = &table.view_of else {
            return Ok(false);
        };
        let base = self.store.table(base.id).await?;
        Ok(base.is_some_and(|base| asker.manages(&base)))
    }

    pub(crate) async fn find_view(&self, name: &str) -> Result<Option<Arc<StoredTable>>> {
        let found = self.find_table(name).await?;
        Ok(found.filter(|table| table.view_of.is_some()))
    }

    pub(super) async fn views_of(&self, table: TableId) -> Result<Vec<Arc<StoredTable>>> {
        let mut views = self.store.tables().await?;
        views.retain(|view| view.is_view_of(table));
        Ok(views)
    }

    /// Adds one of its table's columns to a view, or takes one out. Says whether anything changed.
    pub(crate) async fn show_in_view(
        &self,
        caller: &Caller,
        view: &str,
        column: &str,
        is_shown: bool,
    ) -> Result<bool> {
        let asker = self.asker(Some(caller)).await?;
        let stored = self.own_table(&asker, view).await?;
        let Some(base) = &stored.view_of else {
            return Err(Error::invalid(format!("{view} is a table, and no view")));
        };
        let table = self.table_by_id(base.id).await?;

        let apply = |view: &mut StoredTable| {
            let shown = &mut view.definition;
            if !is_shown {
                shown
                    .columns
                    .retain(|shown| !shown.name.eq_ignore_ascii_case(column));
            } else if shown.index_of(column).is_none() {
                let index = table
                    .definition
                    .require_index(column)
                    .map_err(Error::invalid)?;
                shown
                    .columns
                    .extend(table.definition.columns.get(index).cloned());
            }
            shown.check_names().map_err(Error::invalid)?;
            check_conditions(view, &[])
        };
        let verb = if is_shown { "add" } else { "drop" };
        let detail = format!("{verb} the column {column}");
        let edited = self.edit_table(Some(caller), view, &detail, &apply).await?;
        Ok(edited.has_changed)
    }
}
