//! Running patterns: from the queue and their timers to stored state and alerts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::StreamExt;
use xsieve_filter::Document;

use crate::catalog::{Catalog, Subscription};
use crate::rules::{ScopeUpdate, bounded, read_stored};
use crate::scopes::write_outside_scopes;
use crate::store::codec::{decompress, pack, to_json, unpack};
use crate::store::{Batch, row, sql};
use crate::{Broker, Error, ErrorKind, Result, Same, SubscriptionId, Time};
use xsieve_engine::patterns::detector::{Detector, Findings, Part, State};
use xsieve_engine::patterns::{Compiled, Origin, Pattern, Signal};

const MOST_KEYS: i64 = 100_000;
const SIGNALS_AT_ONCE: usize = 1000;
const KEYS_AT_ONCE: i64 = 500;
const PATTERNS_AT_ONCE: usize = 8;
/// A detection carries an event's XML up to this size.
const LARGEST_CARRIED: usize = 64 << 10;

/// A scope and a key, as far as the pattern correlates them.
type Partition = (Option<String>, Option<String>);

pub(crate) fn queue(signals: BTreeMap<SubscriptionId, Vec<Signal>>, batch: &mut Batch) {
    let rows = signals
        .into_iter()
        .map(|(pattern, signals)| row![pattern, pack(&signals)]);
    batch.insert("INSERT INTO pattern_queue (pattern, body)", rows, "");
}

/// A run that is under way then fails, as its row of `patterns` is gone.
pub(crate) fn forget(pattern: SubscriptionId, batch: &mut Batch) {
    for table in ["patterns", "pattern_queue", "pattern_states"] {
        batch.push(sql!(
            format!("DELETE FROM {table} WHERE pattern = ?"),
            pattern
        ));
    }
}

/// One run of one pattern.
struct Run<'r> {
    broker: &'r Broker,
    catalog: &'r Catalog,
    subscription: &'r Subscription,
    pattern: &'r Pattern,
    compiled: &'r Compiled,
    states: BTreeMap<String, State>,
    findings: BTreeMap<String, Findings>,
    keyless: i64,
    batch: Batch,
}

impl Broker {
    /// Until nothing is due, as a detection may be another pattern's event.
    pub(crate) async fn run_patterns(&self) -> Result {
        let mut failed = BTreeSet::new();
        loop {
            let due = "SELECT pattern FROM pattern_queue UNION SELECT pattern FROM pattern_states WHERE due_at <= ?";
            let mut due = self
                .store
                .all(sql!(due, self.now()), |row| {
                    row.number(0).map(SubscriptionId)
                })
                .await?;
            due.retain(|id| !failed.contains(id));
            if due.is_empty() {
                return Ok(());
            }
            let runs = futures_util::stream::iter(due)
                .map(|id| async move { (id, self.run_pattern(id).await) });
            let mut runs = runs.buffer_unordered(PATTERNS_AT_ONCE);
            while let Some((id, outcome)) = runs.next().await {
                let Err(error) = outcome else { continue };
                failed.insert(id);
                if !error.is(ErrorKind::Outdated) {
                    tracing::error!(pattern = %id, "cannot run a pattern: {error}");
                }
            }
            self.wake_reporter.notify_one();
            self.news.send_replace(());
        }
    }

    async fn run_pattern(&self, id: SubscriptionId) -> Result {
        let own = self
            .store
            .row(sql!("SELECT version FROM patterns WHERE pattern = ?", id))
            .await?;
        let catalog = self.refresh_catalog().await?;
        let subscription = catalog.subscriptions.get(&id);
        let Some(((subscription, (pattern, compiled)), own)) = subscription
            .zip(subscription.and_then(|own| own.pattern()))
            .zip(own)
        else {
            let mut batch = Batch::default();
            forget(id, &mut batch);
            return self.store.write(batch).await;
        };
        let next = "UPDATE patterns SET version = version + 1 WHERE pattern = ? AND version = ? AND since = ?";
        let batch = Batch::guarded(sql!(next, id, own.number(0)?, subscription.record.since));
        let (states, findings) = Default::default();
        let mut run = Run {
            broker: self,
            catalog: &catalog,
            subscription,
            pattern,
            compiled,
            states,
            findings,
            keyless: 0,
            batch,
        };
        // A timer must not overtake an event that came before it.
        let now = self.now();
        if run.take_signals().await? {
            run.take_timers(now).await?;
        }
        run.commit().await
    }

    /// Why each of these patterns may have missed detections, in words.
    pub(crate) async fn pattern_warnings(
        &self,
        ids: &[SubscriptionId],
    ) -> Result<HashMap<SubscriptionId, String>> {
        let (mut warnings, select) = (
            HashMap::new(),
            "SELECT pattern, dropped, dropped_at, keyless FROM patterns",
        );
        for some in sql!(format!(
            "{select} WHERE dropped + keyless > 0 AND pattern IN"
        ))
        .lists(ids)
        {
            for row in self.store.rows(some).await? {
                let warning = match (row.number(1)?, row.optional_time(2)?, row.number(3)?) {
                    (count, Some(at), _) => format!(
                        "The pattern met its bounds and dropped {count} waiting events, last at {at}, so it may have \
                        missed detections. A time window, or a key that the events must share, keeps it smaller."
                    ),
                    (.., count) => format!(
                        "The events must share their key, but {count} had none and were left out. Give their view, \
                        their subscription or the pattern's event a key."
                    ),
                };
                warnings.insert(SubscriptionId(row.number(0)?), warning);
            }
        }
        Ok(warnings)
    }

    async fn event_text(&self, id: Option<i64>) -> Result<Option<Vec<u8>>> {
        let row = self
            .store
            .row(sql!("SELECT body FROM events WHERE id = ?", id))
            .await?;
        row.map(|row| decompress(&row.bytes(0)?)).transpose()
    }
}

impl<'r> Run<'r> {
    fn detector(&self) -> Detector<'r> {
        Detector {
            expression: &self.compiled.expression,
            context: self.pattern.context,
            within: self.pattern.within,
        }
    }

    async fn advance(&mut self, partition: String, at: Time, events: &[Part]) -> Result {
        if !self.states.contains_key(&partition) {
            let read = sql!(
                "SELECT body FROM pattern_states WHERE pattern = ? AND key = ?",
                self.subscription.id(),
                &partition
            );
            let state = self
                .broker
                .store
                .row(read)
                .await?
                .map(|row| unpack(&row.bytes(0)?))
                .transpose()?;
            self.states
                .insert(partition.clone(), state.unwrap_or_default());
        }
        let (detector, state) = (
            self.detector(),
            self.states.entry(partition.clone()).or_default(),
        );
        detector.advance(
            state,
            at,
            events,
            self.findings.entry(partition).or_default(),
        );
        Ok(())
    }

    /// `None` if it needs a key and has none.
    async fn partition(&self, name: &str, signal: &Signal) -> Result<Option<String>> {
        let key = match self.compiled.keys.get(name) {
            Some(xpath) => {
                let text = self.broker.event_text(signal.event).await?;
                let doc = text
                    .map(|text| read_stored(&text))
                    .transpose()?
                    .and_then(|mut docs| docs.pop());
                doc.and_then(|doc: Document| xpath.on(&doc).string(doc.root_element()).ok())
                    .map(bounded)
            }
            None => signal.key.as_deref().map(Into::into),
        };
        let wants = |same| self.pattern.same.contains(&same);
        let is_placed = !wants(Same::Key) || key.as_ref().is_some_and(|key| !key.is_empty());
        let partition: Partition = (
            wants(Same::Scope).then(|| signal.scope.clone()),
            key.filter(|_| wants(Same::Key)),
        );
        Ok(is_placed.then(|| to_json(&partition)))
    }

    /// Says whether the queue is now empty.
    async fn take_signals(&mut self) -> Result<bool> {
        let first =
            "SELECT sequence, body FROM pattern_queue WHERE pattern = ? ORDER BY sequence LIMIT ?";
        let (rows, mut taken) = (
            self.broker
                .store
                .rows(sql!(first, self.subscription.id(), SIGNALS_AT_ONCE))
                .await?,
            0,
        );
        for row in rows {
            let signals: Vec<Signal> = unpack(&row.bytes(1)?)?;
            for together in signals.chunk_by(|a, b| a.instant == b.instant) {
                let mut parts: BTreeMap<String, Vec<Part>> = BTreeMap::new();
                for signal in together {
                    let title = self
                        .catalog
                        .subscriptions
                        .get(&signal.subscription)
                        .map(|own| own.spec().name.clone());
                    let origin = Arc::new(Origin {
                        signal: signal.clone(),
                        title: title.unwrap_or_default(),
                    });
                    for name in self.pattern.names_for(signal.subscription, signal.happened) {
                        let part = Part {
                            name: name.clone(),
                            at: signal.at,
                            origin: Some(origin.clone()),
                        };
                        match self.partition(name, signal).await? {
                            Some(partition) => parts.entry(partition).or_default().push(part),
                            None => self.keyless += 1,
                        }
                    }
                }
                for (partition, events) in parts {
                    self.advance(partition, together[0].at, &events).await?;
                }
            }
            self.batch.push(sql!(
                "DELETE FROM pattern_queue WHERE sequence = ?",
                row.number(0)?
            ));
            taken += signals.len();
            if taken >= SIGNALS_AT_ONCE {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn take_timers(&mut self, now: Time) -> Result {
        let due = "SELECT key FROM pattern_states WHERE pattern = ? AND due_at <= ? ORDER BY due_at LIMIT ?";
        for row in self
            .broker
            .store
            .rows(sql!(due, self.subscription.id(), now, KEYS_AT_ONCE))
            .await?
        {
            self.advance(row.text(0)?, now, &[]).await?;
        }
        Ok(())
    }

    /// A detection is an alert in the scope of its last event. Only those who can read all its
    /// views may see it.
    async fn raise_alerts(&mut self, now: Time) -> Result {
        let mut all = Vec::new();
        for (partition, findings) in &mut self.findings {
            let (_, key): Partition = serde_json::from_str(partition).map_err(Error::internal)?;
            all.extend(
                findings
                    .detections
                    .drain(..)
                    .map(|(at, parts)| (at, key.clone(), parts)),
            );
        }
        all.sort_by_key(|detection| detection.0);
        let (catalog, mut texts) = (self.catalog, HashMap::new());
        for (at, key, parts) in all {
            let signals = || {
                parts
                    .iter()
                    .filter_map(|part| Some(&part.origin.as_ref()?.signal))
            };
            let Some(last) = signals().max_by_key(|signal| signal.at) else {
                continue;
            };
            let views: Vec<&String> = std::iter::once(&last.view)
                .chain(signals().flat_map(Signal::views))
                .collect();
            let Some(view) = catalog.narrowest_view(self.subscription.record.owner, &views) else {
                continue;
            };
            for id in signals()
                .filter_map(|signal| signal.event)
                .collect::<BTreeSet<_>>()
            {
                if !texts.contains_key(&id)
                    && let Some(text) = self
                        .broker
                        .event_text(Some(id))
                        .await?
                        .filter(|own| own.len() <= LARGEST_CARRIED)
                {
                    texts.insert(id, String::from_utf8_lossy(&text).into_owned());
                }
            }
            let mut turn = ScopeUpdate::new(catalog, view, &last.scope, &self.broker.ids, now);
            turn.detected(
                self.subscription,
                key.map(Into::into).or(last.key.clone()),
                at,
                &parts,
                &texts,
            )?;
            write_outside_scopes(turn.changes, view.name(), &last.scope, now, &mut self.batch);
        }
        Ok(())
    }

    async fn commit(mut self) -> Result {
        let (id, now, detector, store) = (
            self.subscription.id(),
            self.broker.now(),
            self.detector(),
            &self.broker.store,
        );
        self.raise_alerts(now).await?;
        let mut kept = Vec::new();
        for (key, state) in &self.states {
            match detector.is_idle(state) {
                true => self.batch.push(sql!(
                    "DELETE FROM pattern_states WHERE pattern = ? AND key = ?",
                    id,
                    key
                )),
                false => kept.push(row![id, key, detector.due_at(state), now, pack(state)]),
            }
        }
        let mut dropped: i64 = self.findings.values().map(|own| own.dropped as i64).sum();
        let may_grow = !kept.is_empty();
        self.batch.insert(
            "INSERT INTO pattern_states (pattern, key, due_at, used_at, body)",
            kept,
            "ON CONFLICT (pattern, key) DO UPDATE SET due_at = excluded.due_at, used_at = excluded.used_at, body = excluded.body",
        );
        if may_grow && !self.pattern.same.is_empty() {
            let excess = store
                .number(sql!(
                    "SELECT count(*) FROM pattern_states WHERE pattern = ?",
                    id
                ))
                .await?
                - MOST_KEYS;
            let evict = "DELETE FROM pattern_states WHERE pattern = ? AND key IN \
                (SELECT key FROM pattern_states WHERE pattern = ? ORDER BY used_at LIMIT ?)";
            if excess > 0 {
                self.batch.push(sql!(evict, id, id, excess));
                dropped += excess;
            }
        }
        if dropped > 0 {
            self.batch.push(sql!(
                "UPDATE patterns SET dropped = dropped + ?, dropped_at = ? WHERE pattern = ?",
                dropped,
                now,
                id
            ));
        }
        if self.keyless > 0 {
            self.batch.push(sql!(
                "UPDATE patterns SET keyless = keyless + ? WHERE pattern = ?",
                self.keyless,
                id
            ));
        }
        store.write(self.batch).await
    }
}
