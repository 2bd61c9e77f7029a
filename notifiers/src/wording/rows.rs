//! A report as rows of text with links, for chats that have a markup of their own.

use xsieve_templates::thousands;

use super::Wording;
use super::group::{Group, Section};
use super::topic::Tone;
use crate::Severity;
use crate::text::shortened;

const MAX_NAME_CHARS: usize = 200;

/// One line of a message. Its texts are not escaped yet.
pub(crate) struct Row<'a> {
    pub look: Look,
    /// This starts the row, and stands out from the rest.
    pub lead: String,
    pub text: String,
    pub links: Vec<Link<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub label: &'static str,
    pub url: &'a str,
}

/// The looks sort by falling urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Look {
    Critical,
    Bad,
    Notice,
    Good,
    Muted,
    Plain,
}

impl Look {
    /// These are the colours of an email, as 0xRRGGBB.
    pub fn colour(self) -> Option<u32> {
        match self {
            Self::Critical => Some(0xD0_00_00),
            Self::Bad => Some(0xB4_23_18),
            Self::Notice => Some(0x9A_5B_00),
            Self::Good => Some(0x06_76_47),
            Self::Muted => Some(0x66_70_85),
            Self::Plain => None,
        }
    }

    fn of(section: &Section<'_>) -> Self {
        match (section.severity, section.tone) {
            (_, Tone::Good) => Self::Good,
            (Severity::Critical, _) => Self::Critical,
            (Severity::Info, _) => Self::Muted,
            (Severity::Warning, Tone::Bad) => Self::Bad,
            (Severity::Warning, Tone::Notice) => Self::Notice,
        }
    }
}

impl<'a> Link<'a> {
    fn to(label: &'static str, url: Option<&'a str>) -> Vec<Self> {
        Vec::from_iter(url.map(|url| Self { label, url }))
    }
}

impl<'a> Row<'a> {
    fn plain(text: String, links: Vec<Link<'a>>) -> Self {
        Self {
            look: Look::Plain,
            lead: String::new(),
            text,
            links,
        }
    }

    /// Joins the row's parts, each in the markup that its function gives it.
    pub fn written(
        &self,
        lead: impl Fn(&str) -> String,
        text: impl Fn(&str) -> String,
        link: impl Fn(&Link<'_>) -> String,
    ) -> String {
        let mut parts = Vec::new();
        if !self.lead.is_empty() {
            parts.push(lead(&self.lead));
        }
        if !self.text.is_empty() {
            parts.push(text(&self.text));
        }
        if !self.links.is_empty() {
            let links: Vec<String> = self.links.iter().map(link).collect();
            parts.push(links.join(" · "));
        }
        parts.join(" ")
    }
}

impl Wording<'_> {
    /// The look of the report's most urgent news.
    pub fn look(&self) -> Look {
        let sections = self.groups.iter().flat_map(|group| &group.sections);
        sections.map(Look::of).min().unwrap_or(Look::Plain)
    }

    /// Gives the fullest message that `write` accepts. Lines that do not fit are only counted,
    /// starting with the least urgent. There is none if even one link is too much.
    pub fn fitted<T>(mut self, write: impl Fn(&[Row<'_>]) -> Option<T>) -> Option<T> {
        loop {
            if let Some(message) = write(&self.rows()) {
                return Some(message);
            }
            if !self.omit_some_lines() {
                break;
            }
        }

        let mut rows = self.rows();
        while !rows.is_empty() {
            rows.truncate(rows.len() * 3 / 4);
            let rest = Link::to("The rest", Some(self.link));
            rows.push(Row::plain("…".into(), rest));
            if let Some(message) = write(&rows) {
                return Some(message);
            }
            rows.pop();
        }
        None
    }

    /// Gives only the links, each after the name of what it is for.
    pub fn link_rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        let all = Link::to("Acknowledge all", self.acknowledge_url);
        rows.push(Row::plain(String::new(), all));
        for group in &self.groups {
            let runbook = Link::to("Runbook", group.runbook.as_deref());
            rows.push(Row::plain(group.name.clone(), runbook));
            for section in &group.sections {
                for line in &section.lines {
                    let links = self.link_of_line(section, line.acknowledge_url);
                    rows.push(Row::plain(line.title.clone(), links));
                }
            }
        }
        rows.retain(|row| !row.links.is_empty());
        rows
    }

    fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        if let Some(time) = &self.replay_of {
            let note = format!("This report of {time} is sent again, and may be out of date.");
            rows.push(Row::plain(note, Vec::new()));
        }
        for group in &self.groups {
            rows.push(title_row(group));
            for section in &group.sections {
                self.add_section(section, &mut rows);
            }
        }

        let mut links = Link::to("Acknowledge all", self.acknowledge_url);
        links.extend(Link::to("Your alerts", Some(self.link)));
        rows.push(Row::plain(String::new(), links));
        rows
    }

    fn add_section<'w>(&'w self, section: &Section<'w>, rows: &mut Vec<Row<'w>>) {
        let row = |text, links| Row {
            look: Look::of(section),
            lead: format!("{}:", section.heading),
            text,
            links,
        };
        for line in &section.lines {
            let links = self.link_of_line(section, line.acknowledge_url);
            rows.push(row(line.in_words(), links));
        }
        if section.omitted > 0 {
            let count = format!("{} more", thousands(section.omitted));
            rows.push(row(count, Vec::new()));
        }
    }

    /// In a long list, one link for all stands in for a link on each line.
    fn link_of_line<'w>(&self, section: &Section<'_>, url: Option<&'w str>) -> Vec<Link<'w>> {
        if section.is_long && self.acknowledge_url.is_some() {
            return Vec::new();
        }
        Link::to("Acknowledge", url)
    }
}

fn title_row<'w>(group: &'w Group<'_>) -> Row<'w> {
    let state = match group.open {
        _ if group.all_clear => "- all clear".into(),
        0 => String::new(),
        open => format!("- {} open", thousands(open)),
    };
    Row {
        look: Look::Plain,
        lead: shortened(group.name.clone(), MAX_NAME_CHARS),
        text: state,
        links: Link::to("Runbook", group.runbook.as_deref()),
    }
}
