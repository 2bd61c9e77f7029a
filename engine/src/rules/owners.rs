//! Matching a record on behalf of its owners.
//!
//! Readers' subscriptions see a publication as it is. The others get a [`Sighting`] of each record
//! that is theirs: its event, as one more document of the update. From there on their alerts go the
//! same way as any.

use std::borrow::Cow;

use foldhash::HashMap;
use smallvec::SmallVec;
use xsieve_filter::{Document, Node};

use super::context::{EvaluationContext, RecordPosition, SplitDocument};
use super::following::Follower;
use super::matching::{Hit, OwnPosition, RecordMatches};
use super::owned::OwnedRecord;
use super::strangers::note_record_without_owner;
use super::{Scope, ScopeUpdate};
use crate::catalog::{Calls, Grounds, Owner, OwnerNames, OwnersMatchers, Subscription, Watcher};
use crate::keys::Key;
use crate::trends::{Round, Subject, own_series_key};
use crate::{Result, SubscriptionId, Time};

pub(super) const CHANGED_HANDS: &str = "it no longer belongs to you";
const NESTED_RECORDS: &str =
    "some records lie within others, so they belong to nobody, and only readers see them";

/// What the records of one publication, or of one re-evaluation, have in common for their owners.
pub(super) struct OwnersRun<'m> {
    matchers: &'m OwnersMatchers,
    followers: HashMap<Watcher, Follower<'m>>,
    /// Functions of time sample the records in this round. Without one, they have done so before.
    pub round: Option<Round>,
    /// Only the subscriptions for owners look, and only on behalf of this name.
    pub only_for: Option<OwnerNames>,
    over_budget: Vec<SubscriptionId>,
}

/// A record, as one watcher's subscriptions have seen it.
pub(super) struct Sighting<'m> {
    event: Document,
    node: Node,
    watcher: Watcher,
    /// It speaks for the alerts of these.
    owners: SmallVec<[Owner; 2]>,
    selected: Vec<(Node, &'m Subscription)>,
}

/// A record that is about to be looked at.
pub(super) struct Candidate<'r> {
    pub key: &'r Key,
    pub event: &'r Document,
    pub node: Node,
    /// This is the time that expressions take for now.
    pub at: Time,
}

impl<'m> OwnersRun<'m> {
    pub fn new(matchers: &'m OwnersMatchers) -> Self {
        Self {
            matchers,
            followers: HashMap::default(),
            round: None,
            only_for: None,
            over_budget: Vec::new(),
        }
    }

    pub fn has_calls(&self) -> bool {
        self.matchers.has_calls
    }

    /// The subscriptions that have run out of budget since this was last asked.
    pub fn take_over_budget(&mut self) -> Vec<SubscriptionId> {
        std::mem::take(&mut self.over_budget)
    }

    /// Those whose subscriptions look at a record that has these holders.
    pub fn watchers(&self, holders: &[Owner]) -> SmallVec<[Watcher; 2]> {
        let mut watchers = SmallVec::from_slice(&[Watcher::Audience]);
        if self.only_for.is_none() {
            watchers.extend(holders.iter().copied().map(Watcher::Owner));
        }
        watchers.retain(|watcher| self.matchers.of(*watcher).is_some());
        watchers
    }

    /// Gives `None` if the watcher's subscriptions call no function of time.
    pub fn follower(
        &mut self,
        watcher: Watcher,
        new: impl FnOnce(&'m Calls) -> Follower<'m>,
    ) -> Option<&mut Follower<'m>> {
        let (_, calls) = self.matchers.of(watcher)?;
        if calls.is_empty() {
            return None;
        }
        Some(self.followers.entry(watcher).or_insert_with(|| new(calls)))
    }
}

impl<'m> Sighting<'m> {
    pub fn split(&self) -> SplitDocument<'_> {
        SplitDocument::new(&self.event, &[self.node])
    }

    /// `doc` is the place of its event among the context's documents.
    pub fn add_to<'d>(
        &self,
        matches: &mut RecordMatches<'d>,
        doc: usize,
        context: &mut EvaluationContext<'d>,
    ) where
        'm: 'd,
    {
        let position = RecordPosition::of_record(doc, 0);
        let grounds = match self.watcher {
            Watcher::Audience => Grounds::Audience,
            Watcher::Owner(_) => Grounds::Owner,
        };

        for &owner in &self.owners {
            matches.own_positions.push(OwnPosition {
                grounds,
                owner,
                position,
            });
            for &(node, subscription) in &self.selected {
                if let Ok(hit) = Hit::new(subscription, position, node, context) {
                    matches.hits.push(hit.on_behalf_of(owner, grounds));
                }
            }
        }
    }
}

impl<'a> ScopeUpdate<'a> {
    /// Adds the record's sightings, other than those that could change no alert.
    pub(super) fn sight_for_owners<'m>(
        &mut self,
        scope: &mut Scope,
        record: &Candidate<'_>,
        run: &mut OwnersRun<'m>,
        mut keep: impl FnMut(Sighting<'m>),
    ) -> Result
    where
        'a: 'm,
    {
        let Some(owned) = OwnedRecord::new(self.view, record.event, record.node) else {
            if self.view.has_several_records(record.event) {
                self.warn(NESTED_RECORDS.into());
            }
            note_record_without_owner(scope);
            return Ok(());
        };
        let holders = run
            .matchers
            .holders_of(run.only_for.as_ref().unwrap_or(&owned.names));
        let watchers = run.watchers(&holders);
        if watchers.is_empty() {
            return Ok(());
        }

        let prepared = owned.prepared(record.at)?;
        let (shared_event, node) = match &prepared {
            Some((event, node)) => (event, *node),
            None => (owned.event, owned.node),
        };

        for watcher in watchers {
            let mut event = Cow::Borrowed(shared_event);
            self.budgets.add_own_document(self.catalog, watcher, &event);

            let round = run.round;
            if let Some(follower) = run.follower(watcher, |calls| self.follower_of(calls, |_| true))
            {
                let subject = Subject::alone(own_series_key(&owned.names, record.key), node);
                follower.follow(scope, round, event.to_mut(), &[subject]);
                let over_budget = follower.over_budget().to_vec();
                run.over_budget.extend(over_budget);
            }

            let selections = self.select_for(&event, run.matchers, watcher);
            run.over_budget.extend(selections.over_budget);
            let has_hits = !selections.nodes.is_empty();
            if has_hits && watcher == Watcher::Audience && run.only_for.is_none() {
                self.note_strangers(scope, &owned, record.key);
            }

            let owners = stands_for(watcher, &holders);
            if !owners.is_empty() && (has_hits || scope.alerts.has_record(record.key)) {
                keep(Sighting {
                    event: event.into_owned(),
                    node,
                    watcher,
                    owners,
                    selected: selections.nodes,
                });
            }
        }
        Ok(())
    }

    /// A record that deletes its key is no news for those who owned the key before it.
    pub(super) fn cancel_for_former_owners(
        &mut self,
        scope: &mut Scope,
        key: &Key,
        event: &Document,
        node: Node,
    ) {
        let names = self.view.owner_names(event, node);
        if names.is_empty() {
            return;
        }

        let holders = self.catalog.holders_of(&names);
        let mut alerts = scope.alerts.of_record(key);
        for alert in &mut alerts {
            let is_holder = holders.iter().any(|holder| holder.number() == alert.owner);
            if alert.is_open() && !alert.grounds.is_reader() && !is_holder {
                self.cancel(alert, CHANGED_HANDS);
            }
        }
        self.settle_record(scope, key, alerts);
    }
}

/// The alerts of a subscription for owners are each one person's, so a team stands aside for its
/// members.
fn stands_for(watcher: Watcher, holders: &[Owner]) -> SmallVec<[Owner; 2]> {
    match watcher {
        Watcher::Owner(owner) => SmallVec::from_slice(&[owner]),
        Watcher::Audience => {
            let users = holders
                .iter()
                .filter(|holder| matches!(holder, Owner::User(_)));
            users.copied().collect()
        }
    }
}
