//! The channel `action`, whose addresses are the names of the configuration's actions.

use std::sync::Arc;

use async_trait::async_trait;
use xsieve_engine::{Result, Span};
use xsieve_notifiers::{
    Capabilities, Channel, Choice, ConfiguredAddress, Destination, Layout, Message, Outcome, Reach,
    Report, Status,
};
use xsieve_templates::Templates;

use crate::{CommandAction, CommandInput, SqlAction};

const FOR_PROGRAMS: &str = "xsieve";
const FOR_PEOPLE: &str = "text";
const ITEMS_FOR_PEOPLE: u32 = 50;

pub struct Action {
    pub name: String,
    pub users: Vec<String>,
    /// It gets only the items of these statuses. `None` stands for all.
    pub on: Option<Vec<Status>>,
    pub timeout: Span,
    pub effect: Effect,
}

pub enum Effect {
    Command(CommandAction),
    Sql(SqlAction),
}

pub struct Actions {
    actions: Vec<Action>,
    addresses: Vec<ConfiguredAddress>,
    templates: Arc<Templates>,
}

impl Actions {
    pub fn new(actions: Vec<Action>, templates: Arc<Templates>) -> Self {
        Self {
            addresses: actions.iter().map(Action::address).collect(),
            actions,
            templates,
        }
    }
}

impl Action {
    fn address(&self) -> ConfiguredAddress {
        let format = match &self.effect {
            Effect::Command(command) if command.input == CommandInput::Text => FOR_PEOPLE,
            _ => FOR_PROGRAMS,
        };
        ConfiguredAddress {
            address: self.name.clone(),
            users: self.users.clone(),
            format,
        }
    }

    fn takes(&self, status: Status) -> bool {
        self.on.as_ref().is_none_or(|on| on.contains(&status))
    }

    async fn attempt(&self, whole: &Report, templates: &Templates) -> Outcome {
        let mut report = whole.clone();
        report.items.retain(|item| self.takes(item.status));
        report.omitted.retain(|&status, _| self.takes(status));
        report
            .omitted_by_subscription
            .retain(|&(_, status, _)| self.takes(status));

        let is_test = whole.items.iter().any(|item| item.status == Status::Test);
        let is_empty = report.items.is_empty() && report.omitted.is_empty();
        match &self.effect {
            Effect::Sql(sql) if is_test => sql.test(self.timeout).await,
            _ if is_empty => {
                Outcome::Delivered("not run, as no item has a status that it is on".into())
            }
            Effect::Sql(sql) => sql.run(&report, self.timeout).await,
            Effect::Command(command) => command.run(&report, templates).await,
        }
    }
}

#[async_trait]
impl Channel for Actions {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[Choice::usual("Action")];
        Capabilities {
            kind: "action",
            reach: Reach::Action,
            max_items: 10_000,
            formats: &[FOR_PROGRAMS, FOR_PEOPLE],
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    fn layout(&self, format: &str) -> Layout {
        match format {
            FOR_PEOPLE => Layout::ForPeople,
            _ => Layout::Transitions,
        }
    }

    fn usual_items(&self, format: &str) -> u32 {
        match format {
            FOR_PEOPLE => ITEMS_FOR_PEOPLE,
            _ => self.capabilities().max_items,
        }
    }

    fn carries_events(&self, format: &str) -> bool {
        format != FOR_PEOPLE
    }

    fn label(&self, address: &str) -> Option<String> {
        Some(format!("the action {address}"))
    }

    fn configured_addresses(&self) -> Option<&[ConfiguredAddress]> {
        Some(&self.addresses)
    }

    /// The broker checks the name, together with who may use it.
    fn check(&self, address: &str) -> Result<String> {
        Ok(address.trim().into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            return Outcome::Rejected("an action takes only reports".into());
        };
        let Some(action) = self.actions.iter().find(|action| action.name == to.address) else {
            return Outcome::Rejected("the configuration no longer has this action".into());
        };

        let attempt = action.attempt(report, &self.templates);
        match tokio::time::timeout(action.timeout.into(), attempt).await {
            Ok(outcome) => outcome,
            Err(_) => Outcome::Retry(format!("it did not finish within {}", action.timeout), None),
        }
    }
}
