//! One set of commands for every resource of the API: list, show, add, set and delete.

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::Value;

use super::connection::Connection;
use super::output;

/// Fields whose values are lists, numbers, truth values or objects. All others are text, even if
/// they look like JSON.
const LISTS: [&str; 7] = [
    "topics",
    "visible_to",
    "channels",
    "readers",
    "writers",
    "members",
    "notify",
];
const JSON_VALUES: [&str; 14] = [
    "demand",
    "buffer",
    "strict",
    "flapping",
    "escalate",
    "unless",
    "list_open",
    "namespaces",
    "require_scope",
    "replace_illegal_characters",
    "max_items",
    "events",
    "disabled",
    "builder",
];

pub struct Resource {
    pub path: &'static str,
    pub columns: &'static [&'static str],
    /// What else than its id one may call an item by. With none, its name is its id.
    pub known_by: Option<&'static [&'static str]>,
}

pub const VIEWS: Resource = Resource {
    path: "views",
    columns: &[
        "name",
        "mode",
        "scopes",
        "records",
        "published_at",
        "description",
        "failing_since",
        "failure",
    ],
    known_by: None,
};
pub const TEAMS: Resource = Resource {
    path: "teams",
    columns: &["name", "members"],
    known_by: None,
};
pub const SUBSCRIPTIONS: Resource = Resource {
    path: "subscriptions",
    columns: &["id", "name", "view", "state", "open", "xpath", "warning"],
    known_by: Some(&["name"]),
};
pub const CHANNELS: Resource = Resource {
    path: "channels",
    columns: &["id", "kind", "label", "verified", "disabled", "failure"],
    known_by: Some(&["name", "address", "kind"]),
};
pub const SILENCES: Resource = Resource {
    path: "silences",
    columns: &[
        "id",
        "subscription_name",
        "team",
        "view",
        "scope",
        "key",
        "ends_at",
        "comment",
    ],
    known_by: Some(&[]),
};
pub const USERS: Resource = Resource {
    path: "users",
    columns: &["id", "name", "role"],
    known_by: Some(&["name"]),
};
pub const INVITATIONS: Resource = Resource {
    path: "invitations",
    columns: &["id", "role", "user", "created_by", "expires_at"],
    known_by: None,
};
pub const TOKENS: Resource = Resource {
    path: "tokens",
    columns: &["id", "name", "view", "scope", "expires_at"],
    known_by: Some(&["name"]),
};

/// What a view shows beside its settings.
const COUNTED: [&str; 5] = [
    "scopes",
    "stale_scopes",
    "records",
    "published_at",
    "publications_per_hour",
];

pub const TABLES: Resource = Resource {
    path: "tables",
    columns: &["name", "owner", "server", "columns"],
    known_by: None,
};
pub const PRODUCERS: Resource = Resource {
    path: "producers",
    columns: &[
        "id", "name", "kind", "table", "where", "state", "rows", "server",
    ],
    known_by: Some(&["name"]),
};

pub const PUBLISHERS: Resource = Resource {
    path: "publishers",
    columns: &["id", "name", "address", "topics", "state", "failure"],
    known_by: Some(&["name"]),
};

#[derive(clap::Subcommand)]
pub enum Verb {
    /// List them (the default)
    List,
    /// Show one, by its name or id
    Show { name: String },
    /// Make one from FIELD=VALUE pairs, which are the API's fields; a list is written with commas
    Add {
        #[arg(value_name = "FIELD=VALUE", value_parser = pair, required = true)]
        fields: Vec<(String, Value)>,
    },
    /// Change some fields of one; an empty value is null
    Set {
        name: String,
        #[arg(value_name = "FIELD=VALUE", value_parser = pair, required = true)]
        fields: Vec<(String, Value)>,
    },
    /// Delete one
    Delete { name: String },
}

pub fn pair(text: &str) -> Result<(String, Value), String> {
    let (field, value) = text.split_once('=').ok_or("write it as FIELD=VALUE")?;
    let value = match value {
        "" if LISTS.contains(&field) && !matches!(field, "readers" | "visible_to") => {
            Value::Array(Vec::new())
        }
        "" => Value::Null,
        _ if JSON_VALUES.contains(&field) || LISTS.contains(&field) && value.starts_with('[') => {
            serde_json::from_str(value).map_err(|error| format!("{field} takes JSON: {error}"))?
        }
        _ if LISTS.contains(&field) => value.split(',').map(str::trim).collect(),
        _ => value.into(),
    };
    Ok((field.into(), value))
}

/// The fields as a request, with channels and subscriptions that were given by name turned into
/// ids.
pub async fn request_of(connection: &Connection, fields: Vec<(String, Value)>) -> Result<Value> {
    let mut body: Value = fields.into_iter().collect();
    for channel in body
        .get_mut("channels")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        *channel = CHANNELS
            .id(connection, channel.as_str().unwrap_or_default())
            .await?
            .into();
    }
    if let Some(Value::String(name)) = body.get_mut("subscription") {
        *name = SUBSCRIPTIONS.id(connection, name).await?;
    }
    Ok(body)
}

impl Resource {
    pub async fn id(&self, connection: &Connection, name: &str) -> Result<String> {
        match self.known_by {
            Some(fields) => connection.id_of(self.path, fields, name).await,
            None => Ok(name.into()),
        }
    }

    pub async fn run(&self, connection: &Connection, verb: Option<Verb>) -> Result<()> {
        let reply = match verb.unwrap_or(Verb::List) {
            Verb::List => {
                return output::table(
                    &connection.list(&[self.path], &[], usize::MAX).await?,
                    self.columns,
                    connection.json,
                );
            }
            Verb::Show { .. } | Verb::Set { .. } if self.path == "tokens" => {
                bail!("a token can only be listed, added and deleted")
            }
            Verb::Show { name } => {
                connection
                    .call(
                        Method::GET,
                        &[self.path, &self.id(connection, &name).await?],
                        None,
                    )
                    .await?
            }
            Verb::Delete { name } => {
                connection
                    .call(
                        Method::DELETE,
                        &[self.path, &self.id(connection, &name).await?],
                        None,
                    )
                    .await?
            }
            Verb::Set { name, fields } => {
                let method = if self.path == "teams" {
                    Method::PUT
                } else {
                    Method::PATCH
                };
                connection
                    .call(
                        method,
                        &[self.path, &self.id(connection, &name).await?],
                        Some(&request_of(connection, fields).await?),
                    )
                    .await?
            }
            Verb::Add { mut fields } if self.path == "views" => {
                let name = fields
                    .remove(
                        fields
                            .iter()
                            .position(|field| field.0 == "name")
                            .context("give name=NAME")?,
                    )
                    .1;
                let path = [self.path, name.as_str().unwrap_or_default()];
                let before = connection.call(Method::GET, &path, None).await.ok();
                let made = connection
                    .call(
                        Method::PUT,
                        &path,
                        Some(&request_of(connection, fields).await?),
                    )
                    .await?;
                for (field, old) in before.iter().filter_map(Value::as_object).flatten() {
                    if made[field] != *old && !COUNTED.contains(&field.as_str()) {
                        remark!(
                            "warning: this replaced {name}, whose {field} was {old}; `set` changes only what it names"
                        );
                    }
                }
                made
            }
            Verb::Add { fields } => {
                connection
                    .call(
                        Method::POST,
                        &[self.path],
                        Some(&request_of(connection, fields).await?),
                    )
                    .await?
            }
        };
        output::fields(&reply, connection.json)
    }
}
