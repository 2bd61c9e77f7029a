//! The pictures of `format-number()`, such as `#,##0.0` and `0%`: those of XSLT 1.0, without a
//! second picture for negative numbers.

use crate::number;

/// A double has nothing more to show.
const MOST_DECIMALS: usize = 20;

pub(super) struct Picture<'a> {
    prefix: &'a str,
    /// This is what stands before the point.
    integer: &'a str,
    fraction: &'a str,
    suffix: &'a str,
}

fn is_digit_sign(c: char) -> bool {
    matches!(c, '0' | '#')
}

impl<'a> Picture<'a> {
    /// Any text is a picture. One without digits is put before a whole number.
    pub fn read(text: &'a str) -> Self {
        let first_digit = text.find(is_digit_sign).unwrap_or(text.len());
        let before = &text[..first_digit];
        let prefix = before.strip_suffix('.').unwrap_or(before);

        let rest = &text[prefix.len()..];
        let is_of_number = |c| is_digit_sign(c) || matches!(c, ',' | '.');
        let run = &rest[..rest.len() - rest.trim_start_matches(is_of_number).len()];
        let digits = run.trim_end_matches([',', '.']);
        let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Self {
            prefix,
            integer,
            fraction,
            suffix: &rest[digits.len()..],
        }
    }

    pub fn format(&self, number: f64) -> String {
        let Self { prefix, suffix, .. } = self;
        let is_percentage = prefix.contains('%') || suffix.contains('%');
        let scaled = if is_percentage {
            number * 100.0
        } else {
            number
        };
        if !scaled.is_finite() {
            return number::format(scaled);
        }

        let digits = self.digits(scaled.abs());
        let is_zero = !digits.contains(|c| matches!(c, '1'..='9'));
        let sign = if scaled < 0.0 && !is_zero { "-" } else { "" };
        format!("{sign}{prefix}{digits}{suffix}")
    }

    fn digits(&self, magnitude: f64) -> String {
        let decimals = self
            .fraction
            .matches(is_digit_sign)
            .count()
            .min(MOST_DECIMALS);
        let rounded = format!("{magnitude:.decimals$}");
        let (integer, fraction) = rounded.split_once('.').unwrap_or((&rounded, ""));

        let needed = fraction.trim_end_matches('0').len();
        let required = self.fraction.matches('0').count().min(decimals);
        let fraction = &fraction[..needed.max(required)];

        let padding = self
            .integer
            .matches('0')
            .count()
            .saturating_sub(integer.len());
        let mut digits = self.grouped(&("0".repeat(padding) + integer));
        if !fraction.is_empty() {
            digits.push('.');
            digits.push_str(fraction);
        }
        digits
    }

    fn grouped(&self, integer: &str) -> String {
        let group = match self.integer.rsplit_once(',') {
            Some((_, last_group)) if !last_group.is_empty() => last_group.len(),
            _ => return integer.into(),
        };
        let mut grouped = String::new();
        for (place, digit) in integer.char_indices() {
            if place > 0 && (integer.len() - place).is_multiple_of(group) {
                grouped.push(',');
            }
            grouped.push(digit);
        }
        grouped
    }
}
