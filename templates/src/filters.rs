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
    environment.add_filter("with_local_end", with_local_end);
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

/// A detection's value ends in a time for programs, as in `wn03 matched at 2026-01-05T12:00:00Z`.
fn with_local_end(state: &State<'_, '_>, text: &str, zone: &str) -> String {
    if let Some((words, time)) = text.rsplit_once(' ')
        && (words.ends_with(" at") || words.ends_with(" since"))
        && time.parse::<Timestamp>().is_ok()
    {
        return format!("{words} {}", local(state, time, zone));
    }
    text.into()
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

#[cfg(test)]
mod tests {
    use minijinja::context;

    use super::*;

    fn in_rome(filter: &str, text: &str) -> String {
        let mut environment = Environment::new();
        add_to(&mut environment);
        let template = format!("{{{{ text | {filter}('Europe/Rome') }}}}");
        let values = context! { text, now => "2026-12-31T23:30:00Z" };
        environment.render_str(&template, values).unwrap()
    }

    #[test]
    fn a_date_has_its_year_unless_that_is_the_present_one_in_the_zone() {
        assert_eq!(in_rome("local", "2027-01-05T12:00:00Z"), "5 Jan 13:00:00");
        assert_eq!(
            in_rome("local_day", "2026-12-31T12:00:00Z"),
            "Thu 31 Dec 2026 13:00"
        );
    }

    #[test]
    fn only_a_detections_time_is_put_into_the_zone() {
        let shown = |text| in_rome("with_local_end", text);
        assert_eq!(
            shown("a matched at 2027-01-05T12:00:00Z"),
            "a matched at 5 Jan 13:00:00"
        );
        assert_eq!(shown("2027-01-05T12:00:00Z"), "2027-01-05T12:00:00Z");
        assert_eq!(shown("stuck at home"), "stuck at home");
    }
}
