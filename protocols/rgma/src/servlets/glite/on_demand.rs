//! gLite's on-demand producers. A request never makes the server connect anywhere, so these calls
//! only find what the configuration has.

use xsieve_broker::{Error, Role, require};

use crate::servlets::reply::{ServletFault, ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::plain_name;

pub(super) fn serve(session: ServletSession<'_>) -> ServletReply {
    session.caller.require(Role::Publisher)?;
    match session.call.operation.as_str() {
        "createOnDemandProducer" => find_by_address(session),
        "declareTable" => check_table(session),
        "close" | "destroy" => Ok(Tuples::ok()),
        _ => Err(session.call.unknown_operation().into()),
    }
}

fn find_by_address(session: ServletSession<'_>) -> ServletReply {
    let host = session.call.text("hostName")?;
    let port = session.call.number("port")?;
    let address = format!("{host}:{port}");

    for producer in &session.rgma.settings.on_demand {
        if producer.address.as_ref() == Some(&address) {
            return Ok(Tuples::value(producer.id()));
        }
    }
    let advice =
        format!("an administrator must first configure {address} as an [[rgma.on_demand]]");
    Err(Error::forbidden(advice).into())
}

fn check_table(session: ServletSession<'_>) -> ServletReply {
    let id = session.call.producer_id("connectionId")?;
    let name = plain_name(session.call.text("tableName")?);
    let Some(producer) = session.rgma.on_demand_producer(id) else {
        return Err(ServletFault::UnknownResource);
    };

    let configured = producer.table_name();
    require(
        configured.eq_ignore_ascii_case(name),
        format!("this producer is configured for the table {configured}"),
    )?;
    Ok(Tuples::ok())
}
