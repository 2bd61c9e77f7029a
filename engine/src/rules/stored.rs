//! A scope's data as the store keeps it, and reading it back.

use serde::Deserialize;
use xsieve_filter::{Document, Node, Reader, Records};

use super::context::{SplitDocument, read_key};
use super::{Key, is_withdrawal};
use crate::catalog::{Mode, View};
use crate::{Error, Result, Time};

/// The stored data on which subscriptions are re-evaluated.
pub enum Input {
    Snapshot(Vec<u8>),
    Records(Vec<StoredRecord>),
}

/// A key's last record, in update mode.
#[derive(Clone, Debug, Deserialize)]
pub struct StoredRecord {
    pub key: Key,
    pub event: String,
    /// How many ancestors the record has in its event.
    pub depth: usize,
    pub at: Time,
}

/// A document that was read back, as subscriptions see it.
#[derive(Clone)]
pub struct StoredDocument {
    pub doc: Document,
    /// They are in document order. A view without `split` and `key` has none.
    pub records: Vec<Node>,
    /// There is one for each record, up to the one at which the view's `key` runs out of budget.
    pub keys: Vec<Key>,
}

/// What was accepted once must be read again, whatever the limits are now.
pub fn read_stored(body: &[u8]) -> Result<Vec<Document>> {
    // An owner's part of a publication may be empty.
    if body.is_empty() {
        return Ok(Vec::new());
    }
    let reader = Reader::new()
        .max_bytes(usize::MAX)
        .max_depth(usize::MAX)
        .max_expansion(usize::MAX)
        .replace_illegal_characters(true);
    let docs: Result<Vec<Document>, _> = reader.documents(body).collect();
    docs.map_err(Error::internal_from)
}

/// Reads XML that xsieve wrote itself, and that is one document.
pub(super) fn read_own_xml(xml: &str) -> Result<Document> {
    Ok(read_stored(xml.as_bytes())?.pop().unwrap_or_default())
}

impl StoredDocument {
    /// The documents of a stored publication, as they were at `at`.
    pub fn of_publication(view: &View, body: &[u8], at: Time) -> Result<Vec<Self>> {
        let mut stored = Vec::new();
        for mut doc in read_stored(body)? {
            doc.set_time(at.seconds());
            stored.push(Self::new(view, doc));
        }
        Ok(stored)
    }

    fn new(view: &View, doc: Document) -> Self {
        let selected = match &view.split {
            Some(split) => split.on(&doc).select(Node::ROOT).unwrap_or_default(),
            None => Vec::new(),
        };
        let records: Vec<Node> = Records::new(&doc, &selected).nodes().collect();

        let mut key_rule = view.key.as_ref().map(|key| key.on(&doc));
        let keys: Vec<Key> = records
            .iter()
            .map_while(|&record| read_key(key_rule.as_mut(), record).ok())
            .collect();
        Self { doc, records, keys }.with_fields(view)
    }

    /// Fields that were edited since may fail on this data, which is then left without them.
    fn with_fields(mut self, view: &View) -> Self {
        if let Ok(Some((doc, records))) = view.with_fields(&self.doc, &self.records) {
            self.doc = doc;
            self.records = records;
        }
        self
    }

    /// A key's last record in update mode, within its event.
    pub fn of_record(view: &View, record: &StoredRecord) -> Result<Self> {
        let (doc, node) = record.parse()?;
        let stored = Self {
            doc,
            records: vec![node],
            keys: vec![record.key.clone()],
        };
        Ok(stored.with_fields(view))
    }

    /// Says of each record whether it only deletes its key.
    pub(crate) fn removals(&self, view: &View) -> Vec<bool> {
        let is_withdrawn = view.spec().mode != Mode::Snapshot && is_withdrawal(&self.doc);
        let rules = [&view.remove, &view.resolved].into_iter().flatten();
        let mut rules: Vec<_> = rules.map(|rule| rule.on(&self.doc)).collect();
        let is_removal = |&record: &Node| {
            is_withdrawn
                || rules
                    .iter_mut()
                    .any(|rule| rule.boolean(record) == Ok(true))
        };
        self.records.iter().map(is_removal).collect()
    }

    /// Gives each of the first records within its event to `visit`. Without `split`, the document
    /// stands for one.
    pub fn visit_events(
        &self,
        view: &View,
        most: usize,
        mut visit: impl FnMut(&Key, Document, Node),
    ) {
        if view.split.is_none() {
            return visit(&None, self.doc.clone(), self.doc.root_element());
        }
        let records = Records::new(&self.doc, &self.records);
        for (number, key) in self.keys.iter().enumerate().take(most) {
            let mut event = Document::default();
            let node = records.copy_event(number, &mut event);
            visit(key, event, node);
        }
    }

    pub(super) fn split(&self) -> SplitDocument<'_> {
        SplitDocument::new(&self.doc, &self.records)
    }
}

impl StoredRecord {
    pub fn of(doc: &Document, records: &Records<'_>, number: usize, key: Key, at: Time) -> Self {
        Self {
            key,
            event: records.event(Some(number)),
            depth: Self::depth_of(doc, records.node(Some(number))),
            at,
        }
    }

    pub(super) fn depth_of(doc: &Document, record: Node) -> usize {
        let ancestors = std::iter::successors(doc.parent(record), |&node| doc.parent(node));
        // The last ancestor is the root node, which is no element.
        ancestors.count() - 1
    }

    /// The first records of a publication, without the view's fields. Without `split`, each
    /// document stands for one.
    pub fn all_in(view: &View, body: &[u8], at: Time, most: usize) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for doc in read_stored(body)? {
            let nodes = match &view.split {
                Some(split) => split.on(&doc).select(Node::ROOT).unwrap_or_default(),
                None => vec![doc.root_element()],
            };
            let records = Records::new(&doc, &nodes);
            let mut key_rule = view.key.as_ref().map(|key| key.on(&doc));

            let room = most - found.len();
            for (number, node) in records.nodes().enumerate().take(room) {
                let key = key_rule.as_mut().and_then(|rule| rule.string(node).ok());
                found.push(Self::of(&doc, &records, number, key.map(Into::into), at));
            }
        }
        Ok(found)
    }

    /// The same as [`Self::parse`], with the view's fields.
    pub fn parse_with_fields(&self, view: &View) -> Result<(Document, Node)> {
        let StoredDocument { doc, records, .. } = StoredDocument::of_record(view, self)?;
        let record = records.first().copied().unwrap_or(Node::ROOT);
        Ok((doc, record))
    }

    /// The event, and the record within it, which is the last element at its depth.
    pub fn parse(&self) -> Result<(Document, Node)> {
        let mut doc = read_own_xml(&self.event)?;
        doc.set_time(self.at.seconds());

        let mut record = doc.root_element();
        for _ in 0..self.depth {
            record = doc.elements_in(record).last().unwrap_or(record);
        }
        Ok((doc, record))
    }
}
