//! `[[action]]`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use xsieve_actions::{Action, Actions, CommandAction, CommandInput, Effect, Parameters, SqlAction};
use xsieve_broker::{Span, check_name};
use xsieve_notifiers::{Channel, Status};
use xsieve_sources::WatchedDatabase;
use xsieve_templates::Templates;

use super::Config;
use super::place::invalid_key;
use super::secret::Secret;
use super::sources::program_of;

const USUAL_TIMEOUT: Span = Span::seconds(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionSection {
    name: String,
    users: Vec<String>,
    on: Option<Vec<Status>>,
    timeout: Option<Span>,
    command: Option<Vec<Secret>>,
    input: Option<InputForm>,
    sql: Option<String>,
    database: Option<Secret>,
    parameters: Option<Vec<String>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum InputForm {
    Json,
    Text,
}

impl ActionSection {
    fn action(&self, folder: &Path) -> Result<Action> {
        check_name("an action's name", &self.name)?;
        if self.on.as_ref().is_some_and(Vec::is_empty) {
            return Err(invalid_key(
                "on",
                "on must name a status, such as \"matched\"",
            ));
        }
        let timeout = self.timeout.unwrap_or(USUAL_TIMEOUT);
        if timeout < Span::seconds(1) {
            return Err(invalid_key("timeout", "timeout must be at least 1s"));
        }

        let effect = match (&self.command, &self.sql) {
            (Some(command), None) => Effect::Command(self.command(command, folder)?),
            (None, Some(sql)) => Effect::Sql(self.statement(sql, folder)?),
            _ => bail!("it needs either command or sql"),
        };
        Ok(Action {
            name: self.name.clone(),
            users: self.users.clone(),
            on: self.statuses(),
            timeout,
            effect,
        })
    }

    /// Gives `None` for all.
    fn statuses(&self) -> Option<Vec<Status>> {
        let usual = self.sql.as_ref().map(|_| vec![Status::Matched]);
        self.on.clone().or(usual)
    }

    /// It has the action's name, users and format, and a command that would do nothing.
    fn idle_action(&self) -> Result<Action> {
        let command = CommandAction {
            program: program_of(&["true".into()])?,
            input: self.command_input(),
        };
        Ok(Action {
            name: self.name.clone(),
            users: self.users.clone(),
            on: self.statuses(),
            timeout: USUAL_TIMEOUT,
            effect: Effect::Command(command),
        })
    }

    fn command_input(&self) -> CommandInput {
        match self.input {
            Some(InputForm::Text) => CommandInput::Text,
            Some(InputForm::Json) | None => CommandInput::Json,
        }
    }

    fn command(&self, command: &[Secret], folder: &Path) -> Result<CommandAction> {
        ensure!(
            self.database.is_none() && self.parameters.is_none(),
            "database and parameters are for sql; a command reads the report on its standard input"
        );
        let words: Result<Vec<String>> = command.iter().map(|word| word.reveal(folder)).collect();
        Ok(CommandAction {
            program: program_of(&words?)?,
            input: self.command_input(),
        })
    }

    fn statement(&self, sql: &str, folder: &Path) -> Result<SqlAction> {
        if self.input.is_some() {
            return Err(invalid_key("input", "input is for a command"));
        }
        let Some(database) = &self.database else {
            return Err(invalid_key("sql", "sql needs database"));
        };
        Ok(SqlAction {
            database: WatchedDatabase::new(&database.reveal(folder)?, folder)?,
            sql: sql.into(),
            parameters: Parameters::new(self.parameters.clone().unwrap_or_default())?,
        })
    }
}

impl Config {
    pub fn action_runs_on(&self, name: &str, status: Status) -> bool {
        let mut sections = self.action.iter().map(|section| section.get_ref());
        let statuses = sections
            .find(|section| section.name == name)
            .and_then(ActionSection::statuses);
        statuses.is_none_or(|statuses| statuses.contains(&status))
    }

    pub(super) fn idle_action_channel(
        &self,
        templates: &Arc<Templates>,
    ) -> Result<Arc<dyn Channel>> {
        let actions = self
            .action
            .iter()
            .map(|section| section.get_ref().idle_action());
        Ok(Arc::new(Actions::new(
            actions.collect::<Result<_>>()?,
            templates.clone(),
        )))
    }

    /// Gives `None` if there are no actions.
    pub(super) fn action_channel(
        &self,
        templates: &Arc<Templates>,
    ) -> Result<Option<Arc<dyn Channel>>> {
        let mut actions: Vec<Action> = Vec::new();
        for section in &self.action {
            let start = section.span().start;
            let section = section.get_ref();
            let subject = format!("the action {:?}", section.name);
            let place = |error| self.fault_of(&subject, start, &error);

            if actions.iter().any(|action| action.name == section.name) {
                return Err(place(invalid_key("name", "it is defined twice")));
            }
            actions.push(section.action(&self.folder).map_err(place)?);
        }
        if actions.is_empty() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Actions::new(actions, templates.clone()))))
    }
}
