//! How one value writes its number, and the XPath that reads it.

use super::Measure;

const LONGEST_UNIT: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Notation {
    Plain,
    /// The number is followed by this unit, as in `40 C`.
    WithUnit(String),
    /// It is a size or a duration, whose unit may differ from one value to the next.
    Measured(Measure),
}

impl Notation {
    /// Reads a text's number, in bytes or seconds if it has a measure.
    pub fn read(text: &str) -> Option<(f64, Self)> {
        let text = text.trim();
        if !text.starts_with(|first: char| first.is_ascii_digit() || "-.".contains(first)) {
            return None;
        }
        if let Ok(number) = text.parse::<f64>() {
            return number.is_finite().then_some((number, Self::Plain));
        }

        // `5m` is more likely minutes, and `5M` mebibytes.
        let measures = if text.contains(char::is_uppercase) {
            [Measure::Bytes, Measure::Seconds]
        } else {
            [Measure::Seconds, Measure::Bytes]
        };
        for measure in measures {
            if let Some(number) = measure.read(text) {
                return Some((number, Self::Measured(measure)));
            }
        }

        let unit_start = text.find(|c: char| !c.is_ascii_digit() && !".-".contains(c))?;
        let (digits, unit) = text.split_at(unit_start);
        if unit.len() > LONGEST_UNIT || unit.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        Some((digits.parse().ok()?, Self::WithUnit(unit.trim().into())))
    }

    /// The expression that gives the number at a path.
    pub fn number_at(&self, path: &str) -> String {
        match self {
            Self::Plain => path.into(),
            Self::WithUnit(_) => format!("leading-number({path})"),
            Self::Measured(measure) => measure.call(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_shows_how_its_number_is_written() {
        let bytes = Notation::Measured(Measure::Bytes);
        let seconds = Notation::Measured(Measure::Seconds);
        let celsius = Notation::WithUnit("C".into());
        assert_eq!(Notation::read(" -7.5"), Some((-7.5, Notation::Plain)));
        assert_eq!(Notation::read("40 C"), Some((40.0, celsius)));
        assert_eq!(Notation::read("5M"), Some((5_242_880.0, bytes)));
        assert_eq!(Notation::read("5m"), Some((300.0, seconds)));
        for text in ["", "-", "N/A", "-inf", "10.0.0.1", "2026-01-02"] {
            assert_eq!(Notation::read(text), None, "{text}");
        }
    }
}
