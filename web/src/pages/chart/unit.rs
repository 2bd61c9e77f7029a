//! Writing an amount for people: `1,250 MB`, `3.5 GiB`, `90 min`.

use xsieve_formats::inspect::{Measure, Notation};

const SIGNIFICANT_DIGITS: i32 = 4;
/// More than these are noise, so such a number is written with an exponent.
const MOST_DIGITS: i32 = 15;

const KIB: f64 = 1024.0;
const BYTES: [(f64, &str); 6] = [
    (1.0, "B"),
    (KIB, "KiB"),
    (KIB * KIB, "MiB"),
    (KIB * KIB * KIB, "GiB"),
    (KIB * KIB * KIB * KIB, "TiB"),
    (KIB * KIB * KIB * KIB * KIB, "PiB"),
];
const SECONDS: [(f64, &str); 4] = [(1.0, "s"), (60.0, "min"), (3600.0, "h"), (86_400.0, "d")];

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::pages) enum Unit {
    #[default]
    Unknown,
    Named(String),
    Measured(Measure),
}

/// A unit of one size, such as the GiB among bytes.
#[derive(Clone, Copy)]
pub(super) struct Multiple<'a> {
    pub size: f64,
    name: &'a str,
}

impl Unit {
    /// `stated` is the unit that the data gives beside the value.
    pub fn of_field(label: &str, notation: &Notation, stated: Option<&str>) -> Self {
        match (notation, stated) {
            (Notation::Measured(measure), _) => Self::Measured(*measure),
            (Notation::WithUnit(name), _) => Self::Named(name.clone()),
            (Notation::Plain, Some("B" | "bytes")) => Self::Measured(Measure::Bytes),
            (Notation::Plain, Some(name)) => Self::Named(name.into()),
            // Prometheus's metrics end with their units.
            (Notation::Plain, None) if label.ends_with("_bytes") => Self::Measured(Measure::Bytes),
            (Notation::Plain, None) if label.ends_with("_percent") => Self::Named("%".into()),
            (Notation::Plain, None) => Self::Unknown,
        }
    }

    /// What follows the number that a text starts with.
    pub fn written_in(text: &str) -> Self {
        let is_of_number =
            |character: char| character.is_ascii_digit() || " .-".contains(character);
        Self::Named(text.trim_start_matches(is_of_number).trim().into())
    }

    /// The largest multiple of which an amount has at least two.
    pub(super) fn multiple_for(&self, amount: f64) -> Multiple<'_> {
        let multiples: &[(f64, &str)] = match self {
            Self::Unknown => &[(1.0, "")],
            Self::Named(name) => return Multiple { size: 1.0, name },
            Self::Measured(Measure::Bytes) => &BYTES,
            Self::Measured(Measure::Seconds) => &SECONDS,
        };
        let fitting = multiples
            .iter()
            .rfind(|(size, _)| amount.abs() >= 2.0 * size);
        let (size, name) = *fitting.unwrap_or(&multiples[0]);
        Multiple { size, name }
    }

    pub(super) fn write(&self, amount: f64) -> String {
        let multiple = self.multiple_for(amount);
        let count = amount / multiple.size;
        multiple.write(count, SIGNIFICANT_DIGITS - 1 - exponent_of(count))
    }
}

impl Multiple<'_> {
    /// Zeros at the end of the decimals are left out.
    pub fn write(self, count: f64, decimals: i32) -> String {
        let number = write_number(count, decimals);
        match self.name {
            "" => number,
            "%" => format!("{number}%"),
            name => format!("{number} {name}"),
        }
    }
}

/// The power of ten of a number's first digit.
pub(super) fn exponent_of(number: f64) -> i32 {
    if number == 0.0 {
        return 0;
    }
    number.abs().log10().floor() as i32
}

fn write_number(number: f64, decimals: i32) -> String {
    if exponent_of(number).abs() >= MOST_DIGITS {
        return format!("{number:.3e}");
    }
    let decimals = decimals.clamp(0, MOST_DIGITS) as usize;
    let digits = format!("{:.decimals$}", number.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let fraction = fraction.trim_end_matches('0');

    let mut text = String::new();
    if number < 0.0 {
        text.push('-');
    }
    for (place, digit) in whole.chars().enumerate() {
        if place > 0 && (whole.len() - place) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    if !fraction.is_empty() {
        text.push('.');
        text.push_str(fraction);
    }
    text
}
