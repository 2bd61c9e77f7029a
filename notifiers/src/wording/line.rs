//! One item of a report, as a line for people.

use serde::Serialize;
use xsieve_templates::thousands;

use super::clock::ReaderClock;
use super::outcomes::Outcomes;
use super::topic::Shift;
use super::values::Values;
use crate::text::{one_line, shortened};
use crate::{Item, Status, WarningKind};

const MAX_TITLE_CHARS: usize = 200;
const MAX_DETAIL_CHARS: usize = 500;
pub(super) const ESCALATED: &str = "nobody has acknowledged it";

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
            line.title = shortened(one_line(&host_first(example, group)), MAX_TITLE_CHARS);
            // These would answer only the example.
            line.acknowledge_url = None;
            line.code = None;
            line.items = items;
        }
        Some(line)
    }

    /// Whether its title names a record, a scope or a view.
    pub fn has_place(&self) -> bool {
        self.item.view.is_some() || self.item.key.as_deref().is_some_and(|key| !key.is_empty())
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
            title: title_with(item, host_first),
            detail: detail_with(item, &Values::for_people(item, clock)),
            when,
            url: item.url.as_deref(),
            acknowledge_url: item.acknowledge_url.as_deref(),
            code: item.code.as_deref(),
        }
    }
}

/// Says what the item is about, such as `wn03 in north`, for a pager that is told the host apart.
pub(crate) fn title(item: &Item) -> String {
    title_with(item, place)
}

fn title_with(item: &Item, place: fn(&Item, &str) -> String) -> String {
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

/// Starts with the host, as in `wn03 /home`, since a key can be long enough to hide it.
fn host_first(item: &Item, key: &str) -> String {
    let scope = item.scope.as_deref().unwrap_or_default();
    let Some(host) = item.host.as_deref() else {
        return place(item, key);
    };
    // A detection knows only its events' scope, which need not be a host.
    if key == host || item.figures.is_of_pattern() {
        return place(item, key);
    }
    if key.is_empty() {
        return place(item, if host == scope { key } else { host });
    }

    let mut title = place(item, key);
    if host == scope {
        title = key.into();
    }
    if key.split(['/', ':', ' ']).any(|part| part == host) {
        return title;
    }
    format!("{host} {title}")
}

/// Says what was seen, such as `load_one = 7.2`, with the exact values.
pub(crate) fn detail(item: &Item) -> String {
    detail_with(item, &Values::exact(item))
}

fn detail_with(item: &Item, values: &Values) -> String {
    let words = match item.status {
        Status::OnCall => String::new(),
        Status::Acknowledged => who_and_why(item),
        _ => observations(item, values),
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

fn observations(item: &Item, values: &Values) -> String {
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
        None => phrases.push(values.present.clone()),
    }
    if !values.opening.is_empty() {
        phrases.push(format!("opened with {}", values.opening));
    }
    if is_unanswered(item) {
        phrases.push(ESCALATED.into());
    }

    phrases.retain(|phrase| !phrase.is_empty());
    phrases.join(", ")
}

pub(super) fn is_unanswered(item: &Item) -> bool {
    item.escalated && item.status == Status::Matched && item.acknowledged_by.is_none()
}
