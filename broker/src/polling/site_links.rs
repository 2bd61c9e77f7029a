//! Links to other sites: how they fare, and cutting them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::codec::read_json;
use xsieve_engine::{Error, Result, Role};
use xsieve_store::Batch;
use xsieve_store::tables::{exports, polls};

use crate::base::caller::Caller;
use crate::base::node::Node;
use crate::base::source_directory::{SourceDirectory, SourceFacts};

/// A link keeps these fields in its checkpoint.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LinkProgress {
    /// Publications that have crossed.
    pub crossed: u64,
    /// Publications that never will: they expired, or were refused.
    pub missed: u64,
    /// An export's publications, or an import's messages, that have yet to cross.
    pub waiting: u64,
    /// For an export, how long the oldest has waited. For an import, how old the last one was when
    /// it arrived.
    pub lag_ms: i64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LinkInfo {
    pub name: String,
    /// `export` or `import`.
    pub kind: String,
    pub view: String,
    /// `ok`, `failing` or `cut`.
    pub state: &'static str,
    pub error: Option<String>,
    #[serde(flatten)]
    pub progress: LinkProgress,
}

pub struct SiteLinks {
    pub(crate) node: Arc<Node>,
    pub(crate) sources: Arc<SourceDirectory>,
}

impl SiteLinks {
    pub async fn list(&self, caller: &Caller) -> Result<Vec<LinkInfo>> {
        caller.require(Role::Admin)?;
        self.all().await
    }

    pub(crate) async fn all(&self) -> Result<Vec<LinkInfo>> {
        let mut links = Vec::new();
        for source in self.sources.all().iter() {
            if is_link(source) {
                links.push(self.describe(source).await?);
            }
        }
        Ok(links)
    }

    /// Cuts a link on every node, or joins it again.
    pub async fn set_cut(&self, caller: &Caller, name: &str, is_cut: bool) -> Result<LinkInfo> {
        caller.require(Role::Admin)?;
        let link = self
            .sources
            .named(name)
            .filter(is_link)
            .ok_or_else(|| no_link(name))?;
        let act = if is_cut { "link.cut" } else { "link.join" };
        let mut batch = Batch::guarded(polls::set_cut(name, is_cut));
        batch.push(self.node.audit_entry(Some(caller), act, name, ""));
        self.node.store.try_write(batch).await?;
        self.describe(&link).await
    }

    async fn describe(&self, link: &SourceFacts) -> Result<LinkInfo> {
        let store = &self.node.store;
        let row = polls::link(store, &link.name)
            .await?
            .ok_or_else(|| no_link(&link.name))?;
        let checkpoint = row.checkpoint.unwrap_or_default();
        let mut progress: LinkProgress = read_json(checkpoint).unwrap_or_default();

        // An import counts a publication before the broker has accepted it.
        progress.crossed = progress.crossed.saturating_sub(row.refused_messages);
        progress.missed = progress.missed.saturating_add(row.refused_messages);
        if link.exports_within.is_some() {
            let queue = exports::queue_size(store, &link.name).await?;
            let now = self.node.now();
            progress.waiting = queue.waiting;
            progress.lag_ms = (now - queue.oldest.unwrap_or(now)).millis();
        }

        let state = match row.failure {
            _ if row.is_cut => "cut",
            Some(_) => "failing",
            None => "ok",
        };
        Ok(LinkInfo {
            name: link.name.clone(),
            kind: link.kind.clone(),
            view: link.view.clone(),
            state,
            error: row.failure,
            progress,
        })
    }
}

fn is_link(source: &SourceFacts) -> bool {
    matches!(source.kind.as_str(), "export" | "import")
}

fn no_link(name: &str) -> Error {
    Error::not_found(format!("link {name:?}"))
}
