//! One SMTP connection, taken a command at a time so that a failure is known by its stage.

use std::time::Duration;

use lettre::address::{Address, Envelope};
use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt, Rset};
use lettre::transport::smtp::extension::{ClientId, Extension, MailBodyParameter, MailParameter};
use lettre::transport::smtp::response::Response;
use tokio::time::timeout;
use xsieve_engine::explain;

use super::SmtpSettings;
use super::failure::{SmtpFailure, Stage};
use super::login::{Login, Proof};
use crate::TlsMode;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);

/// Says where the relay is, and how to log in.
pub(super) struct SmtpEndpoint {
    host: String,
    port: u16,
    encryption: Encryption,
    login: Option<Login>,
}

enum Encryption {
    None,
    Starttls(TlsParameters),
    FromFirstByte(TlsParameters),
}

pub(super) struct SmtpSession {
    connection: AsyncSmtpConnection,
}

fn unusable_tls(error: Error) -> xsieve_engine::Error {
    xsieve_engine::Error::invalid(explain(&error)).with_source(error)
}

impl SmtpEndpoint {
    pub fn new(settings: &SmtpSettings) -> xsieve_engine::Result<Self> {
        let parameters = || TlsParameters::new(settings.host.clone()).map_err(unusable_tls);
        let encryption = match settings.tls {
            TlsMode::None => Encryption::None,
            TlsMode::Starttls => Encryption::Starttls(parameters()?),
            TlsMode::Tls => Encryption::FromFirstByte(parameters()?),
        };
        let usual_port = match settings.tls {
            TlsMode::None => 25,
            TlsMode::Starttls => 587,
            TlsMode::Tls => 465,
        };
        Ok(Self {
            host: settings.host.clone(),
            port: settings.port.unwrap_or(usual_port),
            encryption,
            login: settings.login.clone().map(Login::new).transpose()?,
        })
    }

    pub async fn connect(&self) -> Result<SmtpSession, SmtpFailure> {
        let proof = match &self.login {
            Some(login) => Some(login.prepare().await?),
            None => None,
        };
        match timeout(CONNECT_TIMEOUT, self.log_in(proof)).await {
            Ok(result) => result,
            Err(_) => Err(SmtpFailure::silence(Stage::Connection, CONNECT_TIMEOUT)),
        }
    }

    async fn log_in(&self, proof: Option<Proof<'_>>) -> Result<SmtpSession, SmtpFailure> {
        let mut connection = self.open().await?;
        if let Some(proof) = proof {
            proof.present(&mut connection).await?;
        }
        Ok(SmtpSession { connection })
    }

    async fn open(&self) -> Result<AsyncSmtpConnection, SmtpFailure> {
        let failed = |error: Error| SmtpFailure::of(Stage::Connection, &error);
        let own_name = ClientId::default();
        let address = (self.host.as_str(), self.port);
        let tls = match &self.encryption {
            Encryption::FromFirstByte(parameters) => Some(parameters.clone()),
            Encryption::None | Encryption::Starttls(_) => None,
        };

        let connecting = AsyncSmtpConnection::connect_tokio1(address, None, &own_name, tls, None);
        let mut connection = connecting.await.map_err(failed)?;
        if let Encryption::Starttls(parameters) = &self.encryption {
            if !connection.can_starttls() {
                return Err(SmtpFailure::without_starttls());
            }
            let upgrading = connection.starttls(parameters.clone(), &own_name);
            upgrading.await.map_err(failed)?;
        }
        Ok(connection)
    }
}

impl SmtpSession {
    /// Gives the relay's reply to the message.
    pub async fn send(&mut self, envelope: &Envelope, text: &[u8]) -> Result<String, SmtpFailure> {
        let parameters = self.mail_parameters(envelope, text)?;
        let mail = Mail::new(envelope.from().cloned(), parameters);
        self.command(Stage::Sender, mail.to_string()).await?;

        for recipient in envelope.to() {
            let rcpt = Rcpt::new(recipient.clone(), Vec::new());
            self.command(Stage::Recipient, rcpt.to_string()).await?;
        }

        // A relay that refuses DATA itself has seen no content yet.
        self.command(Stage::Recipient, Data.to_string()).await?;
        let reply = self.command(Stage::Content, as_data(text)).await?;

        let first_line = reply.first_line().unwrap_or_default();
        Ok(format!("{} {first_line}", reply.code()))
    }

    fn mail_parameters(
        &self,
        envelope: &Envelope,
        text: &[u8],
    ) -> Result<Vec<MailParameter>, SmtpFailure> {
        let server = self.connection.server_info();
        let mut parameters = Vec::new();

        let mut addresses = envelope.from().into_iter().chain(envelope.to());
        if !addresses.all(is_ascii) {
            if !server.supports_feature(Extension::SmtpUtfEight) {
                return Err(SmtpFailure::without_smtputf8());
            }
            parameters.push(MailParameter::SmtpUtfEight);
        }
        if !text.is_ascii() && server.supports_feature(Extension::EightBitMime) {
            parameters.push(MailParameter::Body(MailBodyParameter::EightBitMime));
        }
        Ok(parameters)
    }

    async fn command(&mut self, stage: Stage, command: String) -> Result<Response, SmtpFailure> {
        match timeout(REPLY_TIMEOUT, self.connection.command(command)).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(error)) => Err(SmtpFailure::of(stage, &error)),
            Err(_) => Err(SmtpFailure::silence(stage, REPLY_TIMEOUT)),
        }
    }

    /// Forgets a message that was refused, and says whether the connection can take another.
    pub async fn reset(&mut self) -> bool {
        let reply = timeout(GOODBYE_TIMEOUT, self.connection.command(Rset)).await;
        matches!(reply, Ok(Ok(_)))
    }

    pub async fn close(mut self) {
        let _ = timeout(GOODBYE_TIMEOUT, self.connection.abort()).await;
    }
}

fn is_ascii(address: &Address) -> bool {
    let text: &str = address.as_ref();
    text.is_ascii()
}

/// Gives a message with its closing dot, to be written at once. lettre would write the dot by
/// itself, and TCP holds that back until the relay has acknowledged the rest, which costs 40 ms.
fn as_data(text: &[u8]) -> String {
    let escaped = String::from_utf8_lossy(text).replace("\n.", "\n..");
    format!("{escaped}\r\n.\r\n")
}
