//! References to characters and entities, and the limits on what they expand to.

use super::builder::Builder;
use super::chars::{is_legal, name_len};
use super::dtd::Entity;
use super::error::{Fault, Parsed};

/// Entities that refer to entities, this many deep, are taken for a loop.
const MAX_ENTITY_NESTING: usize = 16;
/// Each expansion costs this many bytes more, which bounds the work on entities that are empty.
const EXPANSION_SURCHARGE: usize = 4;

pub(super) enum Reference<'a> {
    Char(char),
    Entity(&'a str),
}

impl Builder<'_> {
    /// Reads what stands between `&` and `;`.
    pub fn reference<'t>(&mut self, name: &'t str, at: usize) -> Parsed<Reference<'t>> {
        let character = match name {
            "lt" => '<',
            "gt" => '>',
            "amp" => '&',
            "apos" => '\'',
            "quot" => '"',
            _ if name.starts_with('#') => self.numbered_character(&name[1..], at)?,
            _ if !name.is_empty() && name_len(name, 0) == name.len() => {
                return Ok(Reference::Entity(name));
            }
            _ => return Err(bare_ampersand(at)),
        };
        Ok(Reference::Char(character))
    }

    /// Reads what stands between `&#` and `;`.
    fn numbered_character(&mut self, number: &str, at: usize) -> Parsed<char> {
        let Some(code) = character_code(number) else {
            let cause = "a character reference is written `&#38;` or `&#x26;`";
            return Err(Fault::new(at, cause));
        };
        if let Some(character) = char::from_u32(code)
            && is_legal(character)
        {
            return Ok(character);
        }

        if !self.limits.replace_illegal {
            let cause = format!("`&#{number};` is a character that XML does not allow");
            return Err(Fault::new(at, cause));
        }
        self.doc.replaced += 1;
        Ok(char::REPLACEMENT_CHARACTER)
    }

    /// Reads the text of the general entity `name` with `read`.
    pub fn expand(
        &mut self,
        name: &str,
        at: usize,
        read: impl FnOnce(&mut Self, &str) -> Parsed,
    ) -> Parsed {
        let entity = self.dtd.as_ref().and_then(|dtd| dtd.entities.get(name));
        let cause = match entity.cloned() {
            Some(Entity::Internal(text)) => return self.within_entity(name, &text, at, read),
            Some(Entity::External) => {
                format!("the entity `&{name};` is external, and nothing is ever loaded")
            }
            None => format!("the entity `&{name};` is not defined in the document"),
        };
        Err(Fault::new(at, cause))
    }

    /// Reads an entity's text with `read`, within the limits on nesting and expansion.
    pub fn within_entity(
        &mut self,
        name: &str,
        text: &str,
        at: usize,
        read: impl FnOnce(&mut Self, &str) -> Parsed,
    ) -> Parsed {
        if self.entity_nesting == MAX_ENTITY_NESTING {
            let cause = format!("entities loop, or nest more than {MAX_ENTITY_NESTING} deep");
            return Err(Fault::new(at, cause));
        }
        self.spend_expansion(text.len(), at)?;

        self.entity_nesting += 1;
        read(self, text).map_err(|fault| fault.in_entity(name, at))?;
        self.entity_nesting -= 1;
        Ok(())
    }

    pub fn spend_expansion(&mut self, bytes: usize, at: usize) -> Parsed {
        let Some(left) = self.expansion_left.checked_sub(bytes + EXPANSION_SURCHARGE) else {
            let limit = self.limits.max_expansion;
            let cause = format!(
                "entities and attribute defaults exceed the expansion limit of {limit} bytes"
            );
            return Err(Fault::new(at, cause));
        };
        self.expansion_left = left;
        Ok(())
    }
}

/// Reads `38` or `x26`.
fn character_code(number: &str) -> Option<u32> {
    let (digits, radix) = match number.strip_prefix('x') {
        Some(digits) => (digits, 16),
        None => (number, 10),
    };
    // The standard library accepts a sign, but XML does not.
    if digits.starts_with('+') {
        return None;
    }
    u32::from_str_radix(digits, radix).ok()
}

pub(super) fn bare_ampersand(at: usize) -> Fault {
    Fault::new(at, "`&` starts no reference; write `&amp;`")
}
