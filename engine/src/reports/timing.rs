//! When a lane's next report is due: intervals, cron schedules, time zones and quiet hours.

use std::sync::Arc;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Span, Time};

/// Five fields of cron, in the user's time zone.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "0 8 * * 1-5")]
pub struct Schedule(Arc<(String, Cron)>);

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // With this rule `30 2 * * *` comes once on the nights when 02:30 comes twice or never.
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard);
        let faulty = |cause: &dyn std::fmt::Display| {
            format!(
                "{text:?} is no schedule; write five cron fields, as in \"0 8 * * 1-5\" ({cause})"
            )
        };
        let cron = parser
            .build()
            .parse(&text)
            .map_err(|error| faulty(&error))?;
        let schedule = Self(Arc::new((text.clone(), cron)));
        schedule
            .after(Time(0), &Zone::default())
            .map(|_| schedule)
            .ok_or_else(|| faulty(&"that day never comes"))
    }
}

impl From<Schedule> for String {
    fn from(schedule: Schedule) -> Self {
        schedule.0.0.clone()
    }
}

impl Schedule {
    fn after(&self, time: Time, zone: &Zone) -> Option<Time> {
        let whole_second = Time(time.0 - time.0 % 1000);
        self.0
            .1
            .find_next_occurrence(&zone.local(whole_second), false)
            .ok()
            .map(|next| next.timestamp().into())
    }
}

/// An IANA name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
#[schema(value_type = String, example = "Europe/Rome")]
pub struct Zone(pub String);

impl Default for Zone {
    fn default() -> Self {
        Self("UTC".into())
    }
}

impl Zone {
    /// Checked when it is set, not when it is read back: the system's list of zones can change.
    pub fn check(&self) -> Result<(), String> {
        TimeZone::get(&self.0).map(drop).map_err(|_| {
            format!(
                "timezone: {:?} is unknown; write it as in Europe/Rome",
                self.0
            )
        })
    }

    pub fn local(&self, time: Time) -> jiff::ZonedDateTime {
        Timestamp::from(time).to_zoned_datetime(TimeZone::get(&self.0).unwrap_or(TimeZone::UTC))
    }
}

/// A daily period in the user's time zone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "22:00-07:00")]
pub struct QuietHours([civil::Time; 2]);

impl TryFrom<String> for QuietHours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let times: Option<Vec<_>> = text
            .split(['-', '–'])
            .map(|time| civil::Time::strptime("%H:%M", time.trim()).ok())
            .collect();
        match times.as_deref() {
            Some(&[from, to]) if from != to => Ok(Self([from, to])),
            _ => Err(format!(
                "{text:?} is no period; write two different times, as in 22:00-07:00"
            )),
        }
    }
}

impl From<QuietHours> for String {
    fn from(QuietHours([from, to]): QuietHours) -> Self {
        format!("{}-{}", from.strftime("%H:%M"), to.strftime("%H:%M"))
    }
}

impl QuietHours {
    /// When they end, if `time` lies within them.
    fn end_around(self, time: Time, zone: &Zone) -> Option<Time> {
        let (Self([from, to]), local) = (self, zone.local(time));
        let (has_begun, has_ended) = (local.time() >= from, local.time() >= to);
        let is_quiet = if from < to {
            has_begun && !has_ended
        } else {
            has_begun || !has_ended
        };
        let day = if has_ended {
            local.date().tomorrow().ok()?
        } else {
            local.date()
        };
        let end = local.time_zone().to_timestamp(day.to_datetime(to)).ok()?;
        is_quiet.then(|| end.into())
    }
}

/// How often a lane's reports may be made.
#[derive(Clone, Debug, Default)]
pub struct Frequency {
    pub interval: Span,
    pub schedule: Option<Schedule>,
    pub zone: Zone,
    pub quiet_hours: Option<QuietHours>,
    pub lists_open: bool,
}

impl Frequency {
    /// When the report is due whose first news came at `since`; not before `now`.
    pub fn due(&self, since: Time, last_report: Option<Time>, now: Time) -> Time {
        let earliest = match &self.schedule {
            Some(schedule) => schedule.after(since.max(last_report.unwrap_or(since)), &self.zone),
            None => last_report.map(|last| last.min(now) + self.interval),
        };
        let due = earliest.unwrap_or(now).max(now);
        self.quiet_hours
            .and_then(|quiet| quiet.end_around(due, &self.zone))
            .map_or(due, |end| end.max(due))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Time {
        text.parse::<Timestamp>().unwrap().into()
    }

    fn in_rome(schedule: Option<&str>, quiet_hours: Option<&str>) -> Frequency {
        Frequency {
            schedule: schedule.map(|text| text.to_owned().try_into().unwrap()),
            quiet_hours: quiet_hours.map(|text| text.to_owned().try_into().unwrap()),
            zone: Zone("Europe/Rome".into()),
            ..Frequency::default()
        }
    }

    #[test]
    fn a_digest_comes_once_a_day_across_both_changes_of_the_clocks() {
        let frequency = in_rome(Some("30 2 * * *"), None);
        let series = |start| {
            std::iter::successors(Some(at(start)), |&last| {
                Some(frequency.due(last, Some(last), last))
            })
        };
        let next_three = |start| {
            series(start)
                .skip(1)
                .take(3)
                .map(|time| time.to_string())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            next_three("2026-03-27T12:00Z"),
            [
                "2026-03-28T01:30:00Z",
                "2026-03-29T01:00:00Z",
                "2026-03-30T00:30:00Z"
            ]
        );
        assert_eq!(
            next_three("2026-10-23T12:00Z"),
            [
                "2026-10-24T00:30:00Z",
                "2026-10-25T00:30:00Z",
                "2026-10-26T01:30:00Z"
            ]
        );
        let between_the_two = at("2026-10-25T01:10Z");
        assert_eq!(
            frequency.due(
                between_the_two,
                Some(at("2026-10-25T00:30Z")),
                between_the_two
            ),
            at("2026-10-26T01:30Z")
        );
    }

    #[test]
    fn quiet_hours_defer_to_their_end() {
        let due = |hours, now| in_rome(None, Some(hours)).due(at(now), None, at(now));
        assert_eq!(
            due("22:00-07:00", "2026-01-05T21:00Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("22:00-07:00", "2026-01-06T05:59Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("22:00-07:00", "2026-01-06T06:00Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("12:00-13:00", "2026-01-06T11:30Z"),
            at("2026-01-06T12:00Z")
        );
        assert_eq!(
            due("12:00-13:00", "2026-01-06T10:30Z"),
            at("2026-01-06T10:30Z")
        );
    }

    #[test]
    fn a_schedule_that_can_never_come_is_refused() {
        for text in ["0 0 30 2 *", "* * * *", "0 0 8 * * *", "61 * * * *"] {
            assert!(Schedule::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
