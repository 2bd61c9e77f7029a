//! Reading the other site's stream, through a consumer that lasts only as long as the reader.

use std::error::Error as _;
use std::time::Duration;

use async_nats::jetstream::consumer::pull::Config as ConsumerConfig;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer};
use async_nats::jetstream::context::{
    ConsumerInfoError, ConsumerInfoErrorKind, GetStreamError, GetStreamErrorKind,
};
use async_nats::jetstream::stream::{InfoError, Stream};
use async_nats::jetstream::{self, Context, ErrorCode, Message};
use xsieve_broker::{Checkpoint, Error, Fetched, Result};

use super::order::Assembly;
use super::position::{ImportPosition, StreamExtent};
use crate::Address;
use crate::pulling::pull;

/// The server deletes a consumer that nobody has used for this long.
const CONSUMER_IDLE_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct StreamReader {
    stream: Stream,
    consumer: PullConsumer,
    /// This counts the messages that have come from the consumer.
    received: u64,
    pub unread: Vec<Message>,
    pub assembly: Assembly,
    /// The broker has committed this checkpoint, if all went well.
    pub last_checkpoint: Option<Checkpoint>,
}

impl StreamReader {
    /// Starts after the position, or as near to it as the stream still allows. What was lost by
    /// that is added to `fetched`.
    pub async fn open(
        jetstream: &Context,
        from: &Address,
        position: &mut ImportPosition,
        fetched: &mut Vec<Fetched>,
    ) -> Result<Self> {
        let name = from.stream();
        let stream = jetstream
            .get_stream(&name)
            .await
            .map_err(|error| StreamFailure::from(error).into_error(from))?;
        if let Some(problem) = position.resume_in(extent_of(&stream, &name)) {
            fetched.push(Fetched::Failed(problem.into()));
        }

        let consumer = stream
            .create_consumer(consumer_config(position.next_sequence()))
            .await
            .map_err(|error| Error::failed(format!("cannot read {name}"), error))?;
        let waiting = consumer.cached_info().num_pending;
        position.progress.waiting = waiting;

        // Waiting messages are read at once. Otherwise a link that cannot get past them would seem
        // well after each try.
        let mut unread = Vec::new();
        if waiting > 0 {
            unread = pull(&consumer, waiting).await?;
        }
        Ok(Self {
            stream,
            consumer,
            received: 0,
            unread,
            assembly: Assembly::default(),
            last_checkpoint: None,
        })
    }

    /// The consumer numbers its messages and repeats none, so a gap calls for a new reader.
    pub fn count_message(&mut self, consumer_sequence: u64) -> Result {
        self.received += 1;
        if consumer_sequence != self.received {
            return Err(Error::unavailable(
                "the link dropped messages, which will be read again",
            ));
        }
        Ok(())
    }

    pub async fn pull_more(&mut self, position: &ImportPosition) -> Result {
        self.unread = pull(&self.consumer, position.progress.waiting).await?;
        Ok(())
    }

    /// Silence may also be a broken link, or messages that expired unread.
    pub async fn is_up_to_date(&self, position: &ImportPosition) -> Result<bool, StreamFailure> {
        let delivered = self.consumer.get_info().await?.delivered;
        let kept = self.stream.get_info().await?.state;

        let has_lost_messages = delivered.consumer_sequence != self.received;
        let expected_messages = position.progress.waiting > 0;
        let has_expired_messages = kept.first_sequence > position.next_sequence();
        Ok(!has_lost_messages && !expected_messages && !has_expired_messages)
    }
}

fn extent_of(stream: &Stream, name: &str) -> StreamExtent {
    let info = stream.cached_info();
    StreamExtent {
        name: name.into(),
        created: info.created.to_string(),
        first_sequence: info.state.first_sequence,
        last_sequence: info.state.last_sequence,
    }
}

fn consumer_config(start_sequence: u64) -> ConsumerConfig {
    ConsumerConfig {
        deliver_policy: DeliverPolicy::ByStartSequence { start_sequence },
        ack_policy: AckPolicy::None,
        inactive_threshold: CONSUMER_IDLE_LIMIT,
        memory_storage: true,
        num_replicas: 1,
        ..ConsumerConfig::default()
    }
}

/// Says why a question about the stream failed. Each of the client's calls has its own way to
/// report a missing stream.
pub(super) enum StreamFailure {
    NotFound,
    Unreachable(Error),
}

impl StreamFailure {
    pub fn into_error(self, from: &Address) -> Error {
        let stream = from.stream();
        let Address { site, export } = from;
        match self {
            Self::NotFound => Error::unavailable(format!(
                "there is no stream {stream}; check that {site} exports {export:?}, \
                 and in which domain"
            )),
            Self::Unreachable(cause) => {
                cause.with_context(format!("cannot reach the stream {stream}"))
            }
        }
    }
}

fn is_stream_not_found(answer: &jetstream::Error) -> bool {
    answer.error_code() == ErrorCode::STREAM_NOT_FOUND
}

impl From<GetStreamError> for StreamFailure {
    fn from(error: GetStreamError) -> Self {
        match error.kind() {
            GetStreamErrorKind::JetStream(answer) if is_stream_not_found(&answer) => Self::NotFound,
            _ => Self::Unreachable(Error::unavailable_from(error)),
        }
    }
}

impl From<ConsumerInfoError> for StreamFailure {
    fn from(error: ConsumerInfoError) -> Self {
        match error.kind() {
            ConsumerInfoErrorKind::StreamNotFound => Self::NotFound,
            _ => Self::Unreachable(Error::unavailable_from(error)),
        }
    }
}

impl From<InfoError> for StreamFailure {
    fn from(error: InfoError) -> Self {
        match error.source().and_then(|cause| cause.downcast_ref()) {
            Some(answer) if is_stream_not_found(answer) => Self::NotFound,
            _ => Self::Unreachable(Error::unavailable_from(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Gives the server's answer as each of the three calls reports it.
    fn failures(code: ErrorCode) -> [StreamFailure; 3] {
        let answer = json!({"code": 404, "err_code": code, "description": "any words"});
        let answer: jetstream::Error = serde_json::from_value(answer).unwrap();
        [
            GetStreamError::new(GetStreamErrorKind::JetStream(answer.clone())).into(),
            ConsumerInfoError::from(answer.clone()).into(),
            InfoError::from(answer).into(),
        ]
    }

    #[test]
    fn a_missing_stream_is_known_by_its_code() {
        for failure in failures(ErrorCode::STREAM_NOT_FOUND) {
            assert!(matches!(failure, StreamFailure::NotFound));
        }
        for failure in failures(ErrorCode::CONSUMER_NOT_FOUND) {
            assert!(matches!(failure, StreamFailure::Unreachable(_)));
        }
    }
}
