//! Elements and what they hold: quick-xml's events, checked and turned into nodes.

use quick_xml::errors::{Error, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::Node;
use super::builder::Builder;
use super::chars::excerpt;
use super::cursor::Cursor;
use super::entity::{Reference, bare_ampersand};
use super::error::{Fault, Parsed};

impl Builder<'_> {
    /// Reads the root element that `text` starts with, or all of an entity's text. Returns the
    /// length read.
    pub fn content(&mut self, text: &str) -> Parsed<usize> {
        let outer_depth = self.depth;
        let mut at = 0;
        loop {
            at = self.plain_run(text, at, outer_depth)?;
            if at > 0 && self.is_outside_root() {
                return Ok(at);
            }
            let Some(end) = self.event(text, at, outer_depth)? else {
                return Ok(at);
            };
            at = end;
            if self.is_outside_root() {
                return Ok(at);
            }
        }
    }

    #[inline]
    pub fn is_outside_root(&self) -> bool {
        self.depth == 0 && self.entity_nesting == 0
    }

    /// Reads the one event at `at`, and returns where it ends. There is none at the end of the text.
    fn event(&mut self, text: &str, at: usize, outer_depth: usize) -> Parsed<Option<usize>> {
        // quick-xml would drop this as a byte-order mark.
        let rest = &text[at..];
        let marks = rest.len() - rest.trim_start_matches('\u{FEFF}').len();
        if marks > 0 {
            self.text(&rest[..marks]);
            return Ok(Some(at + marks));
        }

        let mut events = quick_xml::Reader::from_str(rest);
        let config = events.config_mut();
        config.check_end_names = false;
        config.allow_unmatched_ends = true;
        let event = events
            .read_event()
            .map_err(|error| self.tokenizer_fault(&error, text, at))?;

        let in_tag = |fault: Fault| fault.shifted(at + "<".len());
        match event {
            Event::Start(tag) => self.start_tag(&tag).map_err(in_tag)?,
            Event::Empty(tag) => {
                self.start_tag(&tag).map_err(in_tag)?;
                self.close();
            }
            Event::End(name) => self.end_tag(&name, outer_depth, at)?,
            Event::Text(run) => self.checked_text(&run, at)?,
            Event::CData(run) if self.depth > 0 => self.text(&run),
            Event::CData(_) => {
                let cause = "a CDATA section must be inside the root element";
                return Err(Fault::new(at, cause));
            }
            Event::GeneralRef(name) => self.reference_in_text(&name, at)?,
            Event::Comment(_) => {
                let comment = Cursor::starting_at(text, at + "<!--".len()).comment()?;
                self.comment(comment);
            }
            Event::PI(_) | Event::Decl(_) => {
                let instruction = Cursor::starting_at(text, at + "<?".len()).instruction()?;
                self.instruction(instruction, at)?;
            }
            Event::DocType(_) => {
                let cause = "a DOCTYPE must come once, before the root element";
                return Err(Fault::new(at, cause));
            }
            Event::Eof if self.depth == outer_depth => return Ok(None),
            Event::Eof => return Err(self.cut_off(text)),
        }
        Ok(Some(at + events.buffer_position() as usize))
    }

    /// Closes an element, which must have been opened below `outer_depth`.
    #[inline(always)]
    fn end_tag(&mut self, name: &str, outer_depth: usize, at: usize) -> Parsed {
        if self.depth == outer_depth {
            let cause = format!("</{name}> closes an element that is not open");
            return Err(Fault::new(at, cause));
        }
        if name != self.open_name() {
            let cause = format!("expected </{}>, found </{name}>", self.open_name());
            return Err(Fault::new(at, cause));
        }
        self.close();
        Ok(())
    }

    #[inline(always)]
    fn checked_text(&mut self, run: &str, at: usize) -> Parsed {
        // A search for one byte is cheaper, and nearly always fails.
        if run.as_bytes().contains(&b']')
            && let Some(offset) = run.find("]]>")
        {
            let cause = "`]]>` is not allowed in text; write `]]&gt;`";
            return Err(Fault::new(at + offset, cause));
        }
        self.text(run);
        Ok(())
    }

    fn reference_in_text(&mut self, name: &str, at: usize) -> Parsed {
        match self.reference(name, at)? {
            Reference::Char(c) => {
                self.character(c);
                Ok(())
            }
            Reference::Entity(name) => self.expand(name, at, |this, text| {
                this.content(text)?;
                Ok(())
            }),
        }
    }

    #[inline]
    pub fn open_name(&self) -> &str {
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

    /// Words an error of quick-xml, and tells input that is cut off from input that is wrong.
    #[cold]
    fn tokenizer_fault(&mut self, error: &Error, text: &str, at: usize) -> Fault {
        let rest = &text[at..];
        match error {
            Error::IllFormed(IllFormedError::UnclosedReference) if rest.contains('<') => {
                bare_ampersand(at)
            }
            Error::Syntax(SyntaxError::InvalidBangMarkup) if rest.len() > "<![CDATA[".len() => {
                let cause = format!("{} is neither a comment nor CDATA", excerpt(rest));
                Fault::new(at, cause)
            }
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
