//! One input, as the pieces that the workers take.
//!
//! XML and JSON Lines come as they are read, whatever their length. The other formats are one piece.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use xsieve_filter::{Document, Reader};
use xsieve_formats::{Format, InputLimits, Origin, ReadOptions, is_gzip, text};

use super::chunks::Chunks;
use super::worker::MatchJob;
use crate::input::{self, cannot_read, name_of};

/// The documents of this much JSON stay in the processor's cache.
const BLOCK: usize = 32 << 10;

type Input = BufReader<Box<dyn Read + Send>>;

pub enum Piece {
    /// It probably holds whole documents.
    Xml(Vec<u8>),
    /// These were made from this many bytes of another format.
    Documents(Vec<Document>, usize),
}

pub enum Pieces {
    Xml {
        chunks: Chunks,
        /// The XML is the file as it stands, so the file's size tells how much is to come.
        is_verbatim: bool,
    },
    JsonLines(JsonLines),
    One(Option<Piece>),
}

impl Pieces {
    pub fn open(path: &Path, reading: &ReadOptions, job: &MatchJob<'_>) -> Result<Self> {
        let mut input = BufReader::with_capacity(8 * BLOCK, input::open(path)?);
        let is_packed = is_gzip(input.fill_buf().with_context(|| cannot_read(path))?);
        if is_packed {
            input = BufReader::with_capacity(8 * BLOCK, Box::new(MultiGzDecoder::new(input)));
        }

        let head = input.fill_buf().with_context(|| cannot_read(path))?;
        // What the head does not show is judged once all has been read.
        let format = reading.format_of(head, Origin::of_file(path)).ok();

        // A pipe may have given too little so far to tell a table from faulty XML.
        let starts_with_markup = head.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'<');
        if format == Some(Format::Xml) && (starts_with_markup || reading.format.is_some()) {
            return Self::of_xml(input, !is_packed, job).with_context(|| cannot_read(path));
        }

        // JSON holds zero bytes only as UTF-16, which cannot be cut into lines as bytes.
        let has_plain_lines =
            !text::is_marked_as_utf16(head) && !head.iter().take(2).any(|&byte| byte == 0);
        if format == Some(Format::Jsonl) && has_plain_lines {
            return Ok(Self::JsonLines(JsonLines::new(input, reading, job)));
        }

        let bytes = input::read_whole(&mut input, path, job.max_bytes)?;
        Self::of_whole(bytes, path, reading, job).with_context(|| name_of(path))
    }

    fn of_xml(
        xml: impl Read + Send + 'static,
        is_verbatim: bool,
        job: &MatchJob<'_>,
    ) -> Result<Self> {
        let chunks = Chunks::new(xml, job.max_bytes)?;
        Ok(Self::Xml {
            chunks,
            is_verbatim,
        })
    }

    fn of_whole(
        bytes: Vec<u8>,
        path: &Path,
        reading: &ReadOptions,
        job: &MatchJob<'_>,
    ) -> Result<Self> {
        let origin = Origin::of_file(path);
        let limits = InputLimits::of_size(job.max_bytes);
        limits.check_input(bytes.len())?;
        if reading.format_of(&bytes, origin)? == Format::Xml {
            return Self::of_xml(Cursor::new(bytes), false, job);
        }

        let reader = job.reader.clone().max_bytes(limits.xml_bytes(bytes.len()));
        let converted = reading.documents_from(1, &bytes, origin, limits, reader)?;
        input::warn(path, &converted.warnings);
        let piece = Piece::Documents(converted.documents, bytes.len());
        Ok(Self::One(Some(piece)))
    }

    /// Gives `None` at the end.
    pub fn next(&mut self) -> io::Result<Option<Piece>> {
        match self {
            Self::Xml { chunks, .. } => Ok(chunks.next()?.map(Piece::Xml)),
            Self::JsonLines(lines) => lines.next(),
            Self::One(piece) => Ok(piece.take()),
        }
    }
}

/// Gives JSON Lines as documents, as soon as each line has come.
pub struct JsonLines {
    input: Input,
    reading: ReadOptions,
    reader: Reader,
    limit: usize,
    next_line: usize,
}

impl JsonLines {
    fn new(input: Input, reading: &ReadOptions, job: &MatchJob<'_>) -> Self {
        let mut reading = reading.clone();
        reading.format = Some(Format::Jsonl);
        Self {
            input,
            reading,
            reader: job.reader.clone(),
            limit: job.max_bytes,
            next_line: 1,
        }
    }

    /// Adds the next line, with some after it that have come already. Says whether there was one.
    fn read_lines(&mut self, lines: &mut Vec<u8>) -> io::Result<bool> {
        let mut bounded = self.input.by_ref().take(self.limit as u64);
        let length = bounded.read_until(b'\n', lines)?;

        // A value of many lines is read again each time, so it is given ever more.
        let buffer = self.input.buffer();
        let wanted = &buffer[..buffer.len().min(BLOCK.max(lines.len()))];
        if let Some(last) = memchr::memrchr(b'\n', wanted) {
            lines.extend(&wanted[..=last]);
            self.input.consume(last + 1);
        }
        Ok(length > 0)
    }

    fn next(&mut self) -> io::Result<Option<Piece>> {
        // The limit is for each document, which the reader sees to.
        let limits = InputLimits::of_size(self.limit.saturating_add(512 * BLOCK));
        let mut lines = Vec::new();
        loop {
            let has_read = self.read_lines(&mut lines)?;
            if !has_read && lines.trim_ascii().is_empty() {
                return Ok(None);
            }

            let may_go_on = has_read && lines.len() < self.limit;
            let reader = self.reader.clone();
            let origin = Origin::default();
            match self
                .reading
                .documents_from(self.next_line, &lines, origin, limits, reader)
            {
                Ok(converted) => {
                    self.next_line += memchr::memchr_iter(b'\n', &lines).count();
                    return Ok(Some(Piece::Documents(converted.documents, lines.len())));
                }
                // A value may go on over several lines.
                Err(error) if error.is_incomplete() && may_go_on => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}
