//! What templates can do to values, besides MiniJinja's own filters.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::{Environment, HtmlEscape, State};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub(crate) fn add_to(environment: &mut Environment<'_>) {
    environment.add_filter("thousands", thousands);
    environment.add_filter("plain", |number: f64| number.to_string());
    environment.add_filter("sentence", sentence);
    environment.add_filter("local", local);
    environment.add_filter("local_day", local_day);
    environment.add_filter("until", until);
}

pub fn thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", thousands(number / 1000), number % 1000)
    }
}

/// A text as the templates write it into HTML.
pub fn escaped(text: &str) -> String {
    HtmlEscape(text).to_string()
}

/// Messages are written to follow a colon; alone they get a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    let mut letters = text.chars();
    let Some(first) = letters.next() else {
        return String::new();
    };

    let mut sentence = format!("{}{}", first.to_uppercase(), letters.as_str());
    if !text.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

/// A moment as the clocks of a time zone show it.
fn local(state: &State<'_, '_>, time: &str, zone: &str) -> String {
    shown_in(state, time, zone, "%-d %b", "%H:%M:%S")
}

/// The same with the day of the week, and without seconds.
fn local_day(state: &State<'_, '_>, time: &str, zone: &str) -> String {
    shown_in(state, time, zone, "%a %-d %b", "%H:%M")
}

/// The year is left out only if it is that of the template's `now`.
fn shown_in(state: &State<'_, '_>, time: &str, zone: &str, day: &str, clock: &str) -> String {
    let zone = TimeZone::get(zone).unwrap_or(TimeZone::UTC);
    let in_zone = |text: &str| Some(zone.to_datetime(text.parse().ok()?));
    let Some(moment) = in_zone(time) else {
        return String::new();
    };
    let now = state.lookup("now").and_then(|now| in_zone(now.as_str()?));
    let is_this_year = now.is_some_and(|now| now.year() == moment.year());
    let year = if is_this_year { "" } else { " %Y" };
    moment.strftime(&format!("{day}{year} {clock}")).to_string()
}

/// The time from one moment to another, in its largest unit that says enough.
fn until(start: &str, end: &str) -> String {
    let seconds = (unix_seconds(end) - unix_seconds(start)).max(0);
    let (unit, length) = if seconds < 90 {
        ("second", 1)
    } else if seconds < 90 * MINUTE {
        ("minute", MINUTE)
    } else if seconds < 2 * DAY {
        ("hour", HOUR)
    } else {
        ("day", DAY)
    };

    let count = (seconds + length / 2) / length;
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {unit}{plural}")
}

fn unix_seconds(time: &str) -> i64 {
    time.parse().map_or(0, Timestamp::as_second)
}
