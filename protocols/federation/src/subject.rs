//! Checking the NATS subjects that operators and users give.

use xsieve_broker::{Error, Result};

const MAX_BYTES: usize = 200;

/// Checks a subject to publish on, which has no wildcards.
pub(crate) fn check_subject(subject: &str) -> Result {
    if subject.len() > MAX_BYTES || !subject.split('.').all(is_word) {
        return Err(refusal(subject));
    }
    Ok(())
}

/// Checks a subject to subscribe to, in which any token may be `*` and the last may be `>`.
pub(crate) fn check_subject_pattern(pattern: &str) -> Result {
    let mut tokens = pattern.strip_suffix(".>").unwrap_or(pattern).split('.');
    if pattern.len() > MAX_BYTES || !tokens.all(|token| token == "*" || is_word(token)) {
        return Err(refusal(pattern));
    }
    Ok(())
}

pub(crate) fn has_wildcards(pattern: &str) -> bool {
    pattern.contains(['*', '>'])
}

fn is_word(token: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    !token.is_empty() && token.chars().all(is_allowed)
}

fn refusal(subject: &str) -> Error {
    Error::invalid(format!(
        "{subject:?} is no subject; write words with dots between, such as jobs.failed"
    ))
}
