//! A document's records, and each one as a document of its own.

use std::cell::RefCell;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::xml::{Copier, Kind, NodeId, write};
use crate::{Document, Node};

/// An ancestor brings this many of its text-only children into an event, as far as they fit in
/// `MAX_CONTEXT_BYTES`.
const MAX_CONTEXT_CHILDREN: usize = 48;
const MAX_CONTEXT_BYTES: usize = 16 << 10;
const USUAL_EVENT_BYTES: usize = 512;

type Ancestors = SmallVec<[NodeId; 8]>;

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
    openings: RefCell<HashMap<NodeId, Opening>>,
}

/// An ancestor's start tag, and its first text-only children.
#[derive(Debug)]
struct Opening {
    text: String,
    children: Vec<NodeId>,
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

        let ancestors = self.ancestors(node);
        let mut out = String::with_capacity(USUAL_EVENT_BYTES);
        self.visit_openings(&ancestors, |_, opening| out.push_str(&opening.text));
        write::subtree(self.doc, node.index, |_| false, &mut out);
        for &ancestor in &ancestors {
            write::end_tag(self.doc, ancestor, &mut out);
        }
        out
    }

    /// Makes `event` what reading the text of [`Self::event`] would give, and returns the record
    /// within it. This takes far less time, and reuses the memory of `event`. For a number that no
    /// record has, `event` is left empty.
    pub fn copy_event(&self, record: usize, event: &mut Document) -> Node {
        let mut copier = Copier::new(self.doc, event);
        let Some(&element) = self.elements.get(record) else {
            return Node::ROOT;
        };

        let ancestors = self.ancestors(Node::at(element));
        self.visit_openings(&ancestors, |ancestor, opening| {
            copier.open(ancestor);
            for &child in &opening.children {
                copier.subtree(child);
            }
        });
        let copy = copier.subtree(element);
        copier.finish();
        if let Some(trends) = &self.doc.trends {
            event.trends = Some(Box::new(trends.of_record(self.doc, Node::at(element))));
        }
        Node::at(copy)
    }

    /// The text with which the event of every record starts. It comes from the ancestors that all
    /// records have in common, so whoever stores the events need keep it only once.
    pub fn header(&self) -> String {
        let mut header = String::new();
        if let (Some(&first), Some(&last)) = (self.elements.first(), self.elements.last()) {
            let mut ancestors = self.ancestors(Node::at(first));
            ancestors.retain(|&mut ancestor| self.doc.contains(ancestor, last));
            self.visit_openings(&ancestors, |_, opening| header.push_str(&opening.text));
        }
        header
    }

    /// The elements around a node, innermost first.
    fn ancestors(&self, node: Node) -> Ancestors {
        self.doc
            .ancestors(node)
            .map(|ancestor| ancestor.index)
            .filter(|&ancestor| ancestor != NodeId::ROOT)
            .collect()
    }

    /// Visits the outermost first.
    fn visit_openings(&self, ancestors: &[NodeId], mut visit: impl FnMut(NodeId, &Opening)) {
        let mut openings = self.openings.borrow_mut();
        for &ancestor in ancestors.iter().rev() {
            let opening = openings
                .entry(ancestor)
                .or_insert_with(|| self.opening(ancestor));
            visit(ancestor, opening);
        }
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

    fn opening(&self, ancestor: NodeId) -> Opening {
        let doc = self.doc;
        let mut out = String::new();
        write::open_tag(doc, ancestor, |_| false, &mut out);
        out.push('>');

        let limit = out.len() + MAX_CONTEXT_BYTES;
        let is_context =
            |&child: &NodeId| !self.is_record(child) && doc.child_elements(child).next().is_none();
        let context = doc.child_elements(ancestor).filter(is_context);
        let mut children = Vec::new();
        for child in context.take(MAX_CONTEXT_CHILDREN) {
            let before = out.len();
            write::subtree(doc, child, |_| false, &mut out);
            if out.len() > limit {
                out.truncate(before);
            } else {
                children.push(child);
            }
        }
        Opening {
            text: out,
            children,
        }
    }
}
