//! The detector: a plain function of an expression, its state, and what happens at an instant.
//!
//! All that an operand detects at one instant reaches its operator as one batch. An operator deals
//! with terminators before initiators, which is what makes "later" strict.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::expression::{Expression, Operator};
use super::{Context, Signal};
use crate::{Span, Time};

/// In one operator, for one key. Beyond these the oldest give way.
pub const MOST_WAITING: usize = 1000;
pub const MOST_PARTS: usize = 1000;
const MOST_COMBINATIONS: usize = 10_000;
/// Made up for after an outage.
const MOST_LATE_TICKS: i64 = 100;

#[derive(Debug, Serialize, Deserialize)]
pub struct Origin {
    pub signal: Signal,
    pub title: String,
}

/// An event under one of the pattern's names, or without an origin a timer's tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub at: Time,
    pub origin: Option<Arc<Origin>>,
}

pub type Occurrence = Vec<Part>;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Waiting {
    parts: Occurrence,
    due_at: Option<Time>,
}

/// What waits, by the place in the expression of the operand that it came from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State(BTreeMap<usize, Vec<Waiting>>);

pub struct Detector<'p> {
    pub expression: &'p Expression,
    pub context: Context,
    pub within: Option<Span>,
}

#[derive(Default)]
pub struct Findings {
    pub detections: Vec<(Time, Occurrence)>,
    /// How much gave way to a bound.
    pub dropped: usize,
}

fn start(parts: &Occurrence) -> Time {
    parts.iter().map(|part| part.at).min().unwrap_or_default()
}

fn joined(first: &[Part], second: &[Part]) -> Occurrence {
    [first, second].concat()
}

fn gathered(waiting: &mut Vec<Waiting>) -> Occurrence {
    waiting.drain(..).flat_map(|own| own.parts).collect()
}

impl State {
    fn next_tick(&self) -> Option<Time> {
        self.0.values().flatten().filter_map(|own| own.due_at).min()
    }
}

impl Detector<'_> {
    /// When it must be looked at again, to tick or to forget. With nothing waiting, never.
    pub fn due_at(&self, state: &State) -> Option<Time> {
        let expiry = |own: &Waiting| Some(start(&own.parts) + self.within? + Span(1));
        state
            .0
            .values()
            .flatten()
            .filter_map(expiry)
            .chain(state.next_tick())
            .min()
    }

    pub fn is_idle(&self, state: &State) -> bool {
        state.0.is_empty()
    }

    /// Lets time pass until `now`, at which the `events` happen together.
    pub fn advance(&self, state: &mut State, now: Time, events: &[Part], findings: &mut Findings) {
        while let Some(at) = state.next_tick().filter(|at| *at < now) {
            self.step(state, at, now, &[], findings);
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
            state
                .0
                .values_mut()
                .for_each(|waiting| waiting.retain(|own| start(&own.parts) + within >= at));
        }
        let mut step = Step {
            state,
            context: self.context,
            at,
            horizon,
            events,
            place: 0,
            dropped: 0,
        };
        let found = step.evaluate(self.expression).1;
        findings.dropped += step.dropped;
        findings
            .detections
            .extend(found.into_iter().map(|parts| (at, parts)));
        state.0.retain(|_, waiting| !waiting.is_empty());
    }
}

struct Step<'s> {
    state: &'s mut State,
    context: Context,
    at: Time,
    horizon: Time,
    events: &'s [Part],
    place: usize,
    dropped: usize,
}

impl Step<'_> {
    /// The expression's place, and its occurrences at this instant.
    fn evaluate(&mut self, expression: &Expression) -> (usize, Vec<Occurrence>) {
        self.place += 1;
        let place = self.place;
        let mut found = match expression {
            Expression::Event(name) => self
                .events
                .iter()
                .filter(|part| part.name == *name)
                .map(|part| vec![part.clone()])
                .collect(),
            Expression::Operation(operator, operands) => {
                let (places, batches): (Vec<_>, Vec<_>) =
                    operands.iter().map(|own| self.evaluate(own)).unzip();
                let mut lists: Vec<_> = places
                    .iter()
                    .map(|own| self.state.0.remove(own).unwrap_or_default())
                    .collect();
                let found = match (*operator, &mut lists[..]) {
                    (Operator::Or, _) => batches.concat(),
                    (Operator::Any(count), lists) => self.any(count, lists, batches),
                    (_, [waiting, ..]) => self.interval(*operator, waiting, batches),
                    (_, []) => Vec::new(),
                };
                for waiting in &mut lists {
                    self.dropped += waiting
                        .drain(..waiting.len().saturating_sub(MOST_WAITING))
                        .len();
                    waiting
                        .iter_mut()
                        .for_each(|own| self.bound(&mut own.parts));
                }
                self.state.0.extend(places.into_iter().zip(lists));
                found
            }
        };
        found.iter_mut().for_each(|parts| self.bound(parts));
        (place, found)
    }

    /// The first part stays, as it says when the occurrence began.
    fn bound(&mut self, parts: &mut Occurrence) {
        if parts.len() > MOST_PARTS {
            self.dropped += parts.drain(1..=parts.len() - MOST_PARTS).len();
        }
    }

    fn admit(&self, waiting: &mut Vec<Waiting>, initiators: Vec<Occurrence>, due_at: Option<Time>) {
        for parts in initiators {
            match (self.context, waiting.last_mut()) {
                (Context::Recent, Some(last)) => *last = Waiting { parts, due_at },
                (Context::Cumulative, Some(last)) if due_at.is_some() => last.parts.extend(parts),
                _ => waiting.push(Waiting { parts, due_at }),
            }
        }
    }

    fn combined(&mut self, firsts: &[Occurrence], seconds: &[Occurrence]) -> Vec<Occurrence> {
        let most = MOST_COMBINATIONS.max(seconds.len());
        self.dropped += (firsts.len() * seconds.len()).saturating_sub(most);
        firsts
            .iter()
            .flat_map(|first| seconds.iter().map(|second| joined(first, second)))
            .take(most)
            .collect()
    }

    /// Pairs terminators with initiators, and uses those up as the context says.
    fn pair(&mut self, waiting: &mut Vec<Waiting>, terminators: &[Occurrence]) -> Vec<Occurrence> {
        match self.context {
            _ if waiting.is_empty() || terminators.is_empty() => Vec::new(),
            Context::Recent => self.combined(&[waiting[0].parts.clone()], terminators),
            Context::Chronicle => {
                let oldest = waiting.drain(..waiting.len().min(terminators.len()));
                oldest
                    .zip(terminators)
                    .map(|(first, second)| joined(&first.parts, second))
                    .collect()
            }
            Context::Continuous => self.combined(
                &waiting.drain(..).map(|own| own.parts).collect::<Vec<_>>(),
                terminators,
            ),
            Context::Cumulative => vec![joined(&gathered(waiting), &terminators.concat())],
        }
    }

    fn close(&mut self, waiting: &mut Vec<Waiting>, terminators: &[Occurrence]) -> Vec<Occurrence> {
        let closed = self.pair(waiting, terminators);
        waiting.retain(|_| self.context != Context::Recent || terminators.is_empty());
        closed
    }

    /// The operators that wait from an initiator on.
    fn interval(
        &mut self,
        operator: Operator,
        waiting: &mut Vec<Waiting>,
        mut batches: Vec<Vec<Occurrence>>,
    ) -> Vec<Occurrence> {
        batches.resize(3, Vec::new());
        let (initiators, second, third) =
            (std::mem::take(&mut batches[0]), &batches[1], &batches[2]);
        let (found, wait) = match operator {
            Operator::Not | Operator::Plus(_) if !second.is_empty() => {
                waiting.clear();
                return Vec::new();
            }
            Operator::Not => (self.pair(waiting, third), None),
            Operator::Aperiodic => {
                self.close(waiting, third);
                // They stay open, and in a chronicle the oldest answers to all.
                let open = if self.context == Context::Chronicle {
                    1
                } else {
                    waiting.len()
                };
                let alone = |each| {
                    self.pair(
                        &mut waiting.iter().take(open).cloned().collect(),
                        std::slice::from_ref(each),
                    )
                };
                (second.iter().flat_map(alone).collect(), None)
            }
            Operator::AperiodicAll => {
                let (found, between) = (self.close(waiting, third), second.concat());
                let gathering = if self.context == Context::Cumulative {
                    1
                } else {
                    waiting.len()
                };
                waiting
                    .iter_mut()
                    .rev()
                    .take(gathering)
                    .for_each(|own| own.parts.extend_from_slice(&between));
                (found, None)
            }
            Operator::Periodic(every) => {
                self.close(waiting, second);
                (
                    self.ticking(waiting, every)
                        .map(|(own, tick)| joined(&own.parts, &[tick]))
                        .collect(),
                    Some(every),
                )
            }
            Operator::PeriodicAll(every) => {
                let found = self.close(waiting, second);
                self.ticking(waiting, every)
                    .for_each(|(own, tick)| own.parts.push(tick));
                (found, Some(every))
            }
            Operator::Plus(after) => {
                let due = waiting.extract_if(.., |own| own.due_at.is_some_and(|at| at <= self.at));
                (
                    due.map(|own| joined(&own.parts, &[tick(self.at)]))
                        .collect(),
                    Some(after),
                )
            }
            Operator::Seq | Operator::Or | Operator::Any(_) => (self.pair(waiting, second), None),
        };
        self.admit(waiting, initiators, wait.map(|wait| self.at + wait));
        found
    }

    fn ticking<'w>(
        &'w mut self,
        waiting: &'w mut [Waiting],
        every: Span,
    ) -> impl Iterator<Item = (&'w mut Waiting, Part)> {
        let at = self.at;
        waiting
            .iter_mut()
            .filter(move |own| own.due_at.is_some_and(|due_at| due_at <= at))
            .map(move |own| {
                let skipped = ((self.horizon - at).0 / every.0 - MOST_LATE_TICKS).max(0);
                self.dropped += skipped as usize;
                own.due_at = Some(at + Span(every.0 * (1 + skipped)));
                (own, tick(at))
            })
    }

    fn any(
        &mut self,
        count: usize,
        lists: &mut [Vec<Waiting>],
        batches: Vec<Vec<Occurrence>>,
    ) -> Vec<Occurrence> {
        let is_new: Vec<bool> = batches.iter().map(|batch| !batch.is_empty()).collect();
        lists
            .iter_mut()
            .zip(batches)
            .for_each(|(waiting, batch)| self.admit(waiting, batch, None));
        let mut found = Vec::new();
        while is_new.contains(&true) {
            let mut chosen: Vec<usize> = (0..lists.len())
                .filter(|&own| !lists[own].is_empty())
                .collect();
            if chosen.len() < count {
                break;
            }
            if self.context == Context::Recent {
                let end = |own: usize| lists[own][0].parts.iter().map(|part| part.at).max();
                chosen.sort_by_key(|&own| std::cmp::Reverse((is_new[own], end(own))));
            } else {
                chosen.sort_by_key(|&own| start(&lists[own][0].parts));
            }
            chosen.truncate(if self.context == Context::Cumulative {
                lists.len()
            } else {
                count
            });
            chosen.sort_unstable();
            let mut combinations = vec![Vec::new()];
            for own in chosen {
                let taken = match self.context {
                    Context::Recent => vec![lists[own][0].parts.clone()],
                    Context::Chronicle => vec![lists[own].remove(0).parts],
                    Context::Continuous => lists[own].drain(..).map(|own| own.parts).collect(),
                    Context::Cumulative => vec![gathered(&mut lists[own])],
                };
                combinations = self.combined(&combinations, &taken);
            }
            found.extend(combinations);
            if self.context == Context::Recent {
                break;
            }
        }
        found
    }
}

fn tick(at: Time) -> Part {
    Part {
        name: "tick".into(),
        at,
        origin: None,
    }
}

#[cfg(test)]
mod tests;
