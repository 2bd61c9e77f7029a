//! What must be told of an alert: the difference between what is so and what its channels last
//! heard.
//!
//! **Invariant:** an alert's [`Heard`] lists exactly the channels that believe that its key is
//! matched. Only a channel that is not listed is told "matched", and only one that is listed is
//! told "changed", a reminder or the end. So a "restored" never comes without its "matched",
//! whatever was silenced, held back or added in between.
//!
//! A hold stops the telling and leaves `Heard` as it is. Nothing is queued: when the hold ends, the
//! difference is taken afresh.
//!
//! Here is one key of a subscription that starts with the channel A:
//!
//! ```text
//! time   event              alert         told             heard
//! 10:00  the key matches    1 open        A: matched       A
//! 10:05  a silence begins   1 open                         A
//! 10:10  it recovers        1 restored                     A      A still believes it is matched
//! 10:15  it matches again   2 open                         A      alert 2 takes that over
//! 10:20  B is added         2 open                         A
//! 10:30  the silence ends   2 open        B: matched       A B    A's belief is right again
//! 10:40  it recovers        2 restored    A, B: restored
//! ```

use super::alert::Heard;
use super::audience::Audience;
use super::{Alert, AlertState, Notice, ReportSchedule, ScopeUpdate};
use crate::catalog::Policy;
use crate::{ChannelId, Severity, Status, SubscriptionId, Time, WarningKind};

impl ScopeUpdate<'_> {
    /// Tells each channel what it does not know yet of an alert that nothing holds back.
    pub(super) fn tell_news(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        match alert.state {
            AlertState::Open => self.tell_open(alert, audience),
            AlertState::Occurred => {
                // An occurrence has no end, so nothing need be remembered of who heard it.
                let notice = Notice::about(alert, Status::Matched, alert.opened_at);
                let channels = audience.channels_taking(alert.severity, 0);
                self.tell(audience.subscription, channels, &notice);
            }
            AlertState::Restored | AlertState::Gone | AlertState::Cancelled => {
                self.tell_end(alert, audience)
            }
        }
    }

    fn tell_open(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let policy = audience.subscription.policy();
        let before = alert.heard.take();
        let mut heard = match &before {
            Some(heard) => heard.clone(),
            None => Box::new(Heard::nothing_yet(alert, self.now)),
        };

        if alert.severity > heard.severity {
            heard.start_afresh(audience, self.now);
            // The rise itself says that nobody has the alert any more.
            heard
                .acknowledged_by
                .take_if(|_| alert.acknowledgement.is_none());
        }
        self.tell_change(alert, &mut heard, audience);
        self.tell_acknowledgement(alert, &mut heard, audience);
        let is_unanswered = alert.acknowledgement.is_none();
        if is_unanswered {
            self.escalate(alert, &mut heard, audience);
            self.remind(alert, &mut heard, audience);
            alert.wake_at(heard.next_escalation(policy));
            alert.wake_at(heard.next_reminder(policy));
        }
        // Newcomers come last, as their "matched" already has the latest values.
        self.tell_newcomers(alert, &mut heard, audience);

        alert.unsaved |= before.as_ref() != Some(&heard);
        alert.heard = Some(heard);
    }

    /// Tells of a new watched value, a new severity, or both at once.
    fn tell_change(&mut self, alert: &Alert, heard: &mut Heard, audience: &Audience<'_>) {
        let mut previous = None;
        if heard.watched != alert.details.watched {
            previous = std::mem::replace(&mut heard.watched, alert.details.watched.clone());
            // Adding `watch` to a subscription, or taking it away, changes no value.
            previous.take_if(|_| heard.watched.is_none());
        }
        let previous_severity = (heard.severity != alert.severity).then_some(heard.severity);
        heard.severity = alert.severity;
        if previous.is_none() && previous_severity.is_none() {
            return;
        }

        let mut notice = Notice::about(alert, Status::Changed, self.now);
        notice.previous = previous;
        notice.addendum.previous_severity = previous_severity;
        self.tell(
            audience.subscription,
            heard.channels.iter().copied(),
            &notice,
        );
    }

    fn tell_acknowledgement(&mut self, alert: &Alert, heard: &mut Heard, audience: &Audience<'_>) {
        let acknowledgement = alert.acknowledgement.as_deref();
        let by = acknowledgement.map(|acknowledgement| &acknowledgement.by);
        if by == heard.acknowledged_by.as_ref() {
            return;
        }
        heard.acknowledged_by = by.cloned();

        let status = if by.is_some() {
            Status::Acknowledged
        } else {
            Status::Unacknowledged
        };
        let mut notice = Notice::about(alert, status, self.now);
        if let Some(comment) =
            acknowledgement.and_then(|acknowledgement| acknowledgement.comment.as_ref())
        {
            notice = notice.saying(comment);
        }
        let catalog = self.catalog;
        let wants_to_know = |id: &ChannelId| {
            catalog
                .channels
                .get(id)
                .is_some_and(|channel| channel.hears_acknowledgements)
        };
        let channels = heard.channels.iter().copied().filter(wants_to_know);
        self.tell(audience.subscription, channels, &notice);
    }

    /// Somebody with a duty may have had the alert at a lower level, where it waits out their quiet
    /// hours. The escalation must reach them all the same.
    fn escalate(&mut self, alert: &Alert, heard: &mut Heard, audience: &Audience<'_>) {
        let first_new_level = heard.escalations + 1;
        heard.escalate(audience.subscription.policy(), self.now);

        for channel in audience.called_in_at(first_new_level..=heard.escalations) {
            if heard.channels.contains(&channel) {
                let mut notice = Notice::about(alert, Status::Reminder, self.now);
                notice.addendum.is_escalated = true;
                self.tell(audience.subscription, std::iter::once(channel), &notice);
            }
        }
    }

    fn remind(&mut self, alert: &Alert, heard: &mut Heard, audience: &Audience<'_>) {
        let due_at = heard.next_reminder(audience.subscription.policy());
        if due_at.is_some_and(|time| time <= self.now) {
            let notice = Notice::about(alert, Status::Reminder, self.now);
            let channels = audience
                .channels_taking(alert.severity, heard.escalations)
                .filter(|channel| heard.channels.contains(channel));
            self.tell(audience.subscription, channels, &notice);
            heard.reminded_at = Some(self.now);
        }
    }

    /// Tells "matched" to the channels that should know of the alert and do not.
    fn tell_newcomers(&mut self, alert: &Alert, heard: &mut Heard, audience: &Audience<'_>) {
        let due_to_hear = audience.channels_taking(alert.severity, heard.escalations);
        let newcomers: Vec<ChannelId> = due_to_hear
            .filter(|channel| !heard.channels.contains(channel))
            .collect();
        if newcomers.is_empty() {
            return;
        }

        let mut notice = Notice::about(alert, Status::Matched, alert.opened_at);
        for channel in newcomers {
            notice.addendum.is_escalated = audience.is_called_in(channel);
            // A hand-over makes somebody else the next one, who is not needed for an alert in hand.
            if notice.addendum.is_escalated && alert.acknowledgement.is_some() {
                continue;
            }
            // One that has heard of it before is owed the end even if it misses this notice.
            notice.is_told_again = heard.away.contains(&channel);
            self.tell(audience.subscription, std::iter::once(channel), &notice);
            heard.away.retain(|&away| away != channel);
            heard.channels.push(channel);
        }
    }

    fn tell_end(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let Some(heard) = alert.heard.take() else {
            return;
        };
        let mut notice = self.notice_of_end(alert, &heard);
        self.tell(
            audience.subscription,
            heard.channels.iter().copied(),
            &notice,
        );
        notice.addendum.can_wait = heard.severity == Severity::Critical;
        self.tell(audience.subscription, heard.away.iter().copied(), &notice);
        alert.unsaved = true;
    }

    /// Tells whoever has heard of an alert why it is no longer watched. Those who may no longer
    /// hear of the view get a warning instead, which is not this module's work.
    pub(super) fn tell_cancellation(&mut self, alert: &mut Alert, cause: &str) {
        let catalog = self.catalog;
        let view = self.view;
        let Some(heard) = alert.heard.take() else {
            return;
        };
        let subscription = catalog.subscriptions.get(&alert.subscription);
        if alert.recipient().is_some() && (subscription.is_none() || !view.has_owners()) {
            return self.tell_end_of_audience(alert.subscription, &heard);
        }
        let Some(subscription) = subscription else {
            return;
        };

        let mut notice = self.notice_of_end(alert, &heard);
        if notice.status == Status::Cancelled {
            notice = notice.saying(format!("{cause}, so it is not known whether it recovered"));
        }

        let listeners = heard
            .all_channels()
            .filter(|&channel| catalog.may_hear(channel, subscription, view));
        self.tell(subscription, listeners, &notice);
    }

    /// Somebody else has ended a subscription for owners, so those who wait for an alert's end must
    /// be told that none will come.
    fn tell_end_of_audience(&mut self, subscription: SubscriptionId, heard: &Heard) {
        // The alert of a job that has ended is open only until the job is forgotten.
        if self.view.spec().is_of_jobs() {
            return;
        }
        let view = self.view.name();
        let message = format!(
            "the subscription that told you of your records in the view {view:?} has ended, \
         so you will not hear how its alerts end"
        );
        let notice = Notice::warning(WarningKind::Subscription, message, self.now);
        for channel in heard.all_channels() {
            if self.told_of_ends.insert((subscription, channel)) {
                let schedule = ReportSchedule::PROFILE;
                self.changes
                    .notices
                    .add(channel, schedule, subscription, &notice);
            }
        }
    }

    /// It has the severity that the channels know the alert by.
    fn notice_of_end(&self, alert: &Alert, heard: &Heard) -> Notice {
        let status = alert.state.ending().unwrap_or(Status::Cancelled);
        let mut notice = Notice::about(alert, status, alert.ended_at.unwrap_or(self.now));
        notice.addendum.severity = heard.severity;
        notice
    }
}

impl Heard {
    fn nothing_yet(alert: &Alert, now: Time) -> Self {
        Self {
            at: now,
            watched: alert.details.watched.clone(),
            severity: alert.severity,
            ..Self::default()
        }
    }

    /// After a rise, those who are told first get their full time to answer again. A level that has
    /// passed without anybody hearing of it must be waited for anew.
    fn start_afresh(&mut self, audience: &Audience<'_>, now: Time) {
        self.at = now;
        self.reminded_at = None;
        self.escalations = audience.level_of(&self.channels);
    }

    /// Reaches every level of escalation whose time has come.
    fn escalate(&mut self, policy: &Policy, now: Time) {
        while self.next_escalation(policy).is_some_and(|time| time <= now) {
            self.escalations += 1;
        }
    }

    fn next_escalation(&self, policy: &Policy) -> Option<Time> {
        let level = policy.escalate.get(self.escalations)?;
        Some(self.at + level.after)
    }

    fn next_reminder(&self, policy: &Policy) -> Option<Time> {
        let last_told = self.reminded_at.unwrap_or(self.at);
        Some(last_told + policy.remind_after?)
    }
}

impl Alert {
    /// Forgets the channels that the alert is no longer for, and sets aside those that have been
    /// disabled.
    pub(super) fn drop_lost_listeners(&mut self, audience: &Audience<'_>) {
        let Some(heard) = &mut self.heard else {
            return;
        };
        let listening_before = heard.channels.len();
        let away_before = heard.away.len();
        let escalations = heard.escalations;

        let lost = heard
            .channels
            .extract_if(.., |channel| !audience.tells(*channel, escalations));
        heard.away.extend(lost);
        heard
            .away
            .retain(|&channel| audience.includes(channel, escalations));

        self.unsaved |= heard.channels.len() != listening_before || heard.away.len() != away_before;
    }
}
