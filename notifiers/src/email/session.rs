//! One SMTP connection, taken a command at a time so that a failure is known by its stage.

use std::time::Duration;

use lettre::address::Envelope;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt, Rset};
use lettre::transport::smtp::extension::{ClientId, Extension, MailBodyParameter, MailParameter};
use tokio::time::timeout;

use super::SmtpSettings;
use super::failure::{Failure, Stage};
use crate::{Tls, explain};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);

/// Where the relay is, and how to log in.
pub(super) struct Endpoint {
    host: String,
    port: u16,
    /// For TLS from the first byte.
    wrapper: Option<TlsParameters>,
    starttls: Option<TlsParameters>,
    login: Option<Credentials>,
}

pub(super) struct Session(AsyncSmtpConnection);

async fn step<T>(
    stage: Stage,
    exchange: impl Future<Output = Result<T, Error>>,
) -> Result<T, Failure> {
    match timeout(REPLY_TIMEOUT, exchange).await {
        Ok(result) => result.map_err(|error| Failure::of(stage, &error)),
        Err(_) => Err(Failure::silence(stage, REPLY_TIMEOUT)),
    }
}

/// A message with its closing dot, to be written at once. lettre writes the dot by itself, and TCP
/// then holds that back until the relay has acknowledged the rest, which costs 40 ms a message.
fn as_data(text: &[u8]) -> String {
    let escaped = String::from_utf8_lossy(text).replace("\n.", "\n..");
    format!("{escaped}\r\n.\r\n")
}

impl Endpoint {
    pub fn new(settings: &SmtpSettings) -> Result<Self, String> {
        let parameters =
            || TlsParameters::new(settings.host.clone()).map_err(|error| explain(&error));
        let (wrapper, starttls, usual_port) = match settings.tls {
            Tls::None => (None, None, 25),
            Tls::Starttls => (None, Some(parameters()?), 587),
            Tls::Tls => (Some(parameters()?), None, 465),
        };
        Ok(Self {
            host: settings.host.clone(),
            port: settings.port.unwrap_or(usual_port),
            wrapper,
            starttls,
            login: settings.login.clone().map(Credentials::from),
        })
    }

    pub async fn connect(&self) -> Result<Session, Failure> {
        match timeout(CONNECT_TIMEOUT, self.log_in()).await {
            Ok(result) => result.map_err(|error| Failure::of(Stage::Connection, &error)),
            Err(_) => Err(Failure::silence(Stage::Connection, CONNECT_TIMEOUT)),
        }
    }

    async fn log_in(&self) -> Result<Session, Error> {
        let own_name = ClientId::default();
        let address = (self.host.as_str(), self.port);
        let mut connection = AsyncSmtpConnection::connect_tokio1(
            address,
            None,
            &own_name,
            self.wrapper.clone(),
            None,
        )
        .await?;
        if let Some(parameters) = &self.starttls {
            connection.starttls(parameters.clone(), &own_name).await?;
        }
        if let Some(login) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, login).await?;
        }
        Ok(Session(connection))
    }
}

impl Session {
    /// Gives the relay's reply to the message.
    pub async fn send(&mut self, envelope: &Envelope, text: &[u8]) -> Result<String, Failure> {
        let mut options = Vec::new();
        if envelope
            .from()
            .into_iter()
            .chain(envelope.to())
            .any(|address| !AsRef::<str>::as_ref(address).is_ascii())
        {
            if !self
                .0
                .server_info()
                .supports_feature(Extension::SmtpUtfEight)
            {
                return Err(Failure::without_smtputf8());
            }
            options.push(MailParameter::SmtpUtfEight);
        }
        if !text.is_ascii()
            && self
                .0
                .server_info()
                .supports_feature(Extension::EightBitMime)
        {
            options.push(MailParameter::Body(MailBodyParameter::EightBitMime));
        }
        step(
            Stage::Sender,
            self.0.command(Mail::new(envelope.from().cloned(), options)),
        )
        .await?;
        for recipient in envelope.to() {
            step(
                Stage::Recipient,
                self.0.command(Rcpt::new(recipient.clone(), Vec::new())),
            )
            .await?;
        }
        // A relay that refuses DATA itself has seen no content yet.
        step(Stage::Recipient, self.0.command(Data)).await?;
        let reply = step(Stage::Content, self.0.command(as_data(text))).await?;
        Ok(format!(
            "{} {}",
            reply.code(),
            reply.first_line().unwrap_or_default()
        ))
    }

    /// Forgets a message that was refused, and says whether the connection can take another.
    pub async fn reset(&mut self) -> bool {
        matches!(
            timeout(GOODBYE_TIMEOUT, self.0.command(Rset)).await,
            Ok(Ok(_))
        )
    }

    pub async fn close(mut self) {
        let _ = timeout(GOODBYE_TIMEOUT, self.0.abort()).await;
    }
}
