//! Which alerts a change of the catalog may have outdated.
//!
//! **Invariant:** a scope whose `evaluated` is at least its view's `touched` has alerts that agree
//! with the catalog. Any other scope is re-evaluated before anything else happens to it. So an edit
//! need visit only the scopes that `reach.rs` finds, and yet no publication meets outdated alerts.
//!
//! Every edit raises the catalog's version, and three marks hold such versions:
//!
//! - `touched`, of a view, is the last version that changed anything about its alerts. It says
//!   *whether* a scope must be re-evaluated.
//! - `since`, of a subscription, is the last version that changed what it matches. A view has one
//!   too, which also moves when an owner comes to be able to read it. They say *which* expressions must be run again.
//! - `evaluated`, of a scope, is the version that its alerts reflect.
//!
//! Here are a view with one scope, and its subscription `hot`:
//!
//! ```text
//! version  event                   hot.since  touched  evaluated the scope update
//!    7     hot is created              7         7        5
//!          the scope is updated        7         7        7      runs hot on the stored data
//!    8     hot gets a channel          7         8        7
//!          the scope is updated        7         8        8      runs nothing, tells the channel
//!    9     another view is edited      7         8        8
//!          the scope is updated        7         8        8      re-evaluates nothing
//!   10     this view is edited         7        10        8
//!          the scope is updated        7        10       10      runs every subscription
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Catalog, FIRST_ID, Owner, Subscription, View, glob_matches, is_glob};

/// Each change of the catalog gives it the next version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CatalogVersion(pub i64);

impl CatalogVersion {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Catalog {
    /// The last version that changed anything about the view's alerts.
    pub fn touched(&self, view: &str) -> CatalogVersion {
        self.touched.get(view).copied().unwrap_or_default()
    }

    /// The views whose alerts this very version of the catalog may have changed.
    pub fn views_just_touched(&self) -> Vec<String> {
        self.touched
            .iter()
            .filter(|(_, version)| **version == self.version)
            .map(|(view, _)| view.clone())
            .collect()
    }

    /// Whether every subscription must be evaluated again, as the view or access to it changed
    /// after a version, or a silence has yet to see the records.
    pub fn reopens(&self, view: &View, version: CatalogVersion) -> bool {
        let reselected = self.reselected.get(view.name());
        view.record.since > version || reselected.is_some_and(|&since| since > version)
    }

    /// Has the records looked at again in those of `views` that this version has touched. `views` is
    /// a name or a glob.
    pub(super) fn reselect(&mut self, views: String) {
        for name in self.views_just_touched() {
            if glob_matches(&views, &name) {
                self.reselected.insert(name, self.version);
            }
        }
    }

    /// The subscriptions that are new, or match differently, since a version.
    pub fn changed_since(
        &self,
        version: CatalogVersion,
    ) -> Box<dyn Iterator<Item = &Arc<Subscription>> + Send + '_> {
        if let Some(ids) = self.recent_changes.after(version) {
            return Box::new(ids.filter_map(|id| self.subscriptions.get(&id)));
        }
        let all = self.subscriptions.values();
        Box::new(all.filter(move |subscription| subscription.since > version))
    }

    /// Notes that this version may change the alerts of an owner's subscriptions.
    pub(super) fn touch_views_of(&mut self, owner: Owner) {
        let subscriptions = self
            .subscriptions_of(owner, FIRST_ID)
            .chain(self.subscriptions_for_owners());
        let views: BTreeSet<&String> = subscriptions
            .map(|subscription| &subscription.policy().view)
            .collect();
        let views: Vec<String> = views.into_iter().cloned().collect();
        for view in views {
            self.touch(&view);
        }
    }

    /// Notes that this version may change the alerts of `views`, which is a name or a glob.
    pub(super) fn touch(&mut self, views: &str) {
        if !is_glob(views) {
            self.touch_one(views);
            return;
        }
        for name in self.views.clone().keys() {
            if glob_matches(views, name) {
                self.touch_one(name);
            }
        }
    }

    fn touch_one(&mut self, view: &str) {
        self.touched.insert(view.into(), self.version);
        if let Some(division) = self.divisions.get_mut(view) {
            *division = Arc::default();
        }
    }
}
