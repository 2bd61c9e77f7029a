//! Running the filters: what each subscription selects in a document.

use std::sync::Arc;

use smallvec::SmallVec;
use xsieve_filter::{Document, Node, OverBudget};

use super::alert::AlertIdentity;
use super::budgets::MatcherAllowance;
use super::context::{EvaluationContext, RecordPosition};
use super::scratches::SCRATCHES;
use super::{Alert, ScopeUpdate};
use crate::catalog::{Grounds, Matcher, Owner, OwnersMatchers, Subscription, Watcher};
use crate::{SubscriptionId, UserId};

/// What the subscriptions that apply to a scope select in one document.
#[derive(Default)]
pub(super) struct Selections<'d> {
    pub nodes: Vec<(Node, &'d Subscription)>,
    pub over_budget: Vec<SubscriptionId>,
}

/// A node that a subscription selects.
pub(super) struct Hit<'d> {
    pub subscription: &'d Subscription,
    /// The value of the subscription's own `key`.
    pub part: Option<Arc<str>>,
    pub position: RecordPosition,
    pub node: Node,
    pub grounds: Grounds,
    /// Only a subscription for owners has one.
    pub recipient: Option<UserId>,
}

impl<'d> Hit<'d> {
    /// This fails if the subscription's `key` runs out of budget.
    pub fn new(
        subscription: &'d Subscription,
        position: RecordPosition,
        node: Node,
        context: &mut EvaluationContext<'d>,
    ) -> Result<Self, OverBudget> {
        // An expression that is merely true selects the root, so its key is read from the record.
        let keyed_node = if node == Node::ROOT {
            context.node(position)
        } else {
            node
        };
        let part = context.part(subscription, position.doc, keyed_node)?;
        Ok(Self {
            part: part.map(Arc::from),
            ..Self::of_whole_record(subscription, position, node)
        })
    }

    /// It takes no heed of the subscription's own `key`.
    pub fn of_whole_record(
        subscription: &'d Subscription,
        position: RecordPosition,
        node: Node,
    ) -> Self {
        Self {
            subscription,
            part: None,
            position,
            node,
            grounds: Grounds::Reader,
            recipient: None,
        }
    }

    pub fn on_behalf_of(self, owner: Owner, grounds: Grounds) -> Self {
        let recipient = match owner {
            Owner::User(user) if grounds == Grounds::Audience => Some(user),
            _ => None,
        };
        Self {
            grounds,
            recipient,
            ..self
        }
    }

    /// The identity of the alert that it opens, or keeps open.
    pub fn identity(&self) -> AlertIdentity<'_> {
        (self.subscription.id(), &self.part, self.recipient)
    }
}

/// The records that have one key, and what is selected in them.
#[derive(Default)]
pub(super) struct RecordMatches<'d> {
    /// A key nearly always has one record, and a snapshot may have millions of keys.
    pub positions: SmallVec<[RecordPosition; 1]>,
    pub own_positions: Vec<OwnPosition>,
    pub hits: Vec<Hit<'d>>,
}

/// Where a record is, as one of its owners may see it.
pub(super) struct OwnPosition {
    pub grounds: Grounds,
    pub owner: Owner,
    pub position: RecordPosition,
}

impl RecordMatches<'_> {
    /// The records that the alert may look at. It has none if its key has changed hands.
    pub fn positions_for(&self, alert: &Alert) -> SmallVec<[RecordPosition; 1]> {
        if alert.grounds.is_reader() {
            return self.positions.clone();
        }
        let mut positions = SmallVec::new();
        for candidate in &self.own_positions {
            let has_same_grounds = candidate.grounds == alert.grounds;
            let has_same_owner = candidate.owner.number() == alert.owner;
            if has_same_grounds && has_same_owner {
                positions.push(candidate.position);
            }
        }
        positions
    }

    /// Puts the hits in order of identity, and leaves only the first of each.
    pub fn sort_and_dedup(&mut self) {
        self.hits.sort_by(|a, b| a.identity().cmp(&b.identity()));
        self.hits.dedup_by(|a, b| a.identity() == b.identity());
    }
}

impl ScopeUpdate<'_> {
    pub(super) fn select<'d>(
        &mut self,
        doc: &Document,
        matchers: &[&'d Matcher],
    ) -> Selections<'d> {
        let mut selections = Selections::default();
        for matcher in matchers {
            self.add_selections(doc, matcher, None, &mut selections);
        }
        selections
    }

    pub(super) fn select_for<'d>(
        &mut self,
        event: &Document,
        matchers: &'d OwnersMatchers,
        watcher: Watcher,
    ) -> Selections<'d> {
        let only_owner = match watcher {
            Watcher::Owner(owner) => Some(owner),
            Watcher::Audience => None,
        };
        let mut selections = Selections::default();
        if let Some((matcher, _)) = matchers.of(watcher) {
            self.add_selections(event, matcher, only_owner, &mut selections);
        }
        selections
    }

    fn add_selections<'d>(
        &mut self,
        doc: &Document,
        matcher: &'d Matcher,
        only_owner: Option<Owner>,
        selections: &mut Selections<'d>,
    ) {
        let wanted = |id| {
            let subscription = matcher.get(id)?;
            only_owner
                .is_none_or(|only| only == subscription.owner)
                .then_some(subscription)
        };
        SCRATCHES.lend(&matcher.id, |scratch| {
            let mut allowance = MatcherAllowance {
                only_owner,
                ..self.allowance(matcher)
            };
            let mut matches = matcher.filter.matches_within(doc, scratch, &mut allowance);

            for &id in matches.over_budget() {
                if let Some(subscription) = wanted(id)
                    && self.applies(subscription)
                {
                    selections.over_budget.push(subscription.id());
                }
            }
            for (node, id) in matches.nodes() {
                if let Some(subscription) = wanted(id)
                    && self.applies(subscription)
                {
                    selections.nodes.push((node, subscription));
                }
            }
        });
    }

    /// The consumers' subscriptions that apply to this scope and match the event.
    pub(super) fn consumers_of<'d>(
        &mut self,
        event: &Document,
        matchers: &[&'d Matcher],
        context: &mut EvaluationContext<'d>,
    ) -> Vec<&'d Subscription> {
        let mut consumers = Vec::new();
        for matcher in matchers.iter().filter(|matcher| matcher.consumers > 0) {
            SCRATCHES.lend(&matcher.id, |scratch| {
                let mut matches =
                    matcher
                        .filter
                        .matches_within(event, scratch, &mut self.allowance(matcher));
                for &id in matches.over_budget() {
                    if let Some(subscription) = matcher.get(id)
                        && subscription.is_for_consumer()
                        && self.applies(subscription)
                    {
                        context.undecided.insert(subscription.id());
                    }
                }
                for &id in matches.subscriptions() {
                    if let Some(subscription) = matcher.get(id)
                        && subscription.is_for_consumer()
                        && self.applies(subscription)
                    {
                        consumers.push(subscription.as_ref());
                    }
                }
            });
        }
        consumers
    }

    fn allowance<'b>(&'b self, matcher: &'b Matcher) -> MatcherAllowance<'b> {
        MatcherAllowance {
            budgets: &self.budgets,
            catalog: self.catalog,
            matcher,
            view: self.view.name(),
            scope: self.scope_name,
            only_owner: None,
        }
    }

    fn applies(&mut self, subscription: &Subscription) -> bool {
        self.listeners_of(subscription).is_some()
    }
}
