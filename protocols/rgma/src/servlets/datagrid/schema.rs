//! The schema servlet of 2002, which knows tables and columns by numbers.

use std::sync::Arc;

use xsieve_broker::{Error, Result};

use crate::model::{StoredTable, TableId};
use crate::schema::TableColumn;
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let call = session.call;
    match call.operation.as_str() {
        "translateTableName" => {
            let name = call.text("tableName")?;
            let table = session.rgma.known_table(session.asker, name).await?;
            Ok(Tuples::named("tableId", table.id))
        }
        "translateColumnName" => {
            let table = table_of_call(session).await?;
            let name = call.text("columnName")?;
            let index = table
                .definition
                .require_index(name)
                .map_err(Error::invalid)?;
            Ok(Tuples::named("columnId", index + 1))
        }
        "getTableInfo" => {
            let table = table_of_call(session).await?;
            Ok(column_names(&table.definition.columns))
        }
        _ => Err(call.unknown_operation().into()),
    }
}

async fn table_of_call(session: ServletSession<'_>) -> Result<Arc<StoredTable>> {
    let id = TableId(session.call.id("tableId")?);
    match session.rgma.store.table(id).await? {
        Some(table) if session.asker.knows(&table) => Ok(table),
        _ => Err(Error::not_found(format!("table {id}"))),
    }
}

pub(super) fn column_names(columns: &[TableColumn]) -> Tuples {
    let rows = columns
        .iter()
        .map(|column| vec![column.name.as_str().into()]);
    Tuples::table(&["columnName"], rows.collect())
}
