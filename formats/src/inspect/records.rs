//! Guessing `split` and `key`: the outermost elements that repeat and carry much, and what tells
//! them apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::Mode;
use serde::Serialize;
use xsieve_filter::{Document, Node, XPath};

use super::fields;

const DEEPEST: usize = 8;
const RECORDS_TRIED: usize = 500;
/// Sections that describe the document around them.
const HEADERS: [&str; 5] = ["head", "header", "meta", "metadata", "system"];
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

#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub split: String,
    /// A log's lines need none.
    pub key: Option<String>,
    pub mode: Mode,
    pub recipe: Option<&'static str>,
    pub records: usize,
    /// No two of the records have the same key.
    pub is_unique: bool,
    /// The first few keys.
    pub keys: Vec<String>,
}

impl Proposal {
    /// `None` if it finds no record.
    pub(super) fn tried(
        docs: &[Document],
        split: &str,
        key: Option<&str>,
        mode: Mode,
    ) -> Option<Self> {
        let (xpath, mut keys) = (XPath::new(key.unwrap_or("''")).ok()?, Vec::new());
        for (doc, records) in super::records_in(docs, split)? {
            let mut key = xpath.on(doc);
            keys.extend(
                records
                    .into_iter()
                    .map(|record| key.string(record).ok())
                    .collect::<Option<Vec<_>>>()?,
            );
        }
        let (records, is_unique) = (
            keys.len(),
            mode == Mode::Stream || keys.iter().collect::<HashSet<_>>().len() == keys.len(),
        );
        keys.truncate(if key.is_some() { 5 } else { 0 });
        (records > 0).then(|| Self {
            split: split.into(),
            key: key.map(Into::into),
            mode,
            recipe: None,
            records,
            is_unique,
            keys,
        })
    }
}

#[derive(Default)]
struct Candidate<'d> {
    elements: Vec<(&'d Document, Node)>,
    /// The elements and attributes in them.
    weight: usize,
}

fn gather<'d>(
    doc: &'d Document,
    element: Node,
    path: &str,
    depth: usize,
    found: &mut BTreeMap<String, Candidate<'d>>,
) -> usize {
    let path = format!("{path}/{}", doc.local_name(element));
    let inner = doc.elements_in(element).map(|child| {
        if depth < DEEPEST {
            gather(doc, child, &path, depth + 1, found)
        } else {
            1
        }
    });
    let weight = 1 + inner.sum::<usize>() + doc.attributes_of(element).count();
    let candidate = found.entry(path).or_default();
    candidate.elements.push((doc, element));
    candidate.weight += weight;
    weight
}

/// How surely a field's name says that it identifies; 0 if it does not.
fn identifying(label: &str) -> usize {
    let label = label.to_lowercase();
    let rank = IDENTIFYING.iter().position(|word| label.ends_with(word));
    rank.map_or(0, |rank| {
        2 * (IDENTIFYING.len() - rank) + if label == IDENTIFYING[rank] { 30 } else { 0 }
            - 2 * usize::from(label.contains(' '))
    })
}

/// The best key, and how good it is from 0 to 1.
fn best_key(records: &[(&Document, Node)]) -> Option<(String, f64)> {
    let records = &records[..records.len().min(RECORDS_TRIED)];
    let mut columns: HashMap<String, (usize, Vec<String>)> = HashMap::new();
    for (row, &(doc, record)) in records.iter().enumerate() {
        let own = fields::values(doc, record)
            .into_iter()
            .map(|value| (value.path, identifying(&value.label), value.text));
        let above = doc
            .parent(record)
            .into_iter()
            .flat_map(|parent| fields::simple_parts(doc, parent).take(32));
        let above = above.map(|(step, node)| {
            (
                format!("../{step}"),
                identifying(doc.local_name(node)).min(1),
                doc.string_value(node).into_owned(),
            )
        });
        for (path, rank, text) in own
            .chain(above)
            .filter(|(_, rank, text)| *rank > 0 && !text.trim().is_empty())
        {
            let values = &mut columns.entry(path).or_insert((rank, Vec::new())).1;
            values.extend((values.len() == row).then_some(text));
        }
    }
    let mut columns: Vec<_> = columns
        .into_iter()
        .filter(|column| column.1.1.len() == records.len())
        .collect();
    columns.sort_by(|a, b| (b.1.0, a.0.len(), &a.0).cmp(&(a.1.0, b.0.len(), &b.0)));
    columns.truncate(16);
    let distinct = |a: &[String], b: &[String]| a.iter().zip(b).collect::<HashSet<_>>().len();
    let own = || columns.iter().filter(|column| !column.0.starts_with(".."));
    if let Some((path, _)) =
        own().find(|(_, (_, values))| distinct(values, values) == records.len())
    {
        return Some((path.clone(), 1.0));
    }
    // Of equals, the first.
    let pairs = own().flat_map(|a| {
        columns
            .iter()
            .map(move |b| (a, b, distinct(&a.1.1, &b.1.1)))
    });
    let Some((a, b, count)) = pairs.min_by_key(|pair| Reverse(pair.2)) else {
        return any_unique_field(records);
    };
    let (a, b) = if b.0.starts_with("..") {
        (b, a)
    } else {
        (a, b)
    };
    let key = if a.0 == b.0 {
        a.0.clone()
    } else {
        format!("concat({}, '/', {})", a.0, b.0)
    };
    let quality = 0.4 + 0.5 * count as f64 / records.len() as f64;
    any_unique_field(records)
        .filter(|_| count < records.len())
        .or(Some((key, quality)))
}

/// Adds the elements that one name gathers from several parents, and the children of one parent
/// that share an `ID`.
fn add_wildcards(found: &mut BTreeMap<String, Candidate<'_>>) {
    let mut merged: BTreeMap<String, (usize, Candidate<'_>)> = BTreeMap::new();
    for (path, own) in found.iter() {
        let Some((parent, name)) = path.rsplit_once('/') else {
            continue;
        };
        let (doc, first) = own.elements[0];
        let has_id = doc
            .elements_in(first)
            .any(|child| doc.local_name(child).eq_ignore_ascii_case("id"));
        let cousins = parent
            .rsplit_once('/')
            .filter(|parts| !parts.0.is_empty())
            .map(|parts| format!("{}/*/{name}", parts.0));
        let above = path.match_indices('/').skip(1).map(|(at, _)| &path[..at]);
        let at_any_depth = above
            .filter(|above| {
                found.contains_key(&format!("{above}/{name}"))
                    && !parent.split('/').any(|own| own == name)
            })
            .map(|above| format!("{above}//{name}"));
        for wildcard in cousins
            .into_iter()
            .chain(at_any_depth)
            .chain((has_id && own.elements.len() < 20).then(|| format!("{parent}/*")))
        {
            let (paths, all) = merged.entry(wildcard).or_default();
            all.elements.extend(&own.elements);
            (*paths, all.weight) = (*paths + 1, all.weight + own.weight);
        }
    }
    found.extend(
        merged
            .into_iter()
            .filter(|own| own.1.0 > 1)
            .map(|(path, (_, all))| (path, all)),
    );
}

/// Where no name says so, as in many a table: the first field of words that tells all the records
/// apart.
fn any_unique_field(records: &[(&Document, Node)]) -> Option<(String, f64)> {
    let parts =
        |&(doc, record): &(&Document, Node)| fields::values(doc, record).into_iter().take(12);
    let mut columns: HashMap<String, HashSet<String>> = HashMap::new();
    for value in records
        .iter()
        .flat_map(parts)
        .filter(|value| value.text.contains(char::is_alphabetic) && value.text.len() < 100)
    {
        columns.entry(value.path).or_default().insert(value.text);
    }
    let is_unique = |path: &String| {
        columns
            .get(path)
            .is_some_and(|values| values.len() == records.len())
    };
    parts(records.get(1)?)
        .map(|value| value.path)
        .find(is_unique)
        .map(|path| (path, 0.55))
}

/// A few ways to divide the documents into records, the likeliest first.
pub(super) fn propose(docs: &[Document]) -> Vec<Proposal> {
    let mut candidates = BTreeMap::new();
    let total: usize = docs
        .iter()
        .map(|doc| gather(doc, doc.root_element(), "", 0, &mut candidates))
        .sum();
    add_wildcards(&mut candidates);
    let mut keyed = Vec::new();
    for (split, Candidate { elements, weight }) in candidates
        .iter()
        .filter(|(_, own)| own.weight >= 2 * own.elements.len() && own.weight * 50 >= total)
    {
        let Some((key, quality)) = best_key(elements) else {
            continue;
        };
        let (share, size) = (
            *weight as f64 / total as f64,
            *weight as f64 / elements.len() as f64,
        );
        // Name/value pairs repeat most of all, but they are the fields of the record around them.
        let (doc, first) = elements[0];
        let is_pair = fields::simple_parts(doc, first).any(|(step, _)| {
            ["@val", "@value", "@n"].contains(&step.to_lowercase().as_str())
                || step == "value" && size < 5.0
        });
        let is_header =
            elements.len() == 1 && HEADERS.contains(&doc.local_name(first).to_lowercase().as_str());
        let is_part = is_pair || is_header && doc.parent(first) == Some(doc.root_element());
        let repeats = match elements.len() {
            _ if is_part => 0.1,
            // An envelope, whose key names the message and not what is in it.
            1 if doc.elements_in(first).count() == 1 => 0.1,
            1 if key.contains('/') => 0.25,
            1 => 0.5,
            2 => 0.8,
            _ => 1.0,
        };
        keyed.push((
            share.powf(0.6) * quality * repeats * (size / 4.0).min(1.0),
            split,
            key,
            *weight,
            if is_part { 0 } else { elements.len() },
        ));
    }
    // What is little more than other records, or takes its name from one of them, is only their
    // container.
    let mut scored: Vec<_> = keyed
        .iter()
        .map(|(score, split, key, weight, count)| {
            let mut inner = keyed.iter().filter(|own| {
                (own.4 > *count || (own.4, *count) == (1, 1) && !own.2.contains('/'))
                    && own.1.starts_with(&format!("{split}/"))
            });
            let is_container = inner.any(|own| {
                let lends_key = key
                    .strip_suffix(&own.2)
                    .is_some_and(|path| format!("{split}/{path}") == format!("{}/", own.1));
                10 * own.3 >= 7 * weight || lends_key && 3 * own.3 >= *weight
            });
            (
                if is_container { 0.3 * score } else { *score },
                *split,
                key.clone(),
            )
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
        .into_iter()
        .filter_map(|(_, split, key)| Proposal::tried(docs, split, Some(&key), Mode::Snapshot))
        .take(4)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_records_are_the_hosts_and_not_their_metrics() {
        let host = |name| {
            format!(
                "<HOST NAME='{name}' TN='1'>{}</HOST>",
                (0..9)
                    .map(|n| format!("<M NAME='m{n}' VAL='1'/>"))
                    .collect::<String>()
            )
        };
        let cluster = |name| format!("<C NAME='{name}'>{}{}</C>", host("a"), host("b"));
        let best = |xml: String| propose(&[Document::parse(xml).unwrap()]).remove(0);
        let one = best(format!("<G>{}</G>", cluster("x")));
        assert_eq!(
            (one.split.as_str(), one.key.as_deref().unwrap(), one.records),
            ("/G/C/HOST", "@NAME", 2)
        );
        assert_eq!(
            best(format!("<G>{}{}</G>", cluster("x"), cluster("y"))).keys,
            ["x/a", "x/b", "y/a", "y/b"]
        );
    }
}
