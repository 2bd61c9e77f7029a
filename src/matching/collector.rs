//! Putting the workers' results back in order, and printing them.
//!
//! A piece that was cut inside a document ends in a truncated one. That rest is kept, the pieces
//! after it are joined to it, and their own results are dropped, since they began in the middle.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use indicatif::ProgressBar;
use xsieve_filter::{Reader, XmlError};

use super::pieces::Piece;
use super::worker::{ChunkResult, OutputStyle, Worker};

/// An unfinished document below this size is read again with each new piece.
const CHEAP_TO_READ_AGAIN: usize = 64 << 10;
const WAIT_BEFORE_PROGRESS: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Totals {
    pub documents: usize,
    pub records: usize,
    pub matches: usize,
    pub failed_files: usize,
    /// A budget ran out, so some answer is missing.
    pub undecided: bool,
    /// The first documents, and how to read them.
    pub sample: Option<(Reader, Piece)>,
}

#[derive(PartialEq)]
enum InputState {
    GoesOn,
    Ended,
}

pub struct Collector<'a> {
    name: &'a str,
    reader: &'a Reader,
    output: OutputStyle,
    totals: &'a mut Totals,
    progress: ProgressBar,
    consumed: u64,
    /// The number of the piece whose turn it is, and those done ahead of their turn.
    next: usize,
    waiting: BTreeMap<usize, (Piece, ChunkResult)>,
    documents: usize,
    /// A document that a wrong cut went through. It is read again once it has doubled, which keeps
    /// the work linear.
    unfinished: Vec<u8>,
    retry_at: usize,
    /// The bytes that are not yet accounted for start at this line and column.
    line: usize,
    column: usize,
    failure: Option<Error>,
}

impl<'a> Collector<'a> {
    pub fn new(
        name: &'a str,
        reader: &'a Reader,
        output: OutputStyle,
        totals: &'a mut Totals,
        progress: ProgressBar,
    ) -> Self {
        Self {
            name,
            reader,
            output,
            totals,
            progress,
            consumed: 0,
            next: 0,
            waiting: BTreeMap::new(),
            documents: 0,
            unfinished: Vec::new(),
            retry_at: 0,
            line: 1,
            column: 1,
            failure: None,
        }
    }

    pub fn waiting_pieces(&self) -> usize {
        self.waiting.len()
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Only the first failure is kept.
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// Takes a piece, and deals with all whose turn has come.
    pub fn add(
        &mut self,
        number: usize,
        piece: Piece,
        result: ChunkResult,
        worker: &mut Worker<'_>,
    ) {
        self.waiting.insert(number, (piece, result));
        while !self.has_failed()
            && let Some((piece, result)) = self.waiting.remove(&self.next)
        {
            self.next += 1;
            if let Err(error) = self.take_in_turn(piece, result, worker) {
                self.fail(error);
            }
        }
    }

    pub fn finish(mut self, worker: &mut Worker<'_>) -> Result<()> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        if self.unfinished.is_empty() && self.documents > 0 {
            return Ok(());
        }
        self.retry(worker, InputState::Ended)
    }

    fn take_in_turn(
        &mut self,
        piece: Piece,
        result: ChunkResult,
        worker: &mut Worker<'_>,
    ) -> Result<()> {
        let chunk = match piece {
            Piece::Xml(chunk) => chunk,
            Piece::Documents(_, bytes) => {
                self.print_beside_progress(&result)?;
                self.count(&result);
                self.show_progress(bytes);
                self.keep_as_sample(piece);
                return Ok(());
            }
        };
        if self.unfinished.is_empty() {
            return self.accept(chunk, result, InputState::GoesOn);
        }
        self.unfinished.extend_from_slice(&chunk);
        if self.unfinished.len() < self.retry_at {
            return Ok(());
        }
        self.retry(worker, InputState::GoesOn)
    }

    fn retry(&mut self, worker: &mut Worker<'_>, input: InputState) -> Result<()> {
        let bytes = std::mem::take(&mut self.unfinished);
        let result = worker.process(self.reader, &bytes);
        self.accept(bytes, result, input)
    }

    fn accept(&mut self, mut bytes: Vec<u8>, result: ChunkResult, input: InputState) -> Result<()> {
        self.print_beside_progress(&result)?;
        self.count(&result);

        let rest = bytes.split_off(result.read);
        if let Some(error) = &result.error {
            let is_cut_short = input == InputState::Ended && !self.is_only_a_trailer(&rest);
            if !error.is_truncated() || is_cut_short {
                return Err(self.located(error));
            }
        }
        self.advance(&bytes);

        self.retry_at = if rest.len() < CHEAP_TO_READ_AGAIN {
            0
        } else {
            rest.len() * 2
        };
        self.unfinished = rest;
        if result.documents > 0 {
            self.keep_as_sample(Piece::Xml(bytes));
        }
        Ok(())
    }

    fn keep_as_sample(&mut self, piece: Piece) {
        if self.totals.sample.is_none() {
            self.totals.sample = Some((self.reader.clone(), piece));
        }
    }

    fn count(&mut self, result: &ChunkResult) {
        self.documents += result.documents;
        self.totals.documents += result.documents;
        self.totals.records += result.records;
        self.totals.matches += result.matches;
        self.totals.undecided |= result.undecided;
    }

    /// Blank lines and comments may arrive after the last document was taken for complete.
    fn is_only_a_trailer(&self, rest: &[u8]) -> bool {
        if self.documents == 0 {
            return false;
        }
        let after_a_document = [b"<a/>", rest].concat();
        self.reader
            .documents(&after_a_document)
            .all(|doc| doc.is_ok())
    }

    fn advance(&mut self, bytes: &[u8]) {
        let mut last_line = bytes;
        if let Some(end) = memchr::memrchr(b'\n', bytes) {
            self.line += memchr::memchr_iter(b'\n', bytes).count();
            self.column = 1;
            last_line = &bytes[end + 1..];
        }
        let starts_character = |byte: &&u8| !matches!(byte, 0x80..=0xBF);
        self.column += last_line.iter().filter(starts_character).count();

        self.show_progress(bytes.len());
    }

    fn show_progress(&mut self, more_bytes: usize) {
        self.consumed += more_bytes as u64;
        if self.progress.elapsed() > WAIT_BEFORE_PROGRESS {
            let message = format!(
                "{} documents, {} matches",
                self.documents, self.totals.matches
            );
            self.progress.set_message(message);
            self.progress.set_position(self.consumed);
        }
    }

    /// Turns a place in a piece into one in the whole input.
    fn located(&self, error: &XmlError) -> Error {
        let line = self.line - 1 + error.line();
        let mut column = error.column();
        if error.line() == 1 {
            column += self.column - 1;
        }
        let name = crate::input::name_of(self.name.as_ref());
        anyhow!("{name}: line {line}, column {column}: {}", error.cause())
    }

    fn print_beside_progress(&self, result: &ChunkResult) -> io::Result<()> {
        if result.lines.is_empty() && result.notices.is_empty() {
            return Ok(());
        }
        if self.progress.position() == 0 {
            return self.print(result);
        }
        self.progress.suspend(|| self.print(result))
    }

    fn print(&self, result: &ChunkResult) -> io::Result<()> {
        let name = self.name;
        let (before_number, after_number) = match self.output {
            OutputStyle::Json => (
                format!("{{\"file\":{},\"document\":", serde_json::json!(name)),
                "",
            ),
            _ => (format!("{name}:"), ":"),
        };

        let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let mut start = 0;
        for line in &result.lines {
            let number = self.documents + line.document + 1;
            let text = &result.text[start..line.end];
            write!(out, "{before_number}{number}{after_number}{text}")?;
            start = line.end;
        }
        for (document, notice) in &result.notices {
            let number = self.documents + document + 1;
            remark!("xsieve: {name}, document {number}: {notice}");
        }
        out.flush()
    }
}
