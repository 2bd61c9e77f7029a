//! From what subscriptions select in a record to alerts that open and end.

use std::sync::Arc;

use super::context::{EvaluationContext, RecordPosition};
use super::matching::{Hit, RecordMatches};
use super::owners::CHANGED_HANDS;
use super::{Alert, AlertState, Details, Key, Scope, ScopeUpdate};
use crate::catalog::{CatalogVersion, Mode, Owner, SeverityRule, Subscription};
use crate::patterns::Happening;

/// Why a record is being looked at.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// It was just published.
    Publication,
    /// Subscriptions changed after this version of the catalog. The data did not, so nothing counts
    /// as a recovery.
    Reevaluation { after: CatalogVersion },
}

/// What is known of a key.
#[derive(Clone, Copy)]
pub(super) enum Presence<'m, 'd> {
    Seen(&'m RecordMatches<'d>),
    /// A snapshot has no record of it.
    Missing,
    /// An update deleted or replaced it, or it has expired.
    Removed,
    /// An update says that it has recovered.
    Resolved,
}

impl<'m, 'd> Presence<'m, 'd> {
    fn hits(self) -> &'m [Hit<'d>] {
        match self {
            Self::Seen(matches) => &matches.hits,
            Self::Missing | Self::Removed | Self::Resolved => &[],
        }
    }

    fn hit_of(self, alert: &Alert) -> Option<&'m Hit<'d>> {
        let hits = self.hits();
        let index = hits
            .binary_search_by_key(&alert.identity(), Hit::identity)
            .ok()?;
        Some(&hits[index])
    }
}

/// `'a` is the life of the catalog, and `'d` that of the documents.
impl<'a: 'd, 'd> ScopeUpdate<'a> {
    /// Opens and ends the alerts of one key, and gives them all, to be settled. Gives `None` if they
    /// are sure to stay as they are.
    #[must_use]
    pub(super) fn observe(
        &mut self,
        scope: &Scope,
        key: &Key,
        presence: Presence<'_, 'd>,
        cause: Cause,
        context: &mut EvaluationContext<'d>,
    ) -> Option<Vec<Alert>> {
        let hits = presence.hits();
        if self.changes_nothing(scope, key, hits, cause) {
            return None;
        }

        let mut alerts = scope.alerts.of_record(key);
        for alert in alerts.iter_mut().filter(|alert| alert.is_open()) {
            self.check_open_alert(alert, presence, cause, context);
        }
        self.open_new_alerts(&mut alerts, key, hits, context);
        Some(alerts)
    }

    /// Most records match what they matched before, and that can be told without unpacking their
    /// alerts.
    fn changes_nothing(
        &mut self,
        scope: &Scope,
        key: &Key,
        hits: &[Hit<'_>],
        cause: Cause,
    ) -> bool {
        if hits.is_empty() {
            return !scope.alerts.has_record(key);
        }
        let addressees = hits
            .iter()
            .map(|hit| (hit.subscription.id(), hit.recipient));
        let is_news = matches!(cause, Cause::Publication);
        if !is_news || !scope.alerts.are_plain_and_of(key, addressees) {
            return false;
        }

        hits.iter().all(|hit| {
            let policy = hit.subscription.policy();
            let is_only_matched = policy.key.is_none()
                && policy.watch.is_none()
                && policy.unless.is_none()
                && policy.constant_severity().is_some();
            is_only_matched && !self.may_be_silenced(hit)
        })
    }

    fn may_be_silenced(&mut self, hit: &Hit<'_>) -> bool {
        if let Some(recipient) = hit.recipient {
            let mut silences = self
                .silences()
                .binding(Owner::User(recipient), hit.subscription);
            return silences.next().is_some();
        }
        let listeners = self.listeners_of(hit.subscription);
        listeners.is_none_or(|listeners| listeners.has_silences())
    }

    fn check_open_alert(
        &mut self,
        alert: &mut Alert,
        presence: Presence<'_, 'd>,
        cause: Cause,
        context: &mut EvaluationContext<'d>,
    ) {
        if matches!(presence, Presence::Seen(_)) && alert.missing_since.is_some() {
            alert.missing_since = None;
            alert.unsaved = true;
        }

        // An alert that has lost its audience, its grounds or its key rule is cancelled when it is
        // settled.
        let Some(audience) = self.audience_of(alert) else {
            return;
        };
        let subscription = audience.subscription;
        if alert.is_left_behind_by(subscription)
            || alert.grounds != audience.grounds()
            || alert.rule != self.key_rule(subscription)
        {
            return;
        }

        if self.has_changed_hands(alert, presence, cause) {
            self.cancel(alert, CHANGED_HANDS);
            return;
        }
        if context.undecided.contains(&alert.subscription) {
            return;
        }
        if let Presence::Seen(matches) = presence
            && let Some(&position) = matches.positions_for(alert).first()
        {
            let host = context.host(subscription, position, self.scope_name);
            self.follow_host(alert, host);
            self.follow_selectors(alert, position, context);
        }

        match cause {
            Cause::Publication => match presence.hit_of(alert) {
                Some(hit) => {
                    self.follow_watched_value(alert, hit, context);
                    self.follow_severity(alert, hit, context);
                }
                None => self.no_longer_matches(alert, subscription, presence, context),
            },
            Cause::Reevaluation { after } if subscription.since > after => {
                let cause = "the subscription was edited";
                self.follow_edit(alert, presence.hit_of(alert), cause, context);
            }
            Cause::Reevaluation { .. } if self.uses_edited_field(subscription) => {
                let cause = "a field of the view was edited";
                self.follow_edit(alert, presence.hit_of(alert), cause, context);
            }
            Cause::Reevaluation { .. } => {}
        }
    }

    fn has_changed_hands(&self, alert: &Alert, presence: Presence<'_, 'd>, cause: Cause) -> bool {
        let all_have_looked = match cause {
            Cause::Publication => true,
            Cause::Reevaluation { after } => self.catalog.reopens(self.view, after),
        };
        match presence {
            Presence::Seen(matches) if all_have_looked && !alert.grounds.is_reader() => {
                matches.positions_for(alert).is_empty()
            }
            _ => false,
        }
    }

    /// Opens an alert for each hit that has no open one.
    fn open_new_alerts(
        &mut self,
        alerts: &mut Vec<Alert>,
        key: &Key,
        hits: &[Hit<'d>],
        context: &mut EvaluationContext<'d>,
    ) {
        // The hits are chosen first, as opening an alert may use up its subscription's budget.
        let decided: Vec<&Hit<'d>> = hits
            .iter()
            .filter(|hit| !context.undecided.contains(&hit.subscription.id()))
            .collect();

        let sorted = alerts.len();
        alerts.reserve(decided.len().saturating_sub(sorted));
        for hit in decided {
            let earlier = self.earlier_episode(&mut alerts[..sorted], hit);
            if earlier.as_ref().is_some_and(|earlier| earlier.is_open()) {
                continue;
            }
            let mut alert = self.open(key, hit, context);
            if let Some(earlier) = earlier {
                alert.take_over_from(earlier);
            }

            alerts.push(alert);
        }
        if alerts.len() > sorted {
            Alert::sort(alerts);
        }
    }

    /// The live alert that has the hit's identity, unless its key meant something else or it was
    /// opened on other grounds.
    fn earlier_episode<'s>(&self, alerts: &'s mut [Alert], hit: &Hit<'_>) -> Option<&'s mut Alert> {
        let index = alerts
            .binary_search_by_key(&hit.identity(), Alert::identity)
            .ok()?;
        let earlier = &mut alerts[index];
        if earlier.rule != self.key_rule(hit.subscription)
            || earlier.grounds != hit.grounds
            || earlier.is_left_behind_by(hit.subscription)
        {
            return None;
        }
        Some(earlier)
    }

    fn open(&mut self, key: &Key, hit: &Hit<'d>, context: &mut EvaluationContext<'d>) -> Alert {
        let id = self.next_alert_id();
        let details = context.details(self, hit.subscription, hit.position, Some(hit.node));
        let mut alert = self.new_alert(id, hit.subscription, details);
        alert.key = Alert::joined_key(key, hit.part.as_ref());
        alert.part.clone_from(&hit.part);
        alert.grounds = hit.grounds;
        alert.host = context.host(hit.subscription, hit.position, self.scope_name);
        alert.severity = context.severity(hit.subscription, &alert, hit.position);
        if let Some(recipient) = hit.recipient {
            alert.owner = recipient.0;
        }
        self.follow_selectors(&mut alert, hit.position, context);

        if self.view.spec().mode == Mode::Stream {
            alert.end(AlertState::Occurred, self.now);
            self.signal(&alert, Happening::Matched);
        } else {
            self.inhibitors.note_opened(&alert);
        }
        self.changes.receipt.opened += 1;
        alert
    }

    /// Gives the alert new details if its watched value has changed, and says whether it has.
    fn follow_watched_value(
        &mut self,
        alert: &mut Alert,
        hit: &Hit<'d>,
        context: &mut EvaluationContext<'d>,
    ) -> bool {
        let Ok(watched) = context.watched(hit.subscription, hit.position) else {
            return false;
        };
        let lacks_data = watched.is_none() && hit.subscription.policy().watch.is_some();
        if lacks_data || watched == alert.details.watched {
            return false;
        }

        let was_unknown = alert.details.watched.is_none();
        let details = context.details(self, hit.subscription, hit.position, Some(hit.node));
        alert.replace_details(details);
        // The first value that is known is no change.
        if was_unknown && let Some(heard) = &mut alert.heard {
            heard.watched.clone_from(&alert.details.watched);
        }
        true
    }

    /// Gives the alert new details if its severity has changed, so that the news shows why.
    fn follow_severity(
        &mut self,
        alert: &mut Alert,
        hit: &Hit<'d>,
        context: &mut EvaluationContext<'d>,
    ) {
        let severity = context.severity(hit.subscription, alert, hit.position);
        if severity == alert.severity {
            return;
        }
        let mut details = context.details(self, hit.subscription, hit.position, Some(hit.node));
        // Whether the watched value has changed was decided before.
        Arc::make_mut(&mut details)
            .watched
            .clone_from(&alert.details.watched);
        alert.replace_details(details);
        alert.set_severity(severity);
    }

    fn uses_edited_field(&self, subscription: &Subscription) -> bool {
        let policy = subscription.policy();
        let expressions = [
            &policy.key,
            &policy.watch,
            &policy.clear,
            &policy.critical_when,
        ];
        let severity = policy.severity.as_ref().and_then(SeverityRule::expression);
        let mut further = expressions
            .into_iter()
            .filter_map(Option::as_deref)
            .chain(severity);
        self.edited_fields.may_occur_in(subscription.xpath())
            || further.any(|xpath| self.edited_fields.may_occur_in(&xpath.to_string()))
    }

    /// Applies an edit of what the alert's subscription matches.
    fn follow_edit(
        &mut self,
        alert: &mut Alert,
        hit: Option<&Hit<'d>>,
        cause: &str,
        context: &mut EvaluationContext<'d>,
    ) {
        let Some(hit) = hit else {
            self.cancel(alert, cause);
            return;
        };
        // The data is the same, so a new watched value is no news for the channels.
        let has_changed = self.follow_watched_value(alert, hit, context);
        if has_changed && let Some(heard) = &mut alert.heard {
            heard.watched.clone_from(&alert.details.watched);
        }
        self.follow_severity(alert, hit, context);
    }

    fn no_longer_matches(
        &mut self,
        alert: &mut Alert,
        subscription: &'d Subscription,
        presence: Presence<'_, 'd>,
        context: &mut EvaluationContext<'d>,
    ) {
        match presence {
            Presence::Seen(matches) => {
                let positions = matches.positions_for(alert);
                self.restore_if_recovered(alert, subscription, &positions, context)
            }
            Presence::Missing if self.view.spec().keep_missing.is_some() => {
                if alert.missing_since.is_none() {
                    alert.missing_since = Some(self.now);
                    alert.unsaved = true;
                }
            }
            Presence::Missing | Presence::Removed => {
                self.end(alert, AlertState::Gone, subscription)
            }
            Presence::Resolved => self.end(alert, AlertState::Restored, subscription),
        }
    }

    /// The alert's records are at `positions`, and its subscription selects nothing in them.
    fn restore_if_recovered(
        &mut self,
        alert: &mut Alert,
        subscription: &'d Subscription,
        positions: &[RecordPosition],
        context: &mut EvaluationContext<'d>,
    ) {
        let is_unknown = positions.iter().any(|&position| {
            context.shows_nothing(subscription, position)
                || self.has_become_unknown(alert, subscription, position, context)
        });
        if is_unknown {
            return;
        }

        let is_clear = positions
            .iter()
            .all(|&position| context.is_clear(subscription, position));
        let first = positions.first().copied();
        if is_clear {
            alert.ending =
                first.map(|position| self.ending_details(alert, subscription, position, context));
            self.end(alert, AlertState::Restored, subscription);
        } else if let Some(position) = first {
            // `clear` holds the alert open, and meanwhile its watched value and severity may change.
            let record = Hit::of_whole_record(subscription, position, context.node(position));
            self.follow_watched_value(alert, &record, context);
            self.follow_severity(alert, &record, context);
        }
    }

    fn ending_details(
        &mut self,
        alert: &Alert,
        subscription: &'d Subscription,
        position: RecordPosition,
        context: &mut EvaluationContext<'d>,
    ) -> Arc<Details> {
        let details = context.details(self, subscription, position, None);
        if alert.part.is_none() {
            return details;
        }
        // The values found in the record might be those of another of its parts.
        Arc::new(Details {
            event: details.event,
            ..Details::default()
        })
    }

    /// Ends an open alert as restored or gone.
    pub(super) fn end(
        &mut self,
        alert: &mut Alert,
        state: AlertState,
        subscription: &Subscription,
    ) {
        if state == AlertState::Gone && self.view.spec().cancel_when_gone {
            self.cancel(
                alert,
                "it is no longer in the data, and was not seen to recover",
            );
            return;
        }
        let happened = if state == AlertState::Gone {
            self.changes.receipt.gone += 1;
            Happening::Gone
        } else {
            self.changes.receipt.restored += 1;
            Happening::Restored
        };
        self.inhibitors.note_ended(alert);
        alert.end(state, self.now);

        // A match that did not outlast `for` never counted, so its end does not either.
        if alert.lasted {
            self.count_flap(alert, subscription);
            self.signal(alert, happened);
        }
    }
}
