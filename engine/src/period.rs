//! A stretch of time, as a user asks for it with `since` and `until`.

use jiff::{Timestamp, civil};

use crate::calendar::Zone;
use crate::times_of_day::{read_date_and_time, read_time_of_day};
use crate::{Error, Result, Span, Time, require};

/// It includes `since` and not `until`, so that adjoining periods share no moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Period {
    /// Each end is a time or a duration back from now. A blank one is left open, and a time without
    /// an offset is in `zone`. A time of day alone is today's, or yesterday's if `since` is still
    /// to come today.
    pub fn read(since: Option<&str>, until: Option<&str>, now: Time, zone: &Zone) -> Result<Self> {
        let period = Self {
            since: read_end("since", since, now, zone)?,
            until: read_end("until", until, now, zone)?,
        };
        if let Some(since) = period.since {
            let start = zone.in_words(since);
            require(since <= now, format!("since: {start} is in the future"))?;
            if let Some(until) = period.until {
                let end = zone.in_words(until);
                let cause = format!("since ({start}) must be earlier than until ({end})");
                require(since < until, cause)?;
            }
        }
        Ok(period)
    }
}

fn read_end(field: &str, text: Option<&str>, now: Time, zone: &Zone) -> Result<Option<Time>> {
    let text = text.unwrap_or_default().trim();
    if text.is_empty() {
        return Ok(None);
    }
    if let Ok(ago) = text.trim_end_matches(" ago").parse::<Span>() {
        return Ok(Some(now - ago));
    }
    let time = match read_time_of_day(text) {
        Some(time) => latest_at(time, field == "since", now, zone),
        None => read_time(text, zone),
    };
    match time {
        Some(time) => Ok(Some(time.into())),
        None => Err(Error::invalid_field(
            field,
            format!(
                "{text:?} is no duration or time; write it as 12h, 2026-01-05, 2026-01-05 18:00 \
                 or 2026-01-05T18:00:00Z"
            ),
        )),
    }
}

fn read_time(text: &str, zone: &Zone) -> Option<Timestamp> {
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    let local: civil::DateTime = text.parse().ok().or_else(|| read_date_and_time(text))?;
    zone.rules().to_timestamp(local).ok()
}

fn latest_at(time: civil::Time, must_be_past: bool, now: Time, zone: &Zone) -> Option<Timestamp> {
    let now = zone.local(now);
    let mut day = now.date();
    if must_be_past && time > now.time() {
        day = day.yesterday().ok()?;
    }
    zone.rules().to_timestamp(day.to_datetime(time)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(since: &str, until: &str) -> Result<Period> {
        let now: Timestamp = "2026-01-05T12:00:00Z".parse().unwrap();
        let rome = Zone("Europe/Rome".into());
        Period::read(Some(since), Some(until), now.into(), &rome)
    }

    #[test]
    fn an_end_is_a_duration_or_a_time() {
        for (text, expected) in [
            ("90m", "2026-01-05T10:30:00Z"),
            ("2026-01-04T18:00:00Z", "2026-01-04T18:00:00Z"),
            ("2026-01-04T18:00:00-02:00", "2026-01-04T20:00:00Z"),
            (" 2026-01-04 18:00 ", "2026-01-04T17:00:00Z"),
            ("2 hours ago", "2026-01-05T10:00:00Z"),
            ("8am", "2026-01-05T07:00:00Z"),
            ("22:00", "2026-01-04T21:00:00Z"),
            ("2026-01-04 6pm", "2026-01-04T17:00:00Z"),
            ("2026-01-04", "2026-01-03T23:00:00Z"),
        ] {
            let period = read(text, "").unwrap();
            assert_eq!(period.since.unwrap().to_string(), expected);
            assert_eq!(period.until, None);
        }
    }

    #[test]
    fn a_refusal_names_the_end_and_the_cause() {
        for (since, until, cause) in [
            ("yesterday", "", "since: \"yesterday\" is no duration"),
            ("", "5", "until: \"5\" is no duration"),
            ("2026-02-30", "", "is no duration or time"),
            ("2027-01-01", "", "is in the future"),
            ("1h", "2h", "earlier than until (5 Jan 11:00 CET)"),
        ] {
            let refusal = read(since, until).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
