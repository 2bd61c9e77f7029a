//! A view's named fields, which become attributes of each record before it is matched.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Evaluation, Node, Options, OverBudget, Records, XPath};

use super::{Mode, View};
use crate::codec::fingerprint;
use crate::error::require_setting;
use crate::keys::bounded;
use crate::{Error, Result};

const SETTING: &str = "fields";
const MOST_FIELDS: usize = 100;
const LONGEST_NAME: usize = 100;
/// Every record gets every field, so a short publication could otherwise fill the memory.
const MOST_ADDED_BYTES: usize = 256 << 20;
const ATTRIBUTE_BYTES: usize = 96;

const LEAST_DECIMALS: i32 = 3;
const SIGNIFICANT_DIGITS: i32 = 6;

/// Names and values.
type Attributes<'f> = Vec<(&'f str, String)>;

#[derive(Debug)]
pub(crate) struct Fields {
    expressions: Vec<(String, XPath)>,
    pub fingerprints: FieldFingerprints,
}

/// A scope keeps these, to tell which fields have been edited since it was evaluated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldFingerprints(BTreeMap<String, u32>);

/// The names of the fields that were added, changed or removed.
#[derive(Default)]
pub(crate) struct EditedFields(Vec<String>);

impl FieldFingerprints {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn edited_since(&self, earlier: &Self) -> EditedFields {
        let names = self.0.keys().chain(earlier.0.keys());
        let edited = names.filter(|name| self.0.get(*name) != earlier.0.get(*name));
        EditedFields(edited.cloned().collect())
    }
}

impl EditedFields {
    /// It goes by the words of the expression, so it may also be true of an element's name.
    pub fn may_occur_in(&self, expression: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let mut words = expression.split(|c| !fits_a_field_name(c));
        words.any(|word| self.0.iter().any(|name| name == word))
    }
}

fn fits_a_field_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn check_name(name: &str) -> Result {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_fit = starts_well && name.chars().all(fits_a_field_name) && name != "xmlns";
    require_setting(
        SETTING,
        is_fit && name.len() <= LONGEST_NAME,
        format!(
            "{name:?} cannot be a field's name: start with a letter, and use up to \
             {LONGEST_NAME} of a-z, digits and _ - ."
        ),
    )
}

impl Fields {
    pub fn new(definitions: &BTreeMap<String, String>, options: &Options) -> Result<Self> {
        require_setting(
            SETTING,
            definitions.len() <= MOST_FIELDS,
            format!("a view may have {MOST_FIELDS} fields"),
        )?;

        let mut expressions = Vec::new();
        let mut fingerprints = BTreeMap::new();
        for (name, text) in definitions {
            check_name(name)?;
            let xpath = XPath::with_options(text, options)
                .map_err(|error| Error::invalid_field(SETTING, format!("{name}: {error}")))?;
            check_uses_no_other(name, text, definitions)?;
            expressions.push((name.clone(), xpath));

            let words: Vec<&str> = text.split_whitespace().collect();
            fingerprints.insert(name.clone(), fingerprint(&words));
        }
        Ok(Self {
            expressions,
            fingerprints: FieldFingerprints(fingerprints),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.expressions.is_empty()
    }

    /// Gives the attributes of each element. `bytes` counts all that were made for the document.
    fn of_elements(
        &self,
        doc: &Document,
        elements: &[Node],
        bytes: &mut usize,
    ) -> Result<Vec<Attributes<'_>>> {
        let mut of_elements = vec![Vec::new(); elements.len()];
        for (name, xpath) in &self.expressions {
            let mut evaluation = xpath.on(doc);
            for (&element, attributes) in elements.iter().zip(&mut of_elements) {
                let value = value_at(xpath, &mut evaluation, element);
                let Some(value) = value.map_err(|_| over_budget(name))? else {
                    continue;
                };
                *bytes += ATTRIBUTE_BYTES + name.len() + value.len();
                if *bytes > MOST_ADDED_BYTES {
                    return Err(too_large());
                }
                attributes.push((name.as_str(), value));
            }
        }
        Ok(of_elements)
    }

    /// Does the same with each record alone in its event, as updates and streams are evaluated.
    fn of_lone_records(&self, doc: &Document, nodes: &[Node]) -> Result<Vec<Attributes<'_>>> {
        let records = Records::new(doc, nodes);
        let mut event = Document::default();
        let mut of_records = Vec::new();
        let mut bytes = 0;
        for number in 0..records.nodes().len() {
            let record = records.copy_event(number, &mut event);
            of_records.extend(self.of_elements(&event, &[record], &mut bytes)?);
        }
        Ok(of_records)
    }
}

/// Fields see only the data, so such a use would silently give nothing.
fn check_uses_no_other(name: &str, text: &str, definitions: &BTreeMap<String, String>) -> Result {
    for used in own_attributes(text) {
        let Some(definition) = definitions.get(used) else {
            continue;
        };
        // A field that reads the attribute of its own name shows that the data has one.
        let is_in_the_data = definition.contains(&format!("@{used}"));
        require_setting(
            SETTING,
            is_in_the_data,
            format!("the field {name} cannot use the field {used}; repeat its expression"),
        )?;
    }
    Ok(())
}

/// The attributes that an expression reads of the record itself: `a` in `@a div ../b[@c]/@d`.
fn own_attributes(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut open_quote = None;
    let mut open_predicates = 0;
    for (at, c) in text.char_indices() {
        match (open_quote, c) {
            (Some(quote), _) if quote == c => open_quote = None,
            (None, '\'' | '"') => open_quote = Some(c),
            (None, '[') => open_predicates += 1,
            (None, ']') => open_predicates -= 1,
            (None, '@') if open_predicates == 0 && !text[..at].ends_with('/') => {
                names.extend(text[at + 1..].split(|c| !fits_a_field_name(c)).next());
            }
            _ => {}
        }
    }
    names
}

fn over_budget(name: &str) -> Error {
    Error::invalid(format!(
        "the view's field {name} exceeds its step budget on this data"
    ))
}

fn too_large() -> Error {
    Error::too_large(format!(
        "the view's fields add more than {MOST_ADDED_BYTES} bytes to a document"
    ))
}

/// A field of an absent value is absent, and one of an unknown value is NaN. So its alerts end, or
/// stay open, as those of the value itself would.
fn value_at(
    xpath: &XPath,
    evaluation: &mut Evaluation<'_>,
    record: Node,
) -> Result<Option<String>, OverBudget> {
    if !xpath.gives_number() {
        let text = evaluation.string(record)?;
        return Ok((!text.is_empty()).then(|| bounded(text)));
    }
    let number = evaluation.number(record)?;
    if number.is_nan() && !evaluation.has_all_inputs(record)? {
        return Ok(None);
    }
    Ok(Some(rounded(number)))
}

/// People read a field, and `93.33333333333333` would not help them. A large counter keeps its
/// decimals, for the sake of its rate.
pub(crate) fn rounded(number: f64) -> String {
    match number {
        f64::INFINITY => return "+Inf".into(),
        f64::NEG_INFINITY => return "-Inf".into(),
        0.0 => return "0".into(),
        _ if number.is_nan() || number.fract() == 0.0 => return number.to_string(),
        _ => {}
    }
    let integer_digits = number.abs().log10().floor() as i32 + 1;
    let decimals = (SIGNIFICANT_DIGITS - integer_digits).max(LEAST_DECIMALS) as usize;
    let text = format!("{number:.decimals$}");
    text.trim_end_matches('0').trim_end_matches('.').into()
}

impl View {
    /// Gives a copy of the document with the fields, and the copies of its records. There is none if
    /// the view has no fields. In a view without records, the root element gets them.
    pub(crate) fn with_fields(
        &self,
        doc: &Document,
        records: &[Node],
    ) -> Result<Option<(Document, Vec<Node>)>> {
        if self.fields.is_empty() {
            return Ok(None);
        }
        let has_records = self.split.is_some() || !records.is_empty();
        let root = [doc.root_element()];
        let elements = if has_records { records } else { &root };
        let attributes = if self.spec().mode != Mode::Snapshot && records.len() > 1 {
            self.fields.of_lone_records(doc, records)?
        } else {
            self.fields.of_elements(doc, elements, &mut 0)?
        };

        let additions: Vec<_> = elements.iter().copied().zip(attributes).collect();
        let (copy, mut copies) = doc.with_attributes(&additions).ok_or_else(too_large)?;
        copies.truncate(records.len());
        Ok(Some((copy, copies)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_six_digits_and_three_decimals() {
        for (number, text) in [
            (280.0 / 3.0, "93.3333"),
            (-0.001234567, "-0.00123457"),
            (12345678.9123, "12345678.912"),
            (99.9999999, "100"),
            (1e15, "1000000000000000"),
            (-0.0, "0"),
            (f64::NAN, "NaN"),
            (f64::INFINITY, "+Inf"),
        ] {
            assert_eq!(rounded(number), text);
        }
    }
}
