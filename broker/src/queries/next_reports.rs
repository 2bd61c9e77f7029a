//! When a user's next report comes. It asks the same `Frequency` as the reporter does.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Channel};
use xsieve_engine::reports::Frequency;
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{Result, Time, UserId};
use xsieve_store::tables::report_schedules::{self, ScheduleState};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NextReport {
    /// When the news that waits for your own channels is reported. If none waits, it is the
    /// earliest time that your profile allows, and null if that is now or you have no channel.
    pub next_report_at: Option<Time>,
    /// The same in words, in your time zone.
    pub next_report: String,
}

pub struct NextReports {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

/// A report that one of a channel's schedules will make, or would make of news that came now.
struct Prospect {
    at: Time,
    frequency: Frequency,
    /// The schedule's times count from here.
    since: Time,
    has_news: bool,
}

impl NextReports {
    pub async fn of(&self, caller: &Caller) -> Result<NextReport> {
        let catalog = self.catalog.current().await?;
        let profile = &catalog.user(caller.id())?.profile;
        let now = self.node.now();

        let mut prospects = Vec::new();
        for channel in catalog.channels_of(caller.id()) {
            if channel.is_usable() && !channel.is_for_consumer() {
                let store = self.node.store_up_to_date().await?;
                let states = report_schedules::of_channel(store, channel.id).await?;
                let waiting = states.iter().filter(|state| state.has_news);
                prospects
                    .extend(waiting.map(|state| Prospect::of_news(&catalog, channel, state, now)));
                prospects.push(Prospect::of_profile(&catalog, channel, &states, now));
            }
        }

        // News that waits counts before news that may come.
        let order = |prospect: &&Prospect| (!prospect.has_news, prospect.at);
        let Some(next) = prospects.iter().min_by_key(order) else {
            return Ok(NextReport {
                next_report_at: None,
                next_report: "You get no reports, as you have no channel of your own that is \
                    enabled and confirmed."
                    .into(),
            });
        };
        let mut sentences = vec![next.in_words(now)];
        sentences.extend(next.effect_of_quiet_hours(now));
        if next.at > now && !profile.critical_waits {
            sentences.push("Critical news does not wait for it.".into());
        }
        if has_subscription_with_own_times(&catalog, caller.id()) {
            let caveat =
                "A subscription with its own interval or schedule may report at other times.";
            sentences.push(caveat.into());
        }
        Ok(NextReport {
            next_report_at: (next.has_news || next.at > now).then_some(next.at),
            next_report: sentences.join(" "),
        })
    }
}

fn has_subscription_with_own_times(catalog: &Catalog, user: UserId) -> bool {
    catalog.subscriptions_for(user).any(|subscription| {
        let policy = subscription.policy();
        policy.interval.is_some() || policy.schedule.is_some()
    })
}

impl Prospect {
    fn of_news(catalog: &Catalog, channel: &Channel, state: &ScheduleState, now: Time) -> Self {
        let frequency = catalog.frequency(channel, state.schedule);
        let since = state.times.waiting_since;
        let mut at = frequency.due(since, state.times.reported_at, now);
        if state.has_urgent_news {
            at = frequency.due_if_critical(at, state.times.hurried_at, now);
        }
        Self {
            at,
            frequency,
            since,
            has_news: true,
        }
    }

    fn of_profile(
        catalog: &Catalog,
        channel: &Channel,
        states: &[ScheduleState],
        now: Time,
    ) -> Self {
        let frequency = catalog.frequency(channel, ReportSchedule::PROFILE);
        let state = states
            .iter()
            .find(|state| state.schedule == ReportSchedule::PROFILE);
        // A digest of what is open keeps its time while quiet hours put it off.
        let since = match state {
            Some(state) if state.is_planned && frequency.lists_open => state.times.waiting_since,
            _ => now,
        };
        let reported_at = state.and_then(|state| state.times.reported_at);
        Self {
            at: frequency.due(since, reported_at, now),
            frequency,
            since,
            has_news: false,
        }
    }

    fn in_words(&self, now: Time) -> String {
        let at = self.frequency.zone.in_words(self.at);
        match (self.has_news, self.at > now) {
            (true, true) => format!("Your next report is due {at}, and news is waiting for it."),
            (true, false) => "Your next report is being made.".into(),
            (false, true) if self.frequency.lists_open => {
                format!("Your next report is due {at}, if anything is new or open by then.")
            }
            (false, true) => format!("Your next report is due {at}, if there is news by then."),
            (false, false) => "Your next report comes as soon as there is news.".into(),
        }
    }

    fn effect_of_quiet_hours(&self, now: Time) -> Option<String> {
        let frequency = &self.frequency;
        if frequency.schedule.is_none() {
            let ends_quiet_hours = self.at > now && frequency.ends_quiet_hours(self.at);
            return ends_quiet_hours.then(|| "That is when your quiet hours end.".into());
        }
        let (planned, actual) = frequency.first_time_put_off(self.since)?;
        let clock = |time| frequency.zone.local(time).strftime("%H:%M").to_string();
        Some(format!(
            "Your quiet hours put off the report of {} until {}.",
            clock(planned),
            clock(actual)
        ))
    }
}
