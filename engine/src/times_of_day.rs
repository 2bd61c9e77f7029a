//! Times of day as people write them, such as `8am` or `08:00, 17:30 on weekdays`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::civil;

const ON_WEEKDAYS: &str = " on weekdays";

/// A bare number is no time, as it may as well be a duration that lacks its unit.
pub(crate) fn read_time_of_day(text: &str) -> Option<civil::Time> {
    let text = text.trim().to_lowercase();
    match text.as_str() {
        "noon" => return Some(civil::time(12, 0, 0, 0)),
        "midnight" => return Some(civil::Time::midnight()),
        _ => {}
    }
    for half in ["am", "pm"] {
        if let Some(clock) = text.strip_suffix(half) {
            let clock = clock.trim_end();
            let minutes = if clock.contains(':') { "" } else { ":00" };
            return civil::Time::strptime("%I:%M %p", format!("{clock}{minutes} {half}")).ok();
        }
    }
    civil::Time::strptime("%H:%M", text).ok()
}

/// Reads a text such as `2027-01-04 9am`.
pub(crate) fn read_date_and_time(text: &str) -> Option<civil::DateTime> {
    let (date, time) = text.split_once(' ')?;
    let date: civil::Date = date.parse().ok()?;
    Some(date.to_datetime(read_time_of_day(time)?))
}

/// One or more times that come every day, or from Monday to Friday.
#[derive(Clone, Debug, PartialEq)]
pub struct TimesOfDay {
    times: BTreeSet<civil::Time>,
    pub weekdays_only: bool,
}

impl TimesOfDay {
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let on_weekdays = text.strip_suffix(ON_WEEKDAYS);
        let list = on_weekdays.unwrap_or(&text).replace(" and ", ",");
        let times = list.split([',', ';']).map(read_time_of_day);
        Some(Self {
            times: times.collect::<Option<_>>()?,
            weekdays_only: on_weekdays.is_some(),
        })
    }

    /// A line of cron has the same minutes in all its hours, so each minute needs its own.
    pub fn lines_of_cron(&self) -> Vec<String> {
        let mut hours_by_minute: BTreeMap<i8, Vec<String>> = BTreeMap::new();
        for time in &self.times {
            let hours = hours_by_minute.entry(time.minute()).or_default();
            hours.push(time.hour().to_string());
        }
        let days = if self.weekdays_only { "1-5" } else { "*" };
        hours_by_minute
            .into_iter()
            .map(|(minute, hours)| format!("{minute} {} * * {days}", hours.join(",")))
            .collect()
    }
}

impl fmt::Display for TimesOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let write = |time: &civil::Time| time.strftime("%H:%M").to_string();
        let times: Vec<String> = self.times.iter().map(write).collect();
        let days = if self.weekdays_only { ON_WEEKDAYS } else { "" };
        write!(f, "{}{days}", times.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_on_either_clock() {
        for (text, normal) in [
            ("8am", "08:00"),
            ("17:30,8:00", "08:00, 17:30"),
            ("12am and 12 PM", "00:00, 12:00"),
            ("noon; 5:30pm on weekdays", "12:00, 17:30 on weekdays"),
        ] {
            assert_eq!(TimesOfDay::read(text).unwrap().to_string(), normal);
        }
        for text in ["", "8", "am", "13pm", "24:00", "8am,", "0 8 * * *"] {
            assert_eq!(TimesOfDay::read(text), None, "{text}");
        }
    }
}
