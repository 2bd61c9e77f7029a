//! The comparisons that the builder offers.

/// A comparison's name in forms and saved rows, and its words.
pub(in crate::pages) type Comparison = (&'static str, &'static str);

pub(super) const NUMBER_COMPARISONS: [Comparison; 8] = [
    (">", "is above"),
    (">=", "is at least"),
    ("<", "is below"),
    ("<=", "is at most"),
    ("=", "equals"),
    ("!=", "does not equal"),
    ("present", "is present"),
    ("missing", "is missing"),
];

/// These follow a number through time. `trend.rs` has their meanings.
pub(super) const TREND_COMPARISONS: [Comparison; 4] = [
    ("rises", "rises faster than"),
    ("averages", "on average over"),
    ("will-reach", "will reach … within"),
    ("unusual", "is unusual"),
];

pub(super) const TEXT_COMPARISONS: [Comparison; 9] = [
    ("is", "is"),
    ("is-not", "is not"),
    ("one-of", "is one of"),
    ("contains", "contains"),
    ("lacks", "does not contain"),
    ("starts-with", "starts with"),
    ("matches", "matches the pattern"),
    ("present", "is present"),
    ("missing", "is missing"),
];

pub(super) const CHANGE_COMPARISONS: [Comparison; 2] =
    [("changed", "changed"), ("changed-from", "changed from")];

/// What "is not" and "does not equal" mean in unversioned rows. They are offered only to a row that
/// has them.
pub(super) const FORMER_COMPARISONS: [Comparison; 2] = [
    ("has-other", "has a value other than"),
    ("has-other-number", "has a number other than"),
];

pub(super) fn includes(comparisons: &[Comparison], name: &str) -> bool {
    comparisons.iter().any(|(known, _)| *known == name)
}
