//! Turning a log's new lines into XML.

use xsieve_broker::{Error, Poll, Result};
use xsieve_filter::Reader;
use xsieve_formats::{InputLimits, Markup, Origin, ReadOptions, text};

use crate::refusal::Refusal;

pub(crate) struct LineConverter<'f> {
    reading: ReadOptions,
    /// A table's first line is put before any of its rows. Other formats have no header.
    header: &'f [u8],
    reader: Reader,
    limits: InputLimits,
    /// If it is set, a line that the view would refuse counts as one that cannot be read.
    refusal: Option<Refusal>,
}

#[derive(Default)]
pub(crate) struct ConvertedLines {
    pub xml: Vec<u8>,
    pub trouble: Option<Error>,
}

impl<'f> LineConverter<'f> {
    /// `reading` names the format.
    pub fn new(reading: ReadOptions, header: &'f [u8], poll: &Poll) -> Self {
        let reader = poll.limits().reader();
        Self {
            reading,
            header,
            reader: reader.replace_illegal_characters(poll.view.replace_illegal_characters),
            limits: poll.limits().input(),
            refusal: None,
        }
    }

    /// This is for lines that cannot be had again, of which one must not take the others with it.
    pub fn heeding(self, refusal: Refusal) -> Self {
        Self {
            refusal: Some(refusal),
            ..self
        }
    }

    /// A line that cannot be read must not hold up the rest. It is published as text, with the
    /// reason.
    pub fn convert(&self, lines: &[u8]) -> ConvertedLines {
        if let Ok(xml) = self.convert_together(lines) {
            return ConvertedLines { xml, trouble: None };
        }

        let mut converted = ConvertedLines::default();
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            if line.trim_ascii().is_empty() {
                continue;
            }
            match self.convert_together(line) {
                Ok(xml) => converted.xml.extend(xml),
                Err(cause) => {
                    let as_text = unreadable_line(line, &cause);
                    let context = if self.check(as_text.as_bytes()).is_ok() {
                        converted.xml.extend(as_text.bytes());
                        "a line could not be read, and was published as text"
                    } else {
                        "a line could not be read, and the view refuses it as text too"
                    };
                    converted.trouble = Some(cause.with_context(context));
                }
            }
        }
        converted
    }

    fn convert_together(&self, lines: &[u8]) -> Result<Vec<u8>> {
        let input = [self.header, lines].concat();
        let converted = self
            .reading
            .convert(input, Origin::default(), self.limits)?;

        self.check(&converted.xml)?;
        Ok(converted.xml)
    }

    /// The broker would refuse the whole block for one such document.
    fn check(&self, xml: &[u8]) -> Result {
        for document in self.reader.documents(xml) {
            let mut document = document?;
            if self
                .refusal
                .as_ref()
                .is_some_and(|refusal| refusal.applies_to(&mut document))
            {
                return Err(Error::invalid("the view's refuse is true of it"));
            }
        }
        Ok(())
    }
}

fn unreadable_line(line: &[u8], cause: &Error) -> String {
    let mut xml = Markup::default();
    xml.open("log")
        .open("line")
        .attribute("error", &cause.to_string());
    xml.text(text::lossy(line).trim_end());
    xml.finish()
}
