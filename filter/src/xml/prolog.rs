//! What stands around the root element: the declaration, a DOCTYPE, comments and processing
//! instructions.

use super::builder::Builder;
use super::chars::{excerpt, is_space};
use super::cursor::Cursor;
use super::error::{Fault, Parsed};

#[inline]
fn at_declaration(cursor: &Cursor<'_>) -> bool {
    matches!(&cursor.text.as_bytes()[cursor.at..], [b'<', b'?', b'x', b'm', b'l', next, ..] if is_space(*next))
}

/// Reads the XML declaration, if there is one, and returns the encoding that it names.
#[inline]
pub(super) fn declaration<'a>(cursor: &mut Cursor<'a>) -> Parsed<Option<&'a str>> {
    cursor.space();
    if !at_declaration(cursor) {
        return Ok(None);
    }
    cursor.at += "<?xml".len();
    let is_version = |value: &str| {
        value
            .strip_prefix("1.")
            .is_some_and(|minor| !minor.is_empty() && minor.bytes().all(|b| b.is_ascii_digit()))
    };
    let is_encoding = |value: &str| {
        value.starts_with(|c: char| c.is_ascii_alphabetic())
            && value
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if field(cursor, "version", is_version)?.is_none() {
        return Err(cursor.unexpected("`version=\"1.0\"` in the XML declaration"));
    }
    let encoding = field(cursor, "encoding", is_encoding)?;
    field(cursor, "standalone", |value| matches!(value, "yes" | "no"))?;
    cursor.space();
    cursor.expect("?>").map(|()| encoding)
}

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
    match cursor.quoted()? {
        value if is_valid(value) => Ok(Some(value)),
        value => Err(Fault::new(
            at,
            format!(
                "{} is no valid {name} in an XML declaration",
                excerpt(value)
            ),
        )),
    }
}

impl Builder<'_> {
    /// Reads the document that `text` starts with, up to where the next one starts. Returns the
    /// length read.
    pub fn document(&mut self, text: &str) -> Parsed<usize> {
        let mut cursor = Cursor::new(text);
        declaration(&mut cursor)?;
        self.miscellany(&mut cursor)?;
        if cursor.eat("<!DOCTYPE") {
            self.doctype(&mut cursor)?;
            self.miscellany(&mut cursor)?;
        }
        match cursor.peek() {
            Some(b'<') => {
                cursor.at += self
                    .content(cursor.rest())
                    .map_err(|fault| fault.shifted(cursor.at))?
            }
            Some(_) => {
                return Err(Fault::new(
                    cursor.at,
                    format!("expected XML, found {}", excerpt(cursor.rest())),
                ));
            }
            None => {
                return Err(Fault::truncated(
                    cursor.at,
                    "the input ends before any element",
                ));
            }
        }
        self.miscellany(&mut cursor)?;
        self.doc.slots[0].end = self.doc.slots.len() as u32;
        if cursor.peek().is_some_and(|next| next != b'<') && !cursor.rest().starts_with('\u{FEFF}')
        {
            return Err(Fault::new(
                cursor.at,
                format!("text follows the root element: {}", excerpt(cursor.rest())),
            ));
        }
        Ok(cursor.at)
    }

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
