//! The servlets of gLite 6.

mod consumers;
mod on_demand;
mod producers;
mod registry;
mod rules;
mod schema;
mod service;
mod sql_views;

use xsieve_broker::{Result, require};

use super::call::Call;
use super::reply::ServletReply;
use super::session::ServletSession;
use crate::sql::DATABASE;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let call = session.call;
    match call.servlet.as_str() {
        "ConsumerServlet" => consumers::serve(session).await,
        "PrimaryProducerServlet" | "SecondaryProducerServlet" => producers::serve(session).await,
        "OnDemandProducerServlet" => on_demand::serve(session),
        "RGMAService" => service::serve(session).await,
        "SchemaServlet" => {
            check_database(call)?;
            schema::serve(session).await
        }
        "RegistryServlet" => {
            check_database(call)?;
            registry::serve(session).await
        }
        _ => Err(call.unknown_operation().into()),
    }
}

fn check_database(call: &Call) -> Result {
    let name = call.optional("vdbName").unwrap_or(DATABASE);
    require(
        name.eq_ignore_ascii_case(DATABASE),
        format!("the only virtual database is {DATABASE}"),
    )
}
