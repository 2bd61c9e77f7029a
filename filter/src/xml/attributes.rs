//! A copy of a document in which some elements have more attributes.

use super::chars::name_len;
use super::node::{Slot, Span};
use super::{Document, Kind, Node, NodeId};
use crate::name::NameKey;

/// An element, and the names and values of the attributes that it gets.
type Addition<'a> = (Node, Vec<(&'a str, String)>);

impl Document {
    /// Gives a copy with more attributes, and the copies of their elements. The elements must be in
    /// document order. An attribute replaces one of the same name.
    ///
    /// There is none if a node is no element or out of order, if a name is no XML name without a
    /// prefix, or if the copy would have more than 4 GiB of text.
    pub fn with_attributes(&self, additions: &[Addition<'_>]) -> Option<(Self, Vec<Node>)> {
        let mut copy = self.without_nodes();
        let mut elements = Vec::with_capacity(additions.len());
        // This has the id of each node's copy, and last the id after all of them.
        let mut moved = Vec::with_capacity(self.slots.len() + 1);

        for (element, attributes) in additions {
            let slot = self.slots.get(element.index.as_usize())?;
            let is_in_order = element.index.as_usize() >= moved.len();
            if slot.kind != Kind::Element || element.is_namespace() || !is_in_order {
                return None;
            }
            copy.append_nodes(self, slot.content_start(), &mut moved);

            let element_copy = moved[element.index.as_usize()];
            for (name, value) in attributes {
                copy.set_attribute(element_copy, name, value)?;
            }
            elements.push(Node::at(element_copy));
        }
        copy.append_nodes(self, self.end(), &mut moved);
        moved.push(copy.end());

        copy.move_references(&moved);
        Some((copy, elements))
    }

    /// Copies the nodes that `moved` lacks, up to `end`. Where containers end is mended later.
    fn append_nodes(&mut self, source: &Self, end: NodeId, moved: &mut Vec<NodeId>) {
        for id in NodeId::new(moved.len()).until(end) {
            let copy = self.end();
            moved.push(copy);

            let mut slot = *source.slot(id);
            slot.parent = moved[slot.parent.as_usize()];
            if !slot.is_container() {
                slot.end = copy.next();
            }
            self.slots.push(slot);
            self.set_namespace(copy, source.namespace(id));
        }
    }

    /// The element's attributes must be the last nodes so far.
    fn set_attribute(&mut self, element: NodeId, name: &str, value: &str) -> Option<()> {
        if name.is_empty() || name_len(name, 0) != name.len() || name == "xmlns" {
            return None;
        }
        let value = self.append_text(value)?;
        let mut attributes = self.attributes_so_far(element);
        if let Some(same) = attributes.find(|&id| self.span(self.slot(id).name()) == name) {
            self.slot_mut(same).value = value;
            return Some(());
        }

        let slot = Slot {
            key: NameKey::of(name.as_bytes()),
            parent: element,
            end: self.end().next(),
            value,
            name_start: self.append_text(name)?.start,
            name_len: name.len().try_into().ok()?,
            has_prefix: false,
            kind: Kind::Attribute,
        };
        self.slots.push(slot);
        Some(())
    }

    fn append_text(&mut self, text: &str) -> Option<Span> {
        let start = u32::try_from(self.text.len()).ok()?;
        let len = u32::try_from(text.len()).ok()?;
        start.checked_add(len)?;
        self.text.push_str(text);
        Some(Span { start, len })
    }

    fn move_references(&mut self, moved: &[NodeId]) {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_container()) {
            let content = moved[slot.content_start().as_usize()];
            slot.value = Span::of_container(content, slot.scope());
            slot.end = moved[slot.end.as_usize()];
        }
        for element in self.ids.iter_mut().flat_map(|ids| ids.values_mut()) {
            *element = moved[element.as_usize()];
        }
    }
}
