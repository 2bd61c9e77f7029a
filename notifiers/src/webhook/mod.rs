//! Reports to a URL: as JSON, from a template, or in the form that a chat or a pager expects.

mod alertmanager;
mod alertmanager_api;
mod call;
mod custom;
mod discord;
mod format;
mod headers;
mod incidents;
mod markup;
mod matrix;
mod pagerduty;
mod sample;
mod settings;
mod teams;
mod telegram;
#[cfg(test)]
mod tests;
mod text_chats;

use std::sync::Arc;

use async_trait::async_trait;
use call::{Call, Caller, url_of};
use format::Format;
use pagerduty::PagerDuty;
use xsieve_engine::codec::to_json;
use xsieve_engine::{ErrorKind, Result};
use xsieve_templates::Templates;

use crate::{
    Callbacks, Capabilities, Channel, Destination, Layout, Message, Outcome, Reach, Report,
};

const CHAT_ITEMS: u32 = 50;

pub struct Webhook {
    callbacks: Callbacks,
    templates: Arc<Templates>,
    pagerduty: PagerDuty,
}

impl Webhook {
    pub fn new(callbacks: Callbacks, templates: Arc<Templates>) -> Self {
        Self {
            callbacks,
            templates,
            pagerduty: PagerDuty::default(),
        }
    }

    /// It is an error if no call can be written.
    async fn deliver(&self, to: &Destination, report: &Report) -> Result<Outcome> {
        let templates = &self.templates;
        let caller = Caller {
            callbacks: &self.callbacks,
            to,
            report_id: &report.id,
        };
        let call = match Format::named(&to.format) {
            Format::Xsieve => match &to.body {
                Some(source) => custom::call(source, to, report, templates)?,
                None => Call::post(url_of(to)?, "application/json", to_json(report)),
            },
            Format::Slack => text_chats::slack(to, report, templates)?,
            Format::Mattermost => text_chats::mattermost(to, report, templates)?,
            Format::Ntfy => text_chats::ntfy(to, report, templates)?,
            Format::Teams => teams::call(to, report, templates)?,
            Format::Telegram => telegram::call(to, report)?,
            Format::Matrix => matrix::call(to, report)?,
            Format::Discord => discord::call(to, report, templates)?,
            Format::Alertmanager if alertmanager::has_nothing_to_say(report) => {
                return Ok(Outcome::Delivered("nothing in it is for a pager".into()));
            }
            Format::Alertmanager => Call::json(url_of(to)?, &alertmanager::payload(report)),
            Format::AlertmanagerApi => return alertmanager_api::send(&caller, report).await,
            Format::PagerDuty => return self.pagerduty.send(&caller, report).await,
        };
        Ok(caller.make(call).await.outcome)
    }
}

#[async_trait]
impl Channel for Webhook {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "webhook",
            reach: Reach::Callback,
            max_items: 10_000,
            formats: format::NAMES,
            choices: format::CHOICES,
            takes_password_resets: false,
        }
    }

    fn layout(&self, format: &str) -> Layout {
        Format::named(format).layout()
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

    fn hears_acknowledgements(&self, format: &str) -> bool {
        Format::named(format) == Format::PagerDuty
    }

    fn keeps_incidents(&self, format: &str) -> bool {
        matches!(
            Format::named(format),
            Format::PagerDuty | Format::AlertmanagerApi
        )
    }

    fn reaches_people(&self, format: &str) -> bool {
        self.layout(format) == Layout::ForPeople
    }

    fn usual_address(&self, format: &str) -> Option<&'static str> {
        match Format::named(format) {
            Format::PagerDuty => Some(pagerduty::ADDRESS),
            Format::Telegram => Some(telegram::SERVER),
            _ => None,
        }
    }

    fn label(&self, address: &str) -> Option<String> {
        if telegram::Chat::parse(address).is_some() {
            return Some(format!("Telegram chat {address}"));
        }
        Some(crate::label_by_host("webhook", address))
    }

    /// A Telegram chat passes here, and `check_settings` refuses it for any other format.
    fn check(&self, address: &str) -> Result<String> {
        let address = address.trim();
        if telegram::Chat::parse(address).is_some() {
            return Ok(address.into());
        }
        self.callbacks.check(address)
    }

    fn check_settings(&self, to: &Destination) -> Result {
        settings::check(to)
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            return Outcome::Rejected("a webhook takes only reports".into());
        };
        match self.deliver(to, report).await {
            Ok(outcome) => outcome,
            Err(cause) if cause.is(ErrorKind::TooLarge) => Outcome::TooLarge(cause.to_string()),
            Err(cause) if cause.is(ErrorKind::Malformed) => Outcome::Refused(cause.to_string()),
            Err(cause) => Outcome::Rejected(cause.to_string()),
        }
    }
}
