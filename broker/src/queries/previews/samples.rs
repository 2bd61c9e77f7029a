//! The first records of a view's current data, for pages to show.

use xsieve_engine::Result;
use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, StoredRecord};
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

pub(super) fn first_records(view: &View, data: ScopeData, most: usize) -> Result<Vec<Sample>> {
    let records = match data.input {
        Input::Snapshot(body) => StoredRecord::all_in(view, &body, data.at, most)?,
        Input::Records(records) => records,
    };

    let mut samples = Vec::new();
    for record in records.iter().take(most) {
        let (doc, node) = record.parse()?;
        samples.push(Sample {
            scope: data.scope.clone(),
            key: record.key.as_deref().map(Into::into),
            doc,
            node,
        });
    }
    Ok(samples)
}
