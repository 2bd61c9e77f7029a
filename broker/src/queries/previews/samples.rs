//! Some records of a view's current data, for pages to show.
//!
//! The first records alone would hide a field that only a later one has, and misstate the range of
//! a number. So a later record is kept too while it is the first with a field, or has that field's
//! lowest or highest value.

use std::collections::{BTreeMap, HashMap, HashSet};

use xsieve_engine::Result;
use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, Key, StoredDocument};
use xsieve_filter::{Document, Node};
use xsieve_formats::inspect::{self, Notation};

use super::current::ScopeData;

const MOST_FIELDS: usize = 2000;
const MOST_LATER_RECORDS: usize = 500;

/// A record of a view's current data, within its event.
pub struct Sample {
    pub scope: String,
    pub key: Option<String>,
    pub doc: Document,
    pub node: Node,
}

#[derive(Clone, Copy, Default)]
pub struct SampleSize {
    /// This many records are kept whatever they hold.
    pub leading: usize,
    /// This many are looked at, those included.
    pub searched: usize,
}

#[derive(Default)]
pub struct Samples {
    pub records: Vec<Sample>,
    /// The view may have records that were not looked at, with other fields and values.
    pub is_partial: bool,
}

/// A value, and the number of the record that has it.
type Extreme = (f64, usize);

/// The records that stand for a field, by their numbers.
struct Witnesses {
    first: usize,
    lowest: Option<Extreme>,
    highest: Option<Extreme>,
}

impl Witnesses {
    /// Says whether the record is now one of them.
    fn consider(&mut self, record: usize, text: &str) -> bool {
        if let Some((value, _)) = Notation::read(text) {
            if self.lowest.is_none_or(|(lowest, _)| value < lowest) {
                self.lowest = Some((value, record));
            }
            if self.highest.is_none_or(|(highest, _)| value > highest) {
                self.highest = Some((value, record));
            }
        }
        self.records().any(|witness| witness == record)
    }

    fn records(&self) -> impl Iterator<Item = usize> {
        let extremes = self.lowest.into_iter().chain(self.highest);
        extremes.map(|(_, record)| record).chain([self.first])
    }
}

#[derive(Default)]
pub(super) struct Sampler {
    size: SampleSize,
    seen: usize,
    kept: BTreeMap<usize, Sample>,
    by_element_and_path: HashMap<(String, String), Witnesses>,
    is_full: bool,
}

impl Sampler {
    pub fn new(size: SampleSize) -> Self {
        Self {
            size,
            ..Self::default()
        }
    }

    /// How many more records it will look at.
    pub fn room(&self) -> usize {
        if self.is_full {
            return 0;
        }
        self.size.searched.saturating_sub(self.seen)
    }

    pub fn add(&mut self, view: &View, data: &ScopeData) -> Result {
        match &data.input {
            Input::Snapshot(body) => {
                for stored in StoredDocument::of_publication(view, body, data.at)? {
                    stored.visit_events(view, self.room(), |key, doc, node| {
                        self.consider(&data.scope, key, doc, node);
                    });
                }
            }
            Input::Records(records) => {
                for record in records.iter().take(self.room()) {
                    let (doc, node) = record.parse_with_fields(view)?;
                    self.consider(&data.scope, &record.key, doc, node);
                }
            }
        }
        Ok(())
    }

    fn consider(&mut self, scope: &str, key: &Key, doc: Document, node: Node) {
        if self.room() == 0 {
            return;
        }
        let number = self.seen;
        self.seen += 1;

        let is_a_witness = self.note_fields(number, &doc, node);
        if number >= self.size.leading && !is_a_witness {
            return;
        }
        let sample = Sample {
            scope: scope.into(),
            key: key.as_deref().map(Into::into),
            doc,
            node,
        };
        self.kept.insert(number, sample);

        if self.kept.len() >= self.size.leading + MOST_LATER_RECORDS {
            self.drop_the_outdone();
            self.is_full = self.kept.len() > self.size.leading + MOST_LATER_RECORDS / 2;
        }
    }

    /// Says whether the record stands for one of its fields.
    fn note_fields(&mut self, number: usize, doc: &Document, record: Node) -> bool {
        let mut is_a_witness = false;
        for value in inspect::values(doc, record) {
            let field = (doc.local_name(record).to_owned(), value.path);
            let fields = &mut self.by_element_and_path;
            if fields.len() == MOST_FIELDS && !fields.contains_key(&field) {
                continue;
            }
            let witnesses = fields.entry(field).or_insert(Witnesses {
                first: number,
                lowest: None,
                highest: None,
            });
            is_a_witness |= witnesses.consider(number, &value.text);
        }
        is_a_witness
    }

    fn drop_the_outdone(&mut self) {
        let fields = self.by_element_and_path.values();
        let witnesses: HashSet<usize> = fields.flat_map(Witnesses::records).collect();
        self.kept
            .retain(|number, _| *number < self.size.leading || witnesses.contains(number));
    }

    pub fn finish(mut self, is_cut_short: bool) -> Samples {
        self.drop_the_outdone();
        Samples {
            is_partial: is_cut_short || self.room() == 0,
            records: self.kept.into_values().collect(),
        }
    }
}
