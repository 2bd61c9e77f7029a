//! gLite's consumers. A query runs when its consumer is made, and the client then pops the rows.

use xsieve_broker::{Result, from_json};

use crate::model::{QueryOptions, ServletConsumer};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::parse_select;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    match call.operation.as_str() {
        "createConsumer" => create(session).await,
        "pop" => pop(session).await,
        "abort" => abort(session).await,
        "hasAborted" => has_aborted(session).await,
        "close" | "destroy" => {
            let id = call.consumer_id("connectionId")?;
            rgma.store.delete_consumer(caller.id(), id).await?;
            Ok(Tuples::ok())
        }
        _ => Err(call.unknown_operation().into()),
    }
}

async fn create(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    let now = rgma.broker.node.now();
    let options = QueryOptions {
        query: from_json(call.text("queryType")?.into())?,
        since: call
            .seconds("timeIntervalSec")?
            .map(|interval| now - interval),
        producers: call.addresses("producerConnections")?,
        ..QueryOptions::default()
    };
    let mut consumer = ServletConsumer::new(call.text("select")?, options);
    if let Some(timeout) = call.seconds("timeoutSec")?
        && consumer.options.is_continuous()
    {
        consumer.abort_at = Some(now + timeout);
    }

    let select = parse_select(&consumer.select)?.with_glite_columns();
    let answer = rgma.answer(asker, &select, &consumer.options, None).await?;
    consumer.receive(answer);

    let id = rgma.open_consumer(caller, None, &consumer).await?;
    Ok(Tuples::value(id))
}

async fn abort(session: ServletSession<'_>) -> ServletReply {
    let now = session.rgma.broker.node.now();
    let mut consumer = session.consumer("connectionId").await?;
    if !consumer.has_aborted(now) {
        consumer.abort_at = Some(now);
    }
    session.rgma.save_consumer(&consumer).await?;
    Ok(Tuples::ok())
}

async fn has_aborted(session: ServletSession<'_>) -> ServletReply {
    let now = session.rgma.broker.node.now();
    let consumer = session.consumer("connectionId").await?;
    // Saving keeps the consumer alive.
    session.rgma.save_consumer(&consumer).await?;
    Ok(Tuples::value(consumer.has_aborted(now)))
}

/// Two parameters are xsieve's own: `waitSec` waits for a row, and `cursor` goes on from where an
/// earlier reply ended.
async fn pop(session: ServletSession<'_>) -> ServletReply {
    let ServletSession { rgma, call, .. } = session;
    let mut consumer = session.consumer("connectionId").await?;
    let most = call.number("maxCount")? as usize;
    let has_aborted = consumer.has_aborted(rgma.broker.node.now());

    if let Some(cursor) = call.optional("cursor")
        && consumer.cursor.is_some()
    {
        consumer.pop(usize::MAX);
        consumer.cursor = Some(cursor.into());
    }

    // The rows from before an abort can still be popped. A pop that would drain an aborted
    // consumer reads on, to learn whether it is the last.
    let has_enough = if has_aborted {
        consumer.waiting() > most
    } else {
        consumer.waiting() > 0
    };
    let has_more = has_enough || read_on(session, &mut consumer).await?;
    let mut tuples = Tuples::popped(&mut consumer, most);
    rgma.save_consumer(&consumer).await?;

    if consumer.waiting() == 0 {
        let is_streaming = consumer.cursor.is_some();
        tuples.is_end = !is_streaming || (has_aborted && !has_more);
        tuples.cursor = consumer.cursor;
    }
    Ok(tuples)
}

/// Adds a continuous query's new rows to its consumer, and says whether more are waiting.
async fn read_on(session: ServletSession<'_>, consumer: &mut ServletConsumer) -> Result<bool> {
    if consumer.cursor.is_none() {
        return Ok(false);
    }
    let select = parse_select(&consumer.select)?.with_glite_columns();
    let options = QueryOptions {
        until: consumer.abort_at,
        ..consumer.options.clone()
    };
    let cursor = consumer.cursor.clone();
    let wait = session.call.seconds("waitSec")?.unwrap_or_default();

    let answer = session
        .rgma
        .await_answer(session.asker, &select, &options, cursor, wait)
        .await?;
    let has_more = answer.has_more && !answer.rows.is_empty();
    consumer.receive(answer);
    Ok(has_more)
}
