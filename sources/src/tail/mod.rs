//! The lines that are added to a file, through rotation and restarts.

mod format;
mod log_file;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use format::format_of_log;
use log_file::LogFile;
use xsieve_broker::{Checkpoint, Error, Fetched, Poll, Result, Source};
use xsieve_formats::ReadOptions;

use crate::lines::LineConverter;
use crate::off_thread;

const PAUSE: Duration = Duration::from_millis(250);

pub struct Tail {
    log: LogFile,
    reading: ReadOptions,
    has_more: AtomicBool,
}

/// What one look at the file has brought.
struct NewLines {
    fetched: Vec<Fetched>,
    has_more: bool,
}

impl Tail {
    pub fn new(path: PathBuf, from_start: bool, reading: ReadOptions) -> Self {
        Self {
            log: LogFile { path, from_start },
            reading,
            has_more: AtomicBool::new(false),
        }
    }
}

#[async_trait]
impl Source for Tail {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let log = self.log.clone();
        let reading = self.reading.clone();
        let poll = poll.clone();
        let news = off_thread(move || read_new_lines(&log, reading, &poll)).await?;

        self.has_more.store(news.has_more, Ordering::Relaxed);
        Ok(news.fetched)
    }

    async fn follow(&self, _: &Poll) -> Result<bool> {
        if !self.has_more.load(Ordering::Relaxed) {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(true)
    }
}

fn read_new_lines(log: &LogFile, mut reading: ReadOptions, poll: &Poll) -> Result<NewLines> {
    let block = log
        .next_block(poll.checkpoint())
        .map_err(|error| Error::failed(format!("cannot read {}", log.path.display()), error))?;
    let checkpoint = Checkpoint::of(&block.position);

    let mut fetched = Vec::new();
    let mut trouble = block.trouble;
    if block.bytes.trim_ascii().is_empty() {
        fetched.push(Fetched::Passed(checkpoint));
    } else {
        let format = format_of_log(&reading, &log.path, &block.first_line);
        reading.format = Some(format);
        let has_header =
            format.is_table() && (reading.columns.is_none() || reading.header.is_some());
        let header: &[u8] = if has_header { &block.first_line } else { &[] };

        let converter = LineConverter::new(reading, header, poll);
        let lines = converter.convert(&block.bytes);
        fetched.push(poll.data(lines.xml, Some(checkpoint)));
        trouble = lines.trouble.or(trouble);
    }
    if let Some(trouble) = trouble {
        fetched.push(Fetched::Failed(trouble));
    }

    Ok(NewLines {
        fetched,
        has_more: block.has_more,
    })
}
