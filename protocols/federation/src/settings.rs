//! Making streams and consumers, and changing the few of their settings that are xsieve's.
//!
//! An update replaces the whole configuration, and the client's types drop every field that they do
//! not know. So a configuration is read and sent back as JSON, which keeps what an operator gave
//! it, on a server of any version.

use std::time::Duration;

use async_nats::jetstream::Context;
use async_nats::jetstream::response::Response;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use xsieve_broker::{Error, Result};

const NOT_FOUND: usize = 404;
const USUAL_DUPLICATE_WINDOW: Duration = Duration::from_secs(120);

type Config = Map<String, Value>;

#[derive(Deserialize)]
struct ConfigResponse {
    config: Config,
}

pub(crate) struct StreamSettings<'s> {
    pub name: &'s str,
    pub subject: &'s str,
    pub keep: Duration,
    pub replicas: usize,
}

pub(crate) struct ConsumerSettings<'s> {
    pub stream: &'s str,
    pub name: &'s str,
    pub subject: &'s str,
    pub ack_wait: Duration,
    pub max_ack_pending: u32,
}

fn nanoseconds(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

async fn read_config(jetstream: &Context, api: String) -> Result<Option<Config>> {
    let response = jetstream.request(api, &json!({})).await;
    match response.map_err(Error::unavailable_from)? {
        Response::Ok(ConfigResponse { config }) => Ok(Some(config)),
        Response::Err { error } if error.code() == NOT_FOUND => Ok(None),
        Response::Err { error } => Err(Error::unavailable_from(error)),
    }
}

async fn write_config(jetstream: &Context, api: String, request: &Value) -> Result {
    let response = jetstream.request(api, request).await;
    match response.map_err(Error::unavailable_from)? {
        Response::<ConfigResponse>::Ok(_) => Ok(()),
        Response::Err { error } => Err(Error::unavailable_from(error)),
    }
}

impl StreamSettings<'_> {
    pub async fn apply(&self, jetstream: &Context) -> Result {
        let name = self.name;
        let found = read_config(jetstream, format!("STREAM.INFO.{name}")).await?;

        let mut config = found.clone().unwrap_or_default();
        config.entry("name").or_insert(name.into());
        config.entry("subjects").or_insert(json!([self.subject]));
        config.insert("max_age".into(), nanoseconds(self.keep).into());
        config.insert("num_replicas".into(), self.replicas.into());
        let window = self.duplicate_window(&config);
        config.insert("duplicate_window".into(), window.into());

        let action = match found {
            Some(found) if found == config => return Ok(()),
            Some(_) => "UPDATE",
            None => "CREATE",
        };
        write_config(jetstream, format!("STREAM.{action}.{name}"), &config.into()).await
    }

    /// The server refuses a window that is longer than messages are kept.
    fn duplicate_window(&self, config: &Config) -> i64 {
        let window = config
            .get("duplicate_window")
            .and_then(Value::as_i64)
            .unwrap_or(nanoseconds(USUAL_DUPLICATE_WINDOW));
        let keeps_for_ever = self.keep.is_zero();
        if keeps_for_ever {
            return window;
        }
        window.min(nanoseconds(self.keep))
    }
}

impl ConsumerSettings<'_> {
    pub async fn apply(&self, jetstream: &Context) -> Result {
        let stream = self.stream;
        let name = self.name;
        let subject = self.subject;
        let found = read_config(jetstream, format!("CONSUMER.INFO.{stream}.{name}")).await?;

        let mut config = found.clone().unwrap_or_default();
        if config.contains_key("deliver_subject") {
            let cause = "it exists, and pushes its messages to someone else; \
                give the source another consumer";
            return Err(Error::conflict(cause));
        }
        config.entry("durable_name").or_insert(name.into());
        config.insert("ack_policy".into(), "explicit".into());
        config.insert("filter_subject".into(), subject.into());
        config.insert("ack_wait".into(), nanoseconds(self.ack_wait).into());
        config.insert("max_ack_pending".into(), self.max_ack_pending.into());

        if found.as_ref() == Some(&config) {
            return Ok(());
        }
        let request = json!({"stream_name": stream, "config": config});
        let api = format!("CONSUMER.CREATE.{stream}.{name}.{subject}");
        write_config(jetstream, api, &request).await
    }
}
