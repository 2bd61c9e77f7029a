//! Sizes and durations written for people, in forms that `bytes()` and `seconds()` read back.

const BYTE_UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const TIME_UNITS: [(u64, &str); 4] = [(86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];

/// Writes `512 B`, `1.5 GiB` or `120 GiB`.
pub(super) fn bytes(size: f64) -> String {
    if let Some(text) = without_a_size(size) {
        return text;
    }

    let mut amount = size.abs();
    let mut unit = 0;
    while amount.round() >= 1024.0 && unit + 1 < BYTE_UNITS.len() {
        amount /= 1024.0;
        unit += 1;
    }

    let has_a_decimal = unit > 0 && amount < 100.0;
    let rounded = if has_a_decimal {
        (10.0 * amount).round() / 10.0
    } else {
        amount.round()
    };
    format!("{}{rounded} {}", sign_of(size), BYTE_UNITS[unit])
}

/// Writes `45s`, `1h 30m` or `2d`: the largest unit, and the next unless that has nothing.
pub(super) fn seconds(duration: f64) -> String {
    if let Some(text) = without_a_size(duration) {
        return text;
    }

    let mut rest = duration.abs().round() as u64;
    let Some(largest) = TIME_UNITS.iter().position(|&(length, _)| rest >= length) else {
        return "0s".into();
    };

    let mut parts = Vec::new();
    for (length, symbol) in TIME_UNITS.into_iter().skip(largest).take(2) {
        if rest >= length {
            parts.push(format!("{}{symbol}", rest / length));
        }
        rest %= length;
    }
    format!("{}{}", sign_of(duration), parts.join(" "))
}

fn without_a_size(number: f64) -> Option<String> {
    match number {
        f64::INFINITY => Some("unlimited".into()),
        _ if number.is_finite() => None,
        _ => Some("NaN".into()),
    }
}

fn sign_of(number: f64) -> &'static str {
    if number <= -0.5 { "-" } else { "" }
}

#[cfg(test)]
mod tests {
    use crate::{Document, Node, XPath};

    fn text_of(expression: &str) -> String {
        let doc = Document::parse("<job state='done'/>").unwrap();
        let xpath = XPath::new(expression).unwrap();
        xpath.on(&doc).string(Node::ROOT).unwrap()
    }

    #[test]
    fn a_size_gets_the_unit_that_keeps_it_short() {
        for (size, expected) in [
            ("0", "0 B"),
            ("1023", "1023 B"),
            ("1536", "1.5 KiB"),
            ("1048575", "1 MiB"),
            ("-2048", "-2 KiB"),
            ("bytes('120.4G')", "120 GiB"),
            ("bytes('unlimited')", "unlimited"),
            ("/job/@absent", "NaN"),
        ] {
            assert_eq!(text_of(&format!("format-bytes({size})")), expected);
        }
    }

    #[test]
    fn a_duration_has_two_units_at_most() {
        for (duration, expected) in [
            ("0.2", "0s"),
            ("59.6", "1m"),
            ("5400", "1h 30m"),
            ("3605", "1h"),
            ("-90", "-1m 30s"),
            ("seconds('2-04:10:00')", "2d 4h"),
            ("/job/@state", "NaN"),
        ] {
            assert_eq!(text_of(&format!("format-seconds({duration})")), expected);
        }
    }

    #[test]
    fn a_test_chooses_between_two_texts() {
        assert_eq!(text_of("if(/job/@state, /job/@state, 'none')"), "done");
        assert_eq!(text_of("if(/job/@absent, 1, 2 + 3)"), "5");
    }
}
