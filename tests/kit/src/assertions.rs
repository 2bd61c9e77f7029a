//! Assertions on text, which show the whole text when they fail.

use std::fmt::Display;

#[track_caller]
pub fn assert_contains(text: impl Display, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

#[track_caller]
pub fn assert_starts_with(text: impl Display, start: &str) {
    let text = text.to_string();
    assert!(text.starts_with(start), "{start:?} does not start: {text}");
}
