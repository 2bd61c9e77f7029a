//! gLite's rules of access. One for rows is written `predicate:credentials:action`, and one for the
//! table's definition `credentials:action`.

use xsieve_broker::{Error, Principal, Result, require};

use crate::access::{Grant, MOST_GRANTS, rule_of_grant};
use crate::model::{Grantees, RowWriters, StoredTable, TableAccess};
use crate::schema::Definition;
use crate::servlets::session::ServletSession;
use crate::sql::{literal, subjects_in, with_credentials, without_credentials};

/// Reads the rules in a call's parameter. As in gLite, what none allows is left to the owner.
pub(super) fn access_of_call(
    session: ServletSession<'_>,
    parameter: &str,
    table: &Definition,
) -> Result<TableAccess> {
    let mut rules = session.call.all(parameter);
    rules.retain(|rule| !rule.trim().is_empty());
    require(
        rules.len() <= MOST_GRANTS,
        format!("a table can have {MOST_GRANTS} rules at most"),
    )?;

    let mut access = TableAccess {
        readers: Some(Vec::new()),
        writers: Some(Vec::new()),
        ..TableAccess::default()
    };
    for rule in rules {
        add_rule(&mut access, rule, table, session)
            .map_err(|cause| cause.with_context(format!("the rule {rule:?}")))?;
        access.glite.rules.push(rule.trim().into());
    }
    Ok(access)
}

fn add_rule(
    access: &mut TableAccess,
    rule: &str,
    table: &Definition,
    session: ServletSession<'_>,
) -> Result {
    let (predicate, credentials, action) = match clauses_of(rule)[..] {
        [predicate, credentials, action] => (Some(predicate), credentials, action),
        [credentials, action] => (None, credentials, action),
        _ => {
            let forms = "it is neither predicate:credentials:action nor credentials:action";
            return Err(Error::invalid(forms));
        }
    };
    let action = action.to_uppercase();
    require(
        matches!(action.as_str(), "R" | "W" | "RW" | "WR"),
        "it must end in R, W or RW",
    )?;

    let grant = Grant {
        to: users_of(credentials, session)?,
        condition: predicate.map(without_credentials).transpose()?,
        columns: None,
    };
    let rule = rule_of_grant(&grant, table, session.asker)?;

    let is_for_rows = predicate.is_some();
    if action.contains('W') {
        let to = rule.to.clone();
        match rule.condition.clone() {
            Some(condition) => access.glite.row_writers.push(RowWriters { to, condition }),
            None if is_for_rows => add_writers(access, to),
            None => access.glite.managers.push(to),
        }
    }
    if action.contains('R') {
        if is_for_rows {
            access.readers.get_or_insert_default().push(rule);
        } else {
            access.glite.inspectors.push(rule.to);
        }
    }
    Ok(())
}

/// Splits a rule at the colons that are not within quotes.
fn clauses_of(rule: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_separator = |sign: char| {
        is_quoted ^= sign == '\'';
        sign == ':' && !is_quoted
    };
    rule.split(is_separator).map(str::trim).collect()
}

/// A rule with no user opens the table to every publisher, whatever the other rules say.
fn add_writers(access: &mut TableAccess, users: Grantees) {
    match (&mut access.writers, users) {
        (Some(writers), Some(users)) => writers.extend(users),
        _ => access.writers = None,
    }
}

/// Gives `None` for a rule that applies to everyone.
fn users_of(credentials: &str, session: ServletSession<'_>) -> Result<Option<Vec<String>>> {
    if credentials.is_empty() {
        return Ok(None);
    }
    let known = session.rgma.settings.subjects.as_ref();
    let mut users = Vec::new();
    for subject in subjects_in(credentials)? {
        let Some(user) = known.and_then(|known| known.user_of(&subject)) else {
            let cause = format!("the certificate of {subject} is not among tls.users");
            return Err(Error::invalid(cause));
        };
        users.push(user);
    }
    Ok(Some(users))
}

/// A table's rules in gLite's words.
pub(super) struct WrittenRules {
    pub rules: Vec<String>,
    /// Some grant names a team, a user with no certificate, or columns, and so is left out.
    pub is_incomplete: bool,
}

impl WrittenRules {
    pub fn of(table: &StoredTable, session: ServletSession<'_>) -> Result<Self> {
        let access = &table.access;
        let mut written = Self {
            rules: access.glite.rules.clone(),
            is_incomplete: false,
        };
        if !written.rules.is_empty() {
            return Ok(written);
        }

        if access.readers.is_none() {
            written.add("", None, 'R', session);
        }
        for rule in access.readers.iter().flatten() {
            let predicate = match &rule.condition {
                Some(condition) => format!("WHERE {}", with_credentials(condition)?),
                None => String::new(),
            };
            if rule.columns.is_some() {
                written.is_incomplete = true;
            } else {
                written.add(&predicate, rule.to.as_deref(), 'R', session);
            }
        }
        if table.view_of.is_none() {
            written.add("", access.writers.as_deref(), 'W', session);
        }
        Ok(written)
    }

    fn add(
        &mut self,
        predicate: &str,
        to: Option<&[Principal]>,
        action: char,
        session: ServletSession<'_>,
    ) {
        let mut alternatives = Vec::new();
        for name in session.asker.names_of(to).unwrap_or_default() {
            let subjects = session.rgma.subjects_of(&name);
            self.is_incomplete |= subjects.is_empty();
            for subject in subjects {
                alternatives.push(format!("[DN] = {}", literal(&subject)));
            }
        }
        if to.is_none() || !alternatives.is_empty() {
            let credentials = alternatives.join(" OR ");
            self.rules
                .push(format!("{predicate}:{credentials}:{action}"));
        }
    }
}
