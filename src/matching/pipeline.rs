//! One input through any number of workers, in bounded memory, with its results in order.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use xsieve_filter::{Reader, XmlError};
use xsieve_formats::Reading;

use super::chunks::Chunks;
use super::worker::{Findings, Output, Worker};

#[derive(Default)]
pub struct Totals {
    pub documents: usize,
    pub records: usize,
    pub matches: usize,
    pub undecided: bool,
    /// The first documents, and how to read them.
    pub sample: Option<(Reader, Vec<u8>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(
    path: &Path,
    reading: &Reading,
    workers: &mut [Worker<'_>],
    totals: &mut Totals,
) -> Result<()> {
    let (job, name) = (workers[0].job, path.display().to_string());
    let unreadable = || format!("cannot read {name}");
    let (input, is_verbatim) = crate::input::stream(path, reading, job.max_bytes)?;
    let size = path
        .metadata()
        .ok()
        .filter(|about| about.is_file() && is_verbatim)
        .map(|about| about.len());
    let chunks = Chunks::new(input, job.max_bytes).with_context(unreadable)?;
    let reader = job.reader.clone().transcoded(chunks.transcoded);
    let collector = Collector {
        name: &name,
        reader: &reader,
        output: job.output,
        totals,
        progress: progress(size),
        consumed: 0,
        next: 0,
        waiting: BTreeMap::new(),
        documents: 0,
        unfinished: Vec::new(),
        retry_at: 0,
        origin: (1, 1),
        failure: None,
    };
    let (chunks, collector, caught_up) = (
        Mutex::new((chunks, 0)),
        Mutex::new(collector),
        Condvar::new(),
    );
    let most_waiting = 4 * workers.len();
    let work = |worker: &mut Worker<'_>| loop {
        let (number, chunk) = {
            let (chunks, count) = &mut *lock(&chunks);
            *count += 1;
            (*count - 1, chunks.next())
        };
        let chunk = match chunk.with_context(unreadable) {
            Ok(Some(chunk)) => chunk,
            Ok(None) => break,
            Err(error) => {
                lock(&collector).failure.get_or_insert(error);
                break caught_up.notify_all();
            }
        };
        let findings = worker.process(&reader, &chunk);
        let mut collector = lock(&collector);
        collector.waiting.insert(number, (chunk, findings));
        collector.drain(worker);
        caught_up.notify_all();
        let is_ahead = |collector: &mut Collector<'_>| {
            collector.failure.is_none() && collector.waiting.len() > most_waiting
        };
        if caught_up
            .wait_while(collector, is_ahead)
            .map_or(true, |collector| collector.failure.is_some())
        {
            break;
        }
    };
    std::thread::scope(|scope| {
        let mut workers = workers.iter_mut();
        let own = workers.next();
        workers.for_each(|worker| drop(scope.spawn(|| work(worker))));
        own.map(work)
    });
    collector
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner)
        .finish(&mut workers[0])
}

/// Drawn only on a terminal.
fn progress(size: Option<u64>) -> ProgressBar {
    let (bar, template) = match size {
        Some(size) => (
            ProgressBar::new(size),
            "{bar:30} {bytes}/{total_bytes}, {msg}, {eta} left",
        ),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes}, {msg}"),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

struct Collector<'a> {
    name: &'a str,
    reader: &'a Reader,
    output: Output,
    totals: &'a mut Totals,
    progress: ProgressBar,
    consumed: u64,
    /// The number of the piece whose turn it is, and those done ahead of their turn.
    next: usize,
    waiting: BTreeMap<usize, (Vec<u8>, Findings)>,
    documents: usize,
    /// A document that a wrong cut went through. It is read again once it has doubled, which keeps
    /// the work linear.
    unfinished: Vec<u8>,
    retry_at: usize,
    /// The line and column at which the bytes not yet accounted for start.
    origin: (usize, usize),
    failure: Option<Error>,
}

impl Collector<'_> {
    fn drain(&mut self, worker: &mut Worker<'_>) {
        while let Some((chunk, findings)) = self
            .waiting
            .remove(&self.next)
            .filter(|_| self.failure.is_none())
        {
            self.next += 1;
            let accepted = if self.unfinished.is_empty() {
                self.accept(chunk, findings, false)
            } else {
                self.unfinished.extend_from_slice(&chunk);
                if self.unfinished.len() < self.retry_at {
                    Ok(())
                } else {
                    self.retry(worker, false)
                }
            };
            self.failure = accepted.err();
        }
    }

    fn retry(&mut self, worker: &mut Worker<'_>, is_last: bool) -> Result<()> {
        let bytes = std::mem::take(&mut self.unfinished);
        let findings = worker.process(self.reader, &bytes);
        self.accept(bytes, findings, is_last)
    }

    fn finish(mut self, worker: &mut Worker<'_>) -> Result<()> {
        match self.failure.take() {
            Some(error) => Err(error),
            None if self.unfinished.is_empty() && self.documents > 0 => Ok(()),
            None => self.retry(worker, true),
        }
    }

    fn accept(&mut self, mut bytes: Vec<u8>, findings: Findings, is_last: bool) -> Result<()> {
        if !findings.lines.is_empty() || !findings.notices.is_empty() {
            let print = || self.print(&findings);
            if self.progress.position() > 0 {
                self.progress.suspend(print)
            } else {
                print()
            }?;
        }
        self.documents += findings.documents;
        self.totals.documents += findings.documents;
        self.totals.records += findings.records;
        self.totals.matches += findings.matches;
        self.totals.undecided |= findings.undecided;
        let rest = bytes.split_off(findings.read);
        match findings.error {
            Some(error) if !error.is_truncated() || is_last && !self.is_only_a_trailer(&rest) => {
                return Err(self.located(&error));
            }
            _ => self.advance(&bytes),
        }
        (self.retry_at, self.unfinished) = (
            if rest.len() < 64 << 10 {
                0
            } else {
                rest.len() * 2
            },
            rest,
        );
        if self.totals.sample.is_none() && findings.documents > 0 {
            self.totals.sample = Some((self.reader.clone(), bytes));
        }
        Ok(())
    }

    /// Blank lines and comments may arrive after the last document was taken for complete.
    fn is_only_a_trailer(&self, rest: &[u8]) -> bool {
        self.documents > 0
            && self
                .reader
                .documents(&[b"<a/>", rest].concat())
                .all(|doc| doc.is_ok())
    }

    fn advance(&mut self, bytes: &[u8]) {
        let (line, column) = &mut self.origin;
        let last_line = memchr::memrchr(b'\n', bytes).map_or(bytes, |at| {
            *column = 1;
            &bytes[at + 1..]
        });
        *line += memchr::memchr_iter(b'\n', bytes).count();
        *column += last_line
            .iter()
            .filter(|byte| !matches!(byte, 0x80..=0xBF))
            .count();
        self.consumed += bytes.len() as u64;
        if self.progress.elapsed() > Duration::from_millis(300) {
            self.progress.set_message(format!(
                "{} documents, {} matches",
                self.documents, self.totals.matches
            ));
            self.progress.set_position(self.consumed);
        }
    }

    fn located(&self, error: &XmlError) -> Error {
        let (line, column) = self.origin;
        let column = if error.line() == 1 {
            column - 1 + error.column()
        } else {
            error.column()
        };
        let name = if self.name == "-" {
            "standard input"
        } else {
            self.name
        };
        anyhow!(
            "{name}: line {}, column {column}: {}",
            line - 1 + error.line(),
            error.cause()
        )
    }

    fn print(&self, findings: &Findings) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let prefix = match self.output {
            Output::Json => format!("{{\"file\":{},\"document\":", serde_json::json!(self.name)),
            _ => format!("{}:", self.name),
        };
        let mut start = 0;
        for &(document, end) in &findings.lines {
            let colon = if self.output == Output::Json { "" } else { ":" };
            write!(
                out,
                "{prefix}{}{colon}{}",
                self.documents + document + 1,
                &findings.text[start..end]
            )?;
            start = end;
        }
        for (document, notice) in &findings.notices {
            remark!(
                "xsieve: {}, document {}: {notice}",
                self.name,
                self.documents + document + 1
            );
        }
        out.flush()
    }
}
