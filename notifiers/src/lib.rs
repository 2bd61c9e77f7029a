//! Internal to xsieve: the channels that carry reports.
//!
//! A channel makes one attempt and says what came of it. Order, retries and the log belong to the
//! broker.

mod callbacks;
mod email;
mod feed;
mod report;
mod text;
mod webhook;
mod wording;
mod xmpp;

use std::sync::Arc;

use async_trait::async_trait;
pub use callbacks::{CallbackSettings, Callbacks};
pub use email::{Email, SmtpSettings};
pub use feed::{Feed, FeedFormat, FeedHead};
pub use report::{AccountEmail, Item, Message, Purpose, Reading, Report};
use serde::Deserialize;
use url::{Position, Url};
pub use webhook::Webhook;
pub use xmpp::{Xmpp, XmppSettings};
pub use xsieve_engine::deliveries::Outcome;
pub use xsieve_engine::{Consumer, Layout, Status, SubscriptionState, WarningKind};
use xsieve_engine::{Error, ErrorKind, Result};

/// One way of telling people. The binary registers each with the broker.
#[async_trait]
pub trait Channel: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// How reports in one of its formats must be arranged. The empty format is the default.
    fn layout(&self, _format: &str) -> Layout {
        match self.capabilities().reach {
            Reach::Callback => Layout::Transitions,
            Reach::Personal | Reach::Fetched => Layout::ForPeople,
        }
    }

    /// How many items a report lists, unless its channel says otherwise.
    fn usual_items(&self, _format: &str) -> u32 {
        self.capabilities().max_items
    }

    /// Whether the items of a report in this format can carry their events.
    fn carries_events(&self, _format: &str) -> bool {
        self.capabilities().reach == Reach::Callback
    }

    /// What to call a channel that has no name, if not by its address. Team members see it.
    fn label(&self, _address: &str) -> Option<String> {
        None
    }

    /// Checks an address that a user gave, and returns it in its normal form.
    fn check(&self, address: &str) -> Result<String>;

    async fn send(&self, to: &Destination, message: &Message) -> Outcome;

    /// Keeps a connection up and listens on it, for as long as the future is polled.
    async fn run(&self, _replies: Arc<dyn Replies>) {}
}

/// These kinds need a section in the configuration. Each has the words that say so.
pub const OPTIONAL_KINDS: [(&str, &str); 2] = [
    (
        "email",
        "email is not set up: the configuration has no [smtp] section",
    ),
    (
        "xmpp",
        "Jabber is not set up: the configuration has no [xmpp] section",
    ),
];

/// Calls a channel by its URL's host alone, as the rest of a URL is often a secret.
pub fn label_by_host(kind: &str, url: &str) -> String {
    match Url::parse(url) {
        Ok(url) => format!(
            "{kind} to {}",
            &url[Position::BeforeHost..Position::AfterPort]
        ),
        Err(_) => kind.into(),
    }
}

/// Whoever understands what people write back.
#[async_trait]
pub trait Replies: Send + Sync {
    /// `speaker` is the nickname of who wrote, if `address` is a room. Returns the answer, if there
    /// is one.
    async fn heard(
        &self,
        kind: &str,
        address: &str,
        speaker: Option<&str>,
        text: &str,
    ) -> Option<String>;
}

/// What the broker must know of a kind of channel.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    pub kind: &'static str,
    pub reach: Reach,
    pub max_items: u32,
    /// The first is the default.
    pub formats: &'static [&'static str],
    /// The form for a new channel offers these.
    pub choices: &'static [Choice],
    /// A link to reset a password may be sent this way.
    pub takes_password_resets: bool,
}

/// A kind of channel in one of its formats, as people know it.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub label: &'static str,
    pub format: Option<&'static str>,
}

impl Choice {
    pub const fn usual(label: &'static str) -> Self {
        Self {
            label,
            format: None,
        }
    }

    pub const fn of_format(format: &'static str, label: &'static str) -> Self {
        Self {
            label,
            format: Some(format),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It reaches a person, who must confirm the address first.
    Personal,
    /// It reaches a program: signed with a secret, with events, and in parts when large.
    Callback,
    /// It is fetched from a secret link, so there is nothing to send.
    Fetched,
}

#[derive(Clone, Debug, Default)]
pub struct Destination {
    pub address: String,
    pub format: String,
    /// The current secret, then one that is being retired.
    pub secrets: Vec<String>,
    pub now: jiff::Timestamp,
    pub consumer: Option<Consumer>,
}

impl Destination {
    /// The headers of Standard Webhooks.
    pub fn signing(&self, id: &str, body: &[u8]) -> Result<[(&'static str, String); 3]> {
        let seconds = self.now.as_second();
        let sign =
            |secret: &String| standardwebhooks::Webhook::new(secret)?.sign(id, seconds, body);
        let signatures = self
            .secrets
            .iter()
            .map(sign)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::caused_by(ErrorKind::Invalid, error))?;
        Ok([
            ("webhook-id", id.into()),
            ("webhook-timestamp", seconds.to_string()),
            ("webhook-signature", signatures.join(" ")),
        ])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TlsMode {
    None,
    #[default]
    Starttls,
    Tls,
}
