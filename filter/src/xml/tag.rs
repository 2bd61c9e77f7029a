//! Start tags: names, attributes, defaults from the DTD, and namespaces.

use std::collections::HashSet;

use super::builder::{Builder, Reference, bare_ampersand, name_length};
use super::chars::name_len;
use super::cursor::Cursor;
use super::document::{Binding, Kind, Node, Slot, Span, XML_NAMESPACE};
use super::error::{Fault, Parsed};
use crate::name::NameKey;

/// Each name is looked up along the declarations in scope, so their number is bounded.
const MAX_BINDINGS_IN_SCOPE: u32 = 1024;
const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";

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

impl Builder<'_> {
    /// Opens the element whose tag, without its angle brackets, is `tag`.
    #[inline]
    pub fn start_tag(&mut self, tag: &str) -> Parsed {
        if self.depth == self.limits.max_depth {
            return Err(Fault::new(
                0,
                format!(
                    "elements nest deeper than the depth limit of {}",
                    self.depth
                ),
            ));
        }
        let base = self.store(tag).start;
        let element = self.doc.slots.len() as u32;
        let mut cursor = Cursor::new(tag);
        let slot = self.named(Kind::Element, self.open, &mut cursor, base)?;
        self.doc.slots.push(slot);
        let (mut seen, mut repeated, mut prefixed) = (0, 0, slot.prefix_len);
        let mut declares = false;
        loop {
            let spaced = cursor.space();
            if cursor.peek().is_none() {
                break;
            }
            if !spaced {
                return Err(malformed(&cursor, "white space or the end of the tag"));
            }
            let mut attribute = self.named(Kind::Attribute, element, &mut cursor, base)?;
            attribute.value = self.value(&mut cursor, base)?;
            repeated |= seen & attribute.key.bit();
            seen |= attribute.key.bit();
            prefixed |= attribute.prefix_len;
            declares |= attribute.key == NameKey::of(b"xmlns");
            self.doc.slots.push(attribute);
        }
        if repeated != 0 {
            self.refuse_repeated_attributes(element, false)?;
        }
        let defaulted = self.dtd.is_some() && self.apply_dtd(element)?;
        let mut scope = self.doc.slot(self.open).value.len;
        if prefixed != 0 || declares || defaulted || scope != 1 {
            scope = self.resolve_namespaces(element, scope)?;
        }
        self.doc.slots[element as usize].value = Span {
            start: self.doc.slots.len() as u32,
            len: scope,
        };
        (self.open, self.in_text) = (element, false);
        self.depth += 1;
        Ok(())
    }

    /// A node with the qualified name at the cursor, whose text is stored from `base` on.
    #[inline(always)]
    pub fn named(
        &self,
        kind: Kind,
        parent: u32,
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
            prefix_len: (local - start) as u16,
            ..self.leaf(kind, parent, Span::default())
        })
    }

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
        let start = cursor.at + 1;
        let rest = &cursor.text.as_bytes()[start..];
        let plain = rest
            .iter()
            .position(|&byte| SPECIAL[usize::from(byte)])
            .unwrap_or(rest.len());
        if rest.get(plain) == Some(&quote) {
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
            return Err(Fault::new(
                start - 1,
                "an attribute value's quote is not closed",
            ));
        }
        cursor.at = start + len + 1;
        Ok(value)
    }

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
                    return Err(Fault::new(
                        at,
                        "`<` in an attribute value: write `&lt;`, or close the quote",
                    ));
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

    /// Two attributes may share neither a written name nor, once `resolved`, a namespace and local
    /// name.
    fn refuse_repeated_attributes(&self, element: u32, resolved: bool) -> Parsed {
        let doc = &*self.doc;
        let attributes = element + 1..doc.slots.len() as u32;
        let identity = |index| match Node::at(index) {
            node if resolved => (doc.namespace_uri(node), doc.local_name(node)),
            node => ("", doc.qualified_name(node)),
        };
        let same = |a, b| doc.slot(a).key == doc.slot(b).key && identity(a) == identity(b);
        let repeated = if attributes.len() <= 16 {
            attributes
                .clone()
                .find(|&later| (attributes.start..later).any(|earlier| same(earlier, later)))
        } else {
            let mut seen = HashSet::new();
            attributes
                .clone()
                .find(|&index| !seen.insert(identity(index)))
        };
        repeated.map_or(Ok(()), |index| {
            let name = doc.qualified_name(Node::at(index));
            Err(Fault::new(
                self.offset_in_tag(element, doc.slot(index)),
                format!("the attribute `{name}` is repeated"),
            ))
        })
    }

    fn offset_in_tag(&self, element: u32, slot: &Slot) -> usize {
        // A default from the DTD lies before the tag, and is reported at its start.
        slot.name_start
            .saturating_sub(self.doc.slot(element).name_start) as usize
    }

    /// Turns `xmlns` attributes into bindings, binds the remaining names, and returns the element's
    /// scope.
    fn resolve_namespaces(&mut self, element: u32, mut scope: u32) -> Parsed<u32> {
        let mut kept = element as usize + 1;
        for index in element as usize + 1..self.doc.slots.len() {
            let slot = self.doc.slots[index];
            let name = self.doc.qualified_name(Node::at(index as u32));
            if name == "xmlns" || name.starts_with("xmlns:") {
                let prefix = Span {
                    start: slot.name_start + 6,
                    len: u32::from(slot.name_len).saturating_sub(6),
                };
                let prefix = if prefix.len == 0 {
                    Span::default()
                } else {
                    prefix
                };
                scope = self
                    .bind(prefix, slot.value, scope)
                    .map_err(|f| f.shifted(self.offset_in_tag(element, &slot)))?;
            } else {
                self.doc.slots[kept] = Slot {
                    end: kept as u32 + 1,
                    ..slot
                };
                kept += 1;
            }
        }
        self.doc.slots.truncate(kept);
        let mut prefixed_attributes = 0;
        for index in element as usize..kept {
            let slot = self.doc.slots[index];
            if slot.prefix_len == 0 && slot.kind == Kind::Attribute {
                continue;
            }
            let doc = &*self.doc;
            let prefix = doc.span(Span {
                start: slot.name_start,
                len: slot.prefix_len.saturating_sub(1).into(),
            });
            let binding = doc
                .chain(scope)
                .find(|&at| doc.span(doc.bindings[at as usize].prefix) == prefix);
            if binding.is_none() && !prefix.is_empty() {
                let cause =
                    format!("the prefix `{prefix}` is not declared; add xmlns:{prefix}=\"…\"");
                return Err(Fault::new(self.offset_in_tag(element, &slot), cause));
            }
            self.doc.slots[index].namespace = binding.unwrap_or(0);
            prefixed_attributes += usize::from(slot.kind == Kind::Attribute);
            if binding == Some(1) && slot.kind == Kind::Attribute && self.doc.local(&slot) == "id" {
                self.register_id(slot.value, element);
            }
        }
        if prefixed_attributes > 1 {
            self.refuse_repeated_attributes(element, true)?;
        }
        Ok(scope)
    }

    fn bind(&mut self, prefix: Span, uri: Span, outer: u32) -> Parsed<u32> {
        let depth = self.doc.bindings[outer as usize].depth + 1;
        let cause = match (self.doc.span(prefix), self.doc.span(uri)) {
            ("xml", XML_NAMESPACE) => return Ok(outer),
            ("xml" | "xmlns", _) | (_, XML_NAMESPACE | XMLNS_NAMESPACE) => {
                "the prefixes `xml` and `xmlns` and their namespaces are reserved".into()
            }
            (name, "") if !name.is_empty() => {
                format!("the prefix `{name}` is bound to an empty namespace")
            }
            _ if depth > MAX_BINDINGS_IN_SCOPE => {
                format!(
                    "more than the limit of {MAX_BINDINGS_IN_SCOPE} namespace declarations are in scope"
                )
            }
            _ => {
                self.doc.bindings.push(Binding {
                    prefix,
                    uri,
                    outer,
                    depth,
                });
                return Ok(self.doc.bindings.len() as u32 - 1);
            }
        };
        Err(Fault::new(0, cause))
    }

    pub fn register_id(&mut self, value: Span, element: u32) {
        let id = super::chars::trim(self.doc.span(value)).into();
        self.doc.ids.entry(id).or_insert(element);
    }
}

/// A tag is complete once quick-xml has yielded it, so running out of it is no sign of truncated
/// input.
#[cold]
fn malformed(cursor: &Cursor<'_>, wanted: &str) -> Fault {
    let found = if cursor.rest().is_empty() {
        "the end of the tag".into()
    } else {
        super::chars::excerpt(cursor.rest())
    };
    Fault::new(cursor.at, format!("expected {wanted}, found {found}"))
}
