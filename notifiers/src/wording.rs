//! A report arranged for people: by subscription, then by what happened. Templates turn this into text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use xsieve_templates::{TemplateError, Templates};

use crate::{Item, Report, Status, SubscriptionState};

const MAX_SUBJECT_CHARS: usize = 160;

#[derive(Serialize)]
pub(crate) struct Wording<'a> {
    pub groups: Vec<Group<'a>>,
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
    name: String,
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
    title: String,
    detail: String,
    when: String,
    url: Option<&'a str>,
    acknowledge_url: Option<&'a str>,
    code: Option<&'a str>,
}

fn heading_and_tone(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Matched => ("New", "bad"),
        Status::Changed => ("Changed", "notice"),
        Status::Flapping => ("Flapping", "notice"),
        Status::Reminder | Status::Ongoing => ("Ongoing", "bad"),
        Status::Stale => ("No data", "notice"),
        Status::OverBudget => ("Not evaluated", "notice"),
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
    let (view, scope) = (item.view.as_deref().unwrap_or("xsieve"), item.scope.as_deref().unwrap_or_default());
    let title = match item.key.as_deref().filter(|key| !key.is_empty()) {
        Some(key) if scope.is_empty() || scope == key => key.into(),
        Some(key) => format!("{key} in {scope}"),
        None if scope.is_empty() => view.into(),
        None => format!("{scope} in {view}"),
    };
    shortened(one_line(&title), 200)
}

pub(crate) fn detail(item: &Item) -> String {
    let change = item.previous.iter().zip(&item.value).map(|(old, new)| format!("from {old} to {new}"));
    let values: Vec<String> = match &item.message {
        Some(message) => vec![message.clone()],
        None => item.values.iter().map(|reading| format!("{} = {}", reading.name, reading.value)).collect(),
    };
    let escalation = (item.escalated && item.status == Status::Matched).then(|| "nobody has acknowledged it".into());
    shortened(one_line(&change.chain(values).chain(escalation).collect::<Vec<_>>().join(", ")), 500)
}

impl<'a> Wording<'a> {
    pub fn new(report: &'a Report) -> Self {
        let zone = TimeZone::get(&report.timezone).unwrap_or(TimeZone::UTC);
        let today = report.created_at.to_zoned_datetime(zone.clone()).date();
        let clock = |time: Timestamp| {
            let local = time.to_zoned_datetime(zone.clone());
            local.strftime(if local.date() == today { "%H:%M:%S %Z" } else { "%-d %b %H:%M %Z" }).to_string()
        };
        let lines = report.items.iter().map(|item| {
            let when = match (item.status, item.opened_at) {
                (Status::Reminder | Status::Ongoing, Some(opened_at)) => format!("since {}", clock(opened_at)),
                _ => clock(item.at),
            };
            let (url, acknowledge_url, code) =
                (item.url.as_deref(), item.acknowledge_url.as_deref(), item.code.as_deref());
            let line = Line { title: title(item), detail: detail(item), when, url, acknowledge_url, code };
            (&item.subscription, item.status, Some(line), 0)
        });
        let omitted = report
            .omitted_by_subscription
            .iter()
            .map(|(subscription, status, count)| (subscription, *status, None, *count));

        let mut sorted: BTreeMap<&str, (&SubscriptionState, BTreeMap<Status, Section<'_>>)> = BTreeMap::new();
        for (subscription, status, line, omitted) in lines.chain(omitted) {
            let status = if status == Status::Reminder { Status::Ongoing } else { status };
            let (heading, tone) = heading_and_tone(status);
            let sections = &mut sorted.entry(&subscription.id).or_insert((subscription, BTreeMap::new())).1;
            let section =
                sections.entry(status).or_insert(Section { status, heading, tone, lines: Vec::new(), omitted: 0 });
            section.lines.extend(line);
            section.omitted += omitted;
        }
        let mut groups: Vec<Group<'_>> =
            sorted.into_values().map(|(own, sections)| Group::new(own, sections.into_values().collect())).collect();
        // Bad news first, since the subject has room for two groups only.
        groups.sort_by_key(|group| (group.all_clear, group.sections.first().map(|section| section.status)));
        let (acknowledge_url, unsubscribe_url) = (report.acknowledge_url.as_deref(), report.unsubscribe_url.as_deref());
        Self { groups, report, link: &report.link, acknowledge_url, unsubscribe_url, replies: false }
    }

    pub fn subject(&self, templates: &Templates) -> Result<String, TemplateError> {
        Ok(shortened(one_line(&templates.render("messages/subject.txt", self)?), MAX_SUBJECT_CHARS))
    }

    pub fn has_bad_news(&self) -> bool {
        self.groups.iter().any(|group| !group.all_clear && group.sections.iter().any(|section| section.tone == "bad"))
    }
}

impl<'a> Group<'a> {
    fn new(subscription: &'a SubscriptionState, sections: Vec<Section<'a>>) -> Self {
        let ended = sections.iter().any(|section| matches!(section.status, Status::Restored | Status::Gone));
        let all_clear = ended && subscription.open == 0;
        let phrase = |section: &Section<'_>| {
            let heading = section.heading.to_lowercase();
            match (&section.lines[..], section.omitted, sections.len()) {
                ([line], 0, 1) if section.status == Status::Matched && !line.detail.is_empty() => {
                    format!("{} ({})", line.title, line.detail)
                }
                ([line], 0, 1) if section.status == Status::Matched => line.title.clone(),
                ([line], 0, _) => format!("{} {heading}", line.title),
                (lines, omitted, _) => format!("{} {heading}", lines.len() as u64 + omitted),
            }
        };
        let phrases = sections.iter().map(phrase).chain(all_clear.then(|| "all clear".into()));
        let summary = phrases.collect::<Vec<_>>().join(", ");
        Self {
            id: &subscription.id,
            name: one_line(&subscription.name),
            open: subscription.open,
            all_clear,
            summary,
            sections,
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::Reading;

    pub fn report(open: u64, items: &[(Status, &str)]) -> Report {
        let subscription = SubscriptionState { id: "s".into(), name: "High load".into(), state: String::new(), open };
        let item = |&(status, key): &(Status, &str)| Item {
            status,
            key: Some(key.into()),
            subscription: subscription.clone(),
            values: vec![Reading { name: "load_one".into(), value: "7.2".into() }],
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
        let subject = |report: Report| Wording::new(&report).subject(&Templates::new(None).unwrap()).unwrap();
        assert_eq!(subject(report(1, &[(Status::Matched, "wn03")])), "High load: wn03 (load_one = 7.2)");
        assert_eq!(subject(report(0, &[(Status::Restored, "wn03")])), "High load: wn03 restored, all clear");
        let mixed = report(2, &[(Status::Restored, "a\r\nBcc: x"), (Status::Matched, "b"), (Status::Matched, "c")]);
        assert_eq!(subject(mixed), "High load: 2 new, a Bcc: x restored");
    }

    #[test]
    fn the_text_groups_by_what_happened_in_the_users_time_zone() {
        let report = report(1, &[(Status::Gone, "a"), (Status::Matched, "<b>")]);
        let render = |name| Templates::new(None).unwrap().render(name, &Wording::new(&report)).unwrap();
        let expected = "High load - 1 open\n\n  New\n    <b>: load_one = 7.2 (01:00:00 CET)\n\n  Gone\n    a: load_one";
        assert!(render("messages/report.txt").starts_with(expected), "{}", render("messages/report.txt"));
        assert!(render("messages/report.html").contains("<b>&lt;b&gt;</b>"));
    }
}
