//! A document's records, and each one as a document of its own.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::xml::{Kind, NodeId, write};
use crate::{Document, Node};

/// An ancestor brings this many of its text-only children into an event, as far as they fit in
/// `MAX_CONTEXT_BYTES`.
const MAX_CONTEXT_CHILDREN: usize = 48;
const MAX_CONTEXT_BYTES: usize = 16 << 10;

/// The elements of a document that are its records, such as the hosts of a cluster. Records may
/// nest.
#[derive(Debug)]
pub struct Records<'d> {
    doc: &'d Document,
    elements: Vec<NodeId>,
    /// Each node has the number from 1 of the nearest record around it, or 0. The list is empty if
    /// there are no records.
    owners: Vec<u32>,
    /// What an ancestor puts before a record is written once and kept here.
    openings: RefCell<HashMap<NodeId, String>>,
}

impl<'d> Records<'d> {
    /// The elements among `nodes`, which usually are what an [`XPath`](crate::XPath) selected in
    /// `doc`.
    pub fn new(doc: &'d Document, nodes: &[Node]) -> Self {
        let is_element = |node: &&Node| {
            node.index.as_usize() < doc.slots.len() && doc.kind(**node) == Kind::Element
        };
        let mut elements: Vec<NodeId> = nodes
            .iter()
            .filter(is_element)
            .map(|node| node.index)
            .collect();
        elements.sort_unstable();
        elements.dedup();

        // An inner record comes later, so it overwrites its part of the outer one.
        let node_count = if elements.is_empty() {
            0
        } else {
            doc.slots.len()
        };
        let mut owners = vec![0; node_count];
        for (&element, number) in elements.iter().zip(1..) {
            let end = doc.slot(element).end;
            owners[element.as_usize()..end.as_usize()].fill(number);
        }

        Self {
            doc,
            elements,
            owners,
            openings: RefCell::default(),
        }
    }

    /// The records' elements, in document order. A record's number is its place here, from 0.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> {
        self.elements.iter().map(|&element| Node::at(element))
    }

    /// The element of a record; for `None`, or a number that no record has, the root.
    pub fn node(&self, record: Option<usize>) -> Node {
        match record.and_then(|record| self.elements.get(record)) {
            Some(&element) => Node::at(element),
            None => Node::ROOT,
        }
    }

    /// The number of the nearest record that is or contains `node`.
    #[inline]
    pub fn containing(&self, node: Node) -> Option<usize> {
        let owner = *self.owners.get(node.index.as_usize())?;
        (owner as usize).checked_sub(1)
    }

    /// A record as a well-formed document: inside its ancestors, with their attributes, namespace
    /// declarations and first text-only children. For `None`, the root element without its records.
    pub fn event(&self, record: Option<usize>) -> String {
        let node = self.node(record);
        if node == Node::ROOT {
            return self.rest_of_document();
        }

        let doc = self.doc;
        let ancestors: Vec<NodeId> = doc
            .ancestors(node)
            .map(|node| node.index)
            .filter(|&ancestor| ancestor != NodeId::ROOT)
            .collect();

        let mut out = String::new();
        let mut openings = self.openings.borrow_mut();
        for &ancestor in ancestors.iter().rev() {
            let opening = openings
                .entry(ancestor)
                .or_insert_with(|| self.opening(ancestor));
            out.push_str(opening);
        }
        write::subtree(doc, node.index, |_| false, &mut out);
        for &ancestor in &ancestors {
            write::end_tag(doc, ancestor, &mut out);
        }
        out
    }

    /// Writes the root element without the records in it.
    fn rest_of_document(&self) -> String {
        let mut out = String::new();
        for top in self.doc.child_elements(NodeId::ROOT) {
            let is_inner_record = |element| element != top && self.is_record(element);
            write::subtree(self.doc, top, is_inner_record, &mut out);
        }
        out
    }

    fn is_record(&self, element: NodeId) -> bool {
        self.containing(Node::at(element))
            .is_some_and(|record| self.elements[record] == element)
    }

    /// Writes an ancestor's start tag and its first text-only children.
    fn opening(&self, ancestor: NodeId) -> String {
        let doc = self.doc;
        let mut out = String::new();
        write::open_tag(doc, ancestor, |_| false, &mut out);
        out.push('>');

        let limit = out.len() + MAX_CONTEXT_BYTES;
        let is_context =
            |&child: &NodeId| !self.is_record(child) && doc.child_elements(child).next().is_none();
        let context = doc.child_elements(ancestor).filter(is_context);
        for child in context.take(MAX_CONTEXT_CHILDREN) {
            let before = out.len();
            write::subtree(doc, child, |_| false, &mut out);
            if out.len() > limit {
                out.truncate(before);
            }
        }
        out
    }
}
