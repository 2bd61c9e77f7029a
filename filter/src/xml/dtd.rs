//! The internal DTD subset: entities, attribute defaults and types. Nothing external is loaded.

use std::collections::HashMap;
use std::rc::Rc;

use super::builder::{Builder, normalise_line_ends};
use super::cursor::Cursor;
use super::dtd_syntax::{AttributeType, SystemId, attribute_type, content_model, external_id};
use super::entity::{Reference, bare_ampersand};
use super::error::{Fault, Parsed};
use super::node::{Kind, Node, NodeId, Slot};

#[derive(Clone)]
pub(super) enum Entity {
    Internal(Rc<str>),
    External,
}

#[derive(Default)]
pub(super) struct Dtd {
    pub entities: HashMap<Box<str>, Entity>,
    parameters: HashMap<Box<str>, Entity>,
    /// The key is the name of an element.
    attributes: foldhash::HashMap<Box<str>, Rc<AttributeList>>,
    /// The document says that nothing external affects it.
    is_standalone: bool,
    /// A parameter entity was not read. It might have declared anything first, so later
    /// lists of attributes do not count (XML 1.0, 5.1).
    is_incomplete: bool,
}

#[derive(Clone, Default)]
struct AttributeList {
    declared: foldhash::HashMap<Box<str>, AttributeType>,
    defaults: Vec<Slot>,
    /// Some attribute has a type other than text.
    has_tokens: bool,
}

impl Builder<'_> {
    /// Reads the rest of a DOCTYPE, after its keyword.
    pub fn doctype(&mut self, cursor: &mut Cursor<'_>, is_standalone: bool) -> Parsed {
        self.dtd = Some(Box::new(Dtd {
            is_standalone,
            ..Dtd::default()
        }));
        cursor.require_space()?;
        cursor.name()?;
        cursor.space();
        external_id(cursor, SystemId::Required)?;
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
                self.parameter_reference(cursor, at)?;
            } else if cursor.eat("<!") {
                self.declaration(cursor)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Reads the rest of `%name;`, and the declarations that it stands for. An external or unknown
    /// parameter entity is skipped.
    fn parameter_reference(&mut self, cursor: &mut Cursor<'_>, at: usize) -> Parsed {
        let name = cursor.name()?;
        cursor.expect(";")?;
        let dtd = self.dtd.get_or_insert_default();
        let Some(Entity::Internal(text)) = dtd.parameters.get(name).cloned() else {
            dtd.is_incomplete = !dtd.is_standalone;
            return Ok(());
        };

        self.within_entity(name, &text, at, |this, text| {
            let mut inner = Cursor::new(text);
            this.declarations(&mut inner)?;
            if inner.rest().is_empty() {
                Ok(())
            } else {
                Err(inner.unexpected("a declaration"))
            }
        })
    }

    fn declaration(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let Some(keyword) = cursor.eat_one_of(&["ENTITY", "ATTLIST", "ELEMENT", "NOTATION"]) else {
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
                } else if !external_id(cursor, SystemId::Optional)? {
                    return Err(cursor.unexpected("SYSTEM or PUBLIC"));
                }
            }
        }
        cursor.space();
        cursor.expect(">")
    }

    fn entity(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let is_parameter = cursor.eat("%");
        if is_parameter {
            cursor.require_space()?;
        }
        let name = cursor.name()?;
        cursor.require_space()?;

        let entity = if external_id(cursor, SystemId::Required)? {
            if cursor.space() && !is_parameter && cursor.eat("NDATA") {
                cursor.require_space()?;
                cursor.name()?;
            }
            Entity::External
        } else {
            let start = cursor.at + 1;
            let raw = cursor.quoted()?;
            Entity::Internal(self.entity_text(raw, start)?.into())
        };

        let dtd = self.dtd.get_or_insert_default();
        let entities = if is_parameter {
            &mut dtd.parameters
        } else {
            &mut dtd.entities
        };
        // The first declaration of a name is the one that counts.
        entities.entry(name.into()).or_insert(entity);
        Ok(())
    }

    /// Character references are replaced when an entity is declared, and other references when it
    /// is used.
    fn entity_text(&mut self, raw: &str, at: usize) -> Parsed<String> {
        if raw.contains('%') {
            let cause = "`%` is not allowed in an entity's value here; write `&#37;`";
            return Err(Fault::new(at, cause));
        }

        let raw = normalise_line_ends(raw);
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
            let default = self.attribute_default(cursor, name, name_at)?;

            let dtd = self.dtd.get_or_insert_default();
            if dtd.is_incomplete {
                continue;
            }
            let list = Rc::make_mut(dtd.attributes.entry(element.into()).or_default());
            if !list.declared.contains_key(name) {
                list.declared.insert(name.into(), kind);
                list.defaults.extend(default);
                list.has_tokens |= kind != AttributeType::Text;
            }
        }
        Ok(())
    }

    /// Reads the end of an attribute's declaration, and returns its default as a node to copy.
    fn attribute_default(
        &mut self,
        cursor: &mut Cursor<'_>,
        name: &str,
        name_at: usize,
    ) -> Parsed<Option<Slot>> {
        if cursor.eat("#REQUIRED") || cursor.eat("#IMPLIED") {
            return Ok(None);
        }
        if cursor.eat("#FIXED") {
            cursor.require_space()?;
        }

        let value_at = cursor.at + 1;
        let raw = cursor.quoted()?;
        let value = self
            .normalised_value(raw)
            .map_err(|fault| fault.shifted(value_at))?;

        let base = self.store(name).start;
        let slot = self
            .named(Kind::Attribute, NodeId::ROOT, &mut Cursor::new(name), base)
            .map_err(|fault| fault.shifted(name_at))?;
        Ok(Some(Slot { value, ..slot }))
    }

    /// Adds an element's default attributes and normalises its tokenised ones. Says whether it
    /// added any.
    pub fn apply_dtd(&mut self, element: NodeId) -> Parsed<bool> {
        let name = self.doc.qualified_name(Node::at(element));
        let list = self.dtd.as_ref().and_then(|dtd| dtd.attributes.get(name));
        let Some(list) = list.cloned() else {
            return Ok(false);
        };

        let written_end = self.doc.end();
        if !list.defaults.is_empty() {
            self.add_defaults(element, &list.defaults)?;
        }
        if list.has_tokens {
            self.normalise_tokens(element, &list);
        }
        Ok(self.doc.end() > written_end)
    }

    fn add_defaults(&mut self, element: NodeId, defaults: &[Slot]) -> Parsed {
        let doc = &*self.doc;
        let written: foldhash::HashSet<&str> = doc
            .attributes_so_far(element)
            .map(|attribute| doc.qualified_name(Node::at(attribute)))
            .collect();
        let missing: Vec<&Slot> = defaults
            .iter()
            .filter(|default| !written.contains(doc.span(default.name())))
            .collect();

        for default in missing {
            let bytes = usize::from(default.name_len) + default.value.len as usize;
            self.spend_expansion(bytes, 0)?;
            let end = self.doc.end().next();
            self.doc.slots.push(Slot {
                parent: element,
                end,
                ..*default
            });
        }
        Ok(())
    }

    /// Leaves single spaces between the tokens of attributes that are not text, and notes ids.
    fn normalise_tokens(&mut self, element: NodeId, list: &AttributeList) {
        for attribute in self.doc.attributes_so_far(element) {
            let name = self.doc.qualified_name(Node::at(attribute));
            let kind = match list.declared.get(name) {
                None | Some(AttributeType::Text) => continue,
                Some(&kind) => kind,
            };

            let mut value = self.doc.slot(attribute).value;
            let text = self.doc.span(value);
            if text.contains(' ') {
                let tokens: Vec<&str> = text.split(' ').filter(|token| !token.is_empty()).collect();
                value = self.store(&tokens.join(" "));
                self.doc.slot_mut(attribute).value = value;
            }
            if kind == AttributeType::Id {
                self.doc.register_id(value, element);
            }
        }
    }
}
