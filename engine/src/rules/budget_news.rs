//! Telling channels that a subscription is over its budget in a scope, and that it no longer is.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::audience::Audience;
use super::{Notice, Scope, ScopeUpdate};
use crate::{ChannelId, Mode, Span, Status, SubscriptionId, Time};

/// The end is told only after this long, as a subscription near its limit keeps crossing it.
const CALM_FOR: Span = Span::minutes(10);

const TOO_MANY_STEPS: &str = "it takes too many steps, alone or with its owner's other \
    subscriptions, so it may miss matches and recoveries; a simpler expression would help";
const TOO_MANY_STEPS_OR_SERIES: &str = "it takes too many steps or follows too many series, \
    alone or with its owner's other subscriptions, so it may miss matches and recoveries; a \
    simpler expression, or fewer functions of time, would help";
const WITHIN_BUDGET: &str = "it is within its budget again";
const WITHIN_BUDGET_AFTER_A_GAP: &str =
    "it is within its budget again, but may have missed records that were published meanwhile";

/// Who has been told that one subscription is over its budget, and not yet of the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToldOfBudget {
    pub(super) channels: Vec<ChannelId>,
    /// It has kept within its budget from this time on.
    calm_since: Option<Time>,
}

impl ScopeUpdate<'_> {
    /// Tells each channel the difference from what it last heard.
    pub(super) fn tell_of_budgets(&mut self, scope: &mut Scope) {
        let facts = &scope.facts;
        let mut concerned: BTreeSet<SubscriptionId> = facts.over_budget.clone();
        concerned.extend(facts.told_over_budget.keys());

        for id in concerned {
            let mut told = scope.facts.told_over_budget.remove(&id).unwrap_or_default();
            let Some(audience) = self.audience(id) else {
                continue;
            };
            told.channels
                .retain(|&channel| audience.includes(channel, 0));

            if scope.facts.over_budget.contains(&id) {
                self.tell_over_budget(&audience, &mut told);
            } else {
                let end_at = *told.calm_since.get_or_insert(self.now) + CALM_FOR;
                if end_at <= self.now {
                    self.tell_within_budget(&audience, &told);
                    continue;
                }
                scope.wake_at(Some(end_at));
            }

            if !told.channels.is_empty() {
                scope.facts.told_over_budget.insert(id, told);
            }
        }
    }

    fn tell_over_budget(&mut self, audience: &Audience<'_>, told: &mut ToldOfBudget) {
        told.calm_since = None;
        let mut newcomers: Vec<ChannelId> = audience.first_channels().collect();
        newcomers.retain(|channel| !told.channels.contains(channel));
        if newcomers.is_empty() {
            return;
        }

        let message = if self.catalog.calls_of(audience.subscription).is_empty() {
            TOO_MANY_STEPS
        } else {
            TOO_MANY_STEPS_OR_SERIES
        };
        let notice = Notice::about_scope(Status::OverBudget, self.now).saying(message);
        self.tell(audience.subscription, newcomers.iter().copied(), &notice);
        told.channels.extend(newcomers);
    }

    fn tell_within_budget(&mut self, audience: &Audience<'_>, told: &ToldOfBudget) {
        let message = match self.view.spec().mode {
            Mode::Snapshot => WITHIN_BUDGET,
            Mode::Update | Mode::Stream => WITHIN_BUDGET_AFTER_A_GAP,
        };
        let notice = Notice::about_scope(Status::WithinBudget, self.now).saying(message);
        self.tell(
            audience.subscription,
            told.channels.iter().copied(),
            &notice,
        );
    }
}
