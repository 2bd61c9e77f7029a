//! Putting a sieve's questions to a document.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::bounds::Bounds;
use super::probe::{Base, Position, Probe, Relation};
use super::reach::{Origins, Start, climb, descend, each};
use super::sieve::{Answers, Gate, Gauge, Keyed, Question, Sieve, Target};
use crate::cow::Table;
use crate::name::hash;
use crate::xpath::compare::number_key;
use crate::xpath::eval::Evaluator;
use crate::xpath::memo::Memo;
use crate::{Document, Node, number};

/// Answers about an ancestor of more nodes than this are remembered for all the elements below it.
const LARGE: u32 = 128;

/// The sieves that an answer leads to, each with the nodes that gave it.
type Leads<'f> = SmallVec<[(&'f Sieve, SmallVec<[u32; 2]>); 2]>;

/// The nodes that met the equalities on the way to a sieve, innermost first.
struct Met<'k> {
    nodes: &'k [u32],
    /// The large ancestor that alone determines them.
    shared: Option<u32>,
    outer: Option<&'k Met<'k>>,
}

/// Lookups in one document.
pub(crate) struct Lookup<'f, 's> {
    doc: &'s Document,
    /// For computed probes, which never remember anything.
    memo: Memo,
    /// The number at each node, once parsed; [`UNPARSED`] before.
    numbers: &'s mut Vec<u64>,
    anchor: u32,
    depth: usize,
    /// By the address of a question or gauge, and the ancestor.
    leads: HashMap<(usize, u32), Rc<Leads<'f>>>,
    measures: HashMap<(usize, u32), f64>,
    pub found: &'s mut Vec<Target>,
}

/// A NaN that parsing never yields.
const UNPARSED: u64 = u64::MAX;

impl<'f, 's> Lookup<'f, 's> {
    pub fn new(doc: &'s Document, numbers: &'s mut Vec<u64>, found: &'s mut Vec<Target>) -> Self {
        numbers.clear();
        numbers.resize(doc.slots.len(), UNPARSED);
        let (memo, leads, measures) = Default::default();
        Self {
            doc,
            memo,
            numbers,
            anchor: 0,
            depth: 0,
            leads,
            measures,
            found,
        }
    }

    /// Adds to `found` what `sieve` holds for the element `anchor`, which is at `depth`.
    #[inline]
    pub fn at(&mut self, anchor: u32, depth: usize, sieve: &'f Sieve) {
        (self.anchor, self.depth) = (anchor, depth);
        self.sift(sieve, None);
    }

    fn sift(&mut self, sieve: &'f Sieve, keyed: Option<&Met<'_>>) {
        sieve
            .0
            .for_each(&mut |(question, answers)| match (question, answers) {
                (Question::Threshold(first), Answers::Bounds { least, by_second }) => {
                    let first = self.measure(first.as_ref(), keyed);
                    if first >= *least {
                        self.thresholds(first, by_second, keyed);
                    }
                }
                (
                    Question::Value { probe, .. }
                    | Question::Text { probe, .. }
                    | Question::Holds(probe),
                    _,
                ) => {
                    self.follow(question, probe, answers, keyed);
                }
                _ => {}
            });
    }

    #[inline(never)]
    fn thresholds(
        &mut self,
        first: f64,
        by_second: &Table<(Option<Gauge>, Bounds)>,
        keyed: Option<&Met<'_>>,
    ) {
        by_second.for_each(&mut |(second, bounds)| {
            if bounds.is_reached_by(first) {
                let second = self.measure(second.as_ref(), keyed);
                bounds.find([first, second], self.found);
            }
        });
    }

    #[inline(never)]
    fn follow(
        &mut self,
        question: &'f Question,
        probe: &Probe,
        answers: &'f Answers,
        keyed: Option<&Met<'_>>,
    ) {
        let origins = self.origins(probe, keyed);
        let (mut own, remembered);
        let leads = match origins
            .shared
            .map(|ancestor| (std::ptr::from_ref(question).addr(), ancestor))
        {
            None => {
                own = Leads::new();
                self.answer(question, probe, answers, &origins, &mut own);
                &own
            }
            Some(key) => {
                remembered = self.leads.get(&key).cloned().unwrap_or_else(|| {
                    let mut leads = Leads::new();
                    self.answer(question, probe, answers, &origins, &mut leads);
                    self.leads.entry(key).or_insert(Rc::new(leads)).clone()
                });
                &*remembered
            }
        };
        let is_equality = matches!(
            question,
            Question::Value {
                relation: Relation::Equals,
                ..
            }
        );
        for (sieve, nodes) in leads {
            let inner = Met {
                nodes,
                shared: origins.shared,
                outer: keyed,
            };
            self.sift(sieve, if is_equality { Some(&inner) } else { keyed });
        }
    }

    #[inline]
    fn answer(
        &mut self,
        question: &Question,
        probe: &Probe,
        answers: &'f Answers,
        from: &Origins<'_>,
        leads: &mut Leads<'f>,
    ) {
        let doc = self.doc;
        match (question, answers) {
            (
                &Question::Value {
                    relation: Relation::Equals,
                    numeric,
                    ..
                },
                Answers::Values(table),
            ) => {
                each(doc, probe, from, &mut |node| {
                    if let Some(Keyed { gate, sieve, .. }) = self.entry(table, probe, numeric, node)
                        && gate
                            .as_ref()
                            .is_none_or(|gate| self.passes_gate(gate, node))
                    {
                        leads.push((sieve, SmallVec::from_buf_and_len([node, 0], 1)));
                    }
                });
                merge(leads);
            }
            (
                &Question::Value {
                    relation, numeric, ..
                },
                Answers::Values(table),
            ) => {
                let mut met: SmallVec<[usize; 4]> = SmallVec::new();
                each(doc, probe, from, &mut |node| {
                    met.push(
                        self.entry(table, probe, numeric, node)
                            .map_or(0, |entry| address(&entry.sieve)),
                    )
                });
                met.sort_unstable();
                met.dedup();
                if relation == Relation::Differs && met.is_empty() {
                    return;
                }
                let excluded: &[usize] = if relation == Relation::Differs && met.len() > 1 {
                    &[]
                } else {
                    &met
                };
                table.for_each(&mut |Keyed { sieve, .. }| {
                    leads.extend(
                        excluded
                            .binary_search(&address(sieve))
                            .is_err()
                            .then(|| (sieve, SmallVec::new())),
                    );
                });
            }
            (&Question::Text { position, .. }, Answers::Needles(needles)) => {
                let mut tidy_at = 256;
                let mut found = |sieve| {
                    leads.push((sieve, SmallVec::new()));
                    if leads.len() == tidy_at {
                        merge(leads);
                        tidy_at += leads.len();
                    }
                };
                each(doc, probe, from, &mut |node| {
                    let text = self.text(probe, node);
                    let text = text.as_bytes();
                    match position {
                        Position::Start => needles.prefixes(text, &mut found),
                        Position::Anywhere => {
                            (0..text.len()).for_each(|at| needles.prefixes(&text[at..], &mut found))
                        }
                        Position::End => {
                            let reversed: SmallVec<[u8; 64]> = text
                                .iter()
                                .rev()
                                .take(super::needles::MAX_NEEDLE)
                                .copied()
                                .collect();
                            needles.prefixes(&reversed, &mut found);
                        }
                    }
                });
                merge(leads);
            }
            (_, Answers::One(sieve)) => {
                let mut holds = false;
                each(doc, probe, from, &mut |node| {
                    holds = holds
                        || probe.computed.as_ref().is_none_or(|expr| {
                            self.evaluator(probe).boolean(expr, Node::at(node).into()) == Ok(true)
                        });
                });
                leads.extend(holds.then(|| (sieve, SmallVec::new())));
            }
            _ => {}
        }
    }

    #[inline]
    fn entry(
        &mut self,
        table: &'f Table<Keyed>,
        probe: &Probe,
        numeric: bool,
        node: u32,
    ) -> Option<&'f Keyed> {
        let find = |key: &[u8]| table.find(hash(key), |entry| *entry.value == *key);
        if numeric {
            return find(
                &number_key(Some(self.number(probe, node)).filter(|number| !number.is_nan())?)
                    .to_le_bytes(),
            );
        }
        find(self.text(probe, node).as_bytes())
    }

    #[inline]
    fn passes_gate(&mut self, Gate { probe, least }: &Gate, key: u32) -> bool {
        let mut passes = false;
        descend(
            self.doc,
            climb(self.doc, key, probe.place.up),
            &probe.place.steps,
            &mut |node| {
                let number = self.number(probe, node);
                passes |= number >= least[0] || -number >= least[1];
            },
        );
        passes
    }

    #[inline]
    fn measure(&mut self, gauge: Option<&Gauge>, keyed: Option<&Met<'_>>) -> f64 {
        let Some(gauge @ Gauge { probe, measure }) = gauge else {
            return f64::INFINITY;
        };
        let origins = self.origins(probe, keyed);
        let key = origins
            .shared
            .map(|ancestor| (std::ptr::from_ref(gauge).addr(), ancestor));
        if let Some(&known) = key.and_then(|key| self.measures.get(&key)) {
            return known;
        }
        let (sign, mut greatest) = (if measure.below { -1.0 } else { 1.0 }, f64::NAN);
        each(self.doc, probe, &origins, &mut |node| {
            greatest = greatest.max(sign * self.number(probe, node))
        });
        if let Some(key) = key {
            self.measures.insert(key, measure.of(greatest));
        }
        measure.of(greatest)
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
    fn number(&mut self, probe: &Probe, node: u32) -> f64 {
        match self.numbers[node as usize] {
            bits if bits != UNPARSED && probe.computed.is_none() => f64::from_bits(bits),
            _ => self.compute_number(probe, node),
        }
    }

    fn compute_number(&mut self, probe: &Probe, node: u32) -> f64 {
        if let Some(expr) = &probe.computed {
            return self
                .evaluator(probe)
                .number(expr, Node::at(node).into())
                .unwrap_or(f64::NAN);
        }
        let number = number::parse(&self.doc.string_value(Node::at(node)));
        self.numbers[node as usize] = number.to_bits();
        number
    }

    #[inline]
    fn text<'e>(&'e mut self, probe: &'e Probe, node: u32) -> Cow<'e, str> {
        match &probe.computed {
            Some(expr) => self
                .evaluator(probe)
                .text(expr, Node::at(node).into())
                .unwrap_or_default(),
            None => self.doc.string_value(Node::at(node)),
        }
    }

    #[inline]
    fn origins<'k>(&self, probe: &Probe, keyed: Option<&'k Met<'k>>) -> Origins<'k> {
        let up = match probe.place.base {
            Base::Anchor => probe.place.up,
            Base::Depth(depth) => self.depth - depth + probe.place.up,
            Base::Ancestors(_) => {
                return Origins {
                    nodes: Start::Above(self.anchor),
                    shared: None,
                };
            }
            Base::Keyed(back) => {
                let keyed = std::iter::successors(keyed, |keyed| keyed.outer).nth(back);
                return Origins {
                    nodes: Start::Many(keyed.map_or(&[], |keyed| keyed.nodes)),
                    shared: keyed.and_then(|keyed| keyed.shared),
                };
            }
        };
        if up > self.depth {
            return Origins {
                nodes: Start::Many(&[]),
                shared: None,
            };
        }
        let node = climb(self.doc, self.anchor, up);
        Origins {
            nodes: Start::One(node),
            shared: (up > 0 && self.doc.slot(node).end - node > LARGE).then_some(node),
        }
    }
}

fn address(sieve: &Sieve) -> usize {
    std::ptr::from_ref(sieve).addr()
}

/// Leaves one lead for each sieve, so that no sieve is visited twice for an element.
#[inline]
fn merge(leads: &mut Leads<'_>) {
    if leads.len() > 1 {
        leads.sort_by_key(|lead| address(lead.0));
        leads.dedup_by(|later, first| {
            let same = std::ptr::eq(later.0, first.0);
            if same {
                first.1.append(&mut later.1);
            }
            same
        });
    }
}
