//! One live connection, which sends messages, learns what became of them, and passes on replies.
//!
//! The server having a message is not delivery. Each message is followed by a ping to the same
//! address, which takes the same route; a bounce comes before the ping's answer, so an answer with
//! no bounce means that it arrived.

mod incoming;
mod membership;

use std::collections::{HashMap, HashSet};
use std::io;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio_xmpp::jid::{BareJid, Jid};
use tokio_xmpp::minidom::Element;
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::message::{self, Lang, Message};
use tokio_xmpp::parsers::ping::Ping;
use tokio_xmpp::parsers::presence::Presence;
use tokio_xmpp::parsers::stanza_error::StanzaError;
use tokio_xmpp::xmlstream::{FallibleStreamElement, ReadError};

use super::connection::{StanzaStream, stanza_in};
use super::pending::PendingMessages;
use super::rooms::NewRoom;
use crate::{Outcome, Replies};

/// XML forbids these characters.
const NON_CHARACTERS: [char; 2] = ['\u{FFFE}', '\u{FFFF}'];

pub(super) struct OutgoingMessage {
    pub id: String,
    pub to: BareJid,
    pub is_room: bool,
    pub text: String,
    pub outcome_sender: oneshot::Sender<Outcome>,
}

pub(super) struct XmppSession<'a> {
    stream: StanzaStream,
    nickname: &'a str,
    /// These rooms were written to. They outlive the session, so that the next enters them again.
    rooms: &'a mut HashSet<BareJid>,
    new_rooms: HashMap<BareJid, NewRoom>,
    replies: &'a dyn Replies,
    pending: PendingMessages,
}

impl<'a> XmppSession<'a> {
    pub fn new(
        stream: StanzaStream,
        nickname: &'a str,
        rooms: &'a mut HashSet<BareJid>,
        replies: &'a dyn Replies,
    ) -> Self {
        Self {
            stream,
            nickname,
            rooms,
            new_rooms: HashMap::new(),
            replies,
            pending: PendingMessages::default(),
        }
    }

    /// Runs until the connection is lost.
    pub async fn run(mut self, queue: &mut mpsc::Receiver<OutgoingMessage>) -> io::Result<()> {
        self.stream.send(&Presence::available()).await?;
        for room in self.rooms.clone() {
            self.enter_room(&room).await?;
        }

        loop {
            tokio::select! {
                Some(outgoing) = queue.recv() => self.deliver(outgoing).await?,
                incoming = self.stream.next() => match incoming {
                    Some(Ok(element)) => self.receive_element(element).await?,
                    Some(Err(ReadError::SoftTimeout)) => self.ping_own_server().await?,
                    Some(Err(ReadError::ParseError(_))) => {}
                    Some(Err(ReadError::HardError(error))) => return Err(error),
                    Some(Err(ReadError::StreamFooterReceived)) | None => return Ok(()),
                },
            }
        }
    }

    async fn receive_element(&mut self, element: FallibleStreamElement) -> io::Result<()> {
        match stanza_in(element) {
            Some(stanza) => self.receive(stanza).await,
            None => Ok(()),
        }
    }

    async fn deliver(&mut self, outgoing: OutgoingMessage) -> io::Result<()> {
        self.pending.forget_abandoned();
        if outgoing.outcome_sender.is_closed() {
            return Ok(());
        }

        let id = outgoing.id;
        let to = outgoing.to;
        if outgoing.is_room && self.rooms.insert(to.clone()) {
            self.enter_room(&to).await?;
        }

        let mut message = text_message(to.clone().into(), outgoing.is_room, &outgoing.text);
        message.id = Some(message::Id(id.clone()));
        self.stream.send(&message).await?;
        self.ping(&id, &to).await?;
        self.pending.add(id, to, outgoing.outcome_sender);
        Ok(())
    }

    async fn ping(&mut self, id: &str, to: &BareJid) -> io::Result<()> {
        let ping = Iq::from_get(id, Ping).with_to(to.clone().into());
        self.stream.send(&ping).await
    }

    /// The answer keeps a quiet connection from timing out.
    async fn ping_own_server(&mut self) -> io::Result<()> {
        self.stream.send(&Iq::from_get("alive", Ping)).await
    }
}

fn text_message(to: Jid, is_room: bool, text: &str) -> Message {
    let message = if is_room {
        Message::groupchat(to)
    } else {
        Message::chat(to)
    };
    message.with_body(Lang::default(), text.replace(NON_CHARACTERS, ""))
}

fn error_among(payloads: Vec<Element>) -> Option<StanzaError> {
    payloads
        .into_iter()
        .find_map(|payload| StanzaError::try_from(payload).ok())
}

fn describe_error(error: &StanzaError) -> String {
    let condition = &error.defined_condition;
    match error.texts.values().next() {
        Some(text) => format!("{condition:?} ({text})"),
        None => format!("{condition:?}"),
    }
}
