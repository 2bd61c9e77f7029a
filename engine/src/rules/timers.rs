//! Running the timers of a scope's alerts.

use super::{Alert, Hold, Scope, ScopeUpdate};
use crate::Time;
use crate::time::earliest;

impl ScopeUpdate<'_> {
    /// Does whatever is due. With `everything`, settles each alert anew, as the catalog has
    /// changed.
    pub fn run_timers(&mut self, scope: &mut Scope, everything: bool) {
        let now = self.now;
        let is_due = |due_at: Option<Time>| due_at.is_some_and(|time| time <= now);
        if everything || is_due(scope.due_at) {
            self.settle_where(scope, |alert| everything || is_due(alert.due_at));
            self.release_inhibited(scope);
        }
    }

    /// If an inhibitor has ended, settles the alerts that `unless` holds back.
    pub(super) fn release_inhibited(&mut self, scope: &mut Scope) {
        if self.inhibitors.take_news_of_ends() {
            self.settle_where(scope, |alert| alert.hold == Some(Hold::Unless));
        }
    }

    fn settle_where(&mut self, scope: &mut Scope, is_wanted: impl Fn(&Alert) -> bool) {
        let mut due_at = None;
        scope.alerts.retain(|_, alerts| {
            let record_due_at = self.settle_all(alerts, &is_wanted);
            due_at = earliest(due_at, record_due_at);
            !alerts.is_empty()
        });
        scope.due_at = due_at;
    }
}
