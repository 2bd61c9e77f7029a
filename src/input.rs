//! What `match`, `convert`, `inspect` and `publish` read: files and standard input, in any format.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use xsieve_formats::{Converted, Decimal, Format, Origin, Reading, is_gzip};

const BLOCK: usize = 256 << 10;

fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|error| error.to_string().replace("variant", "value"))
}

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
    pub fn reading(&self) -> Reading {
        let Self {
            format,
            delimiter,
            decimal,
            header,
            ..
        } = *self;
        Reading {
            format,
            encoding: self.encoding.clone(),
            delimiter,
            decimal,
            header,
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
    Ok(Box::new(std::fs::File::open(path).with_context(|| {
        format!("cannot read {}", path.display())
    })?))
}

fn read_whole(input: impl Read, path: &Path, reading: &Reading, limit: usize) -> Result<Converted> {
    let mut bytes = Vec::new();
    input
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {}", name_of(path)))?;
    let converted = reading
        .convert(bytes, Origin::of_file(path), limit)
        .with_context(|| name_of(path))?;
    for warning in converted.conversion.iter().flat_map(|own| &own.warnings) {
        remark!(
            "xsieve: warning: {}: {}",
            name_of(path),
            crate::console::printable(warning)
        );
    }
    Ok(converted)
}

pub fn read(path: &Path, reading: &Reading, limit: usize) -> Result<Converted> {
    read_whole(open(path)?, path, reading, limit)
}

/// The input as XML, and whether that is the file as it stands. XML and JSON Lines come as they are
/// read, whatever their length; the other formats are one document each.
pub fn stream(
    path: &Path,
    reading: &Reading,
    limit: usize,
) -> Result<(Box<dyn Read + Send>, bool)> {
    let unreadable = || format!("cannot read {}", name_of(path));
    let mut input = BufReader::with_capacity(BLOCK, open(path)?);
    let is_packed = is_gzip(input.fill_buf().with_context(unreadable)?);
    if is_packed {
        input =
            BufReader::with_capacity(BLOCK, Box::new(flate2::bufread::MultiGzDecoder::new(input)));
    }
    let head = input.fill_buf().with_context(unreadable)?;
    let has_bytes_for_lines = !xsieve_formats::text::is_marked_as_utf16(head);
    let starts_with_markup = head.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
    Ok(
        match reading
            .format_of(head, Origin::of_file(path))
            .with_context(|| name_of(path))?
        {
            // A pipe may have given too little so far to tell a table from faulty XML.
            Format::Xml if starts_with_markup || reading.format.is_some() => {
                (Box::new(input), !is_packed)
            }
            Format::Jsonl if has_bytes_for_lines => {
                let reading = Reading {
                    format: Some(Format::Jsonl),
                    ..reading.clone()
                };
                (
                    Box::new(JsonLines {
                        input,
                        reading,
                        limit,
                        line: 1,
                        xml: Cursor::default(),
                    }),
                    false,
                )
            }
            _ => (
                Box::new(Cursor::new(read_whole(input, path, reading, limit)?.xml)),
                false,
            ),
        },
    )
}

struct JsonLines {
    input: BufReader<Box<dyn Read + Send>>,
    reading: Reading,
    limit: usize,
    line: usize,
    xml: Cursor<Vec<u8>>,
}

impl JsonLines {
    /// The next line, with those after it that have come already.
    fn convert_more(&mut self) -> io::Result<Vec<u8>> {
        let mut lines = Vec::new();
        loop {
            let read = self
                .input
                .by_ref()
                .take(self.limit as u64)
                .read_until(b'\n', &mut lines)?;
            let waiting = memchr::memrchr(b'\n', self.input.buffer()).map_or(0, |last| last + 1);
            lines.extend(&self.input.buffer()[..waiting]);
            self.input.consume(waiting);
            if lines.trim_ascii().is_empty() && read == 0 {
                return Ok(Vec::new());
            }
            // The limit is for each document, which the XML reader sees to.
            match self.reading.convert_from(
                self.line,
                lines.clone(),
                Origin::default(),
                self.limit.saturating_add(64 * BLOCK),
            ) {
                Ok(converted) => {
                    self.line += memchr::memchr_iter(b'\n', &lines).count();
                    return Ok(converted.xml);
                }
                // A value may go on over several lines.
                Err(error)
                    if read > 0
                        && lines.len() < self.limit
                        && error.to_string().contains("the input ") => {}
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
