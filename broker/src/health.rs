//! The state of sources, scopes and channels, and the built-in view that makes their failures
//! ordinary alerts.

use std::collections::HashMap;
use std::fmt::Write;

use serde::Serialize;
use utoipa::ToSchema;

use crate::rules::ScopeFacts;
use crate::store::sql;
use crate::{Broker, Caller, Result, Role, Time, ViewSpec};

pub(crate) const VIEW: &str = "xsieve";

pub(crate) fn view_spec() -> ViewSpec {
    ViewSpec {
        description: Some("The broker's own sources, scopes and channels".into()),
        split: Some("/xsieve/*".into()),
        key: Some("concat(name(), ' ', @name)".into()),
        readers: Some(Vec::new()),
        ..ViewSpec::default()
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Health {
    /// `source`, `scope`, `channel`, or in a cluster `node`.
    pub of: &'static str,
    pub name: String,
    /// `ok` or `failing`; for a scope `ok` or `stale`; a channel may also be `unconfirmed` or
    /// `disabled`, a link `cut`, and a node `silent`.
    pub state: &'static str,
    pub kind: Option<String>,
    pub view: Option<String>,
    pub user: Option<String>,
    pub error: Option<String>,
    /// About a scope's last publication.
    pub warning: Option<String>,
    pub succeeded_at: Option<Time>,
}

impl Health {
    fn new(of: &'static str, name: String, error: Option<String>) -> Self {
        let state = if error.is_some() { "failing" } else { "ok" };
        Self {
            of,
            name,
            state,
            kind: None,
            view: None,
            user: None,
            error,
            warning: None,
            succeeded_at: None,
        }
    }

    /// Times are left out, so that the document changes only when a state does.
    fn write(&self, xml: &mut String) {
        let (name, state) = (Some(self.name.clone()), Some(self.state.to_owned()));
        let _ = write!(xml, "<{}", self.of);
        for (attribute, value) in [
            ("name", &name),
            ("state", &state),
            ("kind", &self.kind),
            ("view", &self.view),
            ("user", &self.user),
            ("error", &self.error),
            ("warning", &self.warning),
        ] {
            if let Some(value) = value {
                let _ = write!(
                    xml,
                    " {attribute}=\"{}\"",
                    value
                        .replace('&', "&amp;")
                        .replace('<', "&lt;")
                        .replace('"', "&quot;")
                );
            }
        }
        xml.push_str("/>\n");
    }
}

impl Broker {
    pub async fn health(&self, caller: &Caller) -> Result<Vec<Health>> {
        caller.require(Role::Admin)?;
        self.gather_health().await
    }

    async fn gather_health(&self) -> Result<Vec<Health>> {
        let (catalog, mut all) = (self.catalog().await?, Vec::new());
        for row in self
            .store
            .rows(sql!(
                "SELECT source, failure, succeeded_at, cut FROM polls ORDER BY source"
            ))
            .await?
        {
            let name = row.text(0)?;
            if let Some(source) = self.sources().iter().find(|source| source.name == name) {
                let (kind, view) = (Some(source.kind.clone()), Some(source.view.clone()));
                let health = Health::new("source", name, row.get(1)?);
                let state = if row.number(3)? == 1 {
                    "cut"
                } else {
                    health.state
                };
                all.push(Health {
                    kind,
                    view,
                    state,
                    succeeded_at: row.optional_time(2)?,
                    ..health
                });
            }
        }
        if self.store.is_shared() {
            let nodes = self.gather_nodes().await?.into_iter();
            all.extend(nodes.map(|node| Health {
                state: node.state,
                ..Health::new("node", node.name, None)
            }));
        }
        for row in self
            .store
            .rows(sql!(
                "SELECT view, name, data FROM scopes WHERE view <> ? ORDER BY view, name",
                VIEW
            ))
            .await?
        {
            let (view, scope, facts) = (row.text(0)?, row.text(1)?, row.json::<ScopeFacts>(2)?);
            let name = if scope.is_empty() {
                view.clone()
            } else {
                format!("{view}/{scope}")
            };
            let (state, succeeded_at) = (
                if facts.stale { "stale" } else { "ok" },
                Some(facts.published_at),
            );
            all.push(Health {
                state,
                view: Some(view),
                warning: facts.warning,
                succeeded_at,
                ..Health::new("scope", name, None)
            });
        }
        let mut failures = self.channel_failures().await?;
        for channel in catalog.channels.values() {
            let mut health = Health::new(
                "channel",
                channel.id.to_string(),
                failures.remove(&channel.id.0),
            );
            if !channel.is_usable() {
                health.state = if channel.verified {
                    "disabled"
                } else {
                    "unconfirmed"
                };
            }
            let user = catalog
                .users
                .get(&channel.user)
                .map(|user| user.name.clone());
            all.push(Health {
                kind: Some(channel.spec.kind.clone()),
                user,
                ..health
            });
        }
        Ok(all)
    }

    /// The cause of the last attempt's failure, by channel.
    pub(crate) async fn channel_failures(&self) -> Result<HashMap<i64, String>> {
        let failing = sql!("SELECT channel, failure FROM outlets WHERE failure IS NOT NULL");
        Ok(self
            .store
            .all(failing, |row| Ok((row.number(0)?, row.text(1)?)))
            .await?
            .into_iter()
            .collect())
    }

    pub(crate) async fn publish_health(&self) -> Result {
        let mut xml = String::from("<xsieve>\n");
        self.gather_health()
            .await?
            .iter()
            .for_each(|health| health.write(&mut xml));
        let xml = xml.replace(
            |c: char| c.is_control() && c != '\n' || matches!(c, '\u{FFFE}' | '\u{FFFF}'),
            " ",
        ) + "</xsieve>";
        match self.catalog().await?.views.get(VIEW) {
            Some(view) => self
                .accept(view, "", xml.into(), Default::default())
                .await
                .map(drop),
            None => Ok(()),
        }
    }
}
