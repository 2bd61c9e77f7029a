//! Sources, and polling each on one node at a time.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::task::TaskTracker;

use crate::catalog::no_view;
use crate::outbox::LEASE;
use crate::store::{Batch, row, sql};
use crate::{Broker, Result, Span};

/// Whatever fetches data for a view.
#[async_trait]
pub trait Source: Send + Sync {
    /// Fetches the current data, or says in words why it could not.
    async fn fetch(&self) -> Result<Vec<Fetched>, String>;
}

/// The XML of one scope, or why that one could not be had.
pub struct Fetched {
    pub scope: String,
    pub body: Result<Vec<u8>, String>,
}

#[derive(Clone)]
pub struct PolledSource {
    pub name: String,
    pub kind: String,
    pub view: String,
    pub every: Span,
    pub timeout: Span,
    pub source: Arc<dyn Source>,
}

impl Broker {
    pub(crate) async fn register_sources(&self) -> Result {
        let mut batch = Batch::default();
        let rows = self.sources.iter().map(|source| row![&source.name, 0_i64, 0_i64]);
        batch.insert("INSERT INTO polls (source, due_at, fence)", rows, "ON CONFLICT DO NOTHING");
        self.store.write(batch).await
    }

    /// A poll's row is its lease, so polls of one source never overlap, and one that hangs holds up no other.
    pub(crate) async fn start_due_polls(&self, tasks: &TaskTracker) -> Result {
        let now = self.now();
        for row in self.store.rows(sql!("SELECT source, fence, failure FROM polls WHERE due_at <= ?", now)).await? {
            let (name, fence, failed_before) = (row.text(0)?, row.number(1)?, row.get::<Option<String>>(2)?);
            let Some(source) = self.sources.iter().find(|source| source.name == name).cloned() else { continue };
            let claim = "UPDATE polls SET due_at = ?, fence = fence + 1 WHERE source = ? AND fence = ? AND due_at <= ?";
            if !self.store.try_write(Batch::guarded(sql!(claim, now + LEASE, &name, fence, now))).await? {
                continue;
            }
            let broker = self.clone();
            tasks.spawn(async move {
                let held = || sql!("WHERE source = ? AND fence = ?", &name, fence + 1);
                let renewal = |until: crate::Time| sql!("UPDATE polls SET due_at = ?", until).then(held());
                let lease = sql!("SELECT fence FROM polls").then(held()).then(sql!("{share}"));
                let failure = broker
                    .keeping_lease(renewal, broker.poll(&source, lease))
                    .await
                    .err()
                    .map(|cause| cause.replace('\0', ""));
                let succeeded_at = failure.is_none().then(|| broker.now());
                let finish = "UPDATE polls SET due_at = ?, failure = ?, succeeded_at = coalesce(?, succeeded_at)";
                if let Err(error) = broker
                    .store
                    .write(sql!(finish, now + source.every, failure.clone(), succeeded_at).then(held()))
                    .await
                {
                    tracing::error!(source = name, "cannot note the end of a poll: {error}");
                }
                if failure != failed_before {
                    match failure {
                        Some(cause) => tracing::warn!(source = name, "a poll failed: {cause}"),
                        None => tracing::info!(source = name, "polls succeed again"),
                    }
                    broker.wake_health.notify_one();
                }
            });
        }
        Ok(())
    }

    async fn poll(&self, source: &PolledSource, lease: crate::store::Statement) -> Result<(), String> {
        let fetched = tokio::time::timeout(source.timeout.into(), source.source.fetch()).await;
        let mut failures = Vec::new();
        for Fetched { scope, body } in fetched.map_err(|_| format!("it did not finish within {}", source.timeout))?? {
            let publish = async |body| {
                let view =
                    self.catalog().await?.views.get(&source.view).cloned().ok_or_else(|| no_view(&source.view))?;
                self.accept(&view, &scope, body, None, Some(lease.clone())).await
            };
            let published = match body {
                Ok(body) => publish(body).await.map_err(|error| error.to_string()),
                Err(cause) => Err(cause),
            };
            failures.extend(
                published.err().map(|cause| if scope.is_empty() { cause } else { format!("{scope}: {cause}") }),
            );
        }
        match &failures[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            [first, others @ ..] => Err(format!("{first} (and {} more)", others.len())),
        }
    }
}
