//! What the broker asks of every channel.

use std::sync::Arc;

use async_trait::async_trait;
use url::{Position, Url};
use xsieve_engine::{Error, Result};

use crate::{Capabilities, ConfiguredAddress, Destination, Layout, Message, Outcome, Reach};

/// One way of telling people. The binary registers each with the broker.
#[async_trait]
pub trait Channel: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// How reports in one of its formats must be arranged. The empty format is the default.
    fn layout(&self, _format: &str) -> Layout {
        match self.capabilities().reach {
            Reach::Callback | Reach::Action => Layout::Transitions,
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

    /// Whether a channel in this format is told when an alert is acknowledged, whoever owns it.
    fn hears_acknowledgements(&self, _format: &str) -> bool {
        false
    }

    /// Whether the receiver of this format keeps an alert open until it is told the end.
    fn keeps_incidents(&self, _format: &str) -> bool {
        false
    }

    /// Whether people read this format, so that its items should have links to acknowledge them.
    fn reaches_people(&self, _format: &str) -> bool {
        self.capabilities().reach == Reach::Personal
    }

    /// The address of a channel that is given none, if the format's service has a fixed one.
    fn usual_address(&self, _format: &str) -> Option<&'static str> {
        None
    }

    /// What to call a channel that has no name, if not by its address. Team members see it.
    fn label(&self, _address: &str) -> Option<String> {
        None
    }

    /// Gives `None` if users may choose any address.
    fn configured_addresses(&self) -> Option<&[ConfiguredAddress]> {
        None
    }

    /// Checks an address that a user gave, and returns it in its normal form.
    fn check(&self, address: &str) -> Result<String>;

    /// Checks a channel that is being saved, whose address has passed `check`. An error names the
    /// field.
    fn check_settings(&self, to: &Destination) -> Result {
        let fields = [
            ("token", to.token.is_some()),
            ("headers", !to.headers.is_empty()),
            ("body", to.body.is_some()),
            ("content_type", to.content_type.is_some()),
        ];
        for (field, is_given) in fields {
            if is_given {
                return Err(Error::invalid_field(field, "only a webhook takes this"));
            }
        }
        Ok(())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome;

    /// Keeps a connection up and listens on it, for as long as the future is polled.
    async fn run(&self, _replies: Arc<dyn Replies>) {}
}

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
