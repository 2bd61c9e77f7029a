//! Sizes and durations, as tools print them.

use jiff::{Span, SpanRelativeTo, Unit};

use crate::number;
use crate::xml::chars::trim;

/// Each of these is a thousand, or 1,024, times the one before.
const PREFIXES: &str = "kmgtpe";
/// Batch systems write these where there is no limit.
const WORDS_FOR_NO_LIMIT: [&str; 2] = ["infinite", "unlimited"];

/// Reads `900M`, `64gb` or `2.0 TiB`. A bare number is bytes.
pub(crate) fn bytes(text: &str) -> Option<f64> {
    let text = trim(text);
    if let Some(number) = number_or_no_limit(text) {
        return Some(number);
    }
    let unit_start = text.find(char::is_alphabetic)?;
    let (amount, unit) = text.split_at(unit_start);
    Some(decimal(amount.trim_end())? * bytes_in(unit)?)
}

/// The size of a unit. Tools that print `M` or `mb` mean 1,024 squared, so only `MB` is a million.
fn bytes_in(unit: &str) -> Option<f64> {
    let lower_case = unit.to_ascii_lowercase();
    if matches!(lower_case.as_str(), "b" | "byte" | "bytes") {
        return Some(1.0);
    }

    let (prefix, ending) = lower_case.split_at_checked(1)?;
    let power = PREFIXES.find(prefix)? as i32 + 1;
    let base: f64 = match ending {
        "b" if unit.ends_with('B') => 1000.0,
        // `Mb` is megabits.
        "b" if unit != lower_case => return None,
        "" | "b" | "i" | "ib" => 1024.0,
        _ => return None,
    };
    Some(base.powi(power))
}

/// `df -h` writes `1,5G` in many locales. Before three digits a comma may part thousands instead.
fn decimal(amount: &str) -> Option<f64> {
    match amount.split_once(',') {
        Some((whole, fraction)) if fraction.len() < 3 => known(&format!("{whole}.{fraction}")),
        Some(_) => None,
        None => known(amount),
    }
}

/// Reads `2-04:00:00`, `1h30m` or `PT90M`. A bare number is seconds.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    let text = trim(text);
    if let Some(number) = number_or_no_limit(text) {
        return Some(number);
    }
    if text.contains(':') {
        return clock_seconds(text);
    }
    let span: Span = text.parse().ok()?;
    span.total((Unit::Second, SpanRelativeTo::days_are_24_hours()))
        .ok()
}

/// As in Slurm, two parts are minutes and seconds, unless days stand before them.
fn clock_seconds(text: &str) -> Option<f64> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(whole(days)?), clock),
        None => (None, text),
    };
    let parts: Vec<&str> = clock.split(':').collect();
    let seconds = match parts[..] {
        [hours, minutes, seconds] => {
            3600.0 * whole(hours)? + 60.0 * sixtieths(minutes)? + sixtieths(seconds)?
        }
        [hours, minutes] if days.is_some() => 3600.0 * whole(hours)? + 60.0 * sixtieths(minutes)?,
        [minutes, seconds] => 60.0 * whole(minutes)? + sixtieths(seconds)?,
        _ => return None,
    };
    Some(86_400.0 * days.unwrap_or_default() + seconds)
}

fn whole(digits: &str) -> Option<f64> {
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    known(digits)
}

/// Minutes and seconds have two digits, which tells a time from an exit code such as `1:0`.
fn sixtieths(text: &str) -> Option<f64> {
    let (digits, fraction) = text.split_once('.').unwrap_or((text, "0"));
    whole(fraction)?;
    if digits.len() != 2 || whole(digits)? >= 60.0 {
        return None;
    }
    known(text)
}

fn number_or_no_limit(text: &str) -> Option<f64> {
    let is_the_text = |word: &&str| word.eq_ignore_ascii_case(text);
    if WORDS_FOR_NO_LIMIT.iter().any(is_the_text) {
        return Some(f64::INFINITY);
    }
    known(text)
}

fn known(text: &str) -> Option<f64> {
    Some(number::parse(text)).filter(|number| !number.is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = 1024.0 * 1024.0;

    #[test]
    fn sizes_are_read_as_their_tools_mean_them() {
        for (text, size) in [
            ("900M", 900.0 * MIB),
            ("64gb", 65_536.0 * MIB),
            ("2.0 TiB", 2.0 * MIB * MIB),
            ("512Mi", 512.0 * MIB),
            ("1,5G", 1536.0 * MIB),
            (" 50 GB ", 50e9),
            ("3kB", 3000.0),
            ("12 bytes", 12.0),
            ("1e3", 1000.0),
            ("UNLIMITED", f64::INFINITY),
        ] {
            assert_eq!(bytes(text), Some(size), "{text}");
        }
        for text in ["", "G", "-", "40 C", "1,024 KB", "100 Mb", "5 é", "1G2"] {
            assert_eq!(bytes(text), None, "{text}");
        }
    }

    #[test]
    fn durations_are_read_as_their_tools_mean_them() {
        for (text, duration) in [
            ("2-04:00:00", 187_200.0),
            ("2-04:30", 189_000.0),
            ("168:00:00", 604_800.0),
            ("5:07.25", 307.25),
            ("1h30m", 5400.0),
            ("1h 30min", 5400.0),
            ("2 days", 172_800.0),
            ("250ms", 0.25),
            ("PT90M", 5400.0),
            ("90", 90.0),
            ("infinite", f64::INFINITY),
        ] {
            assert_eq!(seconds(text), Some(duration), "{text}");
        }
        for text in ["", "1:0", "1:61", "900M", "1 month", "2026-03-04", ":00"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn any_amount_that_is_written_is_read_back() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..5000 {
            let days = random.u32(..1000);
            let hours = random.u32(..24);
            let minutes = random.u32(..60);
            let total = Some(f64::from(86_400 * days + 3600 * hours + 60 * minutes));
            assert_eq!(
                seconds(&format!("{days}-{hours:02}:{minutes:02}:00")),
                total
            );
            assert_eq!(seconds(&format!("{days}d{hours}h{minutes}m")), total);

            let power = random.usize(..PREFIXES.len());
            let prefix = PREFIXES[power..=power].to_uppercase();
            let size = f64::from(days) * 1024_f64.powi(power as i32 + 1);
            assert_eq!(bytes(&format!("{days}{prefix}")), Some(size));
            assert_eq!(bytes(&format!("{days} {prefix}iB")), Some(size));
        }
    }
}
