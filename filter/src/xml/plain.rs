//! The commonest markup, read in one pass: tags whose values need no normalising, and text.
//!
//! quick-xml first finds where a tag ends, so each of its bytes would be read twice.
//!
//! # Invariant
//!
//! A piece is either read exactly as [`content`](super::content) would read it, or left to that
//! with nothing changed. So every fault of syntax is still found and worded there.

use super::builder::Builder;
use super::chars::{ascii_name_len, is_space};
use super::error::Parsed;
use super::node::{Kind, NodeId, Slot, Span};
use super::tag::{AttributeNames, plain_value_len};
use crate::name::NameKey;

/// A start tag whose nodes were added, but whose text is not stored yet.
struct PlainTag {
    /// This leaves out the angle brackets, and the slash of an empty element.
    len: usize,
    is_empty: bool,
    names: AttributeNames,
}

impl Builder<'_> {
    /// Reads plain pieces from `at` on, and returns where they end. It stops after the root element,
    /// and closes no element that was open at `outer_depth`.
    pub fn plain_run(&mut self, text: &str, mut at: usize, outer_depth: usize) -> Parsed<usize> {
        loop {
            let len = match &text.as_bytes()[at..] {
                [b'<', b'/', rest @ ..] if self.depth > outer_depth => self.plain_end_tag(rest),
                [b'<', ..] => self
                    .plain_start_tag(&text[at + 1..])
                    .map_err(|fault| fault.shifted(at + 1))?,
                _ => self.plain_text(&text[at..]),
            };
            let Some(len) = len else {
                return Ok(at);
            };
            at += len;
            if self.is_outside_root() {
                return Ok(at);
            }
        }
    }

    #[inline(always)]
    fn plain_text(&mut self, rest: &str) -> Option<usize> {
        let len = memchr::memchr3(b'<', b'&', b']', rest.as_bytes())?;
        if rest.as_bytes()[len] != b'<' {
            return None;
        }
        self.text(&rest[..len]);
        Some(len)
    }

    /// `rest` follows the `</`. Returns the length of the whole tag.
    #[inline(always)]
    fn plain_end_tag(&mut self, rest: &[u8]) -> Option<usize> {
        let name = self.open_name().as_bytes();
        let [b'>', ..] = rest.strip_prefix(name)? else {
            return None;
        };
        let len = name.len() + "</>".len();
        self.close();
        Some(len)
    }

    /// `rest` follows the `<`. Returns the length of the whole tag.
    #[inline(always)]
    fn plain_start_tag(&mut self, rest: &str) -> Parsed<Option<usize>> {
        if self.depth == self.limits.max_depth {
            return Ok(None);
        }
        let element = self.doc.end();
        let Some(tag) = self.add_plain_nodes(rest.as_bytes()) else {
            self.doc.truncate(element);
            return Ok(None);
        };

        self.store(&rest[..tag.len]);
        self.open_element(element, tag.names)?;
        if tag.is_empty {
            self.close();
        }
        Ok(Some(tag.len + "<>".len() + usize::from(tag.is_empty)))
    }

    /// Adds the nodes of a tag, as if it were stored next.
    #[inline(always)]
    fn add_plain_nodes(&mut self, tag: &[u8]) -> Option<PlainTag> {
        let element = self.doc.end();
        let slot = self.plain_name(Kind::Element, self.open, tag, 0)?;
        let mut at = usize::from(slot.name_len);
        self.doc.slots.push(slot);

        let mut names = AttributeNames::default();
        loop {
            let before_space = at;
            while is_space(*tag.get(at)?) {
                at += 1;
            }
            if let [b'>', ..] | [b'/', b'>', ..] = tag[at..] {
                return Some(PlainTag {
                    len: at,
                    is_empty: tag[at] == b'/',
                    names,
                });
            }
            if at == before_space {
                return None;
            }

            let mut attribute = self.plain_name(Kind::Attribute, element, tag, at)?;
            at += usize::from(attribute.name_len);
            let [b'=', quote @ (b'"' | b'\''), value @ ..] = &tag[at..] else {
                return None;
            };
            at += "='".len();
            let len = plain_value_len(value, *quote)?;
            attribute.value = Span {
                start: (self.doc.text.len() + at) as u32,
                len: len as u32,
            };
            at += len + "'".len();
            names.note(&attribute);
            self.doc.slots.push(attribute);
        }
    }

    /// A node with the ASCII name at `start`. The caller checks what follows the name.
    #[inline(always)]
    fn plain_name(&self, kind: Kind, parent: NodeId, tag: &[u8], start: usize) -> Option<Slot> {
        let mut local = start;
        let mut len = ascii_name_len(&tag[start..]);
        if len > 0 && tag.get(start + len) == Some(&b':') {
            local += len + 1;
            len = ascii_name_len(&tag[local..]);
        }
        if len == 0 {
            return None;
        }

        Some(Slot {
            key: NameKey::of_prefix(&tag[local..], len),
            name_start: (self.doc.text.len() + start) as u32,
            name_len: u16::try_from(local + len - start).ok()?,
            has_prefix: local > start,
            ..self.leaf(kind, parent, Span::default())
        })
    }
}
