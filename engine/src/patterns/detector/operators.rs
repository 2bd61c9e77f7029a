//! What each operator does at one instant, in each of the four contexts.

use std::cmp::Reverse;

use super::{MOST_WAITING, Occurrence, Part, State, Waiting, start};
use crate::patterns::PatternContext;
use crate::patterns::expression::{Expression, Operator};
use crate::{Span, Time};

/// An occurrence has at most this many parts.
const MOST_PARTS: usize = 1000;
/// Pairing gives at most this many occurrences, or else one for each terminator.
const MOST_COMBINATIONS: usize = 10_000;
/// After an outage, at most this many ticks are made up for.
const MOST_LATE_TICKS: i64 = 100;

/// All that one operand detects at one instant.
type Batch = Vec<Occurrence>;

/// One walk over the expression, for one instant.
pub(super) struct Step<'s> {
    pub state: &'s mut State,
    pub context: PatternContext,
    /// The pattern has a `within`, after which all that waits is forgotten.
    pub has_window: bool,
    pub at: Time,
    /// The time up to which the detector is catching up.
    pub horizon: Time,
    pub events: &'s [Part],
    /// How many nodes of the expression have been entered, which numbers them.
    pub visited: usize,
    /// How much gave way to a bound.
    pub dropped: usize,
}

impl Step<'_> {
    /// Returns the expression's occurrences at this instant.
    pub fn evaluate(&mut self, expression: &Expression) -> Batch {
        self.visited += 1;
        let mut found = match expression {
            Expression::Event(name) => self.events_named(name),
            Expression::Operation(operator, operands) => self.operation(*operator, operands),
        };
        for occurrence in &mut found {
            self.bound_parts(occurrence);
        }
        found
    }

    fn events_named(&self, name: &str) -> Batch {
        self.events
            .iter()
            .filter(|part| part.name == name)
            .map(|part| vec![part.clone()])
            .collect()
    }

    fn operation(&mut self, operator: Operator, operands: &[Expression]) -> Batch {
        let mut numbers = Vec::with_capacity(operands.len());
        let mut batches = Vec::with_capacity(operands.len());
        let mut queues = Vec::with_capacity(operands.len());
        for operand in operands {
            let number = self.visited + 1;
            numbers.push(number);
            batches.push(self.evaluate(operand));
            queues.push(self.state.0.remove(&number).unwrap_or_default());
        }

        let found = match (operator, &mut queues[..]) {
            (Operator::Or, _) => batches.concat(),
            (Operator::Any(count), queues) => self.any(count, queues, batches),
            (Operator::Count(count), [waiting]) => self.count(count, waiting, batches.concat()),
            (_, [waiting, ..]) => self.interval(operator, waiting, batches),
            (_, []) => Vec::new(),
        };

        for (number, mut waiting) in numbers.into_iter().zip(queues) {
            self.bound_queue(&mut waiting);
            self.state.0.insert(number, waiting);
        }
        found
    }

    fn bound_queue(&mut self, waiting: &mut Vec<Waiting>) {
        let excess = waiting.len().saturating_sub(MOST_WAITING);
        waiting.drain(..excess);
        self.dropped += excess;
        for initiator in waiting {
            self.bound_parts(&mut initiator.parts);
        }
    }

    /// The first part stays, as it says when the occurrence began.
    fn bound_parts(&mut self, parts: &mut Occurrence) {
        let excess = parts.len().saturating_sub(MOST_PARTS);
        if excess > 0 {
            parts.drain(1..=excess);
            self.dropped += excess;
        }
    }

    /// Lets initiators start waiting.
    fn admit(&self, waiting: &mut Vec<Waiting>, initiators: Batch, due_at: Option<Time>) {
        for parts in initiators {
            match (self.context, waiting.last_mut()) {
                (PatternContext::Recent, Some(last)) => *last = Waiting { parts, due_at },
                (PatternContext::Cumulative, Some(last)) if due_at.is_some() => {
                    last.parts.extend(parts)
                }
                _ => waiting.push(Waiting { parts, due_at }),
            }
        }
    }

    /// Joins each of `firsts` with each of `seconds`.
    fn combined(&mut self, firsts: &[Occurrence], seconds: &[Occurrence]) -> Batch {
        let most = MOST_COMBINATIONS.max(seconds.len());
        self.dropped += (firsts.len() * seconds.len()).saturating_sub(most);
        firsts
            .iter()
            .flat_map(|first| seconds.iter().map(|second| joined(first, second)))
            .take(most)
            .collect()
    }

    /// Pairs terminators with initiators, and uses those up as the context says.
    fn pair(&mut self, waiting: &mut Vec<Waiting>, terminators: &[Occurrence]) -> Batch {
        if waiting.is_empty() || terminators.is_empty() {
            return Vec::new();
        }
        match self.context {
            PatternContext::Recent => self.combined(&[waiting[0].parts.clone()], terminators),
            PatternContext::Chronicle => {
                let pairs = waiting.len().min(terminators.len());
                waiting
                    .drain(..pairs)
                    .zip(terminators)
                    .map(|(initiator, terminator)| joined(&initiator.parts, terminator))
                    .collect()
            }
            PatternContext::Continuous => self.combined(&take_each(waiting), terminators),
            PatternContext::Cumulative => {
                vec![joined(&take_as_one(waiting), &terminators.concat())]
            }
        }
    }

    /// Pairs them too, but a terminator also ends the most recent initiator's interval.
    fn close(&mut self, waiting: &mut Vec<Waiting>, terminators: &[Occurrence]) -> Batch {
        let closed = self.pair(waiting, terminators);
        if self.context == PatternContext::Recent && !terminators.is_empty() {
            waiting.clear();
        }
        closed
    }

    /// Applies one of the operators that wait from an initiator on.
    fn interval(
        &mut self,
        operator: Operator,
        waiting: &mut Vec<Waiting>,
        batches: Vec<Batch>,
    ) -> Batch {
        let mut batches = batches.into_iter();
        let initiators = batches.next().unwrap_or_default();
        let second = batches.next().unwrap_or_default();
        let third = batches.next().unwrap_or_default();

        // What must not happen also cancels the initiators of its own instant.
        if matches!(operator, Operator::Not | Operator::Plus(_)) && !second.is_empty() {
            waiting.clear();
            return Vec::new();
        }

        let found = match operator {
            Operator::Not => self.pair(waiting, &third),
            Operator::Aperiodic => self.aperiodic(waiting, &second, &third),
            Operator::AperiodicAll => self.aperiodic_all(waiting, &second, &third),
            Operator::Periodic(every) => self.periodic(waiting, every, &second),
            Operator::PeriodicAll(every) => self.periodic_all(waiting, every, &second),
            Operator::Plus(_) => self.plus(waiting),
            Operator::Seq | Operator::Or | Operator::Any(_) | Operator::Count(_) => {
                self.pair(waiting, &second)
            }
        };
        let due_at = operator.timer().map(|wait| self.at + wait);
        self.admit(waiting, initiators, due_at);
        found
    }

    /// `A` detects each event between an initiator and a terminator.
    fn aperiodic(
        &mut self,
        waiting: &mut Vec<Waiting>,
        between: &[Occurrence],
        terminators: &[Occurrence],
    ) -> Batch {
        self.close(waiting, terminators);

        // The initiators stay open, and in a chronicle the oldest answers to all.
        let open = match self.context {
            PatternContext::Chronicle => 1,
            _ => waiting.len(),
        };
        let mut found = Vec::new();
        for event in between {
            let mut initiators = waiting.iter().take(open).cloned().collect();
            found.extend(self.pair(&mut initiators, std::slice::from_ref(event)));
        }
        found
    }

    /// `A*` gathers the events after an initiator, and detects them together at the terminator.
    fn aperiodic_all(
        &mut self,
        waiting: &mut Vec<Waiting>,
        between: &[Occurrence],
        terminators: &[Occurrence],
    ) -> Batch {
        let found = self.close(waiting, terminators);

        // Cumulative initiators are joined in the end, so only the last one gathers.
        let gathering = match self.context {
            PatternContext::Cumulative => 1,
            _ => waiting.len(),
        };
        let between = between.concat();
        for initiator in waiting.iter_mut().rev().take(gathering) {
            initiator.parts.extend_from_slice(&between);
        }
        found
    }

    /// `P` detects each tick between an initiator and a terminator.
    fn periodic(
        &mut self,
        waiting: &mut Vec<Waiting>,
        every: Span,
        terminators: &[Occurrence],
    ) -> Batch {
        self.close(waiting, terminators);

        let mut found = Vec::new();
        for initiator in waiting {
            if let Some(tick) = self.take_tick(initiator, every) {
                found.push(joined(&initiator.parts, &[tick]));
            }
        }
        found
    }

    /// `P*` gathers the ticks after an initiator, and detects them together at the terminator.
    fn periodic_all(
        &mut self,
        waiting: &mut Vec<Waiting>,
        every: Span,
        terminators: &[Occurrence],
    ) -> Batch {
        let found = self.close(waiting, terminators);

        for initiator in waiting {
            if let Some(tick) = self.take_tick(initiator, every) {
                initiator.parts.push(tick);
            }
        }
        found
    }

    /// `PLUS` detects each initiator whose time has passed.
    fn plus(&self, waiting: &mut Vec<Waiting>) -> Batch {
        waiting
            .extract_if(.., |initiator| initiator.is_due(self.at))
            .map(|initiator| joined(&initiator.parts, &[Part::tick(self.at)]))
            .collect()
    }

    /// If the initiator's timer is due, gives its tick and sets the timer anew.
    fn take_tick(&mut self, initiator: &mut Waiting, every: Span) -> Option<Part> {
        if !initiator.is_due(self.at) {
            return None;
        }
        let late_ticks = (self.horizon - self.at).millis() / every.millis();
        let skipped = (late_ticks - MOST_LATE_TICKS).max(0);
        self.dropped += skipped as usize;
        initiator.due_at = Some(self.at + Span(every.millis() * (1 + skipped)));
        Some(Part::tick(self.at))
    }

    /// `COUNT` detects that so many occurrences wait, and uses them up. A flood is detected once: it
    /// goes on for as long as the count is reached again within the window.
    fn count(&mut self, count: usize, waiting: &mut Vec<Waiting>, occurrences: Batch) -> Batch {
        self.visited += 1;
        let last_burst = self.state.0.entry(self.visited).or_default();

        let mut found = Vec::new();
        for parts in occurrences {
            waiting.push(Waiting {
                parts,
                due_at: None,
            });
            if waiting.len() < count {
                continue;
            }
            let counted = take_as_one(waiting);
            if last_burst.is_empty() {
                found.push(counted);
            }
            if self.has_window {
                let parts = vec![Part::tick(self.at)];
                *last_burst = vec![Waiting {
                    parts,
                    due_at: None,
                }];
            }
        }
        found
    }

    /// `ANY` detects that `count` different operands have occurred, in any order.
    fn any(&mut self, count: usize, queues: &mut [Vec<Waiting>], batches: Vec<Batch>) -> Batch {
        let is_new: Vec<bool> = batches.iter().map(|batch| !batch.is_empty()).collect();
        if !is_new.contains(&true) {
            return Vec::new();
        }
        for (waiting, batch) in queues.iter_mut().zip(batches) {
            self.admit(waiting, batch, None);
        }

        let mut found = Vec::new();
        while let Some(chosen) = self.choose_operands(count, queues, &is_new) {
            let mut combinations = vec![Vec::new()];
            for operand in chosen {
                let taken = self.take_for_any(&mut queues[operand]);
                combinations = self.combined(&combinations, &taken);
            }
            found.extend(combinations);

            // This context uses nothing up, so another round would find the same again.
            if self.context == PatternContext::Recent {
                break;
            }
        }
        found
    }

    /// The operands that make the next detection of `ANY`, if enough of them are waiting.
    fn choose_operands(
        &self,
        count: usize,
        queues: &[Vec<Waiting>],
        is_new: &[bool],
    ) -> Option<Vec<usize>> {
        let mut chosen: Vec<usize> = (0..queues.len())
            .filter(|&operand| !queues[operand].is_empty())
            .collect();
        if chosen.len() < count {
            return None;
        }

        let first_of = |operand: usize| &queues[operand][0].parts;
        if self.context == PatternContext::Recent {
            chosen.sort_by_key(|&operand| Reverse((is_new[operand], end(first_of(operand)))));
        } else {
            chosen.sort_by_key(|&operand| start(first_of(operand)));
        }
        if self.context != PatternContext::Cumulative {
            chosen.truncate(count);
        }
        chosen.sort_unstable();
        Some(chosen)
    }

    /// What a chosen operand gives to a detection of `ANY`. Its queue is not empty.
    fn take_for_any(&self, waiting: &mut Vec<Waiting>) -> Batch {
        match self.context {
            PatternContext::Recent => vec![waiting[0].parts.clone()],
            PatternContext::Chronicle => vec![waiting.remove(0).parts],
            PatternContext::Continuous => take_each(waiting),
            PatternContext::Cumulative => vec![take_as_one(waiting)],
        }
    }
}

fn end(parts: &[Part]) -> Option<Time> {
    parts.iter().map(|part| part.at).max()
}

fn joined(first: &[Part], second: &[Part]) -> Occurrence {
    [first, second].concat()
}

fn take_each(waiting: &mut Vec<Waiting>) -> Batch {
    waiting.drain(..).map(|initiator| initiator.parts).collect()
}

fn take_as_one(waiting: &mut Vec<Waiting>) -> Occurrence {
    waiting
        .drain(..)
        .flat_map(|initiator| initiator.parts)
        .collect()
}
