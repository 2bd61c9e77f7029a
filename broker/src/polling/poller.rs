//! Polling one source under its lease: fetch, commit, note how it went, and perhaps follow it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use xsieve_engine::catalog::View;
use xsieve_engine::codec::to_json;
use xsieve_engine::ids::digest;
use xsieve_engine::warnings::DataOrigin;
use xsieve_engine::{Error, ErrorKind, Result, Span, Time, ViewSpec};
use xsieve_store::Batch;
use xsieve_store::tables::polls::PollLease;
use xsieve_store::tables::troubles;

use super::configured::ConfiguredSources;
use super::exports::Exports;
use super::heartbeats::Heartbeats;
use super::sink::store_in;
use super::source::{Checkpoint, Fetched, Poll, PolledSource, Publishable};
use super::targets::Targets;
use crate::base::catalog_cache::CatalogCache;
use crate::base::lease::keeping_lease;
use crate::base::node::Node;
use crate::publishing::{Publishing, check_scope_name};
use crate::scopes::{PublishOptions, Scopes, taken_over};
use crate::troubles::Troubles;

/// A source that is being followed notes this often that all is well.
const REASSURANCE: Span = Span::seconds(10);

pub(crate) struct Poller {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
    pub publishing: Arc<Publishing>,
    pub scopes: Arc<Scopes>,
    pub troubles: Arc<Troubles>,
    pub exports: Arc<Exports>,
    pub heartbeats: Arc<Heartbeats>,
    pub targets: Arc<Targets>,
    pub sources: Arc<ConfiguredSources>,
}

impl Poller {
    pub(super) fn poll_of(&self, view_name: String, view: ViewSpec, scope: String) -> Poll {
        Poll {
            node: self.node.clone(),
            exports: self.exports.clone(),
            heartbeats: self.heartbeats.clone(),
            targets: self.targets.clone(),
            sources: self.sources.clone(),
            scope,
            view_name,
            view,
            checkpoint: None,
        }
    }

    /// Gives when the source is next due.
    pub(super) async fn run(
        &self,
        source: &PolledSource,
        lease: PollLease,
        last_failure: Option<String>,
        started_at: Time,
        stop: &CancellationToken,
    ) -> Time {
        let mut run = PollRun {
            poller: self,
            source,
            lease: &lease,
            last_failure,
            started_at,
        };
        let rounds = Box::pin(run.poll_while_there_is_more(stop));
        let result = if source.source.is_shared() {
            rounds.await
        } else {
            keeping_lease(&self.node, |until| lease.renew(until), rounds).await
        };

        let due_at = run.next_due_at();
        match run.finish(result, due_at).await {
            Ok(()) => {}
            Err(error) if error.is(ErrorKind::Conflict) => {}
            Err(error) => tracing::error!(
                source = source.name,
                "cannot note the end of a poll: {error}"
            ),
        }
        due_at
    }
}

struct PollRun<'a> {
    poller: &'a Poller,
    source: &'a PolledSource,
    lease: &'a PollLease,
    /// This is the failure that the store shows.
    last_failure: Option<String>,
    /// The last round started at this time.
    started_at: Time,
}

impl PollRun<'_> {
    fn node(&self) -> &Node {
        &self.poller.node
    }

    async fn poll_while_there_is_more(&mut self, stop: &CancellationToken) -> Result {
        if let Some(sink) = &self.source.sink {
            sink.prepare().await?;
        }

        let mut noted_at: Option<Time> = None;
        loop {
            let failure = self.fetch_and_commit().await?;
            // A failure stays on show for a while, however soon a good round follows.
            let is_new_failure = failure.is_some() && failure != self.last_failure;
            let now = self.node().now();
            let is_note_fresh = noted_at.is_some_and(|at| (at..at + REASSURANCE).contains(&now));
            if is_new_failure || !is_note_fresh {
                self.note(failure).await?;
                noted_at = Some(self.node().now());
            }

            let poll = self.begin().await?;
            let fetcher = &*self.source.source;
            let followed = stop.run_until_cancelled(fetcher.follow(&poll)).await;
            let has_more = followed.unwrap_or(Ok(false))?;
            if !has_more || !poll.is_for(fetcher) {
                return Ok(());
            }
            self.started_at = self.node().now();
        }
    }

    async fn begin(&self) -> Result<Poll> {
        let held = self
            .lease
            .read(&self.node().store)
            .await?
            .ok_or_else(taken_over)?;
        let view = match &self.source.sink {
            Some(sink) => sink.as_view().clone(),
            None => self
                .poller
                .catalog
                .cached()
                .view(&self.source.view)?
                .spec()
                .clone(),
        };
        let mut poll =
            self.poller
                .poll_of(self.source.view.clone(), view, self.source.scope.clone());
        poll.checkpoint = held.checkpoint.map(Checkpoint);
        Ok(poll)
    }

    /// Words what went wrong with single pieces, if the source can go on at once all the same.
    async fn fetch_and_commit(&self) -> Result<Option<String>> {
        let poll = self.begin().await?;
        let timeout = self.source.timeout;
        let Ok(fetched) =
            tokio::time::timeout(timeout.into(), self.source.source.fetch(&poll)).await
        else {
            return Err(Error::unavailable(format!(
                "it did not finish within {timeout}"
            )));
        };

        let mut failures = Vec::new();
        for piece in fetched? {
            match piece {
                Fetched::Failed(cause) => failures.push(cause),
                Fetched::Passed(checkpoint) => self.pass(&checkpoint, &poll).await?,
                Fetched::Data(data) => failures.extend(self.commit(data).await?),
            }
        }
        Ok(match &failures[..] {
            [] => None,
            [only] => Some(only.to_string()),
            [first, others @ ..] => Some(format!("{first} (and {} more)", others.len())),
        })
    }

    async fn pass(&self, checkpoint: &Checkpoint, poll: &Poll) -> Result {
        if poll.checkpoint.as_ref() == Some(checkpoint) {
            return Ok(());
        }
        self.node()
            .store
            .write(self.lease.save_checkpoint(&checkpoint.0))
            .await
    }

    /// Gives what was wrong with this piece alone, or fails if those after it must wait.
    async fn commit(&self, data: Publishable) -> Result<Option<Error>> {
        let scope = data.scope.clone();
        let checkpoint = data.checkpoint.clone();
        let is_message = data.is_message;
        let mut error = match self.hand_over(data).await {
            Ok(left_out) => return Ok(left_out),
            Err(error) => error,
        };
        if !scope.is_empty() {
            error = error.with_context(scope);
        }

        if is_message && error.is_about_the_data() {
            let mut batch = Batch::from(self.lease.count_refused_message());
            if let Some(checkpoint) = checkpoint {
                batch.push(self.lease.save_checkpoint(&checkpoint.0));
            }
            self.node().store.write(batch).await?;
            return Ok(Some(error.with_context("a message was refused")));
        }
        if is_message || checkpoint.is_some() {
            return Err(error);
        }
        Ok(Some(error))
    }

    /// Gives what was wrong with the part that a sink left out.
    async fn hand_over(&self, data: Publishable) -> Result<Option<Error>> {
        let key = data.idempotency_key.as_ref();
        let reply_key = key.map(|key| digest(to_json(&(&self.source.name, key))));
        if let Some(sink) = &self.source.sink {
            return store_in(&**sink, self.node(), self.lease, data, reply_key).await;
        }
        self.publish(data, reply_key).await?;
        Ok(None)
    }

    async fn publish(&self, data: Publishable, reply_key: Option<String>) -> Result {
        let options = PublishOptions {
            reply_key,
            lease: Some(self.lease.clone()),
            checkpoint: data.checkpoint.map(|checkpoint| checkpoint.0),
            conversion: data.conversion.map(|boxed| *boxed),
            is_quiet: data.is_quiet,
            route: data.route,
        };
        let view = self
            .poller
            .catalog
            .current()
            .await?
            .view(&self.source.view)?
            .clone();
        if data.deletes_scope {
            return self.delete_scope(&view, &data.scope, options).await;
        }
        self.poller
            .publishing
            .accept(&view, &data.scope, data.xml, options)
            .await?;
        Ok(())
    }

    /// A scope that is gone already leaves nothing to commit, and a later checkpoint covers it.
    async fn delete_scope(&self, view: &Arc<View>, scope: &str, options: PublishOptions) -> Result {
        check_scope_name(scope)?;
        match self
            .poller
            .scopes
            .delete_with(None, view, scope, options)
            .await
        {
            Err(error) if error.is(ErrorKind::NotFound) => Ok(()),
            deleted => deleted,
        }
    }

    /// Stores how the last round went.
    async fn note(&mut self, failure: Option<String>) -> Result {
        let failure = failure.map(|cause| cause.replace('\0', ""));
        if !self
            .node()
            .store
            .try_write(self.note_of(failure.as_deref()))
            .await?
        {
            return Err(taken_over());
        }
        if failure != self.last_failure {
            match &failure {
                Some(cause) => tracing::warn!(source = self.source.name, "a poll failed: {cause}"),
                None => tracing::info!(source = self.source.name, "polls succeed again"),
            }
            self.node().wakeups.health.notify_one();
        }
        self.last_failure = failure;
        Ok(())
    }

    fn note_of(&self, failure: Option<&str>) -> Batch {
        let now = self.node().now();
        let mut batch = Batch::guarded(match failure {
            Some(cause) => self.lease.note_failure(cause),
            None => self.lease.note_success(now),
        });

        // An export takes nothing from its view's subscribers by failing, and a sink has none.
        let source = self.source;
        if source.source.exports_within().is_none() && source.sink.is_none() {
            let origin = DataOrigin {
                view: &source.view,
                scope: &source.scope,
                source: &source.name,
            };
            batch.push(match failure {
                Some(cause) => troubles::note_failure(origin, cause, now),
                None if source.is_target() => troubles::end(origin),
                None => self
                    .poller
                    .troubles
                    .end_of_source(&source.view, &source.name),
            });
        }
        batch
    }

    fn next_due_at(&self) -> Time {
        let configured = self.poller.sources.named(&self.source.name);
        let is_unchanged =
            configured.is_some_and(|current| current.settings == self.source.settings);
        if !is_unchanged {
            return Time::default();
        }
        if let Some(turn) = self.source.turn_after(self.node().now()) {
            return turn;
        }
        let started_at = self.started_at.min(self.node().now());
        match self.source.schedule {
            // Its schedule starts the next poll, and needs to know only when the last one was.
            Some(_) => started_at,
            None => started_at + self.source.every,
        }
    }

    async fn finish(&mut self, result: Result, due_at: Time) -> Result {
        if let Err(cause) = result {
            self.note(Some(cause.to_string())).await?;
        }
        if self.source.source.is_shared() {
            return Ok(());
        }
        self.node().store.write(self.lease.release(due_at)).await
    }
}
