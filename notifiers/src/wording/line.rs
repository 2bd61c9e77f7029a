//! One item of a report, as a line for people.

use serde::Serialize;
use xsieve_templates::thousands;

use super::clock::ReaderClock;
use super::outcomes::Outcomes;
use crate::text::{one_line, shortened};
use crate::{Item, Reading, Status, WarningKind};

const MAX_TITLE_CHARS: usize = 200;
const MAX_DETAIL_CHARS: usize = 500;

#[derive(Serialize)]
pub(super) struct Line<'a> {
    /// Of several, this is the one that is given as an example.
    #[serde(skip)]
    pub item: &'a Item,
    #[serde(skip)]
    pub items: Vec<&'a Item>,
    pub title: String,
    pub detail: String,
    when: String,
    url: Option<&'a str>,
    acknowledge_url: Option<&'a str>,
    code: Option<&'a str>,
}

impl<'a> Line<'a> {
    /// Gives `None` if there is no item.
    pub fn new(items: Vec<&'a Item>, clock: &ReaderClock) -> Option<Self> {
        let outcomes = Outcomes::of(&items);
        let example = outcomes.example().or(items.first().copied())?;
        let mut line = Self::of_one(example, clock);
        if let Some(group) = &example.labels.group
            && items.len() > 1
        {
            let counts = outcomes
                .counts()
                .unwrap_or_else(|| format!("{} in all", thousands(items.len() as u64)));
            line.detail = match line.detail.as_str() {
                "" => counts,
                detail => format!("{counts}; for example {}: {detail}", line.title),
            };
            line.title = shortened(one_line(&place(example, group)), MAX_TITLE_CHARS);
            // These would answer only the example.
            line.acknowledge_url = None;
            line.code = None;
            line.items = items;
        }
        Some(line)
    }

    fn of_one(item: &'a Item, clock: &ReaderClock) -> Self {
        let when = match (item.status, item.opened_at) {
            (Status::Reminder | Status::Ongoing, Some(opened_at)) => {
                format!("since {}", clock.show(opened_at))
            }
            _ => clock.show(item.at),
        };
        Self {
            item,
            items: vec![item],
            title: title(item),
            detail: detail(item),
            when,
            url: item.url.as_deref(),
            acknowledge_url: item.acknowledge_url.as_deref(),
            code: item.code.as_deref(),
        }
    }
}

/// Says what the item is about, such as `wn03 in north`.
pub(crate) fn title(item: &Item) -> String {
    match item.problem {
        Some(WarningKind::Channel) => "Channel".into(),
        Some(WarningKind::Missed) => "Missed reports".into(),
        Some(WarningKind::Subscription) => "Subscription".into(),
        _ => {
            let key = item.key.as_deref().unwrap_or_default();
            shortened(one_line(&place(item, key)), MAX_TITLE_CHARS)
        }
    }
}

/// Names the narrowest of the key, the scope and the view, and what that lies in.
fn place(item: &Item, key: &str) -> String {
    let view = item.view.as_deref().unwrap_or("xsieve");
    let scope = item.scope.as_deref().unwrap_or_default();
    match (key, scope) {
        ("", "") => view.into(),
        ("", _) => format!("{scope} in {view}"),
        _ if scope.is_empty() || scope == key => key.into(),
        _ => format!("{key} in {scope}"),
    }
}

/// Says what was seen, such as `load_one = 7.2`.
pub(crate) fn detail(item: &Item) -> String {
    let mut phrases: Vec<String> = Vec::new();

    // This comes first, so that long values cannot push it off the line.
    if item.came_and_went {
        if item.status.is_ending() {
            phrases.push("came and went".into());
        } else {
            phrases.push("came and went, and is back".into());
        }
    }
    if let (Some(old), Some(new)) = (&item.previous, &item.value) {
        phrases.push(format!("from {old} to {new}"));
    }
    match &item.message {
        Some(message) => phrases.push(message.clone()),
        None => phrases.push(list_readings(&item.values)),
    }
    if !item.opening_values.is_empty() {
        let opening_values = list_readings(&item.opening_values);
        phrases.push(format!("opened with {opening_values}"));
    }
    if item.escalated && item.status == Status::Matched {
        phrases.push("nobody has acknowledged it".into());
    }

    phrases.retain(|phrase| !phrase.is_empty());
    shortened(one_line(&phrases.join(", ")), MAX_DETAIL_CHARS)
}

fn list_readings(readings: &[Reading]) -> String {
    let pairs: Vec<String> = readings
        .iter()
        .map(|reading| format!("{} = {}", reading.name, reading.value))
        .collect();
    pairs.join(", ")
}
