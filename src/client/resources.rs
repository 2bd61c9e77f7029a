//! One set of commands for every resource of the API: list, show, add, set and delete.

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::{Map, Value};

use super::connection::Connection;
use super::made;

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
const JSON_VALUES: [&str; 26] = [
    "critical_waits",
    "everyone",
    "headers",
    "on_call",
    "overrides",
    "rotation",
    "linked",
    "opted_out",
    "cancel_when_gone",
    "fields",
    "header",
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
    "verified",
    "builder",
];

const VIEW_FIELD_PREFIX: &str = "fields.";

pub struct Resource {
    pub path: &'static str,
    pub columns: &'static [&'static str],
    /// What else than its id one may call an item by. With none, its name is its id.
    pub known_by: Option<&'static [&'static str]>,
    pub made: made::Wording,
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
    made: made::view,
};
pub const TEAMS: Resource = Resource {
    path: "teams",
    columns: &["name", "members", "on_call"],
    known_by: None,
    made: made::team,
};
pub const SUBSCRIPTIONS: Resource = Resource {
    path: "subscriptions",
    columns: &["id", "name", "view", "state", "open", "xpath", "warning"],
    known_by: Some(&["name"]),
    made: made::subscription,
};
pub const CHANNELS: Resource = Resource {
    path: "channels",
    columns: &[
        "id", "kind", "label", "team", "verified", "disabled", "failure",
    ],
    known_by: Some(&["name", "address", "kind"]),
    made: made::channel,
};
pub const SILENCES: Resource = Resource {
    path: "silences",
    columns: &[
        "id",
        "name",
        "subscription_name",
        "team",
        "everyone",
        "view",
        "scope",
        "key",
        "host",
        "xpath",
        "schedule",
        "active",
        "ends_at",
        "comment",
    ],
    known_by: Some(&["name"]),
    made: made::silence,
};
pub const USERS: Resource = Resource {
    path: "users",
    columns: &["id", "name", "role", "verified", "disabled"],
    known_by: Some(&["name"]),
    made: made::user,
};
pub const INVITATIONS: Resource = Resource {
    path: "invitations",
    columns: &["id", "role", "user", "created_by", "expires_at"],
    known_by: None,
    made: made::invitation,
};
pub const TOKENS: Resource = Resource {
    path: "tokens",
    columns: &["id", "name", "view", "scope", "expires_at"],
    known_by: Some(&["name"]),
    made: made::token,
};
pub const BOARDS: Resource = Resource {
    path: "boards",
    columns: &["id", "name", "team", "created_by", "expires_at"],
    known_by: Some(&["name"]),
    made: made::board,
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
    made: made::table,
};
pub const PRODUCERS: Resource = Resource {
    path: "producers",
    columns: &[
        "id", "name", "kind", "table", "where", "state", "rows", "server", "warning",
    ],
    known_by: Some(&["name"]),
    made: made::producer,
};

pub const PUBLISHERS: Resource = Resource {
    path: "publishers",
    columns: &["id", "name", "address", "topics", "state", "failure"],
    known_by: Some(&["name"]),
    made: made::publisher,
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
    Ok((field.into(), value_of(field, value)?))
}

fn value_of(field: &str, text: &str) -> Result<Value, String> {
    let is_list = LISTS.contains(&field);
    if text.is_empty() && matches!(field, "fields" | "headers") {
        return Ok(Value::Object(Map::new()));
    }
    if text.is_empty() {
        // For these two, null means everyone, and an empty list would mean nobody.
        let has_null = !is_list || matches!(field, "readers" | "visible_to");
        return Ok(if has_null {
            Value::Null
        } else {
            Value::Array(Vec::new())
        });
    }
    if JSON_VALUES.contains(&field) || (is_list && text.starts_with('[')) {
        return serde_json::from_str(text).map_err(|error| format!("{field} takes JSON: {error}"));
    }
    if is_list {
        return Ok(text.split(',').map(str::trim).collect());
    }
    Ok(text.into())
}

/// The broker takes the names of channels and subscriptions in place of their ids.
pub fn request_of(fields: Vec<(String, Value)>) -> Value {
    fields.into_iter().collect()
}

impl Resource {
    pub async fn id(&self, connection: &Connection, name: &str) -> Result<String> {
        match self.known_by {
            Some(fields) => connection.id_of(self.path, fields, name).await,
            None => Ok(name.into()),
        }
    }

    pub async fn id_if_given(
        &self,
        connection: &Connection,
        name: Option<&str>,
    ) -> Result<Option<String>> {
        let Some(name) = name else {
            return Ok(None);
        };
        let id = self.id(connection, name).await?;
        Ok(Some(id))
    }

    pub async fn run(&self, connection: &Connection, verb: Option<Verb>) -> Result<()> {
        match verb.unwrap_or(Verb::List) {
            Verb::List => self.list(connection).await,
            Verb::Show { .. } | Verb::Set { .. } if self.path == TOKENS.path => {
                bail!("a token can only be listed, added and deleted")
            }
            Verb::Show { .. } | Verb::Set { .. } if self.path == BOARDS.path => {
                bail!("a board can only be listed, added and deleted; its link is shown only once")
            }
            Verb::Show { name } => self.call_on(connection, Method::GET, &name).await,
            Verb::Delete { name } => self.call_on(connection, Method::DELETE, &name).await,
            Verb::Set { name, fields } => self.set(connection, &name, fields).await,
            Verb::Add { fields } if self.path == VIEWS.path => add_view(connection, fields).await,
            Verb::Add { fields } => self.add(connection, fields).await,
        }
    }

    pub async fn list(&self, connection: &Connection) -> Result<()> {
        let items = connection.list_all(&[self.path]).await?;
        connection.print_table(&items, self.columns).await
    }

    pub async fn call_on(&self, connection: &Connection, method: Method, name: &str) -> Result<()> {
        let id = self.id(connection, name).await?;
        let reply = connection.call(method, &[self.path, &id], None).await?;
        connection.print_fields(&reply).await
    }

    pub async fn add(&self, connection: &Connection, fields: Vec<(String, Value)>) -> Result<()> {
        self.add_as_given(connection, &request_of(fields)).await
    }

    pub async fn add_as_given(&self, connection: &Connection, body: &Value) -> Result<()> {
        let mut reply = connection.post(&[self.path], Some(body)).await?;
        if self.path == SUBSCRIPTIONS.path && reply["open"] == 0 && !connection.json {
            reply["warnings"] = likely_mistakes(connection, &reply).await;
        }
        made::print(connection, &reply, self.made).await
    }

    async fn set(
        &self,
        connection: &Connection,
        name: &str,
        fields: Vec<(String, Value)>,
    ) -> Result<()> {
        let method = if self.path == TEAMS.path {
            Method::PUT
        } else {
            Method::PATCH
        };
        let id = self.id(connection, name).await?;
        let mut body = request_of(fields);
        if names_a_view_field(&body) {
            let current = connection
                .call(Method::GET, &[self.path, &id], None)
                .await?;
            gather_view_fields(&mut body, &current["fields"]);
        }
        let changed = connection
            .call(method, &[self.path, &id], Some(&body))
            .await?;
        warn_if_owners_see_everything(&changed);
        connection.print_fields(&changed).await
    }

    /// Posts to an action of one item, such as a channel's `test`.
    pub async fn act(&self, connection: &Connection, name: &str, action: &str) -> Result<()> {
        let id = self.id(connection, name).await?;
        let reply = connection.post(&[self.path, &id, action], None).await?;
        connection.print_fields(&reply).await?;
        ensure!(reply["state"] != "failed", "the test was not delivered");
        Ok(())
    }
}

/// A subscription that matches nothing may be right, or may compare `95%` with a number.
async fn likely_mistakes(connection: &Connection, subscription: &Value) -> Value {
    let view = subscription["view"].as_str().unwrap_or_default();
    let fields = ["xpath", "namespaces", "strict", "scopes"].into_iter();
    let given = fields.filter(|&name| !subscription[name].is_null());
    let draft: Value = given
        .map(|name| (name, subscription[name].clone()))
        .collect();

    // A pattern or a glob has no preview, and the subscription is made all the same.
    match connection
        .post(&["views", view, "preview"], Some(&draft))
        .await
    {
        Ok(mut preview) => preview["warnings"].take(),
        Err(_) => Value::Null,
    }
}

fn names_a_view_field(body: &Value) -> bool {
    let mut names = body.as_object().into_iter().flat_map(Map::keys);
    names.any(|name| name.starts_with(VIEW_FIELD_PREFIX))
}

/// Turns each `fields.NAME=XPATH` into an entry of `fields`, beside the current ones. An empty one
/// removes its entry.
fn gather_view_fields(body: &mut Value, current: &Value) {
    let Value::Object(body) = body else {
        return;
    };
    let start = body.get("fields").unwrap_or(current);
    let mut fields = start.as_object().cloned().unwrap_or_default();
    for (name, value) in std::mem::take(body) {
        match name.strip_prefix(VIEW_FIELD_PREFIX) {
            Some(field) if value.is_null() => fields.remove(field),
            Some(field) => fields.insert(field.into(), value),
            None => body.insert(name, value),
        };
    }
    body.insert("fields".into(), fields.into());
}

/// A view is put under its name, and so may replace one. What that loses is named in warnings.
async fn add_view(connection: &Connection, mut fields: Vec<(String, Value)>) -> Result<()> {
    let name_index = fields.iter().position(|(field, _)| field == "name");
    let (_, name) = fields.remove(name_index.context("give name=NAME")?);
    let path = [VIEWS.path, name.as_str().unwrap_or_default()];

    let before = connection.call(Method::GET, &path, None).await;
    let mut body = request_of(fields);
    if names_a_view_field(&body) {
        gather_view_fields(&mut body, &Value::Null);
    }
    let view = connection.call(Method::PUT, &path, Some(&body)).await?;

    if let Ok(Value::Object(before)) = before {
        for (field, old) in before {
            if view[&field] != old && !COUNTED.contains(&field.as_str()) {
                remark!(
                    "warning: this replaced {name}, whose {field} was {old}; `set` changes only \
                     what it names"
                );
            }
        }
    }
    warn_if_owners_see_everything(&view);
    made::print(connection, &view, VIEWS.made).await
}

/// `readers=` looks as if it meant nobody.
pub fn warn_if_owners_see_everything(view: &Value) {
    let has_owners = view["belongs_to"]
        .as_str()
        .is_some_and(|xpath| !xpath.is_empty());
    if has_owners && view["readers"].is_null() {
        remark!(
            "warning: all users can read every record; with readers=[] they see only their own"
        );
    }
}
