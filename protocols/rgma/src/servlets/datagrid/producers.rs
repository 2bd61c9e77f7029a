//! The servlets of circular-buffer producers, database producers and archivers.

use xsieve_broker::{Result, require};

use super::declarations::read_declaration;
use super::queries;
use crate::model::{Producer, ProducerKind};
use crate::servlets::reply::{ServletFault, ServletReply, Tuples};
use crate::servlets::session::ServletSession;

pub(super) const CIRCULAR_SERVLET: &str = "CircularBufferProducerServlet";
pub(super) const DATABASE_SERVLET: &str = "DataBaseProducerServlet";

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let kind = match session.call.servlet.as_str() {
        CIRCULAR_SERVLET => ProducerKind::Circular,
        DATABASE_SERVLET => ProducerKind::Database,
        _ => ProducerKind::Archiver,
    };
    match session.call.operation.as_str() {
        "CircularBufferProducer" => create_with_table(session, kind).await,
        "DataBaseProducer" | "Archiver" => Ok(connection_id(&create(session, kind).await?)),
        "execute" => queries::execute_at_producer(session).await,
        "stream" => queries::stream(session).await,
        _ => serve_own_producer(session, kind).await,
    }
}

async fn serve_own_producer(session: ServletSession<'_>, kind: ProducerKind) -> ServletReply {
    let producer = match session.find_producer().await? {
        Some(producer) if producer.closed_at.is_none() && producer.kind == kind => producer,
        _ => return Err(ServletFault::UnknownResource),
    };
    match session.call.operation.as_str() {
        "insert" => session.insert(&producer).await,
        "add" => add_table(session, &producer).await,
        "setBufferSize" => set_buffer_size(session, producer).await,
        "getBufferSize" => {
            session.rgma.renew_producer(&producer).await?;
            Ok(Tuples::named("bufferSize", producer.buffer))
        }
        "getStatus" => status(session, &producer).await,
        _ => Err(session.call.unknown_operation().into()),
    }
}

fn connection_id(producer: &Producer) -> Tuples {
    Tuples::named("connectionId", producer.id)
}

async fn create(session: ServletSession<'_>, kind: ProducerKind) -> Result<Producer> {
    let producer = Producer {
        kind,
        ttl: session.rgma.usual_ttl(kind),
        buffer: (kind == ProducerKind::Circular).then_some(1),
        ..Producer::default()
    };
    session.rgma.open_producer(session.caller, producer).await
}

async fn create_with_table(session: ServletSession<'_>, kind: ProducerKind) -> ServletReply {
    let (table, declaration) = read_declaration(session, kind).await?;
    let producer = create(session, kind).await?;
    session
        .rgma
        .declare(session.asker, &producer, &table, declaration)
        .await?;
    Ok(connection_id(&producer))
}

async fn add_table(session: ServletSession<'_>, producer: &Producer) -> ServletReply {
    let (table, declaration) = read_declaration(session, producer.kind).await?;
    session
        .rgma
        .declare(session.asker, producer, &table, declaration)
        .await?;
    match producer.kind {
        ProducerKind::Archiver => Ok(connection_id(producer)),
        _ => Ok(Tuples::ok()),
    }
}

async fn set_buffer_size(session: ServletSession<'_>, mut producer: Producer) -> ServletReply {
    let size = session.call.number("bufferSize")?;
    require(size > 0, "bufferSize must be at least 1")?;
    producer.buffer = Some(size);
    session.rgma.save_producer(&producer).await?;
    Ok(Tuples::ok())
}

async fn status(session: ServletSession<'_>, producer: &Producer) -> ServletReply {
    let rgma = session.rgma;
    rgma.renew_producer(producer).await?;
    if producer.kind != ProducerKind::Circular {
        return Ok(connection_id(producer));
    }
    let Some(entry) = rgma.store.entries_of_producer(producer.id).await?.pop() else {
        return Ok(connection_id(producer));
    };

    let table = rgma.table_by_id(entry.table).await?;
    let columns = table.definition.column_names().join(",");
    let row = vec![producer.id.into(), producer.buffer.into(), columns.into()];
    Ok(Tuples::table(
        &["connectionId", "bufferSize", "columnNames"],
        vec![row],
    ))
}
