//! Running the timers of a scope's alerts.

use super::{Key, Scope, ScopeUpdate};

impl ScopeUpdate<'_> {
    /// Does whatever is due. With `everything`, settles each alert anew, as the catalog has
    /// changed.
    pub fn run_timers(&mut self, scope: &mut Scope, everything: bool) {
        let keys = if everything {
            scope.alerts.keys().cloned().collect()
        } else {
            scope.alerts.due_keys(self.now)
        };
        self.settle_records(scope, &keys);
        self.release_inhibited(scope);
        scope.alerts.tidy_timers(self.now);
    }

    /// Settles the alerts that `unless` holds back, and whose inhibitors may have ended.
    pub(super) fn release_inhibited(&mut self, scope: &mut Scope) {
        let mut freed = self.inhibitors.take_freed();
        if freed.is_any {
            freed.keys = scope.alerts.inhibited_keys();
        }
        freed.keys.retain(|key| scope.alerts.is_inhibited(key));
        self.settle_records(scope, &freed.keys);
    }

    fn settle_records(&mut self, scope: &mut Scope, keys: &[Key]) {
        for key in keys {
            let alerts = scope.alerts.of_record(key);
            self.settle_record(scope, key, alerts);
        }
    }
}
