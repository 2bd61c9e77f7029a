//! Making documents from data that is no XML, with no text in between.

use super::builder::{Builder, name_length};
use super::chars::{excerpt, find_illegal, name_len};
use super::error::{Fault, Parsed};
use super::node::{BindingId, Kind, NodeId, Slot, Span};
use super::{Document, Reader, XmlError};
use crate::name::NameKey;

/// Up to this size, a finished document is a copy that fits, and the builder keeps its memory.
const COPIED_SIZE: u64 = 2000;

/// Makes documents without namespaces, node by node, within a [`Reader`]'s limits.
///
/// After a call that would make the document ill-formed, the others do nothing, and
/// [`Self::finish`] gives the cause.
///
/// ```
/// use xsieve_filter::{DocumentBuilder, Reader};
///
/// let mut builder = DocumentBuilder::new(Reader::new());
/// builder.open("host").attribute("name", "wn03").text("up").close();
/// let doc = builder.finish()?;
/// assert_eq!(doc.to_xml(doc.root_element()), r#"<host name="wn03">up</host>"#);
/// # Ok::<(), xsieve_filter::XmlError>(())
/// ```
#[derive(Debug)]
pub struct DocumentBuilder {
    doc: Document,
    limits: Reader,
    open: NodeId,
    depth: usize,
    in_text: bool,
    error: Option<XmlError>,
}

impl DocumentBuilder {
    /// A builder with no nodes yet.
    pub fn new(limits: Reader) -> Self {
        Self {
            doc: Document::default(),
            limits,
            open: NodeId::ROOT,
            depth: 0,
            in_text: false,
            error: None,
        }
    }

    /// Opens an element.
    pub fn open(&mut self, name: &str) -> &mut Self {
        self.step(name.len(), |builder| builder.add_element(name))
    }

    /// Adds an attribute to the element that was opened last, which must have no content yet.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        self.step(name.len() + value.len(), |builder| {
            builder.add_attribute(name, value)
        })
    }

    /// Adds text to the open element, just as it is.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.step(text.len(), |builder| {
            builder.require_open_element()?;
            let span = builder.store_legal(text)?;
            builder.join_text(span);
            Ok(())
        })
    }

    /// Closes the innermost open element.
    pub fn close(&mut self) -> &mut Self {
        self.step(0, |builder| {
            builder.require_open_element()?;
            builder.close();
            Ok(())
        })
    }

    /// Closes what is open, gives the document, and starts on the next. An error has no position.
    pub fn finish(&mut self) -> Result<Document, XmlError> {
        self.step(0, |builder| builder.close_all());
        let outcome = match self.error.take() {
            Some(error) => Err(error),
            None if self.doc.size() <= COPIED_SIZE => Ok(self.doc.clone()),
            None => Ok(std::mem::take(&mut self.doc)),
        };
        self.doc.clear();
        self.open = NodeId::ROOT;
        self.depth = 0;
        self.in_text = false;
        outcome
    }

    /// Does one step, which stores about `bytes` of text.
    #[inline(always)]
    fn step(&mut self, bytes: usize, work: impl FnOnce(&mut Builder<'_>) -> Parsed) -> &mut Self {
        if self.error.is_some() {
            return self;
        }
        let mut builder = Builder {
            doc: &mut self.doc,
            limits: &self.limits,
            dtd: None,
            open: self.open,
            depth: self.depth,
            in_text: self.in_text,
            expansion_left: 0,
            entity_nesting: 0,
        };
        let outcome = builder
            .require_room(bytes)
            .and_then(|()| work(&mut builder));
        self.open = builder.open;
        self.depth = builder.depth;
        self.in_text = builder.in_text;
        if let Err(fault) = outcome {
            self.error = Some(XmlError::new(fault, &[], ""));
        }
        self
    }
}

impl Builder<'_> {
    #[inline]
    fn require_room(&self, bytes: usize) -> Parsed {
        let limit = self.limits.max_bytes;
        if self.doc.text.len() + bytes <= limit {
            return Ok(());
        }
        Err(Fault::too_large(limit))
    }

    #[inline]
    fn require_open_element(&self) -> Parsed {
        if self.depth == 0 {
            return Err(Fault::new(0, "no element is open"));
        }
        Ok(())
    }

    #[inline]
    fn add_element(&mut self, name: &str) -> Parsed {
        let element = self.doc.end();
        if self.depth == 0 && element != NodeId::ROOT.next() {
            return Err(Fault::new(0, "a document has only one root element"));
        }
        self.require_depth_left()?;

        let content = Span::of_container(element.next(), BindingId::XML);
        self.add_named(Kind::Element, name, content)?;
        self.open = element;
        self.depth += 1;
        self.in_text = false;
        Ok(())
    }

    fn add_attribute(&mut self, name: &str, value: &str) -> Parsed {
        self.require_open_element()?;
        if self.doc.content(self.open) != self.doc.end() {
            return Err(Fault::new(0, "an attribute must come before the content"));
        }
        let mut earlier = self.doc.attributes(self.open);
        if name == "xmlns" || earlier.any(|id| self.doc.local(self.doc.slot(id)) == name) {
            let cause = format!("the attribute {} is reserved or repeated", excerpt(name));
            return Err(Fault::new(0, cause));
        }

        let value = self.store_legal(value)?;
        self.add_named(Kind::Attribute, name, value)?;
        self.doc.slot_mut(self.open).value = Span::of_container(self.doc.end(), BindingId::XML);
        Ok(())
    }

    #[inline]
    fn add_named(&mut self, kind: Kind, name: &str, value: Span) -> Parsed {
        if name.is_empty() || name_len(name, 0) != name.len() {
            let cause = format!("{} is no name without a prefix", excerpt(name));
            return Err(Fault::new(0, cause));
        }
        let slot = Slot {
            key: NameKey::of(name.as_bytes()),
            name_len: name_length(name.len(), 0)?,
            name_start: self.store(name).start,
            ..self.leaf(kind, self.open, value)
        };
        self.doc.slots.push(slot);
        Ok(())
    }

    #[inline]
    fn store_legal(&mut self, text: &str) -> Parsed<Span> {
        match find_illegal(text) {
            Some((_, c)) => Err(Fault::new(0, format!("XML forbids the character {c:?}"))),
            None => Ok(self.store(text)),
        }
    }

    fn close_all(&mut self) -> Parsed {
        if self.doc.end() == NodeId::ROOT.next() {
            return Err(Fault::new(0, "the document has no element"));
        }
        while self.depth > 0 {
            self.close();
        }
        self.doc.slot_mut(NodeId::ROOT).end = self.doc.end();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_ill_formed_is_refused_and_spoils_no_later_document() {
        type Calls = fn(&mut DocumentBuilder) -> &mut DocumentBuilder;
        let cases: [(Calls, &str); 10] = [
            (|builder| builder, "no element"),
            (|builder| builder.text("a"), "no element is open"),
            (
                |builder| builder.open("a").close().close(),
                "no element is open",
            ),
            (|builder| builder.open("a").close().open("b"), "one root"),
            (|builder| builder.open("p:a"), "no name"),
            (|builder| builder.open("a").text("\u{1B}"), "forbids"),
            (
                |builder| builder.open("a").text("t").attribute("k", ""),
                "before the content",
            ),
            (
                |builder| builder.open("a").attribute("k", "").attribute("k", ""),
                "repeated",
            ),
            (
                |builder| builder.open("a").open("b").open("c"),
                "depth limit",
            ),
            (
                |builder| builder.open("a").text(&"t".repeat(100)),
                "size limit",
            ),
        ];
        let mut builder = DocumentBuilder::new(Reader::new().max_depth(2).max_bytes(100));
        for (calls, cause) in cases {
            let error = calls(&mut builder).finish().unwrap_err();
            assert!(error.cause().contains(cause), "{error}");

            let doc = builder.open("a").text("x").text("y").finish().unwrap();
            assert_eq!(doc.to_xml(doc.root_element()), "<a>xy</a>");
        }
    }
}
