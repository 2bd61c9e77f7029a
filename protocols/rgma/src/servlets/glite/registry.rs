//! gLite's registry servlet.

use serde_json::Value;

use crate::model::{ProducerKind, QueryType};
use crate::registry::{ProducerFilter, ProducerInfo};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;

const PRODUCER_COLUMNS: [&str; 9] = [
    "url",
    "id",
    "isSecondary",
    "isContinuous",
    "isStatic",
    "isHistory",
    "isLatest",
    "predicate",
    "hrpSec",
];

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    if call.operation != "getAllProducersForTable" {
        return Err(call.unknown_operation().into());
    }

    let table = rgma.table(caller, call.text("tableName")?).await?;
    let filter = ProducerFilter {
        table: Some(table.name),
        local: false,
    };
    let listing = rgma.all_producers(asker, &filter).await?;

    let rows = listing
        .items
        .iter()
        .map(|producer| producer_row(session, producer));
    let tuples = Tuples::table(&PRODUCER_COLUMNS, rows.collect());
    Ok(tuples.with_warnings(listing.warnings))
}

fn producer_row(session: ServletSession<'_>, producer: &ProducerInfo) -> Vec<Value> {
    let servlet = match producer.kind {
        ProducerKind::Archiver => "SecondaryProducerServlet",
        ProducerKind::OnDemand => "OnDemandProducerServlet",
        _ => "PrimaryProducerServlet",
    };
    let predicate = match &producer.predicate {
        Some(predicate) => format!("WHERE {predicate}"),
        None => String::new(),
    };
    // Clients read this into a 32-bit integer.
    let history_seconds = producer.keep_history.as_seconds().min(i32::MAX.into());
    let answers = |query| producer.answers.contains(&query);

    vec![
        session
            .servlet_url(producer.server.as_deref(), servlet)
            .into(),
        producer.connection_id().into(),
        (producer.kind == ProducerKind::Archiver).into(),
        answers(QueryType::Continuous).into(),
        answers(QueryType::Static).into(),
        answers(QueryType::History).into(),
        answers(QueryType::Latest).into(),
        predicate.into(),
        history_seconds.into(),
    ]
}
