//! The stanzas of rooms (XEP-0045).
//!
//! Whoever enters a room that does not exist makes it, and it stays locked to all others until its
//! maker accepts a configuration.

use tokio_xmpp::jid::BareJid;
use tokio_xmpp::minidom::Element;
use tokio_xmpp::parsers::data_forms::{DataForm, DataFormType};
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::muc::muc::History;
use tokio_xmpp::parsers::muc::user::Status;
use tokio_xmpp::parsers::muc::{Muc, MucUser};
use tokio_xmpp::parsers::presence::Presence;

const MUC_OWNER: &str = "http://jabber.org/protocol/muc#owner";
/// Every request to unlock a room has this id, and the answer's sender tells them apart.
pub(super) const UNLOCK_ID: &str = "unlock";

/// The state of a room that xsieve has made, which is kept until a delivery has told its owner.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NewRoom {
    Locked,
    Unlocked,
}

/// Gives `None` if the nickname cannot be part of an address.
pub(super) fn entering(room: &BareJid, nickname: &str) -> Option<Presence> {
    let occupant = room.with_resource_str(nickname).ok()?;
    // Old messages must not be taken for new acknowledgements.
    let join = Muc::new().with_history(History::new().with_maxchars(0));
    Some(Presence::available().with_to(occupant).with_payload(join))
}

pub(super) fn leaving(room: &BareJid, nickname: &str) -> Option<Presence> {
    let occupant = room.with_resource_str(nickname).ok()?;
    Some(Presence::unavailable().with_to(occupant))
}

/// An empty form accepts the server's defaults.
pub(super) fn unlocking(room: &BareJid) -> Iq {
    let form = DataForm {
        type_: DataFormType::Submit,
        title: None,
        instructions: None,
        fields: Vec::new(),
    };
    let payload = Element::builder("query", MUC_OWNER)
        .append(Element::from(form))
        .build();
    Iq::Set {
        id: UNLOCK_ID.into(),
        from: None,
        to: Some(room.clone().into()),
        payload,
    }
}

/// Says whether the room reports that it was made by being entered.
pub(super) fn tells_of_creation(presence: &Presence) -> bool {
    let mut details = presence
        .payloads
        .iter()
        .filter_map(|payload| MucUser::try_from(payload.clone()).ok());
    details.any(|detail| detail.status.contains(&Status::RoomHasBeenCreated))
}
