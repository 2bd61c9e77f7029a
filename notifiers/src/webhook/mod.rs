//! Reports as JSON, or in the form that a chat service expects, to a URL.

mod alertmanager;
mod bodies;

use std::sync::Arc;

use async_trait::async_trait;
use xsieve_engine::Result;
use xsieve_templates::Templates;

use crate::{
    Callbacks, Capabilities, Channel, Choice, Destination, Layout, Message, Outcome, Reach,
};

const CHAT_ITEMS: u32 = 50;

pub struct Webhook(pub Callbacks, pub Arc<Templates>);

#[async_trait]
impl Channel for Webhook {
    fn capabilities(&self) -> Capabilities {
        let formats = &["xsieve", "slack", "mattermost", "ntfy", "alertmanager"];
        const CHOICES: &[Choice] = &[
            Choice::usual("Webhook"),
            Choice::of_format("slack", "Slack"),
            Choice::of_format("mattermost", "Mattermost"),
            Choice::of_format("ntfy", "ntfy"),
            Choice::of_format("alertmanager", "Webhook in Alertmanager's format"),
        ];
        Capabilities {
            kind: "webhook",
            reach: Reach::Callback,
            max_items: 10_000,
            formats,
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    fn layout(&self, format: &str) -> Layout {
        match format {
            "slack" | "mattermost" | "ntfy" => Layout::ForPeople,
            "alertmanager" => Layout::Groups,
            _ => Layout::Transitions,
        }
    }

    fn usual_items(&self, format: &str) -> u32 {
        if self.layout(format) == Layout::ForPeople {
            CHAT_ITEMS
        } else {
            self.capabilities().max_items
        }
    }

    fn carries_events(&self, format: &str) -> bool {
        matches!(format, "" | "xsieve")
    }

    fn reaches_people(&self, format: &str) -> bool {
        self.layout(format) == Layout::ForPeople
    }

    fn label(&self, address: &str) -> Option<String> {
        Some(crate::label_by_host("webhook", address))
    }

    fn check(&self, address: &str) -> Result<String> {
        let Self(callbacks, _) = self;
        callbacks.check(address)
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            return Outcome::Rejected("a webhook takes only reports".into());
        };
        let Self(callbacks, templates) = self;

        let body = match bodies::body(&to.format, report, templates) {
            Ok(body) => body,
            Err(error) => return Outcome::Rejected(error.to_string()),
        };
        let request = match callbacks.signed(to, &report.id, body.content_type, body.text) {
            Ok(request) => request.query(&body.query),
            Err(cause) => return Outcome::Rejected(cause.to_string()),
        };
        callbacks.attempt(request, to).await
    }
}
