//! Queries that a client of 2002 sends straight to a producer.

use xsieve_broker::{Result, Span, Time};

use crate::model::{ProducerAddress, QueryOptions, QueryType, ServletConsumer};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::parse_select;

/// The parameter must name a producer of this server that the caller may know of.
async fn local_producer(session: ServletSession<'_>, parameter: &str) -> Result<ProducerAddress> {
    let id = session.call.producer_id(parameter)?;
    session.rgma.visible_producer(session.asker, id).await?;
    Ok(ProducerAddress {
        url: String::new(),
        id,
    })
}

pub(super) async fn execute_at_producer(session: ServletSession<'_>) -> ServletReply {
    let select = session.call.text("select")?;
    let producer = local_producer(session, "connectionId").await?;
    execute(session, select, vec![producer]).await
}

/// Reads all of a database producer's history, but only the newest row of a circular buffer.
pub(super) async fn execute(
    session: ServletSession<'_>,
    select: &str,
    producers: Vec<ProducerAddress>,
) -> ServletReply {
    let select = parse_select(select)?;
    let options = QueryOptions {
        query: QueryType::History,
        producers,
        newest_only: true,
        ..QueryOptions::default()
    };
    let answer = session
        .rgma
        .answer(session.asker, &select, &options, None)
        .await?;
    Ok(Tuples {
        names: Some(answer.columns),
        rows: answer.rows,
        warnings: answer.warnings,
        is_end: true,
        is_partial: answer.partial,
        cursor: None,
    })
}

/// Each call gives the rows since the last call with that `consumerId`. The first call starts with
/// what is in the buffer.
pub(super) async fn stream(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    let producer = local_producer(session, "producerId").await?;
    let name = format!("{} {}", producer.id, call.id("consumerId")?);
    let stored = rgma.consumer_named(caller, &name).await?;

    if call.has("interruptStreaming") && call.flag("interruptStreaming")? {
        if let Some(consumer) = stored {
            rgma.store.delete_consumer(caller.id(), consumer.id).await?;
        }
        return Ok(Tuples::ok());
    }

    let is_new = stored.is_none();
    let mut consumer = stored.unwrap_or_else(|| consumer_from_the_start(producer));
    let select = parse_select(call.text("select")?)?;
    let cursor = consumer.cursor.clone();
    let answer = rgma
        .await_answer(asker, &select, &consumer.options, cursor, Span::default())
        .await?;
    consumer.receive(answer);
    let tuples = Tuples::popped(&mut consumer, usize::MAX);

    if is_new {
        rgma.open_consumer(caller, Some(&name), &consumer).await?;
    } else {
        rgma.save_consumer(&consumer).await?;
    }
    Ok(tuples)
}

/// The consumer keeps no query, because each call brings one.
fn consumer_from_the_start(producer: ProducerAddress) -> ServletConsumer {
    let options = QueryOptions {
        query: QueryType::Continuous,
        since: Some(Time::default()),
        producers: vec![producer],
        ..QueryOptions::default()
    };
    ServletConsumer::new("", options)
}
