//! One item of a report, as a line for people.

use serde::Serialize;

use super::clock::ReaderClock;
use crate::text::{one_line, shortened};
use crate::{Item, Reading, Status, WarningKind};

const MAX_TITLE_CHARS: usize = 200;
const MAX_DETAIL_CHARS: usize = 500;

#[derive(Serialize)]
pub(super) struct Line<'a> {
    #[serde(skip)]
    pub item: &'a Item,
    pub title: String,
    pub detail: String,
    when: String,
    url: Option<&'a str>,
    acknowledge_url: Option<&'a str>,
    code: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn new(item: &'a Item, clock: &ReaderClock) -> Self {
        let when = match (item.status, item.opened_at) {
            (Status::Reminder | Status::Ongoing, Some(opened_at)) => {
                format!("since {}", clock.show(opened_at))
            }
            _ => clock.show(item.at),
        };
        Self {
            item,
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
        _ => shortened(one_line(&place(item)), MAX_TITLE_CHARS),
    }
}

/// Names the narrowest of the key, the scope and the view, and what that lies in.
fn place(item: &Item) -> String {
    let view = item.view.as_deref().unwrap_or("xsieve");
    let scope = item.scope.as_deref().unwrap_or_default();
    let key = item.key.as_deref().unwrap_or_default();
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
