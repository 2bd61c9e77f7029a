//! Who may see a producer, publish to a table, and read which rows and columns.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Directory, Error, Principal, Result, Role, UserId, require};

use crate::registry::{RegistryEntry, StoredTable};
use crate::schema::Definition;
use crate::sql::{Predicate, for_user};
use crate::{Rgma, executor};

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

/// A grant as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rule {
    to: Option<Vec<Principal>>,
    condition: Option<String>,
    columns: Option<Vec<String>>,
}

impl Rule {
    pub fn names_its_readers(&self) -> bool {
        self.to.is_some()
    }
}

/// A list of readers takes a bare name for a grant of everything.
pub(crate) fn grants<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Vec<Grant>>, D::Error> {
    let grant = |value: serde_json::Value| match value {
        serde_json::Value::String(name) => Ok(Grant {
            to: Some(vec![name]),
            ..Grant::default()
        }),
        other => serde_json::from_value(other).map_err(serde::de::Error::custom),
    };
    Option::<Vec<_>>::deserialize(deserializer)?
        .map(|values| values.into_iter().map(grant).collect())
        .transpose()
}

/// Who is asking. With no caller, it is the broker itself, on behalf of its configuration.
#[derive(Clone)]
pub(crate) struct Asker {
    caller: Option<Caller>,
    principals: Vec<Principal>,
    pub directory: Directory,
}

impl Rgma {
    pub(crate) async fn asker(&self, caller: Option<&Caller>) -> Result<Asker> {
        let directory = self.broker.directory().await?;
        let principals = caller
            .map(|caller| directory.principals_of(caller.id()))
            .unwrap_or_default();
        Ok(Asker {
            caller: caller.cloned(),
            principals,
            directory,
        })
    }
}

/// What of some rows one reader gets: alternatives, each a condition in SQL and the columns that it
/// opens.
#[derive(Clone)]
pub(crate) struct ReadAccess(Vec<(Option<String>, Option<Vec<String>>)>);

impl ReadAccess {
    pub fn everything() -> Self {
        Self(vec![(None, None)])
    }

    pub fn is_everything(&self) -> bool {
        self.0.contains(&(None, None))
    }

    pub fn is_nothing(&self) -> bool {
        self.0.is_empty()
    }

    /// When a row can be read, or with a name, that column of it. `None` for never.
    pub fn condition(&self, column: Option<&str>) -> Option<String> {
        let opens = |columns: &Option<Vec<String>>| {
            column
                .zip(columns.as_ref())
                .is_none_or(|(name, all)| all.iter().any(|own| own.eq_ignore_ascii_case(name)))
        };
        let conditions = self
            .0
            .iter()
            .filter(|own| opens(&own.1))
            .map(|own| own.0.as_deref().unwrap_or("1"));
        conditions
            .map(|condition| format!("({condition}\n)"))
            .reduce(|a, b| format!("{a} OR {b}"))
    }
}

impl Asker {
    pub fn name(&self) -> &str {
        self.caller.as_ref().map_or("xsieve", Caller::name)
    }

    pub fn controls(&self, owner: Option<UserId>) -> bool {
        self.caller
            .as_ref()
            .is_none_or(|caller| caller.role() == Role::Admin || Some(caller.id()) == owner)
    }

    fn is_among(&self, listed: Option<&[Principal]>) -> bool {
        listed.is_none_or(|listed| listed.iter().any(|one| self.principals.contains(one)))
    }

    /// For lists in the configuration, which can only hold names.
    pub fn is_named(&self, names: Option<&[String]>) -> bool {
        let is_theirs = |name: &String| {
            self.directory
                .named(name)
                .is_ok_and(|one| self.principals.contains(&one))
        };
        self.controls(None) || names.is_none_or(|names| names.iter().any(is_theirs))
    }

    pub fn may_publish(&self, table: &StoredTable) -> bool {
        let is_publisher = self
            .caller
            .as_ref()
            .is_none_or(|caller| caller.role() >= Role::Publisher);
        self.controls(table.owner)
            || table
                .writers
                .as_deref()
                .map_or(is_publisher, |own| self.is_among(Some(own)))
    }

    pub fn require_publishing(&self, table: &StoredTable) -> Result {
        let refusal = || {
            Error::forbidden(format!(
                "you are not among the writers of the table {}",
                table.name()
            ))
        };
        self.may_publish(table).then_some(()).ok_or_else(refusal)
    }

    pub fn require_archiving(&self, table: &StoredTable) -> Result {
        self.require_publishing(table)?;
        let refusal = || {
            Error::forbidden(format!(
                "only someone who can read all of {} can archive it",
                table.name()
            ))
        };
        self.sight_of_table(table)?
            .is_everything()
            .then_some(())
            .ok_or_else(refusal)
    }

    fn sight(&self, owner: Option<UserId>, rules: Option<&[Rule]>) -> Result<ReadAccess> {
        let Some(rules) = rules.filter(|_| !self.controls(owner)) else {
            return Ok(ReadAccess::everything());
        };
        let own = rules
            .iter()
            .filter(|rule| self.is_among(rule.to.as_deref()))
            .map(|rule| {
                Ok((
                    rule.condition
                        .as_deref()
                        .map(|own| for_user(own, self.name()))
                        .transpose()?,
                    rule.columns.clone(),
                ))
            });
        own.collect::<Result<_>>().map(ReadAccess)
    }

    pub fn sight_of_table(&self, table: &StoredTable) -> Result<ReadAccess> {
        self.sight(table.owner, table.readers.as_deref())
    }

    pub fn sight_of_entry(&self, entry: &RegistryEntry) -> Result<ReadAccess> {
        self.sight(entry.producer.owner, entry.producer.readers.as_deref())
    }

    /// Writers need not be readers, but they know that the table exists.
    pub fn knows(&self, table: &StoredTable) -> bool {
        self.may_publish(table)
            || self
                .sight_of_table(table)
                .is_ok_and(|sight| !sight.is_nothing())
    }

    /// To anyone else, neither the producer nor its rows exist.
    pub fn sees(&self, entry: &RegistryEntry) -> bool {
        self.controls(entry.producer.owner) || self.is_among(entry.producer.visible_to.as_deref())
    }

    pub fn resolve(&self, names: Option<&[String]>) -> Result<Option<Vec<Principal>>> {
        names
            .map(|names| {
                names
                    .iter()
                    .map(|name| self.directory.named(name))
                    .collect()
            })
            .transpose()
    }

    pub fn names(&self, listed: Option<&[Principal]>) -> Option<Vec<String>> {
        listed.map(|all| {
            all.iter()
                .filter_map(|&one| self.directory.name_of(one))
                .map(String::from)
                .collect()
        })
    }

    pub fn name_of(&self, user: Option<UserId>) -> Option<String> {
        self.directory.name_of(user?.into()).map(String::from)
    }

    pub fn rules(&self, grants: Option<&[Grant]>, table: &Definition) -> Result<Option<Vec<Rule>>> {
        require(
            grants.is_none_or(|grants| grants.len() <= 100),
            "readers can hold 100 grants at most",
        )?;
        let rule = |Grant {
                        to,
                        condition,
                        columns,
                    }: &Grant| {
            let condition =
                Predicate::parse(condition.as_deref().unwrap_or_default())?.map(|own| own.text);
            condition
                .iter()
                .try_for_each(|own| executor::check_predicate(table, &for_user(own, "")?))?;
            columns
                .iter()
                .flatten()
                .try_for_each(|name| table.require_index(name).map(drop))
                .map_err(Error::invalid)?;
            Ok(Rule {
                to: self.resolve(to.as_deref())?,
                condition,
                columns: columns.clone(),
            })
        };
        grants
            .map(|grants| grants.iter().map(rule).collect())
            .transpose()
    }

    pub fn grants(&self, rules: Option<&[Rule]>) -> Option<Vec<Grant>> {
        let grant = |rule: &Rule| Grant {
            to: self.names(rule.to.as_deref()),
            condition: rule.condition.clone(),
            columns: rule.columns.clone(),
        };
        rules.map(|rules| rules.iter().map(grant).collect())
    }
}
