//! Functions of time over one record's history, as a chart needs them.

use std::sync::Arc;

use xsieve_filter::{Document, Node, Trend, XPath};

use super::tracks::numbers;
use super::{Subject, Tracks, reach_of};
use crate::{Span, Time};

pub struct Replay {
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
    pub fn advance(&mut self, at: Time, doc: &mut Document, record: Node) {
        let round = self.tracks.start_round(at, 1);
        let subjects = [Subject::alone(None, record)];
        for call in &self.calls {
            let values = numbers(call.argument(), doc, &subjects);
            self.tracks.sample(call, round, &subjects, &values);
            self.tracks.show_unpaid(call, doc, &subjects);
        }
    }
}
