//! Evaluating updates and streams, in which each record is news by itself.

use smallvec::SmallVec;
use xsieve_filter::{Document, Evaluation, Node};

use super::context::{EvaluationContext, EventText, RecordPosition, SplitDocument};
use super::following::Follower;
use super::matching::{Hit, RecordMatches};
use super::owners::{Candidate, OwnersRun, Sighting};
use super::publish::{Undecided, view_over_budget};
use super::transitions::{Cause, Presence};
use super::{Key, Scope, ScopeUpdate, StoredRecord};
use crate::catalog::{Matcher, Matchers, Mode};
use crate::ids::digest;
use crate::journal::{Decision, SharedHeader};
use crate::trends::Subject;
use crate::{Result, Time};

/// A shorter header is stored with each of its records, which costs less than looking it up.
const HEADER_WORTH_SHARING: usize = 256;

/// A link puts this attribute on the root of a document whose records no longer pass its filter.
pub const WITHDRAWN: &str = "xsieve-withdrawn";

pub fn is_withdrawal(doc: &Document) -> bool {
    let mut attributes = doc.attributes_of(doc.root_element());
    attributes.any(|attribute| {
        doc.local_name(attribute) == WITHDRAWN && doc.string_value(attribute) == "true"
    })
}

/// A record that is evaluated alone, as its event.
pub(super) struct LoneRecord<'r> {
    pub key: &'r Key,
    pub event: &'r mut Document,
    pub node: Node,
    pub text: EventText<'r>,
    pub at: Time,
}

impl<'r> LoneRecord<'r> {
    /// `event` and `node` are what the record's text parses to.
    pub fn of_stored(record: &'r StoredRecord, event: &'r mut Document, node: Node) -> Self {
        Self {
            key: &record.key,
            event,
            node,
            text: EventText::Known(&record.event),
            at: record.at,
        }
    }
}

/// What the records of one publication, or of one re-evaluation, have in common.
pub(super) struct RecordRun<'a, 'r> {
    of_readers: &'r [&'r Matcher],
    pub owners: Option<OwnersRun<'r>>,
    cause: Cause,
    follower: Follower<'a>,
    undecided: Undecided,
}

impl<'a, 'r> RecordRun<'a, 'r> {
    pub fn new(update: &ScopeUpdate<'a>, matchers: &'r Matchers<'r>, cause: Cause) -> Self {
        Self {
            of_readers: &matchers.of_readers,
            owners: matchers.of_owners.map(OwnersRun::new),
            cause,
            follower: update.follower(|_| true),
            undecided: Undecided::new(),
        }
    }

    pub fn finish(mut self) -> Undecided {
        self.undecided.extend(self.follower.over_budget());
        self.undecided
    }
}

impl<'a> ScopeUpdate<'a> {
    pub(super) fn evaluate_each_record(
        &mut self,
        scope: &mut Scope,
        docs: &mut [Document],
        matchers: &Matchers<'_>,
    ) -> Result<Undecided> {
        let mut run = RecordRun::new(self, matchers, Cause::Publication);
        let mut event = Document::default();
        for doc in docs {
            doc.set_time(self.now.seconds());
            self.evaluate_records_of(scope, doc, &mut event, &mut run)?;
        }
        Ok(run.finish())
    }

    /// `event` is only memory to work in.
    fn evaluate_records_of<'r>(
        &mut self,
        scope: &mut Scope,
        doc: &Document,
        event: &mut Document,
        run: &mut RecordRun<'_, 'r>,
    ) -> Result
    where
        'a: 'r,
    {
        let (nodes, keys) = self.split(doc)?;
        let split = SplitDocument::new(doc, &nodes);
        let keeps_records = self.view.spec().mode == Mode::Update;
        if is_withdrawal(doc) {
            // A stream has nothing to remove, and these records are no news.
            if keeps_records {
                for key in keys {
                    self.instant += 1;
                    self.remove_record(scope, key, Presence::Removed);
                }
            }
            return Ok(());
        }

        let records = &split.records;
        let mut remove_rule = self.view.remove.as_ref().map(|remove| remove.on(doc));
        let mut resolved_rule = self.view.resolved.as_ref().map(|resolved| resolved.on(doc));
        let header = self.share_header(&split);

        for ((number, node), key) in records.nodes().enumerate().zip(keys) {
            self.instant += 1;
            let is_in_force = self
                .take_effect(scope, doc, node, &key)
                .map_err(view_over_budget)?;
            let mut removal = None;
            if is_true_of(resolved_rule.as_mut(), node)? {
                removal = Some(Presence::Resolved);
            } else if !is_in_force || is_true_of(remove_rule.as_mut(), node)? {
                removal = Some(Presence::Removed);
            }
            if let Some(why) = removal {
                if run.owners.is_some() {
                    let node = records.copy_event(number, event);
                    self.cancel_for_former_owners(scope, &key, event, node);
                }
                self.remove_record(scope, key, why);
                continue;
            }

            let mut stored = None;
            if keeps_records {
                let record = StoredRecord::of(doc, records, number, key.clone(), self.now);
                let header = header.as_ref().map(|(digest, length)| SharedHeader {
                    digest,
                    length: *length,
                });
                self.changes.journal.add_record(&record, header);
                stored = Some(record);
            }
            let text = match &stored {
                Some(record) => EventText::Known(&record.event),
                None => EventText::Of(records, Some(number)),
            };
            let node = records.copy_event(number, event);
            let record = LoneRecord {
                key: &key,
                event,
                node,
                text,
                at: self.now,
            };
            self.evaluate_record(scope, record, run)?;
            self.release_inhibited(scope);
        }
        Ok(())
    }

    /// Has what the records' events start with stored once, if that pays. Gives its digest and its
    /// length.
    fn share_header(&mut self, split: &SplitDocument<'_>) -> Option<(String, usize)> {
        if self.view.spec().mode != Mode::Update || split.records.nodes().len() < 2 {
            return None;
        }
        let header = split.records.header();
        let length = header.len();
        if length < HEADER_WORTH_SHARING {
            return None;
        }

        let digest = digest(&header);
        self.changes.headers.insert(digest.clone(), header);
        Some((digest, length))
    }

    /// Whatever is selected in the event counts for its record.
    pub(super) fn evaluate_record<'r>(
        &mut self,
        scope: &mut Scope,
        record: LoneRecord<'_>,
        run: &mut RecordRun<'_, 'r>,
    ) -> Result
    where
        'a: 'r,
    {
        let LoneRecord {
            key,
            event,
            mut node,
            text,
            at,
        } = record;
        let is_news = matches!(run.cause, Cause::Publication);

        let mut sightings = Vec::new();
        let mut over_budget = Vec::new();
        if let Some(owners) = &mut run.owners {
            if is_news && owners.has_calls() {
                owners.round = Some(scope.tracks_mut().start_round(self.now, 1));
            }
            let candidate = Candidate {
                key,
                event,
                node,
                at,
            };
            self.sight_for_owners(scope, &candidate, owners, |sighting| {
                sightings.push(sighting)
            })?;
            over_budget = owners.take_over_budget();
        }

        let mut known_text = Some(text);
        if let Some((with_fields, copies)) = self.view.with_fields(event, &[node])? {
            *event = with_fields;
            node = copies[0];
            known_text = None;
        }

        self.budgets.add_document(event);
        if !run.follower.is_idle() {
            let round = is_news.then(|| scope.tracks_mut().start_round(self.now, 1));
            let subject = Subject::alone(key.clone(), node);
            run.follower.follow(scope, round, event, &[subject]);
        }

        let selections = self.select(event, run.of_readers);
        over_budget.extend(selections.over_budget);
        run.undecided.extend(&over_budget);
        if selections.nodes.is_empty() && sightings.is_empty() && !scope.alerts.has_record(key) {
            return Ok(());
        }

        let mut split_docs = SmallVec::<[_; 2]>::new();
        split_docs.push(SplitDocument::new(event, &[node]));
        split_docs.extend(sightings.iter().map(Sighting::split));
        let mut context = EvaluationContext::new(self.catalog, &split_docs);
        context.budgets = Some(self.budgets.clone());
        context.view = Some(self.view);
        context.lone_event = known_text;
        context.undecided.extend(over_budget);
        context.undecided.extend(run.follower.over_budget());
        let position = RecordPosition::ONLY_RECORD;
        let mut matches = RecordMatches::default();
        matches.positions.push(position);
        for (node, subscription) in selections.nodes {
            let hit = Hit::new(subscription, position, node, &mut context);
            matches.hits.extend(hit.ok());
        }
        for (sighting, doc) in sightings.iter().zip(1..) {
            sighting.add_to(&mut matches, doc, &mut context);
        }
        matches.sort_and_dedup();

        let presence = Presence::Seen(&matches);
        if let Some(alerts) = self.observe(scope, key, presence, run.cause, &mut context) {
            self.settle_record(scope, key, alerts);
        }
        run.undecided.extend(context.undecided);
        Ok(())
    }

    /// Deletes a key. `why` says how its open alerts end.
    pub(super) fn remove_record(
        &mut self,
        scope: &mut Scope,
        key: Key,
        why: Presence<'_, 'static>,
    ) {
        let mut no_data = EvaluationContext::new(self.catalog, &[]);
        let cause = Cause::Publication;
        if let Some(alerts) = self.observe(scope, &key, why, cause, &mut no_data) {
            self.settle_record(scope, &key, alerts);
        }

        scope.facts.lifetimes.set_expiry(&key, None);
        let key = key.as_deref();
        self.changes.journal.add(&Decision::RemoveRecord { key });
    }
}

fn is_true_of(rule: Option<&mut Evaluation<'_>>, record: Node) -> Result<bool> {
    match rule {
        Some(rule) => rule.boolean(record).map_err(view_over_budget),
        None => Ok(false),
    }
}
