//! Conversions between text and XPath numbers.

use crate::xml::chars::trim;

const POWERS_OF_TEN: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// XPath's `number()`, with exponents and infinities. Anything else, `inf` and `0x10` included, is
/// NaN.
#[inline]
pub(crate) fn parse(text: &str) -> f64 {
    if let Some(number) = short_decimal(text.as_bytes()) {
        return number;
    }

    let text = trim(text);
    if prefix_len(text) == text.len() {
        text.parse().unwrap_or(f64::NAN)
    } else {
        infinity(text).unwrap_or(f64::NAN)
    }
}

/// Only Prometheus's spelling counts, because with its sign it cannot be taken for a word.
fn infinity(text: &str) -> Option<f64> {
    match text {
        "+Inf" => Some(f64::INFINITY),
        "-Inf" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

/// Up to 15 digits and a power of ten are exact as doubles, so one division rounds correctly.
#[inline]
fn short_decimal(bytes: &[u8]) -> Option<f64> {
    if bytes.len() > 15 {
        return None;
    }

    let mut digits = 0_i64;
    let mut point = None;
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }

    let has_digits = bytes.len() > usize::from(point.is_some());
    if !has_digits {
        return None;
    }
    let decimals = point.map_or(0, |at| bytes.len() - at - 1);
    Some(digits as f64 / POWERS_OF_TEN[decimals])
}

/// The number that `text` starts with: 40 for `40 C`.
pub(crate) fn leading(text: &str) -> f64 {
    let text = trim(text);
    if let Some(infinity) = infinity(text) {
        return infinity;
    }
    let text = text.strip_prefix('+').unwrap_or(text);
    text[..prefix_len(text)].parse().unwrap_or(f64::NAN)
}

/// The length of the longest number at the start of `text`.
pub(crate) fn prefix_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let end_of_digits = |start: usize| {
        let rest = bytes.iter().skip(start);
        start + rest.take_while(|byte| byte.is_ascii_digit()).count()
    };

    let start = usize::from(bytes.first() == Some(&b'-'));
    let integer_end = end_of_digits(start);
    let mut end = integer_end;
    if bytes.get(integer_end) == Some(&b'.') {
        end = end_of_digits(integer_end + 1);
    }
    let has_digits = integer_end > start || end > start + 1;
    if !has_digits {
        return 0;
    }

    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let has_sign = matches!(bytes.get(end + 1), Some(b'+' | b'-'));
        let exponent_start = end + 1 + usize::from(has_sign);
        let exponent_end = end_of_digits(exponent_start);
        if exponent_end > exponent_start {
            end = exponent_end;
        }
    }
    end
}

/// XPath's `string()` of a number: never an exponent, and the fewest digits that read back the
/// same.
pub(crate) fn format(number: f64) -> String {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        0.0 => "0".into(),
        _ => number.to_string(),
    }
}

/// A computed value for people: a whole number, or else four significant digits. It can be read
/// back as a number, even if it is infinite.
pub(crate) fn rounded(number: f64) -> String {
    match number {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ if number.abs() >= 1000.0 => format(number.round()),
        _ => format(parse(&format!("{number:.3e}"))),
    }
}

/// XPath's `round()`: halves go up, and the sign of zero is kept.
pub(crate) fn round(number: f64) -> f64 {
    let floor = number.floor();
    if number - floor >= 0.5 {
        (floor + 1.0).copysign(number)
    } else {
        floor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_route_rounds_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let integer = random.u32(..100_000);
            let fraction = random.u32(..1_000_000_000);
            let text = format!("{integer}.{fraction:03}");
            assert_eq!(parse(&text), text.parse::<f64>().unwrap(), "{text}");
        }
    }

    #[test]
    fn only_decimal_numbers_are_numbers() {
        for text in [
            "", ".", "-", "inf", "NaN", "0x10", "N/A", "1e", "+5", "1 2", "1,5", "1..2",
        ] {
            assert!(parse(text).is_nan(), "{text}");
        }
        for (text, number) in [
            (" 14 ", 14.0),
            ("2.9135E-02", 0.029135),
            ("-.5", -0.5),
            ("5.", 5.0),
        ] {
            assert_eq!(parse(text), number);
        }
    }
}
