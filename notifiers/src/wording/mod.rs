//! A report arranged for people: a `Group` for each subscription, in it a `Section` for each thing
//! that happened, and in that a `Line` for each item.
//!
//! These types are the context of the message templates. Operators' templates use their fields, so
//! the fields must keep their names.

mod clock;
mod group;
mod headline;
mod line;
mod outcomes;
mod rows;
mod summary;
#[cfg(test)]
pub(crate) mod tests;
mod topic;
mod values;

use clock::ReaderClock;
use group::{Group, group_items, highest_severity};
use headline::{MAX_HEADLINE_CHARS, headline};
pub(crate) use line::{detail, title};
pub(crate) use rows::{Link, Look, Row};
use serde::Serialize;
pub(crate) use summary::severity_mark;
pub(crate) use topic::Shift;
use xsieve_templates::{TemplateError, Templates};

use crate::report::OptOut;
use crate::text::{one_line, shortened};
use crate::{Report, Severity};

/// A chat message that is too long loses one in this many of a section's lines at a time.
const OMIT_ONE_IN: usize = 8;

/// Gives a report as a chat message, for a reader who cannot write back.
pub fn chat_text(
    report: &Report,
    templates: &Templates,
    max_bytes: usize,
) -> Result<String, TemplateError> {
    Wording::new(report).chat(templates, max_bytes)
}

#[derive(Serialize)]
pub(crate) struct Wording<'a> {
    groups: Vec<Group<'a>>,
    headline: String,
    /// This is the highest of the sections'.
    pub severity: Severity,
    /// This says when the report was made, if it is being sent again.
    replay_of: Option<String>,
    /// This is for operators' templates that want more than the groups offer.
    report: &'a Report,
    link: &'a str,
    acknowledge_url: Option<&'a str>,
    unsubscribe_url: Option<&'a str>,
    opt_outs: &'a [OptOut],
    /// The reader can acknowledge by writing back.
    #[serde(rename = "replies")]
    pub takes_replies: bool,
    /// A chat's text has links, unless it goes where they could not be followed.
    #[serde(rename = "links")]
    pub has_links: bool,
}

impl<'a> Wording<'a> {
    pub fn new(report: &'a Report) -> Self {
        let clock = ReaderClock::of(report);
        let groups = group_items(report, &clock);
        let mut replay_of = None;
        if report.is_replay {
            replay_of = Some(clock.with_date(report.created_at));
        }

        Self {
            headline: headline(&groups),
            severity: highest_severity(&groups),
            groups,
            replay_of,
            report,
            link: &report.link,
            acknowledge_url: report.acknowledge_url.as_deref(),
            unsubscribe_url: report.unsubscribe_url.as_deref(),
            opt_outs: &report.opt_outs,
            takes_replies: false,
            has_links: true,
        }
    }

    /// Gives the id of the subscription that the report names first.
    pub fn leading_subscription(&self) -> Option<&str> {
        self.groups.first().map(|group| group.id)
    }

    pub fn has_bad_news(&self) -> bool {
        self.groups.iter().any(Group::has_bad_news)
    }

    pub fn subject(&self, templates: &Templates) -> Result<String, TemplateError> {
        let subject = templates.render("messages/subject.txt", self)?;
        Ok(shortened(one_line(&subject), MAX_HEADLINE_CHARS))
    }

    pub fn plain_text(&self, templates: &Templates) -> Result<String, TemplateError> {
        templates.render("messages/report.txt", self)
    }

    pub fn html(&self, templates: &Templates) -> Result<String, TemplateError> {
        templates.render("messages/report.html", self)
    }

    /// Gives the text for a chat that takes `max_bytes`. Lines that do not fit are only counted,
    /// starting with the least urgent.
    pub fn chat(
        mut self,
        templates: &Templates,
        max_bytes: usize,
    ) -> Result<String, TemplateError> {
        loop {
            let text = templates.render("messages/chat.txt", &self)?;
            if text.len() <= max_bytes {
                return Ok(text);
            }
            if !self.omit_some_lines() {
                return Ok(self.cut_off(text, max_bytes));
            }
        }
    }

    /// Returns false if no line is left.
    fn omit_some_lines(&mut self) -> bool {
        // Topics sort by falling urgency.
        let least_urgent = self
            .groups
            .iter_mut()
            .flat_map(|group| &mut group.sections)
            .filter(|section| !section.lines.is_empty())
            .max_by_key(|section| (section.topic, section.lines.len()));
        let Some(section) = least_urgent else {
            return false;
        };

        let count = section.lines.len().div_ceil(OMIT_ONE_IN);
        for line in section.lines.split_off(section.lines.len() - count) {
            section.omitted += line.items.len() as u64;
        }
        true
    }

    fn cut_off(&self, mut text: String, max_bytes: usize) -> String {
        let ending = format!("…\nThe rest is at {}", self.link);
        let room = max_bytes.saturating_sub(ending.len());
        text.truncate(text.floor_char_boundary(room));
        text + &ending
    }
}
