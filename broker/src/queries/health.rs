//! The state of sources, nodes, scopes and channels.
//!
//! It is also published in the broker's own view, which makes their failures ordinary alerts.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::{Result, Role, Time};
use xsieve_formats::Markup;
use xsieve_store::tables::{channel_queues, polls, scopes};

use crate::accounts::DirectoryAccounts;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::own_view::OWN_VIEW;
use crate::base::source_directory::SourceDirectory;
use crate::cluster::Cluster;
use crate::publishing::Publishing;
use crate::scopes::PublishOptions;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Health {
    /// `source`, `scope`, `channel`, in a cluster `node`, or with LDAP `directory`.
    pub of: &'static str,
    pub name: String,
    /// `ok` or `failing`; for a scope `ok` or `stale`; a channel may also be `unconfirmed` or
    /// `disabled`, a link `cut`, and a node `silent`.
    pub state: &'static str,
    pub kind: Option<String>,
    pub view: Option<String>,
    pub user: Option<String>,
    /// The name that a channel's owner has given it; `name` is its id.
    pub label: Option<String>,
    pub error: Option<String>,
    /// About a scope's last publication.
    pub warning: Option<String>,
    pub succeeded_at: Option<Time>,
}

impl Health {
    /// Times are left out, so that the document changes only when a state does.
    fn write(&self, xml: &mut Markup) {
        let attributes = [
            ("name", Some(self.name.as_str())),
            ("state", Some(self.state)),
            ("kind", self.kind.as_deref()),
            ("view", self.view.as_deref()),
            ("user", self.user.as_deref()),
            ("error", self.error.as_deref()),
            ("warning", self.warning.as_deref()),
        ];
        xml.open(self.of);
        for (name, value) in attributes {
            let on_one_line = value.map(|value| value.replace(char::is_control, " "));
            xml.optional(name, on_one_line.as_deref());
        }
        xml.close();
    }
}

pub struct HealthMonitor {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) sources: Arc<SourceDirectory>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) publishing: Arc<Publishing>,
    pub(crate) directory_accounts: Arc<DirectoryAccounts>,
}

impl HealthMonitor {
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Health>> {
        caller.require(Role::Admin)?;
        self.of_everything().await
    }

    pub(crate) async fn publish(&self) -> Result {
        let mut xml = Markup::default();
        xml.open("xsieve").text("\n");
        for health in self.of_everything().await? {
            health.write(&mut xml);
            xml.text("\n");
        }

        if let Some(view) = self.catalog.current().await?.views.get(OWN_VIEW) {
            self.publishing
                .accept(view, "", xml.finish().into(), PublishOptions::default())
                .await?;
        }
        Ok(())
    }

    async fn of_everything(&self) -> Result<Vec<Health>> {
        let mut all = self.of_sources().await?;
        if self.node.store.is_shared() {
            all.extend(self.of_nodes().await?);
        }
        all.extend(self.of_directory());
        all.extend(self.of_scopes().await?);
        all.extend(self.of_channels().await?);
        Ok(all)
    }

    async fn of_sources(&self) -> Result<Vec<Health>> {
        let mut all = Vec::new();
        for poll in polls::all(&self.node.store).await? {
            let Some(source) = self.sources.named(&poll.source) else {
                continue;
            };
            let state = match poll.failure {
                _ if poll.is_cut => "cut",
                Some(_) => "failing",
                None => "ok",
            };
            all.push(Health {
                of: "source",
                name: source.name,
                state,
                kind: Some(source.kind),
                view: Some(source.view).filter(|view| !view.is_empty()),
                error: poll.failure,
                succeeded_at: poll.succeeded_at,
                ..Health::default()
            });
        }
        Ok(all)
    }

    fn of_directory(&self) -> Option<Health> {
        self.node.settings.directory.as_ref()?;
        let error = self.directory_accounts.failure();
        Some(Health {
            of: "directory",
            name: "ldap".into(),
            state: if error.is_some() { "failing" } else { "ok" },
            error,
            ..Health::default()
        })
    }

    async fn of_nodes(&self) -> Result<Vec<Health>> {
        let mut all = Vec::new();
        for node in self.cluster.all_nodes().await? {
            all.push(Health {
                of: "node",
                name: node.name,
                state: node.state,
                ..Health::default()
            });
        }
        Ok(all)
    }

    async fn of_scopes(&self) -> Result<Vec<Health>> {
        let mut all = Vec::new();
        for scope in scopes::of_all_views_but(&self.node.store, OWN_VIEW).await? {
            let name = match scope.name.as_str() {
                "" => scope.view.clone(),
                name => format!("{}/{name}", scope.view),
            };
            all.push(Health {
                of: "scope",
                name,
                state: if scope.facts.stale { "stale" } else { "ok" },
                view: Some(scope.view),
                warning: scope.facts.warning,
                succeeded_at: Some(scope.facts.published_at),
                ..Health::default()
            });
        }
        Ok(all)
    }

    async fn of_channels(&self) -> Result<Vec<Health>> {
        let catalog = self.catalog.current().await?;
        let mut failures = channel_queues::failures(&self.node.store).await?;
        let mut all = Vec::new();
        for channel in catalog.channels.values() {
            let error = failures.remove(&channel.id);
            let state = match error {
                _ if !channel.verified => "unconfirmed",
                _ if !channel.is_usable() => "disabled",
                Some(_) => "failing",
                None => "ok",
            };
            all.push(Health {
                of: "channel",
                name: channel.id.to_string(),
                state,
                kind: Some(channel.spec.kind.clone()),
                user: Some(catalog.name_of(channel.owner).into()),
                label: channel.spec.name.clone(),
                error,
                ..Health::default()
            });
        }
        Ok(all)
    }
}
