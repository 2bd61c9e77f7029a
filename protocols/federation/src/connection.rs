//! The one connection to NATS that links, sources and the channel share.

use std::error::Error as _;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::{self, Context};
use async_nats::rustls::pki_types::InvalidDnsNameError;
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};
use nkeys::KeyPair;
use tokio::sync::Mutex;
use tokio::time::timeout;
use xsieve_broker::{Error, Result, Span};
use xsieve_notifiers::TlsMode;

use crate::settings::StreamSettings;

/// A server that is cut off says nothing at all, so no wait for it is longer than this.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const NO_ANSWER: &str = "NATS does not answer";
const PING_INTERVAL: Duration = Duration::from_secs(10);

pub enum Login {
    None,
    /// This is the text of a `.creds` file, or the seed of a user's NKey.
    Credentials(String),
    /// The user's name comes first.
    Password(String, String),
    Token(String),
}

pub struct NatsSettings {
    /// This lists the servers of one cluster, with commas between.
    pub url: String,
    pub tls: TlsMode,
    pub ca: Option<PathBuf>,
    /// These are a certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub login: Login,
    /// xsieve makes its streams in this JetStream domain.
    pub domain: Option<String>,
    /// Each of those streams has this many copies.
    pub replicas: usize,
    /// Each of those streams keeps a message this long.
    pub keep: Span,
}

pub struct Nats {
    pub(crate) settings: NatsSettings,
    servers: Vec<ServerAddr>,
    client: Mutex<Option<Client>>,
}

impl Nats {
    /// This only checks the settings. The connection is made when it is first needed.
    pub fn new(settings: NatsSettings) -> Result<Self> {
        let servers = parse_servers(&settings.url)?;
        connect_options(&settings)?;
        Ok(Self {
            settings,
            servers,
            client: Mutex::default(),
        })
    }

    /// Gives JetStream in this domain, or else in the site's own.
    pub(crate) async fn jetstream(&self, domain: Option<&str>) -> Result<Context> {
        let client = self.client().await?;
        match domain.or(self.settings.domain.as_deref()) {
            Some(domain) => Ok(jetstream::with_domain(client, domain)),
            None => Ok(jetstream::new(client)),
        }
    }

    /// A lost connection is replaced rather than awaited, since only connecting gives the cause.
    async fn client(&self) -> Result<Client> {
        let mut slot = self.client.lock().await;
        if let Some(client) = &*slot
            && client.connection_state() == State::Connected
        {
            return Ok(client.clone());
        }

        *slot = None;
        let client = self.connect().await?;
        *slot = Some(client.clone());
        Ok(client)
    }

    async fn connect(&self) -> Result<Client> {
        let options = connect_options(&self.settings)?;
        match timeout(PATIENCE, options.connect(&self.servers[..])).await {
            Ok(Ok(client)) => Ok(client),
            // The library's message would name the library's own settings.
            Ok(Err(error)) if is_tls_not_offered(&error) => {
                let message =
                    "cannot connect to NATS: it offers no TLS; tls = \"none\" does without";
                Err(Error::unavailable(message).with_source(error))
            }
            Ok(Err(error)) => Err(Error::failed("cannot connect to NATS", error)),
            Err(_) => Err(Error::unavailable(NO_ANSWER)),
        }
    }

    /// Other settings that an operator gave the stream stay as they are.
    pub(crate) async fn ensure_stream(
        &self,
        jetstream: &Context,
        name: &str,
        subject: &str,
    ) -> Result {
        let stream = StreamSettings {
            name,
            subject,
            keep: self.settings.keep.into(),
            replicas: self.settings.replicas,
        };
        stream
            .apply(jetstream)
            .await
            .map_err(|cause| cause.with_context(format!("cannot make the stream {name}")))
    }
}

fn parse_servers(urls: &str) -> Result<Vec<ServerAddr>> {
    let mut servers = Vec::new();
    for url in urls.split(',') {
        match url.trim().parse::<ServerAddr>() {
            Ok(server) if !server.has_user_pass() => servers.push(server),
            _ => {
                return Err(Error::invalid_setting(
                    "url",
                    "url must be nats://HOST:PORT, with no login in it",
                ));
            }
        }
    }
    Ok(servers)
}

fn connect_options(settings: &NatsSettings) -> Result<ConnectOptions> {
    let mut options = ConnectOptions::new()
        .name("xsieve")
        .ping_interval(PING_INTERVAL);
    options = match settings.tls {
        TlsMode::None => options,
        TlsMode::Starttls => options.require_tls(true),
        TlsMode::Tls => options.tls_first(),
    };
    if let Some(ca) = &settings.ca {
        options = options.add_root_certificates(ca.clone());
    }
    if let Some((certificate, key)) = &settings.identity {
        options = options.add_client_certificate(certificate.clone(), key.clone());
    }
    with_login(options, &settings.login)
}

fn with_login(options: ConnectOptions, login: &Login) -> Result<ConnectOptions> {
    match login {
        Login::None => Ok(options),
        Login::Credentials(seed) if KeyPair::from_seed(seed.trim()).is_ok() => {
            Ok(options.nkey(seed.trim().into()))
        }
        Login::Credentials(text) => options.credentials(text).map_err(|error| {
            let message = "credentials must be a .creds file, or the seed of an NKey";
            Error::invalid_setting("credentials", message).with_source(error)
        }),
        Login::Password(user, password) => {
            Ok(options.user_and_password(user.clone(), password.clone()))
        }
        Login::Token(token) => Ok(options.token(token.clone())),
    }
}

/// The library has one kind for all trouble with TLS, so the cause tells the cases apart. A bad
/// certificate file, a bad host name and a failed check of the server's name each come with an
/// underlying error. A server that offers no TLS comes with nothing but words.
fn is_tls_not_offered(error: &ConnectError) -> bool {
    if error.kind() != ConnectErrorKind::Tls {
        return false;
    }
    let Some(cause) = error.source() else {
        return false;
    };
    let has_underlying_error =
        cause.is::<io::Error>() || cause.is::<InvalidDnsNameError>() || cause.source().is_some();
    !has_underlying_error
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// Connects with TLS to a server that only sends this `INFO`, and gives the failure.
    async fn failure_with(info: &'static str, ca: Option<PathBuf>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            let greeting = format!("INFO {info}\r\n");
            socket.write_all(greeting.as_bytes()).await.unwrap();
            let _ = socket.read_u8().await;
        });

        let settings = NatsSettings {
            url: format!("nats://{address}"),
            tls: TlsMode::Starttls,
            ca,
            identity: None,
            login: Login::None,
            domain: None,
            replicas: 1,
            keep: Span::days(1),
        };
        let nats = Nats::new(settings).unwrap();
        nats.connect().await.unwrap_err().to_string()
    }

    #[tokio::test]
    async fn a_server_without_tls_is_told_from_other_trouble_with_tls() {
        let plain = failure_with("{}", None).await;
        assert!(plain.contains("it offers no TLS"), "{plain}");

        let missing_ca = Some("no-such-ca.pem".into());
        let other = failure_with(r#"{"tls_required": true}"#, missing_ca).await;
        assert!(other.contains("TLS error"), "{other}");
    }
}
