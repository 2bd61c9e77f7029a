//! One item of a report, as a line for people.

use serde::Serialize;
use xsieve_templates::thousands;

use super::clock::ReaderClock;
use super::outcomes::Outcomes;
use super::topic::Shift;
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
    pub acknowledge_url: Option<&'a str>,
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

    /// Says what `messages/line.txt` says.
    pub fn in_words(&self) -> String {
        match self.detail.as_str() {
            "" => format!("{} ({})", self.title, self.when),
            detail => format!("{}: {detail} ({})", self.title, self.when),
        }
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
    if item.status == Status::OnCall {
        let sentence = item.message.as_deref().unwrap_or("you are on call");
        return shortened(one_line(sentence), MAX_DETAIL_CHARS);
    }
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
    let words = match item.status {
        Status::OnCall => String::new(),
        Status::Acknowledged => who_and_why(item),
        _ => observations(item),
    };
    shortened(one_line(&words), MAX_DETAIL_CHARS)
}

fn who_and_why(item: &Item) -> String {
    let who = item.acknowledged_by.as_deref().unwrap_or("somebody");
    match item.message.as_deref() {
        None | Some("") => format!("by {who}"),
        Some(comment) => format!("by {who}: {comment}"),
    }
}

fn observations(item: &Item) -> String {
    let mut phrases: Vec<String> = Vec::new();

    // These come first, so that long values cannot push them off the line.
    if let Some(previous) = item.previous_severity {
        match Shift::of(item) {
            Shift::Rise => phrases.push(format!("was {}", previous.name())),
            Shift::Fall => phrases.push(format!("was {}, still open", previous.name())),
            Shift::Level => {}
        }
    }
    if let Some(who) = &item.acknowledged_by
        && item.status.is_open()
    {
        phrases.push(format!("acknowledged by {who}"));
    }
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
    if item.escalated && item.status == Status::Matched && item.acknowledged_by.is_none() {
        phrases.push("nobody has acknowledged it".into());
    }

    phrases.retain(|phrase| !phrase.is_empty());
    phrases.join(", ")
}

fn list_readings(readings: &[Reading]) -> String {
    let pairs: Vec<String> = readings
        .iter()
        .map(|reading| format!("{} = {}", reading.name, reading.value))
        .collect();
    pairs.join(", ")
}
