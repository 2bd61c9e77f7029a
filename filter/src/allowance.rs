//! Steps that several subscriptions share, beside the budget that each has.

use crate::SubscriptionId;

/// Decides how many steps subscriptions may take in [`Filter::matches_within`](crate::Filter::matches_within),
/// as when all those of one user share a budget. What the index decides takes no steps.
pub trait Allowance {
    /// The most steps that the subscription's next evaluation may take.
    fn steps_left(&mut self, subscription: SubscriptionId) -> u64;

    /// Notes an evaluation, and how many nodes it selected. Identical subscriptions are evaluated
    /// once, at the cost of one of them.
    fn spend(&mut self, subscription: SubscriptionId, steps: u64, selected: usize);
}

pub(crate) struct Unlimited;

impl Allowance for Unlimited {
    fn steps_left(&mut self, _: SubscriptionId) -> u64 {
        u64::MAX
    }

    fn spend(&mut self, _: SubscriptionId, _: u64, _: usize) {}
}
