//! Channels: the addresses that a user's or a team's reports go to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::stored_forms::StoredChannel;
use super::{Owner, Policy};
use crate::{ChannelId, Error, Result, Severity, Time, UserId};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelSpec {
    /// Such as `email` or `webhook`. An unknown kind is refused with a list of those that are set up.
    pub kind: String,
    /// A feed needs none.
    #[serde(default)]
    pub address: String,
    pub name: Option<String>,
    /// The team that owns it, instead of the user. Any member can change it, and it serves the
    /// team's subscriptions.
    pub team: Option<String>,
    /// One of its kind's formats, such as `slack` for a webhook.
    pub format: Option<String>,
    /// What a service knows you by, such as PagerDuty's integration key. It is shown as `(hidden)`.
    pub token: Option<String>,
    /// A webhook sends these with every call. Each value is shown as `(hidden)`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// A template for the body of a webhook's calls, in place of a format.
    pub body: Option<String>,
    /// The media type of `body`, for which its values are escaped. It is JSON by default.
    pub content_type: Option<String>,
    /// Beyond this many items, a report gives counts and a link.
    pub max_items: Option<u32>,
    /// Whether a webhook's items carry their events; they do by default.
    pub events: Option<bool>,
    /// It hears of an alert only once that is at least this severe, and from then on to its end.
    pub min_severity: Option<Severity>,
    /// Tell this one while you are on call. If none of yours has this, your usual ones are told.
    #[serde(default)]
    pub on_call: bool,
    #[serde(default)]
    pub disabled: bool,
}

/// This stands in for a secret wherever a channel is shown, and in an edit it keeps the secret.
pub const HIDDEN: &str = "(hidden)";

/// A URL is often a secret, and an email address is none.
pub fn is_secret_address(address: &str) -> bool {
    address.contains("://")
}

impl ChannelSpec {
    /// Whether both send the same news in the same way to one address. A feed has no address.
    pub fn duplicates(&self, other: &Self) -> bool {
        let has_same_address = if is_secret_address(&self.address) {
            self.address == other.address
        } else {
            self.address.eq_ignore_ascii_case(&other.address)
        };
        let least_severity = |spec: &Self| spec.min_severity.unwrap_or(Severity::Info);
        !self.address.is_empty()
            && has_same_address
            && self.kind == other.kind
            && self.format == other.format
            && self.token == other.token
            && self.headers == other.headers
            && self.body == other.body
            && least_severity(self) == least_severity(other)
    }

    pub fn with_secrets_hidden(mut self) -> Self {
        for secret in self.token.iter_mut().chain(self.headers.values_mut()) {
            *secret = HIDDEN.into();
        }
        self
    }

    /// Takes an edit of `before` with its secrets hidden, and puts back those that were left alone.
    pub fn with_secrets_of(mut self, before: &Self) -> Result<Self> {
        let is_moved = !before.address.is_empty() && self.address.trim() != before.address;
        let has_new_body = self.body != before.body && !before.address.is_empty();
        let restore = |field: &str, secret: &mut String, former: Option<&String>| {
            if secret != HIDDEN {
                return Ok(());
            }
            // Whoever may edit a channel could otherwise have its secrets sent to them.
            if is_moved {
                return Err(Error::invalid_field(
                    field,
                    "give it again, as the address is new",
                ));
            }
            if has_new_body && field == "token" {
                return Err(Error::invalid_field(
                    field,
                    "give it again, as a new body could show it",
                ));
            }
            let former =
                former.ok_or_else(|| Error::invalid_field(field, "give the secret itself"))?;
            secret.clone_from(former);
            Ok(())
        };

        if let Some(token) = &mut self.token {
            restore("token", token, before.token.as_ref())?;
        }
        for (name, value) in &mut self.headers {
            restore("headers", value, before.headers.get(name))?;
        }
        Ok(self)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Channel {
    pub id: ChannelId,
    #[serde(rename = "user")]
    pub owner: Owner,
    #[serde(with = "StoredChannel")]
    pub spec: ChannelSpec,
    pub verified: bool,
    /// Its confirmation link was followed, which an administrator's channels do not need.
    pub confirmed: bool,
    /// The setting `accounts.email` gives the address, so its user cannot change or delete it.
    #[serde(default)]
    pub is_site_address: bool,
    /// It is told who has acknowledged an alert, as a team's room or a pager must know.
    #[serde(default)]
    pub hears_acknowledgements: bool,
    /// It is a pager, which keeps an alert open until it is told the end.
    #[serde(default)]
    pub keeps_incidents: bool,
    /// Why the broker disabled it, if it did.
    pub disabled_because: Option<String>,
    /// The secret signs what is sent, or is part of the link by which reports are fetched.
    pub secret: Option<String>,
    /// The former secret, and until when it signs too.
    pub retiring: Option<(String, Time)>,
    /// This is present if the channel was made for a consumer's subscription.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumer: Option<Consumer>,
    pub created_at: Time,
}

impl Channel {
    /// This is stored as `disabled_because`, so it must not change.
    pub const UNSUBSCRIBED: &str = "its unsubscribe link was used";

    /// Whoever reads the address has asked for no more, and need not be the channel's user.
    pub fn has_unsubscribed(&self) -> bool {
        self.disabled_because.as_deref() == Some(Self::UNSUBSCRIBED)
    }

    pub fn is_usable(&self) -> bool {
        self.verified && !self.spec.disabled
    }

    pub fn min_severity(&self) -> Severity {
        self.spec.min_severity.unwrap_or(Severity::Info)
    }

    /// Whether any alert of such a subscription can be severe enough for it.
    pub fn can_take_alerts_of(&self, policy: &Policy) -> bool {
        self.min_severity() <= policy.highest_severity()
    }

    /// The empty format is the default of its kind.
    pub fn format(&self) -> &str {
        self.spec.format.as_deref().unwrap_or_default()
    }

    /// Such a channel gets each record by itself, and no reports.
    pub fn is_for_consumer(&self) -> bool {
        self.consumer.is_some()
    }

    /// Gives `None` for a team's channel.
    pub fn user(&self) -> Option<UserId> {
        match self.owner {
            Owner::User(user) => Some(user),
            Owner::Team(_) => None,
        }
    }

    /// A signed link holds only for the address that it was sent to, which it knows by this.
    pub fn address_fingerprint(&self) -> i64 {
        let digest = Sha256::digest(&self.spec.address);
        digest.first_chunk().copied().map_or(0, i64::from_be_bytes)
    }
}

/// What a consumer asked for when it subscribed. It gets each record by itself, instead of
/// reports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Consumer {
    /// The record is sent bare, with no wrapper around it.
    pub is_raw: bool,
    /// The consumer wants this XML in each message's header.
    pub parameters: String,
}
