//! From what subscriptions select in a record to alerts that open and end.

use std::sync::Arc;

use super::evaluate::{Hit, RecordMatches};
use super::evidence::EvaluationContext;
use super::{Alert, AlertState, Key, Scope, ScopeUpdate};
use crate::catalog::{Mode, Subscription};
use crate::{AlertId, Happening};

/// Why a record is being looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// It was just published.
    News,
    /// Subscriptions changed after this version of the catalog. The data did not, so nothing counts
    /// as a recovery.
    Review(i64),
}

/// What is known of a key.
#[derive(Clone, Copy)]
pub(super) enum Presence<'s, 'd> {
    Seen(&'s RecordMatches<'d>),
    Missing,
    Removed,
}

impl<'a> ScopeUpdate<'a> {
    /// What an alert's `rule` must be for its key still to mean the same.
    pub(super) fn key_rule(&self, subscription: &Subscription) -> u32 {
        self.view.rule ^ subscription.rule
    }

    pub(super) fn observe<'d>(
        &mut self,
        scope: &mut Scope,
        key: &Key,
        presence: Presence<'_, 'd>,
        occasion: Cause,
        evidence: &mut EvaluationContext<'d>,
    ) where
        'a: 'd,
    {
        let hits = if let Presence::Seen(sighting) = presence {
            &sighting.hits[..]
        } else {
            &[]
        };
        if hits.is_empty() && !scope.alerts.contains_key(key) {
            return;
        }
        let alerts = scope.alerts.entry(key.clone()).or_default();
        for alert in alerts.iter_mut().filter(|alert| alert.is_open()) {
            alert.unsaved |= alert
                .missing_since
                .take_if(|_| matches!(presence, Presence::Seen(_)))
                .is_some();
            let Some(subscription) = self
                .audience(alert.subscription)
                .map(|audience| audience.subscription)
            else {
                continue;
            };
            if evidence.undecided.contains(&alert.subscription)
                || alert.rule != self.key_rule(subscription)
            {
                continue;
            }
            let is_edited =
                matches!(occasion, Cause::Review(version) if subscription.record.since > version);
            match hits.binary_search_by_key(&alert.identity(), Hit::identity) {
                _ if occasion != Cause::News && !is_edited => {}
                Ok(found) => self.still_matches(alert, &hits[found], is_edited, evidence),
                Err(_) if is_edited => self.cancel(alert, "the subscription was edited"),
                Err(_) => self.no_longer_matches(alert, subscription, presence, evidence),
            }
        }
        let known = alerts.len();
        for hit in hits
            .iter()
            .filter(|hit| !evidence.undecided.contains(&hit.subscription.id()))
            .collect::<Vec<_>>()
        {
            let rule = self.key_rule(hit.subscription);
            let earlier = alerts[..known].binary_search_by_key(&hit.identity(), Alert::identity);
            let earlier = earlier
                .ok()
                .map(|at| &mut alerts[at])
                .filter(|earlier| earlier.rule == rule);
            if earlier.as_ref().is_some_and(|earlier| earlier.is_open()) {
                continue;
            }
            let mut alert = self.open(key, hit, rule, evidence);
            if let Some(earlier) = earlier {
                (alert.heard, alert.flaps, earlier.unsaved) =
                    (earlier.heard.take(), earlier.flaps.take(), true);
            }
            // Most records have one alert, and there may be very many records.
            alerts.reserve_exact(usize::from(alerts.is_empty()));
            alerts.push(alert);
        }
        if alerts.len() > known {
            alerts.sort_by(|a, b| a.identity().cmp(&b.identity()));
        }
    }

    fn open<'d>(
        &mut self,
        key: &Key,
        hit: &Hit<'d>,
        rule: u32,
        evidence: &mut EvaluationContext<'d>,
    ) -> Alert
    where
        'a: 'd,
    {
        let mut alert = Alert {
            id: AlertId(self.ids.next(self.now)),
            subscription: hit.subscription.id(),
            owner: hit.subscription.record.owner.number(),
            key: Alert::joined_key(key, hit.part.as_ref()),
            part: hit.part.clone(),
            opened_at: self.now,
            rule,
            details: evidence.details(self, hit.subscription, hit.place, Some(hit.node)),
            unsaved: true,
            is_new: true,
            ..Alert::default()
        };
        if self.view.spec().mode == Mode::Stream {
            alert.end(AlertState::Occurred, self.now);
            self.signal(&alert, Happening::Matched);
        } else {
            self.inhibitors.count(self.scope_name, &alert, 1);
        }
        self.changes.receipt.opened += 1;
        alert
    }

    fn still_matches<'d>(
        &mut self,
        alert: &mut Alert,
        hit: &Hit<'d>,
        is_edited: bool,
        evidence: &mut EvaluationContext<'d>,
    ) where
        'a: 'd,
    {
        if evidence
            .watched(hit.subscription, hit.place)
            .is_ok_and(|value| value != alert.details.watched)
        {
            let opening = || {
                Arc::new(super::Details {
                    values: alert.details.values.clone(),
                    ..Default::default()
                })
            };
            alert.opening.get_or_insert_with(opening);
            alert.details = evidence.details(self, hit.subscription, hit.place, Some(hit.node));
            alert.unsaved = true;
            if let Some(heard) = alert.heard.as_mut().filter(|_| is_edited) {
                heard.watched.clone_from(&alert.details.watched);
            }
        }
    }

    fn no_longer_matches<'d>(
        &mut self,
        alert: &mut Alert,
        subscription: &'a Subscription,
        presence: Presence<'_, 'd>,
        evidence: &mut EvaluationContext<'d>,
    ) where
        'a: 'd,
    {
        match presence {
            Presence::Missing if self.view.spec().keep_missing.is_some() => {
                alert.unsaved |= alert.missing_since.is_none();
                alert.missing_since.get_or_insert(self.now);
            }
            Presence::Missing | Presence::Removed => {
                self.end(alert, AlertState::Gone, subscription)
            }
            Presence::Seen(RecordMatches { places, .. })
                if places
                    .iter()
                    .any(|&place| evidence.is_unknown(self, alert, subscription, place)) => {}
            Presence::Seen(RecordMatches { places, .. })
                if places
                    .iter()
                    .all(|&place| evidence.is_clear(subscription, place)) =>
            {
                let ending = places
                    .first()
                    .map(|&place| evidence.details(self, subscription, place, None));
                // The values found in the record might be those of another of its parts.
                let of_part = |details: Arc<super::Details>| {
                    Arc::new(super::Details {
                        event: details.event,
                        ..Default::default()
                    })
                };
                alert.ending = if alert.part.is_some() {
                    ending.map(of_part)
                } else {
                    ending
                };
                self.end(alert, AlertState::Restored, subscription);
            }
            Presence::Seen(RecordMatches { places, .. }) => {
                if let Some(&place) = places.first() {
                    let hit = Hit {
                        subscription,
                        part: None,
                        place,
                        node: evidence.node(place),
                    };
                    self.still_matches(alert, &hit, false, evidence);
                }
            }
        }
    }

    pub(super) fn end(
        &mut self,
        alert: &mut Alert,
        state: AlertState,
        subscription: &Subscription,
    ) {
        let receipt = &mut self.changes.receipt;
        *if state == AlertState::Gone {
            &mut receipt.gone
        } else {
            &mut receipt.restored
        } += 1;
        self.inhibitors.count(self.scope_name, alert, -1);
        alert.end(state, self.now);
        if alert.lasted {
            self.count_flap(alert, subscription);
            self.signal(
                alert,
                if state == AlertState::Gone {
                    Happening::Gone
                } else {
                    Happening::Restored
                },
            );
        }
    }

    pub(super) fn count_flap(&self, alert: &mut Alert, subscription: &Subscription) {
        if let Some(rule) = subscription.spec().flapping {
            let times = &mut alert.flaps.get_or_insert_default().times;
            times.push(self.now);
            times.drain(..times.len().saturating_sub(rule.changes.into()));
        }
    }
}
