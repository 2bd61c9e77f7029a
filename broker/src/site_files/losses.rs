//! The open alerts that a change would cancel.

use std::collections::HashMap;

use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::{Result, SubscriptionId};
use xsieve_store::Store;
use xsieve_store::tables::alerts;

use super::ThingChange;

const ALL: &str = "this cancels them";
const UNMATCHED: &str = "this cancels those that no longer match";
const UNSEEN: &str = "this cancels those whose subscribers may no longer see them";

/// Each has the words for what becomes of them.
pub(super) enum AlertsAtStake {
    OfSubscription(SubscriptionId, &'static str),
    InView(String, &'static str),
}

impl AlertsAtStake {
    pub fn between(before: &Catalog, after: &Catalog, id: i64) -> Option<Self> {
        if let Some(name) = before.view_name(id) {
            let fate = match after.views.get(name) {
                Some(view) => fate_in_view(before.views.get(name)?, view)?,
                None => "this cancels them, and deletes the view's data",
            };
            return Some(Self::InView(name.into(), fate));
        }

        let id = SubscriptionId(id);
        let former = before.subscriptions.get(&id)?.to_spec();
        let fate = match after.subscriptions.get(&id).map(|later| later.to_spec()) {
            Some(spec) if spec.matches_like(&former) => return None,
            Some(spec) if spec.key == former.key => UNMATCHED,
            _ => ALL,
        };
        Some(Self::OfSubscription(id, fate))
    }
}

fn fate_in_view(former: &View, view: &View) -> Option<&'static str> {
    let (before, after) = (former.spec(), view.spec());
    if view.rule != former.rule && !view.had_rule(former.rule) {
        return Some(ALL);
    }
    if before.readers != after.readers || before.belongs_to != after.belongs_to {
        return Some(UNSEEN);
    }
    (before.fields != after.fields).then_some(UNMATCHED)
}

/// Gives a warning for each thing whose change puts open alerts at stake, by its id.
pub(super) async fn count(store: &Store, changes: &[ThingChange]) -> Result<HashMap<i64, String>> {
    let mut warnings = HashMap::new();
    for change in changes {
        let (open, acknowledged, fate) = match &change.at_stake {
            None => continue,
            Some(AlertsAtStake::OfSubscription(id, fate)) => {
                let totals = alerts::totals(store, *id).await?;
                (totals.open, totals.acknowledged, fate)
            }
            Some(AlertsAtStake::InView(name, fate)) => {
                let open = alerts::count_open_in_view(store, name).await?;
                (
                    open.all.unsigned_abs(),
                    open.acknowledged.unsigned_abs(),
                    fate,
                )
            }
        };
        if open > 0 {
            let warning =
                format!("open alerts: {open}, of which {acknowledged} acknowledged; {fate}");
            warnings.insert(change.id, warning);
        }
    }
    Ok(warnings)
}
