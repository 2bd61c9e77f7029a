//! Making and checking the links in messages that act without a login.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use xsieve_engine::{
    AlertId, ChannelId, DeliveryId, Error, Result, SubscriptionId, TeamId, UserId,
};
use xsieve_store::tables::nodes;

use super::node::Node;

const SIGNATURE_BYTES: usize = 16;

/// A link about a channel holds only for the address that it was sent to, by its fingerprint.
#[derive(Clone, Copy, Debug)]
pub enum LinkAction {
    Confirm(ChannelId, i64),
    Unsubscribe(ChannelId, i64),
    /// These two have the number of the user or team whose channel was told.
    Acknowledge(i64, AlertId),
    AcknowledgeReport(i64, DeliveryId),
    /// This is for a subscription for owners.
    OptOut(UserId, SubscriptionId),
    /// This one only reads a team's shifts, and is in no message.
    Calendar(UserId, TeamId),
}

impl LinkAction {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Confirm(..) => "confirm",
            Self::Unsubscribe(..) => "unsubscribe",
            Self::Acknowledge(..) | Self::AcknowledgeReport(..) => "acknowledge",
            Self::OptOut(..) => "opt-out",
            Self::Calendar(..) => "calendar",
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        let (kind, first, second) = match self {
            Self::Confirm(channel, address) => (b'c', channel.0, address),
            Self::Unsubscribe(channel, address) => (b'u', channel.0, address),
            Self::Acknowledge(owner, alert) => (b'a', owner, alert.0),
            Self::AcknowledgeReport(owner, delivery) => (b'r', owner, delivery.0),
            Self::OptOut(user, subscription) => (b'o', user.0, subscription.0),
            Self::Calendar(user, team) => (b's', user.0, team.0),
        };
        [&[kind][..], &first.to_be_bytes(), &second.to_be_bytes()].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (kind, numbers) = bytes.split_first()?;
        let first = i64::from_be_bytes(*numbers.first_chunk()?);
        let second = i64::from_be_bytes(*numbers.last_chunk()?);
        match kind {
            b'c' => Some(Self::Confirm(ChannelId(first), second)),
            b'u' => Some(Self::Unsubscribe(ChannelId(first), second)),
            b'a' => Some(Self::Acknowledge(first, AlertId(second))),
            b'r' => Some(Self::AcknowledgeReport(first, DeliveryId(second))),
            b'o' => Some(Self::OptOut(UserId(first), SubscriptionId(second))),
            b's' => Some(Self::Calendar(UserId(first), TeamId(second))),
            _ => None,
        }
    }
}

pub(crate) struct LinkSigner {
    node: Arc<Node>,
    keyed: Hmac<Sha256>,
}

impl LinkSigner {
    /// The key is in the store, so a link holds on every node.
    pub async fn load(node: Arc<Node>) -> Result<Self> {
        let key = nodes::link_key(&node.store).await?;
        let keyed = Hmac::new_from_slice(key.as_bytes()).map_err(Error::internal_from)?;
        Ok(Self { node, keyed })
    }

    pub fn url(&self, action: LinkAction) -> String {
        let public_url = &self.node.settings.public_url;
        format!(
            "{public_url}/links/{}/{}",
            action.verb(),
            self.token(action)
        )
    }

    pub fn token(&self, action: LinkAction) -> String {
        let mut bytes = action.to_bytes();
        let signature = self
            .keyed
            .clone()
            .chain_update(&bytes)
            .finalize()
            .into_bytes();
        bytes.extend(&signature[..SIGNATURE_BYTES]);

        BASE64.encode(bytes)
    }

    /// Gives `None` unless this broker signed the token.
    pub fn verify(&self, token: &str) -> Option<LinkAction> {
        let bytes = BASE64.decode(token).ok()?;
        let (payload, signature) = bytes.split_last_chunk::<SIGNATURE_BYTES>()?;
        let expected = self.keyed.clone().chain_update(payload);
        expected.verify_truncated_left(signature).ok()?;
        LinkAction::from_bytes(payload)
    }
}
