//! A report in one line, which names or counts every subscription in it however long their values
//! are.

use crate::wording::{Group, shortened};

pub(crate) const MAX_CHARS: usize = 160;
const NAMED_GROUPS: usize = 2;
const SHORT_NAME_CHARS: usize = 28;

/// How much a summary says of a section that has one line.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verbosity {
    Values,
    Keys,
    Counts,
}

pub(crate) fn headline(groups: &[Group<'_>]) -> String {
    if groups.len() == 1 {
        return written(groups, Verbosity::Values);
    }
    let fitting = [Verbosity::Values, Verbosity::Keys]
        .into_iter()
        .map(|verbosity| written(groups, verbosity))
        .find(|line| line.chars().count() <= MAX_CHARS);
    fitting.unwrap_or_else(|| written(groups, Verbosity::Counts))
}

fn written(groups: &[Group<'_>], verbosity: Verbosity) -> String {
    let mut phrases = Vec::new();
    for group in groups.iter().take(NAMED_GROUPS) {
        let name = match verbosity {
            Verbosity::Counts => shortened(group.name.clone(), SHORT_NAME_CHARS),
            _ => group.name.clone(),
        };
        phrases.push(format!("{name}: {}", group.summarise(verbosity)));
    }
    if groups.len() > NAMED_GROUPS {
        phrases.push(format!("and {} more", groups.len() - NAMED_GROUPS));
    }
    phrases.join("; ")
}
