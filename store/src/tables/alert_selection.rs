//! The conditions by which a query of `alerts` finds only what one user may see.

use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::{Access, AlertState, Period, Severity, SubscriptionId, UserId};

use super::alerts::number_of;
use super::listing::without_nulls;
use crate::{Statement, sql};

/// Which of their own and their teams' alerts a user may not see, or may no longer.
#[derive(Clone, Default)]
pub struct HiddenAlerts<'a> {
    closed_views: Vec<&'a str>,
    /// In these, what a subscription found as a reader is hidden.
    views_of_own_records: Vec<&'a str>,
}

impl<'a> HiddenAlerts<'a> {
    pub fn from_user(catalog: &'a Catalog, user: UserId) -> Self {
        Self {
            closed_views: catalog.views_with_access(user, Access::Nothing),
            views_of_own_records: catalog.views_with_access(user, Access::OwnRecords),
        }
    }

    pub(super) fn exclude_from(&self, condition: &mut Statement) {
        if !self.closed_views.is_empty() {
            condition.push(sql!("AND view NOT IN").list(self.closed_views.iter().copied()));
        }
        if !self.views_of_own_records.is_empty() {
            let views = self.views_of_own_records.iter().copied();
            condition.push(sql!("AND (grounds <> 0 OR view NOT IN").list(views));
            condition.push(sql!(")"));
        }
    }
}

/// Some of the subscriptions that tell one user.
pub struct Subscribed {
    user: UserId,
    /// All the alerts of these count.
    own: Vec<SubscriptionId>,
    /// Of these, only the user's alerts count.
    for_owners: Vec<SubscriptionId>,
}

impl Subscribed {
    pub fn new(catalog: &Catalog, user: UserId, ids: &[SubscriptionId]) -> Self {
        // A deleted subscription may have been for owners.
        let is_own = |id: &SubscriptionId| {
            let subscription = catalog.subscriptions.get(id);
            subscription.is_some_and(|subscription| !subscription.is_for_owners())
        };
        let (own, for_owners) = ids.iter().copied().partition(is_own);
        Self {
            user,
            own,
            for_owners,
        }
    }

    /// Gives queries that together find what `select` finds of these alerts.
    pub(super) fn narrow(&self, select: Statement) -> Vec<Statement> {
        let of_own = select.clone().then(sql!("AND subscription IN"));
        let of_user = select.then(sql!("AND owner = ? AND subscription + 0 IN", self.user));
        of_own
            .lists(&self.own)
            .chain(of_user.lists(&self.for_owners))
            .collect()
    }
}

/// The alerts that one user may see, and which of them are wanted.
#[derive(Clone, Default)]
pub struct Selection<'a> {
    pub owners: Vec<Owner>,
    /// The alerts of all owners are wanted, and `owners` does not count.
    pub is_of_everyone: bool,
    pub hidden: HiddenAlerts<'a>,
    pub state: Option<AlertState>,
    pub subscription: Option<SubscriptionId>,
    /// That subscription has the alerts of many users.
    pub is_for_owners: bool,
    pub view: Option<&'a str>,
    pub scope: Option<&'a str>,
    pub key: Option<&'a str>,
    pub host: Option<&'a str>,
    pub severity: Option<Severity>,
    pub acknowledged: Option<bool>,
    /// An alert must have been open, or have occurred, at some moment of it.
    pub period: Period,
}

impl Selection<'_> {
    pub(super) fn condition(&self) -> Statement {
        // Of the owner's index and the subscription's, a sum keeps the planner off the wider one.
        let (owner_in, of_subscription) = match self.subscription {
            Some(_) if !self.is_for_owners => ("owner + 0 IN", "AND subscription = ?"),
            _ => ("owner IN", "AND subscription + 0 = ?"),
        };
        let mut condition = if self.is_of_everyone {
            sql!("1 = 1")
        } else {
            sql!(owner_in).list(self.owners.iter().map(|owner| owner.number()))
        };
        self.hidden.exclude_from(&mut condition);
        if let Some(state) = self.state {
            condition.push(sql!("AND state = ?", number_of(state)));
        }
        if let Some(subscription) = self.subscription {
            condition.push(sql!(of_subscription, subscription));
        }
        for (column, wanted) in [
            ("view", self.view),
            ("scope", self.scope),
            ("key", self.key),
            ("coalesce(host, scope)", self.host),
        ] {
            if let Some(wanted) = wanted {
                condition.push(sql!(format!("AND {column} = ?"), without_nulls(wanted)));
            }
        }
        if let Some(severity) = self.severity {
            condition.push(sql!("AND severity = ?", severity as i64));
        }
        if let Some(acknowledged) = self.acknowledged {
            condition.push(sql!("AND acknowledged = ?", acknowledged));
        }
        if let Some(since) = self.period.since {
            // The last term is for an occurrence at that very moment, which ends as it opens.
            let is_not_over = "AND (ended_at IS NULL OR ended_at > ? OR opened_at >= ?)";
            condition.push(sql!(is_not_over, since, since));
        }
        if let Some(until) = self.period.until {
            condition.push(sql!("AND opened_at < ?", until));
        }
        condition
    }
}
