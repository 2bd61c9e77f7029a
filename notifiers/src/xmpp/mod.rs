//! Jabber: direct messages and rooms, over one supervised connection.

mod connection;
mod pending;
mod rooms;
mod session;
mod supervisor;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use session::OutgoingMessage;
use supervisor::{CONNECTION_LOST, SHORTEST_PAUSE, stay_connected};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::timeout;
use tokio_xmpp::jid::BareJid;
use xsieve_engine::{Error, Result};
use xsieve_templates::{TemplateError, Templates};

use crate::wording::Wording;
use crate::{
    Capabilities, Channel, Choice, Destination, Message, Outcome, Reach, Replies, TlsMode,
};

/// This leaves room for a login, and as long again for the message.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(40);
const QUEUE_LENGTH: usize = 64;
/// Servers close the connection over a stanza of 256 KiB, and escaping can make text several times
/// as long.
const MAX_TEXT_BYTES: usize = 30_000;

#[derive(Clone)]
pub struct XmppSettings {
    pub jid: String,
    pub password: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub tls: TlsMode,
}

pub struct Xmpp {
    settings: XmppSettings,
    jid: BareJid,
    templates: Arc<Templates>,
    /// `send` puts messages into this queue, and `run` takes them out.
    queue_sender: mpsc::Sender<OutgoingMessage>,
    queue_receiver: Mutex<mpsc::Receiver<OutgoingMessage>>,
}

fn parse_jid(address: &str) -> Result<BareJid> {
    match BareJid::new(address.trim()) {
        Ok(jid) if jid.node().is_some() => Ok(jid),
        _ => Err(Error::invalid(format!(
            "{address:?} is no Jabber address; write it as name@example.org"
        ))),
    }
}

impl Xmpp {
    pub fn new(settings: XmppSettings, templates: Arc<Templates>) -> Result<Self> {
        let jid =
            parse_jid(&settings.jid).map_err(|cause| Error::invalid_field("xmpp.jid", cause))?;
        let (queue_sender, queue_receiver) = mpsc::channel(QUEUE_LENGTH);
        Ok(Self {
            settings,
            jid,
            templates,
            queue_sender,
            queue_receiver: Mutex::new(queue_receiver),
        })
    }

    fn text_of(&self, message: &Message) -> Result<String, TemplateError> {
        let text = match message {
            Message::AccountEmail(email) => self.templates.render("messages/letter.txt", email)?,
            Message::Report(report) => {
                let mut wording = Wording::new(report);
                wording.takes_replies = true;
                wording.chat(&self.templates, MAX_TEXT_BYTES)?
            }
        };
        Ok(text.trim_end().into())
    }

    /// Hands the message to the session, and waits to hear what became of it.
    async fn deliver(&self, id: &str, to: BareJid, is_room: bool, text: String) -> Outcome {
        let (outcome_sender, outcome_receiver) = oneshot::channel();
        let outgoing = OutgoingMessage {
            id: id.into(),
            to,
            is_room,
            text,
            outcome_sender,
        };

        let is_queued = self.queue_sender.send(outgoing).await.is_ok();
        if is_queued && let Ok(outcome) = outcome_receiver.await {
            return outcome;
        }
        Outcome::Postponed(CONNECTION_LOST.into(), SHORTEST_PAUSE)
    }
}

#[async_trait]
impl Channel for Xmpp {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[
            Choice::usual("Jabber"),
            Choice::of_format("room", "Jabber room"),
        ];
        Capabilities {
            kind: "xmpp",
            reach: Reach::Personal,
            max_items: 50,
            formats: &["direct", "room"],
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    fn check(&self, address: &str) -> Result<String> {
        let jid = parse_jid(address)?;
        Ok(jid.to_string())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let jid = match parse_jid(&to.address) {
            Ok(jid) => jid,
            Err(cause) => return Outcome::Rejected(cause.to_string()),
        };
        let text = match self.text_of(message) {
            Ok(text) => text,
            Err(error) => return Outcome::Rejected(format!("cannot write the message: {error}")),
        };
        let id = match message {
            Message::AccountEmail(email) => &email.id,
            Message::Report(report) => &report.id,
        };

        let is_room = to.format == "room";
        match timeout(DELIVERY_TIMEOUT, self.deliver(id, jid, is_room, text)).await {
            Ok(outcome) => outcome,
            Err(_) => Outcome::Retry("the recipient's server did not answer in time".into(), None),
        }
    }

    async fn run(&self, replies: Arc<dyn Replies>) {
        let mut queue = self.queue_receiver.lock().await;
        stay_connected(&self.settings, &self.jid, &mut queue, replies.as_ref()).await;
    }
}
