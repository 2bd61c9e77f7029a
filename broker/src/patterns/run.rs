//! One run of one pattern. What it takes from the queue, its state and its alerts commit together.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Subscription, View};
use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::events::EventAddress;
use xsieve_engine::patterns::detector::{Detector, Findings, Occurrence, Part, State};
use xsieve_engine::patterns::{CompiledPattern, Pattern, Signal, TitledSignal};
use xsieve_engine::rules::{ScopeUpdate, bounded, read_stored};
use xsieve_engine::{Result, Same, SubscriptionId, Time};

use xsieve_store::Batch;
use xsieve_store::tables::events;
use xsieve_store::tables::patterns::{self, PartitionState, RunVersion};

use crate::base::node::Node;
use crate::scopes::write_outside_scopes;

const MOST_PARTITIONS: i64 = 100_000;
const SIGNALS_AT_ONCE: usize = 1000;
const TIMERS_AT_ONCE: usize = 500;
/// A detection carries an event's XML up to this size.
const LARGEST_CARRIED: usize = 64 << 10;

/// A scope and a key, as far as the pattern correlates them. Its JSON is a partition's name.
type Partition = (Option<String>, Option<String>);

struct Detection {
    at: Time,
    key: Option<String>,
    parts: Occurrence,
}

pub(super) struct PatternRun<'r> {
    node: &'r Node,
    catalog: &'r Catalog,
    subscription: &'r Subscription,
    pattern: &'r Pattern,
    compiled: &'r CompiledPattern,
    detector: Detector<'r>,
    /// These two have the partitions that this run has touched, by name.
    states: BTreeMap<String, State>,
    findings: BTreeMap<String, Findings>,
    keyless_events: i64,
    batch: Batch,
    /// This is what the batch adds to the journal.
    journal_weight: usize,
}

impl<'r> PatternRun<'r> {
    /// Gives `None` if the catalog has no such pattern.
    pub fn new(
        node: &'r Node,
        catalog: &'r Catalog,
        id: SubscriptionId,
        version: RunVersion,
    ) -> Option<Self> {
        let subscription = catalog.subscriptions.get(&id)?;
        let (pattern, compiled) = subscription.pattern()?;
        Some(Self {
            node,
            catalog,
            subscription,
            pattern,
            compiled,
            detector: Detector {
                expression: &compiled.expression,
                context: pattern.context,
                within: pattern.within,
            },
            states: BTreeMap::new(),
            findings: BTreeMap::new(),
            keyless_events: 0,
            journal_weight: 0,
            batch: Batch::guarded(patterns::advance(id, version, subscription.since)),
        })
    }

    pub async fn finish(mut self) -> Result {
        // A timer must not overtake an event that came before it.
        let started_at = self.node.now();
        let is_queue_empty = self.take_signals().await?;
        if is_queue_empty {
            self.take_timers(started_at).await?;
        }

        let now = self.node.now();
        let mut event_texts = HashMap::new();
        for detection in self.take_detections()? {
            self.raise_alert(detection, &mut event_texts, now).await?;
        }
        self.save_states(now).await?;
        self.node.store.write(self.batch).await?;
        self.node.journal.note_commit(self.journal_weight).await
    }

    fn id(&self) -> SubscriptionId {
        self.subscription.id()
    }

    /// Says whether the queue is now empty.
    async fn take_signals(&mut self) -> Result<bool> {
        let mut taken = 0;
        for queued in patterns::queued(&self.node.store, self.id(), SIGNALS_AT_ONCE).await? {
            let signals = queued.signals()?;
            for simultaneous in signals.chunk_by(|a, b| a.instant == b.instant) {
                self.take_simultaneous(simultaneous).await?;
            }
            self.batch.push(queued.delete());
            taken += signals.len();
            if taken >= SIGNALS_AT_ONCE {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn take_simultaneous(&mut self, signals: &[Signal]) -> Result {
        let mut by_partition: BTreeMap<String, Vec<Part>> = BTreeMap::new();
        for signal in signals {
            let origin = Arc::new(self.titled(signal));
            for name in self.pattern.names_for(signal.subscription, signal.happened) {
                let Some(partition) = self.partition_of(name, signal).await? else {
                    self.keyless_events += 1;
                    continue;
                };
                let part = Part {
                    name: name.clone(),
                    at: signal.at,
                    origin: Some(origin.clone()),
                };
                by_partition.entry(partition).or_default().push(part);
            }
        }
        for (partition, events) in by_partition {
            self.advance(partition, signals[0].at, &events).await?;
        }
        Ok(())
    }

    fn titled(&self, signal: &Signal) -> TitledSignal {
        let title = match self.catalog.subscriptions.get(&signal.subscription) {
            Some(subscription) => subscription.name().to_owned(),
            None => String::new(),
        };
        TitledSignal {
            signal: signal.clone(),
            title,
        }
    }

    /// Gives `None` if the pattern needs a key and the signal has none.
    async fn partition_of(&self, event_name: &str, signal: &Signal) -> Result<Option<String>> {
        let mut partition: Partition = (None, None);
        if self.pattern.same.contains(&Same::Scope) {
            partition.0 = Some(signal.scope.clone());
        }
        if self.pattern.same.contains(&Same::Key) {
            match self.key_of(event_name, signal).await? {
                Some(key) if !key.is_empty() => partition.1 = Some(key),
                _ => return Ok(None),
            }
        }
        Ok(Some(to_json(&partition)))
    }

    async fn key_of(&self, event_name: &str, signal: &Signal) -> Result<Option<String>> {
        let Some(xpath) = self.compiled.keys.get(event_name) else {
            return Ok(signal.key.as_deref().map(String::from));
        };
        let Some(event) = signal.event() else {
            return Ok(None);
        };
        let Some(xml) = events::text(&self.node.store, event).await? else {
            return Ok(None);
        };
        let Some(document) = read_stored(xml.as_bytes())?.pop() else {
            return Ok(None);
        };
        let key = xpath.on(&document).string(document.root_element());
        Ok(key.ok().map(bounded))
    }

    async fn take_timers(&mut self, now: Time) -> Result {
        for partition in
            patterns::due_partitions(&self.node.store, self.id(), now, TIMERS_AT_ONCE).await?
        {
            self.advance(partition, now, &[]).await?;
        }
        Ok(())
    }

    async fn advance(&mut self, partition: String, at: Time, events: &[Part]) -> Result {
        let mut state = match self.states.remove(&partition) {
            Some(state) => state,
            None => patterns::state(&self.node.store, self.id(), &partition)
                .await?
                .unwrap_or_default(),
        };
        let findings = self.findings.entry(partition.clone()).or_default();
        self.detector.advance(&mut state, at, events, findings);
        self.states.insert(partition, state);
        Ok(())
    }

    /// They come oldest first.
    fn take_detections(&mut self) -> Result<Vec<Detection>> {
        let mut detections = Vec::new();
        for (partition, findings) in &mut self.findings {
            let (_, key): Partition = read_json(partition)?;
            for (at, parts) in findings.detections.drain(..) {
                detections.push(Detection {
                    at,
                    key: key.clone(),
                    parts,
                });
            }
        }
        detections.sort_by_key(|detection| detection.at);
        Ok(detections)
    }

    /// A detection is an alert in the scope of its last event. Only those who can read all its views
    /// may see it.
    async fn raise_alert(
        &mut self,
        detection: Detection,
        event_texts: &mut HashMap<EventAddress, Arc<str>>,
        now: Time,
    ) -> Result {
        let origins = detection
            .parts
            .iter()
            .filter_map(|part| part.origin.as_ref());
        let signals: Vec<&Signal> = origins.map(|origin| &origin.signal).collect();
        let Some(last) = signals.iter().max_by_key(|signal| signal.at) else {
            return Ok(());
        };
        let Some(view) = self.view_of_detection(&signals, last) else {
            return Ok(());
        };
        let event_ids = signals.iter().filter_map(|signal| signal.event()).collect();
        self.load_event_texts(event_ids, event_texts).await?;

        let key = detection.key.map(Into::into).or(last.key.clone());
        let mut update = ScopeUpdate::new(self.catalog, view, &last.scope, &self.node.ids, now);
        update.detected(
            self.subscription,
            key,
            detection.at,
            &detection.parts,
            event_texts,
        )?;
        self.journal_weight += write_outside_scopes(
            &mut self.batch,
            update.changes,
            view.name(),
            &last.scope,
            now,
        );
        Ok(())
    }

    /// Gives `None` if nobody who has the pattern may see all that the signals carry.
    fn view_of_detection(&self, signals: &[&Signal], last: &Signal) -> Option<&'r Arc<View>> {
        let mut views: Vec<&String> = Vec::new();
        if !last.is_own {
            views.push(&last.view);
        }
        for signal in signals {
            views.extend(signal.views_to_read());
        }

        if views.is_empty() {
            return self.catalog.views.get(&last.view);
        }
        self.catalog.narrowest_view(self.subscription.owner, &views)
    }

    async fn load_event_texts(
        &self,
        ids: BTreeSet<EventAddress>,
        texts: &mut HashMap<EventAddress, Arc<str>>,
    ) -> Result {
        for id in ids {
            if !texts.contains_key(&id)
                && let Some(xml) = events::text(&self.node.store, id).await?
                && xml.len() <= LARGEST_CARRIED
            {
                texts.insert(id, xml);
            }
        }
        Ok(())
    }

    async fn save_states(&mut self, now: Time) -> Result {
        let id = self.id();
        let mut kept = Vec::new();
        for (partition, state) in &self.states {
            if self.detector.is_idle(state) {
                self.batch.push(patterns::delete_state(id, partition));
            } else {
                let due_at = self.detector.due_at(state);
                kept.push(PartitionState {
                    partition,
                    due_at,
                    state,
                });
            }
        }
        patterns::put_states(&mut self.batch, id, &kept, now);

        let mut dropped: i64 = self
            .findings
            .values()
            .map(|findings| findings.dropped as i64)
            .sum();
        let may_have_grown = !kept.is_empty() && !self.pattern.same.is_empty();
        if may_have_grown {
            let excess = patterns::count_states(&self.node.store, id).await? - MOST_PARTITIONS;
            if excess > 0 {
                self.batch.push(patterns::evict_states(id, excess));
                dropped += excess;
            }
        }
        if dropped > 0 {
            self.batch.push(patterns::count_dropped(id, dropped, now));
        }
        if self.keyless_events > 0 {
            self.batch
                .push(patterns::count_keyless(id, self.keyless_events));
        }
        Ok(())
    }
}
