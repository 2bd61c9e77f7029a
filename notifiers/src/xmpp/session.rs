//! One live connection: sends messages, learns what became of them, and passes on replies.
//!
//! The server having a message is not delivery. Each message is followed by a ping to the same address, which takes
//! the same route; a bounce comes before the ping's answer, so an answer with no bounce means that it arrived.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio_xmpp::Stanza;
use tokio_xmpp::jid::{BareJid, Jid};
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::message::{Lang, Message, MessageType};
use tokio_xmpp::parsers::muc::Muc;
use tokio_xmpp::parsers::muc::muc::History;
use tokio_xmpp::parsers::ping::Ping;
use tokio_xmpp::parsers::presence::{self, Presence};
use tokio_xmpp::parsers::stanza_error::{DefinedCondition, ErrorType, StanzaError};
use tokio_xmpp::parsers::{message, ns};
use tokio_xmpp::xmlstream::{FallibleStreamElement, ReadError, XmppStreamElement};

use super::connection::Stream;
use crate::{Outcome, Replies};

pub(super) struct Outgoing {
    pub id: String,
    pub to: BareJid,
    pub is_room: bool,
    pub text: String,
    pub outcome: oneshot::Sender<Outcome>,
}

pub(super) struct Session<'a> {
    pub stream: Stream,
    pub nickname: &'a str,
    /// The rooms that were written to, which are entered again after a reconnection.
    pub rooms: &'a mut HashSet<BareJid>,
    pub replies: &'a Arc<dyn Replies>,
    pub pending: HashMap<String, (BareJid, oneshot::Sender<Outcome>)>,
}

impl Session<'_> {
    /// Runs until the connection is lost.
    pub async fn run(mut self, queue: &mut mpsc::Receiver<Outgoing>) -> std::io::Result<()> {
        self.stream.send(&Presence::available()).await?;
        for room in self.rooms.clone() {
            self.enter(&room).await?;
        }
        loop {
            tokio::select! {
                Some(outgoing) = queue.recv() => self.deliver(outgoing).await?,
                incoming = self.stream.next() => match incoming {
                    Some(Ok(FallibleStreamElement::Ok(XmppStreamElement::Stanza(stanza)))) => self.receive(stanza).await?,
                    Some(Err(ReadError::SoftTimeout)) => self.stream.send(&Iq::from_get("alive", Ping)).await?,
                    Some(Ok(_) | Err(ReadError::ParseError(_))) => {}
                    Some(Err(ReadError::HardError(error))) => return Err(error),
                    Some(Err(ReadError::StreamFooterReceived)) | None => return Ok(()),
                },
            }
        }
    }

    async fn enter(&mut self, room: &BareJid) -> std::io::Result<()> {
        let Ok(occupant) = room.with_resource_str(self.nickname) else { return Ok(()) };
        // Old messages must not be taken for new acknowledgements.
        let join = Muc::new().with_history(History::new().with_maxchars(0));
        self.stream.send(&Presence::available().with_to(occupant).with_payload(join)).await
    }

    async fn say(&mut self, to: Jid, is_room: bool, id: Option<String>, text: String) -> std::io::Result<()> {
        let mut message = if is_room { Message::groupchat(to) } else { Message::chat(to) };
        message.id = id.map(message::Id);
        self.stream.send(&message.with_body(Lang::default(), text.replace(['\u{FFFE}', '\u{FFFF}'], ""))).await
    }

    async fn deliver(&mut self, Outgoing { id, to, is_room, text, outcome }: Outgoing) -> std::io::Result<()> {
        self.pending.retain(|_, (_, waiting)| !waiting.is_closed());
        if outcome.is_closed() {
            return Ok(());
        }
        if is_room && self.rooms.insert(to.clone()) {
            self.enter(&to).await?;
        }
        self.say(to.clone().into(), is_room, Some(id.clone()), text).await?;
        self.stream.send(&Iq::from_get(id.clone(), Ping).with_to(to.clone().into())).await?;
        self.pending.insert(id, (to, outcome));
        Ok(())
    }

    /// Only the address that was written to can say what became of a message.
    fn conclude(&mut self, id: &str, from: Option<&Jid>, outcome: Outcome) {
        let is_its_own = |(to, _): &(BareJid, _)| from.is_none_or(|from| from.to_bare() == *to);
        if self.pending.get(id).is_some_and(is_its_own)
            && let Some((_, waiting)) = self.pending.remove(id)
        {
            let _ = waiting.send(outcome);
        }
    }

    async fn receive(&mut self, stanza: Stanza) -> std::io::Result<()> {
        match stanza {
            Stanza::Iq(Iq::Result { id, from, .. } | Iq::Error { id, from, .. }) => {
                self.conclude(&id, from.as_ref(), Outcome::Delivered("the recipient's server took it".into()));
            }
            Stanza::Iq(Iq::Get { id, from, payload, .. } | Iq::Set { id, from, payload, .. }) => {
                let unknown = StanzaError::new(ErrorType::Cancel, DefinedCondition::ServiceUnavailable, "en", "");
                let answer = match payload.is("ping", ns::PING) {
                    true => Iq::Result { id, from: None, to: from, payload: None },
                    false => Iq::Error { id, from: None, to: from, error: unknown, payload: None },
                };
                self.stream.send(&answer).await?;
            }
            Stanza::Presence(Presence { type_: presence::Type::Subscribe, from: Some(from), .. }) => {
                self.stream.send(&Presence::new(presence::Type::Subscribed).with_to(from)).await?;
            }
            Stanza::Presence(Presence {
                type_: presence::Type::Error | presence::Type::Unavailable,
                from: Some(from),
                ..
            }) if from.resource().is_some_and(|resource| resource.as_str() == self.nickname) => {
                self.rooms.remove(&from.to_bare());
            }
            Stanza::Presence(_) => {}
            Stanza::Message(message) if message.type_ == MessageType::Error => self.bounced(message),
            Stanza::Message(message) => self.answer(message).await?,
        }
        Ok(())
    }

    fn bounced(&mut self, message: Message) {
        let error = message.payloads.into_iter().find_map(|payload| StanzaError::try_from(payload).ok());
        let Some((error, id)) = error.zip(message.id) else { return };
        let was_a_room = message.from.as_ref().is_some_and(|from| self.rooms.remove(&from.to_bare()));
        let text = error.texts.values().next().map(|text| format!(" ({text})")).unwrap_or_default();
        let cause = format!("the message bounced: {:?}{text}", error.defined_condition);
        // A room that has forgotten us is entered again at the next attempt.
        let may_pass = was_a_room
            || error.type_ == ErrorType::Wait
            || error.defined_condition == DefinedCondition::RemoteServerNotFound;
        self.conclude(
            &id.0,
            message.from.as_ref(),
            if may_pass { Outcome::Retry(cause, None) } else { Outcome::Rejected(cause) },
        );
    }

    async fn answer(&mut self, message: Message) -> std::io::Result<()> {
        let Some((from, text)) = message.from.as_ref().zip(message.bodies.values().next()) else { return Ok(()) };
        let (address, is_room) = (from.to_bare(), message.type_ == MessageType::Groupchat);
        let speaker = from.resource().map(|nickname| nickname.as_str()).filter(|_| self.rooms.contains(&address));
        if speaker == Some(self.nickname) {
            return Ok(());
        }
        match self.replies.heard("xmpp", address.as_str(), speaker, text).await {
            Some(answer) => self.say(if is_room { address.into() } else { from.clone() }, is_room, None, answer).await,
            None => Ok(()),
        }
    }
}
