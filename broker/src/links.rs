//! Signed links in messages, which act without a login. Looking at one changes nothing, as mail
//! scanners follow them.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::catalog::{Catalog, Channel, Entity};
use crate::reports::Content;
use crate::store::codec::unpack;
use crate::store::sql;
use crate::{
    AckRequest, AlertId, AlertInfo, Broker, Caller, ChannelId, DeliveryId, Error, Result, UserId,
};

const SIGNATURE_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub enum LinkAction {
    /// This and the next hold only for the address that the link was sent to, by its fingerprint.
    Confirm(ChannelId, i64),
    Unsubscribe(ChannelId, i64),
    Acknowledge(UserId, AlertId),
    AcknowledgeReport(UserId, DeliveryId),
}

impl LinkAction {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Confirm(..) => "confirm",
            Self::Unsubscribe(..) => "unsubscribe",
            Self::Acknowledge(..) | Self::AcknowledgeReport(..) => "acknowledge",
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        let (kind, first, second) = match self {
            Self::Confirm(channel, address) => (b'c', channel.0, address),
            Self::Unsubscribe(channel, address) => (b'u', channel.0, address),
            Self::Acknowledge(user, alert) => (b'a', user.0, alert.0),
            Self::AcknowledgeReport(user, delivery) => (b'r', user.0, delivery.0),
        };
        [&[kind][..], &first.to_be_bytes(), &second.to_be_bytes()].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (kind, numbers) = bytes.split_first()?;
        let (first, second) = (
            i64::from_be_bytes(*numbers.first_chunk()?),
            i64::from_be_bytes(*numbers.last_chunk()?),
        );
        match kind {
            b'c' => Some(Self::Confirm(ChannelId(first), second)),
            b'u' => Some(Self::Unsubscribe(ChannelId(first), second)),
            b'a' => Some(Self::Acknowledge(UserId(first), AlertId(second))),
            b'r' => Some(Self::AcknowledgeReport(UserId(first), DeliveryId(second))),
            _ => None,
        }
    }
}

fn dead_link() -> Error {
    Error::not_found("such link; it may be cut short, or what it was for is gone")
}

/// The channel, while it still has the address that a link was sent to.
fn addressed(catalog: &Catalog, id: ChannelId, address: i64) -> Result<&Channel> {
    catalog
        .channels
        .get(&id)
        .map(|own| &**own)
        .filter(|own| own.address_fingerprint() == address)
        .ok_or_else(dead_link)
}

impl Broker {
    fn signer(&self, payload: &[u8]) -> Option<Hmac<Sha256>> {
        Hmac::new_from_slice(self.link_key.as_bytes())
            .ok()
            .map(|mac: Hmac<Sha256>| mac.chain_update(payload))
    }

    pub(crate) fn link(&self, action: &LinkAction) -> String {
        let mut bytes = action.to_bytes();
        bytes.extend(
            self.signer(&bytes)
                .into_iter()
                .flat_map(|mac| mac.finalize().into_bytes())
                .take(SIGNATURE_BYTES),
        );
        format!(
            "{}/links/{}/{}",
            self.settings.public_url,
            action.verb(),
            BASE64.encode(bytes)
        )
    }

    /// What a link would do, and to what, in words.
    pub async fn read_link(&self, token: &str) -> Result<(LinkAction, String)> {
        let bytes = BASE64.decode(token).unwrap_or_default();
        let (payload, signature) = bytes
            .split_last_chunk::<SIGNATURE_BYTES>()
            .ok_or_else(dead_link)?;
        let is_genuine = self
            .signer(payload)
            .is_some_and(|mac| mac.verify_truncated_left(signature).is_ok());
        let action = LinkAction::from_bytes(payload)
            .filter(|_| is_genuine)
            .ok_or_else(dead_link)?;
        let catalog = self.catalog().await?;
        let subject = match action {
            LinkAction::Confirm(id, address) | LinkAction::Unsubscribe(id, address) => {
                let channel = addressed(&catalog, id, address)?;
                format!(
                    "{}, for the user {}",
                    channel.spec.address,
                    catalog.users.get(&channel.user).ok_or_else(dead_link)?.name
                )
            }
            LinkAction::Acknowledge(user, alert) => {
                let alert = self.alert(&self.caller(user).await?, alert).await?;
                format!(
                    "{}: {}",
                    alert.subscription.name,
                    alert.key.unwrap_or(alert.view)
                )
            }
            LinkAction::AcknowledgeReport(_, delivery) => {
                format!(
                    "the {} alerts of that report",
                    self.alerts_in(delivery).await?.len()
                )
            }
        };
        Ok((action, subject))
    }

    /// Does what a link is for. Returns how many things it changed; an ended or acknowledged alert
    /// is not one.
    pub async fn follow_link(&self, token: &str, comment: Option<String>) -> Result<u64> {
        let request = AckRequest {
            comment,
            expire_after: None,
        };
        match self.read_link(token).await?.0 {
            LinkAction::Confirm(id, address) => {
                self.change(move |edit| {
                    let channel = addressed(edit, id, address)?;
                    edit.put(Entity::Channel(Channel {
                        verified: true,
                        confirmed: true,
                        ..Channel::clone(channel)
                    }))
                    .map(|()| 1)
                })
                .await
            }
            LinkAction::Unsubscribe(id, _) => self
                .disable_channel(id, "its unsubscribe link was used".into())
                .await
                .map(|()| 1),
            LinkAction::Acknowledge(user, alert) => {
                self.acknowledge_these(&self.caller(user).await?, &[alert], &request)
                    .await
            }
            LinkAction::AcknowledgeReport(user, delivery) => {
                self.acknowledge_these(
                    &self.caller(user).await?,
                    &self.alerts_in(delivery).await?,
                    &request,
                )
                .await
            }
        }
    }

    /// The alerts that a link is about and that are still open, with their acknowledgements.
    pub async fn open_alerts_of_link(&self, token: &str) -> Result<Vec<AlertInfo>> {
        let (user, ids) = match self.read_link(token).await?.0 {
            LinkAction::Acknowledge(user, alert) => (user, vec![alert]),
            LinkAction::AcknowledgeReport(user, delivery) => {
                (user, self.alerts_in(delivery).await?)
            }
            LinkAction::Confirm(..) | LinkAction::Unsubscribe(..) => return Ok(Vec::new()),
        };
        self.open_among(&self.caller(user).await?, &ids).await
    }

    async fn alerts_in(&self, delivery: DeliveryId) -> Result<Vec<AlertId>> {
        let row = self
            .store
            .row(sql!("SELECT body FROM deliveries WHERE id = ?", delivery))
            .await?
            .ok_or_else(dead_link)?;
        Ok(unpack::<Content>(&row.bytes(0)?)?
            .alerts()
            .filter(|alert| alert.2.is_open())
            .map(|alert| alert.1)
            .collect())
    }

    pub(crate) async fn caller(&self, user: UserId) -> Result<Caller> {
        self.catalog()
            .await?
            .users
            .get(&user)
            .cloned()
            .map(Caller)
            .ok_or_else(|| user.not_found())
    }
}
