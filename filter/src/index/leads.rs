//! Answering one question of a sieve: the values in a document say which sieves come next.

use smallvec::SmallVec;

use super::lookup::Lookup;
use super::needles::{MAX_NEEDLE, Needles};
use super::probe::{Position, Probe, Relation};
use super::reach::{Origins, climb, descend, visit_nodes};
use super::sieve::{Answers, Gate, KeyedSieve, Question, Sieve};
use crate::cow::Table;
use crate::name::hash;
use crate::xml::NodeId;
use crate::xpath::compare::number_key;

/// A needle can occur many times in a text, so repeats are merged once there are this many leads.
const MERGE_AT: usize = 256;

/// A sieve that an answer leads to.
pub(super) struct Lead<'f> {
    pub sieve: &'f Sieve,
    /// These nodes gave the answer. They are noted only for an equality.
    pub nodes: SmallVec<[NodeId; 2]>,
}

pub(super) type Leads<'f> = SmallVec<[Lead<'f>; 2]>;

impl<'f> Lead<'f> {
    #[inline]
    fn to(sieve: &'f Sieve) -> Self {
        Self {
            sieve,
            nodes: SmallVec::new(),
        }
    }
}

impl<'f> Lookup<'f, '_> {
    /// Fills `leads` with the sieves that the document's answer leads to, each once.
    #[inline]
    pub(super) fn answer(
        &mut self,
        question: &Question,
        probe: &Probe,
        answers: &'f Answers,
        from: &Origins<'_>,
        leads: &mut Leads<'f>,
    ) {
        match (question, answers) {
            (
                &Question::Value {
                    relation, numeric, ..
                },
                Answers::Values(table),
            ) => {
                let keys = KeyTable { table, numeric };
                if relation == Relation::Equals {
                    self.answer_equality(probe, keys, from, leads);
                } else {
                    self.answer_inequality(probe, relation, keys, from, leads);
                }
            }
            (&Question::Text { position, .. }, Answers::Needles(needles)) => {
                self.answer_text(probe, position, needles, from, leads);
            }
            (_, Answers::One(sieve)) => {
                let mut holds = false;
                visit_nodes(self.doc, probe, from, &mut |node| {
                    holds = holds || self.holds(probe, node);
                });
                if holds {
                    leads.push(Lead::to(sieve));
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn answer_equality(
        &mut self,
        probe: &Probe,
        keys: KeyTable<'f>,
        from: &Origins<'_>,
        leads: &mut Leads<'f>,
    ) {
        // Below the anchor there are usually many values, which will read most of a small table.
        if probe.place.steps.len() > 1 {
            keys.table
                .preload(|entry| entry.key.spilled() ^ entry.gate.is_some());
        }
        visit_nodes(self.doc, probe, from, &mut |node| {
            let Some(entry) = self.entry(keys, probe, node) else {
                return;
            };
            if let Some(gate) = &entry.gate
                && !self.passes_gate(gate, node)
            {
                return;
            }
            let nodes = SmallVec::from_buf_and_len([node; 2], 1);
            leads.push(Lead {
                sieve: &entry.sieve,
                nodes,
            });
        });
        merge(leads);
    }

    /// Every key leads on, except those that the document's values rule out.
    #[inline]
    fn answer_inequality(
        &mut self,
        probe: &Probe,
        relation: Relation,
        keys: KeyTable<'f>,
        from: &Origins<'_>,
        leads: &mut Leads<'f>,
    ) {
        // A value is noted as the address of its key's sieve, or as 0 if it is no key.
        let mut values: SmallVec<[usize; 4]> = SmallVec::new();
        visit_nodes(self.doc, probe, from, &mut |node| {
            let entry = self.entry(keys, probe, node);
            values.push(entry.map_or(0, |entry| address(&entry.sieve)));
        });
        values.sort_unstable();
        values.dedup();

        let ruled_out: &[usize] = match (relation, values.len()) {
            // Without a value, nothing differs from a key.
            (Relation::Differs, 0) => return,
            // Of two different values, one differs from any key.
            (Relation::Differs, 2..) => &[],
            _ => &values,
        };
        keys.table.for_each(&mut |entry| {
            if ruled_out.binary_search(&address(&entry.sieve)).is_err() {
                leads.push(Lead::to(&entry.sieve));
            }
        });
    }

    #[inline]
    fn answer_text(
        &mut self,
        probe: &Probe,
        position: Position,
        needles: &'f Needles,
        from: &Origins<'_>,
        leads: &mut Leads<'f>,
    ) {
        let mut merge_at = MERGE_AT;
        let mut found = |sieve| {
            leads.push(Lead::to(sieve));
            if leads.len() == merge_at {
                merge(leads);
                merge_at += leads.len();
            }
        };

        visit_nodes(self.doc, probe, from, &mut |node| {
            let text = self.text(probe, node);
            let text = text.as_bytes();
            match position {
                Position::Start => needles.prefixes(text, &mut found),
                Position::Anywhere => needles.substrings(text, &mut found),
                Position::End => {
                    let end = text.iter().rev().take(MAX_NEEDLE);
                    let reversed: SmallVec<[u8; 64]> = end.copied().collect();
                    needles.prefixes(&reversed, &mut found);
                }
            }
        });
        merge(leads);
    }

    /// Finds the entry whose key is the probe's value at `node`.
    #[inline(always)]
    fn entry(&mut self, keys: KeyTable<'f>, probe: &Probe, node: NodeId) -> Option<&'f KeyedSieve> {
        let find = |key: &[u8]| keys.table.find(hash(key), |entry| *entry.key == *key);
        if !keys.numeric {
            return find(self.text(probe, node).as_bytes());
        }

        let number = self.number(probe, node);
        if number.is_nan() {
            return None;
        }
        find(&number_key(number).to_le_bytes())
    }

    #[inline]
    fn passes_gate(&mut self, gate: &Gate, key: NodeId) -> bool {
        let probe = &gate.probe;
        let origin = climb(self.doc, key, probe.place.up);
        let mut passes = false;
        descend(self.doc, origin, &probe.place.steps, &mut |node| {
            let number = self.number(probe, node);
            passes |= number >= gate.least || -number >= gate.least_negated;
        });
        passes
    }
}

/// The keys of one question, and whether they are numbers or text.
#[derive(Clone, Copy)]
struct KeyTable<'f> {
    table: &'f Table<KeyedSieve>,
    numeric: bool,
}

fn address(sieve: &Sieve) -> usize {
    std::ptr::from_ref(sieve).addr()
}

/// Leaves one lead for each sieve, so that no sieve is visited twice for an element.
#[inline]
fn merge(leads: &mut Leads<'_>) {
    if leads.len() > 1 {
        leads.sort_by_key(|lead| address(lead.sieve));
        leads.dedup_by(|later, first| {
            let same = std::ptr::eq(later.sieve, first.sieve);
            if same {
                first.nodes.append(&mut later.nodes);
            }
            same
        });
    }
}
