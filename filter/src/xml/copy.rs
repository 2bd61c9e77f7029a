//! Copying nodes from one document to another, with no text in between.

use super::node::{Binding, BindingId, Slot, Span};
use super::{Document, Kind, NodeId};

/// Fills a document with nodes of another, in document order.
pub(crate) struct Copier<'a> {
    source: &'a Document,
    target: &'a mut Document,
    /// This is the target's innermost open element.
    open: NodeId,
    /// The copies of the declarations in scope, by their depth from 1.
    bindings: Vec<BindingId>,
}

impl<'a> Copier<'a> {
    /// Empties `target` first, and keeps its memory.
    pub fn new(source: &'a Document, target: &'a mut Document) -> Self {
        target.clear();
        target.set_time(source.time());
        Self {
            source,
            target,
            open: NodeId::ROOT,
            bindings: Vec::new(),
        }
    }

    /// Copies an element's start tag. All the element's ancestors must be open.
    pub fn open(&mut self, element: NodeId) {
        let scope = self.source.slot(element).scope();
        let parent = self.source.slot(element).parent;
        if scope != self.source.slot(parent).scope() {
            self.declarations(element);
        }

        let copy = self.node(element, Span::default());
        self.open = copy;
        for attribute in self.source.attributes(element) {
            let value = self.leaf(attribute);
            if self.source.is_xml_id(attribute) {
                self.target.register_id(value, copy);
            }
        }
        let content = Span::of_container(self.target.end(), self.copy_of(scope));
        self.target.slot_mut(copy).value = content;
    }

    /// Copies an element with all that it holds, and returns the copy.
    pub fn subtree(&mut self, top: NodeId) -> NodeId {
        let copy = self.target.end();
        let mut parent = self.source.slot(top).parent;
        let mut next = top;
        while next < self.source.slot(top).end {
            if self.source.slot(next).kind == Kind::Element {
                self.open(next);
                parent = next;
                next = self.source.content(next);
            } else {
                self.leaf(next);
                next = next.next();
            }
            while parent >= top && self.source.slot(parent).end == next {
                self.close();
                parent = self.source.slot(parent).parent;
            }
        }
        copy
    }

    /// Closes all that is still open.
    pub fn finish(mut self) {
        while self.open != NodeId::ROOT {
            self.close();
        }
        self.close();
    }

    fn close(&mut self) {
        let end = self.target.end();
        let element = self.target.slot_mut(self.open);
        element.end = end;
        self.open = element.parent;
    }

    /// Returns where the copy's value lies.
    fn leaf(&mut self, id: NodeId) -> Span {
        let value = self.text(self.source.slot(id).value);
        self.node(id, value);
        value
    }

    fn node(&mut self, id: NodeId, value: Span) -> NodeId {
        let original = *self.source.slot(id);
        let copy = self.target.end();
        let slot = Slot {
            parent: self.open,
            end: copy.next(),
            value,
            name_start: self.text(original.name()).start,
            ..original
        };
        self.target.slots.push(slot);
        let namespace = self.copy_of(self.source.namespace(id));
        self.target.set_namespace(copy, namespace);
        copy
    }

    fn text(&mut self, span: Span) -> Span {
        let start = self.target.text.len() as u32;
        self.target.text.push_str(self.source.span(span));
        Span { start, ..span }
    }

    fn declarations(&mut self, element: NodeId) {
        let innermost_first: Vec<_> = self.source.declarations(element).collect();
        for declaration in innermost_first.iter().rev() {
            let original = *self.source.binding(declaration.binding);
            let binding = Binding {
                prefix: self.text(original.prefix),
                uri: self.text(original.uri),
                outer: self.copy_of(original.outer),
                depth: original.depth,
            };
            self.bindings.truncate(original.depth as usize - 1);
            self.bindings
                .push(BindingId::new(self.target.bindings.len()));
            self.target.bindings.push(binding);
        }
    }

    /// Every document has the bindings of depth 0, under the same ids.
    fn copy_of(&self, binding: BindingId) -> BindingId {
        match self.source.binding(binding).depth as usize {
            0 => binding,
            depth => self.bindings[depth - 1],
        }
    }
}
