//! What the catalog says of a report: how often it is made, and what it may still tell.

use super::timing::Frequency;
use super::{Content, Entry};
use crate::catalog::{Catalog, Channel, User};
use crate::rules::ReportSchedule;
use crate::{SubscriptionId, Time, UserId, WarningKind};

impl Catalog {
    pub fn frequency(&self, channel: &Channel, lane: ReportSchedule) -> Frequency {
        let Some(profile) = self
            .users
            .get(&channel.user)
            .map(|user| &user.profile)
            .filter(|_| lane != ReportSchedule::ESCALATION && channel.consumer.is_none())
        else {
            return Frequency::default();
        };
        let (interval, schedule, list_open) = match self
            .subscriptions
            .get(&SubscriptionId(lane.0))
            .map(|own| own.spec())
        {
            Some(own) => (
                own.interval.unwrap_or_default(),
                &own.schedule,
                own.list_open,
            ),
            None => (
                profile.interval,
                &profile.schedule,
                profile.list_open && lane == ReportSchedule::PROFILE,
            ),
        };
        let (zone, lists_open) = (profile.timezone.clone(), list_open && schedule.is_some());
        Frequency {
            interval,
            schedule: schedule.clone(),
            zone,
            quiet_hours: profile.quiet_hours,
            lists_open,
        }
    }

    /// The first time from `now` on that is not in the quiet hours of the channel's user.
    pub fn end_of_quiet_hours(&self, channel: &Channel, now: Time) -> Time {
        Frequency {
            schedule: None,
            ..self.frequency(channel, ReportSchedule::PROFILE)
        }
        .due(now, None, now)
    }

    /// For a sentence that the user reads.
    pub fn local_time(&self, user: UserId, time: Time) -> String {
        let zone = self
            .users
            .get(&user)
            .map(|user| user.profile.timezone.clone())
            .unwrap_or_default();
        zone.local(time).strftime("%-d %b %H:%M %Z").to_string()
    }

    /// What is no longer subscribed to, or may no longer be read, is not told. A warning of that
    /// is.
    pub fn still_tells(&self, channel: &Channel, entry: &Entry) -> bool {
        if entry.subscription == SubscriptionId::default()
            || entry.notice.problem == Some(WarningKind::Subscription)
        {
            return true;
        }
        let subscription = self.own_subscription(channel.user, entry.subscription);
        let is_subscribed =
            subscription.is_ok_and(|subscription| subscription.spec().has_channel(channel.id));
        let may_read = self
            .users
            .get(&channel.user)
            .is_some_and(|user| self.readable_view(user, &entry.view).is_ok());
        is_subscribed && (may_read || entry.notice.problem == Some(WarningKind::View))
    }

    pub fn wants(&self, entry: &Entry) -> bool {
        self.subscriptions
            .get(&entry.subscription)
            .is_none_or(|subscription| entry.notice.is_wanted_by(subscription))
    }
}

impl Content {
    /// Takes out what comes from views that the user may no longer read. Says whether anything is
    /// left.
    pub fn retain_readable(&mut self, catalog: &Catalog, user: &User) -> bool {
        let is_closed = |name: &str| {
            catalog
                .views
                .get(name)
                .is_some_and(|view| !catalog.can_read(user, view))
        };
        let had_entries = !self.entries.is_empty();
        self.entries.retain(|entry| {
            !is_closed(&entry.view) || entry.notice.problem == Some(WarningKind::View)
        });
        self.omitted.retain(|group| {
            let subscription = catalog.subscriptions.get(&group.subscription);
            subscription.is_none_or(|subscription| !is_closed(&subscription.spec().view))
        });
        !self.entries.is_empty() || !had_entries
    }
}
