//! gLite's primary producers, which take rows, and its secondary ones, which are archivers.

use xsieve_broker::{Error, Result, require};

use crate::model::{Declaration, Producer, ProducerKind, RegistryEntry};
use crate::servlets::call::Call;
use crate::servlets::reply::{ServletFault, ServletReply, Tuples};
use crate::servlets::session::ServletSession;

/// gLite's memory producers keep rows by time alone, so their buffer here is large.
const MEMORY_ROWS: u32 = 1_000_000;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let call = session.call;
    let is_primary = call.servlet == "PrimaryProducerServlet";
    match call.operation.as_str() {
        "createPrimaryProducer" if is_primary => create(session, kind_of_storage(call)?).await,
        "createSecondaryProducer" if !is_primary => {
            // The type must be valid, though every archiver keeps its rows in the same way.
            kind_of_storage(call)?;
            create(session, ProducerKind::Archiver).await
        }
        "insert" if is_primary => {
            let producer = living_producer(session).await?;
            session.insert(&producer).await
        }
        "declareTable" => declare_table(session).await,
        "showSignOfLife" => {
            let producer = living_producer(session).await?;
            session.rgma.renew_producer(&producer).await?;
            Ok(Tuples::ok())
        }
        "close" | "destroy" => close_or_destroy(session).await,
        _ => Err(call.unknown_operation().into()),
    }
}

fn kind_of_storage(call: &Call) -> Result<ProducerKind> {
    match call.text("type")? {
        "memory" => Ok(ProducerKind::Circular),
        "database" => Ok(ProducerKind::Database),
        _ => Err(Error::invalid("type must be memory or database")),
    }
}

async fn living_producer(session: ServletSession<'_>) -> ServletReply<Producer> {
    match session.find_producer().await? {
        Some(producer) if producer.is_valid(session.rgma.broker.node.now()) => Ok(producer),
        _ => Err(ServletFault::UnknownResource),
    }
}

async fn create(session: ServletSession<'_>, kind: ProducerKind) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let wanted = Producer {
        name: call.optional("logicalName").map(String::from),
        kind,
        buffer: (kind == ProducerKind::Circular).then_some(MEMORY_ROWS),
        ttl: Some(rgma.settings.termination_interval),
        has_no_latest: !call.flag("isLatest")?,
        has_no_history: !call.flag("isHistory")?,
        ..Producer::default()
    };
    let producer = rgma.open_producer(caller, wanted).await?;
    Ok(Tuples::value(producer.id))
}

async fn declare_table(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    let producer = living_producer(session).await?;
    let table = rgma
        .table_to_publish(caller, call.text("tableName")?)
        .await?;

    // Both periods are required, but an archived row is the latest for as long as its original.
    call.text("hrpSec")?;
    if producer.kind != ProducerKind::Archiver {
        call.text("lrpSec")?;
    }
    let declaration = Declaration {
        predicate: call.optional("predicate").map(String::from),
        keep_history: call.seconds("hrpSec")?.unwrap_or_default(),
        keep_latest: call.seconds("lrpSec")?.unwrap_or_default(),
        ..Declaration::default()
    };
    if let Some(entry) = rgma.store.entry(producer.id, table.id).await? {
        check_same_periods(&entry, &declaration, table.name())?;
    }
    rgma.declare(asker, &producer, &table, declaration).await?;
    Ok(Tuples::ok())
}

/// A producer that reopens a tuple store is a new one to gLite, and may declare other periods.
fn check_same_periods(entry: &RegistryEntry, wanted: &Declaration, table: &str) -> Result {
    let before = &entry.declaration;
    let is_reopened = before.reopenings != entry.producer.reopenings;
    let has_same_periods =
        before.keep_history == wanted.keep_history && before.keep_latest == wanted.keep_latest;
    require(
        is_reopened || has_same_periods,
        format!("this producer has already declared {table}, with other periods"),
    )
}

async fn close_or_destroy(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let Some(producer) = session.find_producer().await? else {
        return Ok(Tuples::ok());
    };

    // A tuple store with a name outlives its producer.
    if call.operation == "destroy" && producer.name.is_none() {
        rgma.store.delete_producer(producer.id).await?;
    } else {
        rgma.close_producer(caller, &producer.id.to_string())
            .await?;
    }
    Ok(Tuples::ok())
}
