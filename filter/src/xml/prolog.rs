//! What stands around the root element: the declaration, a DOCTYPE, comments and processing
//! instructions.

use super::builder::Builder;
use super::chars::{excerpt, is_space};
use super::cursor::Cursor;
use super::error::{Fault, Parsed};
use super::node::NodeId;

#[inline]
fn at_declaration(cursor: &Cursor<'_>) -> bool {
    match &cursor.text.as_bytes()[cursor.at..] {
        [b'<', b'?', b'x', b'm', b'l', next, ..] => is_space(*next),
        _ => false,
    }
}

#[derive(Default)]
pub(super) struct Declaration<'a> {
    pub encoding: Option<&'a str>,
    is_standalone: bool,
}

/// Reads the XML declaration, if there is one.
#[inline]
pub(super) fn declaration<'a>(cursor: &mut Cursor<'a>) -> Parsed<Declaration<'a>> {
    cursor.space();
    if !at_declaration(cursor) {
        return Ok(Declaration::default());
    }
    cursor.at += "<?xml".len();

    if field(cursor, "version", is_version)?.is_none() {
        return Err(cursor.unexpected("`version=\"1.0\"` in the XML declaration"));
    }
    let encoding = field(cursor, "encoding", is_encoding)?;
    let standalone = field(cursor, "standalone", |value| matches!(value, "yes" | "no"))?;
    cursor.space();
    cursor.expect("?>")?;
    Ok(Declaration {
        encoding,
        is_standalone: standalone == Some("yes"),
    })
}

fn is_version(value: &str) -> bool {
    let Some(minor) = value.strip_prefix("1.") else {
        return false;
    };
    !minor.is_empty() && minor.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_encoding(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_alphabetic())
        && value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// Reads `name="value"` in the XML declaration, if it comes next.
fn field<'a>(
    cursor: &mut Cursor<'a>,
    name: &str,
    is_valid: impl Fn(&str) -> bool,
) -> Parsed<Option<&'a str>> {
    let start = cursor.at;
    if !(cursor.space() && cursor.eat(name)) {
        cursor.at = start;
        return Ok(None);
    }
    cursor.space();
    cursor.expect("=")?;
    cursor.space();

    let at = cursor.at;
    let value = cursor.quoted()?;
    if !is_valid(value) {
        let cause = format!(
            "{} is no valid {name} in an XML declaration",
            excerpt(value)
        );
        return Err(Fault::new(at, cause));
    }
    Ok(Some(value))
}

impl Builder<'_> {
    /// Reads the document that `text` starts with, up to where the next one starts. Returns the
    /// length read.
    pub fn document(&mut self, text: &str) -> Parsed<usize> {
        let mut cursor = Cursor::new(text);
        let declared = declaration(&mut cursor)?;
        self.miscellany(&mut cursor)?;
        if cursor.eat("<!DOCTYPE") {
            self.doctype(&mut cursor, declared.is_standalone)?;
            self.miscellany(&mut cursor)?;
        }

        self.root_element(&mut cursor)?;
        self.miscellany(&mut cursor)?;
        self.doc.slot_mut(NodeId::ROOT).end = self.doc.end();

        // The next document starts at a `<` or at a byte-order mark.
        if cursor.peek().is_some_and(|next| next != b'<') && !cursor.rest().starts_with('\u{FEFF}')
        {
            let cause = format!("text follows the root element: {}", excerpt(cursor.rest()));
            return Err(Fault::new(cursor.at, cause));
        }
        Ok(cursor.at)
    }

    #[inline]
    fn root_element(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        let Some(first) = cursor.peek() else {
            let cause = "the input ends before any element";
            return Err(Fault::truncated(cursor.at, cause));
        };
        if first != b'<' {
            let cause = format!("expected XML, found {}", excerpt(cursor.rest()));
            return Err(Fault::new(cursor.at, cause));
        }

        let len = self
            .content(cursor.rest())
            .map_err(|fault| fault.shifted(cursor.at))?;
        cursor.at += len;
        Ok(())
    }

    /// Reads any comments, processing instructions and white space.
    #[inline]
    fn miscellany(&mut self, cursor: &mut Cursor<'_>) -> Parsed {
        loop {
            cursor.space();
            let at = cursor.at;
            if cursor.eat("<!--") {
                self.comment(cursor.comment()?);
            } else if !at_declaration(cursor) && cursor.eat("<?") {
                self.instruction(cursor.instruction()?, at)?;
            } else {
                return Ok(());
            }
        }
    }
}
