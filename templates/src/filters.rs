//! What templates can do to values, besides MiniJinja's own filters.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::Environment;

pub(crate) fn add_to(environment: &mut Environment<'_>) {
    environment.add_filter("thousands", thousands);
    environment.add_filter("plain", |number: f64| number.to_string());
    environment.add_filter("sentence", sentence);
    environment.add_filter("local", local);
    environment.add_filter("until", until);
}

fn thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", thousands(number / 1000), number % 1000)
    }
}

/// Messages are written to follow a colon; alone they get a capital and a full stop.
fn sentence(text: &str) -> String {
    let mut letters = text.trim().chars();
    let stop = if text.trim().ends_with(['.', '?', '!']) {
        ""
    } else {
        "."
    };
    letters
        .next()
        .map(|first| format!("{}{}{stop}", first.to_uppercase(), letters.as_str()))
        .unwrap_or_default()
}

fn local(time: &str, zone: &str) -> String {
    let zone = TimeZone::get(zone).unwrap_or(TimeZone::UTC);
    time.parse::<Timestamp>()
        .map(|time| {
            time.to_zoned_datetime(zone)
                .strftime("%-d %b %H:%M:%S")
                .to_string()
        })
        .unwrap_or_default()
}

/// The time from one moment to another, in its largest unit that says enough.
fn until(start: &str, end: &str) -> String {
    let [start, end] =
        [start, end].map(|time| time.parse::<Timestamp>().map_or(0, Timestamp::as_second));
    let (count, unit) = match (end - start).max(0) {
        seconds @ ..90 => (seconds, "second"),
        seconds @ ..5400 => ((seconds + 30) / 60, "minute"),
        seconds @ ..172_800 => ((seconds + 1800) / 3600, "hour"),
        seconds => ((seconds + 43_200) / 86_400, "day"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
