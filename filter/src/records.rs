//! A document's records, and each one as a document of its own.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::xml::{Kind, ROOT, write};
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
    elements: Vec<u32>,
    /// For each node, the number from 1 of the nearest record around it, or 0. Empty if there are
    /// no records.
    owners: Vec<u32>,
    /// What each ancestor puts before a record, written once.
    openings: RefCell<HashMap<u32, String>>,
}

impl<'d> Records<'d> {
    /// The elements among `nodes`, which usually are what an [`XPath`](crate::XPath) selected in
    /// `doc`.
    pub fn new(doc: &'d Document, nodes: &[Node]) -> Self {
        let is_element = |node: &&Node| {
            (node.index as usize) < doc.slots.len() && doc.kind(**node) == Kind::Element
        };
        let mut elements: Vec<u32> = nodes
            .iter()
            .filter(is_element)
            .map(|node| node.index)
            .collect();
        elements.sort_unstable();
        elements.dedup();
        let mut owners = vec![
            0;
            if elements.is_empty() {
                0
            } else {
                doc.slots.len()
            }
        ];
        for (&element, number) in elements.iter().zip(1..) {
            owners[element as usize..doc.slot(element).end as usize].fill(number);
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
        Node::at(
            record
                .and_then(|record| self.elements.get(record))
                .map_or(ROOT, |&element| element),
        )
    }

    /// The number of the nearest record that is or contains `node`.
    #[inline]
    pub fn containing(&self, node: Node) -> Option<usize> {
        (*self.owners.get(node.index as usize)? as usize).checked_sub(1)
    }

    /// A record as a well-formed document: inside its ancestors, with their attributes, namespace
    /// declarations and first text-only children. For `None`, the root element without its records.
    pub fn event(&self, record: Option<usize>) -> String {
        let (doc, mut out) = (self.doc, String::new());
        let node = self.node(record);
        if node == Node::ROOT {
            for top in doc.child_elements(ROOT) {
                write::subtree(
                    doc,
                    top,
                    |element| element != top && self.is_record(element),
                    &mut out,
                );
            }
            return out;
        }
        let above = std::iter::successors(doc.parent(node), |&node| doc.parent(node));
        let ancestors: Vec<u32> = above
            .map(|node| node.index)
            .filter(|&index| index != ROOT)
            .collect();
        let mut openings = self.openings.borrow_mut();
        for &ancestor in ancestors.iter().rev() {
            out.push_str(
                openings
                    .entry(ancestor)
                    .or_insert_with(|| self.opening(ancestor)),
            );
        }
        write::subtree(doc, node.index, |_| false, &mut out);
        ancestors
            .iter()
            .for_each(|&ancestor| write::end_tag(doc, ancestor, &mut out));
        out
    }

    fn is_record(&self, element: u32) -> bool {
        self.containing(Node::at(element))
            .is_some_and(|record| self.elements[record] == element)
    }

    fn opening(&self, ancestor: u32) -> String {
        let (doc, mut out) = (self.doc, String::new());
        write::open_tag(doc, ancestor, |_| false, &mut out);
        out.push('>');
        let limit = out.len() + MAX_CONTEXT_BYTES;
        let is_context =
            |&child: &u32| !self.is_record(child) && doc.child_elements(child).next().is_none();
        for child in doc
            .child_elements(ancestor)
            .filter(is_context)
            .take(MAX_CONTEXT_CHILDREN)
        {
            let before = out.len();
            write::subtree(doc, child, |_| false, &mut out);
            if out.len() > limit {
                out.truncate(before);
            }
        }
        out
    }
}
