//! A report in one line, which names or counts every subscription in it however long their values
//! are.

use super::group::{Group, Section, highest_severity};
use super::line::Line;
use super::outcomes::Outcomes;
use crate::report::Item;
use crate::text::{one_line, shortened};
use crate::{Severity, Status, WarningKind};

pub(super) const MAX_HEADLINE_CHARS: usize = 160;
const MAX_NAMED_GROUPS: usize = 2;
/// These two limits hold only for [`Verbosity::Counts`].
const MAX_SHORT_NAME_CHARS: usize = 28;
const MAX_COUNTED_SECTIONS: usize = 2;

/// Says how much a summary tells of a section that has one line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verbosity {
    /// An example is `wn03 (load_one = 7.2)`.
    Values,
    /// An example is `wn03`.
    Keys,
    /// An example is `1 new`.
    Counts,
}

pub(super) fn headline(groups: &[Group<'_>]) -> String {
    // A lone group can be cut off later, as that hides no other subscription.
    if groups.len() == 1 {
        return headline_with(groups, Verbosity::Values);
    }

    for verbosity in [Verbosity::Values, Verbosity::Keys] {
        let line = headline_with(groups, verbosity);
        if line.chars().count() <= MAX_HEADLINE_CHARS {
            return line;
        }
    }
    headline_with(groups, Verbosity::Counts)
}

fn headline_with(groups: &[Group<'_>], verbosity: Verbosity) -> String {
    let mut phrases = Vec::new();
    for group in groups.iter().take(MAX_NAMED_GROUPS) {
        let mut name = group.name.clone();
        if verbosity == Verbosity::Counts {
            name = shortened(name, MAX_SHORT_NAME_CHARS);
        }
        phrases.push(format!("{name}: {}", summarise(group, verbosity)));
    }

    if groups.len() > MAX_NAMED_GROUPS {
        phrases.push(format!("and {} more", groups.len() - MAX_NAMED_GROUPS));
    }
    let mark = severity_mark(highest_severity(groups));
    format!("{mark}{}", phrases.join("; "))
}

/// This starts a line that stands for news of the severity.
pub(crate) fn severity_mark(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "CRITICAL: ",
        Severity::Warning => "",
        Severity::Info => "Info: ",
    }
}

pub(super) fn summarise(group: &Group<'_>, verbosity: Verbosity) -> String {
    let is_only_section = group.sections.len() == 1;
    let mut phrases: Vec<String> = group
        .sections
        .iter()
        .map(|section| section_phrase(section, verbosity, is_only_section))
        .collect();

    if verbosity == Verbosity::Counts {
        phrases.truncate(MAX_COUNTED_SECTIONS);
    } else if group.all_clear {
        phrases.push("all clear".into());
    }
    phrases.join(", ")
}

fn section_phrase(section: &Section<'_>, verbosity: Verbosity, is_only_section: bool) -> String {
    let heading = section.heading.to_lowercase();
    let line = match &section.lines[..] {
        [line] if section.omitted == 0 && line.items.len() == 1 => line,
        _ => return phrase_for_many(section, verbosity),
    };

    if let Some(problem) = line.item.problem
        && let Some(phrase) = warning_phrase(section.status, problem)
    {
        return phrase.into();
    }
    if verbosity == Verbosity::Counts {
        return format!("1 {heading}");
    }

    match section.status {
        Status::OnCall => line.title.clone(),
        Status::Acknowledged if let Some(who) = &line.item.acknowledged_by => {
            format!("{} {heading} by {}", line.title, one_line(who))
        }
        Status::Matched if is_only_section => lone_match_phrase(line, verbosity),
        Status::Restored | Status::Gone if line.item.came_and_went => {
            format!("{} came and went", line.title)
        }
        _ => format!("{} {heading}", line.title),
    }
}

fn phrase_for_many(section: &Section<'_>, verbosity: Verbosity) -> String {
    let items: Vec<&Item> = section
        .lines
        .iter()
        .flat_map(|line| &line.items)
        .copied()
        .collect();
    let counts = Outcomes::of(&items).counts();
    match counts {
        Some(counts) if verbosity != Verbosity::Counts && section.omitted == 0 => counts,
        Some(counts) if verbosity != Verbosity::Counts => {
            format!("{counts}, and {} more", section.omitted)
        }
        _ => {
            let count = items.len() as u64 + section.omitted;
            format!("{count} {}", section.heading.to_lowercase())
        }
    }
}

fn warning_phrase(status: Status, problem: WarningKind) -> Option<&'static str> {
    match (status, problem) {
        (Status::Warning, WarningKind::View | WarningKind::Subscription) => {
            Some("no longer watched")
        }
        (Status::Warning, WarningKind::Data) => Some("its data is failing"),
        (Status::Warning, WarningKind::Channel) => Some("a channel does not work"),
        (Status::Warning, WarningKind::Missed) => Some("reports were missed"),
        (Status::Fresh, WarningKind::View) => Some("watched again"),
        _ => None,
    }
}

/// A match that is a group's only news needs no word such as "new".
fn lone_match_phrase(line: &Line<'_>, verbosity: Verbosity) -> String {
    if verbosity == Verbosity::Values && !line.detail.is_empty() {
        format!("{} ({})", line.title, line.detail)
    } else {
        line.title.clone()
    }
}
