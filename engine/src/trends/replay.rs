//! Functions of time over one record's history, as a chart needs them.

use std::sync::Arc;

use xsieve_filter::{Document, Evaluation, Node, OverBudget, Trend, XPath};

use super::{Subject, Tracks, reach_of};
use crate::{Span, Time};

pub(crate) struct Replay {
    calls: Vec<Arc<Trend>>,
    tracks: Tracks,
}

impl Replay {
    pub fn of(expression: &XPath) -> Self {
        Self {
            calls: expression.trends(),
            tracks: Tracks::default(),
        }
    }

    /// How long before its first result it must start.
    pub fn reach(&self) -> Span {
        let reaches = self.calls.iter().map(|call| reach_of(call));
        reaches.max().unwrap_or(Span(0))
    }

    /// Takes the record as it was at the next time, and sets the calls' results on its document.
    pub fn advance(
        &mut self,
        at: Time,
        doc: &mut Document,
        record: Node,
        steps_left: &mut u64,
    ) -> Result<(), OverBudget> {
        let round = self.tracks.start_round(at, 1);
        let subjects = [Subject::alone(None, record)];
        for call in &self.calls {
            let value = number_at(call.argument(), doc, record, steps_left)?;
            let mut level = None;
            if let Some(expression) = call.level() {
                level = Some(number_at(expression, doc, record, steps_left)?);
            }
            self.tracks.sample(call, round, &subjects, &[value]);
            self.tracks.show(call, doc, &subjects, level.as_slice());
        }
        Ok(())
    }
}

fn number_at(
    xpath: &XPath,
    doc: &Document,
    record: Node,
    steps_left: &mut u64,
) -> Result<f64, OverBudget> {
    let read = |evaluation: &mut Evaluation<'_>| evaluation.number(record);
    let (number, steps) = xpath.on(doc).within(*steps_left, read);
    *steps_left = steps_left.saturating_sub(steps);
    number
}
