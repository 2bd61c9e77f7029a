//! The parts of a DTD's grammar that add nothing to a document, and are only checked.

use super::cursor::Cursor;
use super::error::{Fault, Parsed};

const MAX_CONTENT_MODEL_NESTING: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AttributeType {
    Text,
    Tokens,
    Id,
}

/// Whether a system identifier must follow a public one. Only a notation may go without.
#[derive(PartialEq)]
pub(super) enum SystemId {
    Required,
    Optional,
}

/// Skips an external identifier, and says whether there was one.
pub(super) fn external_id(cursor: &mut Cursor<'_>, system_id: SystemId) -> Parsed<bool> {
    if cursor.eat("PUBLIC") {
        cursor.require_space()?;
        let at = cursor.at;
        if !cursor.quoted()?.chars().all(is_public_id_char) {
            let cause = "a public identifier holds a character that it may not";
            return Err(Fault::new(at, cause));
        }
        if system_id == SystemId::Optional && cursor.rest().trim_start().starts_with('>') {
            return Ok(true);
        }
    } else if !cursor.eat("SYSTEM") {
        return Ok(false);
    }

    cursor.require_space()?;
    cursor.quoted()?;
    Ok(true)
}

fn is_public_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c)
}

pub(super) fn attribute_type(cursor: &mut Cursor<'_>) -> Parsed<AttributeType> {
    const TOKENS: [&str; 6] = [
        "IDREFS", "IDREF", "ENTITIES", "ENTITY", "NMTOKENS", "NMTOKEN",
    ];
    if cursor.eat("CDATA") {
        return Ok(AttributeType::Text);
    }
    if cursor.eat_one_of(&TOKENS).is_some() {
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
            cursor.expect(")")?;
            return Ok(AttributeType::Tokens);
        }
    }
}

/// Content models are checked for their syntax only.
pub(super) fn content_model(cursor: &mut Cursor<'_>) -> Parsed {
    if cursor.eat("EMPTY") || cursor.eat("ANY") {
        return Ok(());
    }
    cursor.expect("(")?;
    cursor.space();
    if !cursor.eat("#PCDATA") {
        return group(cursor, 0);
    }

    // Text mixed with elements must end in `)*`. Text alone may.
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

/// Skips the rest of a choice or sequence, after its `(`.
fn group(cursor: &mut Cursor<'_>, nesting: usize) -> Parsed {
    const REPETITIONS: [&str; 3] = ["?", "*", "+"];
    if nesting == MAX_CONTENT_MODEL_NESTING {
        let cause = format!("a content model nests deeper than the limit of {nesting}");
        return Err(Fault::new(cursor.at, cause));
    }

    let mut separators: &[&str] = &["|", ","];
    loop {
        cursor.space();
        if cursor.eat("(") {
            group(cursor, nesting + 1)?;
        } else {
            cursor.name()?;
            cursor.eat_one_of(&REPETITIONS);
        }
        cursor.space();

        // One group uses one kind of separator.
        separators = match cursor.eat_one_of(separators) {
            Some("|") => &["|"],
            Some(_) => &[","],
            None => break,
        };
    }
    cursor.expect(")")?;
    cursor.eat_one_of(&REPETITIONS);
    Ok(())
}
