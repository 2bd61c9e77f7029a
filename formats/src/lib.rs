//! Internal to xsieve: the input formats, each of which becomes XML by one rule.

mod conversion;
mod error;
mod guess;
pub mod inspect;
mod json;
pub mod ldif;
mod log;
mod markup;
mod mode;
mod prometheus;
mod table;
pub mod text;

use std::collections::BTreeSet;
use std::io::Read;

pub use conversion::Conversion;
pub use error::FormatError;
pub use guess::Origin;
pub use markup::{Markup, indented, is_name};
pub use mode::Mode;
use serde::{Deserialize, Serialize};
pub use table::Decimal;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Xml,
    Json,
    /// Read as JSON is, but also a line at a time.
    Jsonl,
    Csv,
    Tsv,
    Ldif,
    Prometheus,
    Netlogger,
    /// Any text. It is never guessed.
    Lines,
}

/// How to read an input. What is left out is worked out from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub format: Option<Format>,
    /// For all but XML, which declares its own.
    pub encoding: Option<String>,
    pub delimiter: Option<char>,
    pub decimal: Option<Decimal>,
    /// The number of the line that names a table's columns.
    pub header: Option<usize>,
}

pub struct Converted {
    pub xml: Vec<u8>,
    pub format: Format,
    /// `None` if it was XML already.
    pub conversion: Option<Conversion>,
}

/// A conversion under way.
struct Output {
    xml: Markup,
    warnings: Vec<String>,
    empty_lists: BTreeSet<String>,
    specimen: Option<String>,
    limit: usize,
}

/// Why a text cannot be read.
enum Fault {
    At {
        line: usize,
        column: Option<usize>,
        cause: String,
    },
    TooLarge,
}

fn fault(line: usize, cause: impl Into<String>) -> Fault {
    Fault::At {
        line,
        column: None,
        cause: cause.into(),
    }
}

/// The start of a text, for a message.
fn excerpt(text: &str) -> String {
    format!(
        "{:?}",
        text.chars()
            .take(40)
            .chain(text.chars().nth(40).map(|_| '…'))
            .collect::<String>()
    )
}

impl Output {
    /// A long name over many short values can make the XML any size, so this is asked after each
    /// record.
    fn check_size(&self) -> Result<(), Fault> {
        if self.xml.size() > self.limit {
            Err(Fault::TooLarge)
        } else {
            Ok(())
        }
    }
}

impl Format {
    pub fn name(self) -> &'static str {
        [
            "XML",
            "JSON",
            "JSON Lines",
            "CSV",
            "TSV",
            "LDIF",
            "Prometheus text",
            "NetLogger",
            "lines",
        ][self as usize]
    }

    /// Its root element, and that of its records where it has some of its own.
    pub fn elements(self) -> &'static [&'static str] {
        match self {
            Self::Xml => &[],
            Self::Json | Self::Jsonl => &["json"],
            Self::Csv | Self::Tsv => &["table", "row"],
            Self::Ldif => &["ldif", "entry"],
            Self::Prometheus => &["metrics", "metric"],
            Self::Netlogger | Self::Lines => &["log", "line"],
        }
    }
}

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1F, 0x8B])
}

fn too_large(limit: usize, when: &str) -> FormatError {
    FormatError::too_large(format!(
        "{when}the data is larger than the size limit of {limit} bytes (limits.publication_bytes)"
    ))
}

fn unpacked(bytes: Vec<u8>, limit: usize) -> Result<Vec<u8>, FormatError> {
    // Twice, as a server may compress a file that is compressed already.
    (0..2).try_fold(bytes, |bytes, _| match bytes.len() {
        size if size > limit => Err(too_large(limit, "")),
        _ if !is_gzip(&bytes) => Ok(bytes),
        _ => {
            let (mut plain, packed) = (Vec::new(), flate2::read::MultiGzDecoder::new(&bytes[..]));
            let read = packed
                .take((limit as u64).saturating_add(1))
                .read_to_end(&mut plain);
            read.map_err(|error| {
                FormatError::malformed(format!("the gzip data is damaged or cut short: {error}"))
            })?;
            if plain.len() > limit {
                Err(too_large(limit, "unpacked, "))
            } else {
                Ok(plain)
            }
        }
    })
}

impl Reading {
    /// XML is passed on unread. `limit` bounds the input, what it unpacks to, and the XML that it
    /// gives.
    pub fn convert(
        &self,
        bytes: Vec<u8>,
        origin: Origin,
        limit: usize,
    ) -> Result<Converted, FormatError> {
        self.convert_from(1, unpacked(bytes, limit)?, origin, limit)
    }

    /// The same for a part of an input that starts at some line.
    pub fn convert_from(
        &self,
        first_line: usize,
        bytes: Vec<u8>,
        origin: Origin,
        limit: usize,
    ) -> Result<Converted, FormatError> {
        let format = self.format_of(&bytes, origin)?;
        if format == Format::Xml {
            return Ok(Converted {
                xml: bytes,
                format,
                conversion: None,
            });
        }
        let mut output = Output {
            xml: Markup::default(),
            warnings: Vec::new(),
            empty_lists: BTreeSet::new(),
            specimen: None,
            limit,
        };
        let encoding = self.encoding_for(origin)?;
        let text =
            text::file(&bytes, encoding).map_err(|text::Undecodable { line, encoding }| {
                FormatError::malformed(format!(
                    "line {line} is not {encoding}; save it as UTF-8, or set encoding"
                ))
            })?;
        if text.trim().is_empty() {
            return Err(FormatError::malformed("the input is empty"));
        }
        let written = match format {
            Format::Json | Format::Jsonl => json::write(&text, &mut output),
            Format::Csv | Format::Tsv => {
                table::write(&text, self, format == Format::Tsv, &mut output)
            }
            Format::Ldif => ldif::write(&text, &mut output),
            Format::Prometheus => prometheus::write(&text, &mut output),
            _ => log::write(&text, format == Format::Netlogger, &mut output),
        };
        written
            .and_then(|()| output.check_size())
            .map_err(|fault| match fault {
                Fault::TooLarge => too_large(limit, "as XML, "),
                Fault::At {
                    line,
                    column,
                    cause,
                } => {
                    let line = line + first_line - 1;
                    let place = column
                        .map(|column| format!(", column {column}"))
                        .unwrap_or_default();
                    FormatError::malformed(format!(
                        "line {line}{place}, read as {}: {cause}",
                        format.name()
                    ))
                    .at(line, column)
                }
            })?;
        let Output {
            xml,
            mut warnings,
            empty_lists,
            specimen,
            ..
        } = output;
        if xml.replaced() > 0 {
            warnings.push(format!(
                "{} characters that XML forbids were replaced",
                xml.replaced()
            ));
        }
        let empty_lists = empty_lists.into_iter().collect();
        let specimen = specimen.map(String::into_boxed_str);
        let conversion = Conversion {
            format: format.name(),
            elements: format.elements(),
            warnings,
            empty_lists,
            specimen,
        };
        Ok(Converted {
            xml: xml.finish().into(),
            format,
            conversion: Some(conversion),
        })
    }
}
