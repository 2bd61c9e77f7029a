//! The internal DTD subset: entities, attribute defaults and types. Nothing external is loaded.

use std::collections::HashMap;
use std::rc::Rc;

use super::builder::{Builder, Reference, bare_ampersand};
use super::cursor::Cursor;
use super::document::{Kind, Node, Slot};
use super::error::{Fault, Parsed};

const MAX_CONTENT_MODEL_NESTING: usize = 64;

#[derive(Default)]
pub(super) struct Dtd {
    /// `None` marks an external entity.
    pub entities: HashMap<Box<str>, Option<Rc<str>>>,
    parameters: HashMap<Box<str>, Option<Rc<str>>>,
    /// By element name.
    attributes: foldhash::HashMap<Box<str>, Rc<AttributeList>>,
}

#[derive(Clone, Default)]
struct AttributeList {
    declared: foldhash::HashMap<Box<str>, AttributeType>,
    defaults: Vec<Slot>,
    has_tokens: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum AttributeType {
    Text,
    Tokens,
    Id,
}

impl Builder<'_> {
    /// Reads the rest of a DOCTYPE, after its keyword.
    pub fn doctype(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        self.dtd = Some(Box::default());
        cursor.require_space()?;
        cursor.name()?;
        cursor.space();
        external_id(cursor, true)?;
        cursor.space();
        if cursor.eat("[") {
            self.declarations(cursor)?;
            cursor.expect("]")?;
            cursor.space();
        }
        cursor.expect(">")
    }

    fn declarations(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        loop {
            cursor.space();
            let at = cursor.at;
            if cursor.eat("<!--") {
                cursor.comment()?;
            } else if cursor.eat("<?") {
                cursor.instruction()?;
            } else if cursor.eat("%") {
                let name = cursor.name()?;
                cursor.expect(";")?;
                if let Some(Some(text)) = self
                    .dtd
                    .get_or_insert_default()
                    .parameters
                    .get(name)
                    .cloned()
                {
                    self.within_entity(name, &text, at, |this, text| {
                        let mut inner = Cursor::new(text);
                        this.declarations(&mut inner)?;
                        if inner.rest().is_empty() {
                            Ok(())
                        } else {
                            Err(inner.unexpected("a declaration"))
                        }
                    })?;
                }
            } else if cursor.eat("<!") {
                self.declaration(cursor)?;
            } else {
                return Ok(());
            }
        }
    }

    fn declaration(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let Some(keyword) = ["ENTITY", "ATTLIST", "ELEMENT", "NOTATION"]
            .into_iter()
            .find(|word| cursor.eat(word))
        else {
            return Err(cursor.unexpected("ELEMENT, ATTLIST, ENTITY or NOTATION"));
        };
        cursor.require_space()?;
        match keyword {
            "ENTITY" => self.entity(cursor)?,
            "ATTLIST" => self.attribute_list(cursor)?,
            _ => {
                cursor.name()?;
                cursor.require_space()?;
                if keyword == "ELEMENT" {
                    content_model(cursor)?;
                } else if !external_id(cursor, false)? {
                    return Err(cursor.unexpected("SYSTEM or PUBLIC"));
                }
            }
        }
        cursor.space();
        cursor.expect(">")
    }

    fn entity(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let parameter = cursor.eat("%");
        if parameter {
            cursor.require_space()?;
        }
        let name = cursor.name()?;
        cursor.require_space()?;
        let text = if external_id(cursor, true)? {
            if cursor.space() && !parameter && cursor.eat("NDATA") {
                cursor.require_space()?;
                cursor.name()?;
            }
            None
        } else {
            let start = cursor.at + 1;
            Some(self.entity_text(cursor.quoted()?, start)?.into())
        };
        let dtd = self.dtd.get_or_insert_default();
        if parameter {
            &mut dtd.parameters
        } else {
            &mut dtd.entities
        }
        .entry(name.into())
        .or_insert(text);
        Ok(())
    }

    /// Character references are replaced when an entity is declared, and other references when it
    /// is used.
    fn entity_text(&mut self, raw: &str, at: usize) -> Parsed<String> {
        if raw.contains('%') {
            return Err(Fault::new(
                at,
                "`%` is not allowed in an entity's value here; write `&#37;`",
            ));
        }
        let raw = raw.replace("\r\n", "\n").replace('\r', "\n");
        let mut pieces = raw.split('&');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once(';').ok_or_else(|| bare_ampersand(at))?;
            match self.reference(name, at)? {
                Reference::Char(c) if name.starts_with('#') => text.push(c),
                _ => text.extend(["&", name, ";"]),
            }
            text.push_str(rest);
        }
        Ok(text)
    }

    fn attribute_list(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let element = cursor.name()?;
        while cursor.space() && cursor.peek() != Some(b'>') {
            let name_at = cursor.at;
            let name = cursor.name()?;
            cursor.require_space()?;
            let kind = attribute_type(cursor)?;
            cursor.require_space()?;
            let mut default = None;
            if !cursor.eat("#REQUIRED") && !cursor.eat("#IMPLIED") {
                if cursor.eat("#FIXED") {
                    cursor.require_space()?;
                }
                let value_at = cursor.at + 1;
                let value = self
                    .normalised_value(cursor.quoted()?)
                    .map_err(|fault| fault.shifted(value_at))?;
                let base = self.store(name).start;
                let slot = self.named(Kind::Attribute, 0, &mut Cursor::new(name), base);
                default = Some(Slot {
                    value,
                    ..slot.map_err(|fault| fault.shifted(name_at))?
                });
            }
            let list = Rc::make_mut(
                self.dtd
                    .get_or_insert_default()
                    .attributes
                    .entry(element.into())
                    .or_default(),
            );
            if !list.declared.contains_key(name) {
                list.declared.insert(name.into(), kind);
                list.defaults.extend(default);
                list.has_tokens |= kind != AttributeType::Text;
            }
        }
        Ok(())
    }

    /// Adds an element's default attributes and normalises its tokenised ones. Says whether it
    /// added any.
    pub fn apply_dtd(&mut self, element: u32) -> Parsed<bool> {
        let name = self.doc.qualified_name(Node::at(element));
        let Some(list) = self
            .dtd
            .as_ref()
            .and_then(|dtd| dtd.attributes.get(name))
            .cloned()
        else {
            return Ok(false);
        };
        let written = element + 1..self.doc.slots.len() as u32;
        if !list.defaults.is_empty() {
            let doc = &*self.doc;
            let names: foldhash::HashSet<&str> = written
                .clone()
                .map(|at| doc.qualified_name(Node::at(at)))
                .collect();
            let text = |slot: &Slot| &doc.text[slot.name_start as usize..][..slot.name_len.into()];
            let missing: Vec<&Slot> = list
                .defaults
                .iter()
                .filter(|slot| !names.contains(text(slot)))
                .collect();
            for default in missing {
                self.spend_expansion(
                    usize::from(default.name_len) + default.value.len as usize,
                    0,
                )?;
                let end = self.doc.slots.len() as u32 + 1;
                self.doc.slots.push(Slot {
                    parent: element,
                    end,
                    ..*default
                });
            }
        }
        let all = written.start..self.doc.slots.len() as u32;
        for index in all.clone().filter(|_| list.has_tokens) {
            let mut value = self.doc.slot(index).value;
            let declared = list
                .declared
                .get(self.doc.qualified_name(Node::at(index)))
                .copied();
            if declared.is_some_and(|kind| kind != AttributeType::Text)
                && self.doc.span(value).contains(' ')
            {
                let tokens: Vec<&str> = self
                    .doc
                    .span(value)
                    .split(' ')
                    .filter(|token| !token.is_empty())
                    .collect();
                value = self.store(&tokens.join(" "));
                self.doc.slots[index as usize].value = value;
            }
            if declared == Some(AttributeType::Id) {
                self.register_id(value, element);
            }
        }
        Ok(all.end > written.end)
    }
}

/// Skips an external identifier, and says whether there was one.
fn external_id(cursor: &mut Cursor<'_>, needs_system: bool) -> Parsed<bool> {
    if cursor.eat("PUBLIC") {
        cursor.require_space()?;
        let at = cursor.at;
        if !cursor
            .quoted()?
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c))
        {
            return Err(Fault::new(
                at,
                "a public identifier holds a character that it may not",
            ));
        }
        if !needs_system && cursor.rest().trim_start().starts_with('>') {
            return Ok(true);
        }
    } else if !cursor.eat("SYSTEM") {
        return Ok(false);
    }
    cursor.require_space()?;
    cursor.quoted().map(|_| true)
}

fn attribute_type(cursor: &mut Cursor<'_>) -> Parsed<AttributeType> {
    const TOKENS: [&str; 6] = [
        "IDREFS", "IDREF", "ENTITIES", "ENTITY", "NMTOKENS", "NMTOKEN",
    ];
    if cursor.eat("CDATA") {
        return Ok(AttributeType::Text);
    }
    if TOKENS.iter().any(|word| cursor.eat(word)) {
        return Ok(AttributeType::Tokens);
    }
    if cursor.eat("ID") {
        return Ok(AttributeType::Id);
    }
    if cursor.eat("NOTATION") {
        cursor.require_space()?;
    }
    cursor.expect("(")?;
    loop {
        cursor.space();
        cursor.token()?;
        cursor.space();
        if !cursor.eat("|") {
            return cursor.expect(")").map(|()| AttributeType::Tokens);
        }
    }
}

/// Content models are checked for their syntax only.
fn content_model(cursor: &mut Cursor<'_>) -> Parsed {
    if cursor.eat("EMPTY") || cursor.eat("ANY") {
        return Ok(());
    }
    cursor.expect("(")?;
    cursor.space();
    if !cursor.eat("#PCDATA") {
        return group(cursor, 0);
    }
    cursor.space();
    let mut end = ")";
    while cursor.eat("|") {
        cursor.space();
        cursor.name()?;
        cursor.space();
        end = ")*";
    }
    if cursor.eat(")*") {
        Ok(())
    } else {
        cursor.expect(end)
    }
}

fn group(cursor: &mut Cursor<'_>, nesting: usize) -> Parsed {
    if nesting == MAX_CONTENT_MODEL_NESTING {
        return Err(Fault::new(
            cursor.at,
            format!("a content model nests deeper than the limit of {nesting}"),
        ));
    }
    let repetition = |cursor: &mut Cursor<'_>| ["?", "*", "+"].iter().any(|mark| cursor.eat(mark));
    let mut separators: &[&str] = &["|", ","];
    loop {
        cursor.space();
        if cursor.eat("(") {
            group(cursor, nesting + 1)?;
        } else {
            cursor.name()?;
            repetition(cursor);
        }
        cursor.space();
        match separators
            .iter()
            .position(|separator| cursor.eat(separator))
        {
            Some(used) => separators = &separators[used..=used],
            None => break,
        }
    }
    cursor.expect(")")?;
    repetition(cursor);
    Ok(())
}
