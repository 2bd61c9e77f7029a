//! gLite's calls about the service itself. A tuple store is a producer that has a name.

use xsieve_broker::Error;

use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;

/// The servlets have the interface of this release of gLite.
const VERSION: &str = "6.2.0";

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    match session.call.operation.as_str() {
        "getVersion" => Ok(Tuples::value(VERSION)),
        "getTerminationInterval" => {
            let interval = session.rgma.settings.termination_interval;
            Ok(Tuples::value(interval.as_seconds()))
        }
        "listTupleStores" => list_tuple_stores(session).await,
        "dropTupleStore" => drop_tuple_store(session).await,
        _ => Err(session.call.unknown_operation().into()),
    }
}

async fn list_tuple_stores(session: ServletSession<'_>) -> ServletReply {
    let owner = session.caller.id();
    let mut rows = Vec::new();
    for producer in session.rgma.store.named_producers(owner).await? {
        if producer.elsewhere.is_none() {
            let is_history = !producer.has_no_history;
            let is_latest = !producer.has_no_latest;
            rows.push(vec![
                producer.name.into(),
                is_history.into(),
                is_latest.into(),
            ]);
        }
    }
    Ok(Tuples::table(
        &["logicalName", "isHistory", "isLatest"],
        rows,
    ))
}

async fn drop_tuple_store(session: ServletSession<'_>) -> ServletReply {
    let name = session.call.text("logicalName")?;
    let Some(producer) = session.rgma.producer_named(session.caller, name).await? else {
        return Ok(Tuples::ok());
    };
    if producer.is_valid(session.rgma.broker.node.now()) {
        let cause = format!("the tuple store {name:?} is in use; close its producer first");
        return Err(Error::conflict(cause).into());
    }
    session.rgma.store.delete_producer(producer.id).await?;
    Ok(Tuples::ok())
}
