//! The one connection to NATS that links, sources and the channel share.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{self, Context, Message};
use async_nats::{Client, ConnectOptions, ServerAddr};
use futures_util::TryStreamExt;
use tokio::sync::Mutex;
use xsieve_broker::Span;
use xsieve_notifiers::Tls;

use crate::settings::StreamSettings;
use crate::{WAIT, words};

/// A server that is cut off says nothing at all.
const PATIENCE: Duration = Duration::from_secs(30);

pub enum Login {
    None,
    /// The text of a `.creds` file, or the seed of a user's NKey.
    Credentials(String),
    Password(String, String),
    Token(String),
}

pub struct NatsSettings {
    /// Of one cluster, parted by commas.
    pub url: String,
    pub tls: Tls,
    pub ca: Option<PathBuf>,
    /// A certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub login: Login,
    /// For the streams that xsieve makes: where they are, how many copies they have, and how long
    /// they keep a message.
    pub domain: Option<String>,
    pub replicas: usize,
    pub keep: Span,
}

pub struct Nats {
    pub(crate) settings: NatsSettings,
    servers: Vec<ServerAddr>,
    client: Mutex<Option<Client>>,
}

/// Wildcards are for subscribing only.
pub(crate) fn check_subject(subject: &str, has_wildcards: bool) -> Result<(), String> {
    let is_word = |token: &str| {
        !token.is_empty()
            && token
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let fixed = subject
        .strip_suffix(".>")
        .filter(|_| has_wildcards)
        .unwrap_or(subject);
    let is_fit = subject.len() <= 200
        && fixed
            .split('.')
            .all(|token| is_word(token) || has_wildcards && token == "*");
    is_fit.then_some(()).ok_or(format!(
        "{subject:?} is no subject; write words with dots between, such as jobs.failed"
    ))
}

impl Nats {
    /// Connects when it is first needed.
    pub fn new(settings: NatsSettings) -> Result<Self, String> {
        let address = |url: &str| {
            url.trim()
                .parse::<ServerAddr>()
                .ok()
                .filter(|own| !own.has_user_pass())
        };
        let servers = settings.url.split(',').map(address).collect::<Option<_>>();
        let servers = servers.ok_or("url must be nats://HOST:PORT, with no login in it")?;
        let nats = Self {
            settings,
            servers,
            client: Mutex::default(),
        };
        nats.options().map(|_| nats)
    }

    fn options(&self) -> Result<ConnectOptions, String> {
        let NatsSettings {
            tls,
            ca,
            identity,
            login,
            ..
        } = &self.settings;
        let mut options = ConnectOptions::new()
            .name("xsieve")
            .ping_interval(Duration::from_secs(10));
        options = match tls {
            Tls::None => options,
            Tls::Starttls => options.require_tls(true),
            Tls::Tls => options.tls_first(),
        };
        options = ca
            .iter()
            .cloned()
            .fold(options, ConnectOptions::add_root_certificates);
        options = identity
            .iter()
            .cloned()
            .fold(options, |options, (own, key)| {
                options.add_client_certificate(own, key)
            });
        Ok(match login {
            Login::None => options,
            Login::Credentials(seed) if nkeys::KeyPair::from_seed(seed.trim()).is_ok() => {
                options.nkey(seed.trim().into())
            }
            Login::Credentials(text) => options
                .credentials(text)
                .map_err(|_| "credentials must be a .creds file, or the seed of an NKey")?,
            Login::Password(user, password) => {
                options.user_and_password(user.clone(), password.clone())
            }
            Login::Token(token) => options.token(token.clone()),
        })
    }

    /// In this domain, or else the site's own. A lost connection is made anew, which gives the
    /// cause if it fails.
    pub(crate) async fn jetstream(&self, domain: Option<&str>) -> Result<Context, String> {
        let mut slot = self.client.lock().await;
        let client = match slot
            .take()
            .filter(|own| own.connection_state() == State::Connected)
        {
            Some(client) => client,
            None => {
                let connect = self.options()?.connect(&self.servers[..]);
                patiently(async { connect.await.map_err(cannot_connect) }).await?
            }
        };
        let client = slot.insert(client).clone();
        Ok(match domain.or(self.settings.domain.as_deref()) {
            Some(domain) => jetstream::with_domain(client, domain),
            None => jetstream::new(client),
        })
    }

    /// Other settings that an operator gave the stream stay as they are.
    pub(crate) async fn ensure_stream(
        &self,
        jetstream: &Context,
        name: String,
        subject: String,
    ) -> Result<(), String> {
        let stream = StreamSettings {
            name: &name,
            subject: &subject,
            keep: self.settings.keep.into(),
            replicas: self.settings.replicas,
        };
        stream
            .apply(jetstream)
            .await
            .map_err(|cause| format!("cannot make the stream {name}: {cause}"))
    }
}

fn cannot_connect(error: async_nats::ConnectError) -> String {
    match error.to_string() {
        // The library would name its own settings.
        cause if cause.contains("does not offer it") => {
            "cannot connect to NATS: it offers no TLS; tls = \"none\" does without".into()
        }
        cause => format!("cannot connect to NATS: {cause}"),
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    tokio::time::timeout(PATIENCE, work)
        .await
        .map_err(|_| "NATS does not answer")?
}

/// Up to `most` messages if the last one said that more are waiting. Otherwise it waits a little
/// for one.
pub(crate) async fn pull(
    consumer: &PullConsumer,
    waiting: u64,
    most: u64,
) -> Result<Vec<Message>, String> {
    patiently(async {
        let batch = match waiting {
            0 => {
                consumer
                    .batch()
                    .max_messages(1)
                    .expires(WAIT)
                    .messages()
                    .await
            }
            _ => {
                consumer
                    .fetch()
                    .max_messages(waiting.min(most) as usize)
                    .expires(WAIT)
                    .messages()
                    .await
            }
        };
        batch
            .map_err(words)?
            .try_collect()
            .await
            .map_err(|error| format!("cannot read from NATS: {error}"))
    })
    .await
}
