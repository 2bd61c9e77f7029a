//! What must be told of an alert: the difference between what is so and what its channels last
//! heard.
//!
//! Working from that difference is what keeps a "restored" from ever coming without its "matched",
//! whatever was silenced, held back or added in between.

use crate::Status;

use super::alert::Heard;
use super::audience::Audience;
use super::{Alert, AlertState, Hold, Key, Notice, Scope, ScopeUpdate};
use crate::{ChannelId, Happening, Span, Time};

/// An inhibitor in another scope sends no word when it ends, so it is asked again this often.
const INHIBITOR_CHECK: Span = Span::seconds(10);

impl ScopeUpdate<'_> {
    /// Settles a record's alerts, and notes those that changed for the store.
    pub(super) fn settle_record(&mut self, scope: &mut Scope, key: &Key) {
        let Some(alerts) = scope.alerts.get_mut(key) else {
            return;
        };
        let due_at = self.settle_all(alerts, |_| true);
        if alerts.is_empty() {
            scope.alerts.remove(key);
        }
        scope.wake_at(due_at);
    }

    /// Returns the earliest time at which one of them must be looked at again.
    pub(super) fn settle_all(
        &mut self,
        alerts: &mut Vec<Alert>,
        is_wanted: impl Fn(&Alert) -> bool,
    ) -> Option<Time> {
        alerts.retain_mut(|alert| {
            if is_wanted(alert) {
                self.settle(alert);
            }
            if std::mem::take(&mut alert.unsaved) {
                self.changes.alerts.push(alert.clone());
                alert.is_new = false;
            }
            alert.is_live()
        });
        alerts.iter().filter_map(|alert| alert.due_at).min()
    }

    /// Ends an alert that can no longer be watched. Whoever has heard of it is told why, unless a
    /// warning tells them.
    pub(super) fn cancel(&mut self, alert: &mut Alert, cause: &str) {
        if alert.is_open() {
            self.inhibitors.count(self.scope_name, alert, -1);
            alert.end(AlertState::Cancelled, self.now);
        }
        let (catalog, view) = (self.catalog, self.view);
        if let Some(heard) = alert.heard.take()
            && let Some(subscription) = catalog.subscriptions.get(&alert.subscription)
        {
            let mut notice = self.notice_of_end(alert);
            if notice.status == Status::Cancelled {
                notice = notice.saying(format!("{cause}, so it is not known whether it recovered"));
            }
            let owner = subscription.record.owner;
            let listening = heard
                .all_channels()
                .filter(|&channel| catalog.may_hear(channel, owner, view));
            self.tell_for(subscription, listening, &notice);
        }
        alert.flaps = None;
        alert.hold = None;
        alert.due_at = None;
        alert.unsaved = true;
    }

    fn settle(&mut self, alert: &mut Alert) {
        let Some(audience) = self.audience(alert.subscription) else {
            return self.cancel(alert, "the subscription no longer covers it");
        };
        if alert.rule != self.key_rule(audience.subscription) {
            return self.cancel(alert, "the rule for keys was changed");
        }
        drop_lost_listeners(alert, &audience);
        alert.due_at = None;
        let owner = audience.subscription.record.owner.number();
        alert.unsaved |= std::mem::replace(&mut alert.owner, owner) != owner;
        self.pass_time(alert, &audience);
        let silenced_until = audience.silenced_until(alert.key.as_deref());
        let is_flapping = self.track_flapping(alert, &audience, silenced_until.is_some());
        let unless = audience.subscription.spec().unless.as_ref();
        let hold = match alert.state {
            _ if silenced_until.is_some() => Some(Hold::Silenced),
            _ if is_flapping => Some(Hold::Flapping),
            AlertState::Open if !alert.lasted && alert.heard.is_none() => Some(Hold::For),
            AlertState::Open | AlertState::Occurred
                if unless
                    .is_some_and(|unless| self.inhibitors.hold(unless, self.scope_name, alert)) =>
            {
                Some(Hold::Unless)
            }
            // An alert that ended untold keeps the reason.
            AlertState::Restored | AlertState::Gone | AlertState::Cancelled
                if alert.heard.is_none() =>
            {
                alert.hold
            }
            _ => None,
        };
        alert.unsaved |= std::mem::replace(&mut alert.hold, hold) != hold;
        match (hold, alert.state) {
            (Some(Hold::Silenced), _) => wake(alert, silenced_until),
            (Some(Hold::Unless), _) => wake(alert, Some(self.now + INHIBITOR_CHECK)),
            (Some(_), _) => {}
            (None, AlertState::Open) => self.tell_open(alert, &audience),
            (None, AlertState::Occurred) => {
                self.tell(
                    &audience,
                    audience.channels(0),
                    &Notice::about(alert, Status::Matched, alert.opened_at),
                );
            }
            (None, _) => self.tell_end(alert, &audience),
        }
    }

    /// `keep_missing`, `for`, and the end of an acknowledgement.
    fn pass_time(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let now = self.now;
        let has_come = |alert: &mut Alert, time: Option<Time>| {
            wake(alert, time.filter(|&time| time > now));
            time.is_some_and(|time| time <= now)
        };
        if has_come(
            alert,
            alert
                .missing_since
                .map(|since| since + self.view.spec().keep_missing.unwrap_or_default()),
        ) {
            self.end(alert, AlertState::Gone, audience.subscription);
        }
        if !alert.is_open() {
            return;
        }
        if has_come(
            alert,
            alert
                .acknowledgement
                .as_ref()
                .and_then(|acknowledgement| acknowledgement.until),
        ) {
            (alert.acknowledgement, alert.unsaved) = (None, true);
        }
        let lasting = audience.subscription.spec().lasting;
        if !alert.lasted
            && (lasting.is_none() || has_come(alert, lasting.map(|span| alert.opened_at + span)))
        {
            (alert.lasted, alert.unsaved) = (true, true);
            self.count_flap(alert, audience.subscription);
            self.signal(alert, Happening::Matched);
        }
    }

    /// Says whether the key is flapping, and tells when that starts and ends.
    fn track_flapping(
        &mut self,
        alert: &mut Alert,
        audience: &Audience<'_>,
        is_silenced: bool,
    ) -> bool {
        let Some(mut flaps) = alert.flaps.take() else {
            return false;
        };
        let (before, now) = (flaps.clone(), self.now);
        let rule = audience.subscription.spec().flapping;
        let steady_at = rule
            .zip(flaps.times.last())
            .map(|(rule, &last)| last + rule.steady_after);
        if flaps.flapping && steady_at.is_none_or(|time| time <= now) {
            (flaps.flapping, flaps.times) = (false, Vec::new());
        } else if !flaps.flapping {
            flaps
                .times
                .retain(|&time| rule.is_some_and(|rule| time + rule.within > now));
            flaps.flapping = rule.is_some_and(|rule| flaps.times.len() >= rule.changes.into());
        }
        if flaps.told != flaps.flapping && !is_silenced {
            let notice = Notice::about(
                alert,
                if flaps.flapping {
                    Status::Flapping
                } else {
                    Status::Steady
                },
                now,
            );
            self.tell(
                audience,
                audience.channels(alert.heard.as_ref().map_or(0, |heard| heard.escalations)),
                &notice,
            );
            flaps.told = flaps.flapping;
        }
        let forgotten_at = rule
            .zip(flaps.times.last())
            .map(|(rule, &last)| last + rule.within);
        wake(
            alert,
            if flaps.flapping {
                steady_at
            } else {
                forgotten_at
            },
        );
        alert.unsaved |= flaps != before;
        let is_flapping = flaps.flapping;
        alert.flaps = Some(flaps).filter(|flaps| flaps.told || !flaps.times.is_empty());
        is_flapping
    }

    fn tell_open(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let (now, spec) = (self.now, audience.subscription.spec());
        let before = alert.heard.take();
        let first = || {
            Box::new(Heard {
                at: now,
                watched: alert.details.watched.clone(),
                ..Heard::default()
            })
        };
        let mut heard = before.clone().unwrap_or_else(first);
        let is_unanswered = alert.acknowledgement.is_none();
        let escalation_at = |heard: &Heard| {
            Some(
                heard.at
                    + spec
                        .escalate
                        .get(heard.escalations)
                        .filter(|_| is_unanswered)?
                        .after,
            )
        };
        while escalation_at(&heard).is_some_and(|time| time <= now) {
            heard.escalations += 1;
        }

        if heard.watched != alert.details.watched {
            let previous = std::mem::replace(&mut heard.watched, alert.details.watched.clone());
            // Adding `watch` to a subscription, or taking it away, changes no value.
            if previous.is_some() && heard.watched.is_some() {
                let notice = Notice {
                    previous,
                    ..Notice::about(alert, Status::Changed, now)
                };
                self.tell(audience, heard.channels.iter().copied(), &notice);
            }
        }
        let reminder_at = |heard: &Heard| {
            Some(
                heard.reminded_at.unwrap_or(heard.at)
                    + spec.remind_after.filter(|_| is_unanswered)?,
            )
        };
        if reminder_at(&heard).is_some_and(|time| time <= now) {
            self.tell(
                audience,
                heard.channels.iter().copied(),
                &Notice::about(alert, Status::Reminder, now),
            );
            heard.reminded_at = Some(now);
        }
        let newcomers: Vec<_> = audience
            .channels(heard.escalations)
            .filter(|own| !heard.channels.contains(own))
            .collect();
        if !newcomers.is_empty() {
            self.tell(
                audience,
                newcomers.iter().copied(),
                &Notice::about(alert, Status::Matched, alert.opened_at),
            );
            heard.away.retain(|channel| !newcomers.contains(channel));
            heard.channels = [&heard.channels[..], &newcomers].concat();
        }
        wake(alert, escalation_at(&heard));
        wake(alert, reminder_at(&heard));
        alert.unsaved |= before.as_ref() != Some(&heard);
        alert.heard = Some(heard);
    }

    fn tell_end(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let Some(heard) = alert.heard.take() else {
            return;
        };
        let notice = self.notice_of_end(alert);
        self.tell(audience, heard.all_channels(), &notice);
        alert.unsaved = true;
    }

    fn notice_of_end(&self, alert: &Alert) -> Notice {
        let status = alert.state.ending().unwrap_or(Status::Cancelled);
        Notice::about(alert, status, alert.ended_at.unwrap_or(self.now))
    }
}

/// Forgets the channels that the alert is no longer for, and sets aside those that have been
/// disabled.
fn drop_lost_listeners(alert: &mut Alert, audience: &Audience<'_>) {
    let Some(heard) = &mut alert.heard else {
        return;
    };
    let before = (heard.channels.len(), heard.away.len());
    let level = heard.escalations;
    let is_told = |channel: ChannelId| audience.channels(level).any(|own| own == channel);
    heard
        .away
        .extend(heard.channels.extract_if(.., |channel| !is_told(*channel)));
    heard
        .away
        .retain(|channel| audience.off.contains(channel) || is_told(*channel));
    alert.unsaved |= before != (heard.channels.len(), heard.away.len());
}

fn wake(alert: &mut Alert, time: Option<Time>) {
    alert.due_at = alert.due_at.into_iter().chain(time).min();
}
