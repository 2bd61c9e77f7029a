//! Times, in the forms that can mean only one thing. `04.03.2026` is not among them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use crate::number;
use crate::xml::chars::trim;

/// `%a` is not here, as a leading weekday is dropped.
const LAYOUTS: [&str; 7] = [
    "%b %e %H:%M:%S %Y",
    "%Y/%m/%d %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%Y/%m/%d",
    "%e %b %Y %H:%M:%S",
    "%e %b %Y",
    "%b %e, %Y",
];
/// `stat` and `ls --full-time` put a space before the offset.
const LAYOUT_OF_STAT: &str = "%Y-%m-%d %H:%M:%S%.f %z";
const WEEKDAYS: [&str; 7] = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
/// Other zones' short names mean different things in different places.
const NAMES_OF_UTC: [&str; 2] = ["UTC", "GMT"];
/// As seconds this would be in the year 5138, so a greater number counts smaller units.
const TOO_MANY_SECONDS: f64 = 1e11;

/// Gives seconds since 1970. No zone means UTC.
pub(crate) fn epoch(text: &str) -> Option<f64> {
    let text = trim(text);
    if let Some(time) = compact(text) {
        return seconds_at(time);
    }

    let count = number::parse(text);
    if !count.is_nan() {
        let mut in_each_unit = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| count / unit);
        let seconds = in_each_unit.find(|seconds| seconds.abs() < TOO_MANY_SECONDS);
        return seconds.or(Some(count));
    }

    let rfc2822 = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
    let zoned = text.parse().or_else(|_| rfc2822.parse_timestamp(text));
    let zoned = zoned.or_else(|_| Timestamp::strptime(LAYOUT_OF_STAT, text));
    match zoned {
        Ok(time) => Some(seconds_of(time)),
        Err(_) => seconds_at(civil(text)?),
    }
}

/// NetLogger writes `20000330112320.957943`, and LDAP `20000330112320Z`.
fn compact(text: &str) -> Option<DateTime> {
    let (date, time) = text.trim_end_matches('Z').split_at_checked(8)?;
    let digits = time.bytes().take_while(u8::is_ascii_digit).count();
    if digits != 6 || !date.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    format!("{date}T{time}").parse().ok()
}

fn civil(text: &str) -> Option<DateTime> {
    let after_weekday = WEEKDAYS.iter().find_map(|day| text.strip_prefix(day));
    let words = after_weekday.unwrap_or(text).split_whitespace();
    let words: Vec<&str> = words.filter(|word| !NAMES_OF_UTC.contains(word)).collect();
    let text = words.join(" ");
    if let Ok(time) = text.parse() {
        return Some(time);
    }

    let in_layout = |layout| {
        BrokenDownTime::parse(layout, &text)
            .ok()?
            .to_datetime()
            .ok()
    };
    // `%Y` takes any digits, so it would find the year 4 in `04/03/26`.
    let time = LAYOUTS.into_iter().find_map(in_layout);
    time.filter(|time| time.year() >= 1000)
}

fn seconds_at(time: DateTime) -> Option<f64> {
    Offset::UTC.to_timestamp(time).ok().map(seconds_of)
}

fn seconds_of(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIDNIGHT: f64 = 1_772_582_400.0;
    const TEN: f64 = MIDNIGHT + 36_000.0;

    #[test]
    fn a_time_that_can_mean_one_thing_is_read() {
        for (text, seconds) in [
            ("2026/03/04", MIDNIGHT),
            ("4 Mar 2026", MIDNIGHT),
            ("Mar 4, 2026", MIDNIGHT),
            ("Mar  4 10:00:00 2026 GMT", TEN),
            ("Wed Mar  4 10:00:00 UTC 2026", TEN),
            ("Wed 2026-03-04 10:00:00 UTC", TEN),
            ("2026-03-04 11:00:00.5 +0100", TEN + 0.5),
            ("1772618400", TEN),
            ("1772618400000", TEN),
            ("1772618400000000", TEN),
            ("20260304100000.5", TEN + 0.5),
            ("20260304100000Z", TEN),
        ] {
            assert_eq!(epoch(text), Some(seconds), "{text}");
        }
    }

    #[test]
    fn any_other_is_not_guessed_at() {
        for text in [
            "04.03.2026",
            "03/04/2026",
            "04/03/26",
            "Wed 2026-03-04 10:00:00 CST",
            "Mar  4 10:00:00",
        ] {
            assert_eq!(epoch(text), None, "{text}");
        }
    }
}
