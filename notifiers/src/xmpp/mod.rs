//! Jabber: direct messages and rooms, over one supervised connection.

mod connection;
mod rooms;
mod session;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use session::{Outgoing, Session};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_xmpp::jid::BareJid;
use xsieve_templates::Templates;

use crate::wording::Wording;
use crate::{Capabilities, Channel, Destination, Message, Outcome, Replies, Role, Tls};

const TIMEOUT: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// Servers close the connection over a stanza of 256 KiB, and escaping can make text several times
/// as long.
const MAX_TEXT_BYTES: usize = 30_000;

#[derive(Clone)]
pub struct XmppSettings {
    pub jid: String,
    pub password: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub tls: Tls,
}

pub struct Xmpp {
    settings: XmppSettings,
    jid: BareJid,
    templates: Arc<Templates>,
    queue: mpsc::Sender<Outgoing>,
    queued: Mutex<mpsc::Receiver<Outgoing>>,
}

fn parse(address: &str) -> Result<BareJid, String> {
    let jid = BareJid::new(address.trim())
        .ok()
        .filter(|jid| jid.node().is_some());
    jid.ok_or_else(|| format!("{address:?} is no Jabber address; write it as name@example.org"))
}

impl Xmpp {
    pub fn new(settings: XmppSettings, templates: Arc<Templates>) -> Result<Self, String> {
        let (queue, queued) = mpsc::channel(64);
        let jid = parse(&settings.jid).map_err(|cause| format!("xmpp.jid: {cause}"))?;
        Ok(Self {
            settings,
            jid,
            templates,
            queue,
            queued: Mutex::new(queued),
        })
    }
}

#[async_trait]
impl Channel for Xmpp {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "xmpp",
            role: Role::Personal,
            max_items: 50,
            formats: &["direct", "room"],
        }
    }

    fn check(&self, address: &str) -> Result<String, String> {
        parse(address).map(|jid| jid.to_string())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let (id, text) = match message {
            Message::AccountEmail(letter) => (
                &letter.id,
                self.templates.render("messages/letter.txt", letter),
            ),
            Message::Report(report) => {
                let mut wording = Wording::new(report);
                wording.replies = true;
                (&report.id, wording.chat(&self.templates, MAX_TEXT_BYTES))
            }
        };
        let (address, text) = match (parse(&to.address), text) {
            (Ok(address), Ok(text)) => (address, text.trim_end().to_owned()),
            (Err(cause), _) => return Outcome::Rejected(cause),
            (_, Err(error)) => {
                return Outcome::Rejected(format!("cannot write the message: {error}"));
            }
        };
        let (outcome, known) = oneshot::channel();
        let outgoing = Outgoing {
            id: id.clone(),
            to: address,
            is_room: to.format == "room",
            text,
            outcome,
        };
        let attempt = async { self.queue.send(outgoing).await.ok().zip(known.await.ok()) };
        match timeout(2 * TIMEOUT, attempt).await {
            Ok(Some(((), outcome))) => outcome,
            Ok(None) => Outcome::Postponed(
                "the connection to the Jabber server was lost".into(),
                SHORTEST_PAUSE,
            ),
            Err(_) => Outcome::Retry("the recipient's server did not answer in time".into(), None),
        }
    }

    async fn run(&self, replies: Arc<dyn Replies>) {
        let (mut queue, mut rooms, mut pause) =
            (self.queued.lock().await, HashSet::new(), SHORTEST_PAUSE);
        let nickname = self.jid.node().map_or("xsieve", |node| node.as_str());
        loop {
            let started = Instant::now();
            let cause = match timeout(TIMEOUT, connection::connect(&self.settings, &self.jid)).await
            {
                Ok(Ok(stream)) => {
                    tracing::info!("connected to Jabber as {}", self.jid);
                    let session = Session {
                        stream,
                        nickname,
                        rooms: &mut rooms,
                        new_rooms: HashMap::new(),
                        replies: &replies,
                        pending: HashMap::new(),
                    };
                    let detail = session
                        .run(&mut queue)
                        .await
                        .err()
                        .map(|error| format!(": {error}"))
                        .unwrap_or_default();
                    format!("the connection to the Jabber server was lost{detail}")
                }
                Ok(Err(cause)) => cause,
                Err(_) => "the Jabber server did not complete the login in time".into(),
            };
            tracing::warn!("{cause}");
            pause = if started.elapsed() > 2 * TIMEOUT {
                SHORTEST_PAUSE
            } else {
                (2 * pause).min(LONGEST_PAUSE)
            };
            let resume = Instant::now() + pause;
            while let Ok(Some(outgoing)) = timeout_at(resume, queue.recv()).await {
                let _ = outgoing.outcome.send(Outcome::Postponed(
                    cause.clone(),
                    resume.saturating_duration_since(Instant::now()),
                ));
            }
        }
    }
}
