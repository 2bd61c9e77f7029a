//! One input through any number of workers, in bounded memory, with its results in order.
//!
//! Each worker takes the next numbered piece, matches it, and hands the result to the collector.
//! If piece 3 is done before piece 2, it waits there until 2 has been printed. Workers pause while
//! too many pieces wait.

use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use xsieve_filter::Reader;
use xsieve_formats::ReadOptions;

use super::collector::{Collector, Totals};
use super::pieces::{Piece, Pieces};
use super::worker::Worker;
use crate::input::cannot_read;

const WAITING_PIECES_FOR_EACH_WORKER: usize = 4;

struct Pipeline<'a> {
    name: &'a str,
    reader: &'a Reader,
    input: Mutex<NumberedPieces>,
    collector: Mutex<Collector<'a>>,
    caught_up: Condvar,
    most_waiting: usize,
}

struct NumberedPieces {
    pieces: Pieces,
    taken: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(
    path: &Path,
    reading: &ReadOptions,
    workers: &mut [Worker<'_>],
    totals: &mut Totals,
) -> Result<()> {
    let most_waiting = WAITING_PIECES_FOR_EACH_WORKER * workers.len();
    let (first_worker, other_workers) = workers.split_first_mut().context("there is no thread")?;
    let job = first_worker.job;
    let name = path.display().to_string();

    let pieces = Pieces::open(path, reading, job)?;
    let mut reader = job.reader.clone();
    let mut size = None;
    if let Pieces::Xml {
        chunks,
        is_verbatim,
    } = &pieces
    {
        reader = reader.transcoded(chunks.transcoded);
        if *is_verbatim {
            size = size_of_file(path);
        }
    }
    let collector = Collector::new(&name, &reader, job.output, totals, progress(size));

    let pipeline = Pipeline {
        name: &name,
        reader: &reader,
        input: Mutex::new(NumberedPieces { pieces, taken: 0 }),
        collector: Mutex::new(collector),
        caught_up: Condvar::new(),
        most_waiting,
    };
    std::thread::scope(|scope| {
        for worker in other_workers {
            scope.spawn(|| pipeline.work(worker));
        }
        pipeline.work(first_worker);
    });

    let collector = pipeline.collector.into_inner();
    let collector = collector.unwrap_or_else(PoisonError::into_inner);
    collector.finish(first_worker)
}

impl Pipeline<'_> {
    /// Goes on until the input ends or anything fails.
    fn work(&self, worker: &mut Worker<'_>) {
        while let Some((number, mut piece)) = self.next_piece() {
            let result = match &mut piece {
                Piece::Xml(bytes) => worker.process(self.reader, bytes),
                Piece::Documents(documents, _) => worker.process_documents(documents),
            };

            let mut collector = lock(&self.collector);
            collector.add(number, piece, result, worker);
            self.caught_up.notify_all();

            let is_ahead = |collector: &mut Collector<'_>| {
                !collector.has_failed() && collector.waiting_pieces() > self.most_waiting
            };
            let Ok(collector) = self.caught_up.wait_while(collector, is_ahead) else {
                return;
            };
            if collector.has_failed() {
                return;
            }
        }
    }

    /// Gives a piece with its number. A failure to read goes to the collector.
    fn next_piece(&self) -> Option<(usize, Piece)> {
        let mut input = lock(&self.input);
        let number = input.taken;
        input.taken += 1;
        let piece = input.pieces.next();
        drop(input);

        match piece.with_context(|| cannot_read(self.name.as_ref())) {
            Ok(piece) => Some((number, piece?)),
            Err(error) => {
                lock(&self.collector).fail(error);
                self.caught_up.notify_all();
                None
            }
        }
    }
}

fn size_of_file(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() {
        return None;
    }
    Some(metadata.len())
}

/// The bar is drawn only on a terminal.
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
