//! Guessing `key`: the field, or the pair of fields, that tells some records apart.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use xsieve_filter::{Document, Node};

use super::values::{simple_parts, values};

const RECORDS_TRIED: usize = 500;
const PARENT_PARTS_TRIED: usize = 32;
const KEY_FIELDS_TRIED: usize = 16;
const PLAIN_FIELDS_TRIED: usize = 12;
const TOO_LONG_FOR_A_KEY: usize = 100;
/// Words that end the name of an identifying field, the surest first.
const IDENTIFYING: [&str; 15] = [
    "recordid",
    "uuid",
    "guid",
    "primary_key",
    "globaljobid",
    "identifier",
    "name",
    "id",
    "number",
    "key",
    "host",
    "serial",
    "sensor",
    "path",
    "addr",
];

/// These end in "id" by chance.
const PLAIN_WORDS: [&str; 10] = [
    "grid", "paid", "raid", "valid", "void", "hybrid", "rapid", "solid", "fluid", "liquid",
];

pub(super) struct KeyGuess {
    pub expression: String,
    /// It runs from 0 to 1.
    pub quality: f64,
}

/// A field whose name says that it identifies.
struct KeyField {
    path: String,
    rank: usize,
    /// It has one value for each record, up to the first record that lacks the field.
    values: Vec<String>,
}

impl KeyField {
    fn is_the_parents(&self) -> bool {
        self.path.starts_with("..")
    }

    /// How many records the two fields tell apart together.
    fn distinct_with(&self, other: &Self) -> usize {
        let pairs: HashSet<_> = self.values.iter().zip(&other.values).collect();
        pairs.len()
    }
}

struct KeyPair<'f> {
    main: &'f KeyField,
    other: &'f KeyField,
    distinct: usize,
}

impl KeyPair<'_> {
    fn expression(&self) -> String {
        let main = &self.main.path;
        let other = &self.other.path;
        if main == other {
            main.clone()
        } else if self.other.is_the_parents() {
            format!("concat({other}, '/', {main})")
        } else {
            format!("concat({main}, '/', {other})")
        }
    }
}

pub(super) fn best_key(records: &[(&Document, Node)]) -> Option<KeyGuess> {
    let records = &records[..records.len().min(RECORDS_TRIED)];
    let fields = key_fields(records);

    for field in &fields {
        if !field.is_the_parents() && field.distinct_with(field) == records.len() {
            return Some(KeyGuess {
                expression: field.path.clone(),
                quality: 1.0,
            });
        }
    }

    let Some(pair) = best_pair(&fields) else {
        return any_unique_field(records);
    };
    if pair.distinct < records.len()
        && let Some(guess) = any_unique_field(records)
    {
        return Some(guess);
    }
    Some(KeyGuess {
        expression: pair.expression(),
        quality: 0.4 + 0.5 * pair.distinct as f64 / records.len() as f64,
    })
}

/// Says how surely a field's name says that it identifies, or 0 if it does not.
pub(super) fn rank_of(label: &str) -> usize {
    let label = label.to_lowercase();
    if PLAIN_WORDS.iter().any(|word| label.ends_with(word)) {
        return 0;
    }
    let Some(index) = IDENTIFYING.iter().position(|word| label.ends_with(word)) else {
        return 0;
    };

    let mut rank = 2 * (IDENTIFYING.len() - index);
    if label == IDENTIFYING[index] {
        rank += 30;
    }
    // A label of several words belongs to something inside the record.
    if label.contains(' ') {
        rank -= 2;
    }
    // Even there, `name` says more than `nodeName`.
    if label.ends_with(&format!(" {}", IDENTIFYING[index])) {
        rank += 1;
    }
    rank
}

/// Gives the identifying fields that every record has, or its parent has, the likeliest first.
fn key_fields(records: &[(&Document, Node)]) -> Vec<KeyField> {
    let mut fields: HashMap<String, KeyField> = HashMap::new();
    for (index, &(doc, record)) in records.iter().enumerate() {
        let mut note = |path: String, rank: usize, text: String| {
            if rank == 0 || text.trim().is_empty() {
                return;
            }
            let field = fields.entry(path).or_insert_with_key(|path| KeyField {
                path: path.clone(),
                rank,
                values: Vec::new(),
            });
            if field.values.len() == index {
                field.values.push(text);
            }
        };

        for value in values(doc, record) {
            note(value.path, rank_of(&value.label), value.text);
        }
        let Some(parent) = doc.parent(record) else {
            continue;
        };
        for part in simple_parts(doc, parent).take(PARENT_PARTS_TRIED) {
            // BIND's statistics tell their lists of counters apart by a type.
            let name = doc.local_name(part.node);
            let rank = usize::from(name == "type" || rank_of(name) > 0);
            let text = doc.string_value(part.node).into_owned();
            note(format!("../{}", part.step), rank, text);
        }
    }

    let mut fields = Vec::from_iter(fields.into_values());
    fields.retain(|field| field.values.len() == records.len());
    fields.sort_by(|a, b| {
        let by_rank = Reverse(a.rank).cmp(&Reverse(b.rank));
        let by_length = a.path.len().cmp(&b.path.len());
        by_rank.then(by_length).then(a.path.cmp(&b.path))
    });
    fields.truncate(KEY_FIELDS_TRIED);
    fields
}

/// Of pairs that are equally good, the first wins.
fn best_pair(fields: &[KeyField]) -> Option<KeyPair<'_>> {
    let mut best: Option<KeyPair<'_>> = None;
    for main in fields.iter().filter(|field| !field.is_the_parents()) {
        for other in fields {
            let distinct = main.distinct_with(other);
            if best.as_ref().is_none_or(|best| distinct > best.distinct) {
                best = Some(KeyPair {
                    main,
                    other,
                    distinct,
                });
            }
        }
    }
    best
}

/// In many a table no name says that it identifies. There the key is the first field of words that
/// tells all the records apart.
fn any_unique_field(records: &[(&Document, Node)]) -> Option<KeyGuess> {
    let first_values = |doc, record| values(doc, record).into_iter().take(PLAIN_FIELDS_TRIED);

    let mut texts_by_path: HashMap<String, HashSet<String>> = HashMap::new();
    for &(doc, record) in records {
        for value in first_values(doc, record) {
            if value.text.contains(char::is_alphabetic) && value.text.len() < TOO_LONG_FOR_A_KEY {
                let texts = texts_by_path.entry(value.path).or_default();
                texts.insert(value.text);
            }
        }
    }

    // With a single record any field would do, so there must be a second.
    let &(doc, record) = records.get(1)?;
    let unique = first_values(doc, record).find(|value| {
        let texts = texts_by_path.get(&value.path);
        texts.is_some_and(|texts| texts.len() == records.len())
    })?;
    Some(KeyGuess {
        expression: unique.path,
        quality: 0.55,
    })
}
