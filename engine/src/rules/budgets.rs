//! The steps that an owner's subscriptions may take together on one publication.
//!
//! Each expression has a budget of its own. All those of a user or a team also share a pool of
//! `budgets_per_user` such budgets, which for an administrator has no end.
//!
//! A subscription that has run out in a scope is *slowed* there, or it would cost its whole budget
//! at every publication. An owner's slowed subscriptions divide a tenth of one budget evenly, and
//! once a minute they divide a whole pool. As the shares are even, the cheap ones finish beside the
//! costly ones. Those that finish are no longer slowed, if the pool has room for them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use xsieve_filter::{Allowance, Document, Evaluation, SubscriptionId as FilterId};

use super::ScopeFacts;
use crate::catalog::{Catalog, Matcher, Owner, Subscription, Watcher};
use crate::{Mode, Span, SubscriptionId, Time};

const RETRY_AFTER: Span = Span::minutes(1);
const PARTS_OF_A_BUDGET_WHILE_SLOWED: u64 = 10;
/// An alert costs about as much as this anyway. So these are free for each node that is selected,
/// and a storm does not use up the pool.
const FREE_STEPS: u64 = 200;

/// The filter and the further expressions both draw on it, so it is shared.
#[derive(Default)]
pub(super) struct Budgets(RefCell<Ledger>);

#[derive(Default)]
struct Ledger {
    /// This is the size of the documents so far.
    size: u64,
    is_retry: bool,
    /// Each publication has all the scope's data, so it shows what a subscription needs.
    is_whole: bool,
    accounts: HashMap<Owner, Account>,
    slowed: HashMap<SubscriptionId, Slowed>,
}

#[derive(Default)]
struct Account {
    has_no_limit: bool,
    /// This counts the steps that were taken from the pool.
    spent: u64,
    /// This counts the free steps too, and those of slowed subscriptions.
    taken: u64,
    slowed_count: u64,
    /// This is the size of their own records so far, if they see no others.
    own_size: Option<u64>,
}

struct Slowed {
    owner: Owner,
    spent: u64,
}

impl Ledger {
    fn account(&mut self, catalog: &Catalog, owner: Owner) -> &mut Account {
        self.accounts.entry(owner).or_insert_with(|| Account {
            has_no_limit: catalog.is_admin(owner),
            ..Account::default()
        })
    }

    fn one_budget(&mut self, catalog: &Catalog, owner: Owner) -> u64 {
        let size = self.account(catalog, owner).own_size.unwrap_or(self.size);
        let for_size = catalog.limits.budget_steps_per_node.saturating_mul(size);
        catalog.limits.budget_steps.saturating_add(for_size)
    }

    fn pool(&mut self, catalog: &Catalog, owner: Owner) -> u64 {
        if self.account(catalog, owner).has_no_limit {
            return u64::MAX;
        }
        self.one_budget(catalog, owner)
            .saturating_mul(catalog.limits.budgets_per_user)
    }
}

impl Budgets {
    /// Slows the subscriptions that were over their budget in the scope.
    pub fn in_scope(catalog: &Catalog, facts: &ScopeFacts, mode: Mode, now: Time) -> Self {
        // A time that is too far ahead was set before the clock jumped back.
        let is_resting = |until| now < until && until <= now + RETRY_AFTER;
        let mut ledger = Ledger {
            is_retry: !facts.slowed_until.is_some_and(is_resting),
            is_whole: mode == Mode::Snapshot,
            ..Ledger::default()
        };
        for id in &facts.over_budget {
            if let Some(subscription) = catalog.subscriptions.get(id) {
                let owner = subscription.owner;
                ledger.account(catalog, owner).slowed_count += 1;
                ledger.slowed.insert(*id, Slowed { owner, spent: 0 });
            }
        }
        Self(ledger.into())
    }

    pub fn add_document(&self, doc: &Document) {
        self.0.borrow_mut().size += doc.size();
    }

    /// An owner's budget does not grow with the records of others, which would tell of their size.
    pub fn add_own_document(&self, catalog: &Catalog, watcher: Watcher, event: &Document) {
        let Watcher::Owner(owner) = watcher else {
            return self.add_document(event);
        };
        let ledger = &mut *self.0.borrow_mut();
        *ledger.account(catalog, owner).own_size.get_or_insert(0) += event.size();
    }

    fn steps_left(&self, catalog: &Catalog, subscription: &Subscription) -> u64 {
        let ledger = &mut *self.0.borrow_mut();
        let owner = subscription.owner;
        let pool = ledger.pool(catalog, owner);
        let Some(&Slowed { spent, .. }) = ledger.slowed.get(&subscription.id()) else {
            return pool.saturating_sub(ledger.account(catalog, owner).spent);
        };

        let divided = if ledger.is_retry {
            pool
        } else {
            ledger.one_budget(catalog, owner) / PARTS_OF_A_BUDGET_WHILE_SLOWED
        };
        let share = divided / ledger.account(catalog, owner).slowed_count.max(1);
        share.saturating_sub(spent)
    }

    fn spend(&self, catalog: &Catalog, subscription: &Subscription, steps: u64, free: u64) {
        let ledger = &mut *self.0.borrow_mut();
        let owner = subscription.owner;
        ledger.account(catalog, owner).taken += steps;

        let charged = steps.saturating_sub(free);
        match ledger.slowed.get_mut(&subscription.id()) {
            Some(slowed) => slowed.spent += charged,
            None => ledger.account(catalog, owner).spent += charged,
        }
    }

    /// Notes in the scope who is slowed from now on. `undecided` are those that have just run out.
    pub fn close(
        &self,
        catalog: &Catalog,
        facts: &mut ScopeFacts,
        mut undecided: BTreeSet<SubscriptionId>,
        now: Time,
    ) {
        let ledger = &mut *self.0.borrow_mut();
        let mut finished = Vec::from_iter(std::mem::take(&mut ledger.slowed));
        finished.retain(|(id, _)| !undecided.contains(id));
        finished.sort_unstable_by_key(|(id, slowed)| (slowed.spent, *id));
        for (id, Slowed { owner, spent }) in finished {
            let pool = ledger.pool(catalog, owner);
            let account = ledger.account(catalog, owner);
            account.spent += spent;
            let has_room = spent == 0 || account.spent <= pool;
            let may_recover = ledger.is_whole || ledger.is_retry;
            if !has_room || !may_recover {
                undecided.insert(id);
            }
        }

        if undecided.is_empty() {
            facts.slowed_until = None;
        } else if ledger.is_retry {
            facts.slowed_until = Some(now + RETRY_AFTER);
        }
        facts.over_budget = undecided;
    }

    /// The steps that each owner's subscriptions have taken.
    pub fn taken(&self) -> Vec<(Owner, u64)> {
        let accounts = &self.0.borrow().accounts;
        let taken = accounts
            .iter()
            .map(|(&owner, account)| (owner, account.taken));
        taken.collect()
    }
}

/// The subscription at whose cost an expression runs outside the filter.
pub(super) struct Payer<'s> {
    pub budgets: Option<Rc<Budgets>>,
    pub catalog: &'s Catalog,
    pub subscription: &'s Subscription,
}

impl Payer<'_> {
    pub fn run<'e, T>(
        &self,
        evaluation: &mut Evaluation<'e>,
        work: impl FnOnce(&mut Evaluation<'e>) -> T,
    ) -> T {
        let Some(budgets) = &self.budgets else {
            return work(evaluation);
        };
        let steps_left = budgets.steps_left(self.catalog, self.subscription);
        let (result, taken) = evaluation.within(steps_left.saturating_add(FREE_STEPS), work);
        budgets.spend(self.catalog, self.subscription, taken, FREE_STEPS);
        result
    }
}

/// The budgets, as one matcher's filter sees them.
pub(super) struct MatcherAllowance<'b> {
    pub budgets: &'b Budgets,
    pub catalog: &'b Catalog,
    pub matcher: &'b Matcher,
    pub scope: &'b str,
    pub view: &'b str,
    /// The matcher has other owners' subscriptions too, which must not look at the document.
    pub only_owner: Option<Owner>,
}

impl Allowance for MatcherAllowance<'_> {
    fn steps_left(&mut self, id: FilterId) -> u64 {
        match self.matcher.get(id) {
            Some(subscription)
                if self
                    .only_owner
                    .is_some_and(|only| only != subscription.owner) =>
            {
                0
            }
            // One that is about other scopes must cost its owner nothing here.
            Some(subscription) if subscription.policy().covers(self.view, self.scope) => {
                self.budgets.steps_left(self.catalog, subscription)
            }
            _ => 0,
        }
    }

    fn spend(&mut self, id: FilterId, steps: u64, selected: usize) {
        if let Some(subscription) = self.matcher.get(id) {
            let free = FREE_STEPS.saturating_mul(selected as u64);
            self.budgets.spend(self.catalog, subscription, steps, free);
        }
    }
}
