//! How a call of 2002 declares a table: by its name or description, and its fixed columns.

use std::sync::Arc;

use xsieve_broker::{Error, Result, require};

use crate::model::{Declaration, ProducerKind, StoredTable};
use crate::registry::check_declaration;
use crate::schema::Definition;
use crate::servlets::session::ServletSession;
use crate::sql::{literal_of_value, parse_create, plain_name, quoted};

/// Gives the table, which may be new, and the checked declaration.
pub(super) async fn read_declaration(
    session: ServletSession<'_>,
    kind: ProducerKind,
) -> Result<(Arc<StoredTable>, Declaration)> {
    let call = session.call;
    let table = table_to_publish(session).await?;

    let mut pairs = Vec::new();
    for list in call.all("fixedColumns") {
        pairs.extend(list.split(':'));
    }
    pairs.extend(call.all("fixed"));

    let predicate = predicate_of_pairs(&pairs, &table.definition)?;
    let mut declaration = Declaration::usual(kind, predicate);
    declaration.sources = call.addresses("producerConnection")?;
    let declaration = check_declaration(session.asker, kind, &table, declaration)?;
    Ok((table, declaration))
}

async fn table_to_publish(session: ServletSession<'_>) -> Result<Arc<StoredTable>> {
    let name = session.call.text("tableName")?;
    let create = session.call.optional("tableDesc");
    if let Some(create) = create {
        let described = parse_create(create)?;
        require(
            described.name.eq_ignore_ascii_case(plain_name(name)),
            format!("tableDesc does not describe the table {name}"),
        )?;
    }
    session
        .rgma
        .table_to_publish(session.caller, create.unwrap_or(name))
        .await
}

/// Each pair is written `name=value`.
pub(super) fn predicate_of_pairs(pairs: &[&str], table: &Definition) -> Result<Option<String>> {
    let mut tests = Vec::new();
    for pair in pairs {
        if !pair.trim().is_empty() {
            tests.push(test_of_pair(pair, table).map_err(Error::invalid)?);
        }
    }
    if tests.is_empty() {
        return Ok(None);
    }
    Ok(Some(tests.join(" AND ")))
}

fn test_of_pair(pair: &str, table: &Definition) -> Result<String, String> {
    let Some((name, value)) = pair.split_once('=') else {
        return Err(format!(
            "a fixed column is written name=value, not {pair:?}"
        ));
    };
    let index = table.require_index(name.trim())?;
    let Some(column) = table.columns.get(index) else {
        return Err(format!("{name} cannot be fixed"));
    };
    let value = column.admit(without_quotes(value.trim()).into())?;
    Ok(format!(
        "{} = {}",
        quoted(&column.name),
        literal_of_value(&value)
    ))
}

fn without_quotes(text: &str) -> &str {
    let inner = text
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''));
    inner.unwrap_or(text)
}
