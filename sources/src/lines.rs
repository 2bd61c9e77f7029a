//! Turning a log's new lines into XML.

use xsieve_broker::{Error, Poll, Result};
use xsieve_filter::Reader;
use xsieve_formats::{InputLimits, Markup, Origin, ReadOptions, text};

pub(crate) struct LineConverter<'f> {
    reading: ReadOptions,
    /// A table's first line is put before any of its rows. Other formats have no header.
    header: &'f [u8],
    reader: Reader,
    limits: InputLimits,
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
                    converted.xml.extend(unreadable_line(line, &cause).bytes());
                    let context = "a line could not be read, and was published as text";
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

        // The broker would refuse the whole block for one ill-formed document.
        for document in self.reader.documents(&converted.xml) {
            document?;
        }
        Ok(converted.xml)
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
