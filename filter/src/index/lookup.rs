//! Putting a sieve's questions to a document.
//!
//! # Invariant
//!
//! A lookup finds every target whose conditions hold at the element, and visits no sieve twice for
//! it. Its cost follows the questions asked and the targets found, not the number of subscriptions.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;

use super::bounds::{Bounds, Passed};
use super::crossing::Crossing;
use super::leads::Leads;
use super::probe::{Base, Measure, Probe};
use super::reach::{OriginNodes, Origins, climb, visit_nodes};
use super::sieve::{Answers, Gauge, GaugedBounds, Question, Scale, Sieve, Target};
use crate::cow::Table;
use crate::xml::NodeId;
use crate::xpath::eval::Evaluator;
use crate::xpath::memo::Memo;
use crate::{Document, Node, number};

/// Answers about an ancestor of more nodes than this are remembered for all the elements below it.
const LARGE: usize = 128;

/// Parsing never yields this NaN.
const UNPARSED: u64 = u64::MAX;

/// The nodes that met the equalities on the way to a sieve, innermost first.
struct KeyNodes<'k> {
    nodes: &'k [NodeId],
    /// This large ancestor alone determines them.
    large_ancestor: Option<NodeId>,
    outer: Option<&'k KeyNodes<'k>>,
}

/// The address of a question or gauge, and the large ancestor that it was put to.
type CacheKey = (usize, NodeId);

/// Lookups in one document.
pub(crate) struct Lookup<'f, 's> {
    pub(super) doc: &'s Document,
    /// The evaluator needs a memo, but computed probes never put anything in it.
    memo: Memo,
    /// Each node has the bits of its number here once that is parsed, and [`UNPARSED`] before.
    numbers: &'s mut Vec<u64>,
    anchor: NodeId,
    depth: usize,
    cached_leads: HashMap<CacheKey, Rc<Leads<'f>>>,
    cached_measures: HashMap<CacheKey, Passed>,
    pub found: &'s mut Vec<Target>,
}

impl<'f, 's> Lookup<'f, 's> {
    pub fn new(doc: &'s Document, numbers: &'s mut Vec<u64>, found: &'s mut Vec<Target>) -> Self {
        numbers.clear();
        numbers.resize(doc.slots.len(), UNPARSED);
        Self {
            doc,
            memo: Memo::default(),
            numbers,
            anchor: NodeId::ROOT,
            depth: 0,
            cached_leads: HashMap::default(),
            cached_measures: HashMap::default(),
            found,
        }
    }

    /// Adds to `found` what `sieve` holds for the element `anchor`, which is at `depth`.
    #[inline]
    pub fn at(&mut self, anchor: NodeId, depth: usize, sieve: &'f Sieve) {
        self.anchor = anchor;
        self.depth = depth;
        self.sift(sieve, None);
    }

    /// Asks each question of a sieve.
    fn sift(&mut self, sieve: &'f Sieve, keys: Option<&KeyNodes<'_>>) {
        sieve
            .questions
            .for_each(&mut |(question, answers)| match question {
                Question::Threshold(gauge) => {
                    if let Answers::Bounds {
                        least,
                        alone,
                        by_second,
                    } = answers
                    {
                        let first = self.measure(gauge.as_ref(), keys);
                        if first.reaches(*least) {
                            self.find_thresholds(first, alone, by_second, keys);
                        }
                    }
                }
                Question::Value { probe, .. }
                | Question::Text { probe, .. }
                | Question::Holds(probe) => {
                    self.follow(question, probe, answers, keys);
                }
            });
    }

    #[inline(never)]
    fn find_thresholds(
        &mut self,
        first: Passed,
        alone: &Bounds,
        by_second: &Table<GaugedBounds>,
        keys: Option<&KeyNodes<'_>>,
    ) {
        alone.find([first, Passed::ALL], self.found);
        by_second.for_each(&mut |GaugedBounds { gauge, bounds }| {
            if bounds.is_reached_by(first) {
                let second = self.measure(Some(gauge), keys);
                bounds.find([first, second], self.found);
            }
        });
    }

    /// Answers a question, and sifts the sieves that the answer leads to.
    #[inline(never)]
    fn follow(
        &mut self,
        question: &'f Question,
        probe: &Probe,
        answers: &'f Answers,
        keys: Option<&KeyNodes<'_>>,
    ) {
        let origins = self.origins(probe, keys);
        let mut fresh;
        let cached;
        let leads = if let Some(ancestor) = origins.large_ancestor {
            let key = (std::ptr::from_ref(question).addr(), ancestor);
            cached = match self.cached_leads.get(&key) {
                Some(leads) => leads.clone(),
                None => {
                    let mut leads = Leads::new();
                    self.answer(question, probe, answers, &origins, &mut leads);
                    self.cached_leads
                        .entry(key)
                        .or_insert(Rc::new(leads))
                        .clone()
                }
            };
            &*cached
        } else {
            fresh = Leads::new();
            self.answer(question, probe, answers, &origins, &mut fresh);
            &fresh
        };

        for lead in leads {
            lead.sieve.preload();
        }

        let is_equality = question.is_equality();
        for lead in leads {
            let with_this_key = KeyNodes {
                nodes: &lead.nodes,
                large_ancestor: origins.large_ancestor,
                outer: keys,
            };
            let keys = if is_equality {
                Some(&with_this_key)
            } else {
                keys
            };
            self.sift(lead.sieve, keys);
        }
    }

    /// Reads a gauge. The lack of one lets every bound pass.
    #[inline]
    fn measure(&mut self, gauge: Option<&Gauge>, keys: Option<&KeyNodes<'_>>) -> Passed {
        let Some(gauge @ Gauge { probe, scale }) = gauge else {
            return Passed::ALL;
        };
        let origins = self.origins(probe, keys);
        let address = std::ptr::from_ref(gauge).addr();
        let key = origins.large_ancestor.map(|ancestor| (address, ancestor));
        if let Some(key) = key
            && let Some(&known) = self.cached_measures.get(&key)
        {
            return known;
        }

        let passed = match *scale {
            Scale::Thresholds(measure) => self.passed_thresholds(probe, measure, &origins),
            Scale::Margins { negative } => self.passed_margins(probe, negative, &origins),
        };
        if let Some(key) = key {
            self.cached_measures.insert(key, passed);
        }
        passed
    }

    #[inline]
    fn passed_thresholds(&mut self, probe: &Probe, measure: Measure, from: &Origins<'_>) -> Passed {
        let sign = if measure.below { -1.0 } else { 1.0 };
        let mut greatest = f64::NAN;
        visit_nodes(self.doc, probe, from, &mut |node| {
            greatest = greatest.max(sign * self.number(probe, node));
        });
        Passed::up_to(measure.of(greatest))
    }

    #[inline(never)]
    fn passed_margins(&mut self, probe: &Probe, negative: bool, from: &Origins<'_>) -> Passed {
        let mut passed = Passed::NONE;
        let Some(open) = &probe.open else {
            return passed;
        };
        visit_nodes(self.doc, probe, from, &mut |node| {
            if let Ok(crossing) = Crossing::read(open, &mut self.evaluator(probe), Node::at(node)) {
                passed = passed.union(crossing.passed(negative));
            }
        });
        passed
    }

    fn evaluator<'e>(&'e mut self, probe: &'e Probe) -> Evaluator<'e, 'e> {
        Evaluator {
            doc: self.doc,
            literals: &probe.literals,
            memo: &mut self.memo,
            steps_left: u64::MAX,
        }
    }

    #[inline(always)]
    pub(super) fn number(&mut self, probe: &Probe, node: NodeId) -> f64 {
        let bits = self.numbers[node.as_usize()];
        if bits != UNPARSED && probe.computed.is_none() {
            return f64::from_bits(bits);
        }
        self.compute_number(probe, node)
    }

    fn compute_number(&mut self, probe: &Probe, node: NodeId) -> f64 {
        if let Some(expr) = &probe.computed {
            let number = self.evaluator(probe).number(expr, Node::at(node).into());
            return number.unwrap_or(f64::NAN);
        }
        let number = number::parse(&self.doc.string_value(Node::at(node)));
        self.numbers[node.as_usize()] = number.to_bits();
        number
    }

    #[inline(always)]
    pub(super) fn text<'e>(&'e mut self, probe: &'e Probe, node: NodeId) -> Cow<'e, str> {
        match self.doc.simple_value(node) {
            Some(text) if probe.computed.is_none() => Cow::Borrowed(text),
            _ => self.compute_text(probe, node),
        }
    }

    fn compute_text<'e>(&'e mut self, probe: &'e Probe, node: NodeId) -> Cow<'e, str> {
        let Some(expr) = &probe.computed else {
            return self.doc.string_value(Node::at(node));
        };
        let text = self.evaluator(probe).text(expr, Node::at(node).into());
        text.unwrap_or_default()
    }

    /// Whether the probe's expression is true at a node. Without one, the node is enough.
    #[inline]
    pub(super) fn holds(&mut self, probe: &Probe, node: NodeId) -> bool {
        let Some(expr) = &probe.computed else {
            return true;
        };
        self.evaluator(probe).boolean(expr, Node::at(node).into()) == Ok(true)
    }

    /// Finds the nodes that a probe's steps start from.
    #[inline(always)]
    fn origins<'k>(&self, probe: &Probe, keys: Option<&'k KeyNodes<'k>>) -> Origins<'k> {
        let up = match probe.place.base {
            Base::Anchor => probe.place.up,
            Base::Depth(depth) => self.depth - depth + probe.place.up,
            Base::Ancestors(_) => {
                return Origins {
                    nodes: OriginNodes::Above(self.anchor),
                    large_ancestor: None,
                };
            }
            Base::Keyed(back) => {
                let mut latest_first = std::iter::successors(keys, |key| key.outer);
                let Some(key) = latest_first.nth(back) else {
                    return Origins::NONE;
                };
                return Origins {
                    nodes: OriginNodes::Many(key.nodes),
                    large_ancestor: key.large_ancestor,
                };
            }
        };
        if up > self.depth {
            return Origins::NONE;
        }

        let node = climb(self.doc, self.anchor, up);
        let is_large_ancestor = up > 0 && self.doc.subtree_len(node) > LARGE;
        Origins {
            nodes: OriginNodes::One(node),
            large_ancestor: is_large_ancestor.then_some(node),
        }
    }
}
