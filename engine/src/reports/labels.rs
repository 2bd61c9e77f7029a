//! What a view says of a record so that a report for people can count it among others.

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node};

use crate::catalog::{MessageSegment, MessageTemplate, View};
use crate::rules::{bounded, read_stored};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    /// The entries that have the same, and tell the same news, share one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub went_well: bool,
}

impl View {
    pub fn has_labels(&self) -> bool {
        self.group.is_some() || self.outcome.is_some()
    }

    /// An event that cannot be read has none, and is told as if the view gave none.
    pub fn labels_of(&self, event: &str) -> Option<Labels> {
        let event = read_stored(event.as_bytes()).ok()?.pop()?;
        let split = self.split.as_ref()?;
        let records = split.on(&event).select(Node::ROOT).ok()?;
        let record = *records.last()?;
        let outcome = self
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.on(&event).string(record).ok());
        let outcome = outcome.filter(|outcome| !outcome.is_empty());
        Some(Labels {
            went_well: outcome.is_some() && outcome == self.spec().good_outcome,
            group: self
                .group
                .as_ref()
                .and_then(|group| fill_in_wholly(group, &event, record)),
            outcome: outcome.map(bounded),
        })
    }
}

/// Gives `None` if a placeholder is empty.
fn fill_in_wholly(template: &MessageTemplate, event: &Document, record: Node) -> Option<String> {
    let mut filled = String::new();
    for segment in &template.segments {
        match segment {
            MessageSegment::Text(text) => filled.push_str(text),
            MessageSegment::Placeholder(xpath) => {
                let value = xpath.on(event).string(record).ok()?;
                if value.is_empty() {
                    return None;
                }
                filled.push_str(&value);
            }
        }
    }
    Some(bounded(filled))
}
