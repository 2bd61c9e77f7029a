//! One live connection: sends messages, learns what became of them, and passes on replies.
//!
//! The server having a message is not delivery. Each message is followed by a ping to the same
//! address, which takes the same route; a bounce comes before the ping's answer, so an answer with
//! no bounce means that it arrived.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio_xmpp::Stanza;
use tokio_xmpp::jid::{BareJid, Jid};
use tokio_xmpp::minidom::Element;
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::message::{Lang, Message, MessageType};
use tokio_xmpp::parsers::ping::Ping;
use tokio_xmpp::parsers::presence::{self, Presence};
use tokio_xmpp::parsers::stanza_error::{DefinedCondition, ErrorType, StanzaError};
use tokio_xmpp::parsers::{message, ns};
use tokio_xmpp::xmlstream::{FallibleStreamElement, ReadError, XmppStreamElement};

use super::connection::Stream;
use super::rooms::{self, NewRoom};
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
    pub new_rooms: HashMap<BareJid, NewRoom>,
    pub replies: &'a Arc<dyn Replies>,
    pub pending: HashMap<String, (BareJid, oneshot::Sender<Outcome>)>,
}

fn error_among(payloads: Vec<Element>) -> Option<StanzaError> {
    payloads
        .into_iter()
        .find_map(|payload| StanzaError::try_from(payload).ok())
}

fn describe(error: &StanzaError) -> String {
    let text = error
        .texts
        .values()
        .next()
        .map(|text| format!(" ({text})"))
        .unwrap_or_default();
    format!("{:?}{text}", error.defined_condition)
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
        let Some(presence) = rooms::entering(room, self.nickname) else {
            return Ok(());
        };
        self.stream.send(&presence).await
    }

    async fn say(
        &mut self,
        to: Jid,
        is_room: bool,
        id: Option<String>,
        text: String,
    ) -> std::io::Result<()> {
        let mut message = if is_room {
            Message::groupchat(to)
        } else {
            Message::chat(to)
        };
        message.id = id.map(message::Id);
        self.stream
            .send(&message.with_body(Lang::default(), text.replace(['\u{FFFE}', '\u{FFFF}'], "")))
            .await
    }

    async fn ping(&mut self, id: &str, to: &BareJid) -> std::io::Result<()> {
        self.stream
            .send(&Iq::from_get(id, Ping).with_to(to.clone().into()))
            .await
    }

    async fn deliver(
        &mut self,
        Outgoing {
            id,
            to,
            is_room,
            text,
            outcome,
        }: Outgoing,
    ) -> std::io::Result<()> {
        self.pending.retain(|_, (_, waiting)| !waiting.is_closed());
        if outcome.is_closed() {
            return Ok(());
        }
        if is_room && self.rooms.insert(to.clone()) {
            self.enter(&to).await?;
        }
        self.say(to.clone().into(), is_room, Some(id.clone()), text)
            .await?;
        self.ping(&id, &to).await?;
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
            Stanza::Iq(Iq::Result {
                id,
                from: Some(from),
                ..
            }) if id == rooms::UNLOCK_ID => {
                self.unlocked(from.to_bare()).await?;
            }
            Stanza::Iq(Iq::Error {
                id,
                from: Some(from),
                error,
                ..
            }) if id == rooms::UNLOCK_ID => {
                self.not_unlocked(from.to_bare(), &error).await?;
            }
            Stanza::Iq(Iq::Result { id, from, .. } | Iq::Error { id, from, .. }) => {
                self.arrived(&id, from.as_ref())
            }
            Stanza::Iq(
                Iq::Get {
                    id, from, payload, ..
                }
                | Iq::Set {
                    id, from, payload, ..
                },
            ) => {
                let unknown = StanzaError::new(
                    ErrorType::Cancel,
                    DefinedCondition::ServiceUnavailable,
                    "en",
                    "",
                );
                let answer = match payload.is("ping", ns::PING) {
                    true => Iq::Result {
                        id,
                        from: None,
                        to: from,
                        payload: None,
                    },
                    false => Iq::Error {
                        id,
                        from: None,
                        to: from,
                        error: unknown,
                        payload: None,
                    },
                };
                self.stream.send(&answer).await?;
            }
            Stanza::Presence(Presence {
                type_: presence::Type::Subscribe,
                from: Some(from),
                ..
            }) => {
                self.stream
                    .send(&Presence::new(presence::Type::Subscribed).with_to(from))
                    .await?;
            }
            Stanza::Presence(presence) => self.heard_from_room(presence).await?,
            Stanza::Message(message) if message.type_ == MessageType::Error => {
                self.bounced(message)
            }
            Stanza::Message(message) => self.answer(message).await?,
        }
        Ok(())
    }

    /// The ping after a message was answered.
    fn arrived(&mut self, id: &str, from: Option<&Jid>) {
        let Some((to, _)) = self.pending.get(id) else {
            return;
        };
        let to = to.clone();
        let reply = match self.new_rooms.get(&to) {
            // Nobody else could read it yet. The room is pinged again once it is open.
            Some(NewRoom::Locked) => return,
            Some(NewRoom::Unlocked) => {
                "the room did not exist, so xsieve made it; check its address"
            }
            None => "the recipient's server took it",
        };
        self.new_rooms.remove(&to);
        self.conclude(id, from, Outcome::Delivered(reply.into()));
    }

    fn pending_ids(&self, address: &BareJid) -> Vec<String> {
        self.pending
            .iter()
            .filter(|(_, (to, _))| to == address)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// The room is entered anew at the next attempt.
    fn give_up_room(&mut self, room: &BareJid, cause: &str) {
        self.rooms.remove(room);
        self.new_rooms.remove(room);
        for id in self.pending_ids(room) {
            self.conclude(&id, None, Outcome::Retry(cause.into(), None));
        }
    }

    /// Only what a room says of xsieve itself matters.
    async fn heard_from_room(&mut self, presence: Presence) -> std::io::Result<()> {
        let Some(from) = &presence.from else {
            return Ok(());
        };
        let room = from.to_bare();
        if !self.rooms.contains(&room) {
            return Ok(());
        }
        let is_about_us = from
            .resource()
            .is_some_and(|resource| resource.as_str() == self.nickname);
        match presence.type_ {
            presence::Type::Error if is_about_us => {
                let reason = error_among(presence.payloads)
                    .map_or("it gave no reason".into(), |error| describe(&error));
                self.give_up_room(&room, &format!("cannot enter the room: {reason}"));
            }
            presence::Type::Unavailable if is_about_us => {
                self.give_up_room(&room, "xsieve was put out of the room")
            }
            presence::Type::None if rooms::tells_of_creation(&presence) => {
                self.stream.send(&rooms::unlocking(&room)).await?;
                self.new_rooms.insert(room, NewRoom::Locked);
            }
            _ => {}
        }
        Ok(())
    }

    async fn unlocked(&mut self, room: BareJid) -> std::io::Result<()> {
        let Some(state) = self.new_rooms.get_mut(&room) else {
            return Ok(());
        };
        *state = NewRoom::Unlocked;
        tracing::info!("made the Jabber room {room}, which did not exist");
        for id in self.pending_ids(&room) {
            self.ping(&id, &room).await?;
        }
        Ok(())
    }

    /// Leaving ends the locked room, so that someone else can make it.
    async fn not_unlocked(&mut self, room: BareJid, error: &StanzaError) -> std::io::Result<()> {
        if !self.new_rooms.contains_key(&room) {
            return Ok(());
        }
        self.give_up_room(
            &room,
            &format!(
                "the room does not exist, and xsieve cannot open it: {}",
                describe(error)
            ),
        );
        let Some(presence) = rooms::leaving(&room, self.nickname) else {
            return Ok(());
        };
        self.stream.send(&presence).await
    }

    fn bounced(&mut self, message: Message) {
        let Some((error, id)) = error_among(message.payloads).zip(message.id) else {
            return;
        };
        let was_a_room = message
            .from
            .as_ref()
            .is_some_and(|from| self.rooms.remove(&from.to_bare()));
        let cause = format!("the message bounced: {}", describe(&error));
        // A room that has forgotten us is entered again at the next attempt.
        let may_pass = was_a_room
            || error.type_ == ErrorType::Wait
            || error.defined_condition == DefinedCondition::RemoteServerNotFound;
        self.conclude(
            &id.0,
            message.from.as_ref(),
            if may_pass {
                Outcome::Retry(cause, None)
            } else {
                Outcome::Rejected(cause)
            },
        );
    }

    async fn answer(&mut self, message: Message) -> std::io::Result<()> {
        let Some((from, text)) = message.from.as_ref().zip(message.bodies.values().next()) else {
            return Ok(());
        };
        let (address, is_room) = (from.to_bare(), message.type_ == MessageType::Groupchat);
        let speaker = from
            .resource()
            .map(|nickname| nickname.as_str())
            .filter(|_| self.rooms.contains(&address));
        if speaker == Some(self.nickname) {
            return Ok(());
        }
        match self
            .replies
            .heard("xmpp", address.as_str(), speaker, text)
            .await
        {
            Some(answer) => {
                self.say(
                    if is_room {
                        address.into()
                    } else {
                        from.clone()
                    },
                    is_room,
                    None,
                    answer,
                )
                .await
            }
            None => Ok(()),
        }
    }
}
