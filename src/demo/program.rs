//! A simulated parallel program: a forecast whose coordinator hands each step to four workers.
//!
//! A step is planned whole, as rows with the times at which they are due. Every sixth step, one
//! worker's checkpoint takes over a minute, and the others wait for it.

use serde_json::{Value, json};

pub const TRACE: &str = "simulated-forecast";
pub const TABLES: [&str; 4] = [PROCESSES, BLOCKS, MESSAGES, EVENTS];

const PROCESSES: &str = "TraceProcess";
const BLOCKS: &str = "TraceBlock";
const MESSAGES: &str = "TraceMessage";
const EVENTS: &str = "TraceEvent";

const COORDINATOR: usize = 0;
const WORKERS: usize = 4;
const LATENCY: f64 = 0.4;
const SLOW_CHECKPOINT: f64 = 80.0;

pub struct PlannedRow {
    pub due: f64,
    pub table: &'static str,
    pub row: Value,
}

pub struct Program {
    started: f64,
    step: usize,
    /// The next step starts at this time.
    planned_until: f64,
    /// Blocks, messages and events take their numbers from this one count.
    last_number: usize,
    planned: Vec<PlannedRow>,
}

impl Program {
    pub fn started_at(started: f64) -> Self {
        Self {
            started,
            step: 0,
            planned_until: started,
            last_number: 0,
            planned: Vec::new(),
        }
    }

    /// Gives the rows that have come due since the last call, the oldest first.
    pub fn run_until(&mut self, now: f64) -> Vec<PlannedRow> {
        while self.planned_until <= now {
            self.plan_step();
        }
        self.planned
            .sort_by(|first, second| first.due.total_cmp(&second.due));
        let due = self.planned.partition_point(|row| row.due <= now);
        self.planned.drain(..due).collect()
    }

    fn plan_step(&mut self) {
        self.step += 1;
        let start = self.planned_until;
        for process in COORDINATOR..=WORKERS {
            self.plan_sign_of_life(process, start);
        }

        let handed_out = start + 1.5;
        self.plan_block(COORDINATOR, "divide the grid", start, handed_out);
        let mut gathered = handed_out;
        for worker in 1..=WORKERS {
            self.plan_message("boundary", COORDINATOR, worker, handed_out);
            let done = self.plan_work(worker, handed_out + LATENCY);
            self.plan_message("result", worker, COORDINATOR, done);
            gathered = gathered.max(done + LATENCY);
        }
        self.plan_block(COORDINATOR, "wait for results", handed_out, gathered);

        let end = gathered + 2.0;
        self.plan_block(COORDINATOR, "merge", gathered, end);
        let event = json!({
            "Process": COORDINATOR,
            "Event": self.next_number(),
            "Name": "forecast ready",
            "Occurred": end,
            "Detail": format!("hour {}", self.step),
        });
        self.plan(end, EVENTS, event);
        self.planned_until = end;
    }

    /// Returns when the worker is done.
    fn plan_work(&mut self, worker: usize, start: f64) -> f64 {
        let unevenness = ((self.step * 3 + worker * 5) % 7) as f64;
        let advected = start + 3.0 + 0.6 * unevenness;
        let solved = advected + 4.0 - 0.2 * unevenness;
        self.plan_block(worker, "solve", start, solved);
        self.plan_block(worker, "advection", start + 0.2, advected);
        self.plan_block(worker, "radiation", advected, solved - 0.2);

        let is_slow = self.step.is_multiple_of(6) && worker == 1 + self.step / 6 % WORKERS;
        let saved = solved + if is_slow { SLOW_CHECKPOINT } else { 1.0 };
        self.plan_block(worker, "checkpoint", solved, saved);
        saved
    }

    fn plan_sign_of_life(&mut self, process: usize, due: f64) {
        let name = match process {
            COORDINATOR => "coordinator".to_owned(),
            worker => format!("worker {worker}"),
        };
        let row = json!({
            "Process": process,
            "Name": name,
            "Host": format!("wn{process:02}.alder.example.org"),
            "Started": self.started,
        });
        self.plan(due, PROCESSES, row);
    }

    fn plan_block(&mut self, process: usize, region: &str, started: f64, ended: f64) {
        let mut row = json!({
            "Process": process,
            "Block": self.next_number(),
            "Region": region,
            "Started": started,
            "Detail": format!("step {}", self.step),
        });
        self.plan(started, BLOCKS, row.clone());
        row["Ended"] = ended.into();
        self.plan(ended, BLOCKS, row);
    }

    fn plan_message(&mut self, name: &str, sender: usize, receiver: usize, sent: f64) {
        let message = self.next_number();
        let sides = [
            ("send", sender, sent),
            ("receive", receiver, sent + LATENCY),
        ];
        for (side, process, occurred) in sides {
            let row = json!({
                "Message": message,
                "Side": side,
                "Process": process,
                "Name": name,
                "Occurred": occurred,
            });
            self.plan(occurred, MESSAGES, row);
        }
    }

    fn plan(&mut self, due: f64, table: &'static str, row: Value) {
        self.planned.push(PlannedRow { due, table, row });
    }

    fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }
}
