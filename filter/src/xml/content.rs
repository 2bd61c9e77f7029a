//! Elements and what they hold: quick-xml's events, checked and turned into nodes.

use quick_xml::errors::{Error, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::Node;
use super::builder::{Builder, Reference, bare_ampersand};
use super::chars::excerpt;
use super::cursor::Cursor;
use super::error::{Fault, Parsed};

impl Builder<'_> {
    /// Reads the root element that `text` starts with, or all of an entity's text. Returns the
    /// length read.
    pub fn content(&mut self, text: &str) -> Parsed<usize> {
        let outer_depth = self.depth;
        let in_entity = self.entity_nesting > 0;
        // quick-xml would drop this as a byte-order mark.
        let marks = text.len() - text.trim_start_matches('\u{FEFF}').len();
        if marks > 0 {
            self.text(&text[..marks]);
            return Ok(marks + self.content(&text[marks..])?);
        }
        let mut events = quick_xml::Reader::from_str(text);
        let config = events.config_mut();
        config.check_end_names = false;
        config.allow_unmatched_ends = true;
        loop {
            let at = events.buffer_position() as usize;
            match events
                .read_event()
                .map_err(|error| self.tokenizer_fault(&error, text, at))?
            {
                Event::Start(tag) => self
                    .start_tag(&tag)
                    .map_err(|fault| fault.shifted(at + 1))?,
                Event::Empty(tag) => {
                    self.start_tag(&tag)
                        .map_err(|fault| fault.shifted(at + 1))?;
                    self.close();
                }
                Event::End(name) if self.depth == outer_depth => {
                    return Err(Fault::new(
                        at,
                        format!("</{}> closes an element that is not open", &*name),
                    ));
                }
                Event::End(name) if *name != *self.open_name() => {
                    let cause = format!("expected </{}>, found </{}>", self.open_name(), &*name);
                    return Err(Fault::new(at, cause));
                }
                Event::End(_) => self.close(),
                Event::Text(run) => {
                    if let Some(offset) = run
                        .as_bytes()
                        .contains(&b']')
                        .then(|| run.find("]]>"))
                        .flatten()
                    {
                        return Err(Fault::new(
                            at + offset,
                            "`]]>` is not allowed in text; write `]]&gt;`",
                        ));
                    }
                    self.text(&run);
                }
                Event::CData(run) if self.depth > 0 => self.text(&run),
                Event::GeneralRef(name) => match self.reference(&name, at)? {
                    Reference::Char(c) => self.character(c),
                    Reference::Entity(name) => {
                        self.expand(name, at, |this, text| this.content(text).map(drop))?
                    }
                },
                Event::Comment(_) => self.comment(Cursor { text, at: at + 4 }.comment()?),
                Event::PI(_) | Event::Decl(_) => {
                    self.instruction(Cursor { text, at: at + 2 }.instruction()?, at)?
                }
                Event::DocType(_) => {
                    return Err(Fault::new(
                        at,
                        "a DOCTYPE must come once, before the root element",
                    ));
                }
                Event::CData(_) => {
                    return Err(Fault::new(
                        at,
                        "a CDATA section must be inside the root element",
                    ));
                }
                Event::Eof if self.depth == outer_depth => return Ok(at),
                Event::Eof => return Err(self.cut_off(text)),
            }
            if self.depth == 0 && !in_entity {
                return Ok(events.buffer_position() as usize);
            }
        }
    }

    #[inline]
    fn open_name(&self) -> &str {
        self.doc.qualified_name(Node::at(self.open))
    }

    fn cut_off(&self, text: &str) -> Fault {
        let place = if self.depth == 0 {
            "inside a tag".into()
        } else {
            format!("before </{}>", self.open_name())
        };
        Fault::truncated(text.len(), format!("the input ends {place}"))
    }

    #[cold]
    fn tokenizer_fault(&mut self, error: &Error, text: &str, at: usize) -> Fault {
        let rest = &text[at..];
        match error {
            Error::IllFormed(IllFormedError::UnclosedReference) if rest.contains('<') => {
                bare_ampersand(at)
            }
            Error::Syntax(SyntaxError::InvalidBangMarkup) if rest.len() > 9 => Fault::new(
                at,
                format!("{} is neither a comment nor CDATA", excerpt(rest)),
            ),
            // A missing quote swallows the rest of the input; the tag itself shows the real fault.
            Error::Syntax(
                SyntaxError::UnclosedTag
                | SyntaxError::UnclosedSingleQuotedAttributeValue
                | SyntaxError::UnclosedDoubleQuotedAttributeValue,
            ) if rest[1..].contains('<') => match self.start_tag(&rest[1..]) {
                Err(fault) => fault.shifted(at + 1),
                Ok(()) => Fault::new(at, "a tag is not closed"),
            },
            Error::Syntax(_) | Error::IllFormed(IllFormedError::UnclosedReference) => {
                self.cut_off(text)
            }
            other => Fault::new(at, other.to_string()),
        }
    }
}
