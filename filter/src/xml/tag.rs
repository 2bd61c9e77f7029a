//! Start tags: names, attributes and their values.

use std::collections::HashSet;

use super::builder::{Builder, name_length};
use super::chars::{excerpt, name_len};
use super::cursor::Cursor;
use super::entity::{Reference, bare_ampersand};
use super::error::{Fault, Parsed};
use super::node::{BindingId, Kind, Node, NodeId, Slot, Span};
use crate::name::NameKey;

/// Up to this many attributes, comparing all pairs costs less than a hash set.
const FEW_ATTRIBUTES: usize = 16;

/// What makes two attributes of an element the same.
#[derive(Clone, Copy)]
pub(super) enum SameName {
    AsWritten,
    /// They share a namespace and a local name.
    Resolved,
}

/// The bytes that end the plain run of an attribute value.
const SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let special = *b"\"'<&\t\n\r";
    let mut at = 0;
    while at < special.len() {
        table[special[at] as usize] = true;
        at += 1;
    }
    table
};

/// Returns the length of the value that `rest` starts with, if it needs no normalising.
#[inline(always)]
pub(super) fn plain_value_len(rest: &[u8], quote: u8) -> Option<usize> {
    let len = rest.iter().position(|&byte| SPECIAL[usize::from(byte)])?;
    (rest[len] == quote).then_some(len)
}

/// What the names of a tag's attributes leave to be checked.
#[derive(Clone, Copy, Default)]
pub(super) struct AttributeNames {
    seen_bits: u64,
    /// Names are compared only if two of them have the same bit.
    repeated_bits: u64,
    /// Some attribute has a prefix or is `xmlns`.
    has_namespace_syntax: bool,
}

impl AttributeNames {
    #[inline(always)]
    pub fn note(&mut self, attribute: &Slot) {
        self.repeated_bits |= self.seen_bits & attribute.key.bit();
        self.seen_bits |= attribute.key.bit();
        self.has_namespace_syntax |= attribute.has_prefix;
        self.has_namespace_syntax |= attribute.key == NameKey::XMLNS;
    }
}

impl Builder<'_> {
    /// Opens the element whose tag, without its angle brackets, is `tag`.
    #[inline]
    pub fn start_tag(&mut self, tag: &str) -> Parsed {
        self.require_depth_left()?;

        // The tag is stored whole, so that names and plain values are ranges of it.
        let base = self.store(tag).start;
        let element = self.doc.end();
        let mut cursor = Cursor::new(tag);
        let slot = self.named(Kind::Element, self.open, &mut cursor, base)?;
        self.doc.slots.push(slot);

        let names = self.attributes(element, &mut cursor, base)?;
        self.open_element(element, names)
    }

    /// Opens an element, once its tag is stored and its attributes are the last nodes.
    #[inline(always)]
    pub fn open_element(&mut self, element: NodeId, names: AttributeNames) -> Parsed {
        if names.repeated_bits != 0 {
            self.refuse_repeated_attributes(element, SameName::AsWritten)?;
        }

        let has_prefix = self.doc.slot(element).has_prefix;
        let has_defaults = self.dtd.is_some() && self.apply_dtd(element)?;
        let mut scope = self.doc.slot(self.open).scope();
        if has_prefix || names.has_namespace_syntax || has_defaults || scope != BindingId::XML {
            scope = self.resolve_namespaces(element, scope)?;
        }

        self.doc.slot_mut(element).value = Span::of_container(self.doc.end(), scope);
        self.open = element;
        self.in_text = false;
        self.depth += 1;
        Ok(())
    }

    /// Reads the rest of a tag.
    #[inline(always)]
    fn attributes(
        &mut self,
        element: NodeId,
        cursor: &mut Cursor<'_>,
        base: u32,
    ) -> Parsed<AttributeNames> {
        let mut names = AttributeNames::default();
        loop {
            let is_spaced = cursor.space();
            if cursor.peek().is_none() {
                return Ok(names);
            }
            if !is_spaced {
                return Err(malformed(cursor, "white space or the end of the tag"));
            }

            let mut attribute = self.named(Kind::Attribute, element, cursor, base)?;
            attribute.value = self.value(cursor, base)?;
            names.note(&attribute);
            self.doc.slots.push(attribute);
        }
    }

    /// A node with the qualified name at the cursor, whose text is stored from `base` on.
    #[inline(always)]
    pub fn named(
        &self,
        kind: Kind,
        parent: NodeId,
        cursor: &mut Cursor<'_>,
        base: u32,
    ) -> Parsed<Slot> {
        let start = cursor.at;
        let mut local = start;
        let mut len = name_len(cursor.text, start);
        if len > 0 && cursor.text.as_bytes().get(start + len) == Some(&b':') {
            local += len + 1;
            len = name_len(cursor.text, local);
        }
        cursor.at = local + len;
        if len == 0 {
            return Err(malformed(cursor, "a name"));
        }

        Ok(Slot {
            key: NameKey::of_prefix(&cursor.text.as_bytes()[local..], len),
            name_start: base + start as u32,
            name_len: name_length(cursor.at - start, start)?,
            has_prefix: local > start,
            ..self.leaf(kind, parent, Span::default())
        })
    }

    /// Reads the `="value"` after an attribute's name.
    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor<'_>, base: u32) -> Parsed<Span> {
        if !cursor.eat("=") {
            cursor.space();
            if !cursor.eat("=") {
                return Err(malformed(cursor, "`=` and a value"));
            }
        }
        cursor.space();
        let Some(quote @ (b'"' | b'\'')) = cursor.peek() else {
            return Err(malformed(cursor, "a value in quotes"));
        };

        // Most values need no normalising, and are used where they lie in the stored tag.
        let start = cursor.at + 1;
        let rest = &cursor.text.as_bytes()[start..];
        if let Some(plain) = plain_value_len(rest, quote) {
            cursor.at = start + plain + 1;
            return Ok(Span {
                start: base + start as u32,
                len: plain as u32,
            });
        }

        let len = memchr::memchr(quote, rest).unwrap_or(rest.len());
        let value = self
            .normalised_value(&cursor.text[start..start + len])
            .map_err(|fault| fault.shifted(start))?;
        if len == rest.len() {
            let cause = "an attribute value's quote is not closed";
            return Err(Fault::new(start - 1, cause));
        }
        cursor.at = start + len + 1;
        Ok(value)
    }

    /// Stores an attribute's value with its references replaced, and its white space as spaces.
    pub fn normalised_value(&mut self, raw: &str) -> Parsed<Span> {
        let start = self.doc.text.len() as u32;
        self.append_value(raw)?;
        Ok(Span {
            start,
            len: self.doc.text.len() as u32 - start,
        })
    }

    fn append_value(&mut self, raw: &str) -> Parsed {
        let mut at = 0;
        while let Some(plain) = raw[at..].find(['<', '&', '\t', '\n', '\r']) {
            self.doc.text.push_str(&raw[at..at + plain]);
            at += plain;
            match raw.as_bytes()[at] {
                b'<' => {
                    let cause = "`<` in an attribute value: write `&lt;`, or close the quote";
                    return Err(Fault::new(at, cause));
                }
                b'&' => {
                    let len = raw[at..].find(';').ok_or_else(|| bare_ampersand(at))?;
                    match self.reference(&raw[at + 1..at + len], at)? {
                        Reference::Char(c) => self.doc.text.push(c),
                        Reference::Entity(name) => self.expand(name, at, Self::append_value)?,
                    }
                    at += len;
                }
                b'\r' if self.entity_nesting == 0 && raw[at..].starts_with("\r\n") => {}
                _ => self.doc.text.push(' '),
            }
            at += 1;
        }
        self.doc.text.push_str(&raw[at..]);
        Ok(())
    }

    pub fn refuse_repeated_attributes(&self, element: NodeId, same_name: SameName) -> Parsed {
        let doc = &*self.doc;
        let identity = |attribute| {
            let node = Node::at(attribute);
            match same_name {
                SameName::AsWritten => ("", doc.qualified_name(node)),
                SameName::Resolved => (doc.namespace_uri(node), doc.local_name(node)),
            }
        };
        let same = |a, b| doc.slot(a).key == doc.slot(b).key && identity(a) == identity(b);

        let mut attributes = doc.attributes_so_far(element);
        let repeated = if attributes.len() <= FEW_ATTRIBUTES {
            let first = element.next();
            attributes.find(|&later| first.until(later).any(|earlier| same(earlier, later)))
        } else {
            let mut seen = HashSet::new();
            attributes.find(|&attribute| !seen.insert(identity(attribute)))
        };
        let Some(attribute) = repeated else {
            return Ok(());
        };

        let name = doc.qualified_name(Node::at(attribute));
        let at = self.offset_in_tag(element, doc.slot(attribute));
        Err(Fault::new(
            at,
            format!("the attribute `{name}` is repeated"),
        ))
    }

    pub fn offset_in_tag(&self, element: NodeId, slot: &Slot) -> usize {
        let tag_start = self.doc.slot(element).name_start;
        // A default from the DTD lies before the tag, and is reported at its start.
        slot.name_start.saturating_sub(tag_start) as usize
    }
}

/// A tag is complete once quick-xml has yielded it, so running out of it is no sign of truncated
/// input.
#[cold]
fn malformed(cursor: &Cursor<'_>, wanted: &str) -> Fault {
    let found = if cursor.rest().is_empty() {
        "the end of the tag".into()
    } else {
        excerpt(cursor.rest())
    };
    Fault::new(cursor.at, format!("expected {wanted}, found {found}"))
}
