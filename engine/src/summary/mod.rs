//! Summing up the alerts of a period: how many there were, and for how long any was open.
//!
//! The alerts come a group at a time, and within a group in the order in which they opened. So only
//! one group is being added up at any moment, and only the first few of the ranking are kept.

mod tally;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::tally::Figures;
use self::tally::Tally;
use crate::catalog::Catalog;
use crate::reports::StoredAlert;
use crate::rules::Key;
use crate::{SubscriptionId, Time};

/// What the alerts of one row have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// The view, the scope and the key.
    #[default]
    Key,
    /// The view and the scope.
    Scope,
    Subscription,
}

/// Which rows come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ranking {
    /// Those with the most alerts.
    #[default]
    Alerts,
    /// Those that were open for longest.
    Time,
}

/// What its [`Grouping`] does not name is `None`.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Key,
    pub subscription: Option<SubscriptionId>,
}

impl Group {
    fn of(stored: &StoredAlert, grouping: Grouping) -> Self {
        let mut group = Self::default();
        if grouping == Grouping::Subscription {
            group.subscription = Some(stored.alert.subscription);
        } else {
            group.view = Some(stored.view.clone());
            group.scope = Some(stored.scope.clone());
        }
        if grouping == Grouping::Key {
            group.key.clone_from(&stored.alert.key);
        }
        group
    }
}

/// The least comes first in a summary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct RankedGroup {
    noise: Reverse<[u64; 3]>,
    pub group: Group,
    pub figures: Figures,
}

/// These count all groups, also those for which there is no room.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SummaryTotals {
    pub rows: u64,
    pub alerts: u64,
    pub brief: u64,
}

pub struct Summariser {
    catalog: Arc<Catalog>,
    period: Range<Time>,
    grouping: Grouping,
    ranking: Ranking,
    most_rows: usize,
    current: Option<(Group, Tally)>,
    /// Its top is the group that is dropped next.
    kept: BinaryHeap<RankedGroup>,
    totals: SummaryTotals,
}

impl Summariser {
    /// The period must not reach into the future.
    pub fn new(
        catalog: Arc<Catalog>,
        period: Range<Time>,
        grouping: Grouping,
        ranking: Ranking,
        most_rows: usize,
    ) -> Self {
        Self {
            catalog,
            period,
            grouping,
            ranking,
            most_rows,
            current: None,
            kept: BinaryHeap::new(),
            totals: SummaryTotals::default(),
        }
    }

    pub fn add(&mut self, stored: &StoredAlert) {
        let group = Group::of(stored, self.grouping);
        if let Some((finished, tally)) = self.current.take_if(|(current, _)| *current != group) {
            self.rank(finished, &tally);
        }

        let subscription = self.catalog.subscriptions.get(&stored.alert.subscription);
        let subscribed_at = subscription.map(|subscription| subscription.created_at);
        let (_, tally) = self
            .current
            .get_or_insert_with(|| (group, Tally::new(self.period.clone())));
        tally.add(&stored.alert, subscribed_at);
    }

    /// The groups come in the order of their ranking.
    pub fn finish(mut self) -> (Vec<RankedGroup>, SummaryTotals) {
        if let Some((group, tally)) = self.current.take() {
            self.rank(group, &tally);
        }
        (self.kept.into_sorted_vec(), self.totals)
    }

    fn rank(&mut self, group: Group, tally: &Tally) {
        let figures = tally.figures();
        self.totals.rows += 1;
        self.totals.alerts += figures.alerts;
        self.totals.brief += figures.brief;

        let time_open = figures.time_open.millis().unsigned_abs();
        let noise = match self.ranking {
            Ranking::Alerts => [figures.alerts, time_open, figures.brief],
            Ranking::Time => [time_open, figures.alerts, figures.brief],
        };
        self.kept.push(RankedGroup {
            noise: Reverse(noise),
            group,
            figures,
        });
        if self.kept.len() > self.most_rows {
            self.kept.pop();
        }
    }
}
