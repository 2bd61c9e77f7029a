//! A report in one line, which names or counts every subscription in it however long their values
//! are. A phone shows only its start, so the severity and the host come first.

use xsieve_templates::thousands;

use super::group::{Group, Section};
use super::line::{ESCALATED, Line, is_unanswered};
use super::summary::{MAX_VALUES_CHARS, Verbosity, section_phrase, severity_mark, summarise};
use crate::Status;
use crate::text::{one_line, shortened, whole_words};

pub(super) const MAX_HEADLINE_CHARS: usize = 160;
const MAX_NAMED_GROUPS: usize = 2;
/// All the titles of a group take this much at most, which leaves room for its name.
const MAX_TITLES_CHARS: usize = 48;
const MAX_TITLES: usize = 3;
/// This limit holds only for [`Verbosity::Counts`].
const MAX_SHORT_NAME_CHARS: usize = 22;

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
    let named = groups.iter().take(MAX_NAMED_GROUPS);
    let mut phrases: Vec<String> = named.map(|group| group_phrase(group, verbosity)).collect();
    if groups.len() > MAX_NAMED_GROUPS {
        phrases.push(format!("and {} more", groups.len() - MAX_NAMED_GROUPS));
    }
    phrases.join("; ")
}

fn group_phrase(group: &Group<'_>, verbosity: Verbosity) -> String {
    let Some(leading) = group.sections.first() else {
        return group.name.clone();
    };
    if verbosity != Verbosity::Counts && is_about_places(leading) {
        return phrase_with_places(group, leading, verbosity);
    }

    let mut name = group.name.clone();
    if verbosity == Verbosity::Counts {
        name = shortened(name, MAX_SHORT_NAME_CHARS);
    }
    let mark = severity_mark(leading.severity);
    format!("{mark}{name}: {}", summarise(group, verbosity))
}

/// Jobs, and what xsieve says of itself, are better known by their subscription's name.
fn is_about_places(section: &Section<'_>) -> bool {
    let has_place = |line: &Line<'_>| {
        line.item.problem.is_none() && line.item.status != Status::OnCall && line.has_place()
    };
    !section.lines.is_empty() && section.lines.iter().all(has_place) && !section.is_about_jobs()
}

/// An example is `Warning: wn03 - High load (load_one = 7.2)`.
fn phrase_with_places(group: &Group<'_>, leading: &Section<'_>, verbosity: Verbosity) -> String {
    let is_like_leading = |section: &&Section<'_>| section.topic.is_like(leading.topic);
    let (alike, others): (Vec<_>, Vec<_>) = group.sections.iter().partition(is_like_leading);
    let total: u64 = alike.iter().map(|section| section.item_count()).sum();

    // The lead names a severity, so what is known to be milder must not be counted under it.
    let is_milder =
        |section: &&Section<'_>| !section.lines.is_empty() && section.severity != leading.severity;
    let has_milder = leading.topic.calls_for_action() && alike.iter().any(is_milder);
    let count = if has_milder {
        leading.item_count()
    } else {
        total
    };

    let mut notes = Vec::new();
    match &leading.lines[..] {
        [line] if count == 1 => notes.extend(note_on_one(line, leading, verbosity)),
        lines if lines.iter().all(|line| is_unanswered(line.item)) => {
            notes.push(format!("{} not acknowledged", thousands(count)));
        }
        _ => {
            let words = leading.topic.words().to_lowercase();
            notes.push(format!("{} {words}", thousands(count)));
        }
    }
    if has_milder {
        notes.push(format!("and {} less severe", thousands(total - count)));
    }
    for section in others {
        notes.push(section_phrase(section, verbosity, false));
    }
    if group.all_clear {
        notes.push("all clear".into());
    }

    let lead = leading.topic.lead();
    let phrase = format!("{lead}: {} - {}", titles(leading, count), group.name);
    if notes.is_empty() {
        return phrase;
    }
    format!("{phrase} ({})", notes.join(", "))
}

/// Names the first few of a section's lines. `count` is that of all the items that they stand for.
fn titles(section: &Section<'_>, count: u64) -> String {
    let mut titles = String::new();
    let mut named = 0;
    for line in section.lines.iter().take(MAX_TITLES) {
        if titles.is_empty() {
            titles = short_title(&line.title);
        } else if titles.chars().count() + line.title.chars().count() < MAX_TITLES_CHARS {
            titles = format!("{titles}, {}", line.title);
        } else {
            break;
        }
        named += line.items.len() as u64;
    }
    if named < count {
        titles.push_str(", …");
    }
    titles
}

/// A series' labels are left out whole, as their start would say nothing.
fn short_title(title: &str) -> String {
    let mut title = title;
    if title.chars().count() > MAX_TITLES_CHARS
        && let Some((start, _labels)) = title.split_once('{')
        && !start.is_empty()
    {
        title = start.trim_end();
    }
    shortened(title.into(), MAX_TITLES_CHARS)
}

/// Gives what the lead has not said already.
fn note_on_one(line: &Line<'_>, section: &Section<'_>, verbosity: Verbosity) -> Option<String> {
    let item = line.item;
    let has_values = verbosity == Verbosity::Values
        && !line.detail.is_empty()
        && (item.message.is_some() || !item.figures.is_of_pattern());
    match section.status {
        Status::Matched if is_unanswered(item) => Some(ESCALATED.into()),
        Status::Matched | Status::Changed if has_values => {
            Some(whole_words(&line.detail, MAX_VALUES_CHARS))
        }
        Status::Matched => None,
        Status::Acknowledged => Some(format!("by {}", one_line(item.acknowledged_by.as_ref()?))),
        Status::Restored | Status::Gone if item.came_and_went => Some("came and went".into()),
        _ if section.topic.calls_for_action() => Some(section.topic.words().to_lowercase()),
        _ => None,
    }
}
