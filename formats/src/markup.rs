//! Writing XML in which any name and any text is safe.

use std::borrow::Cow;

use quick_xml::escape::partial_escape;
use quick_xml::events::attributes::Attribute;
use xsieve_filter::{Document, Reader, XmlError};

use crate::tree::Trees;

#[derive(Default)]
pub struct Markup {
    xml: String,
    /// The names of the open elements, one after another, and where each starts.
    names: String,
    starts: Vec<usize>,
    /// The last start tag can still take attributes.
    in_tag: bool,
    replaced: usize,
    elements: usize,
    /// If this is there, the nodes go here, and no text is written.
    trees: Option<Box<Trees>>,
}

/// Whether it can name an element, without a prefix.
pub fn is_name(name: &str) -> bool {
    let may_start = |c: char| !c.is_ascii_digit() && !matches!(c, '-' | '.');
    let fits =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | 0x80..);
    if !name.starts_with(may_start) || !name.bytes().all(fits) {
        return false;
    }
    // Only the XML reader knows which characters beyond ASCII are allowed.
    name.is_ascii() || Document::parse(format!("<{name}/>")).is_ok()
}

fn is_forbidden(c: char) -> bool {
    !matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

impl Markup {
    /// Text that grows leaves its earlier copies behind, and room that stays unused costs only
    /// addresses.
    pub(crate) fn with_room_for(bytes: usize) -> Self {
        let mut markup = Self::default();
        let _ = markup.xml.try_reserve(bytes);
        markup
    }

    /// It must end with [`Self::into_documents`].
    pub(crate) fn of_documents(limits: Reader) -> Self {
        Self {
            trees: Some(Box::new(Trees::new(limits))),
            ..Self::default()
        }
    }

    pub(crate) fn refusal(&self) -> Option<&str> {
        self.trees.as_ref()?.refusal()
    }

    pub(crate) fn into_documents(self) -> Result<Vec<Document>, XmlError> {
        self.trees.map_or(Ok(Vec::new()), |trees| trees.finish())
    }

    /// Opens an element whose name the program chose.
    pub fn open(&mut self, name: &str) -> &mut Self {
        self.elements += 1;
        if let Some(trees) = &mut self.trees {
            trees.open(name);
            return self;
        }
        self.end_tag();
        self.xml.extend(["<", name]);
        self.starts.push(self.names.len());
        self.names.push_str(name);
        self.in_tag = true;
        self
    }

    /// Opens an element whose name comes from the data. What is no XML name becomes `<field
    /// name="…">`.
    pub fn open_field(&mut self, name: &str) -> &mut Self {
        if is_name(name) {
            self.open(name)
        } else {
            self.open("field").attribute("name", name)
        }
    }

    /// Adds an attribute to the element that was opened just before.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        let value = self.without_forbidden(value);
        if let Some(trees) = &mut self.trees {
            trees.attribute(name, &value);
            return self;
        }
        let mut escaped = Attribute::from((name, &*value)).value;
        // Between double quotes an apostrophe needs no escape, and people read this XML.
        if value.contains('\'') {
            escaped = escaped.replace("&apos;", "'").into();
        }
        self.xml.extend([" ", name, "=\"", &escaped, "\""]);
        self
    }

    /// Adds an attribute if there is a value.
    pub fn optional(&mut self, name: &str, value: Option<&str>) -> &mut Self {
        if let Some(value) = value {
            self.attribute(name, value);
        }
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let text = self.without_forbidden(text);
        if let Some(trees) = &mut self.trees {
            trees.text(&text);
        } else if !text.is_empty() {
            self.end_tag();
            self.xml.push_str(&partial_escape(text));
        }
        self
    }

    pub fn close(&mut self) -> &mut Self {
        if let Some(trees) = &mut self.trees {
            trees.close();
            return self;
        }
        let start = self.starts.pop().unwrap_or_default();
        if self.in_tag {
            self.xml.push_str("/>");
        } else {
            self.xml.extend(["</", &self.names[start..], ">"]);
        }
        self.in_tag = false;
        self.names.truncate(start);
        self
    }

    /// Writes a whole element whose name the program chose.
    pub fn leaf(&mut self, name: &str, text: &str) -> &mut Self {
        self.open(name).text(text).close()
    }

    /// Writes XML that is well-formed already.
    pub fn verbatim(&mut self, xml: &str) -> &mut Self {
        self.end_tag();
        self.xml.push_str(xml);
        self
    }

    /// Writes a whole element. With no value it is empty, and has `null="true"`.
    pub fn field(&mut self, name: &str, value: Option<&str>) -> &mut Self {
        self.open_field(name);
        match value {
            Some(text) => self.text(text),
            None => self.attribute("null", "true"),
        };
        self.close()
    }

    /// How many bytes have been written.
    pub fn size(&self) -> usize {
        self.trees
            .as_ref()
            .map_or(self.xml.len(), |trees| trees.bytes)
    }

    /// How many elements have been opened.
    pub(crate) fn elements(&self) -> usize {
        self.elements
    }

    /// How many characters that XML forbids have become U+FFFD.
    pub fn replaced(&self) -> usize {
        self.replaced
    }

    /// Closes what is open.
    pub fn finish(mut self) -> String {
        while !self.starts.is_empty() {
            self.close();
        }
        self.xml
    }

    /// Gives the text as far as it has come, even if that is inside a tag.
    pub(crate) fn unfinished(self) -> String {
        self.xml
    }

    fn end_tag(&mut self) {
        if self.in_tag {
            self.xml.push('>');
        }
        self.in_tag = false;
    }

    /// No escape can express a character that XML forbids.
    fn without_forbidden<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        // U+FFFE and U+FFFF start with this byte.
        if !text.bytes().any(|byte| byte < b' ' || byte == 0xEF) {
            return text.into();
        }
        let count = text.matches(is_forbidden).count();
        if count == 0 {
            return text.into();
        }
        self.replaced += count;
        text.replace(is_forbidden, "\u{FFFD}").into()
    }
}

/// Puts each element that a [`Markup`] wrote on a line of its own, for people.
pub fn indented(xml: &[u8]) -> Vec<u8> {
    let mut lines = Vec::with_capacity(2 * xml.len());
    let mut depth = 0_usize;

    // Text holds no angle bracket, and stands only in an element without children. So a piece is
    // either a tag, or a text with the tag that ends it.
    let mut pieces = xml.split_inclusive(|&byte| byte == b'>').peekable();
    while let Some(piece) = pieces.next() {
        let tag = piece.trim_ascii_start();
        if tag.is_empty() {
            break;
        }
        let is_end_tag = tag.starts_with(b"</");
        let is_start_tag = !is_end_tag && !tag.ends_with(b"/>");

        if is_end_tag {
            depth = depth.saturating_sub(1);
        }
        lines.extend(b"  ".repeat(depth));
        lines.extend(tag);
        if is_start_tag {
            match pieces.next_if(|next| !next.starts_with(b"<")) {
                Some(text_and_end_tag) => lines.extend(text_and_end_tag),
                None => depth += 1,
            }
        }
        lines.push(b'\n');
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_reader_would_change_is_escaped() {
        let value = "<&>\"'&apos;\t\n\r\u{1B}";
        let mut xml = Markup::default();
        xml.open("a").attribute("b", value).text(value);

        assert_eq!(xml.replaced(), 2);
        assert_eq!(
            xml.finish(),
            "<a b=\"&lt;&amp;&gt;&quot;'&amp;apos;&#9;&#10;&#13;\u{FFFD}\">\
             &lt;&amp;&gt;\"'&amp;apos;\t\n&#13;\u{FFFD}</a>"
        );
    }
}
