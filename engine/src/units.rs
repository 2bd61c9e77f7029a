//! Writing an amount for people: `1,250 MB`, `3.5 GiB`, `90 min`.

use xsieve_formats::inspect::{Measure, Notation};

pub(crate) const SIGNIFICANT_DIGITS: i32 = 4;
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
const DECIMAL_BYTES: [(f64, &str); 6] = [
    (1.0, "B"),
    (1e3, "kB"),
    (1e6, "MB"),
    (1e9, "GB"),
    (1e12, "TB"),
    (1e15, "PB"),
];
const SECONDS: [(f64, &str); 4] = [(1.0, "s"), (60.0, "min"), (3600.0, "h"), (86_400.0, "d")];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Unknown,
    Named(String),
    Measured(Measure),
    /// These are bytes in multiples of 1,000.
    DecimalBytes,
}

/// A unit of one size, such as the GiB among bytes.
#[derive(Clone, Copy)]
pub struct Multiple<'a> {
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
    pub fn multiple_for(&self, amount: f64) -> Multiple<'_> {
        let multiples: &[(f64, &str)] = match self {
            Self::Unknown => &[(1.0, "")],
            Self::Named(name) => return Multiple { size: 1.0, name },
            Self::Measured(Measure::Bytes) => &BYTES,
            Self::Measured(Measure::Seconds) => &SECONDS,
            Self::DecimalBytes => &DECIMAL_BYTES,
        };
        let fitting = multiples
            .iter()
            .rfind(|(size, _)| amount.abs() >= 2.0 * size);
        let (size, name) = *fitting.unwrap_or(&multiples[0]);
        Multiple { size, name }
    }

    pub fn write(&self, amount: f64) -> String {
        let multiple = self.multiple_for(amount);
        let count = amount / multiple.size;
        multiple.write(count, usual_decimals(count))
    }

    /// Sizes are counted as their thresholds are, or 47 GiB would seem to be less than "50 GB".
    pub(crate) fn in_the_manner_of(&self, thresholds: &[f64]) -> Self {
        let is_decimal = |&threshold: &f64| threshold > 0.0 && threshold % 1e6 == 0.0;
        if *self == Self::Measured(Measure::Bytes) && thresholds.iter().any(is_decimal) {
            return Self::DecimalBytes;
        }
        self.clone()
    }

    /// Adds decimals until the amount that is shown is faithful, and gives that beside its text.
    /// There is none if it would take more digits than people read.
    pub(crate) fn write_faithfully(
        &self,
        amount: f64,
        is_faithful: impl Fn(f64) -> bool,
    ) -> Option<(String, f64)> {
        let multiple = self.multiple_for(amount);
        let count = amount / multiple.size;
        if !count.is_finite() || exponent_of(count).abs() >= MOST_DIGITS {
            return None;
        }
        for decimals in usual_decimals(count).max(0)..=MOST_DIGITS {
            let rounded: f64 = format!("{count:.0$}", decimals as usize).parse().ok()?;
            // The division has its own error, which must not make an exact amount seem rounded.
            let shown = if rounded == count {
                amount
            } else {
                rounded * multiple.size
            };
            if is_faithful(shown) {
                return Some((multiple.write(count, decimals), shown));
            }
        }
        None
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
pub fn exponent_of(number: f64) -> i32 {
    if number == 0.0 {
        return 0;
    }
    number.abs().log10().floor() as i32
}

fn usual_decimals(number: f64) -> i32 {
    SIGNIFICANT_DIGITS - 1 - exponent_of(number)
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
