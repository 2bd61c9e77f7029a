//! A subscription's values as people read them: rounded, and with their units.
//!
//! A rounded number is marked with `≈`. It keeps as many digits as it takes to stay on its side of
//! every threshold, and of the other values beside it, so 5.00004 is never 5 under "above 5".

use std::sync::{Arc, OnceLock};

use xsieve_filter::{Document, Node, Options, XPath};
use xsieve_formats::inspect::{Measure, Notation};

use crate::SubscriptionId;
use crate::catalog::{Catalog, Subscription};
use crate::units::{SIGNIFICANT_DIGITS, Unit};

/// A value whose name ends in one of these words names something, however much it looks like a
/// number.
const NAMING_WORDS: [&str; 10] = [
    "id", "jobid", "pid", "job", "step", "task", "number", "serial", "version", "release",
];
/// More seconds than these are a moment since 1970, and no duration.
const LONGEST_SECONDS: f64 = 1e9;

/// Writes the values of one subscription's alerts.
#[derive(Debug, Default)]
pub struct Figures {
    /// Without it the thresholds are not known.
    subscription: Option<Arc<Subscription>>,
    /// Its view's recipe knows these units, by the names of the values.
    units: Vec<(&'static str, &'static str)>,
    /// They are worked out at first need, as programs' reports have no use for them.
    thresholds: OnceLock<Vec<f64>>,
}

/// A value that measures something.
struct Amount {
    /// It is in bytes or seconds, if the unit is one of those.
    value: f64,
    /// This is the number as the data has it, such as a count of KiB.
    written: f64,
    unit: Unit,
}

/// What the numbers of one line must not be rounded onto or across.
#[derive(Clone, Copy)]
struct Landmarks<'a> {
    thresholds: &'a [f64],
    neighbours: &'a [f64],
}

impl Figures {
    pub fn of(catalog: &Catalog, id: SubscriptionId) -> Self {
        let subscription = catalog.subscriptions.get(&id).cloned();
        let view = subscription
            .as_ref()
            .and_then(|subscription| catalog.views.get(&subscription.policy().view));
        Self {
            units: view.map_or_else(Vec::new, |view| view.spec().units()),
            subscription,
            thresholds: OnceLock::new(),
        }
    }

    /// A pattern's values are sentences about its events.
    pub fn is_of_pattern(&self) -> bool {
        let subscription = self.subscription.as_deref();
        subscription.is_some_and(|subscription| subscription.pattern().is_some())
    }

    /// Writes each of a line's names and values, as in `load ≈ 7.235`. `key` is its record's.
    pub fn write(&self, key: &str, values: &[(&str, &str)]) -> Vec<String> {
        let amounts: Vec<Option<Amount>> = values
            .iter()
            .map(|(name, text)| self.amount(key, name, text))
            .collect();
        let mut neighbours = Vec::new();
        for ((_, text), amount) in values.iter().zip(&amounts) {
            match amount {
                Some(amount) => neighbours.push(amount.value),
                None => neighbours.extend(Notation::read(text).map(|(value, _)| value)),
            }
        }

        let mut phrases = Vec::new();
        for ((name, text), amount) in values.iter().zip(&amounts) {
            let figure = amount.as_ref().and_then(|amount| {
                let landmarks = Landmarks {
                    thresholds: self.thresholds(),
                    neighbours: &neighbours,
                };
                amount.figure(name, landmarks)
            });
            phrases.push(figure.unwrap_or_else(|| format!("{name} = {text}")));
        }
        phrases
    }

    /// Gives `None` for what is best left as it is written.
    fn amount(&self, key: &str, name: &str, text: &str) -> Option<Amount> {
        if names_something(name) || key == text {
            return None;
        }
        if !text.parse().is_ok_and(f64::is_finite) {
            return Amount::with_own_unit(text);
        }
        if let Some((_, unit)) = self.units.iter().find(|(field, _)| *field == name) {
            return Amount::with_unit(&format!("{text} {unit}"));
        }

        let value: f64 = text.parse().ok()?;
        let unit = unit_by_name(key, name, value);
        // A number that has no unit, and is not compared by its size, may well be an id.
        let is_worth_writing = self.compares_sizes() && (is_call(name) || !is_tidy(text));
        if unit == Unit::Unknown && !is_worth_writing {
            return None;
        }
        Some(Amount {
            value,
            written: value,
            unit,
        })
    }

    fn compares_sizes(&self) -> bool {
        let subscription = self.subscription.as_deref();
        subscription.is_some_and(|subscription| subscription.xpath().contains(['<', '>']))
    }

    fn thresholds(&self) -> &[f64] {
        let find = || self.subscription.as_deref().map(thresholds_of);
        self.thresholds.get_or_init(|| find().unwrap_or_default())
    }
}

impl Amount {
    /// Reads a text such as `31457280 KiB`, unless it is short enough already.
    fn with_own_unit(text: &str) -> Option<Self> {
        let (number, _) = number_and_unit(text)?;
        if digits_in(number) <= SIGNIFICANT_DIGITS as usize {
            return None;
        }
        Self::with_unit(text)
    }

    fn with_unit(text: &str) -> Option<Self> {
        let (number, unit) = number_and_unit(text)?;
        let written: f64 = number.parse().ok()?;
        // Other letters are too unsure to convert: `m` may be minutes or metres.
        let is_convertible = unit.ends_with('B') || unit == "s";
        let (value, unit) = match Notation::read(text)? {
            (value, Notation::Measured(measure)) if is_convertible => {
                (value, Unit::Measured(measure))
            }
            (_, Notation::WithUnit(_)) if !is_tidy(number) => (written, Unit::Named(unit.into())),
            _ => return None,
        };
        Some(Self {
            value,
            written,
            unit,
        })
    }

    fn figure(&self, name: &str, landmarks: Landmarks<'_>) -> Option<String> {
        // A threshold is in bytes or seconds, or else in the unit that the data is written in.
        let mut limits = landmarks.thresholds.to_vec();
        if self.value != self.written {
            let scale = self.value / self.written;
            limits.extend(landmarks.thresholds.iter().map(|limit| limit * scale));
        }
        // Two values that each stay on their side of the middle keep their order.
        for &neighbour in landmarks.neighbours {
            if neighbour != self.value {
                limits.push(neighbour.midpoint(self.value));
            }
        }

        let is_faithful = |shown: f64| {
            let has_same_side = |limit| shown.partial_cmp(limit) == self.value.partial_cmp(limit);
            limits.iter().all(has_same_side)
        };
        let unit = self.unit.in_the_manner_of(landmarks.thresholds);
        let (text, shown) = unit.write_faithfully(self.value, is_faithful)?;

        // A function of time has been rounded already, perhaps onto its threshold.
        let may_be_rounded = is_function_of_time(name) && shown != 0.0 && limits.contains(&shown);
        let sign = if shown != self.value || may_be_rounded {
            '≈'
        } else {
            '='
        };
        Some(format!("{name} {sign} {text}"))
    }
}

fn number_and_unit(text: &str) -> Option<(&str, &str)> {
    match text.strip_suffix('%') {
        Some(number) => Some((number.trim_end(), "%")),
        None => text.split_once(' '),
    }
}

fn digits_in(number: &str) -> usize {
    number.bytes().filter(u8::is_ascii_digit).count()
}

/// A whole number may be an id, and a short one such as `1.10` would only lose by being rewritten.
fn is_tidy(number: &str) -> bool {
    if let Some((mantissa, _)) = number.split_once(['e', 'E']) {
        // Programs write one digit before the point, whereas `4711e3` is some hash.
        let whole = mantissa.split('.').next().unwrap_or_default();
        return digits_in(whole) != 1;
    }
    !number.contains('.') || digits_in(number) <= SIGNIFICANT_DIGITS as usize
}

fn names_something(name: &str) -> bool {
    let last_word = name.rsplit(['_', '-', ' ', '.']).next().unwrap_or(name);
    let is_last = |word: &&str| last_word.eq_ignore_ascii_case(word);
    NAMING_WORDS.iter().any(is_last) || name.ends_with("Id") || name.ends_with("ID")
}

fn is_call(name: &str) -> bool {
    name.ends_with(')')
}

fn is_function_of_time(name: &str) -> bool {
    is_call(name) && !name.starts_with("count(") && !name.starts_with("sum(")
}

fn unit_by_name(key: &str, name: &str, value: f64) -> Unit {
    // A Prometheus series has its metric's name in its key, and calls its number only `value`.
    let label = match name {
        "value" => key.split('{').next().unwrap_or(key),
        _ => name,
    };
    let is_duration = label.ends_with("_seconds") || label.starts_with("time-until(");
    if is_duration && value.abs() < LONGEST_SECONDS {
        return Unit::Measured(Measure::Seconds);
    }
    Unit::of_field(label, &Notation::Plain, None)
}

/// The constants by which a subscription's alerts open, end, or get their severity.
fn thresholds_of(subscription: &Subscription) -> Vec<f64> {
    let policy = subscription.policy();
    let options = subscription.to_spec().options(&Options::new());
    let main = XPath::with_options(subscription.xpath(), &options.functions_of_time(true));
    let expressions = [
        main.as_ref().ok(),
        policy.clear.as_deref(),
        policy.critical_when.as_deref(),
        policy.severity.as_ref().and_then(|rule| rule.expression()),
    ];
    let thresholds = expressions
        .into_iter()
        .flatten()
        .flat_map(XPath::thresholds);
    thresholds
        .filter_map(|threshold| value_of_constant(&threshold.level))
        .collect()
}

fn value_of_constant(constant: &str) -> Option<f64> {
    let anywhere = Document::parse("<a/>").ok()?;
    let xpath = XPath::new(constant).ok()?;
    xpath.on(&anywhere).number(Node::ROOT).ok()
}
