//! Evaluating a snapshot, which stands for the whole scope: a key that it lacks is missing.

use foldhash::HashMap;
use xsieve_filter::Document;

use super::context::{EvaluationContext, RecordPosition, SplitDocument};
use super::matching::{Hit, RecordMatches};
use super::owners::{Candidate, OwnersRun, Sighting};
use super::prepared::PreparedDocument;
use super::publish::Undecided;
use super::transitions::{Cause, Presence};
use super::{Key, Receipt, Scope, ScopeUpdate};
use crate::catalog::{Matcher, Matchers};
use crate::trends::Subject;
use crate::{Result, Time};

/// The slot of the key `None`, which gets all that lies outside the records.
const WHOLE_DOCUMENT: usize = 0;

/// A snapshot's records and hits, with a slot for each key.
struct KeyedSnapshot<'d> {
    /// The slots are in the order in which their keys first appear.
    slots: Vec<(Key, RecordMatches<'d>)>,
    slot_of_key: HashMap<Key, usize>,
    /// This has the records of all documents, one after another.
    slot_of_record: Vec<usize>,
    first_record_of_doc: Vec<usize>,
}

impl<'d> KeyedSnapshot<'d> {
    /// Where there are many documents, each is usually one record.
    fn new(documents: usize) -> Self {
        let mut snapshot = Self {
            slots: Vec::with_capacity(1 + documents),
            slot_of_key: HashMap::from_iter([(None, WHOLE_DOCUMENT)]),
            slot_of_record: Vec::new(),
            first_record_of_doc: Vec::with_capacity(documents),
        };
        snapshot.slots.push((None, RecordMatches::default()));
        let outside_records = (0..documents).map(RecordPosition::outside_records);
        snapshot.matches_mut(WHOLE_DOCUMENT).positions = outside_records.collect();
        snapshot
    }

    /// Adds the next document, whose records have these keys.
    fn add_document(&mut self, keys: Vec<Key>, receipt: &mut Receipt) {
        let doc = self.first_record_of_doc.len();
        self.first_record_of_doc.push(self.slot_of_record.len());

        self.slots.reserve(keys.len());
        self.slot_of_key.reserve(keys.len());
        self.slot_of_record.reserve(keys.len());
        for (record, key) in keys.into_iter().enumerate() {
            let slot = self.add_record(RecordPosition::of_record(doc, record), key, receipt);
            self.slot_of_record.push(slot);
        }
    }

    /// Returns the record's slot.
    fn add_record(&mut self, position: RecordPosition, key: Key, receipt: &mut Receipt) -> usize {
        let new_slot = self.slots.len();
        let slot = *self.slot_of_key.entry(key.clone()).or_insert(new_slot);
        if slot == new_slot {
            self.slots.push((key, RecordMatches::default()));
        } else {
            let key = key.unwrap_or_default();
            receipt.warn(format!(
                "several records have the key {key:?}, and count as one"
            ));
        }
        self.matches_mut(slot).positions.push(position);
        slot
    }

    fn add_hit(&mut self, hit: Hit<'d>) {
        self.matches_at(hit.position).hits.push(hit);
    }

    fn matches_at(&mut self, position: RecordPosition) -> &mut RecordMatches<'d> {
        let first_record = self.first_record_of_doc[position.doc];
        let slot = match position.record {
            Some(record) => self.slot_of_record[first_record + record],
            None => WHOLE_DOCUMENT,
        };
        self.matches_mut(slot)
    }

    fn matches_mut(&mut self, slot: usize) -> &mut RecordMatches<'d> {
        let (_, matches) = &mut self.slots[slot];
        matches
    }

    /// The keys that have alerts in the scope, and no record here. They are in order, as reports
    /// list them so.
    fn missing_keys(&self, scope: &Scope) -> Vec<Key> {
        let missing = scope
            .alerts
            .keys()
            .filter(|key| !self.slot_of_key.contains_key(*key));
        let mut missing: Vec<Key> = missing.cloned().collect();
        missing.sort_unstable();
        missing
    }
}

impl<'a> ScopeUpdate<'a> {
    /// `at` is the time that the expressions take for now.
    pub(super) fn evaluate_snapshot(
        &mut self,
        scope: &mut Scope,
        docs: &mut [Document],
        at: Time,
        matchers: &Matchers<'_>,
        cause: Cause,
    ) -> Result<Undecided> {
        let mut snapshot = KeyedSnapshot::new(docs.len());
        let mut prepared = Vec::with_capacity(docs.len());
        let mut follower = self.follower(|_| true);
        let mut owners = matchers.of_owners.map(OwnersRun::new);
        let mut sightings = Vec::new();

        let has_calls = !follower.is_idle() || owners.as_ref().is_some_and(OwnersRun::has_calls);
        let mut round = None;
        if matches!(cause, Cause::Publication) && has_calls {
            round = Some(scope.tracks_mut().start_round(at, 1));
        }

        for (number, doc) in docs.iter_mut().enumerate() {
            doc.set_time(at.seconds());
            let (records, keys) = self.split(doc)?;
            if let Some(owners) = &mut owners {
                owners.round = round;
                let split = SplitDocument::new(doc, &records);
                let seen = self.sight_all_for_owners(scope, &split, &keys, at, owners)?;
                let placed =
                    |(record, sighting)| (RecordPosition::of_record(number, record), sighting);
                sightings.extend(seen.into_iter().map(placed));
            }
            let mut document = PreparedDocument::new(self.view, doc, records)?;
            self.budgets.add_document(document.doc());
            if !follower.is_idle() {
                let subjects = Subject::all_in(document.doc(), &document.records, &keys);
                follower.follow(scope, round, document.doc_mut(), &subjects);
            }
            prepared.push(document);
            snapshot.add_document(keys, &mut self.changes.receipt);
        }
        let mut split_docs: Vec<_> = prepared.iter().map(PreparedDocument::split).collect();
        split_docs.extend(sightings.iter().map(|(_, sighting)| sighting.split()));

        let mut context = EvaluationContext::new(self.catalog, &split_docs);
        context.view = Some(self.view);
        context.budgets = Some(self.budgets.clone());
        context.undecided.extend(follower.over_budget());
        if let Some(owners) = &mut owners {
            context.undecided.extend(owners.take_over_budget());
        }

        let of_readers = &matchers.of_readers;
        let has_consumers = of_readers.iter().any(|matcher| matcher.consumers > 0);
        for doc in 0..prepared.len() {
            self.match_document(doc, of_readers, &mut context, &mut snapshot);
            if has_consumers {
                self.match_for_consumers(doc, of_readers, &mut context, &mut snapshot);
            }
        }
        for ((position, sighting), doc) in sightings.iter().zip(prepared.len()..) {
            sighting.add_to(snapshot.matches_at(*position), doc, &mut context);
        }

        let missing = snapshot.missing_keys(scope);
        let seen = snapshot
            .slots
            .into_iter()
            .map(|(key, matches)| (key, Some(matches)));
        let mut unsettled = Vec::new();
        for (key, mut matches) in seen.chain(missing.into_iter().map(|key| (key, None))) {
            let presence = match &mut matches {
                Some(matches) => {
                    matches.sort_and_dedup();
                    Presence::Seen(matches)
                }
                None => Presence::Missing,
            };
            let Some(alerts) = self.observe(scope, &key, presence, cause, &mut context) else {
                continue;
            };
            // Only at the end is it known which inhibitors are open.
            if self.may_be_inhibited(&alerts) {
                unsettled.push((key, alerts));
            } else {
                self.settle_record(scope, &key, alerts);
            }
        }
        for (key, alerts) in unsettled {
            self.settle_record(scope, &key, alerts);
        }
        Ok(context.undecided.into_iter().collect())
    }

    /// Gives each sighting with the number of its record.
    fn sight_all_for_owners<'m>(
        &mut self,
        scope: &mut Scope,
        split: &SplitDocument<'_>,
        keys: &[Key],
        at: Time,
        owners: &mut OwnersRun<'m>,
    ) -> Result<Vec<(usize, Sighting<'m>)>>
    where
        'a: 'm,
    {
        let mut sightings = Vec::new();
        let mut event = Document::default();
        for (record, key) in keys.iter().enumerate() {
            let node = split.records.copy_event(record, &mut event);
            let candidate = Candidate {
                key,
                event: &event,
                node,
                at,
            };
            let keep = |sighting| sightings.push((record, sighting));
            self.sight_for_owners(scope, &candidate, owners, keep)?;
        }
        Ok(sightings)
    }

    fn match_document<'d>(
        &mut self,
        doc: usize,
        matchers: &[&'d Matcher],
        context: &mut EvaluationContext<'d>,
        snapshot: &mut KeyedSnapshot<'d>,
    ) {
        let split = context.document(doc);
        let has_records = self.view.split.is_some();
        let selections = self.select(split.doc, matchers);
        context.undecided.extend(selections.over_budget);
        for (node, subscription) in selections.nodes {
            let is_matched_by_record = has_records && subscription.is_for_consumer();
            let record = split.records.containing(node);
            let position = RecordPosition { doc, record };
            if !is_matched_by_record
                && let Ok(hit) = Hit::new(subscription, position, node, context)
            {
                snapshot.add_hit(hit);
            }
        }
    }

    /// A consumer's filter is a test of the message that it would get, which is one record.
    fn match_for_consumers<'d>(
        &mut self,
        doc: usize,
        matchers: &[&'d Matcher],
        context: &mut EvaluationContext<'d>,
        snapshot: &mut KeyedSnapshot<'d>,
    ) {
        let mut event = Document::default();
        let split = context.document(doc);
        for (record, node) in split.records.nodes().enumerate() {
            split.records.copy_event(record, &mut event);
            let position = RecordPosition::of_record(doc, record);
            for subscription in self.consumers_of(&event, matchers, context) {
                snapshot.add_hit(Hit::of_whole_record(subscription, position, node));
            }
        }
    }
}
