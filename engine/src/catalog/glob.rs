//! Globs, by which subscriptions and silences name several views, scopes or keys at once.

use wildmatch::WildMatch;

/// The glob that matches every view.
pub(super) const ANY_VIEW: &str = "*";

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

pub(super) fn matches_any_ignoring_case(name: &str, globs: &[String]) -> bool {
    let name = name.to_lowercase();
    globs
        .iter()
        .any(|glob| glob_matches(&glob.to_lowercase(), &name))
}

/// `*` stands for any text and `?` for any character.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    pattern == name || (is_glob(pattern) && WildMatch::new(pattern).matches(name))
}

/// A glob that was left out allows every name.
pub fn glob_allows(pattern: Option<&str>, name: &str) -> bool {
    pattern.is_none_or(|pattern| glob_matches(pattern, name))
}
