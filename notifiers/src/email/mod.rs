//! Email: writing a report or a letter as a message, for the relay to take.

mod failure;
mod pace;
mod relay;
mod session;

use std::error::Error;
use std::num::NonZeroU16;
use std::sync::Arc;

use async_trait::async_trait;
use lettre::Address;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MessageBuilder, MultiPart, SinglePart};
use relay::Relay;
use session::Endpoint;
use xsieve_templates::Templates;

use crate::wording::{Wording, one_line};
use crate::{Capabilities, Channel, Destination, Message, Outcome, Replies, Role, Tls};

#[derive(Clone)]
pub struct SmtpSettings {
    pub host: String,
    pub port: Option<u16>,
    pub tls: Tls,
    pub login: Option<(String, String)>,
    pub from: String,
    /// The most that are open at once. Fewer are used if the relay refuses some.
    pub connections: NonZeroU16,
}

pub struct Email {
    relay: Relay,
    from: Mailbox,
    templates: Arc<Templates>,
}

impl Email {
    pub fn new(settings: SmtpSettings, templates: Arc<Templates>) -> Result<Self, String> {
        let from = settings
            .from
            .parse()
            .map_err(|error| format!("smtp.from is no email address: {error}"))?;
        let relay = Relay::new(Endpoint::new(&settings)?, settings.connections.get().into());
        Ok(Self {
            relay,
            from,
            templates,
        })
    }

    fn message_id(&self, id: &str) -> String {
        format!("<{id}@{}>", self.from.email.domain())
    }

    fn compose(
        &self,
        to: &Destination,
        message: &Message,
    ) -> Result<lettre::Message, Box<dyn Error>> {
        let header = |mail: MessageBuilder, name, value: &str| {
            mail.raw_header(HeaderValue::new(
                HeaderName::new_from_ascii_str(name),
                value.into(),
            ))
        };
        let mail = lettre::Message::builder()
            .from(self.from.clone())
            .to(to.address.parse::<Address>()?.into());
        let mut mail = header(mail, "Auto-Submitted", "auto-generated");
        match message {
            Message::AccountEmail(letter) => Ok(mail
                .message_id(Some(self.message_id(&letter.id)))
                .subject(one_line(
                    &self
                        .templates
                        .render("messages/letter-subject.txt", letter)?,
                ))
                .singlepart(SinglePart::plain(
                    self.templates.render("messages/letter.txt", letter)?,
                ))?),
            Message::Report(report) => {
                let wording = Wording::new(report);
                if let Some(group) = wording.groups.first() {
                    mail = mail
                        .in_reply_to(self.message_id(group.id))
                        .references(self.message_id(group.id));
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
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "email",
            role: Role::Personal,
            max_items: 50,
            formats: &[],
        }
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
        self.relay.send(mail.envelope(), &mail.formatted()).await
    }

    async fn run(&self, _replies: Arc<dyn Replies>) {
        self.relay.close_idle_connections().await;
    }
}
