//! Pulling messages from a JetStream consumer.

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::PullConsumer;
use futures_util::TryStreamExt;
use tokio::time::timeout;
use xsieve_broker::{Error, Result};

use crate::NEWS_WAIT;
use crate::connection::{NO_ANSWER, PATIENCE};

const MAX_MESSAGES_AT_ONCE: u64 = 64;

/// `waiting` is how many messages the server last said that it has. If it has none, this waits a
/// little for one.
pub(crate) async fn pull(consumer: &PullConsumer, waiting: u64) -> Result<Vec<Message>> {
    match timeout(PATIENCE, pull_batch(consumer, waiting)).await {
        Ok(messages) => messages,
        Err(_) => Err(Error::unavailable(NO_ANSWER)),
    }
}

async fn pull_batch(consumer: &PullConsumer, waiting: u64) -> Result<Vec<Message>> {
    let batch = if waiting == 0 {
        let request = consumer.batch().max_messages(1);
        request.expires(NEWS_WAIT).messages().await
    } else {
        let count = waiting.min(MAX_MESSAGES_AT_ONCE) as usize;
        let request = consumer.fetch().max_messages(count);
        request.expires(NEWS_WAIT).messages().await
    };

    let messages = batch.map_err(Error::unavailable_from)?.try_collect().await;
    messages.map_err(|error| Error::failed("cannot read from NATS", error))
}
