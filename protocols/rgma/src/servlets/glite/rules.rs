//! gLite's rules of access, each written `predicate:credentials:action`.

use xsieve_broker::{Error, Result};

use crate::access::Grant;
use crate::service::Settings;
use crate::servlets::session::ServletSession;

/// As in gLite, what no rule allows is left to the table's owner.
pub(super) struct GliteRules {
    pub readers: Vec<Grant>,
    /// `None` stands for every publisher.
    pub writers: Option<Vec<String>>,
}

impl GliteRules {
    pub fn of_call(session: ServletSession<'_>) -> Result<Self> {
        let mut rules = Self {
            readers: Vec::new(),
            writers: Some(Vec::new()),
        };
        for rule in session.call.all("tableAuthz") {
            if rule.trim().is_empty() {
                continue;
            }
            if let Err(cause) = rules.add(rule, &session.rgma.settings) {
                return Err(Error::invalid(format!("the rule {rule:?} {cause}")));
            }
        }
        Ok(rules)
    }

    fn add(&mut self, rule: &str, settings: &Settings) -> Result<(), &'static str> {
        // The rule is split from the right, because the predicate may hold colons.
        let parts: Vec<&str> = rule.rsplitn(3, ':').map(str::trim).collect();
        let [action, credentials, predicate] = parts[..] else {
            return Err("is not predicate:credentials:action");
        };
        let user = user_of_credentials(credentials, settings)?;
        if predicate.contains('[') {
            return Err("cannot have credentials in its predicate; use CURRENT_USER");
        }
        let action = action.to_uppercase();
        if !matches!(action.as_str(), "R" | "W" | "RW" | "WR") {
            return Err("must end in R, W or RW");
        }

        if action.contains('W') {
            if !predicate.is_empty() {
                return Err("cannot limit writing by a predicate");
            }
            self.add_writer(user.clone());
        }
        if action.contains('R') {
            self.readers.push(Grant {
                to: user.map(|user| vec![user]),
                condition: Some(predicate.into()),
                columns: None,
            });
        }
        Ok(())
    }

    /// A rule with no user opens the table to every publisher, whatever the other rules say.
    fn add_writer(&mut self, user: Option<String>) {
        match (&mut self.writers, user) {
            (Some(writers), Some(user)) => writers.push(user),
            _ => self.writers = None,
        }
    }
}

/// Gives `None` for a rule that applies to everyone.
fn user_of_credentials(
    credentials: &str,
    settings: &Settings,
) -> Result<Option<String>, &'static str> {
    if credentials.is_empty() {
        return Ok(None);
    }
    let Some(subject) = subject_of(credentials) else {
        return Err("can only have the credentials [DN] = 'SUBJECT', or none");
    };
    match (settings.user_of_subject)(subject) {
        Some(user) => Ok(Some(user)),
        None => Err("names a certificate that is not among tls.users"),
    }
}

fn subject_of(credentials: &str) -> Option<&str> {
    let after_name = credentials.strip_prefix("[DN]")?.trim();
    let value = after_name.strip_prefix('=')?.trim();
    Some(value.trim_matches('\''))
}
