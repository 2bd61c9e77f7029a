//! The sentences that stand for the commonest expressions of patterns.

use serde::Serialize;
use xsieve_broker::{Error, Span};

use crate::pages::form::{Form, non_blank};

/// This stands for a sentence's time in its shape. The space keeps it from matching `NOT`.
const TIME: &str = " T";
/// This stands for a sentence's count.
const TIMES: &str = "(N,";
pub(super) const DEFAULT_SHAPE: &str = "SEQ(first, second)";

/// Each sentence's shape, which is its expression with `T` for its time and `N` for its count,
/// and its words.
pub(super) const SENTENCES: [(&str, &str); 7] = [
    (DEFAULT_SHAPE, "the first happens, and then the second"),
    (
        "NOT(second)[first, PLUS(first, T)]",
        "the first happens, and the second does not follow in time",
    ),
    ("AND(first, second)", "both happen, in either order"),
    ("OR(first, second)", "either happens"),
    (
        "P(first, T, second)",
        "the first has happened, again and again until the second does",
    ),
    ("COUNT(N, first)", "the first happens several times"),
    ("", "my own expression is met"),
];

/// A pattern's expression, as the form's fields show it.
#[derive(Default, Serialize)]
pub(super) struct ExpressionFields {
    /// The sentence's shape. It is empty for an expression of one's own.
    shape: String,
    time: String,
    times: String,
    own_expression: String,
}

impl ExpressionFields {
    pub fn of_expression(expression: &str) -> Self {
        for (shape, _) in SENTENCES {
            if let Some(time) = time_in(expression, shape) {
                return Self {
                    shape: shape.into(),
                    time: time.into(),
                    ..Self::default()
                };
            }
            if let Some(times) = times_in(expression, shape) {
                return Self {
                    shape: shape.into(),
                    times: times.into(),
                    ..Self::default()
                };
            }
        }
        Self {
            own_expression: expression.into(),
            ..Self::default()
        }
    }

    pub fn of_form(form: &Form) -> Self {
        Self {
            shape: form.text("shape").into(),
            time: form.text("time").into(),
            times: form.text("times").into(),
            own_expression: form.text("detect").into(),
        }
    }

    pub fn expression(&self) -> String {
        // In an expression, a time is one word.
        let time = match self.time.trim().parse::<Span>() {
            Ok(span) if self.time.trim().contains(' ') => span.to_string(),
            _ => self.time.trim().into(),
        };
        match non_blank(&self.shape) {
            Some(shape) => shape
                .replace(TIME, &format!(" {time}"))
                .replace(TIMES, &format!("({},", self.times.trim())),
            None => self.own_expression.clone(),
        }
    }
}

/// The time with which a shape gives back the very text of an expression. It is empty if the shape
/// has no time, and `None` if the expression has another shape.
fn time_in<'e>(expression: &'e str, shape: &str) -> Option<&'e str> {
    let Some((before, after)) = shape.split_once(TIME) else {
        return (shape == expression).then_some("");
    };
    let time = expression
        .strip_prefix(before)?
        .strip_prefix(' ')?
        .strip_suffix(after)?;
    let is_only_a_time = time == time.trim() && time.parse::<Span>().is_ok();
    is_only_a_time.then_some(time)
}

/// The count with which a shape gives back the very text of an expression.
fn times_in<'e>(expression: &'e str, shape: &str) -> Option<&'e str> {
    let (before, after) = shape.split_once(TIMES)?;
    let inside = expression.strip_prefix(before)?.strip_suffix(after)?;
    let times = inside.strip_prefix('(')?.strip_suffix(',')?;
    times.parse::<usize>().is_ok().then_some(times)
}

/// An expression as the sentence that it was made from, if any gives it.
pub(in crate::pages) fn in_words(expression: &str) -> Option<String> {
    let fields = ExpressionFields::of_expression(expression);
    let shape = non_blank(&fields.shape)?;
    let (_, words) = SENTENCES.into_iter().find(|(known, _)| *known == shape)?;
    let words = words
        .replace("in time", &format!("within {}", fields.time))
        .replace("again and again", &format!("every {}", fields.time))
        .replace("several times", &format!("{} times", fields.times));
    Some(words)
}

/// Refuses a sentence that lacks its time or count, and what was typed but would have no effect.
pub(super) fn check_fields(form: &Form) -> Result<(), Error> {
    let shape = form.text("shape");
    let fields = [
        (
            "time",
            shape.contains(TIME),
            "a time of at least 1s, such as 2h",
        ),
        ("times", shape.contains(TIMES), "a number, such as 5"),
        (
            "detect",
            shape.is_empty(),
            "one, such as SEQ(first, second)",
        ),
    ];
    for (field, is_used, example) in fields {
        let cause = match (is_used, form.has(field)) {
            (true, false) => format!("this sentence needs {example}"),
            (false, true) => "this sentence does not use it; empty it, or choose another".into(),
            _ => continue,
        };
        return Err(Error::invalid_field(field, cause));
    }

    let time = form.filled("time").map(str::parse::<Span>).transpose();
    time.map_err(|cause| Error::invalid_field("time", cause))?;
    let times = form.filled("times").map(str::parse::<usize>).transpose();
    times.map_err(|_| Error::invalid_field("times", "write a whole number, such as 5"))?;
    Ok(())
}
