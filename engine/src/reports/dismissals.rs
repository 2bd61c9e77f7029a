//! The warnings that a channel gives up when an old dismissal is sent to it again.
//!
//! A *dismissal* is the warning that a subscription tells a channel no more. Its reader then takes
//! nothing for known of that subscription, even if it has long been telling the channel again.

use std::collections::HashSet;

use super::fold::{Aspect, Subject};
use crate::{SubscriptionId, WarningKind};

#[derive(Default)]
pub(super) struct Dismissals {
    /// Each stays here until the channel's reports have been read back to its dismissal.
    subscriptions: HashSet<SubscriptionId>,
    /// The last word on these is known.
    settled: HashSet<Subject>,
}

fn is_dismissal(subject: &Subject) -> bool {
    subject.aspect == Aspect::Warning(WarningKind::Subscription)
}

impl Dismissals {
    /// Takes what the channel has heard again, in the order in which it did.
    pub fn note_repeat(&mut self, subject: &Subject) {
        if is_dismissal(subject) {
            self.subscriptions.insert(subject.subscription);
        } else if self.subscriptions.contains(&subject.subscription) {
            self.settled.insert(subject.clone());
        }
    }

    /// Takes the subjects of the entries in the channel's finished reports, newest first. Says
    /// whether this is the last word on a warning, and the channel has given it up.
    pub fn note_earlier(&mut self, subject: &Subject) -> bool {
        if is_dismissal(subject) {
            self.subscriptions.remove(&subject.subscription);
        }
        subject.is_a_warning()
            && self.subscriptions.contains(&subject.subscription)
            && self.settled.insert(subject.clone())
    }
}
