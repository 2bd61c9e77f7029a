//! What the catalog says of a report: how often it is made, and what it may still tell.

use super::timing::Frequency;
use super::{Content, Entry};
use crate::catalog::{Access, Catalog, Channel, Owner, Profile};
use crate::rules::ReportSchedule;
use crate::{ChannelId, Span, SubscriptionId, Time, WarningKind};

/// A team has no profile, and no quiet hours.
const TEAM_INTERVAL: Span = Span::seconds(30);

impl Catalog {
    pub fn frequency(&self, channel: &Channel, report_schedule: ReportSchedule) -> Frequency {
        let at_once = Frequency::default();
        if report_schedule == ReportSchedule::ESCALATION || channel.consumer.is_some() {
            return at_once;
        }
        let of_team;
        let profile = match channel.user().and_then(|user| self.users.get(&user)) {
            Some(user) => &user.profile,
            None => {
                of_team = Profile {
                    interval: TEAM_INTERVAL,
                    timezone: self.zone_of(channel.owner),
                    ..Profile::default()
                };
                &of_team
            }
        };
        let mut frequency = Frequency {
            interval: profile.interval,
            schedule: profile.schedule.clone(),
            zone: profile.timezone.clone(),
            quiet_hours: profile.quiet_hours,

            lists_open: profile.list_open && report_schedule == ReportSchedule::PROFILE,
        };
        if let Some(subscription) = self.subscriptions.get(&SubscriptionId(report_schedule.0)) {
            let policy = subscription.policy();
            frequency.interval = policy.interval.unwrap_or_default();
            frequency.schedule.clone_from(&policy.schedule);
            frequency.lists_open = policy.list_open;
        }
        if report_schedule == ReportSchedule::HAND_OVER {
            frequency.interval = Span::default();
            frequency.schedule = None;
        }
        frequency.lists_open &= frequency.schedule.is_some();
        frequency
    }

    pub(crate) fn lets_critical_news_wait(&self, channel: ChannelId) -> bool {
        let user = self
            .channels
            .get(&channel)
            .and_then(|channel| self.users.get(&channel.user()?));
        user.is_some_and(|user| user.profile.critical_waits)
    }

    pub(crate) fn keeps_incidents(&self, channel: ChannelId) -> bool {
        self.channels
            .get(&channel)
            .is_some_and(|channel| channel.keeps_incidents)
    }

    /// The first time from `now` on that is not in the quiet hours of the channel's user.
    pub fn end_of_quiet_hours(&self, channel: &Channel, now: Time) -> Time {
        let frequency = self.frequency(channel, ReportSchedule::PROFILE);
        frequency.outside_quiet_hours(now)
    }

    /// Writes a time for a sentence that a user or a team reads.
    pub fn local_time(&self, reader: Owner, time: Time) -> String {
        self.zone_of(reader).in_words(time)
    }

    /// What is no longer subscribed to, or may no longer be read, is not told. A warning of that
    /// is.
    pub fn still_tells(&self, channel: &Channel, entry: &Entry) -> bool {
        if self.acting_user(channel.owner).is_none() {
            return false;
        }

        let problem = entry.notice.problem;
        let has_no_subscription = entry.subscription == SubscriptionId::default();
        if has_no_subscription || problem == Some(WarningKind::Subscription) {
            return true;
        }

        let is_subscribed = self.is_subscribed(channel, entry.subscription);
        let view = self.views.get(&*entry.view);
        let access = view.map_or(Access::Nothing, |view| {
            self.least_access(channel.owner, view)
        });
        is_subscribed && entry.is_shown_with(access)
    }

    pub(super) fn is_subscribed(&self, channel: &Channel, id: SubscriptionId) -> bool {
        let subscription = self.subscriptions.get(&id);
        subscription.is_some_and(|subscription| self.tells(subscription, channel))
    }

    /// Whether the subscription's `notify` still asks for the entry, or the channel needs it anyway.
    pub fn wants(&self, channel: &Channel, entry: &Entry) -> bool {
        if channel.keeps_incidents && entry.notice.ends_an_alert() {
            return true;
        }
        self.subscriptions
            .get(&entry.subscription)
            .is_none_or(|subscription| entry.notice.is_wanted_by(subscription))
    }
}

impl Entry {
    /// Whether someone who has this access to its view may read it.
    pub(super) fn is_shown_with(&self, access: Access) -> bool {
        match (self.notice.problem, self.notice.alert) {
            (Some(WarningKind::View | WarningKind::Subscription), _) => true,
            (_, Some(_)) => access.shows(self.notice.grounds),
            (_, None) => access != Access::Nothing,
        }
    }
}

impl Content {
    /// Takes out what the reader may no longer see. Says whether anything is left.
    pub fn retain_readable(&mut self, catalog: &Catalog, reader: Owner) -> bool {
        let access_to = |name: &str| match catalog.views.get(name) {
            Some(view) => catalog.least_access(reader, view),
            None => Access::Everything,
        };

        let had_entries = !self.entries.is_empty();
        self.entries
            .retain(|entry| entry.is_shown_with(access_to(&entry.view)));
        self.omitted.retain(|group| {
            let subscription = catalog.subscriptions.get(&group.subscription);
            subscription.is_none_or(|subscription| {
                access_to(&subscription.policy().view).shows(group.grounds)
            })
        });
        !self.entries.is_empty() || !had_entries
    }
}
