//! Picking one page of records from tables that come in any order.

use std::collections::HashSet;

use xsieve_engine::{Mode, Result, Time, require};

use super::order::{Order, Position, Rank};
use super::table::{Row, Table};
use super::{RecordField, RecordInfo, RecordList, RecordQuery, RecordValue};
use crate::base::page::Paging;

const MOST_FIELDS: usize = 1500;
const MOST_CHOSEN_FIELDS: usize = 100;
const MOST_WORDS: usize = 20;
/// A page of very large records ends early.
const MOST_PAGE_BYTES: usize = 16 << 20;
const TOO_MANY_FIELDS: &str = "the records have too many different fields, so some are left out";

/// What all the records of a table have in common.
#[derive(Clone)]
pub(super) struct Provenance {
    pub scope: String,
    pub published_at: Time,
    pub is_stale: bool,
    /// This is 0 outside a stream.
    pub publication: i64,
}

pub(super) struct Selection {
    query: RecordQuery,
    mode: Mode,
    order: Order,
    limit: usize,
    /// They are in lower case.
    words: Vec<String>,
    after: Option<Position<'static>>,
    /// The first record that is known to belong to a later page.
    before: Option<Position<'static>>,
    /// The page so far, in order.
    picked: Vec<Picked>,
    total: u64,
    fields: Vec<RecordField>,
    known_paths: HashSet<String>,
    pub warnings: Vec<String>,
}

struct Picked {
    position: Position<'static>,
    record: RecordInfo,
    bytes: usize,
}

impl Selection {
    pub fn new(query: &RecordQuery, paging: &Paging, mode: Mode) -> Result<Self> {
        let search = paging.search.as_deref().unwrap_or_default().to_lowercase();
        let words: Vec<String> = search.split_whitespace().map(Into::into).collect();
        require(
            words.len() <= MOST_WORDS,
            format!("search for at most {MOST_WORDS} words"),
        )?;
        require(
            query.fields.len() <= MOST_CHOSEN_FIELDS,
            format!("choose at most {MOST_CHOSEN_FIELDS} fields"),
        )?;

        let mut query = query.clone();
        query.sort.take_if(|sort| sort.is_empty());
        Ok(Self {
            order: Order {
                is_descending: query.descending,
            },
            query,
            mode,
            limit: paging.limit(),
            words,
            after: paging.cursor()?,
            before: None,
            picked: Vec::new(),
            total: 0,
            fields: Vec::new(),
            known_paths: HashSet::new(),
            warnings: Vec::new(),
        })
    }

    pub fn add(&mut self, provenance: &Provenance, table: &Table) {
        self.note_fields(table);
        if table.lacks_fields && !self.warnings.iter().any(|known| known == TOO_MANY_FIELDS) {
            self.warnings.push(TOO_MANY_FIELDS.into());
        }
        let sorted_fields = fields_among(table, self.query.sort.as_slice());

        let mut candidates = Vec::new();
        for row in &table.rows {
            if !self.finds(provenance, table, row) {
                continue;
            }
            self.total += 1;
            let position = Position {
                rank: self.rank(provenance, table, row, &sorted_fields),
                scope: provenance.scope.as_str().into(),
                key: row.key.as_deref().map(Into::into),
                publication: provenance.publication,
                repeat: row.repeat,
            };
            if self.may_be_on_page(&position) {
                candidates.push((position, row));
            }
        }

        // One more than a page shows whether another follows.
        if candidates.len() > self.limit {
            let order = self.order;
            candidates.select_nth_unstable_by(self.limit, |a, b| order.compare(&a.0, &b.0));
            candidates.truncate(self.limit + 1);
        }
        if !candidates.is_empty() {
            candidates.sort_unstable_by(|a, b| self.order.compare(&a.0, &b.0));
            self.pick(provenance, table, candidates);
        }
    }

    fn note_fields(&mut self, table: &Table) {
        for field in &table.fields {
            if self.known_paths.contains(&field.path) {
                continue;
            }
            if self.fields.len() == MOST_FIELDS {
                return;
            }
            self.known_paths.insert(field.path.clone());
            self.fields.push(field.clone());
        }
    }

    fn finds(&self, provenance: &Provenance, table: &Table, row: &Row) -> bool {
        if self.query.key.is_some() && self.query.key.as_deref() != row.key.as_deref() {
            return false;
        }
        if self.words.is_empty() {
            return true;
        }
        let key = row.key.as_deref().unwrap_or_default();
        let text = [&provenance.scope, key, table.text_of(row)].join("\n");
        let text = text.to_lowercase();
        self.words.iter().all(|word| text.contains(word))
    }

    fn rank<'t>(
        &self,
        provenance: &Provenance,
        table: &'t Table,
        row: &Row,
        sorted_fields: &[bool],
    ) -> Rank<'t> {
        if self.query.sort.is_some() {
            let first = table.values(row).find(|&(field, _)| sorted_fields[field]);
            return first.map_or(Rank::Missing, |(_, value)| Rank::of_value(value));
        }
        match self.mode {
            // The newest come first.
            Mode::Stream => Rank::of_number(-provenance.published_at.seconds()),
            Mode::Snapshot | Mode::Update => Rank::Missing,
        }
    }

    fn may_be_on_page(&self, position: &Position<'_>) -> bool {
        let compared_with = |other| self.order.compare(position, other);
        let is_on_earlier_page = self
            .after
            .as_ref()
            .is_some_and(|after| compared_with(after).is_le());
        let is_on_later_page = self
            .before
            .as_ref()
            .is_some_and(|before| compared_with(before).is_ge());
        !is_on_earlier_page && !is_on_later_page
    }

    /// The rows come in order.
    fn pick(&mut self, provenance: &Provenance, table: &Table, rows: Vec<(Position<'_>, &Row)>) {
        let chosen_fields = fields_among(table, &self.query.fields);
        let is_chosen = |field: usize| self.query.fields.is_empty() || chosen_fields[field];

        let mut all_bytes = 0;
        for (position, row) in rows {
            // One row beyond a full page shows where the next page starts.
            let is_last = all_bytes > MOST_PAGE_BYTES;
            let mut values = Vec::new();
            let mut bytes = 0;
            for (field, value) in table.values(row).filter(|&(field, _)| is_chosen(field)) {
                let field = table.fields[field].clone();
                bytes += size_of::<RecordValue>() + field.name.len() + field.path.len();
                bytes += value.len();
                values.push(RecordValue {
                    field,
                    value: value.into(),
                });
            }
            let record = RecordInfo {
                scope: provenance.scope.clone(),
                key: row.key.as_deref().map(Into::into),
                at: row.at.unwrap_or(provenance.published_at),
                stale: provenance.is_stale,
                values,
            };
            self.picked.push(Picked {
                position: position.into_owned(),
                record,
                bytes,
            });
            all_bytes += bytes;
            if is_last {
                break;
            }
        }
        self.cut_to_page();
    }

    fn cut_to_page(&mut self) {
        let order = self.order;
        self.picked
            .sort_by(|a, b| order.compare(&a.position, &b.position));

        let mut length = 0;
        let mut bytes = 0;
        for picked in self.picked.iter().take(self.limit) {
            length += 1;
            bytes += picked.bytes;
            if bytes > MOST_PAGE_BYTES {
                break;
            }
        }
        if let Some(first_left_out) = self.picked.drain(length..).next() {
            self.before = Some(first_left_out.position);
        }
    }

    pub fn finish(mut self) -> RecordList {
        let knows_all_fields = !self.fields.is_empty() && self.fields.len() < MOST_FIELDS;
        for name in self.query.sort.iter().chain(&self.query.fields) {
            if knows_all_fields && !self.fields.iter().any(|field| field.is_called(name)) {
                self.warnings
                    .push(format!("no record has a field {name:?}"));
            }
        }

        let mut next = None;
        if self.before.is_some() {
            next = self.picked.last().map(|last| last.position.to_string());
        }
        RecordList {
            items: self
                .picked
                .into_iter()
                .map(|picked| picked.record)
                .collect(),
            next,
            total: self.total,
            fields: self.fields,
            warnings: self.warnings,
        }
    }
}

/// Says of each of a table's fields whether it has one of these names or paths.
fn fields_among(table: &Table, names: &[String]) -> Vec<bool> {
    let is_named = |field: &RecordField| names.iter().any(|name| field.is_called(name));
    table.fields.iter().map(is_named).collect()
}
