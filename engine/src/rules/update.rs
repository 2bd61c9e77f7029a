//! A scope's state, one turn in its life, and what that turn changed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::audience::Audience;
use super::lifetimes::Lifetimes;
use super::{Acknowledgement, Alert, Inhibitors, Key, Notice, StoredRecord};
use crate::catalog::{Catalog, Owner, Silence, View};
use crate::ids::Ids;
use crate::patterns::Signal;
use crate::{AlertId, ChannelId, SubscriptionId, Time};

const MOST_WARNINGS: usize = 10;

#[derive(Debug, Default)]
pub struct Scope {
    pub facts: ScopeFacts,
    pub silent_since: Time,
    /// The live alerts of each record, in order of subscription and part.
    pub alerts: HashMap<Key, Vec<Alert>>,
    /// No timer is due before this.
    pub due_at: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeFacts {
    /// The version of the catalog that its alerts reflect.
    pub reviewed: i64,
    /// The view's key rule when it was last evaluated.
    pub rule: u32,
    /// Of the release that last brought it up to date.
    pub edition: u32,
    /// The name of the root element under which a snapshot last had records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_root: Option<String>,
    pub published_at: Time,
    /// Of the last publication.
    pub digest: String,
    pub records: u64,
    pub publications: u64,
    pub first_published_at: Time,
    pub stale: bool,
    /// The first of the last publication, as a source has nobody to show a receipt to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The channels that were told that it is stale, and not yet that it is fresh.
    pub told_stale: BTreeMap<SubscriptionId, Vec<ChannelId>>,
    pub over_budget: BTreeSet<SubscriptionId>,
    #[serde(skip_serializing_if = "Lifetimes::is_empty")]
    pub lifetimes: Lifetimes,
}

/// A channel's reports come in lanes, each with its own frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReportSchedule(pub i64);

impl ReportSchedule {
    /// At the frequency of the user's profile. A positive lane is a subscription's own.
    pub const PROFILE: Self = Self(0);
    /// At once.
    pub const ESCALATION: Self = Self(-1);
}

/// What a publication did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub records: u64,
    /// Alerts, over all subscriptions. In a stream, those that occurred.
    pub opened: u64,
    pub restored: u64,
    pub gone: u64,
    pub warnings: Vec<String>,
}

impl Receipt {
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

#[derive(Debug, Default)]
pub struct Changes {
    pub receipt: Receipt,
    /// In order; an alert may be here more than once.
    pub alerts: Vec<Alert>,
    pub notices: BTreeMap<(ChannelId, ReportSchedule, SubscriptionId), Vec<Notice>>,
    /// For each pattern.
    pub signals: BTreeMap<SubscriptionId, Vec<Signal>>,
    /// Compressed.
    pub events: Vec<(i64, Vec<u8>)>,
    /// In update mode: each key's new record, or that it was removed.
    pub records: BTreeMap<Key, Option<StoredRecord>>,
    /// The stored records no longer fit the view.
    pub forget_records: bool,
    pub deleted: bool,
}

pub struct ScopeUpdate<'a> {
    pub catalog: &'a Catalog,
    pub view: &'a View,
    pub scope_name: &'a str,
    pub now: Time,
    /// Counts the records that came one after another in this turn.
    pub(super) instant: u64,
    pub(super) ids: &'a Ids,
    pub(super) inhibitors: Inhibitors,
    /// `None` for a subscription that does not apply to this scope.
    pub(super) audiences: HashMap<SubscriptionId, Option<Rc<Audience<'a>>>>,
    pub(super) silences: OnceCell<BTreeMap<Owner, Vec<&'a Silence>>>,
    pub changes: Changes,
}

impl<'a> ScopeUpdate<'a> {
    pub fn new(
        catalog: &'a Catalog,
        view: &'a View,
        scope_name: &'a str,
        ids: &'a Ids,
        now: Time,
    ) -> Self {
        let (inhibitors, audiences, silences, changes) = Default::default();
        Self {
            catalog,
            view,
            scope_name,
            now,
            instant: 0,
            ids,
            inhibitors,
            audiences,
            silences,
            changes,
        }
    }

    /// `elsewhere` are the open alerts of other scopes that `unless` may refer to.
    pub fn inhibited_by(mut self, elsewhere: Inhibitors, scope: &Scope) -> Self {
        self.inhibitors = elsewhere.including(self.scope_name, scope);
        self
    }

    /// Acknowledges those of the alerts that are open, or with `None` takes that back. Returns how
    /// many they are.
    pub fn acknowledge(
        &mut self,
        scope: &mut Scope,
        alerts: &[(Key, AlertId)],
        how: Option<&Acknowledgement>,
    ) -> u64 {
        let (keys, ids): (BTreeSet<&Key>, BTreeSet<AlertId>) =
            alerts.iter().map(|(key, id)| (key, *id)).unzip();
        let mut count = 0;
        for key in keys {
            for alert in scope
                .alerts
                .get_mut(key)
                .into_iter()
                .flatten()
                .filter(|alert| alert.is_open() && ids.contains(&alert.id))
            {
                let standing = alert.acknowledgement.take();
                alert.acknowledgement =
                    how.map(|new| Box::new(acknowledged_again(standing.as_deref(), new)));
                alert.unsaved = true;
                count += 1;
            }
            self.settle_record(scope, key);
        }
        count
    }

    /// Cancels every alert, and marks the scope for deletion.
    pub fn delete(&mut self, scope: &mut Scope, cause: &str) {
        for mut alert in std::mem::take(&mut scope.alerts).into_values().flatten() {
            self.cancel(&mut alert, cause);
            self.changes.alerts.push(alert);
        }
        self.changes.deleted = true;
    }
}

/// An acknowledgement stands until it expires or is taken back. Only its maker can amend it, in the
/// fields they give.
fn acknowledged_again(
    standing: Option<&Acknowledgement>,
    new: &Acknowledgement,
) -> Acknowledgement {
    match standing.filter(|standing| standing.until.is_none_or(|until| until > new.at)) {
        None => new.clone(),
        Some(standing) if standing.by != new.by => standing.clone(),
        Some(standing) => Acknowledgement {
            comment: new.comment.clone().or_else(|| standing.comment.clone()),
            until: new.until.or(standing.until),
            ..standing.clone()
        },
    }
}

impl Scope {
    pub(super) fn wake_at(&mut self, time: Option<Time>) {
        self.due_at = self.due_at.into_iter().chain(time).min();
    }
}
