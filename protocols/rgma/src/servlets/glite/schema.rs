//! gLite's schema servlet.

use serde_json::{Value, json};
use xsieve_broker::{Paging, from_json};

use super::rules::GliteRules;
use crate::registry::TableSpec;
use crate::schema::{ColumnType, GLITE_SYSTEM_COLUMNS, SYSTEM_COLUMNS, TableColumn};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;

const DEFINITION_COLUMNS: [&str; 7] = [
    "table",
    "column",
    "type",
    "size",
    "notNull",
    "primaryKey",
    "viewFor",
];

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    match call.operation.as_str() {
        "createTable" => create_table(session).await,
        "setAuthorizationRules" => set_rules(session).await,
        "dropTable" => {
            rgma.drop_table(caller, call.text("tableName")?).await?;
            Ok(Tuples::ok())
        }
        "getAllTables" => all_tables(session).await,
        "getTableDefinition" => table_definition(session).await,
        "getTableIndexes" => {
            // The table must exist, but it lists no indexes, because the executor chooses its own.
            rgma.table(caller, call.text("tableName")?).await?;
            Ok(Tuples::table(&["index", "column"], Vec::new()))
        }
        _ => Err(call.unknown_operation().into()),
    }
}

async fn create_table(session: ServletSession<'_>) -> ServletReply {
    let rules = GliteRules::of_call(session)?;
    let spec = TableSpec {
        create: session.call.text("createTableStatement")?.into(),
        readers: Some(rules.readers),
        writers: rules.writers,
    };
    session.rgma.create_table(session.caller, spec).await?;
    Ok(Tuples::ok())
}

async fn set_rules(session: ServletSession<'_>) -> ServletReply {
    let rules = GliteRules::of_call(session)?;
    let name = session.call.text("tableName")?;
    let patch = from_json(json!({"readers": rules.readers, "writers": rules.writers}))?;
    session
        .rgma
        .change_table(session.caller, name, patch)
        .await?;
    Ok(Tuples::ok())
}

async fn all_tables(session: ServletSession<'_>) -> ServletReply {
    let mut paging = Paging::first(1000);
    let mut rows = Vec::new();
    loop {
        let listing = session.rgma.tables(session.caller, false, &paging).await?;
        for table in listing.items {
            rows.push(vec![table.name.into()]);
        }
        if listing.next.is_none() {
            return Ok(Tuples::table(&["tableName"], rows).with_warnings(listing.warnings));
        }
        paging.cursor = listing.next;
    }
}

async fn table_definition(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("tableName")?;
    let table = session.rgma.table(session.caller, name).await?;

    let mut columns = table.columns;
    for &(name, kind) in &SYSTEM_COLUMNS[..GLITE_SYSTEM_COLUMNS] {
        columns.push(TableColumn {
            name: name.into(),
            kind,
            size: (kind == ColumnType::Varchar).then_some(255),
            not_null: true,
            primary_key: false,
        });
    }
    let rows = columns
        .into_iter()
        .map(|column| column_row(&table.name, column));
    Ok(Tuples::table(&DEFINITION_COLUMNS, rows.collect()))
}

fn column_row(table: &str, column: TableColumn) -> Vec<Value> {
    vec![
        table.into(),
        column.name.into(),
        column.kind.name().into(),
        column.size.unwrap_or(0).into(),
        column.not_null.into(),
        column.primary_key.into(),
        Value::Null,
    ]
}
