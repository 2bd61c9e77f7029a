//! Why an expression was refused, or its evaluation given up.

use std::fmt;

/// An expression that is not XPath 1.0, or that exceeds a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct XPathError {
    column: usize,
    cause: String,
}

impl XPathError {
    pub(crate) fn new(source: &str, offset: usize, cause: impl Into<String>) -> Self {
        let before = &source[..source.floor_char_boundary(offset)];
        Self {
            column: before.chars().count() + 1,
            cause: cause.into(),
        }
    }

    /// Where the fault is, in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong and, where it can be guessed, the fix.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for XPathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}: {}", self.column, self.cause)
    }
}

impl std::error::Error for XPathError {}

/// An expression needed more steps on a document than [`Options::budget`](crate::Options::budget)
/// allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverBudget;

impl fmt::Display for OverBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the expression exceeds its step budget on this document")
    }
}

impl std::error::Error for OverBudget {}

/// A candidate that scores below this is not suggested.
const MIN_SCORE: f64 = 0.6;

/// The candidate that `word` is most likely a misspelling or a part of.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let similarity = strsim::normalized_damerau_levenshtein(&word, &candidate);
        if word.len() > 2 && candidate.contains(&word) {
            MIN_SCORE + 0.4 * similarity
        } else {
            similarity
        }
    };

    // Of candidates with the same score, the first in the alphabet wins.
    let (_, best) = candidates
        .into_iter()
        .map(|candidate| (score(candidate), candidate))
        .filter(|(score, _)| *score >= MIN_SCORE)
        .max_by(|(a_score, a), (b_score, b)| a_score.total_cmp(b_score).then(b.cmp(a)))?;
    Some(best)
}
