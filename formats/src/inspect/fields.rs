//! The fields of records: each value's path, a name for people, its type and its range.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use xsieve_filter::{Document, Node};

const DEEPEST: usize = 5;
const MOST_FIELDS: usize = 1500;
const SAMPLES: usize = 12;
/// Attributes and children that say what a name/value element is about.
const NAMING: [&str; 9] = [
    "name",
    "n",
    "key",
    "valuename",
    "mount",
    "id",
    "type",
    "label",
    "addrtype",
];
const VALUES: [&str; 3] = ["val", "value", "v"];
/// Beside a value, these describe it and are of no use in a subscription.
const DESCRIBING: [&str; 9] = [
    "type",
    "units",
    "unit",
    "tn",
    "tmax",
    "dmax",
    "slope",
    "source",
    "extra_data",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    Number,
    /// A number and its unit, as in `40 C`.
    Quantity,
    Text,
}

#[derive(Clone, Debug, Serialize)]
pub struct Field {
    pub label: String,
    /// XPath, relative to the record.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: FieldType,
    /// It is text, or has words such as `Unknown Error` among its numbers.
    pub has_text: bool,
    pub unit: Option<String>,
    pub range: Option<[f64; 2]>,
    /// The commonest values first.
    pub samples: Vec<String>,
    pub distinct: usize,
    /// Some record has it more than once.
    pub repeats: bool,
}

/// Records with one element name, and their fields in the order they first appear.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub element: String,
    pub records: usize,
    pub fields: Vec<Field>,
}

/// One value of a record.
pub struct Value {
    pub label: String,
    pub path: String,
    pub text: String,
    unit: Option<String>,
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_leaf(doc: &Document, element: Node) -> bool {
    doc.elements_in(element).next().is_none()
}

/// An element's attributes and text-only children, each with its step.
pub(super) fn simple_parts(doc: &Document, element: Node) -> impl Iterator<Item = (String, Node)> {
    let attributes = doc
        .attributes_of(element)
        .map(|node| (format!("@{}", doc.local_name(node)), node));
    attributes.chain(
        doc.elements_in(element)
            .filter(|&node| is_leaf(doc, node))
            .map(|node| (doc.local_name(node).to_owned(), node)),
    )
}

/// The part that tells an element from its siblings of the same name, if it is of the name/value
/// kind.
fn naming_part(doc: &Document, element: Node, repeats: bool) -> Option<(String, Node)> {
    let has_value =
        simple_parts(doc, element).any(|(_, node)| is_among(doc.local_name(node), &VALUES));
    let candidates = if repeats {
        &NAMING[..]
    } else if has_value {
        &NAMING[..4]
    } else {
        &NAMING[1..2]
    };
    candidates.iter().find_map(|name| {
        simple_parts(doc, element)
            .find(|(_, node)| doc.local_name(*node).eq_ignore_ascii_case(name))
    })
}

struct Walk<'d> {
    doc: &'d Document,
    found: Vec<Value>,
}

impl Walk<'_> {
    /// `named_by` is the part that `label` came from.
    fn element(
        &mut self,
        element: Node,
        path: &str,
        label: &str,
        named_by: Option<Node>,
        depth: usize,
    ) {
        let doc = self.doc;
        let joined = |start: &str, separator: &str, end: &str| {
            if start.is_empty() {
                end.into()
            } else {
                format!("{start}{separator}{end}")
            }
        };
        let part_named = |names: &[&str]| {
            simple_parts(doc, element)
                .map(|part| part.1)
                .find(|&node| is_among(doc.local_name(node), names))
        };
        let is_pair = named_by.is_some() && part_named(&VALUES).is_some();
        let unit = part_named(&["units", "unit"])
            .filter(|_| is_pair)
            .map(|node| doc.string_value(node).trim().to_owned())
            .filter(|unit| !unit.is_empty());
        let is_wanted = |node: &Node| {
            Some(*node) != named_by && !(is_pair && is_among(doc.local_name(*node), &DESCRIBING))
        };
        // Beside a name, `VAL` and HTCondor's one-letter types add nothing.
        let labelled =
            |name: &str| match (name.len() == 1 || is_among(name, &VALUES)) && !label.is_empty() {
                true => label.to_owned(),
                false => joined(label, " ", name),
            };
        let text = doc.string_value(element);
        let has_attributes = doc.attributes_of(element).next().is_some();
        if is_leaf(doc, element) && !(text.trim().is_empty() && has_attributes) {
            let (label, path) = if path.is_empty() {
                (doc.local_name(element), ".")
            } else {
                (label, path)
            };
            self.found.push(Value {
                label: label.into(),
                path: path.into(),
                text: text.into_owned(),
                unit: None,
            });
        }
        for attribute in doc.attributes_of(element).filter(is_wanted) {
            let name = doc.local_name(attribute);
            let (path, text) = (
                joined(path, "/", &format!("@{name}")),
                doc.string_value(attribute).into_owned(),
            );
            self.found.push(Value {
                label: labelled(name),
                path,
                text,
                unit: unit.clone(),
            });
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        doc.elements_in(element)
            .for_each(|child| *counts.entry(doc.local_name(child)).or_default() += 1);
        for child in doc
            .elements_in(element)
            .filter(is_wanted)
            .filter(|_| depth < DEEPEST)
        {
            let name = doc.local_name(child);
            let naming = naming_part(doc, child, counts[name] > 1);
            let (step, label) = match &naming {
                _ if self.found.len() >= MOST_FIELDS => return,
                Some((key, node)) => {
                    let value = doc.string_value(*node);
                    let is_self_evident = value.chars().filter(|c| c.is_alphabetic()).count() > 2
                        && is_among(doc.local_name(*node), &NAMING[..4]);
                    let own = if is_self_evident {
                        value.to_string()
                    } else {
                        format!("{name} {value}")
                    };
                    (
                        format!("{name}[{key} = {}]", super::literal(&value)),
                        joined(label, " ", &own),
                    )
                }
                None => (name.to_owned(), labelled(name)),
            };
            self.element(
                child,
                &joined(path, "/", &step),
                &label,
                naming.map(|part| part.1),
                depth + 1,
            );
        }
    }
}

/// A record's values, in document order.
pub fn values(doc: &Document, record: Node) -> Vec<Value> {
    let mut walk = Walk {
        doc,
        found: Vec::new(),
    };
    walk.element(record, "", "", None, 0);
    walk.found
}

/// The number that text starts with and what follows, if that is a plausible unit.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    if let Some(number) = text
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && !text.starts_with('+'))
    {
        return Some((number, ""));
    }
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !".-".contains(c))?);
    let is_unit = unit.len() <= 8 && !unit.contains(|c: char| c.is_ascii_digit());
    digits
        .parse()
        .ok()
        .filter(|_| is_unit)
        .map(|number| (number, unit.trim()))
}

fn summarise(values: &[Value], repeats: bool) -> Option<Field> {
    let first = values.first()?;
    let is_unknown = |text: &str| {
        is_among(
            text.trim(),
            &["", "N/A", "NA", "-", "unknown", "null", "none", "nan"],
        )
    };
    let known: Vec<Option<(f64, &str)>> = values
        .iter()
        .filter(|value| !is_unknown(&value.text))
        .map(|value| quantity(&value.text))
        .collect();
    let numbers: Vec<(f64, &str)> = known.iter().flatten().copied().collect();
    let units: HashSet<&str> = numbers.iter().map(|number| number.1).collect();
    // Values in different units cannot be compared by their numbers.
    let kind = match units.iter().next() {
        _ if numbers.len() * 2 < known.len() || units.len() != 1 => FieldType::Text,
        Some(&"") => FieldType::Number,
        _ => FieldType::Quantity,
    };
    let bound = |pick: fn(f64, f64) -> f64| {
        numbers
            .iter()
            .map(|number| number.0)
            .reduce(pick)
            .filter(|_| kind != FieldType::Text)
    };
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    values
        .iter()
        .for_each(|value| *counts.entry(&value.text).or_default() += 1);
    let mut commonest: Vec<(&str, usize)> = counts.into_iter().collect();
    commonest.sort_by_key(|entry| std::cmp::Reverse(entry.1));
    Some(Field {
        label: first.label.clone(),
        path: first.path.clone(),
        kind,
        has_text: kind == FieldType::Text || numbers.len() < known.len(),
        unit: units
            .into_iter()
            .next()
            .filter(|_| kind == FieldType::Quantity)
            .map(Into::into)
            .or(first.unit.clone()),
        range: bound(f64::min).zip(bound(f64::max)).map(Into::into),
        samples: commonest
            .iter()
            .filter(|entry| entry.0.len() <= 120)
            .take(SAMPLES)
            .map(|entry| entry.0.into())
            .collect(),
        distinct: commonest.len(),
        repeats,
    })
}

/// The fields of some records, for each element name among them.
pub fn groups<'d>(records: impl IntoIterator<Item = (&'d Document, Node)>) -> Vec<Group> {
    #[derive(Default)]
    struct Tally {
        records: usize,
        places: HashMap<String, usize>,
        /// Each field's values, the last record that had it, and whether one had it twice.
        fields: Vec<(Vec<Value>, usize, bool)>,
    }
    let mut tallies: Vec<(&str, Tally)> = Vec::new();
    for (doc, record) in records {
        let name = doc.local_name(record);
        let at = tallies
            .iter()
            .position(|tally| tally.0 == name)
            .unwrap_or(tallies.len());
        tallies.resize_with(tallies.len().max(at + 1), || (name, Tally::default()));
        let Tally {
            records,
            places,
            fields,
        } = &mut tallies[at].1;
        *records += 1;
        for value in values(doc, record) {
            let place = *places.entry(value.path.clone()).or_insert(fields.len());
            fields.resize_with(fields.len().max(place + 1), Default::default);
            let (values, last_record, repeats) = &mut fields[place];
            *repeats |= std::mem::replace(last_record, *records) == *records;
            values.push(value);
        }
    }
    let group = |(element, tally): (&str, Tally)| {
        let fields = tally
            .fields
            .iter()
            .take(MOST_FIELDS)
            .filter_map(|(values, _, repeats)| summarise(values, *repeats));
        Group {
            element: element.into(),
            records: tally.records,
            fields: fields.collect(),
        }
    };
    tallies.into_iter().map(group).collect()
}

#[cfg(test)]
mod tests {
    use xsieve_filter::XPath;

    use super::*;

    #[test]
    fn a_field_is_numeric_while_half_of_its_known_values_are() {
        let summary = |texts: &[&str]| {
            let docs: Vec<_> = texts
                .iter()
                .map(|text| Document::parse(format!("<t>{text}</t>")).unwrap())
                .collect();
            let field = groups(docs.iter().map(|doc| (doc, doc.root_element())))
                .remove(0)
                .fields
                .remove(0);
            (field.kind, field.has_text)
        };
        assert_eq!(summary(&["85", "N/A", "N/A"]), (FieldType::Number, false));
        assert_eq!(
            summary(&["85 C", "Unknown Error"]),
            (FieldType::Quantity, true)
        );
        assert_eq!(summary(&["1", "short", "long"]), (FieldType::Text, true));
    }

    #[test]
    fn name_value_children_and_units_are_understood() {
        let xml = |load, temp| {
            format!(
                "<H NAME='h'><M NAME='load_one' VAL='{load}' UNITS='x' TN='1'><EXTRA_DATA><E NAME='a' VAL='b'/></EXTRA_DATA></M>\
                 <a n=\"it's\"><s>Busy</s></a><temp>{temp}</temp><fs mount='/' used='1'/><fs mount='/v' used='2'/><t>a</t><t>b</t></H>"
            )
        };
        let docs = [xml("0.5", "40 C"), xml("7", "N/A")].map(|xml| Document::parse(xml).unwrap());
        let fields = groups(docs.iter().map(|doc| (doc, doc.root_element())))
            .remove(0)
            .fields;
        let labels: Vec<&str> = fields.iter().map(|field| field.label.as_str()).collect();
        assert_eq!(
            labels,
            [
                "NAME",
                "load_one",
                "it's",
                "temp",
                "fs / used",
                "fs /v used",
                "t"
            ]
        );
        assert_eq!(
            (fields[1].kind, fields[1].range),
            (FieldType::Number, Some([0.5, 7.0]))
        );
        assert_eq!(
            (fields[3].kind, fields[3].unit.as_deref()),
            (FieldType::Quantity, Some("C"))
        );
        assert_eq!((fields[5].repeats, fields[6].repeats), (false, true));
        for field in &fields {
            let value = XPath::new(&field.path)
                .unwrap()
                .on(&docs[0])
                .string(docs[0].root_element())
                .unwrap();
            assert!(field.samples.contains(&value), "{}", field.path);
        }
    }
}
