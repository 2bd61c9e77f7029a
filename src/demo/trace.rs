//! Publishing the simulated program's trace as it runs.

use anyhow::Result;
use xsieve_broker::{Caller, Span, Time};
use xsieve_rgma::Rgma;
use xsieve_rgma::traces::TraceSpec;

use super::feed::Feed;
use super::program::{Program, TABLES, TRACE};

/// With this start there is something to look at, and the first slow block is under way.
const HEAD_START: Span = Span::seconds(110);

pub struct SimulatedTrace {
    program: Program,
    /// These are in the order of `TABLES`.
    feeds: [Feed; 4],
}

impl SimulatedTrace {
    pub async fn start(rgma: &Rgma, admin: &Caller, now: Time) -> Result<Self> {
        let spec = TraceSpec {
            name: TRACE.into(),
            keep: Some(Span::minutes(15)),
            visible_to: None,
        };
        let producer = rgma.start_trace(admin, spec).await?.producer;
        let feed_of = |table: &str| {
            let subject = format!("the trace {TRACE}");
            Feed::new(subject, producer.clone(), table.into())
        };

        let mut trace = Self {
            program: Program::started_at((now - HEAD_START).seconds()),
            feeds: TABLES.map(feed_of),
        };
        trace.publish(rgma, admin, now).await;
        Ok(trace)
    }

    pub async fn publish(&mut self, rgma: &Rgma, admin: &Caller, now: Time) {
        let mut due = self.program.run_until(now.seconds());
        for (table, feed) in TABLES.into_iter().zip(&mut self.feeds) {
            let of_table = due.extract_if(.., |planned| planned.table == table);
            let rows: Vec<_> = of_table.map(|planned| planned.row).collect();
            if !rows.is_empty() {
                feed.publish(rgma, admin, rows).await;
            }
        }
    }
}
