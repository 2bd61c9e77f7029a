//! The host that an alert is about, which has one name across views.

use std::sync::Arc;

use super::context::{EvaluationContext, RecordPosition};
use super::{Alert, ScopeUpdate, bounded};
use crate::catalog::Subscription;

impl<'d> EvaluationContext<'d> {
    /// What the view's `host` gives for a record. It is `None` if the host is the scope.
    pub fn host(
        &mut self,
        subscription: &Subscription,
        position: RecordPosition,
        scope: &str,
    ) -> Option<Arc<str>> {
        let expression = self.view_of(position)?.host.as_ref()?;
        let record = self.node(position);
        let name = self.evaluate(subscription, expression, position.doc, |host| {
            host.string(record)
        });
        let name = name.ok()?.trim().to_owned();
        let is_another_name = !name.is_empty() && name != scope;
        is_another_name.then(|| bounded(name).into())
    }
}

impl ScopeUpdate<'_> {
    /// The view's `host` may have been edited since an open alert got its own.
    pub(super) fn follow_host(&mut self, alert: &mut Alert, host: Option<Arc<str>>) {
        if host == alert.host {
            return;
        }
        self.inhibitors.note_ended(alert);
        alert.host = host;
        alert.unsaved = true;
        self.inhibitors.note_opened(alert);
    }
}
