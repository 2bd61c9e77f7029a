//! Changing a stored table, without undoing what someone else changes at the same time.

use std::sync::Arc;

use xsieve_broker::{Caller, Result, retrying};
use xsieve_store::codec::to_json;

use crate::model::StoredTable;
use crate::service::Rgma;

type TableEdit<'e> = dyn Fn(&mut StoredTable) -> Result + Sync + 'e;

pub(crate) struct EditedTable {
    pub table: StoredTable,
    pub has_changed: bool,
}

impl Rgma {
    /// `detail` goes into the audit log. The edit may be called more than once.
    pub(crate) async fn edit_table(
        &self,
        caller: Option<&Caller>,
        name: &str,
        detail: &str,
        edit: &TableEdit<'_>,
    ) -> Result<EditedTable> {
        retrying(|| self.edit_table_once(caller, name, detail, edit)).await
    }

    async fn edit_table_once(
        &self,
        caller: Option<&Caller>,
        name: &str,
        detail: &str,
        edit: &TableEdit<'_>,
    ) -> Result<EditedTable> {
        let asker = self.asker(caller).await?;
        let before = self.own_table(&asker, name).await?;
        let mut table = StoredTable::clone(&before);
        edit(&mut table)?;
        if table.definition != before.definition || table.indexes != before.indexes {
            table.revision += 1;
        }
        if before.access.readers.is_none() && table.access.readers.is_some() {
            self.close_open_views(caller, &table).await?;
        }

        let has_changed = to_json(&table) != to_json(&before);
        if has_changed {
            let node = &self.broker.node;
            let audit = node.audit_entry(caller, "table.change", table.name(), detail);
            self.store.update_table(&table, audit).await?;
        }
        Ok(EditedTable { table, has_changed })
    }

    /// A view that is open to all because its table was must not stay so.
    async fn close_open_views(&self, caller: Option<&Caller>, table: &StoredTable) -> Result {
        for view in self.views_of(table.id).await? {
            if view.access.readers.is_none() {
                let mut view = Arc::unwrap_or_clone(view);
                view.access.readers = Some(Vec::new());
                let detail = "closed with its table";
                let audit =
                    self.broker
                        .node
                        .audit_entry(caller, "table.change", view.name(), detail);
                self.store.update_table(&view, audit).await?;
            }
        }
        Ok(())
    }
}
