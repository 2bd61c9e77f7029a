//! What the API says of a view and of its scopes.

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner, View};
use xsieve_engine::rules::ScopeFacts;
use xsieve_engine::warnings::Trouble;
use xsieve_engine::{Access, Span, Time, ViewSpec};
use xsieve_store::tables::scopes::ScopeSummary;

use crate::base::caller::Caller;
use crate::base::own_view::OWN_VIEW;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ViewInfo {
    pub name: String,
    /// Null for a view of the administrators.
    pub owner: Option<String>,
    /// Defined by the configuration, and changed only there.
    pub configured: bool,
    #[serde(flatten)]
    pub spec: ViewSpec,
    /// How much of its data you see.
    pub access: Access,
    pub can_change: bool,
    pub can_publish: bool,
    pub scopes: u64,
    pub stale_scopes: u64,
    /// Since then a source of it has been failing, or publications to a scope have been refused.
    pub failing_since: Option<Time>,
    /// Why. Only its owner and administrators see this.
    pub failure: Option<String>,
    /// How many it holds, or in a stream how many each scope's last publication had, together. Null
    /// if you see only your own records.
    pub records: Option<u64>,
    pub published_at: Option<Time>,
    /// Averaged over each scope's life.
    pub publications_per_hour: f64,
}

impl ViewInfo {
    /// Describes the view as if it had no data.
    pub(super) fn of(catalog: &Catalog, caller: &Caller, view: &View) -> Self {
        let owner = view.record.owner.map(Owner::User);
        let access = catalog.access(caller.id(), view);
        Self {
            name: view.name().into(),
            owner: owner.map(|owner| catalog.name_of(owner).into()),
            configured: view.record.configured,
            spec: view.spec().clone(),
            access,
            can_change: catalog.can_change(&caller.user, view) && !view.record.configured,
            can_publish: catalog.can_write(&caller.user, view) && view.name() != OWN_VIEW,
            scopes: 0,
            stale_scopes: 0,
            failing_since: None,
            failure: None,
            records: (access != Access::OwnRecords).then_some(0),
            published_at: None,
            publications_per_hour: 0.0,
        }
    }

    pub(super) fn count_scope(&mut self, facts: &ScopeFacts, now: Time) {
        self.scopes += 1;
        self.stale_scopes += u64::from(facts.stale);
        self.records = self.records.map(|sum| sum + facts.records);
        self.published_at = self.published_at.max(Some(facts.published_at));

        let life = (now - facts.first_published_at).max(Span::minutes(1));
        let hours = life.millis() as f64 / Span::hours(1).millis() as f64;
        let after_the_first = facts.publications.saturating_sub(1);
        self.publications_per_hour += after_the_first as f64 / hours;
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ScopeInfo {
    pub name: String,
    pub stale: bool,
    /// As in a view.
    pub failing_since: Option<Time>,
    pub failure: Option<String>,
    pub records: Option<u64>,
    pub publications: u64,
    pub published_at: Time,
}

impl ScopeInfo {
    /// Describes the scope as if it had no trouble.
    pub(super) fn of(scope: ScopeSummary, is_for_a_reader: bool) -> Self {
        Self {
            name: scope.name,
            stale: scope.facts.stale,
            failing_since: None,
            failure: None,
            records: is_for_a_reader.then_some(scope.facts.records),
            publications: scope.facts.publications,
            published_at: scope.facts.published_at,
        }
    }
}

/// Only those who could mend a trouble are told its cause.
pub(super) fn failure_for(
    catalog: &Catalog,
    caller: &Caller,
    view: &View,
    trouble: &Trouble,
) -> Option<String> {
    if !catalog.can_change(&caller.user, view) {
        return None;
    }
    let cause = &trouble.cause;
    Some(match (trouble.source.as_str(), trouble.scope.as_str()) {
        ("", "") => format!("a publication was refused: {cause}"),
        ("", scope) => format!("a publication to the scope {scope:?} was refused: {cause}"),
        (source, _) => format!("the source {source} fails: {cause}"),
    })
}
