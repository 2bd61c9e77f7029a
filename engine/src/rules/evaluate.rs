//! The one evaluation of data against subscriptions, which publications, reviews, previews and
//! back-tests share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Status;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node, OverBudget, Reader, Records, Scratch};

use super::evidence::{EvaluationContext, Place, bounded};
use super::transitions::{Cause, Presence};
use super::{Key, Notice, Scope, ScopeUpdate};
use crate::catalog::{EDITION, Matcher, Mode, Subscription, View};
use crate::{Error, Result, SubscriptionId, Time};

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch::with_cache_limit(32 << 20));
}

/// The data that a review evaluates subscriptions on.
pub enum Input {
    Snapshot(Vec<u8>),
    Records(Vec<StoredRecord>),
}

/// A key's last record, in update mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredRecord {
    pub key: Key,
    pub event: String,
    /// How many ancestors the record has in its event.
    pub depth: usize,
    pub at: Time,
}

pub(super) struct Hit<'d> {
    pub subscription: &'d Subscription,
    pub part: Option<Arc<str>>,
    pub place: Place,
    pub node: Node,
}

impl Hit<'_> {
    pub fn identity(&self) -> (SubscriptionId, &Option<Arc<str>>) {
        (self.subscription.id(), &self.part)
    }
}

/// The records that have one key, and what is selected in them, in order of identity.
#[derive(Default)]
pub(super) struct RecordMatches<'d> {
    pub places: Vec<Place>,
    pub hits: Vec<Hit<'d>>,
}

/// What was accepted once must be read again, whatever the limits are now.
pub fn read_stored(body: &[u8]) -> Result<Vec<Document>> {
    let reader = Reader::new()
        .max_bytes(usize::MAX)
        .max_depth(usize::MAX)
        .max_expansion(usize::MAX);
    reader
        .replace_illegal_characters(true)
        .documents(body)
        .collect::<Result<_, _>>()
        .map_err(Error::internal)
}

/// The documents of a stored snapshot as they were at `at`, each with what the view's split selects
/// in it.
pub(super) fn split_stored(
    view: &View,
    body: &[u8],
    at: Time,
) -> Result<Vec<(Document, Vec<Node>)>> {
    let mut parsed = Vec::new();
    for mut doc in read_stored(body)? {
        doc.set_time(at.seconds());
        let selected = view
            .split
            .as_ref()
            .and_then(|split| split.on(&doc).select(Node::ROOT).ok());
        parsed.push((doc, selected.unwrap_or_default()));
    }
    Ok(parsed)
}

fn view_over_budget(_: OverBudget) -> Error {
    Error::invalid("the view's split, key or remove exceeds its step budget on this data")
}

impl<'a> ScopeUpdate<'a> {
    /// Applies a publication. After an error the scope may be half changed, and must be thrown
    /// away.
    pub fn publish(&mut self, scope: &mut Scope, docs: &mut [Document]) -> Result {
        let matchers = self.catalog.matchers(self.view.name());
        self.instant += 1;
        let replaced: usize = docs.iter().map(Document::replaced_characters).sum();
        if replaced > 0 {
            self.changes.receipt.warn(format!(
                "{replaced} characters that XML forbids were replaced"
            ));
        }
        let undecided = match self.view.spec().mode {
            Mode::Snapshot => self.snapshot(scope, docs, self.now, &matchers, Cause::News)?,
            Mode::Update | Mode::Stream => self.record_by_record(scope, docs, &matchers)?,
        };
        if self.changes.receipt.records == 0 && self.view.split.is_some() {
            self.changes
                .receipt
                .warn("split selects no element, so the publication holds no record".into());
        }
        self.report_over_budget(scope, &undecided);
        scope.facts.over_budget = undecided;
        self.release_inhibited(scope);
        let facts = &mut scope.facts;
        if facts.publications == 0 {
            facts.first_published_at = self.now;
            facts.edition = EDITION;
        }
        (facts.published_at, facts.records, facts.stale) =
            (self.now, self.changes.receipt.records, false);
        (facts.publications, facts.rule, scope.silent_since) =
            (facts.publications + 1, self.view.rule, self.now);
        Ok(())
    }

    /// Brings the alerts in line with subscriptions and a view that changed since the scope was
    /// last reviewed.
    pub fn review(&mut self, scope: &mut Scope, mut input: Option<Input>) -> Result {
        self.upgrade(scope, &mut input)?;
        let (catalog, reviewed) = (self.catalog, scope.facts.reviewed);
        let mut changed = Matcher::default();
        let matchers = if catalog.reopens(self.view, reviewed) {
            catalog.matchers(self.view.name())
        } else {
            for subscription in catalog
                .changed_since(reviewed)
                .filter(|own| own.spec().covers(self.view.name(), self.scope_name))
            {
                changed.add(subscription, &catalog.options)?;
            }
            vec![&changed]
        };
        let mut undecided = BTreeSet::new();
        match input {
            Some(Input::Snapshot(body)) => {
                let (mut docs, at) = (read_stored(&body)?, scope.facts.published_at);
                match self.snapshot(scope, &mut docs, at, &matchers, Cause::Review(reviewed)) {
                    Ok(ids) => undecided = ids,
                    // The next publication tells its publisher; a review must not fail for ever.
                    Err(error) => self.changes.receipt.warn(error.to_string()),
                }
            }
            Some(Input::Records(records)) => {
                for record in &records {
                    undecided.extend(self.lone_record(
                        scope,
                        record,
                        &matchers,
                        Cause::Review(reviewed),
                    )?);
                }
            }
            None => {}
        }
        self.report_over_budget(scope, &undecided);
        scope.facts.over_budget.extend(undecided);
        if scope.facts.rule != self.view.rule {
            self.changes.forget_records = true;
            scope.facts.usual_root = None;
        }
        (scope.facts.reviewed, scope.facts.rule) = (catalog.version, self.view.rule);
        Ok(())
    }

    fn report_over_budget(&mut self, scope: &Scope, undecided: &BTreeSet<SubscriptionId>) {
        for &id in undecided.difference(&scope.facts.over_budget) {
            if let Some(audience) = self.audience(id) {
                self.tell(
                    &audience,
                    audience.channels(0),
                    &Notice {
                        status: Status::OverBudget,
                        at: self.now,
                        ..Notice::default()
                    },
                );
            }
        }
    }

    /// A document's records, and the key of each.
    fn split<'d>(&mut self, doc: &'d Document) -> Result<(Records<'d>, Vec<Key>)> {
        let nodes = self
            .view
            .split
            .as_ref()
            .map(|split| split.on(doc).select(Node::ROOT))
            .transpose()
            .map_err(view_over_budget)?;
        let records = Records::new(doc, &nodes.unwrap_or_default());
        let mut key = self.view.key.as_ref().map(|key| key.on(doc));
        let key_of = |node| {
            key.as_mut()
                .map(|key| key.string(node).map(|key| bounded(key).into()))
                .transpose()
        };
        let keys: Vec<Key> = records
            .nodes()
            .map(key_of)
            .collect::<Result<_, _>>()
            .map_err(view_over_budget)?;
        if keys.iter().any(|key| key.as_deref() == Some("")) {
            self.changes
                .receipt
                .warn("the key of some record is empty".into());
        }
        self.changes.receipt.records += keys.len() as u64;
        Ok((records, keys))
    }

    /// Returns the subscriptions that ran out of budget.
    fn snapshot(
        &mut self,
        scope: &mut Scope,
        docs: &mut [Document],
        at: Time,
        matchers: &[&Matcher],
        occasion: Cause,
    ) -> Result<BTreeSet<SubscriptionId>> {
        docs.iter_mut().for_each(|doc| doc.set_time(at.seconds()));
        let (mut split, mut numbers) = (Vec::new(), Vec::new());
        let mut sightings: Vec<(Key, RecordMatches<'_>)> = vec![(None, RecordMatches::default())];
        let mut by_key: HashMap<Key, usize> = [(None, 0)].into_iter().collect();
        for (number, doc) in docs.iter().enumerate() {
            let (records, keys) = self.split(doc)?;
            sightings[0].1.places.push(Place {
                doc: number,
                record: None,
            });
            let mut file = |(record, key): (usize, Key)| {
                let at = *by_key.entry(key.clone()).or_insert(sightings.len());
                if at == sightings.len() {
                    sightings.push((key, RecordMatches::default()));
                } else {
                    self.changes.receipt.warn(format!(
                        "several records have the key {:?}, and count as one",
                        key.unwrap_or_default()
                    ));
                }
                sightings[at].1.places.push(Place {
                    doc: number,
                    record: Some(record),
                });
                at
            };
            numbers.push(
                keys.into_iter()
                    .enumerate()
                    .map(&mut file)
                    .collect::<Vec<usize>>(),
            );
            split.push((doc, records));
        }

        let mut evidence = EvaluationContext::new(&split);
        let (is_split, has_consumers) = (
            self.view.split.is_some(),
            matchers.iter().any(|matcher| matcher.consumers > 0),
        );
        for (number, (doc, records)) in split.iter().enumerate() {
            let place_of = |node| Place {
                doc: number,
                record: records.containing(node),
            };
            self.find_hits(doc, matchers, &mut evidence, place_of, |hit| {
                let is_consumers = hit.subscription.spec().terms.is_some() && is_split;
                if !is_consumers {
                    sightings[hit.place.record.map_or(0, |record| numbers[number][record])]
                        .1
                        .hits
                        .push(hit);
                }
            });
            // A consumer's filter is a test of the message that it would get.
            for (record, node) in records.nodes().enumerate().filter(|_| has_consumers) {
                let (event, _) = record_alone(doc, records, record, at)?;
                let place = Place {
                    doc: number,
                    record: Some(record),
                };
                for subscription in self.consumers_of(&event, matchers, &mut evidence) {
                    sightings[numbers[number][record]].1.hits.push(Hit {
                        subscription,
                        part: None,
                        place,
                        node,
                    });
                }
            }
        }
        let missing: Vec<Key> = scope
            .alerts
            .keys()
            .filter(|key| !by_key.contains_key(*key))
            .cloned()
            .collect();
        for (key, sighting) in &mut sightings {
            sighting.tidy();
            self.observe(
                scope,
                key,
                Presence::Seen(sighting),
                occasion,
                &mut evidence,
            );
            sighting.hits = Vec::new();
        }
        missing
            .iter()
            .for_each(|key| self.observe(scope, key, Presence::Missing, occasion, &mut evidence));
        // Only now is it known which inhibitors are open.
        sightings
            .iter()
            .map(|(key, _)| key)
            .chain(&missing)
            .for_each(|key| self.settle_record(scope, key));
        Ok(evidence.undecided.into_iter().collect())
    }

    fn record_by_record(
        &mut self,
        scope: &mut Scope,
        docs: &mut [Document],
        matchers: &[&Matcher],
    ) -> Result<BTreeSet<SubscriptionId>> {
        let mut undecided = BTreeSet::new();
        for doc in docs {
            doc.set_time(self.now.seconds());
            let (records, keys) = self.split(doc)?;
            let mut remove = self.view.remove.as_ref().map(|remove| remove.on(doc));
            for ((number, node), key) in records.nodes().enumerate().zip(keys) {
                self.instant += 1;
                let is_in_force = self
                    .take_effect(scope, doc, node, &key)
                    .map_err(view_over_budget)?;
                if !is_in_force
                    || remove
                        .as_mut()
                        .map_or(Ok(false), |remove| remove.boolean(node))
                        .map_err(view_over_budget)?
                {
                    self.remove_record(scope, key);
                    continue;
                }
                let record = StoredRecord::of(doc, &records, number, key, self.now);
                undecided.extend(self.lone_record(scope, &record, matchers, Cause::News)?);
                self.release_inhibited(scope);
                if self.view.spec().mode == Mode::Update {
                    self.changes
                        .records
                        .insert(record.key.clone(), Some(record));
                }
            }
        }
        Ok(undecided)
    }

    /// Evaluates a record alone, as its event: whatever is selected counts for it.
    fn lone_record(
        &mut self,
        scope: &mut Scope,
        record: &StoredRecord,
        matchers: &[&Matcher],
        occasion: Cause,
    ) -> Result<Vec<SubscriptionId>> {
        let (doc, node) = record.parse()?;
        let split = [(&doc, Records::new(&doc, &[node]))];
        let (mut evidence, place) = (
            EvaluationContext::new(&split),
            Place {
                doc: 0,
                record: Some(0),
            },
        );
        let mut sighting = RecordMatches {
            places: vec![place],
            hits: Vec::new(),
        };
        self.find_hits(
            &doc,
            matchers,
            &mut evidence,
            |_| place,
            |hit| sighting.hits.push(hit),
        );
        sighting.tidy();
        self.observe(
            scope,
            &record.key,
            Presence::Seen(&sighting),
            occasion,
            &mut evidence,
        );
        self.settle_record(scope, &record.key);
        Ok(evidence.undecided.into_iter().collect())
    }

    fn consumers_of<'d>(
        &mut self,
        event: &Document,
        matchers: &[&'d Matcher],
        evidence: &mut EvaluationContext<'d>,
    ) -> Vec<&'d Subscription> {
        let mut found = Vec::new();
        SCRATCH.with_borrow_mut(|scratch| {
            for matcher in matchers.iter().filter(|matcher| matcher.consumers > 0) {
                let mut matches = matcher.filter.matches(event, scratch);
                let of_consumer = |id: &xsieve_filter::SubscriptionId| {
                    matcher.get(*id).filter(|own| own.spec().terms.is_some())
                };
                evidence.undecided.extend(
                    matches
                        .over_budget()
                        .iter()
                        .filter_map(of_consumer)
                        .map(|own| own.id()),
                );
                found.extend(
                    matches
                        .subscriptions()
                        .iter()
                        .filter_map(of_consumer)
                        .map(|own| &**own),
                );
            }
        });
        found.retain(|own| self.audience(own.id()).is_some());
        found
    }

    fn find_hits<'d>(
        &mut self,
        doc: &Document,
        matchers: &[&'d Matcher],
        evidence: &mut EvaluationContext<'d>,
        place_of: impl Fn(Node) -> Place,
        mut found: impl FnMut(Hit<'d>),
    ) {
        SCRATCH.with_borrow_mut(|scratch| {
            for matcher in matchers {
                let mut matches = matcher.filter.matches(doc, scratch);
                evidence.undecided.extend(
                    matches
                        .over_budget()
                        .iter()
                        .filter_map(|&id| Some(matcher.get(id)?.id())),
                );
                for (node, id) in matches.nodes() {
                    let Some(subscription) = matcher
                        .get(id)
                        .filter(|own| self.audience(own.id()).is_some())
                    else {
                        continue;
                    };
                    let place = place_of(node);
                    let context = if node == Node::ROOT {
                        evidence.node(place)
                    } else {
                        node
                    };
                    let part = subscription
                        .key
                        .as_deref()
                        .map(|key| evidence.string(subscription, key, place.doc, context));
                    if let Ok(part) = part.transpose() {
                        found(Hit {
                            subscription,
                            part: part.map(Arc::from),
                            place,
                            node,
                        });
                    }
                }
            }
        });
    }
}

impl RecordMatches<'_> {
    /// Leaves the first hit of each identity.
    fn tidy(&mut self) {
        self.hits.sort_by(|a, b| a.identity().cmp(&b.identity()));
        self.hits.dedup_by(|a, b| a.identity() == b.identity());
    }
}

/// A record's event as a document of its own, and the record within it.
pub fn record_alone(
    doc: &Document,
    records: &Records<'_>,
    number: usize,
    at: Time,
) -> Result<(Document, Node)> {
    StoredRecord::of(doc, records, number, None, at).parse()
}

impl StoredRecord {
    pub fn of(doc: &Document, records: &Records<'_>, number: usize, key: Key, at: Time) -> Self {
        let depth = std::iter::successors(doc.parent(records.node(Some(number))), |&node| {
            doc.parent(node)
        })
        .count()
            - 1;
        Self {
            key,
            event: records.event(Some(number)),
            depth,
            at,
        }
    }

    /// The event, and the record within it, which is the last element at its depth.
    pub fn parse(&self) -> Result<(Document, Node)> {
        let mut doc = read_stored(self.event.as_bytes())?
            .pop()
            .unwrap_or_default();
        doc.set_time(self.at.seconds());
        let node = (0..self.depth).fold(doc.root_element(), |node, _| {
            doc.elements_in(node).last().unwrap_or(node)
        });
        Ok((doc, node))
    }
}

impl StoredRecord {
    /// The first records of a publication. Without `split`, each document stands for one.
    pub fn all_in(view: &View, body: &[u8], at: Time, most: usize) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for doc in read_stored(body)? {
            let nodes = view
                .split
                .as_ref()
                .map_or(Ok(vec![doc.root_element()]), |split| {
                    split.on(&doc).select(Node::ROOT)
                });
            let (records, mut key) = (
                Records::new(&doc, &nodes.unwrap_or_default()),
                view.key.as_ref().map(|key| key.on(&doc)),
            );
            for (number, node) in records.nodes().enumerate().take(most - found.len()) {
                found.push(Self::of(
                    &doc,
                    &records,
                    number,
                    key.as_mut()
                        .and_then(|key| key.string(node).ok())
                        .map(Into::into),
                    at,
                ));
            }
        }
        Ok(found)
    }
}
