//! One way to divide documents into records, and what it gives on the sample.

use std::collections::HashSet;

use serde::Serialize;
use xsieve_filter::{Document, Node, XPath};

use crate::Mode;

const KEYS_SHOWN: usize = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub split: String,
    /// A log's lines need none.
    pub key: Option<String>,
    pub mode: Mode,
    pub recipe: Option<&'static str>,
    pub records: usize,
    /// No two of the records have the same key.
    pub is_unique: bool,
    /// Some record has an empty key, so perhaps it is none.
    pub has_empty_key: bool,
    /// The first few keys.
    pub keys: Vec<String>,
}

impl Proposal {
    /// Gives `None` if the split finds no record.
    pub(super) fn tried(
        docs: &[Document],
        split: &str,
        key: Option<&str>,
        mode: Mode,
    ) -> Option<Self> {
        let key_xpath = XPath::new(key.unwrap_or("''")).ok()?;
        let mut keys = Vec::new();
        for (doc, records) in records_in(docs, split)? {
            let mut evaluator = key_xpath.on(doc);
            for record in records {
                keys.push(evaluator.string(record).ok()?);
            }
        }
        if keys.is_empty() {
            return None;
        }

        let records = keys.len();
        let distinct: HashSet<&String> = keys.iter().collect();
        let is_unique = mode == Mode::Stream || distinct.len() == records;
        let has_empty_key = key.is_some() && keys.iter().any(String::is_empty);
        keys.truncate(if key.is_some() { KEYS_SHOWN } else { 0 });
        Some(Self {
            split: split.into(),
            key: key.map(Into::into),
            mode,
            recipe: None,
            records,
            is_unique,
            has_empty_key,
            keys,
        })
    }

    pub(super) fn gives_the_same_as(&self, other: &Self) -> bool {
        self.records == other.records && self.keys == other.keys
    }
}

/// Gives each document with the records that `split` selects in it.
pub(super) fn records_in<'d>(
    docs: &'d [Document],
    split: &str,
) -> Option<Vec<(&'d Document, Vec<Node>)>> {
    let split = XPath::new(split).ok()?;
    let mut selected = Vec::new();
    for doc in docs {
        let records = split.on(doc).select(Node::ROOT).ok()?;
        selected.push((doc, records));
    }
    Some(selected)
}
