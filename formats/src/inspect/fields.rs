//! The fields of records: each value's path, a name for people, its type and its range.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use xsieve_filter::{Document, Node};

use super::values::{FieldValue, MOST_FIELDS, Unit, is_among, values};
use super::{Measure, NAME_AS_KEY};

const MOST_SAMPLES: usize = 12;
const LONGEST_SAMPLE: usize = 120;
const LONGEST_UNIT: usize = 8;
const WORDS_FOR_UNKNOWN: [&str; 8] = ["", "N/A", "NA", "-", "unknown", "null", "none", "nan"];

/// These are beyond every threshold, so they neither make a field text nor count in its range.
const WORDS_FOR_NO_LIMIT: [&str; 3] = ["+Inf", "infinite", "unlimited"];
/// This many different values are enough to tell a size or a duration.
const VALUES_MEASURED: usize = 20;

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
    /// It is XPath, relative to the record.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: FieldType,
    /// It is text, or has words such as `Unknown Error` among its numbers.
    pub has_text: bool,
    pub unit: Option<String>,
    /// It is a size or a duration, which the function of this name reads.
    pub measure: Option<Measure>,
    pub range: Option<[f64; 2]>,
    /// The commonest values come first.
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

/// A record's kind is its element's name, unless the view's `key` says that it is the record's own.
pub fn kind_of_record<'d>(doc: &'d Document, record: Node, key: Option<&str>) -> &'d str {
    if key == Some(NAME_AS_KEY) {
        return "record";
    }
    doc.local_name(record)
}

/// Gives the fields of some records, for each kind among them.
pub fn groups<'d>(
    records: impl IntoIterator<Item = (&'d Document, Node)>,
    key: Option<&str>,
) -> Vec<Group> {
    let mut tallies = Vec::new();
    for (doc, record) in records {
        let tally = tally_for(&mut tallies, kind_of_record(doc, record, key));
        tally.add_record(values(doc, record));
    }
    tallies.into_iter().map(GroupTally::into_group).collect()
}

fn tally_for<'t>(tallies: &'t mut Vec<GroupTally>, element: &str) -> &'t mut GroupTally {
    let known = tallies.iter().position(|tally| tally.element == element);
    let index = known.unwrap_or(tallies.len());
    if known.is_none() {
        tallies.push(GroupTally {
            element: element.into(),
            ..GroupTally::default()
        });
    }
    &mut tallies[index]
}

#[derive(Default)]
struct GroupTally {
    element: String,
    records: usize,
    fields: Vec<FieldTally>,
    index_by_path: HashMap<String, usize>,
}

impl GroupTally {
    fn add_record(&mut self, values: Vec<FieldValue>) {
        self.records += 1;
        for value in values {
            let next_index = self.fields.len();
            let entry = self.index_by_path.entry(value.path.clone());
            let index = *entry.or_insert(next_index);
            if index == next_index {
                self.fields.push(FieldTally::default());
            }

            let field = &mut self.fields[index];
            field.repeats |= field.last_record == self.records;
            field.last_record = self.records;
            field.values.push(value);
        }
    }

    fn into_group(self) -> Group {
        let fields = self.fields.iter().take(MOST_FIELDS);
        Group {
            element: self.element,
            records: self.records,
            fields: fields.filter_map(FieldTally::summarise).collect(),
        }
    }
}

#[derive(Default)]
struct FieldTally {
    values: Vec<FieldValue>,
    /// The number, counted from 1, of the last record that had the field.
    last_record: usize,
    repeats: bool,
}

impl FieldTally {
    fn summarise(&self) -> Option<Field> {
        let first = self.values.first()?;
        let texts = self.values.iter().map(|value| value.text.trim());
        let known: Vec<&str> = texts
            .filter(|text| !is_among(text, &WORDS_FOR_UNKNOWN))
            .collect();
        let quantities: Vec<Quantity<'_>> = known.iter().copied().filter_map(quantity).collect();

        let distinct = self.texts_by_frequency();
        let measure = measure_of(&distinct, first.unit.as_ref());

        let limited = known
            .iter()
            .filter(|text| !is_among(text, &WORDS_FOR_NO_LIMIT));
        let is_mostly_text = 2 * quantities.len() < limited.count();
        let mut unit = first.unit.as_ref().map(|unit| unit.name.clone());
        let common_unit = if is_mostly_text {
            None
        } else {
            common_unit(&quantities)
        };
        let kind = match common_unit {
            None if measure.is_some() => FieldType::Quantity,
            // Other values in different units cannot be compared.
            None => FieldType::Text,
            Some("") => FieldType::Number,
            Some(common) => {
                unit = Some(common.into());
                FieldType::Quantity
            }
        };
        let range = if common_unit.is_some() {
            range_of(&quantities)
        } else {
            None
        };

        let short = distinct.iter().filter(|text| text.len() <= LONGEST_SAMPLE);
        Some(Field {
            label: first.label.clone(),
            path: first.path.clone(),
            kind,
            has_text: kind == FieldType::Text || quantities.len() < known.len(),
            unit,
            measure,
            range,
            samples: short.take(MOST_SAMPLES).map(|&text| text.into()).collect(),
            distinct: distinct.len(),
            repeats: self.repeats,
        })
    }

    /// Gives each text once, the commonest first.
    fn texts_by_frequency(&self) -> Vec<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for value in &self.values {
            *counts.entry(&value.text).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts.into_iter().map(|(text, _)| text).collect()
    }
}

/// Gives the measure that reads most of the texts, if a unit shows that they are more than numbers.
fn measure_of(texts: &[&str], unit: Option<&Unit>) -> Option<Measure> {
    if let Some(unit) = unit.filter(|unit| unit.is_attribute) {
        let one = format!("1{}", unit.name);
        return Measure::ALL
            .into_iter()
            .find(|measure| measure.read(&one).is_some());
    }

    let says_something =
        |text: &&str| !is_among(text, &WORDS_FOR_UNKNOWN) && !is_among(text, &WORDS_FOR_NO_LIMIT);
    let texts: Vec<&str> = texts
        .iter()
        .copied()
        .filter(says_something)
        .take(VALUES_MEASURED)
        .collect();
    let has_unit = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_err()
    };
    if !texts.iter().any(has_unit) {
        return None;
    }

    let reads_most = |measure: &Measure| {
        let read: Vec<&str> = texts
            .iter()
            .copied()
            .filter(|text| measure.read(text).is_some())
            .collect();
        read.iter().any(has_unit) && 2 * read.len() > texts.len()
    };
    Measure::ALL.into_iter().find(reads_most)
}

struct Quantity<'t> {
    number: f64,
    /// It is empty for a plain number.
    unit: &'t str,
}

/// Reads the number that a text starts with, if what follows is a plausible unit.
fn quantity(text: &str) -> Option<Quantity<'_>> {
    if let Ok(number) = text.parse::<f64>()
        && number.is_finite()
        && !text.starts_with('+')
    {
        return Some(Quantity { number, unit: "" });
    }

    let unit_start = text.find(|c: char| !c.is_ascii_digit() && !".-".contains(c))?;
    let (digits, unit) = text.split_at(unit_start);
    if unit.len() > LONGEST_UNIT || unit.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some(Quantity {
        number: digits.parse().ok()?,
        unit: unit.trim(),
    })
}

fn common_unit<'t>(quantities: &[Quantity<'t>]) -> Option<&'t str> {
    let unit = quantities.first()?.unit;
    if quantities.iter().any(|other| other.unit != unit) {
        return None;
    }
    Some(unit)
}

fn range_of(quantities: &[Quantity<'_>]) -> Option<[f64; 2]> {
    let numbers = quantities.iter().map(|quantity| quantity.number);
    let least = numbers.clone().reduce(f64::min)?;
    let most = numbers.reduce(f64::max)?;
    Some([least, most])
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
            let field = groups(docs.iter().map(|doc| (doc, doc.root_element())), None)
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
                "<H NAME='h'><M NAME='load_one' VAL='{load}' UNITS='x' TN='1'>\
                 <EXTRA_DATA><E NAME='a' VAL='b'/></EXTRA_DATA></M>\
                 <a n=\"it's\"><s>Busy</s></a><temp>{temp}</temp>\
                 <fs mount='/' used='1'/><fs mount='/v' used='2'/><t>a</t><t>b</t></H>"
            )
        };
        let docs = [xml("0.5", "40 C"), xml("7", "N/A")].map(|xml| Document::parse(xml).unwrap());
        let fields = groups(docs.iter().map(|doc| (doc, doc.root_element())), None)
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
