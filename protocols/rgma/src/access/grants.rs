//! Grants, as the API has them. They name users and teams, where the stored rules hold their ids.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::{Error, Result, require};

use super::asker::Asker;
use crate::executor::check_predicate;
use crate::model::ReadRule;
use crate::schema::Definition;
use crate::sql::{Predicate, for_user};

pub(crate) const MOST_GRANTS: usize = 100;

/// Lets some users read some columns of some rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    /// Users and teams; null for all users.
    pub to: Option<Vec<String>>,
    /// A condition on the row, in which `CURRENT_USER` is the reader's name; null for all rows.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Null for all columns.
    pub columns: Option<Vec<String>>,
}

/// In a list of readers, a bare name is a grant of everything.
pub(crate) fn deserialize_grants<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Vec<Grant>>, D::Error> {
    let Some(values) = Option::<Vec<Value>>::deserialize(deserializer)? else {
        return Ok(None);
    };
    let grants: serde_json::Result<_> = values.into_iter().map(read_grant).collect();
    grants.map(Some).map_err(D::Error::custom)
}

fn read_grant(value: Value) -> serde_json::Result<Grant> {
    match value {
        Value::String(name) => Ok(Grant {
            to: Some(vec![name]),
            ..Grant::default()
        }),
        object => serde_json::from_value(object),
    }
}

/// Checks grants against their table, and gives them the form in which they are stored.
pub(crate) fn rules_of_grants(
    grants: Option<&[Grant]>,
    table: &Definition,
    asker: &Asker,
) -> Result<Option<Vec<ReadRule>>> {
    let Some(grants) = grants else {
        return Ok(None);
    };
    require(
        grants.len() <= MOST_GRANTS,
        format!("readers can hold {MOST_GRANTS} grants at most"),
    )?;
    let mut rules = Vec::new();
    for (number, grant) in grants.iter().enumerate() {
        let in_its_grant = |error: Error| {
            let field = format!("readers[{number}].{}", error.field().unwrap_or("where"));
            error.with_field(&field)
        };
        rules.push(rule_of_grant(grant, table, asker).map_err(in_its_grant)?);
    }
    Ok(Some(rules))
}

pub(crate) fn rule_of_grant(grant: &Grant, table: &Definition, asker: &Asker) -> Result<ReadRule> {
    let condition = Predicate::normal_text(grant.condition.as_deref())?;
    if let Some(condition) = &condition {
        check_condition(table, condition)?;
    }
    for name in grant.columns.iter().flatten() {
        let found = table.require_index(name);
        found.map_err(|cause| Error::invalid_setting("columns", cause))?;
    }

    Ok(ReadRule {
        to: asker.principals_named("to", grant.to.as_deref())?,
        condition,
        columns: grant.columns.clone(),
    })
}

/// Checks a condition that may speak of the user.
pub(crate) fn check_condition(table: &Definition, condition: &str) -> Result {
    check_predicate(table, &for_user(condition, "", "")?)
}

pub(crate) fn grants_of_rules(rules: Option<&[ReadRule]>, asker: &Asker) -> Option<Vec<Grant>> {
    let grant_of_rule = |rule: &ReadRule| Grant {
        to: asker.names_of(rule.to.as_deref()),
        condition: rule.condition.clone(),
        columns: rule.columns.clone(),
    };
    Some(rules?.iter().map(grant_of_rule).collect())
}
