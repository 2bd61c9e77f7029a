//! A test's times, as they are written and shown.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use xsieve_broker::{Error, Result, Span, Time};

/// It is a Monday noon, which suits the tests that care for no calendar.
const USUAL_START: &str = "2027-01-04 12:00";
const YEARS: std::ops::Range<i16> = 1971..2100;

pub struct Calendar {
    zone: TimeZone,
    pub start: Time,
}

impl Calendar {
    pub fn new(timezone: Option<&str>, start: Option<&str>) -> Result<Self> {
        let name = timezone.unwrap_or("UTC");
        let zone = TimeZone::get(name).map_err(|_| {
            Error::invalid_field(
                "timezone",
                format!("{name:?} is unknown; write it as in Europe/Rome"),
            )
        })?;
        let start = read_time(&zone, start.unwrap_or(USUAL_START));
        let start = start.map_err(|cause| Error::invalid_field("start", cause))?;
        Ok(Self { zone, start })
    }

    /// Reads a duration from the start, a local time, or a time with an offset.
    pub fn read(&self, field: &str, text: &str) -> Result<Time> {
        let time = match text.parse::<Span>() {
            Ok(span) => Ok(self.start + span),
            Err(cause) if !text.contains(['-', ':']) => Err(cause),
            Err(_) => read_time(&self.zone, text),
        };
        let time = time.map_err(|cause| Error::invalid_field(field, cause))?;
        if time < self.start {
            let cause = format!(
                "{text} is before the start, which is {}",
                self.show(self.start)
            );
            return Err(Error::invalid_field(field, cause));
        }
        Ok(time)
    }

    pub fn show(&self, time: Time) -> String {
        let local = Timestamp::from(time).to_zoned_datetime(self.zone.clone());
        local.strftime("%a %Y-%m-%d %H:%M:%S%.f %Z").to_string()
    }
}

fn read_time(zone: &TimeZone, text: &str) -> Result<Time, String> {
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time,
        Err(_) => read_local_time(zone, text)?,
    };
    if !YEARS.contains(&TimeZone::UTC.to_datetime(time).year()) {
        return Err(format!("{text} is not between the years 1971 and 2099"));
    }
    Ok(time.into())
}

fn read_local_time(zone: &TimeZone, text: &str) -> Result<Timestamp, String> {
    let local: DateTime = text
        .parse()
        .map_err(|_| format!("{text:?} is no time; write it as in 2027-01-04 09:00"))?;
    zone.to_ambiguous_timestamp(local)
        .unambiguous()
        .map_err(|_| {
            format!(
                "the clocks skip or repeat {text}; give its offset, as in 2027-10-31 02:30+01:00"
            )
        })
}
