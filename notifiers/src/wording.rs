//! A report arranged for people: by subscription, then by what happened. Templates turn this into
//! text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use xsieve_templates::{TemplateError, Templates};

use crate::headline::{self, Verbosity, headline};
use crate::{Item, Reading, Report, Status, SubscriptionState, WarningKind};

#[derive(Serialize)]
pub(crate) struct Wording<'a> {
    pub groups: Vec<Group<'a>>,
    headline: String,
    /// When it was made, if it is being sent again.
    replay_of: Option<String>,
    /// For operators' templates that want more than the groups offer.
    report: &'a Report,
    link: &'a str,
    acknowledge_url: Option<&'a str>,
    unsubscribe_url: Option<&'a str>,
    /// The reader can acknowledge by writing back.
    pub replies: bool,
}

#[derive(Serialize)]
pub(crate) struct Group<'a> {
    pub id: &'a str,
    pub name: String,
    open: u64,
    all_clear: bool,
    summary: String,
    sections: Vec<Section<'a>>,
}

#[derive(Serialize)]
struct Section<'a> {
    status: Status,
    heading: &'static str,
    tone: &'static str,
    lines: Vec<Line<'a>>,
    omitted: u64,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip)]
    item: &'a Item,
    title: String,
    detail: String,
    when: String,
    url: Option<&'a str>,
    acknowledge_url: Option<&'a str>,
    code: Option<&'a str>,
}

fn heading_and_tone(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Warning => ("Warning", "bad"),
        Status::Matched => ("New", "bad"),
        Status::Changed => ("Changed", "notice"),
        Status::Flapping => ("Flapping", "notice"),
        Status::Reminder | Status::Ongoing => ("Ongoing", "bad"),
        Status::Stale => ("No data", "notice"),
        Status::OverBudget => ("Not evaluated", "notice"),
        Status::Cancelled => ("No longer watched", "notice"),
        Status::Steady => ("No longer flapping", "notice"),
        Status::Restored => ("Restored", "good"),
        Status::Gone => ("Gone", "notice"),
        Status::Fresh => ("Data again", "good"),
        Status::Test => ("Test", "good"),
    }
}

/// Text from data or users must not start lines of its own.
pub(crate) fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

pub(crate) fn shortened(mut text: String, chars: usize) -> String {
    if let Some((cut, _)) = text.char_indices().nth(chars) {
        text.replace_range(cut.., "…");
    }
    text
}

pub(crate) fn title(item: &Item) -> String {
    match item.problem {
        Some(WarningKind::Channel) => return "Channel".into(),
        Some(WarningKind::Missed) => return "Missed reports".into(),
        Some(WarningKind::Subscription) => return "Subscription".into(),
        _ => {}
    }
    let (view, scope) = (
        item.view.as_deref().unwrap_or("xsieve"),
        item.scope.as_deref().unwrap_or_default(),
    );
    let title = match item.key.as_deref().filter(|key| !key.is_empty()) {
        Some(key) if scope.is_empty() || scope == key => key.into(),
        Some(key) => format!("{key} in {scope}"),
        None if scope.is_empty() => view.into(),
        None => format!("{scope} in {view}"),
    };
    shortened(one_line(&title), 200)
}

fn listed(readings: &[Reading]) -> String {
    let pairs: Vec<String> = readings
        .iter()
        .map(|reading| format!("{} = {}", reading.name, reading.value))
        .collect();
    pairs.join(", ")
}

pub(crate) fn detail(item: &Item) -> String {
    let mut phrases = Vec::new();
    // This comes first, so that long values cannot push it off the line.
    if item.came_and_went {
        phrases.push(
            if item.status.is_ending() {
                "came and went"
            } else {
                "came and went, and is back"
            }
            .into(),
        );
    }
    if let (Some(old), Some(new)) = (&item.previous, &item.value) {
        phrases.push(format!("from {old} to {new}"));
    }
    phrases.push(item.message.clone().unwrap_or_else(|| listed(&item.values)));
    if !item.opening_values.is_empty() {
        phrases.push(format!("opened with {}", listed(&item.opening_values)));
    }
    if item.escalated && item.status == Status::Matched {
        phrases.push("nobody has acknowledged it".into());
    }
    phrases.retain(|phrase| !phrase.is_empty());
    shortened(one_line(&phrases.join(", ")), 500)
}

impl<'a> Wording<'a> {
    pub fn new(report: &'a Report) -> Self {
        let zone = TimeZone::get(&report.timezone).unwrap_or(TimeZone::UTC);
        let today = report.created_at.to_zoned_datetime(zone.clone()).date();
        let clock = |time: Timestamp| {
            let local = time.to_zoned_datetime(zone.clone());
            local
                .strftime(if local.date() == today {
                    "%H:%M:%S %Z"
                } else {
                    "%-d %b %H:%M %Z"
                })
                .to_string()
        };
        let lines = report.items.iter().map(|item| {
            let when = match (item.status, item.opened_at) {
                (Status::Reminder | Status::Ongoing, Some(opened_at)) => {
                    format!("since {}", clock(opened_at))
                }
                _ => clock(item.at),
            };
            let (url, acknowledge_url, code) = (
                item.url.as_deref(),
                item.acknowledge_url.as_deref(),
                item.code.as_deref(),
            );
            let line = Line {
                item,
                title: title(item),
                detail: detail(item),
                when,
                url,
                acknowledge_url,
                code,
            };
            (&item.subscription, item.status, Some(line), 0)
        });
        let omitted = report
            .omitted_by_subscription
            .iter()
            .map(|(subscription, status, count)| (subscription, *status, None, *count));

        let mut sorted: BTreeMap<&str, (&SubscriptionState, BTreeMap<Status, Section<'_>>)> =
            BTreeMap::new();
        for (subscription, status, line, omitted) in lines.chain(omitted) {
            let status = if status == Status::Reminder {
                Status::Ongoing
            } else {
                status
            };
            let (heading, tone) = heading_and_tone(status);
            let sections = &mut sorted
                .entry(&subscription.id)
                .or_insert((subscription, BTreeMap::new()))
                .1;
            let section = sections.entry(status).or_insert(Section {
                status,
                heading,
                tone,
                lines: Vec::new(),
                omitted: 0,
            });
            section.lines.extend(line);
            section.omitted += omitted;
        }
        let mut groups: Vec<Group<'_>> = sorted
            .into_values()
            .map(|(own, sections)| {
                Group::new(own, sections.into_values().collect(), report.is_replay)
            })
            .collect();
        // Bad news first, since the subject has room for two groups only.
        groups.sort_by_key(|group| {
            (
                group.all_clear,
                group.sections.first().map(|section| section.status),
            )
        });
        let (acknowledge_url, unsubscribe_url) = (
            report.acknowledge_url.as_deref(),
            report.unsubscribe_url.as_deref(),
        );
        let made = report.created_at.to_zoned_datetime(zone.clone());
        Self {
            headline: headline(&groups),
            replay_of: report
                .is_replay
                .then(|| made.strftime("%-d %b %H:%M %Z").to_string()),
            groups,
            report,
            link: &report.link,
            acknowledge_url,
            unsubscribe_url,
            replies: false,
        }
    }

    pub fn subject(&self, templates: &Templates) -> Result<String, TemplateError> {
        Ok(shortened(
            one_line(&templates.render("messages/subject.txt", self)?),
            headline::MAX_CHARS,
        ))
    }

    /// The text for a chat that takes `most_bytes`. Lines that do not fit are counted, the least
    /// urgent first.
    pub fn chat(
        mut self,
        templates: &Templates,
        most_bytes: usize,
    ) -> Result<String, TemplateError> {
        loop {
            let mut text = templates.render("messages/chat.txt", &self)?;
            if text.len() <= most_bytes {
                return Ok(text);
            }
            if !self.omit_some_lines() {
                let mark = format!("…\nThe rest is at {}", self.link);
                text.replace_range(
                    text.floor_char_boundary(most_bytes.saturating_sub(mark.len()))..,
                    &mark,
                );
                return Ok(text);
            }
        }
    }

    /// Returns false if no line is left.
    fn omit_some_lines(&mut self) -> bool {
        let sections = self.groups.iter_mut().flat_map(|group| &mut group.sections);
        let with_lines = sections.filter(|section| !section.lines.is_empty());
        let Some(section) = with_lines.max_by_key(|section| (section.status, section.lines.len()))
        else {
            return false;
        };
        let count = section.lines.len().div_ceil(8);
        section.lines.truncate(section.lines.len() - count);
        section.omitted += count as u64;
        true
    }

    pub fn has_bad_news(&self) -> bool {
        self.groups.iter().any(|group| {
            !group.all_clear && group.sections.iter().any(|section| section.tone == "bad")
        })
    }
}

impl Section<'_> {
    fn phrase(&self, verbosity: Verbosity, is_alone: bool) -> String {
        let heading = self.heading.to_lowercase();
        let ([line], 0) = (&self.lines[..], self.omitted) else {
            return format!("{} {heading}", self.lines.len() as u64 + self.omitted);
        };
        match (self.status, line.item.problem) {
            (Status::Warning, Some(WarningKind::View | WarningKind::Subscription)) => {
                "no longer watched".into()
            }
            (Status::Warning, Some(WarningKind::Data)) => "its data is failing".into(),
            (Status::Warning, Some(WarningKind::Channel)) => "a channel does not work".into(),
            (Status::Warning, Some(WarningKind::Missed)) => "reports were missed".into(),
            (Status::Fresh, Some(WarningKind::View)) => "watched again".into(),
            _ if verbosity == Verbosity::Counts => format!("1 {heading}"),
            (Status::Matched, _)
                if is_alone && verbosity == Verbosity::Values && !line.detail.is_empty() =>
            {
                format!("{} ({})", line.title, line.detail)
            }
            (Status::Matched, _) if is_alone => line.title.clone(),
            (Status::Restored | Status::Gone, _) if line.item.came_and_went => {
                format!("{} came and went", line.title)
            }
            _ => format!("{} {heading}", line.title),
        }
    }
}

impl<'a> Group<'a> {
    fn new(
        subscription: &'a SubscriptionState,
        sections: Vec<Section<'a>>,
        is_replay: bool,
    ) -> Self {
        let has_ended = sections
            .iter()
            .any(|section| matches!(section.status, Status::Restored | Status::Gone));
        // A report that waited may have a count that is older or newer than its items, so both must
        // agree.
        let has_doubt = sections
            .iter()
            .any(|section| !section.status.is_ending() || section.status == Status::Cancelled);
        let is_clear = subscription.open == 0 && subscription.warning.is_none();
        let all_clear = has_ended && !has_doubt && is_clear && !is_replay;
        let mut group = Self {
            id: &subscription.id,
            name: one_line(&subscription.name),
            open: subscription.open,
            all_clear,
            summary: String::new(),
            sections,
        };
        group.summary = group.summarise(Verbosity::Values);
        group
    }

    pub fn summarise(&self, verbosity: Verbosity) -> String {
        let most_sections = if verbosity == Verbosity::Counts {
            2
        } else {
            usize::MAX
        };
        let is_alone = self.sections.len() == 1;
        let mut phrases: Vec<String> = self
            .sections
            .iter()
            .take(most_sections)
            .map(|section| section.phrase(verbosity, is_alone))
            .collect();
        if self.all_clear && verbosity != Verbosity::Counts {
            phrases.push("all clear".into());
        }
        phrases.join(", ")
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn report(open: u64, items: &[(Status, &str)]) -> Report {
        let subscription = SubscriptionState {
            id: "s".into(),
            name: "High load".into(),
            open,
            ..Default::default()
        };
        let item = |&(status, key): &(Status, &str)| Item {
            status,
            key: Some(key.into()),
            subscription: subscription.clone(),
            values: vec![Reading {
                name: "load_one".into(),
                value: "7.2".into(),
            }],
            ..Item::default()
        };
        Report {
            id: "rp_1".into(),
            items: items.iter().map(item).collect(),
            timezone: "Europe/Rome".into(),
            ..Report::default()
        }
    }

    #[test]
    fn the_subject_says_what_happened() {
        let subject = |report: Report| {
            Wording::new(&report)
                .subject(&Templates::new(None).unwrap())
                .unwrap()
        };
        assert_eq!(
            subject(report(1, &[(Status::Matched, "wn03")])),
            "High load: wn03 (load_one = 7.2)"
        );
        assert_eq!(
            subject(report(0, &[(Status::Restored, "wn03")])),
            "High load: wn03 restored, all clear"
        );
        let mixed = report(
            2,
            &[
                (Status::Restored, "a\r\nBcc: x"),
                (Status::Matched, "b"),
                (Status::Matched, "c"),
            ],
        );
        assert_eq!(subject(mixed), "High load: 2 new, a Bcc: x restored");
    }

    #[test]
    fn the_subject_names_or_counts_each_subscription_however_long_the_first_is() {
        let subject = |key: &str, value: &str| {
            let mut report = report(
                1,
                &[
                    (Status::Matched, key),
                    (Status::Matched, "se01"),
                    (Status::Matched, "x"),
                ],
            );
            report.items[0].values[0].value = value.into();
            for (item, name) in report.items[1..].iter_mut().zip(["Disk full", "Third"]) {
                item.subscription = SubscriptionState {
                    id: format!("s {name}"),
                    name: name.into(),
                    ..Default::default()
                };
            }
            Wording::new(&report)
                .subject(&Templates::new(None).unwrap())
                .unwrap()
        };
        assert_eq!(
            subject("wn03", &"9".repeat(120)),
            "High load: wn03; Disk full: se01; and 1 more"
        );
        assert_eq!(
            subject(&"k".repeat(200), "9"),
            "High load: 1 new; Disk full: 1 new; and 1 more"
        );
    }

    #[test]
    fn nothing_is_all_clear_beside_a_doubt() {
        let is_all_clear = |report: &Report| Wording::new(report).groups[0].all_clear;
        for doubt in [
            Status::Warning,
            Status::Stale,
            Status::Flapping,
            Status::Cancelled,
            Status::OverBudget,
        ] {
            assert!(
                !is_all_clear(&report(0, &[(Status::Restored, "a"), (doubt, "b")])),
                "{doubt:?}"
            );
        }
        let mut blind = report(0, &[(Status::Restored, "a")]);
        assert!(is_all_clear(&blind));
        blind.items[0].subscription.warning = Some("A scope has no data.".into());
        assert!(!is_all_clear(&blind));
    }

    #[test]
    fn a_replay_says_that_it_is_old_and_is_never_all_clear() {
        let replay = Report {
            is_replay: true,
            ..report(0, &[(Status::Restored, "a")])
        };
        let templates = Templates::new(None).unwrap();
        let wording = Wording::new(&replay);
        assert_eq!(
            wording.subject(&templates).unwrap(),
            "Sent again: High load: a restored"
        );
        for name in [
            "messages/report.txt",
            "messages/report.html",
            "messages/chat.txt",
        ] {
            let text = templates.render(name, &wording).unwrap();
            assert!(
                text.contains("This report of 1 Jan 01:00 CET is sent again")
                    && !text.contains("all clear")
            );
        }
    }

    #[test]
    fn a_key_that_came_and_went_says_so_and_an_opening_value_is_labelled() {
        let mut report = report(1, &[(Status::Restored, "a"), (Status::Ongoing, "b")]);
        report.items[0].came_and_went = true;
        report.items[1].opening_values = vec![Reading {
            name: "load_one".into(),
            value: "6".into(),
        }];
        assert_eq!(detail(&report.items[0]), "came and went, load_one = 7.2");
        assert_eq!(
            detail(&report.items[1]),
            "load_one = 7.2, opened with load_one = 6"
        );
    }

    #[test]
    fn the_text_groups_by_what_happened_in_the_users_time_zone() {
        let report = report(1, &[(Status::Gone, "a"), (Status::Matched, "<b>")]);
        let render = |name| {
            Templates::new(None)
                .unwrap()
                .render(name, &Wording::new(&report))
                .unwrap()
        };
        let expected = "High load - 1 open\n\n  New\n    <b>: load_one = 7.2 (01:00:00 CET)\n\n  Gone\n    a: load_one";
        assert!(
            render("messages/report.txt").starts_with(expected),
            "{}",
            render("messages/report.txt")
        );
        assert!(render("messages/report.html").contains("<b>&lt;b&gt;</b>"));
    }
}
