//! Sources, and polling each on one node at a time.

use std::sync::{Arc, PoisonError};

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::PublishOptions;
use crate::catalog::no_view;
use crate::outbox::LEASE;
use crate::store::codec::to_json;
use crate::store::{Batch, Statement, row, sql};
use crate::warnings::Origin;
use crate::{Broker, Conversion, Error, ErrorKind, Result, Span, Time, ViewSpec};

/// How often a source that is being followed notes that all is well.
const REASSURANCE: Span = Span::seconds(10);

/// When a shared source is due while this node runs it.
const RUNNING: Time = Time(i64::MAX);

/// Whatever fetches data for a view.
#[async_trait]
pub trait Source: Send + Sync {
    /// Fetches the current data, or what is new since the checkpoint; or says in words why it could
    /// not.
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String>;

    /// Called once all that was fetched is committed. A source that can tell when there is more
    /// waits for that, for a few seconds at most, and returns true to be fetched again at once.
    async fn follow(&self, _poll: &Poll) -> Result<bool, String> {
        Ok(false)
    }

    /// Every node runs it at once, with no lease and no checkpoint, as its server shares out the
    /// work.
    fn is_shared(&self) -> bool {
        false
    }

    /// For an export: the publications of its view, in the scopes of its glob, wait this long for
    /// it.
    fn exports_within(&self) -> Option<Span> {
        None
    }
}

/// What a source is told at each poll.
#[derive(Clone)]
pub struct Poll {
    pub broker: Broker,
    pub scope: String,
    pub view_name: String,
    pub view: ViewSpec,
    /// As it was last committed.
    pub checkpoint: Option<Checkpoint>,
}

impl Poll {
    /// The most bytes that a publication may have.
    pub fn limit(&self) -> usize {
        self.broker.settings.limits.publication_bytes
    }

    /// `None` also if another kind of source left it, under the same name.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.checkpoint.as_ref()?.0).ok()
    }

    /// False once a reload has replaced the source.
    pub fn is_for(&self, source: &dyn Source) -> bool {
        self.broker
            .sources()
            .iter()
            .any(|own| std::ptr::addr_eq(Arc::as_ptr(&own.source), source))
    }

    /// One publication to the source's own scope.
    pub fn data(&self, xml: impl Into<Vec<u8>>, checkpoint: Option<Checkpoint>) -> Fetched {
        Fetched::Data(Publishable {
            scope: self.scope.clone(),
            xml: xml.into(),
            checkpoint,
            ..Publishable::default()
        })
    }
}

/// Where a source has got to.
#[derive(Clone, PartialEq)]
pub struct Checkpoint(String);

impl Checkpoint {
    pub fn of(position: &impl Serialize) -> Self {
        Self(to_json(position))
    }
}

#[derive(Clone, Default)]
pub struct Publishable {
    pub scope: String,
    pub xml: Vec<u8>,
    /// Committed together with the publication. If that fails, whatever was fetched after it must
    /// wait.
    pub checkpoint: Option<Checkpoint>,
    pub conversion: Option<Conversion>,
    /// There is no news, but the scope is not stale. Not for snapshots.
    pub is_quiet: bool,
    /// It comes from a queue, so if its content is refused, it is reported and passed over.
    pub is_message: bool,
    /// It is not accepted twice under this key.
    pub idempotency_key: Option<String>,
    /// The sites that it came through.
    pub route: Vec<String>,
}

pub enum Fetched {
    Data(Publishable),
    /// Progress with nothing to publish.
    Passed(Checkpoint),
    /// Why a part could not be had.
    Failed(String),
}

#[derive(Clone)]
pub struct PolledSource {
    pub name: String,
    pub kind: String,
    pub view: String,
    pub scope: String,
    pub every: Span,
    pub timeout: Span,
    /// As they were written, to tell whether they have changed.
    pub settings: String,
    pub source: Arc<dyn Source>,
}

/// A poll's row is its lease, so polls of one source never overlap, and one that hangs holds up no
/// other.
struct Lease {
    broker: Broker,
    source: PolledSource,
    fence: i64,
}

impl Broker {
    pub(crate) fn sources(&self) -> Arc<Vec<PolledSource>> {
        self.sources
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// A source whose settings have changed is polled at once.
    pub(crate) async fn replace_sources(&self, sources: Vec<PolledSource>) -> Result {
        let (before, mut batch) = (self.sources(), Batch::default());
        let rows = sources
            .iter()
            .map(|source| row![&source.name, 0_i64, 0_i64]);
        batch.insert(
            "INSERT INTO polls (source, due_at, fence)",
            rows,
            "ON CONFLICT DO NOTHING",
        );
        for source in &sources {
            if before
                .iter()
                .any(|own| own.name == source.name && own.settings != source.settings)
            {
                batch.push(sql!(
                    "UPDATE polls SET due_at = 0 WHERE source = ? AND leased = 0",
                    &source.name
                ));
            }
        }
        *self.sources.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(sources);
        self.store.write(batch).await
    }

    /// Sources are followed until `stop`.
    pub(crate) async fn start_due_polls(
        &self,
        tasks: &TaskTracker,
        stop: &CancellationToken,
    ) -> Result {
        let now = self.now();
        for row in self
            .store
            .rows(sql!(
                "SELECT source, fence, failure FROM polls WHERE due_at <= ? AND cut = 0",
                now
            ))
            .await?
        {
            let (name, fence, failure) =
                (row.text(0)?, row.number(1)?, row.get::<Option<String>>(2)?);
            let Some(source) = self
                .sources()
                .iter()
                .find(|source| source.name == name)
                .cloned()
            else {
                continue;
            };
            let claim = "UPDATE polls SET due_at = ?, leased = 1, fence = fence + 1 WHERE source = ? AND fence = ? AND due_at <= ?";
            let fence = if source.source.is_shared() {
                self.claim_here(name, source.every, now).then_some(fence)
            } else {
                self.store
                    .try_write(Batch::guarded(sql!(claim, now + LEASE, &name, fence, now)))
                    .await?
                    .then_some(fence + 1)
            };
            if let Some(fence) = fence {
                tasks.spawn(
                    Lease {
                        broker: self.clone(),
                        source,
                        fence,
                    }
                    .run(now, failure, stop.clone()),
                );
            }
        }
        Ok(())
    }

    fn claim_here(&self, source: String, every: Span, now: Time) -> bool {
        let mut polls = self
            .shared_polls
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let due_at = polls.entry(source).or_default();
        // It can be further off than `every` only if the clock went back.
        let is_due = *due_at != RUNNING && (*due_at <= now || *due_at > now + every);
        is_due.then(|| *due_at = RUNNING).is_some()
    }
}

impl Lease {
    fn held(&self) -> Statement {
        sql!(
            "WHERE source = ? AND fence = ?",
            &self.source.name,
            self.fence
        )
    }

    async fn run(self, mut started_at: Time, mut failure: Option<String>, stop: CancellationToken) {
        let (broker, source) = (&self.broker, &self.source);
        let rounds = async {
            let mut noted_at = None;
            loop {
                // A failure stays on show for a while, however soon a good round follows.
                let trouble = self.poll().await?;
                if trouble.is_some() && trouble != failure
                    || noted_at.is_none_or(|at| !(at..at + REASSURANCE).contains(&broker.now()))
                {
                    self.note(&mut failure, trouble)
                        .await
                        .map_err(|error| error.to_string())?;
                    noted_at = Some(broker.now());
                }
                let poll = self.begin().await.map_err(|error| error.to_string())?;
                let follow = stop.run_until_cancelled(source.source.follow(&poll));
                if !follow.await.unwrap_or(Ok(false))? || !poll.is_for(&*source.source) {
                    return Ok(());
                }
                started_at = broker.now();
            }
        };
        let renewal = |until: Time| sql!("UPDATE polls SET due_at = ?", until).then(self.held());
        let is_shared = source.source.is_shared();
        let outcome: Result<(), String> = if is_shared {
            rounds.await
        } else {
            broker.keeping_lease(renewal, rounds).await
        };
        let is_unchanged = broker
            .sources()
            .iter()
            .any(|own| own.name == source.name && own.settings == source.settings);
        let due_at = if is_unchanged {
            started_at.min(broker.now()) + source.every
        } else {
            Time::default()
        };
        if is_shared {
            broker
                .shared_polls
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(source.name.clone(), due_at);
        }
        let finish = async {
            if let Err(cause) = outcome {
                self.note(&mut failure, Some(cause)).await?;
            }
            if is_shared {
                return Ok(());
            }
            broker
                .store
                .write(sql!("UPDATE polls SET leased = 0, due_at = ?", due_at).then(self.held()))
                .await
        };
        match finish.await {
            Ok(()) => {}
            Err(error) if error.is(ErrorKind::Conflict) => {}
            Err(error) => tracing::error!(
                source = source.name,
                "cannot note the end of a poll: {error}"
            ),
        }
    }

    async fn note(&self, before: &mut Option<String>, failure: Option<String>) -> Result {
        let failure = failure.map(|cause| cause.replace('\0', ""));
        let succeeded_at = failure.is_none().then(|| self.broker.now());
        let note = "UPDATE polls SET failure = ?, succeeded_at = coalesce(?, succeeded_at)";
        let mut note = Batch::guarded(sql!(note, failure.clone(), succeeded_at).then(self.held()));
        // An export takes nothing from its view's subscribers by failing.
        if self.source.source.exports_within().is_none() {
            let origin = Origin {
                view: &self.source.view,
                scope: &self.source.scope,
                source: &self.source.name,
            };
            note.push(match &failure {
                Some(cause) => self.broker.note_trouble(origin, cause),
                None => self
                    .broker
                    .end_troubles_of_source(origin.view, origin.source),
            });
        }
        if !self.broker.store.try_write(note).await? {
            return Err(taken_over());
        }
        if failure != *before {
            match &failure {
                Some(cause) => tracing::warn!(source = self.source.name, "a poll failed: {cause}"),
                None => tracing::info!(source = self.source.name, "polls succeed again"),
            }
            self.broker.wake_health.notify_one();
        }
        *before = failure;
        Ok(())
    }

    async fn begin(&self) -> Result<Poll> {
        let (broker, source) = (&self.broker, &self.source);
        let row = broker
            .store
            .row(sql!("SELECT checkpoint FROM polls").then(self.held()))
            .await?;
        let checkpoint = row
            .ok_or_else(taken_over)?
            .get::<Option<String>>(0)?
            .map(Checkpoint);
        let view = broker
            .cached_catalog()
            .views
            .get(&source.view)
            .ok_or_else(|| no_view(&source.view))?
            .spec()
            .clone();
        Ok(Poll {
            broker: broker.clone(),
            scope: source.scope.clone(),
            view_name: source.view.clone(),
            view,
            checkpoint,
        })
    }

    /// Gives what went wrong beside, if the source can go on at once all the same.
    async fn poll(&self) -> Result<Option<String>, String> {
        let (source, poll) = (
            &self.source,
            self.begin().await.map_err(|error| error.to_string())?,
        );
        let fetched = tokio::time::timeout(source.timeout.into(), source.source.fetch(&poll)).await;
        let mut failures = Vec::new();
        for piece in
            fetched.map_err(|_| format!("it did not finish within {}", source.timeout))??
        {
            failures.extend(self.commit(piece, &poll).await?);
        }
        Ok(match &failures[..] {
            [first, others @ ..] if !others.is_empty() => {
                Some(format!("{first} (and {} more)", others.len()))
            }
            _ => failures.pop(),
        })
    }

    /// Gives what was wrong with this piece alone, or fails if those after it must wait.
    async fn commit(&self, piece: Fetched, poll: &Poll) -> Result<Option<String>, String> {
        let data = match piece {
            Fetched::Failed(cause) => return Ok(Some(cause)),
            Fetched::Passed(checkpoint) => return self.pass(checkpoint, poll).await.map(|()| None),
            Fetched::Data(data) => data,
        };
        let (scope, checkpoint, is_message) =
            (data.scope.clone(), data.checkpoint.clone(), data.is_message);
        let Err(error) = self.publish(data).await else {
            return Ok(None);
        };
        let cause = if scope.is_empty() {
            error.to_string()
        } else {
            format!("{scope}: {error}")
        };
        match error {
            _ if is_message && error.is_about_the_data() => {
                let mut batch =
                    Batch::from(sql!("UPDATE polls SET refused = refused + 1").then(self.held()));
                checkpoint
                    .into_iter()
                    .for_each(|own| batch.push(self.save(own)));
                self.broker
                    .store
                    .write(batch)
                    .await
                    .map_err(|error| error.to_string())?;
                Ok(Some(format!("a message was refused: {cause}")))
            }
            _ if is_message || checkpoint.is_some() => Err(cause),
            _ => Ok(Some(cause)),
        }
    }

    fn save(&self, checkpoint: Checkpoint) -> Statement {
        sql!("UPDATE polls SET checkpoint = ?", checkpoint.0).then(self.held())
    }

    async fn pass(&self, new: Checkpoint, poll: &Poll) -> Result<(), String> {
        if poll.checkpoint.as_ref() == Some(&new) {
            return Ok(());
        }
        self.broker
            .store
            .write(self.save(new))
            .await
            .map_err(|error| error.to_string())
    }

    async fn publish(&self, data: Publishable) -> Result {
        let Publishable {
            scope,
            xml,
            checkpoint,
            conversion,
            is_quiet,
            idempotency_key,
            route,
            ..
        } = data;
        let (broker, PolledSource { name, view, .. }) = (&self.broker, &self.source);
        let options = PublishOptions {
            lease: Some(
                sql!("SELECT fence FROM polls")
                    .then(self.held())
                    .then(sql!("{share}")),
            ),
            checkpoint: checkpoint.map(|own| self.save(own)),
            reply_key: idempotency_key.map(|key| crate::ids::digest(to_json(&(name, key)))),
            conversion,
            is_quiet,
            route,
        };
        let view = broker
            .catalog()
            .await?
            .views
            .get(view)
            .cloned()
            .ok_or_else(|| no_view(view))?;
        broker.accept(&view, &scope, xml, options).await.map(drop)
    }
}

pub(crate) fn taken_over() -> Error {
    Error::conflict("another node has taken over this source")
}
