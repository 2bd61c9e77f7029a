//! What a report says of one subscription, in a few words.

use xsieve_templates::thousands;

use super::group::{Group, Section};
use super::line::Line;
use super::outcomes::Outcomes;
use crate::report::Item;
use crate::text::{one_line, whole_words};
use crate::{Severity, Status, WarningKind};

pub(super) const MAX_VALUES_CHARS: usize = 70;
/// This limit holds only for [`Verbosity::Counts`].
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

pub(super) fn section_phrase(
    section: &Section<'_>,
    verbosity: Verbosity,
    is_only_section: bool,
) -> String {
    let heading = section.topic.predicate();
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
        Status::Test => line.detail.clone(),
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
            format!("{counts}, and {} more", thousands(section.omitted))
        }
        _ => {
            let count = thousands(section.item_count());
            format!("{count} {}", section.topic.predicate())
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
    if verbosity != Verbosity::Values || line.detail.is_empty() {
        return line.title.clone();
    }

    // A job's message goes on after its outcome with what the job has used, which can wait.
    let mut detail = line.detail.as_str();
    if let Some(outcome) = &line.item.labels.outcome {
        match detail.rfind(outcome.as_str()) {
            Some(start) => detail = &detail[..start + outcome.len()],
            None => detail = outcome,
        }
    }
    format!(
        "{} ({})",
        line.title,
        whole_words(&one_line(detail), MAX_VALUES_CHARS)
    )
}
