//! Guessing `split` and `key`: the outermost elements that repeat and carry much, and what tells them apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use xsieve_filter::{Document, Node, XPath};

use super::fields;

const DEEPEST: usize = 8;
const RECORDS_TRIED: usize = 500;
/// Words that end the name of an identifying field, the surest first.
const IDENTIFYING: [&str; 14] = [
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
    pub key: String,
    pub records: usize,
    /// No two of the records have the same key.
    pub is_unique: bool,
    /// The first few keys.
    pub keys: Vec<String>,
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
    let inner = doc
        .elements_in(element)
        .map(|child| if depth < DEEPEST { gather(doc, child, &path, depth + 1, found) } else { 1 });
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
        let own =
            fields::values(doc, record).into_iter().map(|value| (value.path, identifying(&value.label), value.text));
        let above = doc.parent(record).into_iter().flat_map(|parent| fields::simple_parts(doc, parent).take(32));
        let above = above.map(|(step, node)| {
            (format!("../{step}"), identifying(doc.local_name(node)).min(1), doc.string_value(node).into_owned())
        });
        for (path, rank, text) in own.chain(above).filter(|(_, rank, text)| *rank > 0 && !text.trim().is_empty()) {
            let values = &mut columns.entry(path).or_insert((rank, Vec::new())).1;
            values.extend((values.len() == row).then_some(text));
        }
    }
    let mut columns: Vec<_> = columns.into_iter().filter(|column| column.1.1.len() == records.len()).collect();
    columns.sort_by(|a, b| (b.1.0, a.0.len(), &a.0).cmp(&(a.1.0, b.0.len(), &b.0)));
    columns.truncate(16);
    let is_unique = |a: &[String], b: &[String]| a.iter().zip(b).collect::<HashSet<_>>().len() == records.len();
    let own = || columns.iter().filter(|column| !column.0.starts_with(".."));
    if let Some((path, _)) = own().find(|(_, (_, values))| is_unique(values, values)) {
        return Some((path.clone(), 1.0));
    }
    let pair = own().flat_map(|a| columns.iter().map(move |b| (a, b))).find(|(a, b)| is_unique(&a.1.1, &b.1.1));
    let joined = pair
        .map(|(a, b)| if b.0.starts_with("..") { (b, a) } else { (a, b) })
        .map(|(a, b)| (format!("concat({}, '/', {})", a.0, b.0), 0.9));
    joined.or_else(|| own().next().map(|column| (column.0.clone(), 0.5)))
}

/// A few ways to divide the documents into records, the likeliest first.
pub fn propose(docs: &[Document]) -> Vec<Proposal> {
    let mut candidates = BTreeMap::new();
    let total: usize = docs.iter().map(|doc| gather(doc, doc.root_element(), "", 0, &mut candidates)).sum();
    let mut scored = Vec::new();
    for (split, Candidate { elements, weight }) in
        candidates.iter().filter(|(_, own)| own.weight >= 2 * own.elements.len() && own.weight * 50 >= total)
    {
        let Some((key, quality)) = best_key(elements) else { continue };
        let (share, size) = (*weight as f64 / total as f64, *weight as f64 / elements.len() as f64);
        // Name/value pairs repeat most of all, but they are the fields of the record around them.
        let (doc, first) = elements[0];
        let is_pair = fields::simple_parts(doc, first)
            .any(|(step, _)| ["@val", "@value", "value", "@n"].contains(&step.to_lowercase().as_str()));
        let repeats = match elements.len() {
            _ if is_pair => 0.1,
            1 => 0.35,
            2 => 0.8,
            _ => 1.0,
        };
        scored.push((share.sqrt() * quality * repeats * (size / 5.0).min(1.0), split, key, elements));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let describe = |(_, split, key, elements): (f64, &String, String, &Vec<(&Document, Node)>)| {
        let xpath = XPath::new(&key).ok()?;
        let keys: Vec<String> =
            elements.iter().map(|(doc, node)| xpath.on(doc).string(*node).ok()).collect::<Option<_>>()?;
        let is_unique = keys.iter().collect::<HashSet<_>>().len() == keys.len();
        Some(Proposal {
            split: split.clone(),
            key,
            records: keys.len(),
            is_unique,
            keys: keys.into_iter().take(5).collect(),
        })
    };
    scored.into_iter().filter_map(describe).take(4).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_records_are_the_hosts_and_not_their_metrics() {
        let host = |name| {
            format!(
                "<HOST NAME='{name}' TN='1'>{}</HOST>",
                (0..9).map(|n| format!("<M NAME='m{n}' VAL='1'/>")).collect::<String>()
            )
        };
        let cluster = |name| format!("<C NAME='{name}'>{}{}</C>", host("a"), host("b"));
        let best = |xml: String| propose(&[Document::parse(xml).unwrap()]).remove(0);
        let one = best(format!("<G>{}</G>", cluster("x")));
        assert_eq!((one.split.as_str(), one.key.as_str(), one.records), ("/G/C/HOST", "@NAME", 2));
        assert_eq!(best(format!("<G>{}{}</G>", cluster("x"), cluster("y"))).keys, ["x/a", "x/b", "y/a", "y/b"]);
    }
}
