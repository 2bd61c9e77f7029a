//! Which records pass an export's filter, and what crosses with them.

use std::collections::HashSet;
use std::iter;

use xsieve_broker::{Result, Time};
use xsieve_filter::{Document, Node, Records, XPath};

use super::over_budget;

/// Says for each record whether it passes. A selected node lets its record pass, and a selected
/// node outside all records lets every record beneath it pass.
pub(super) fn passing_together(
    filter: &XPath,
    document: &Document,
    records: &Records<'_>,
) -> Result<Vec<bool>> {
    let selected = filter.on(document).select(Node::ROOT);

    let mut passes = vec![false; records.nodes().len()];
    let mut outside_records = HashSet::new();
    for node in selected.map_err(over_budget)? {
        if let Some(index) = records.containing(node) {
            passes[index] = true;
        } else {
            outside_records.insert(node);
        }
    }

    for (index, record) in records.nodes().enumerate() {
        if self_and_ancestors(document, record).any(|node| outside_records.contains(&node)) {
            passes[index] = true;
        }
    }
    Ok(passes)
}

/// Tests each record without its neighbours, as subscriptions do, so that batching changes nothing.
pub(super) fn passing_alone(filter: &XPath, records: &Records<'_>, at: Time) -> Result<Vec<bool>> {
    let mut passes = Vec::new();
    let mut event = Document::default();
    for index in 0..records.nodes().len() {
        let record = records.copy_event(index, &mut event);
        event.set_time(at.seconds());
        let only_record = Records::new(&event, &[record]);
        let verdict = passing_together(filter, &event, &only_record)?;
        passes.push(verdict.contains(&true));
    }
    Ok(passes)
}

/// Holds what stands around the passing records, as it does in their events.
#[derive(Default)]
pub(super) struct Frame {
    /// These are the records' ancestors, with their attributes.
    nodes: HashSet<Node>,
    /// These are the ancestors' children that hold only text. They cross with their content.
    leaves: HashSet<Node>,
}

impl Frame {
    pub fn around(document: &Document, records: &Records<'_>, passes: &[bool]) -> Self {
        let mut frame = Self::default();
        for (record, &has_passed) in records.nodes().zip(passes) {
            if has_passed {
                frame.add_ancestors(document, records, record);
            }
        }
        frame.nodes.insert(document.root_element());
        frame
    }

    fn add_ancestors(&mut self, document: &Document, records: &Records<'_>, record: Node) {
        for ancestor in self_and_ancestors(document, record).skip(1) {
            // An earlier record has added this ancestor, and so all that are above it.
            if !self.nodes.insert(ancestor) {
                break;
            }

            self.nodes.extend(document.attributes_of(ancestor));
            for child in document.elements_in(ancestor) {
                let is_leaf = document.elements_in(child).next().is_none();
                if is_leaf && !is_record(records, child) {
                    self.leaves.insert(child);
                }
            }
        }
    }

    pub fn holds(&self, document: &Document, node: Node) -> bool {
        if self.nodes.contains(&node) || self.leaves.contains(&node) {
            return true;
        }
        let parent = document.parent(node);
        parent.is_some_and(|parent| self.leaves.contains(&parent))
    }
}

fn is_record(records: &Records<'_>, node: Node) -> bool {
    match records.containing(node) {
        Some(index) => records.node(Some(index)) == node,
        None => false,
    }
}

fn self_and_ancestors(document: &Document, node: Node) -> impl Iterator<Item = Node> {
    iter::successors(Some(node), |&node| document.parent(node))
}
