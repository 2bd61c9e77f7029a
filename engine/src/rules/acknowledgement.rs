//! Acknowledging an alert, which stops its reminders and its escalation.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Key, Scope, ScopeUpdate};
use crate::{AlertId, Time};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub by: String,
    pub at: Time,
    pub comment: Option<String>,
    /// Then reminders and escalation resume.
    pub until: Option<Time>,
}

impl Acknowledgement {
    /// What stands after this is given on top of an earlier one. That stands until it expires or is
    /// taken back. Only its maker can amend it, in the fields they give.
    fn on_top_of(&self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else {
            return self.clone();
        };
        if earlier.until.is_some_and(|until| until <= self.at) {
            return self.clone();
        }

        let mut standing = earlier.clone();
        if standing.by == self.by {
            standing.comment = self.comment.clone().or(standing.comment);
            standing.until = self.until.or(standing.until);
        }
        standing
    }
}

impl ScopeUpdate<'_> {
    /// Acknowledges those of the alerts that are open, or with `None` takes that back. Returns how
    /// many they are.
    pub fn acknowledge(
        &mut self,
        scope: &mut Scope,
        alerts: &[(Key, AlertId)],
        how: Option<&Acknowledgement>,
    ) -> u64 {
        let keys: BTreeSet<&Key> = alerts.iter().map(|(key, _)| key).collect();
        let ids: BTreeSet<AlertId> = alerts.iter().map(|(_, id)| *id).collect();

        let mut count = 0;
        for key in keys {
            let mut alerts_of_key = scope.alerts.of_record(key);
            for alert in &mut alerts_of_key {
                if alert.is_open() && ids.contains(&alert.id) {
                    let earlier = alert.acknowledgement.as_deref();
                    alert.acknowledgement = how.map(|new| Box::new(new.on_top_of(earlier)));
                    alert.unsaved = true;
                    count += 1;
                }
            }
            self.settle_record(scope, key, alerts_of_key);
        }
        count
    }
}
