//! Times as a user gives them: cron schedules, time zones and quiet hours.

use std::fmt;
use std::sync::Arc;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::times_of_day::{TimesOfDay, read_date_and_time, read_time_of_day};
use crate::{Span, Time};

/// Times of day, such as `08:00, 17:30 on weekdays`, or five fields of cron, in the user's time
/// zone.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "0 8 * * 1-5")]
pub struct Schedule(Arc<ParsedSchedule>);

#[derive(Debug)]
struct ParsedSchedule {
    text: String,
    /// It has the times of all of these.
    lines: Vec<Cron>,
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(times) = TimesOfDay::read(&text) {
            return Self::new(times.to_string(), &times.lines_of_cron());
        }
        let may_be_cron = text.contains('*') || text.split_whitespace().count() >= 5;
        Self::from_cron(&text).map_err(|mistake_in_cron| {
            if may_be_cron {
                return mistake_in_cron;
            }
            format!("{text:?} is no schedule; write times of day, as in 8am or 08:00, 17:30")
        })
    }
}

fn no_schedule(text: &str, cause: &dyn fmt::Display) -> String {
    format!("{text:?} is no schedule; write five cron fields, as in \"0 8 * * 1-5\" ({cause})")
}

impl From<Schedule> for String {
    fn from(schedule: Schedule) -> Self {
        schedule.0.text.clone()
    }
}

impl Schedule {
    pub fn from_cron(text: &str) -> Result<Self, String> {
        Self::new(text.into(), &[text.into()])
    }

    fn new(text: String, lines_of_cron: &[String]) -> Result<Self, String> {
        // With this rule `30 2 * * *` comes once on the nights when 02:30 comes twice or never.
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let lines = lines_of_cron
            .iter()
            .map(|line| parser.parse(line))
            .collect::<Result<_, _>>()
            .map_err(|error| no_schedule(&text, &error))?;

        let schedule = Self(Arc::new(ParsedSchedule { text, lines }));
        if schedule.after(Time(0), &Zone::default()).is_none() {
            return Err(no_schedule(&schedule.0.text, &"that day never comes"));
        }
        Ok(schedule)
    }

    /// The schedule's first time that is later than `time`.
    pub(crate) fn after(&self, time: Time, zone: &Zone) -> Option<Time> {
        let whole_second = Time(time.0 - time.0 % 1000);
        let local = zone.local(whole_second);
        let next_of = |line: &Cron| line.find_next_occurrence(&local, false).ok();
        let next_times = self.0.lines.iter().filter_map(next_of);
        next_times.map(|next| Time::from(next.timestamp())).min()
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
    /// A zone is checked when it is set and not when it is read back, because the system's list of
    /// zones can change.
    pub fn check(&self) -> Result<(), String> {
        let name = &self.0;
        if TimeZone::get(name).is_err() {
            return Err(format!(
                "timezone: {name:?} is unknown; write it as in Europe/Rome"
            ));
        }
        Ok(())
    }

    /// One that the system no longer knows is UTC.
    pub fn rules(&self) -> TimeZone {
        TimeZone::get(&self.0).unwrap_or(TimeZone::UTC)
    }

    pub fn local(&self, time: Time) -> jiff::ZonedDateTime {
        Timestamp::from(time).to_zoned_datetime(self.rules())
    }

    /// Writes a time for a sentence that somebody in the zone reads.
    pub fn in_words(&self, time: Time) -> String {
        self.local(time).strftime("%-d %b %H:%M %Z").to_string()
    }
}

/// A date and a time of day, as a clock on the wall shows them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "2027-01-04 09:00")]
pub struct WallTime(civil::DateTime);

const WALL_TIME_FORM: &str = "%Y-%m-%d %H:%M";

impl TryFrom<String> for WallTime {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // Browsers and TOML write a T between the two, and TOML writes seconds.
        let spaced = text.trim().replace('T', " ");
        let read = |form| civil::DateTime::strptime(form, &spaced).ok();
        let time = read(WALL_TIME_FORM)
            .or_else(|| read("%Y-%m-%d %H:%M:00"))
            .or_else(|| read_date_and_time(&spaced));
        let time = time.filter(|time| (1970..3000).contains(&time.year()));
        time.map(Self).ok_or_else(|| {
            format!("{text:?} is no local time; write it as in 2027-01-04 09:00, with no zone")
        })
    }
}

impl From<WallTime> for String {
    fn from(time: WallTime) -> Self {
        time.0.strftime(WALL_TIME_FORM).to_string()
    }
}

impl WallTime {
    /// When a clock in the zone shows a time that is so much later. A time that the clocks skip comes
    /// that much later, and one that they repeat comes the first time.
    pub fn later_in(self, rules: &TimeZone, later: Span) -> Time {
        let shown = self
            .0
            .saturating_add(jiff::SignedDuration::from_millis(later.millis()));
        rules.to_timestamp(shown).map_or(Time(i64::MAX), Time::from)
    }

    pub fn in_zone(self, rules: &TimeZone) -> Time {
        self.later_in(rules, Span::default())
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
        let times: Option<Vec<_>> = text.split(['-', '–']).map(read_time_of_day).collect();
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
    pub(crate) fn end_around(self, time: Time, zone: &Zone) -> Option<Time> {
        let Self([from, to]) = self;
        let local = zone.local(time);
        let has_begun = local.time() >= from;
        let has_ended = local.time() >= to;

        let spans_midnight = from >= to;
        let is_quiet = if spans_midnight {
            has_begun || !has_ended
        } else {
            has_begun && !has_ended
        };
        if !is_quiet {
            return None;
        }

        let day = if has_ended {
            local.date().tomorrow().ok()?
        } else {
            local.date()
        };
        let end = local.time_zone().to_timestamp(day.to_datetime(to)).ok()?;
        Some(end.into())
    }
}
