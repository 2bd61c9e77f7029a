//! The settings for reading an input, and the steps from its bytes to XML.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use xsieve_filter::Reader;

use crate::output::{Fault, Output};
use crate::text::{self, Undecodable};
use crate::{
    Columns, Converted, ConvertedDocuments, Decimal, Dialect, Format, FormatError, InputLimits,
    Markup, Origin, Quote,
};
use crate::{alerts, gzip, json, ldif, log, prometheus, syslog, table};

/// The XML of a table is seldom more than this many times as large as it.
const USUAL_XML_GROWTH: usize = 4;

/// How to read an input. What is left out is worked out from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// It applies to all but XML, which declares its own.
    pub encoding: Option<String>,
    pub delimiter: Option<char>,
    pub decimal: Option<Decimal>,
    /// The number of the line that names a table's columns.
    pub header: Option<usize>,
    /// They name the columns of a table that has no header, or replace the names in line `header`.
    pub columns: Option<Columns>,
    /// The API's description uses the other name, as `quote` breaks clients generated for Python.
    #[serde(alias = "quoting")]
    pub quote: Option<Quote>,
    pub dialect: Option<Dialect>,
}

impl ReadOptions {
    /// Fills in what is left out. Settings for a table of another format are of no use, and stay out.
    pub fn or(self, usual: Self) -> Self {
        let is_other_format = self
            .format
            .zip(usual.format)
            .is_some_and(|(own, usual)| own != usual);
        let own = Self {
            encoding: self.encoding.or(usual.encoding),
            dialect: self.dialect.or(usual.dialect),
            ..self
        };
        if is_other_format {
            return own;
        }
        Self {
            format: own.format.or(usual.format),
            delimiter: own.delimiter.or(usual.delimiter),
            decimal: own.decimal.or(usual.decimal),
            header: own.header.or(usual.header),
            columns: own.columns.or(usual.columns),
            quote: own.quote.or(usual.quote),
            ..own
        }
    }

    /// Finds the faults that would make every input fail.
    pub fn check(&self) -> Result<(), FormatError> {
        self.encoding_for(Origin::default())?;
        Ok(())
    }

    /// XML is passed on unread.
    pub fn convert(
        &self,
        bytes: Vec<u8>,
        origin: Origin,
        limits: InputLimits,
    ) -> Result<Converted, FormatError> {
        limits.check_input(bytes.len())?;
        let bytes = gzip::unpack(bytes, limits.bytes)?;
        self.convert_from(1, bytes, origin, limits)
    }

    /// Converts a part of an input that starts at some line, and is not packed.
    pub fn convert_from(
        &self,
        first_line: usize,
        bytes: Vec<u8>,
        origin: Origin,
        limits: InputLimits,
    ) -> Result<Converted, FormatError> {
        let format = self.format_of(&bytes, origin)?;
        if format == Format::Xml {
            return Ok(Converted {
                xml: bytes,
                format,
                conversion: None,
            });
        }

        let xml = Markup::with_room_for(USUAL_XML_GROWTH * bytes.len());
        let mut output = Output::new(xml, limits, bytes.len());
        self.read_into(&mut output, format, first_line, &bytes, origin)?;
        Ok(output.finish(format))
    }

    /// Gives the documents that `reader` would make of the XML of [`Self::convert_from`], with no
    /// text in between.
    pub fn documents_from(
        &self,
        first_line: usize,
        bytes: &[u8],
        origin: Origin,
        limits: InputLimits,
        reader: Reader,
    ) -> Result<ConvertedDocuments, FormatError> {
        let format = self.format_of(bytes, origin)?;
        if format == Format::Xml {
            let documents: Result<_, _> = reader.documents(bytes).collect();
            return Ok(ConvertedDocuments {
                documents: documents.map_err(|error| FormatError::malformed(error.to_string()))?,
                warnings: Vec::new(),
            });
        }

        let mut output = Output::new(Markup::of_documents(reader), limits, bytes.len());
        self.read_into(&mut output, format, first_line, bytes, origin)?;
        let documents = output.xml.into_documents();
        Ok(ConvertedDocuments {
            documents: documents.map_err(|error| FormatError::over_limit(error.cause().into()))?,
            warnings: output.warnings,
        })
    }

    fn read_into(
        &self,
        output: &mut Output,
        format: Format,
        first_line: usize,
        bytes: &[u8],
        origin: Origin,
    ) -> Result<(), FormatError> {
        let text = self.text_of(bytes, origin)?;
        if text.trim().is_empty() {
            return Err(FormatError::incomplete("the input is empty"));
        }
        self.write(&text, format, output)
            .map_err(|fault| fault.into_error(format, first_line))?;
        output.warn_of_replacements();
        Ok(())
    }

    /// The setting comes before the content type.
    pub(crate) fn encoding_for(&self, origin: Origin) -> Result<&'static Encoding, FormatError> {
        let Some(label) = &self.encoding else {
            return Ok(origin.encoding.unwrap_or(UTF_8));
        };
        Encoding::for_label(label.as_bytes())
            .ok_or_else(|| FormatError::malformed(format!("{label:?} is no known encoding")))
    }

    pub(crate) fn text_of<'b>(
        &self,
        bytes: &'b [u8],
        origin: Origin,
    ) -> Result<Cow<'b, str>, FormatError> {
        let encoding = self.encoding_for(origin)?;
        text::file(bytes, encoding).map_err(|Undecodable { line, encoding }| {
            FormatError::malformed(format!(
                "line {line} is not {encoding}; save it as UTF-8, or set encoding"
            ))
        })
    }

    fn write(&self, text: &str, format: Format, output: &mut Output) -> Result<(), Fault> {
        let dialect = self.dialect.unwrap_or_default();
        match format {
            Format::Xml => {
                output.xml.verbatim(text);
            }
            Format::Json | Format::Jsonl => json::write(text, dialect, output)?,
            Format::Csv | Format::Tsv => table::write(text, self, format, output)?,
            Format::Aligned => table::aligned::write(text, self, output)?,
            Format::Ldif => ldif::write(text, output)?,
            Format::Prometheus => prometheus::write(text, dialect, output)?,
            Format::Alerts => alerts::write(text, output)?,
            Format::Syslog => syslog::write(text, output)?,
            Format::Netlogger => log::write_pairs(text, output)?,
            Format::Lines => log::write_lines(text, output)?,
        }
        output.check_size()
    }
}
