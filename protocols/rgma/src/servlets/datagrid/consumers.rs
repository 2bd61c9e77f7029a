//! The consumer servlet of 2002. A consumer streams while its buffer has a size above 0.

use xsieve_broker::{Result, require};

use super::queries::execute;
use crate::model::{OVERRUN, ProducerAddress, QueryOptions, QueryType, ServletConsumer};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::parse_select;

/// One call reads this many answers at most, however fast the rows come.
const MOST_READINGS: usize = 100;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    if call.operation == "Consumer" {
        return create(session).await;
    }

    let parameter = if call.has("connectionId") {
        "connectionId"
    } else {
        "consumerId"
    };
    let mut consumer = session.consumer(parameter).await?;
    let reply = match call.operation.as_str() {
        "destroyConsumer" => {
            rgma.store.delete_consumer(caller.id(), consumer.id).await?;
            return Ok(Tuples::ok());
        }
        "execute" => {
            execute(
                session,
                &consumer.select,
                consumer.options.producers.clone(),
            )
            .await?
        }
        "getStatus" => Tuples::named("connectionId", consumer.id),
        "getBufferSize" => Tuples::named("bufferSize", consumer.options.queue),
        "setBufferSize" => {
            set_buffer_size(session, &mut consumer).await?;
            Tuples::ok()
        }
        "count" => {
            fill_buffer(session, &mut consumer).await?;
            Tuples::named("count", consumer.waiting())
        }
        "pop" => {
            fill_buffer(session, &mut consumer).await?;
            Tuples::popped(&mut consumer, 1)
        }
        _ => return Err(call.unknown_operation().into()),
    };

    // Saving also keeps the consumer alive, so every call does it.
    rgma.save_consumer(&consumer).await?;
    Ok(reply)
}

async fn create(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let mut options = QueryOptions {
        query: QueryType::Continuous,
        ..QueryOptions::default()
    };
    if call.has("producerId") {
        options.producers.push(ProducerAddress {
            url: call.optional("producerURL").unwrap_or_default().into(),
            id: call.producer_id("producerId")?,
        });
    }

    // The query does not run yet, but its tables must exist.
    let select = call.text("select")?;
    for table in parse_select(select)?.tables {
        rgma.table(caller, &table.name).await?;
    }

    let consumer = ServletConsumer::new(select, options);
    let id = rgma.open_consumer(caller, None, &consumer).await?;
    Ok(Tuples::named("consumerId", id))
}

async fn set_buffer_size(session: ServletSession<'_>, consumer: &mut ServletConsumer) -> Result {
    let size = session.call.number("bufferSize")?;
    require(
        i64::from(size) <= OVERRUN,
        format!("bufferSize can be {OVERRUN} at most"),
    )?;
    consumer.options.queue = size;

    if size == 0 {
        consumer.pop(usize::MAX);
        consumer.cursor = None;
        return Ok(());
    }
    fill_buffer(session, consumer).await
}

/// The consumer's buffer is circular too: it keeps the newest rows.
async fn fill_buffer(session: ServletSession<'_>, consumer: &mut ServletConsumer) -> Result {
    let size = consumer.options.queue as usize;
    require(
        size > 0,
        "this consumer is not streaming; set its bufferSize above 0",
    )?;
    let select = parse_select(&consumer.select)?;

    let mut dropped = 0;
    for _ in 0..MOST_READINGS {
        let cursor = consumer.cursor.as_deref();
        let answer = session
            .rgma
            .answer(session.asker, &select, &consumer.options, cursor)
            .await?;
        let has_more = answer.has_more;
        consumer.receive(answer);

        let too_many = consumer.waiting().saturating_sub(size);
        dropped += consumer.pop(too_many).len();
        if !has_more {
            break;
        }
    }

    if dropped > 0 {
        let warning = format!("{dropped} rows did not fit in the consumer's buffer");
        consumer.warnings.push(warning);
    }
    Ok(())
}
