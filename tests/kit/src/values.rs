//! Values of the model, written as a user of the API would write them.

use serde::de::DeserializeOwned;
use serde_json::Value;
use xsieve_engine::{Span, Time, from_json};

/// Reads the body of a request.
#[track_caller]
pub fn spec<T: DeserializeOwned>(value: Value) -> T {
    from_json(value).unwrap()
}

/// Reads a duration such as `90m`.
#[track_caller]
pub fn span(text: &str) -> Span {
    text.parse().unwrap()
}

/// Reads a timestamp such as `2026-01-05T12:00:00Z`.
#[track_caller]
pub fn time(text: &str) -> Time {
    spec(text.into())
}
