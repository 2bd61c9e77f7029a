//! The first records of a view's current data, for pages to show.

use xsieve_engine::Result;
use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, Key, StoredDocument};
use xsieve_filter::{Document, Node};

use super::current::ScopeData;

/// A record of a view's current data, within its event.
pub struct Sample {
    pub scope: String,
    pub key: Option<String>,
    pub doc: Document,
    pub node: Node,
}

#[derive(Default)]
pub struct Samples {
    pub records: Vec<Sample>,
    /// The view may have more.
    pub is_partial: bool,
}

pub(super) fn first_records(view: &View, data: &ScopeData, most: usize) -> Result<Vec<Sample>> {
    let mut events = Vec::new();
    match &data.input {
        Input::Snapshot(body) => {
            for stored in StoredDocument::of_publication(view, body, data.at)? {
                if events.len() < most {
                    events.extend(stored.events(view, most - events.len()));
                }
            }
        }
        Input::Records(records) => {
            for record in records.iter().take(most) {
                let (doc, node) = record.parse_with_fields(view)?;
                events.push((record.key.clone(), doc, node));
            }
        }
    }

    let sample = |(key, doc, node): (Key, Document, Node)| Sample {
        scope: data.scope.clone(),
        key: key.as_deref().map(Into::into),
        doc,
        node,
    };
    Ok(events.into_iter().map(sample).collect())
}
