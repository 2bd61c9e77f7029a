//! What the session does with each stanza that it receives.

use std::io;

use futures_util::SinkExt;
use tokio_xmpp::Stanza;
use tokio_xmpp::jid::Jid;
use tokio_xmpp::minidom::Element;
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::message::{Message, MessageType};
use tokio_xmpp::parsers::ns;
use tokio_xmpp::parsers::presence::{self, Presence};
use tokio_xmpp::parsers::stanza_error::{DefinedCondition, ErrorType, StanzaError};

use super::{XmppSession, describe_error, error_among, text_message};
use crate::Outcome;
use crate::xmpp::rooms::{NewRoom, UNLOCK_ID};

impl XmppSession<'_> {
    pub(super) async fn receive(&mut self, stanza: Stanza) -> io::Result<()> {
        match stanza {
            Stanza::Iq(iq) => self.receive_iq(iq).await,
            Stanza::Presence(presence) => self.receive_presence(presence).await,
            Stanza::Message(message) if message.type_ == MessageType::Error => {
                self.receive_bounce(message);
                Ok(())
            }
            Stanza::Message(message) => self.receive_text(message).await,
        }
    }

    async fn receive_iq(&mut self, iq: Iq) -> io::Result<()> {
        match iq {
            Iq::Result {
                id,
                from: Some(room),
                ..
            } if id == UNLOCK_ID => self.room_unlocked(room.to_bare()).await,
            Iq::Error {
                id,
                from: Some(room),
                error,
                ..
            } if id == UNLOCK_ID => self.room_stays_locked(room.to_bare(), &error).await,
            // An error answers a ping as well as a result does.
            Iq::Result { id, from, .. } | Iq::Error { id, from, .. } => {
                self.ping_answered(&id, from.as_ref());
                Ok(())
            }
            Iq::Get {
                id, from, payload, ..
            }
            | Iq::Set {
                id, from, payload, ..
            } => self.stream.send(&answer_request(id, from, &payload)).await,
        }
    }

    fn ping_answered(&mut self, id: &str, from: Option<&Jid>) {
        let Some(to) = self.pending.recipient_of(id) else {
            return;
        };
        let reply = match self.new_rooms.get(to) {
            // Nobody else could read the message yet. The room is pinged again once it is open.
            Some(NewRoom::Locked) => return,
            Some(NewRoom::Unlocked) => {
                "the room did not exist, so xsieve made it; check its address"
            }
            None => "the recipient's server took it",
        };

        self.new_rooms.remove(to);
        let outcome = Outcome::Delivered(reply.into());
        self.pending.conclude(id, from, outcome);
    }

    /// Anyone may add xsieve to their contacts.
    async fn receive_presence(&mut self, presence: Presence) -> io::Result<()> {
        if presence.type_ == presence::Type::Subscribe
            && let Some(from) = &presence.from
        {
            let approval = Presence::new(presence::Type::Subscribed).with_to(from.clone());
            return self.stream.send(&approval).await;
        }
        self.receive_room_presence(presence).await
    }

    fn receive_bounce(&mut self, bounce: Message) {
        let Some(id) = bounce.id else {
            return;
        };
        let Some(error) = error_among(bounce.payloads) else {
            return;
        };

        // A room that has forgotten xsieve is entered again at the next attempt.
        let was_a_room = match &bounce.from {
            Some(from) => self.rooms.remove(&from.to_bare()),
            None => false,
        };
        let is_temporary = was_a_room
            || error.type_ == ErrorType::Wait
            || error.defined_condition == DefinedCondition::RemoteServerNotFound;

        let cause = format!("the message bounced: {}", describe_error(&error));
        let outcome = if is_temporary {
            Outcome::Retry(cause, None)
        } else {
            Outcome::Rejected(cause)
        };
        self.pending.conclude(&id.0, bounce.from.as_ref(), outcome);
    }

    /// Passes on what someone wrote, and sends back the answer if there is one.
    async fn receive_text(&mut self, message: Message) -> io::Result<()> {
        let Some(from) = message.from else {
            return Ok(());
        };
        let Some(text) = message.bodies.values().next() else {
            return Ok(());
        };

        let address = from.to_bare();
        let mut speaker = None;
        if self.rooms.contains(&address) {
            speaker = from.resource().map(|nickname| nickname.as_str());
        }
        // A room echoes xsieve's own messages.
        if speaker == Some(self.nickname) {
            return Ok(());
        }

        let heard = self.replies.heard("xmpp", address.as_str(), speaker, text);
        let Some(answer) = heard.await else {
            return Ok(());
        };
        let is_room = message.type_ == MessageType::Groupchat;
        let to = if is_room { address.into() } else { from };
        self.stream.send(&text_message(to, is_room, &answer)).await
    }
}

/// XMPP wants every request answered, and xsieve understands only a ping.
fn answer_request(id: String, asker: Option<Jid>, request: &Element) -> Iq {
    if request.is("ping", ns::PING) {
        return Iq::Result {
            id,
            from: None,
            to: asker,
            payload: None,
        };
    }

    let condition = DefinedCondition::ServiceUnavailable;
    Iq::Error {
        id,
        from: None,
        to: asker,
        error: StanzaError::new(ErrorType::Cancel, condition, "en", ""),
        payload: None,
    }
}
