//! Email, over pooled SMTP connections.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MessageBuilder, MultiPart, SinglePart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{self, TlsParameters};
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use tokio::sync::Semaphore;
use xsieve_templates::Templates;

use crate::wording::{Wording, one_line};
use crate::{Channel, Destination, Manner, Message, Outcome, Role, Tls, explain};

/// Mail servers limit the connections from one client.
const CONNECTIONS: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct SmtpSettings {
    pub host: String,
    pub port: Option<u16>,
    pub tls: Tls,
    pub login: Option<(String, String)>,
    pub from: String,
}

pub struct Email {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    connections: Semaphore,
    from: Mailbox,
    templates: Arc<Templates>,
}

impl Email {
    pub fn new(settings: SmtpSettings, templates: Arc<Templates>) -> Result<Self, String> {
        let from = settings.from.parse().map_err(|error| format!("smtp.from is no email address: {error}"))?;
        let parameters = || TlsParameters::new(settings.host.clone()).map_err(|error| explain(&error));
        let (tls, usual_port) = match settings.tls {
            Tls::None => (client::Tls::None, 25),
            Tls::Starttls => (client::Tls::Required(parameters()?), 587),
            Tls::Tls => (client::Tls::Wrapper(parameters()?), 465),
        };
        let mut builder = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&settings.host)
            .port(settings.port.unwrap_or(usual_port))
            .tls(tls)
            .timeout(Some(TIMEOUT / 4));
        if let Some((username, password)) = settings.login {
            builder = builder.credentials(Credentials::new(username, password));
        }
        Ok(Self { transport: builder.build(), connections: Semaphore::new(CONNECTIONS), from, templates })
    }

    fn message_id(&self, id: &str) -> String {
        format!("<{id}@{}>", self.from.email.domain())
    }

    fn compose(&self, to: &Destination, message: &Message) -> Result<lettre::Message, Box<dyn Error>> {
        let header = |mail: MessageBuilder, name, value: &str| {
            mail.raw_header(HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into()))
        };
        let mail = lettre::Message::builder().from(self.from.clone()).to(to.address.parse::<Address>()?.into());
        let mut mail = header(mail, "Auto-Submitted", "auto-generated");
        match message {
            Message::Letter(letter) => Ok(mail
                .message_id(Some(self.message_id(&letter.id)))
                .subject(one_line(&self.templates.render("messages/letter-subject.txt", letter)?))
                .singlepart(SinglePart::plain(self.templates.render("messages/letter.txt", letter)?))?),
            Message::Report(report) => {
                let wording = Wording::new(report);
                if let Some(group) = wording.groups.first() {
                    mail = mail.in_reply_to(self.message_id(group.id)).references(self.message_id(group.id));
                }
                if let Some(url) = &report.unsubscribe_url {
                    mail = header(mail, "List-Unsubscribe", &format!("<{url}>"));
                    mail = header(mail, "List-Unsubscribe-Post", "List-Unsubscribe=One-Click");
                }
                let text = self.templates.render("messages/report.txt", &wording)?;
                let html = self.templates.render("messages/report.html", &wording)?;
                Ok(mail
                    .message_id(Some(self.message_id(&report.id)))
                    .date(report.created_at.try_into()?)
                    .subject(wording.subject(&self.templates)?)
                    .multipart(MultiPart::alternative_plain_html(text, html))?)
            }
        }
    }
}

#[async_trait]
impl Channel for Email {
    fn manner(&self) -> Manner {
        Manner { kind: "email", role: Role::Personal, max_items: 50, formats: &[] }
    }

    fn check(&self, address: &str) -> Result<String, String> {
        let parsed = address.trim().parse::<Address>();
        parsed
            .map(|address| address.to_string())
            .map_err(|_| format!("{address:?} is no email address; write it as name@example.org"))
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let mail = match self.compose(to, message) {
            Ok(mail) => mail,
            Err(error) => return Outcome::Rejected(format!("cannot write the message: {error}")),
        };
        let _connection = self.connections.acquire().await;
        match tokio::time::timeout(TIMEOUT, self.transport.send(mail)).await {
            Ok(Ok(reply)) => Outcome::Delivered(format!("{} {}", reply.code(), reply.first_line().unwrap_or_default())),
            Ok(Err(error)) if error.is_permanent() => {
                Outcome::Rejected(format!("the mail server refused it: {}", explain(&error)))
            }
            Ok(Err(error)) => Outcome::Retry(format!("the mail server did not take it: {}", explain(&error)), None),
            Err(_) => Outcome::Retry(format!("the mail server did not answer within {} s", TIMEOUT.as_secs()), None),
        }
    }
}
