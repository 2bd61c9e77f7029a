//! Taking a turn in a scope: load its state, apply the rules off the async threads, and commit.
//!
//! The commit checks the versions of the scope and of its view's subscriptions. If either has
//! moved, the turn is taken again, so no lock is held across nodes and no transaction spans
//! matching.

mod commit;
mod line;
mod load;
mod present;
mod rows;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use commit::Commit;
pub(crate) use commit::write_outside_scopes;
use futures_util::StreamExt;
pub(crate) use line::{Lines, Place};
use load::Loaded;
pub(crate) use present::RecentSnapshots;
pub(crate) use rows::{ALERT_COLUMNS, Notices, StoredAlert, read_alert};
use xsieve_filter::Document;

use crate::api::PublishOptions;
use crate::catalog::{Catalog, Mode, View, no_view};
use crate::rules::{Acknowledgement, Inhibitors, Input, Key, Receipt, ScopeUpdate};
use crate::store::codec::to_json;
use crate::store::{Batch, Statement, sql};
use crate::warnings::end_refusals;
use crate::{AlertId, Broker, Error, ErrorKind, Result};

/// After this many attempts, a turn makes this node's edits wait for it.
const POLITE_ATTEMPTS: u32 = 2;
const MOST_ATTEMPTS: u32 = 50;
const SCOPES_AT_ONCE: usize = 16;
/// A change waits this long for its effect on current alerts; the rest follows in the background.
const REVIEW_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) enum Action {
    Publish(Box<Accepted>),
    /// Whatever timers or changes of the catalog ask for, which every turn does anyway.
    Tend,
    Acknowledge(Vec<(Key, AlertId)>, Option<Acknowledgement>),
    /// With its entry in the audit log.
    Delete(Statement),
}

/// A publication that has been read.
pub(crate) struct Accepted {
    pub docs: Vec<Document>,
    pub compressed: Vec<u8>,
    pub digest: String,
    pub options: PublishOptions,
    pub place: Arc<Place>,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub receipt: Receipt,
    pub acknowledged: u64,
}

type Slot = Arc<tokio::sync::Mutex<Option<Loaded>>>;

/// The scopes in memory, each with when it was last used.
#[derive(Default)]
pub(crate) struct Cache(Mutex<HashMap<(i64, String), (Slot, Instant)>>);

impl Cache {
    fn slot(&self, view: &View, name: &str) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = slots
            .entry((view.record.id, name.into()))
            .or_insert_with(|| (Slot::default(), Instant::now()));
        entry.1 = Instant::now();
        entry.0.clone()
    }

    pub fn forget_idle(&self, idle: Duration) {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, (slot, used_at)| Arc::strong_count(slot) > 1 || used_at.elapsed() < idle);
    }
}

/// All that one attempt at a turn works on.
struct Attempt {
    catalog: Arc<Catalog>,
    view: Arc<View>,
    name: String,
    loaded: Loaded,
    /// Present if the catalog has changed for this view, with the data to evaluate again, if any.
    review: Option<Option<Input>>,
    inhibitors: Inhibitors,
}

struct Decision {
    loaded: Loaded,
    outcome: Outcome,
    batch: Batch,
    has_backlog: bool,
    /// For patterns.
    has_signals: bool,
}

impl Broker {
    pub(crate) async fn take_turn(
        &self,
        view: &Arc<View>,
        name: &str,
        action: Action,
    ) -> Result<Outcome> {
        let (broker, view, name) = (self.clone(), view.clone(), name.to_owned());
        // A task of its own, so that a caller who gives up cannot stop it half way.
        crate::to_completion(async move {
            let slot = broker.scopes.slot(&view, &name);
            let mut action = action;
            for attempt in 0..MOST_ATTEMPTS {
                match &action {
                    Action::Publish(accepted) if attempt == 0 => {
                        accepted.place.wait_for_turn().await
                    }
                    Action::Publish(accepted) => accepted.place.wait_to_be_first().await,
                    _ => {}
                }
                let _edits_wait = if attempt >= POLITE_ATTEMPTS {
                    Some(broker.editing.read().await)
                } else {
                    None
                };
                match broker
                    .attempt(&view, &name, &slot, &mut action, attempt == 0)
                    .await
                {
                    Err(error) if error.is(ErrorKind::Outdated) => {
                        drop(broker.refresh_catalog().await?)
                    }
                    other => return other,
                }
            }
            Err(Error::outdated())
        })
        .await?
    }

    async fn attempt(
        &self,
        known: &View,
        name: &str,
        slot: &Slot,
        action: &mut Action,
        is_first: bool,
    ) -> Result<Outcome> {
        let mut cached = slot.lock().await;
        if let Action::Publish(accepted) = action
            && let Some(receipt) = self.check_publication(accepted).await?
        {
            return Ok(Outcome {
                receipt,
                acknowledged: 0,
            });
        }
        let catalog = self.catalog().await?;
        let view = catalog
            .views
            .get(known.name())
            .filter(|view| view.record.id == known.record.id);
        let view = view.ok_or_else(|| no_view(known.name()))?.clone();
        let mut loaded = self.load_scope(view.name(), name, cached.take()).await?;
        if let Action::Publish(accepted) = action {
            if !accepted.place.may_follow(loaded.applied) {
                *cached = Some(loaded);
                return Err(Error::outdated());
            }
            loaded.applied = accepted.place.ticket;
        }
        match (loaded.version, &action) {
            (Some(_), _) => {}
            (None, Action::Publish(_)) => loaded.scope.facts.reviewed = catalog.version,
            (None, Action::Delete(_)) => return Err(Error::not_found(format!("scope {name:?}"))),
            (None, _) => return Ok(Outcome::default()),
        }
        let review = match catalog.touched(view.name()) > loaded.scope.facts.reviewed {
            true => Some(
                self.input_for_review(&catalog, &view, name, &loaded)
                    .await?,
            ),
            false => None,
        };
        let inhibitors = self.inhibitors(&catalog, view.name(), name).await?;
        let attempt = Attempt {
            catalog,
            view,
            name: name.into(),
            loaded,
            review,
            inhibitors,
        };

        let (broker, mut own_action) = (self.clone(), std::mem::replace(action, Action::Tend));
        let decided;
        (decided, *action) =
            crate::off_thread(move || (attempt.decide(&broker, &mut own_action), own_action))
                .await?;
        let Decision {
            loaded,
            outcome,
            batch,
            has_backlog,
            has_signals,
        } = decided?;
        let committed = self.store.submit(batch).await;
        if is_first && !has_backlog {
            // The next turn may start from this one's state, and share its commit. Should this one
            // fail, the scope's version makes that one fail too.
            *cached = Some(loaded);
            drop(cached);
            if let Action::Publish(accepted) = action {
                accepted.place.note_submitted();
            }
            if let Err(error) = committed.await {
                *slot.lock().await = None;
                return Err(error);
            }
        } else {
            committed.await?;
            // The turn is committed whatever becomes of the backlog now; a later turn takes up what
            // is left.
            match if has_backlog {
                self.work_off_backlog(known.name(), name).await
            } else {
                Ok(())
            } {
                Ok(()) => *cached = Some(loaded),
                Err(error) => {
                    tracing::error!("a committed publication is not yet spread out: {error}")
                }
            }
        }
        if has_signals {
            self.wake_patterns.notify_one();
        }
        self.wake_reporter.notify_one();
        self.news.send_replace(());
        Ok(outcome)
    }

    /// The first reply, if this publication was already accepted.
    async fn check_publication(&self, accepted: &Accepted) -> Result<Option<Receipt>> {
        if let Some(lease) = &accepted.options.lease
            && self.store.row(lease.clone()).await?.is_none()
        {
            return Err(crate::polling::taken_over());
        }
        let Some(key) = &accepted.options.reply_key else {
            return Ok(None);
        };
        let first = sql!(
            "SELECT digest, reply FROM replies WHERE key = ? AND at > ?",
            key,
            self.now() - crate::retention::REPLIES
        );
        match self.store.row(first).await? {
            Some(row) if row.text(0)? == accepted.digest => row.json(1).map(Some),
            Some(_) => Err(Error::invalid(
                "this Idempotency-Key was already used with another body",
            )),
            None => Ok(None),
        }
    }

    /// Takes a turn in each scope that `scopes` selects by view and name. Failures are logged and
    /// tried again later.
    pub(crate) async fn tend(&self, scopes: Statement) -> Result {
        let due = self
            .store
            .all(scopes, |row| Ok((row.text(0)?, row.text(1)?)))
            .await?;
        let catalog = if due.is_empty() {
            return Ok(());
        } else {
            self.catalog().await?
        };
        let turns = due
            .into_iter()
            .filter_map(|(view, name)| Some((catalog.views.get(&view)?.clone(), name)));
        let turns: Vec<_> = turns.collect();
        let tend = |(view, name): (Arc<View>, String)| async move {
            if let Err(error) = self.take_turn(&view, &name, Action::Tend).await {
                tracing::error!(
                    view = view.name(),
                    scope = name,
                    "cannot bring the alerts up to date: {error}"
                );
            }
        };
        futures_util::stream::iter(turns)
            .for_each_concurrent(SCOPES_AT_ONCE, tend)
            .await;
        Ok(())
    }

    pub(crate) async fn tend_due_scopes(&self) -> Result {
        self.tend(sql!(
            "SELECT view, name FROM scopes WHERE due_at <= ? UNION SELECT view, scope FROM backlog",
            self.now()
        ))
        .await
    }

    /// Applies a change of the catalog to the current alerts of these views.
    pub(crate) async fn review_now(&self, views: &[String]) {
        let review = async {
            for view in views {
                self.tend(sql!(
                    "SELECT view, name FROM scopes WHERE view = ? AND due_at = 0",
                    view
                ))
                .await?;
            }
            Result::<()>::Ok(())
        };
        if let Ok(Err(error)) = tokio::time::timeout(REVIEW_PATIENCE, review).await {
            tracing::error!("cannot apply a change to the current alerts yet: {error}");
        }
    }
}

impl Attempt {
    fn decide(self, broker: &Broker, action: &mut Action) -> Result<Decision> {
        let Self {
            catalog,
            view,
            name,
            mut loaded,
            review,
            inhibitors,
        } = self;
        let (now, scope) = (broker.now(), &mut loaded.scope);
        let mut turn = ScopeUpdate::new(&catalog, &view, &name, &broker.ids, now)
            .inhibited_by(inhibitors, scope);
        let settles_all = review.is_some() || !std::mem::replace(&mut loaded.is_settled, true);
        review.map(|input| turn.review(scope, input)).transpose()?;
        turn.sweep(scope, settles_all);
        turn.changes.receipt = Receipt::default();
        let is_snapshot = view.spec().mode == Mode::Snapshot;
        loaded.latest = loaded.latest.filter(|_| is_snapshot);

        let (mut outcome, mut extra) = (Outcome::default(), Batch::default());
        match action {
            Action::Publish(accepted) => {
                let conversion = accepted.options.conversion.as_ref();
                turn.admit(scope, &mut accepted.docs, conversion)?;
                turn.publish(scope, &mut accepted.docs)?;
                outcome.receipt = turn.changes.receipt.clone();
                for warning in conversion
                    .iter()
                    .flat_map(|conversion| &conversion.warnings)
                {
                    outcome.receipt.warn(warning.clone());
                }
                if !accepted.docs.is_empty() {
                    scope.facts.warning = outcome.receipt.warnings.first().cloned();
                }
                if !accepted.docs.is_empty()
                    && (loaded.latest.is_none() || scope.facts.digest != accepted.digest)
                {
                    let (id, body) = (broker.ids.next(now), accepted.compressed.clone());
                    let insert = "INSERT INTO history (id, view, scope, at, size, body) VALUES (?, ?, ?, ?, ?, ?)";
                    extra.push(sql!(insert, id, view.name(), &name, now, body.len(), body));
                    loaded.latest = is_snapshot.then_some(id);
                    scope.facts.digest.clone_from(&accepted.digest);
                }
                if let Some(key) = &accepted.options.reply_key {
                    extra.push(sql!(
                        "DELETE FROM replies WHERE key = ? AND at <= ?",
                        key,
                        now - crate::retention::REPLIES
                    ));
                    let insert = "INSERT INTO replies (key, at, digest, reply) VALUES (?, ?, ?, ?)";
                    extra.push(sql!(
                        insert,
                        key,
                        now,
                        &accepted.digest,
                        to_json(&outcome.receipt)
                    ));
                }
                extra.push(end_refusals(view.name(), &name));
                broker.queue_for_export(view.name(), &name, accepted, now, &mut extra);
                let PublishOptions {
                    lease, checkpoint, ..
                } = &accepted.options;
                checkpoint
                    .iter()
                    .chain(lease)
                    .for_each(|held| extra.guard(held.clone()));
            }
            Action::Acknowledge(alerts, how) => {
                outcome.acknowledged = turn.acknowledge(scope, alerts, how.as_ref())
            }
            Action::Delete(entry) => {
                turn.delete(scope, "its scope was deleted");
                extra.push(entry.clone());
            }
            Action::Tend => {}
        }
        if !turn.changes.deleted {
            turn.watch_silence(scope);
        }
        let commit = Commit {
            broker,
            view: view.name(),
            name: &name,
            catalog_version: catalog.version,
            now,
        };
        let has_signals = !turn.changes.signals.is_empty();
        let (mut batch, has_backlog) = commit.prepare(&mut loaded, turn.changes);
        batch.append(extra);
        Ok(Decision {
            loaded,
            outcome,
            batch,
            has_backlog,
            has_signals,
        })
    }
}
