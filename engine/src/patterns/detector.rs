//! The detector: a plain function of an expression, its state, and what happens at an instant.
//!
//! **Invariant:** the [`State`] holds exactly the initiators that a later event or tick could still
//! complete, up to the bounds that [`Findings::dropped`] counts. Nothing else is remembered, so the
//! state can be stored after any instant, and another node can go on from it.
//!
//! An *initiator* starts an operator's wait, and a *terminator* ends it. All that an operand
//! detects at one instant reaches its operator as one batch. An operator deals with terminators
//! before initiators, which is what makes "later" strict.
//!
//! Here is `SEQ(a, b)` in the chronicle context, with `within` 3s:
//!
//! ```text
//! second  events  detected  waiting
//!    0    a1                a1
//!    1    a2                a1 a2
//!    2    b1      a1 b1     a2       the oldest initiator is used up
//!    3    a3 b2   a2 b2     a3
//!    7                               a3 is older than 3s, and is forgotten
//!    8    a4 b3             a4       b3 is not later than a4
//! ```

mod operators;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::expression::Expression;
use super::{PatternContext, TitledSignal};
use crate::time::earliest;
use crate::{Span, Time};
use operators::Step;

/// At most this many initiators wait in one operator, for one key. The oldest give way.
pub(super) const MOST_WAITING: usize = 1000;

/// An event under one of the pattern's names, or without an origin a timer's tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub at: Time,
    pub origin: Option<Arc<TitledSignal>>,
}

impl Part {
    fn tick(at: Time) -> Self {
        Self {
            name: "tick".into(),
            at,
            origin: None,
        }
    }
}

/// The events and ticks that together satisfy an expression.
pub type Occurrence = Vec<Part>;

fn start(parts: &[Part]) -> Time {
    parts.iter().map(|part| part.at).min().unwrap_or_default()
}

/// An initiator that waits for a terminator, or for its timer.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Waiting {
    parts: Occurrence,
    due_at: Option<Time>,
}

impl Waiting {
    fn is_due(&self, now: Time) -> bool {
        self.due_at.is_some_and(|due_at| due_at <= now)
    }
}

/// What waits, by the number of the operand that it came from. The nodes of an expression are
/// numbered from 1, each before its operands. `COUNT` takes one number more, for its last burst.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State(BTreeMap<usize, Vec<Waiting>>);

impl State {
    fn all_waiting(&self) -> impl Iterator<Item = &Waiting> {
        self.0.values().flatten()
    }

    fn next_tick(&self) -> Option<Time> {
        self.all_waiting()
            .filter_map(|waiting| waiting.due_at)
            .min()
    }

    fn forget_older_than(&mut self, within: Span, now: Time) {
        for queue in self.0.values_mut() {
            queue.retain(|waiting| start(&waiting.parts) + within >= now);
        }
    }
}

#[derive(Default)]
pub struct Findings {
    pub detections: Vec<(Time, Occurrence)>,
    /// How much gave way to a bound.
    pub dropped: usize,
}

pub struct Detector<'p> {
    pub expression: &'p Expression,
    pub context: PatternContext,
    pub within: Option<Span>,
}

impl Detector<'_> {
    /// When the state must be looked at again, to tick or to forget. It is `None` for never.
    pub fn due_at(&self, state: &State) -> Option<Time> {
        earliest(self.next_expiry(state), state.next_tick())
    }

    /// The first millisecond at which something that waits is too old.
    fn next_expiry(&self, state: &State) -> Option<Time> {
        let within = self.within?;
        let oldest = state
            .all_waiting()
            .map(|waiting| start(&waiting.parts))
            .min()?;
        Some(oldest + within + Span(1))
    }

    pub fn is_idle(&self, state: &State) -> bool {
        state.0.is_empty()
    }

    /// Lets time pass until `now`, at which the `events` happen together.
    pub fn advance(&self, state: &mut State, now: Time, events: &[Part], findings: &mut Findings) {
        while let Some(tick_at) = state.next_tick()
            && tick_at < now
        {
            self.step(state, tick_at, now, &[], findings);
        }
        self.step(state, now, now, events, findings);
    }

    fn step(
        &self,
        state: &mut State,
        at: Time,
        horizon: Time,
        events: &[Part],
        findings: &mut Findings,
    ) {
        if let Some(within) = self.within {
            state.forget_older_than(within, at);
        }

        let mut step = Step {
            state,
            context: self.context,
            has_window: self.within.is_some(),
            at,
            horizon,
            events,
            visited: 0,
            dropped: 0,
        };
        for occurrence in step.evaluate(self.expression) {
            findings.detections.push((at, occurrence));
        }
        findings.dropped += step.dropped;

        state.0.retain(|_, queue| !queue.is_empty());
    }
}
