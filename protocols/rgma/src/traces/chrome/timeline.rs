//! Turning a file's events into rows. Each thread becomes a process of the trace, `pid/tid`.
//! Asynchronous operations belong to no thread, so they go into `pid/async`.

use std::collections::BTreeMap;

use super::event::{ChromeEvent, LinkId, Phase, merge_details};
use super::flows::{FlowPoint, Flows};
use super::remarks::Remarks;
use crate::traces::tables::{
    BlockRow, EventRow, LONGEST_DETAIL, LONGEST_NAME, ProcessRow, TraceRows,
};

const ASYNC_THREAD: &str = "async";

/// A pid and a tid.
type ThreadId = (String, String);

/// An end closes the newest open block that has its key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum OpenBlockKey {
    Thread(String),
    Async(Box<LinkId>),
}

#[derive(Default)]
struct Timeline {
    /// The time of the first event, in the file's microseconds.
    origin: f64,
    rows: TraceRows,
    /// This holds indexes into `rows.blocks`.
    open_blocks: BTreeMap<OpenBlockKey, Vec<usize>>,
    flows: Flows,
    process_names: BTreeMap<String, String>,
    thread_names: BTreeMap<ThreadId, String>,
    /// These are the threads of `rows`, by the names that the rows have for them.
    threads: BTreeMap<String, ThreadId>,
}

pub(super) fn rows_of(mut events: Vec<ChromeEvent>, remarks: &mut Remarks) -> TraceRows {
    // The sort is stable, so events of one moment keep the file's order.
    events.sort_by(|first, second| first.time.total_cmp(&second.time));

    let first = events.iter().find(|event| !event.is_metadata());
    let mut timeline = Timeline {
        origin: first.map_or(0.0, |event| event.time),
        ..Timeline::default()
    };
    for event in events {
        timeline.add(event, remarks);
    }
    timeline.finish(remarks)
}

/// Rounding to nanoseconds keeps a block from seeming to overlap the one that follows it at once.
fn seconds(microseconds: f64) -> f64 {
    (microseconds * 1e3).round() / 1e9
}

impl Timeline {
    fn add(&mut self, mut event: ChromeEvent, remarks: &mut Remarks) {
        event.time -= self.origin;
        if let Some((stage, id)) = event.flow.take() {
            let mut point = FlowPoint {
                process: self.process_of(&event.pid, &event.tid),
                name: event.name.clone(),
                time: seconds(event.time),
                detail: event.detail.clone(),
            };
            // A sender is copied for each of its receivers, so its texts are shortened first.
            fit_texts(&mut point.name, &mut point.detail, remarks);
            self.flows.add(stage, *id, point, remarks);
        }

        match std::mem::replace(&mut event.phase, Phase::Flow) {
            Phase::Begin => {
                let key = OpenBlockKey::Thread(self.process_of(&event.pid, &event.tid));
                self.begin_block(key, event);
            }
            Phase::End => {
                let key = OpenBlockKey::Thread(self.process_of(&event.pid, &event.tid));
                self.end_block(&key, event, remarks);
            }
            Phase::Complete(duration) => self.add_block(event, duration),
            Phase::Instant => self.add_event(event),
            Phase::AsyncBegin(id) => {
                event.tid = ASYNC_THREAD.into();
                self.begin_block(OpenBlockKey::Async(id), event);
            }
            Phase::AsyncEnd(id) => self.end_block(&OpenBlockKey::Async(id), event, remarks),
            Phase::AsyncInstant => {
                event.tid = ASYNC_THREAD.into();
                self.add_event(event);
            }
            Phase::ProcessName => {
                self.process_names.insert(event.pid, event.name);
            }
            Phase::ThreadName => {
                self.thread_names.insert((event.pid, event.tid), event.name);
            }
            Phase::Flow => {}
        }
    }

    fn process_of(&mut self, pid: &str, tid: &str) -> String {
        let process = format!("{pid}/{tid}");
        if !self.threads.contains_key(&process) {
            let thread = (pid.to_owned(), tid.to_owned());
            self.threads.insert(process.clone(), thread);
        }
        process
    }

    fn add_block(&mut self, event: ChromeEvent, duration: Option<f64>) {
        let process = self.process_of(&event.pid, &event.tid);
        self.rows.blocks.push(BlockRow {
            process,
            block: self.rows.blocks.len() + 1,
            region: event.name,
            started: seconds(event.time),
            ended: duration.map(|duration| seconds(event.time + duration)),
            detail: event.detail,
        });
    }

    fn begin_block(&mut self, key: OpenBlockKey, event: ChromeEvent) {
        let open = self.open_blocks.entry(key).or_default();
        open.push(self.rows.blocks.len());
        self.add_block(event, None);
    }

    fn end_block(&mut self, key: &OpenBlockKey, event: ChromeEvent, remarks: &mut Remarks) {
        let Some(index) = self.open_blocks.get_mut(key).and_then(Vec::pop) else {
            remarks.skip("ends of blocks that have no begin");
            return;
        };
        let block = &mut self.rows.blocks[index];
        block.ended = Some(seconds(event.time));
        block.detail = merge_details(block.detail.take(), event.detail);
    }

    fn add_event(&mut self, event: ChromeEvent) {
        let process = self.process_of(&event.pid, &event.tid);
        self.rows.events.push(EventRow {
            process,
            event: self.rows.events.len() + 1,
            name: event.name,
            occurred: seconds(event.time),
            detail: event.detail,
        });
    }

    fn finish(mut self, remarks: &mut Remarks) -> TraceRows {
        self.rows.messages = std::mem::take(&mut self.flows).finish(remarks);
        self.rows.processes = self.process_rows(remarks);

        for block in &mut self.rows.blocks {
            remarks.unfinished_blocks += usize::from(block.ended.is_none());
            fit_texts(&mut block.region, &mut block.detail, remarks);
        }
        for event in &mut self.rows.events {
            fit_texts(&mut event.name, &mut event.detail, remarks);
        }
        self.rows
    }

    fn process_rows(&self, remarks: &mut Remarks) -> Vec<ProcessRow> {
        let mut rows = Vec::new();
        for (process, (started, ended)) in lifetimes(&self.rows) {
            let name = self.name_of(process);
            rows.push(ProcessRow {
                process: process.into(),
                name: name.map(|name| remarks.fit(name, LONGEST_NAME)),
                started,
                ended,
            });
        }
        rows
    }

    fn name_of(&self, process: &str) -> Option<String> {
        let thread = self.threads.get(process)?;
        let (pid, tid) = thread;
        let process_name = self.process_names.get(pid);
        let thread_name = self.thread_names.get(thread);
        if process_name.is_none() && thread_name.is_none() {
            return None;
        }

        // One long name must not be copied whole for each of many threads.
        let process_name = process_name.unwrap_or(pid).chars().take(LONGEST_NAME);
        let process_name: String = process_name.collect();
        Some(format!("{process_name}: {}", thread_name.unwrap_or(tid)))
    }
}

fn fit_texts(name: &mut String, detail: &mut Option<String>, remarks: &mut Remarks) {
    *name = remarks.fit(std::mem::take(name), LONGEST_NAME);
    *detail = detail.take().map(|text| remarks.fit(text, LONGEST_DETAIL));
}

/// Gives the first and last time of each process. One with an unfinished block lives until the
/// recording stops.
fn lifetimes(rows: &TraceRows) -> BTreeMap<&str, (f64, f64)> {
    let mut moments = Vec::new();
    for block in &rows.blocks {
        moments.push((&block.process, block.started));
        moments.extend(block.ended.map(|ended| (&block.process, ended)));
    }
    for message in &rows.messages {
        moments.push((&message.process, message.occurred));
    }
    for event in &rows.events {
        moments.push((&event.process, event.occurred));
    }

    let last = moments.iter().map(|(_, time)| *time).fold(0.0, f64::max);
    for block in &rows.blocks {
        if block.ended.is_none() {
            moments.push((&block.process, last));
        }
    }

    let mut lifetimes = BTreeMap::new();
    for (process, time) in moments {
        let (started, ended) = lifetimes.entry(process.as_str()).or_insert((time, time));
        *started = time.min(*started);
        *ended = time.max(*ended);
    }
    lifetimes
}
