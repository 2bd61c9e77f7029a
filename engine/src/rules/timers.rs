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

    /// If an inhibitor has ended, settles the alerts that `unless` holds back.
    pub(super) fn release_inhibited(&mut self, scope: &mut Scope) {
        if self.inhibitors.take_news_of_ends() {
            let keys = scope.alerts.inhibited_keys();
            self.settle_records(scope, &keys);
        }
    }

    fn settle_records(&mut self, scope: &mut Scope, keys: &[Key]) {
        for key in keys {
            let alerts = scope.alerts.of_record(key);
            self.settle_record(scope, key, alerts);
        }
    }
}
