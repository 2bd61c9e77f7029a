//! The state of reading one document, and the appending of its nodes.

use super::Reader;
use super::chars::is_legal;
use super::document::{Document, Kind, ROOT, Slot, Span};
use super::dtd::Dtd;
use super::error::{Fault, Parsed};
use crate::name::NameKey;

/// Entities that refer to entities, this many deep, are taken for a loop.
const MAX_ENTITY_NESTING: usize = 16;

pub(super) struct Builder<'a> {
    pub doc: &'a mut Document,
    pub limits: &'a Reader,
    pub dtd: Option<Box<Dtd>>,
    /// The innermost open element.
    pub open: u32,
    pub depth: usize,
    /// The last node is text that further text joins.
    pub in_text: bool,
    /// Bytes that entities and attribute defaults may still add.
    expansion_left: usize,
    pub entity_nesting: usize,
}

pub(super) enum Reference<'a> {
    Char(char),
    Entity(&'a str),
}

impl<'a> Builder<'a> {
    pub fn new(doc: &'a mut Document, limits: &'a Reader) -> Self {
        doc.clear();
        let expansion_left = limits.max_expansion;
        Self {
            doc,
            limits,
            dtd: None,
            open: ROOT,
            depth: 0,
            in_text: false,
            expansion_left,
            entity_nesting: 0,
        }
    }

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
            return self.store(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
        self.store(text)
    }

    #[inline]
    pub fn leaf(&self, kind: Kind, parent: u32, value: Span) -> Slot {
        let end = self.doc.slots.len() as u32 + 1;
        Slot {
            key: NameKey::default(),
            parent,
            end,
            value,
            name_start: 0,
            name_len: 0,
            prefix_len: 0,
            namespace: 0,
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
    fn join_text(&mut self, span: Span) {
        match self.doc.slots.last_mut() {
            Some(last) if self.in_text => last.value.len += span.len,
            _ if span.len == 0 => {}
            _ => {
                self.doc.slots.push(self.leaf(Kind::Text, self.open, span));
                self.in_text = true;
            }
        }
    }

    pub fn comment(&mut self, text: &str) {
        let span = self.store_lines(text);
        self.doc
            .slots
            .push(self.leaf(Kind::Comment, self.open, span));
        self.in_text = false;
    }

    pub fn instruction(&mut self, (target, data): (&str, &str), at: usize) -> Parsed {
        let name_len = name_length(target.len(), at)?;
        let (name_start, value) = (self.store(target).start, self.store_lines(data));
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
    pub fn close(&mut self) {
        let end = self.doc.slots.len() as u32;
        let element = &mut self.doc.slots[self.open as usize];
        element.end = end;
        self.open = element.parent;
        self.depth -= 1;
        self.in_text = false;
    }

    /// Reads what stands between `&` and `;`.
    pub fn reference<'t>(&mut self, name: &'t str, at: usize) -> Parsed<Reference<'t>> {
        let (digits, radix) = match name {
            "lt" => return Ok(Reference::Char('<')),
            "gt" => return Ok(Reference::Char('>')),
            "amp" => return Ok(Reference::Char('&')),
            "apos" => return Ok(Reference::Char('\'')),
            "quot" => return Ok(Reference::Char('"')),
            _ if name.starts_with("#x") => (&name[2..], 16),
            _ if name.starts_with('#') => (&name[1..], 10),
            _ if !name.is_empty() && super::chars::name_len(name, 0) == name.len() => {
                return Ok(Reference::Entity(name));
            }
            _ => return Err(bare_ampersand(at)),
        };
        let code = u32::from_str_radix(digits, radix)
            .ok()
            .filter(|_| !digits.starts_with('+'));
        match code.map(|code| char::from_u32(code).filter(|&c| is_legal(c))) {
            Some(Some(c)) => Ok(Reference::Char(c)),
            Some(None) if self.limits.replace_illegal => {
                self.doc.replaced += 1;
                Ok(Reference::Char(char::REPLACEMENT_CHARACTER))
            }
            Some(None) => Err(Fault::new(
                at,
                format!("`&{name};` is a character that XML does not allow"),
            )),
            None => Err(Fault::new(
                at,
                "a character reference is written `&#38;` or `&#x26;`",
            )),
        }
    }

    /// Reads the text of the general entity `name` with `read`.
    pub fn expand(
        &mut self,
        name: &str,
        at: usize,
        read: impl FnOnce(&mut Self, &str) -> Parsed,
    ) -> Parsed {
        match self
            .dtd
            .as_ref()
            .and_then(|dtd| dtd.entities.get(name))
            .cloned()
        {
            Some(Some(text)) => self.within_entity(name, &text, at, read),
            Some(None) => Err(Fault::new(
                at,
                format!("the entity `&{name};` is external, and nothing is ever loaded"),
            )),
            None => Err(Fault::new(
                at,
                format!("the entity `&{name};` is not defined in the document"),
            )),
        }
    }

    pub fn within_entity(
        &mut self,
        name: &str,
        text: &str,
        at: usize,
        read: impl FnOnce(&mut Self, &str) -> Parsed,
    ) -> Parsed {
        if self.entity_nesting == MAX_ENTITY_NESTING {
            return Err(Fault::new(
                at,
                format!("entities loop, or nest more than {MAX_ENTITY_NESTING} deep"),
            ));
        }
        self.spend_expansion(text.len(), at)?;
        self.entity_nesting += 1;
        read(self, text).map_err(|fault| fault.in_entity(name, at))?;
        self.entity_nesting -= 1;
        Ok(())
    }

    pub fn spend_expansion(&mut self, bytes: usize, at: usize) -> Parsed {
        // The surcharge bounds the work on entities that are empty.
        self.expansion_left = self.expansion_left.checked_sub(bytes + 4).ok_or_else(|| {
            let limit = self.limits.max_expansion;
            Fault::new(
                at,
                format!(
                    "entities and attribute defaults exceed the expansion limit of {limit} bytes"
                ),
            )
        })?;
        Ok(())
    }
}

pub(super) fn bare_ampersand(at: usize) -> Fault {
    Fault::new(at, "`&` starts no reference; write `&amp;`")
}

#[inline]
pub(super) fn name_length(len: usize, at: usize) -> Parsed<u16> {
    u16::try_from(len)
        .map_err(|_| Fault::new(at, "a name is longer than the limit of 65,535 bytes"))
}
