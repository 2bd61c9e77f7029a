//! Following the functions of time through a publication, at the cost of those who call them.
//!
//! A call is computed once, so one of its callers pays: in steps, and in room for its series. When
//! that owner has run out of either, their subscriptions with the call are over their budget, and
//! the next owner takes over. So nobody can stop a call that others make too.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xsieve_filter::{Document, Evaluation, OverBudget, Trend, XPath};

use super::budgets::{Budgets, Payer};
use super::{Scope, ScopeUpdate};
use crate::SubscriptionId;
use crate::catalog::{CallInScope, Callers, Calls, Catalog, Grounds, Owner};
use crate::trends::{Round, Subject, Tracks};

pub(super) struct Follower<'a> {
    calls: Vec<FollowedCall<'a>>,
    accounts: Accounts<'a>,
}

struct FollowedCall<'a> {
    trend: &'a Arc<Trend>,
    /// It is `None` once all callers have run out.
    payer: Option<Callers<'a>>,
    further_callers: Box<dyn Iterator<Item = Callers<'a>> + 'a>,
    /// The payer's account has this many of its series.
    charged_series: usize,
}

struct Accounts<'a> {
    catalog: &'a Catalog,
    budgets: Rc<Budgets>,
    series: HashMap<Owner, usize>,
    over_budget: Vec<SubscriptionId>,
}

impl<'a> ScopeUpdate<'a> {
    /// Makes a follower of those of the readers' calls in the scope that pass the test.
    pub(super) fn follower(&self, is_wanted: impl Fn(&Trend) -> bool) -> Follower<'a> {
        let calls = self
            .catalog
            .calls_on_grounds(self.view, self.scope_name, &[Grounds::Reader]);
        self.new_follower(calls, is_wanted)
    }

    /// Does the same for the calls of one watcher of owners' records.
    pub(super) fn follower_of<'m>(
        &self,
        calls: &'m Calls,
        is_wanted: impl Fn(&Trend) -> bool,
    ) -> Follower<'m>
    where
        'a: 'm,
    {
        let calls = self
            .catalog
            .calls_among(&[calls], self.view, self.scope_name, &Grounds::ALL);
        self.new_follower(calls, is_wanted)
    }

    fn new_follower<'m>(
        &self,
        calls: Vec<CallInScope<'m>>,
        is_wanted: impl Fn(&Trend) -> bool,
    ) -> Follower<'m>
    where
        'a: 'm,
    {
        let followed = |call: CallInScope<'m>| FollowedCall {
            trend: call.trend,
            payer: Some(call.first_callers),
            further_callers: call.further_callers,
            charged_series: 0,
        };
        Follower {
            calls: calls
                .into_iter()
                .filter(|call| is_wanted(call.trend))
                .map(followed)
                .collect(),
            accounts: Accounts {
                catalog: self.catalog,
                budgets: self.budgets.clone(),
                series: HashMap::default(),
                over_budget: Vec::new(),
            },
        }
    }
}

impl Follower<'_> {
    pub fn is_idle(&self) -> bool {
        self.calls.is_empty()
    }

    /// The subscriptions for which some call has had no results.
    pub fn over_budget(&self) -> &[SubscriptionId] {
        &self.accounts.over_budget
    }

    /// Takes a sample of each subject, and sets the calls' results on the document.
    pub fn sample(
        &mut self,
        tracks: &mut Tracks,
        round: Round,
        doc: &mut Document,
        subjects: &[Subject],
    ) {
        let mut sampled = HashSet::default();
        for call in &mut self.calls {
            let trend = call.trend;
            if !sampled.contains(trend.series()) {
                let Some(values) = self
                    .accounts
                    .evaluate(call, trend.argument(), doc, subjects)
                else {
                    continue;
                };
                if !self
                    .accounts
                    .find_room(call, tracks.series_with(trend, subjects, &values))
                {
                    continue;
                }
                tracks.sample(trend, round, subjects, &values);
                sampled.insert(trend.series());
            }
            self.accounts.show(call, tracks, doc, subjects);
        }
    }

    /// Without a `round` the data has been sampled before, so this only sets the results.
    pub fn follow(
        &mut self,
        scope: &mut Scope,
        round: Option<Round>,
        doc: &mut Document,
        subjects: &[Subject],
    ) {
        if let Some(round) = round {
            self.sample(scope.tracks_mut(), round, doc, subjects);
            return;
        }
        for call in &mut self.calls {
            self.accounts.show(call, scope.tracks(), doc, subjects);
        }
    }
}

impl Accounts<'_> {
    fn show(
        &mut self,
        call: &mut FollowedCall<'_>,
        tracks: &Tracks,
        doc: &mut Document,
        subjects: &[Subject],
    ) {
        let trend = call.trend;
        let levels = match trend.level() {
            Some(level) => self.evaluate(call, level, doc, subjects),
            None => Some(Vec::new()),
        };
        if let Some(levels) = levels {
            tracks.show(trend, doc, subjects, &levels);
        }
    }

    /// Gives the number at each subject, unless all callers run out of steps. They share the
    /// expression's own budget, and each goes on where the last one stopped.
    fn evaluate(
        &mut self,
        call: &mut FollowedCall<'_>,
        xpath: &XPath,
        doc: &Document,
        subjects: &[Subject],
    ) -> Option<Vec<f64>> {
        let mut evaluation = xpath.on(doc);
        let mut numbers = Vec::with_capacity(subjects.len());
        loop {
            let first = call.payer?.subscriptions.get_min()?;
            let payer = Payer {
                budgets: Some(self.budgets.clone()),
                catalog: self.catalog,
                subscription: self.catalog.subscriptions.get(first)?,
            };
            let go_on = |evaluation: &mut Evaluation<'_>| {
                for subject in &subjects[numbers.len()..] {
                    numbers.push(evaluation.number(subject.record)?);
                }
                Ok::<_, OverBudget>(())
            };
            if payer.run(&mut evaluation, go_on).is_ok() {
                return Some(numbers);
            }
            self.pass_on(call);
        }
    }

    /// Says whether some caller has room for this many series of the call.
    fn find_room(&mut self, call: &mut FollowedCall<'_>, needed: usize) -> bool {
        while let Some(Callers { owner, .. }) = call.payer {
            let held = self.series.entry(owner).or_default();
            let wanted = *held - call.charged_series + needed;
            if wanted <= self.catalog.limits.series_per_user || self.catalog.is_admin(owner) {
                *held = wanted;
                call.charged_series = needed;
                return true;
            }
            self.pass_on(call);
        }
        false
    }

    fn pass_on(&mut self, call: &mut FollowedCall<'_>) {
        if let Some(payer) = call.payer {
            self.over_budget.extend(payer.subscriptions);
            *self.series.entry(payer.owner).or_default() -= call.charged_series;
        }
        call.charged_series = 0;
        call.payer = call.further_callers.next();
    }
}
