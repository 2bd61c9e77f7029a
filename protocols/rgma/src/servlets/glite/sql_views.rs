//! The operations of gLite's schema servlet on SQL views.

use xsieve_broker::{Error, Result, require};

use super::rules::access_of_call;
use crate::model::{StoredTable, TableAccess};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::{SqlStatement, parse};

pub(super) async fn create(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    let SqlStatement::CreateView(wanted) = parse(call.text("createViewStatement")?)? else {
        return Err(Error::invalid("this must be a CREATE VIEW").into());
    };
    let mut view = rgma.draft_view(asker, &wanted).await?;
    view.access = rules_for(&view, "viewAuthz", session)?;
    let ensured = rgma.ensure_stored(Some(caller), &view).await?;
    Ok(Tuples::value(ensured.is_new))
}

/// Whoever could change a view could read all of its table, so no rule gives that away.
pub(super) fn rules_for(
    view: &StoredTable,
    parameter: &str,
    session: ServletSession<'_>,
) -> Result<TableAccess> {
    let access = access_of_call(session, parameter, &view.definition)?;
    let has_no_writers = access.writers.as_ref().is_some_and(Vec::is_empty);
    require(
        has_no_writers && access.glite.row_writers.is_empty() && access.glite.managers.is_empty(),
        "a view's rules can only allow reading",
    )?;
    Ok(access)
}

pub(super) async fn drop(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("viewName")?;
    let was_there = session.rgma.drop_view(session.caller, name).await?;
    Ok(Tuples::value(was_there))
}

pub(super) async fn alter(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let is_shown = match call.text("action")?.to_uppercase().as_str() {
        "ADD" => true,
        "DROP" => false,
        _ => return Err(Error::invalid("a view's action must be ADD or DROP").into()),
    };
    let view = call.text("tableName")?;
    let has_changed = rgma
        .show_in_view(caller, view, call.text("name")?, is_shown)
        .await?;
    Ok(Tuples::value(has_changed))
}
