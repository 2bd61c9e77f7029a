//! Comparing what the channels have heard with the model, once the site has settled.

use std::collections::BTreeSet;

use xsieve_broker::Time;
use xsieve_notifiers::Status;
use xsieve_testkit::span;

use super::site::{EVENTS_ADDRESS, ModelSite, WITNESS};
use super::truth::ModelTransition;

impl ModelSite {
    /// Checks rules 2 and 3.
    pub async fn check_beliefs(&self) {
        for (&name, watch) in &self.truth.watches {
            // A stream has no state to hold a belief about.
            if watch.view == "events" {
                continue;
            }
            for listener in self.listeners.values() {
                listener.check(name, &self.truth);
            }
            if watch.view == "v" {
                for user in &watch.users {
                    self.check_shown_to(user, name).await;
                }
            }
        }
    }

    /// Checks what a user finds on looking up a subscription to the view `v`.
    async fn check_shown_to(&self, user: &str, name: &str) {
        let broker = &self.world.broker;
        let watch = &self.truth.watches[name];
        let caller = &self.users[user];
        let shown = broker.subscriptions.get(caller, watch.id).await.unwrap();

        let may_read = self.truth.may_read(user, "v");
        let open = if may_read { watch.open.len() } else { 0 };
        assert_eq!(shown.open as usize, open, "{name} for {user}");

        let is_blind = !may_read || !self.truth.refused_scopes.is_empty();
        if is_blind {
            assert!(
                shown.warning.is_some(),
                "rule 3: {name} has no warning for {user}"
            );
        }
    }

    /// Checks rule 4: a program that nothing holds back gets every transition, in order, and no
    /// oftener than it asked.
    pub fn check_witness(&self) {
        let witness = &self.listeners[WITNESS];
        for pair in witness.reports.windows(2) {
            let gap = Time::from(pair[1].created_at) - Time::from(pair[0].created_at);
            assert!(gap >= span("5m"), "two reports are only {gap} apart");
        }

        let mut told = Vec::new();
        for item in witness.items() {
            if matches!(
                item.status,
                Status::Matched | Status::Restored | Status::Gone
            ) {
                told.push(ModelTransition::told_by(item));
            }
        }
        let mut happened = self.truth.watches["witness"].transitions.clone();

        // The sort is stable, so the order within each key is still compared.
        told.sort_by_key(|transition| transition.key.clone());
        happened.sort_by_key(|transition| transition.key.clone());
        assert_eq!(told, happened);
    }

    /// Checks rule 4: after a replay, everything that happened in the stream has arrived.
    pub fn check_events(&self) {
        let items = self.listeners[EVENTS_ADDRESS].items();
        let events = items.filter(|item| item.view.as_deref() == Some("events"));
        let told: BTreeSet<String> = events.filter_map(|item| item.key.clone()).collect();

        if self.may_miss_events {
            assert!(told.is_subset(&self.truth.events), "{told:?}");
        } else {
            assert_eq!(told, self.truth.events);
        }
    }

    pub fn kinds_received(&self) -> BTreeSet<String> {
        let listeners = self.listeners.values();
        listeners
            .flat_map(|listener| listener.kinds_heard.clone())
            .collect()
    }
}
