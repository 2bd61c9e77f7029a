//! What `match`, `convert`, `inspect` and `publish` read: files and standard input, in any format.

use std::fmt::{self, Display};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use xsieve_formats::{Converted, Decimal, Format, InputLimits, Origin, ReadOptions, is_gzip, text};

use crate::console::printable;

const BLOCK: usize = 256 << 10;

/// Reads a flag's value by the names that the configuration and the API use.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, UnknownWord> {
    T::deserialize(StrDeserializer::new(&text.to_lowercase()))
}

/// serde's own error would speak of a variant, which means nothing on a command line.
#[derive(Debug)]
struct UnknownWord(String);

impl de::Error for UnknownWord {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_variant(word: &str, expected: &'static [&'static str]) -> Self {
        let expected = expected.join("`, `");
        Self(format!(
            "unknown value `{word}`, expected one of `{expected}`"
        ))
    }
}

impl Display for UnknownWord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UnknownWord {}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadingArgs {
    /// xml, json, jsonl, csv, tsv, ldif, prometheus, netlogger or lines [default: by the name, or
    /// the first bytes]
    #[arg(long, value_parser = word::<Format>)]
    format: Option<Format>,
    /// Of anything but XML, such as windows-1250
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What parts a table's cells
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<char>,
    /// How a table writes fractions: point or comma; keep rewrites no number
    #[arg(long, value_name = "MARK", value_parser = word::<Decimal>)]
    decimal: Option<Decimal>,
    /// The line that names a table's columns
    #[arg(long, value_name = "LINE")]
    header: Option<usize>,
}

impl ReadingArgs {
    pub fn reading(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: self.header,
        }
    }
}

pub fn name_of(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// `-` is standard input.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    let file = std::fs::File::open(path).with_context(|| cannot_read(path))?;
    Ok(Box::new(file))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name_of(path))
}

pub fn read(path: &Path, reading: &ReadOptions, limit: usize) -> Result<Converted> {
    read_whole(&mut open(path)?, path, reading, limit)
}

fn read_whole(
    input: &mut dyn Read,
    path: &Path,
    reading: &ReadOptions,
    limit: usize,
) -> Result<Converted> {
    let just_too_much = (limit as u64).saturating_add(1);
    let mut bytes = Vec::new();
    input
        .take(just_too_much)
        .read_to_end(&mut bytes)
        .with_context(|| cannot_read(path))?;

    let name = name_of(path);
    let converted = reading
        .convert(bytes, Origin::of_file(path), InputLimits::of_size(limit))
        .with_context(|| name.clone())?;
    if let Some(conversion) = &converted.conversion {
        for warning in &conversion.warnings {
            remark!("xsieve: warning: {name}: {}", printable(warning));
        }
    }
    Ok(converted)
}

pub struct XmlStream {
    pub xml: Box<dyn Read + Send>,
    /// The XML is the file as it stands, so the file's size tells how much is to come.
    pub is_verbatim: bool,
}

/// XML and JSON Lines come as they are read, whatever their length. The other formats are one
/// document each.
pub fn stream(path: &Path, reading: &ReadOptions, limit: usize) -> Result<XmlStream> {
    let mut input = BufReader::with_capacity(BLOCK, open(path)?);
    let is_packed = is_gzip(input.fill_buf().with_context(|| cannot_read(path))?);
    if is_packed {
        input = BufReader::with_capacity(BLOCK, Box::new(MultiGzDecoder::new(input)));
    }

    let head = input.fill_buf().with_context(|| cannot_read(path))?;
    let format = reading
        .format_of(head, Origin::of_file(path))
        .with_context(|| name_of(path))?;

    // A pipe may have given too little so far to tell a table from faulty XML.
    let starts_with_markup = head.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
    if format == Format::Xml && (starts_with_markup || reading.format.is_some()) {
        return Ok(XmlStream {
            xml: Box::new(input),
            is_verbatim: !is_packed,
        });
    }

    // JSON holds zero bytes only as UTF-16, which cannot be cut into lines as bytes.
    let has_plain_lines =
        !text::is_marked_as_utf16(head) && !head.iter().take(2).any(|&byte| byte == 0);
    let xml: Box<dyn Read + Send> = if format == Format::Jsonl && has_plain_lines {
        Box::new(JsonLines::new(input, reading, limit))
    } else {
        let converted = read_whole(&mut input, path, reading, limit)?;
        Box::new(Cursor::new(converted.xml))
    };
    Ok(XmlStream {
        xml,
        is_verbatim: false,
    })
}

/// Gives JSON Lines as XML, as soon as each line has come.
struct JsonLines {
    input: BufReader<Box<dyn Read + Send>>,
    reading: ReadOptions,
    limit: usize,
    next_line: usize,
    xml: Cursor<Vec<u8>>,
}

impl JsonLines {
    fn new(input: BufReader<Box<dyn Read + Send>>, reading: &ReadOptions, limit: usize) -> Self {
        let mut reading = reading.clone();
        reading.format = Some(Format::Jsonl);
        Self {
            input,
            reading,
            limit,
            next_line: 1,
            xml: Cursor::default(),
        }
    }

    /// Adds the next line, with those after it that have come already. Says whether there was one.
    fn read_lines(&mut self, lines: &mut Vec<u8>) -> io::Result<bool> {
        let mut bounded = self.input.by_ref().take(self.limit as u64);
        let length = bounded.read_until(b'\n', lines)?;

        if let Some(last) = memchr::memrchr(b'\n', self.input.buffer()) {
            lines.extend(&self.input.buffer()[..=last]);
            self.input.consume(last + 1);
        }
        Ok(length > 0)
    }

    fn convert_more(&mut self) -> io::Result<Vec<u8>> {
        // The limit is for each document, which the XML reader sees to.
        let batch_limit = self.limit.saturating_add(64 * BLOCK);
        let mut lines = Vec::new();
        loop {
            let has_read = self.read_lines(&mut lines)?;
            if !has_read && lines.trim_ascii().is_empty() {
                return Ok(Vec::new());
            }

            let may_go_on = has_read && lines.len() < self.limit;
            let origin = Origin::default();
            match self.reading.convert_from(
                self.next_line,
                lines.clone(),
                origin,
                InputLimits::of_size(batch_limit),
            ) {
                Ok(converted) => {
                    self.next_line += memchr::memchr_iter(b'\n', &lines).count();
                    return Ok(converted.xml);
                }
                // A value may go on over several lines.
                Err(error) if error.is_incomplete() && may_go_on => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}

impl Read for JsonLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.xml.fill_buf()?.is_empty() {
            self.xml = Cursor::new(self.convert_more()?);
        }
        self.xml.read(buffer)
    }
}
