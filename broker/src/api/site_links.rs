//! Links to other sites: how they fare, and cutting them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Caller;
use crate::store::codec::read_json;
use crate::store::{Batch, sql};
use crate::{Broker, Error, PolledSource, Result, Role, Time};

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

fn is_link(source: &PolledSource) -> bool {
    matches!(source.kind.as_str(), "export" | "import")
}

impl Broker {
    pub async fn links(&self, caller: &Caller) -> Result<Vec<LinkInfo>> {
        caller.require(Role::Admin)?;
        let mut all = Vec::new();
        for link in self.sources().iter().filter(|own| is_link(own)) {
            all.push(self.describe_link(link).await?);
        }
        Ok(all)
    }

    async fn describe_link(&self, link: &PolledSource) -> Result<LinkInfo> {
        let read = sql!(
            "SELECT cut, failure, checkpoint, refused FROM polls WHERE source = ?",
            &link.name
        );
        let row = self
            .store
            .row(read)
            .await?
            .ok_or_else(|| no_link(&link.name))?;
        let (error, checkpoint) = (row.get::<Option<String>>(1)?, row.get::<Option<String>>(2)?);
        let mut progress: LinkProgress = checkpoint
            .and_then(|text| read_json(text).ok())
            .unwrap_or_default();
        // An import counts a publication before the broker has accepted it.
        let refused = row.number(3)? as u64;
        (progress.crossed, progress.missed) = (
            progress.crossed.saturating_sub(refused),
            progress.missed.saturating_add(refused),
        );
        let queue = sql!(
            "SELECT count(*), min(at) FROM outbound WHERE link = ?",
            &link.name
        );
        if link.source.exports_within().is_some()
            && let Some(queue) = self.store.row(queue).await?
        {
            progress.waiting = queue.number(0)? as u64;
            progress.lag_ms = queue
                .optional_time(1)?
                .map_or(0, |oldest: Time| (self.now() - oldest).0);
        }
        let state = match (row.number(0)?, &error) {
            (1, _) => "cut",
            (_, Some(_)) => "failing",
            _ => "ok",
        };
        Ok(LinkInfo {
            name: link.name.clone(),
            kind: link.kind.clone(),
            view: link.view.clone(),
            state,
            error,
            progress,
        })
    }

    /// Cuts a link on every node, or joins it again.
    pub async fn cut_link(&self, caller: &Caller, name: &str, is_cut: bool) -> Result<LinkInfo> {
        caller.require(Role::Admin)?;
        let sources = self.sources();
        let link = sources
            .iter()
            .find(|own| is_link(own) && own.name == name)
            .ok_or_else(|| no_link(name))?;
        // Raising the fence keeps whoever holds the lease from committing anything more.
        let set = "UPDATE polls SET cut = ?, fence = fence + 1, leased = 0, due_at = 0, failure = NULL WHERE source = ? AND cut <> ?";
        let mut batch = Batch::guarded(sql!(set, is_cut, name, is_cut));
        batch.push(self.audit(
            Some(caller),
            if is_cut { "link.cut" } else { "link.join" },
            name,
            "",
        ));
        self.store.try_write(batch).await?;
        self.describe_link(link).await
    }
}

fn no_link(name: &str) -> Error {
    Error::not_found(format!("link {name:?}"))
}
