//! gLite's schema servlet.

use serde_json::Value;
use xsieve_broker::{Error, ErrorKind, Paging};
use xsieve_store::codec::to_json;

use super::rules::{WrittenRules, access_of_call};
use super::sql_views;
use crate::model::StoredTable;
use crate::registry::TableInfo;
use crate::schema::{ColumnType, GLITE_SYSTEM_COLUMNS, SYSTEM_COLUMNS, TableColumn};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::{Alteration, SqlStatement, TableChange, parse, parse_column, parse_create};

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
    let call = session.call;
    match call.operation.as_str() {
        "createTable" => create_table(session).await,
        "setAuthorizationRules" => set_rules(session).await,
        "getAuthorizationRules" => rules(session).await,
        "dropTable" => drop_table(session).await,
        "getAllTables" => all_tables(session).await,
        "getTableDefinition" => table_definition(session).await,
        "getTableIndexes" => indexes(session).await,
        "createIndex" => create_index(session).await,
        "dropIndex" => {
            let name = call.text("indexName")?;
            change_table(session, TableChange::DropIndex(name.into())).await
        }
        "alter" if call.text("tableOrView")?.eq_ignore_ascii_case("view") => {
            sql_views::alter(session).await
        }
        "alter" => alter(session).await,
        "createView" => sql_views::create(session).await,
        "dropView" => sql_views::drop(session).await,
        _ => Err(call.unknown_operation().into()),
    }
}

// Each operation that changes the schema answers whether anything changed.

async fn create_table(session: ServletSession<'_>) -> ServletReply {
    let definition = parse_create(session.call.text("createTableStatement")?)?;
    let access = access_of_call(session, "tableAuthz", &definition)?;
    let ensured = session
        .rgma
        .ensure_table_with(Some(session.caller), definition, access)
        .await?;
    Ok(Tuples::value(ensured.is_new))
}

async fn drop_table(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("tableName")?;
    if session.rgma.find_view(name).await?.is_some() {
        return Ok(Tuples::value(false));
    }
    match session.rgma.drop_table(session.caller, name).await {
        Ok(()) => Ok(Tuples::value(true)),
        Err(error) if error.is(ErrorKind::NotFound) => Ok(Tuples::value(false)),
        Err(error) => Err(error.into()),
    }
}

async fn create_index(session: ServletSession<'_>) -> ServletReply {
    let statement = parse(session.call.text("createIndexStatement")?)?;
    match &statement {
        SqlStatement::Alter(alteration)
            if matches!(alteration.change, TableChange::AddIndex(_)) =>
        {
            let has_changed = session.rgma.alter_table(session.caller, alteration).await?;
            Ok(Tuples::value(has_changed))
        }
        _ => Err(Error::invalid("this must be a CREATE INDEX").into()),
    }
}

async fn alter(session: ServletSession<'_>) -> ServletReply {
    let call = session.call;
    let name = call.text("name")?;
    let column = || parse_column(name, call.text("type")?);
    let change = match call.text("action")?.to_uppercase().as_str() {
        "ADD" => TableChange::AddColumn(column()?),
        "DROP" => TableChange::DropColumn(name.into()),
        "MODIFY" => TableChange::ModifyColumn(column()?),
        _ => return Err(Error::invalid("action must be ADD, DROP or MODIFY").into()),
    };
    change_table(session, change).await
}

async fn change_table(session: ServletSession<'_>, change: TableChange) -> ServletReply {
    let alteration = Alteration {
        table: session.call.text("tableName")?.into(),
        change,
    };
    let has_changed = session
        .rgma
        .alter_table(session.caller, &alteration)
        .await?;
    Ok(Tuples::value(has_changed))
}

async fn set_rules(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("tableName")?;
    let detail = to_json(&session.call.all("tableAuthz"));
    let apply = |table: &mut StoredTable| {
        table.access = match table.view_of {
            Some(_) => sql_views::rules_for(table, "tableAuthz", session)?,
            None => access_of_call(session, "tableAuthz", &table.definition)?,
        };
        Ok(())
    };
    let edited = session
        .rgma
        .edit_table(Some(session.caller), name, &detail, &apply)
        .await?;
    Ok(Tuples::value(edited.has_changed))
}

/// Like the table's readers and writers, its rules are not for everyone who can use it.
async fn rules(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, asker, call, ..
    } = session;
    let table = rgma.known_table(asker, call.text("tableName")?).await?;
    if !asker.manages(&table) && !asker.inspects(&table) {
        let warning = "only those whom a schema rule names can see the rules".to_owned();
        return Ok(Tuples::table(&["rule"], Vec::new()).with_warnings(vec![warning]));
    }

    let written = WrittenRules::of(&table, session)?;
    let rows = written.rules.into_iter().map(|rule| vec![rule.into()]);
    let mut tuples = Tuples::table(&["rule"], rows.collect());
    if written.is_incomplete {
        let warning = "the table has more readers or writers than gLite's rules can say";
        tuples.warnings.push(warning.into());
    }
    Ok(tuples)
}

async fn indexes(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("tableName")?;
    // The table must be known, and a peer's has no indexes here.
    session.rgma.table(session.caller, name).await?;
    let table = session.rgma.find_table(name).await?;

    let mut rows = Vec::new();
    for index in table.iter().flat_map(|table| &table.indexes) {
        for column in &index.columns {
            rows.push(vec![index.name.as_str().into(), column.as_str().into()]);
        }
    }
    Ok(Tuples::table(&["index", "column"], rows))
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

    let mut columns = table.columns.clone();
    for &(name, kind) in &SYSTEM_COLUMNS[..GLITE_SYSTEM_COLUMNS] {
        columns.push(TableColumn {
            name: name.into(),
            kind,
            size: (kind == ColumnType::Varchar).then_some(255),
            not_null: true,
            primary_key: false,
        });
    }
    let rows = columns.into_iter().map(|column| column_row(&table, column));
    Ok(Tuples::table(&DEFINITION_COLUMNS, rows.collect()))
}

fn column_row(table: &TableInfo, column: TableColumn) -> Vec<Value> {
    vec![
        table.name.as_str().into(),
        column.name.into(),
        column.kind.name().into(),
        column.size.unwrap_or(0).into(),
        column.not_null.into(),
        column.primary_key.into(),
        table.view_of.clone().into(),
    ]
}
