//! Entering rooms, opening those that xsieve made by entering, and being put out of them.

use std::io;

use futures_util::SinkExt;
use tokio_xmpp::jid::BareJid;
use tokio_xmpp::parsers::presence::{self, Presence};
use tokio_xmpp::parsers::stanza_error::StanzaError;

use super::{XmppSession, describe_error, error_among};
use crate::Outcome;
use crate::xmpp::rooms::{self, NewRoom};

impl XmppSession<'_> {
    pub(super) async fn enter_room(&mut self, room: &BareJid) -> io::Result<()> {
        match rooms::entering(room, self.nickname) {
            Some(presence) => self.stream.send(&presence).await,
            None => Ok(()),
        }
    }

    async fn leave_room(&mut self, room: &BareJid) -> io::Result<()> {
        match rooms::leaving(room, self.nickname) {
            Some(presence) => self.stream.send(&presence).await,
            None => Ok(()),
        }
    }

    /// Only what a room says of xsieve itself matters.
    pub(super) async fn receive_room_presence(&mut self, presence: Presence) -> io::Result<()> {
        let Some(from) = &presence.from else {
            return Ok(());
        };
        let room = from.to_bare();
        if !self.rooms.contains(&room) {
            return Ok(());
        }

        let occupant = from.resource().map(|nickname| nickname.as_str());
        let is_about_us = occupant == Some(self.nickname);
        match presence.type_ {
            presence::Type::Error if is_about_us => {
                let reason = match error_among(presence.payloads) {
                    Some(error) => describe_error(&error),
                    None => "it gave no reason".into(),
                };
                self.give_up_room(&room, &format!("cannot enter the room: {reason}"));
            }
            presence::Type::Unavailable if is_about_us => {
                self.give_up_room(&room, "xsieve was put out of the room");
            }
            presence::Type::None if rooms::tells_of_creation(&presence) => {
                self.stream.send(&rooms::unlocking(&room)).await?;
                self.new_rooms.insert(room, NewRoom::Locked);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) async fn room_unlocked(&mut self, room: BareJid) -> io::Result<()> {
        let Some(state) = self.new_rooms.get_mut(&room) else {
            return Ok(());
        };
        *state = NewRoom::Unlocked;
        tracing::info!("made the Jabber room {room}, which did not exist");

        for id in self.pending.ids_sent_to(&room) {
            self.ping(&id, &room).await?;
        }
        Ok(())
    }

    pub(super) async fn room_stays_locked(
        &mut self,
        room: BareJid,
        error: &StanzaError,
    ) -> io::Result<()> {
        if !self.new_rooms.contains_key(&room) {
            return Ok(());
        }
        let reason = describe_error(error);
        let cause = format!("the room does not exist, and xsieve cannot open it: {reason}");
        self.give_up_room(&room, &cause);

        // Leaving ends the locked room, so that someone else can make it.
        self.leave_room(&room).await
    }

    /// The room's messages are tried again, and the next attempt enters the room anew.
    fn give_up_room(&mut self, room: &BareJid, cause: &str) {
        self.rooms.remove(room);
        self.new_rooms.remove(room);
        for id in self.pending.ids_sent_to(room) {
            let outcome = Outcome::Retry(cause.into(), None);
            self.pending.conclude(&id, None, outcome);
        }
    }
}
