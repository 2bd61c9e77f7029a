//! The warnings that a channel gives up when an old dismissal is sent to it again.
//!
//! A *dismissal* is the warning that a subscription tells a channel no more. Its reader then takes
//! nothing for known of that subscription, even if it has long been telling the channel again.

use std::collections::HashSet;

use super::content::Entry;
use super::fold::{Aspect, Subject};
use crate::{SubscriptionId, WarningKind};

#[derive(Default)]
pub(super) struct Dismissals {
    /// Each stays here until the channel's reports have been read back to its dismissal.
    subscriptions: HashSet<SubscriptionId>,
    /// The last word on these is known.
    settled: HashSet<Subject>,
    /// These are the newest first.
    forgotten: Vec<Entry>,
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

    /// This is for a subject that the channel is being put right about anyway.
    pub fn pass_over(&mut self, subject: Subject) {
        self.settled.insert(subject);
    }

    /// Takes the entries of the channel's finished reports, newest first.
    pub fn note_earlier(&mut self, subject: Subject, entry: Entry) {
        if is_dismissal(&subject) {
            self.subscriptions.remove(&subject.subscription);
        }
        let is_about_alerts = matches!(subject.aspect, Aspect::Alert(_) | Aspect::Flapping(_));
        if is_about_alerts || !self.subscriptions.contains(&subject.subscription) {
            return;
        }

        let is_last_word = self.settled.insert(subject);
        if is_last_word && !entry.notice.status.is_ending() {
            self.forgotten.push(entry);
        }
    }

    /// They come oldest first.
    pub fn into_forgotten_warnings(mut self) -> Vec<Entry> {
        self.forgotten.reverse();
        self.forgotten
    }
}
