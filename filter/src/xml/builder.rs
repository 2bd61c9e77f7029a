//! The state of reading one document, and the appending of its nodes.

use super::Document;
use super::Reader;
use super::cursor::Instruction;
use super::dtd::Dtd;
use super::error::{Fault, Parsed};
use super::node::{Kind, NodeId, Slot, Span};
use crate::name::NameKey;

pub(super) struct Builder<'a> {
    pub doc: &'a mut Document,
    pub limits: &'a Reader,
    pub dtd: Option<Box<Dtd>>,
    /// This is the innermost open element.
    pub open: NodeId,
    pub depth: usize,
    /// The last node is text that further text joins.
    pub in_text: bool,
    /// Entities and attribute defaults may still add this many bytes.
    pub expansion_left: usize,
    pub entity_nesting: usize,
}

impl<'a> Builder<'a> {
    pub fn new(doc: &'a mut Document, limits: &'a Reader) -> Self {
        doc.clear();
        let expansion_left = limits.max_expansion;
        Self {
            doc,
            limits,
            dtd: None,
            open: NodeId::ROOT,
            depth: 0,
            in_text: false,
            expansion_left,
            entity_nesting: 0,
        }
    }

    /// Appends to the document's text, and returns where.
    #[inline]
    pub fn store(&mut self, text: &str) -> Span {
        let start = self.doc.text.len() as u32;
        self.doc.text.push_str(text);
        Span {
            start,
            len: text.len() as u32,
        }
    }

    /// Stores text with its line ends as `\n`. An entity's text had that done when it was declared.
    #[inline]
    fn store_lines(&mut self, text: &str) -> Span {
        if self.entity_nesting == 0 && text.as_bytes().contains(&b'\r') {
            return self.store(&normalise_line_ends(text));
        }
        self.store(text)
    }

    /// Returns the slot for a next node that has neither a name nor children.
    #[inline]
    pub fn leaf(&self, kind: Kind, parent: NodeId, value: Span) -> Slot {
        let end = self.doc.end().next();
        Slot {
            key: NameKey::default(),
            parent,
            end,
            value,
            name_start: 0,
            name_len: 0,
            has_prefix: false,
            kind,
        }
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        let span = self.store_lines(text);
        self.join_text(span);
    }

    pub fn character(&mut self, c: char) {
        let span = self.store(c.encode_utf8(&mut [0; 4]));
        self.join_text(span);
    }

    #[inline]
    pub fn join_text(&mut self, span: Span) {
        if self.in_text
            && let Some(last) = self.doc.slots.last_mut()
        {
            last.value.len += span.len;
        } else if span.len > 0 {
            let slot = self.leaf(Kind::Text, self.open, span);
            self.doc.slots.push(slot);
            self.in_text = true;
        }
    }

    pub fn comment(&mut self, text: &str) {
        let span = self.store_lines(text);
        let slot = self.leaf(Kind::Comment, self.open, span);
        self.doc.slots.push(slot);
        self.in_text = false;
    }

    pub fn instruction(&mut self, instruction: Instruction<'_>, at: usize) -> Parsed {
        let Instruction { target, data } = instruction;
        let name_len = name_length(target.len(), at)?;
        let name_start = self.store(target).start;
        let value = self.store_lines(data);
        let key = NameKey::of(target.as_bytes());
        self.doc.slots.push(Slot {
            key,
            name_start,
            name_len,
            ..self.leaf(Kind::Instruction, self.open, value)
        });
        self.in_text = false;
        Ok(())
    }

    #[inline]
    pub fn require_depth_left(&self) -> Parsed {
        let limit = self.limits.max_depth;
        if self.depth < limit {
            return Ok(());
        }
        let cause = format!("elements nest deeper than the depth limit of {limit}");
        Err(Fault::new(0, cause))
    }

    /// Closes the innermost open element.
    #[inline]
    pub fn close(&mut self) {
        let end = self.doc.end();
        let element = self.doc.slot_mut(self.open);
        element.end = end;
        self.open = element.parent;
        self.depth -= 1;
        self.in_text = false;
    }
}

pub(super) fn normalise_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Narrows the length of a name to what a [`Slot`] holds.
#[inline]
pub(super) fn name_length(len: usize, at: usize) -> Parsed<u16> {
    u16::try_from(len)
        .map_err(|_| Fault::new(at, "a name is longer than the limit of 65,535 bytes"))
}
