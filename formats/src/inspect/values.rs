//! The values in one record, each with its path and a name for people.
//!
//! Much monitoring data is name/value pairs. In `<HOST><M NAME="load" VAL="2" TN="9"/></HOST>`
//! there is one value: its path is `M[@NAME = 'load']/@VAL`, and its label is `load`.

use std::collections::HashMap;

use xsieve_filter::{Document, Node};

use super::literal;

const DEEPEST: usize = 5;
/// Each value repeats its ancestors' path, so what lies below a longer one is left out.
const LONGEST_PATH: usize = 1000;
pub(super) const MOST_FIELDS: usize = 1500;

/// Attributes and children that say what a name/value element is about.
const NAMING: [&str; 4] = ["name", "n", "key", "valuename"];
/// These say it only where an element has siblings of its own name.
const DISTINGUISHING: [&str; 7] = ["mount", "id", "type", "label", "addrtype", "le", "quantile"];
const VALUES: [&str; 3] = ["val", "value", "v"];
const UNITS: [&str; 2] = ["units", "unit"];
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

/// One value of a record.
pub struct FieldValue {
    pub label: String,
    pub path: String,
    pub text: String,
    /// The element or attribute that holds it.
    pub node: Node,
    pub(super) unit: Option<Unit>,
}

impl FieldValue {
    /// The unit that the record gives apart from the text, as in `UNITS="KB"`.
    pub fn unit_name(&self) -> Option<&str> {
        self.unit.as_ref().map(|unit| unit.name.as_str())
    }
}

/// A unit that stands beside a number.
#[derive(Clone)]
pub(super) struct Unit {
    pub name: String,
    /// `bytes()` and `seconds()` heed only such a one.
    pub is_attribute: bool,
}

/// Gives a record's values in document order.
pub fn values(doc: &Document, record: Node) -> Vec<FieldValue> {
    let mut walk = RecordWalk {
        doc,
        found: Vec::new(),
    };
    walk.element(record, &ElementPlace::default());
    walk.found.extend(labels_of_target(doc, record));
    walk.found
}

/// A source with `targets` puts their labels on the root, and they hold for each record in it.
fn labels_of_target(doc: &Document, record: Node) -> Vec<FieldValue> {
    let root = doc.root_element();
    let is_target = |attribute| doc.local_name(attribute) == "target";
    if record == root || !doc.attributes_of(root).any(is_target) {
        return Vec::new();
    }
    let value_of = |attribute| FieldValue {
        label: doc.local_name(attribute).into(),
        path: format!("/*/@{}", doc.local_name(attribute)),
        text: doc.string_value(attribute).into_owned(),
        node: attribute,
        unit: None,
    };
    doc.attributes_of(root).map(value_of).collect()
}

pub(super) fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_leaf(doc: &Document, element: Node) -> bool {
    doc.elements_in(element).next().is_none()
}

/// An attribute, or a child that holds only text.
pub(super) struct SimplePart {
    /// The step of XPath that leads to it.
    pub step: String,
    pub node: Node,
}

pub(super) fn simple_parts(doc: &Document, element: Node) -> impl Iterator<Item = SimplePart> {
    let attributes = doc.attributes_of(element).map(|node| SimplePart {
        step: format!("@{}", doc.local_name(node)),
        node,
    });
    let leaves = doc.elements_in(element).filter(|&node| is_leaf(doc, node));
    let leaves = leaves.map(|node| SimplePart {
        step: doc.local_name(node).to_owned(),
        node,
    });
    attributes.chain(leaves)
}

fn part_named(doc: &Document, element: Node, names: &[&str]) -> Option<SimplePart> {
    simple_parts(doc, element).find(|part| is_among(doc.local_name(part.node), names))
}

/// Finds the part that tells an element from its siblings of the same name, if it is of the
/// name/value kind.
fn naming_part(doc: &Document, element: Node, repeats: bool) -> Option<SimplePart> {
    let first_of = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| part_named(doc, element, &[name]))
    };
    if repeats || is_field(doc, element) {
        return first_of(&NAMING).or_else(|| first_of(&DISTINGUISHING));
    }
    if part_named(doc, element, &VALUES).is_some() {
        return first_of(&NAMING);
    }
    // HTCondor writes `<a n="State"><s>Busy</s></a>`.
    part_named(doc, element, &["n"])
}

/// Gives the last child of `{set, infinite, number}`.
fn number_of_slurm(doc: &Document, element: Node) -> Option<Node> {
    let names = doc.elements_in(element).map(|child| doc.local_name(child));
    if !names.eq(["set", "infinite", "number"]) {
        return None;
    }
    doc.elements_in(element).last()
}

/// A name that XML does not allow has become `<field name="…">`.
fn is_field(doc: &Document, element: Node) -> bool {
    let is_name = |attribute| doc.local_name(attribute) == "name";
    doc.local_name(element) == "field" && doc.attributes_of(element).any(is_name)
}

fn unit_of(doc: &Document, element: Node) -> Option<Unit> {
    let part = part_named(doc, element, &UNITS)?;
    let name = doc.string_value(part.node).trim().to_owned();
    if name.is_empty() {
        return None;
    }
    Some(Unit {
        name,
        is_attribute: part.step.starts_with('@'),
    })
}

fn joined(start: &str, separator: &str, end: &str) -> String {
    if start.is_empty() {
        return end.into();
    }
    format!("{start}{separator}{end}")
}

/// Where an element is in its record. The record itself has an empty path and label.
#[derive(Default)]
struct ElementPlace {
    path: String,
    label: String,
    /// The label came from this part, which is therefore no value.
    named_by: Option<Node>,
    depth: usize,
}

impl ElementPlace {
    fn label_for(&self, name: &str) -> String {
        // Beside a name, `VAL` and HTCondor's one-letter types add nothing.
        let adds_nothing = name.len() == 1 || is_among(name, &VALUES);
        if adds_nothing && !self.label.is_empty() {
            return self.label.clone();
        }
        joined(&self.label, " ", name)
    }

    fn of_child(&self, doc: &Document, child: Node, repeats: bool) -> Self {
        let name = doc.local_name(child);
        let Some(naming) = naming_part(doc, child, repeats) else {
            return Self {
                path: joined(&self.path, "/", name),
                label: self.label_for(name),
                named_by: None,
                depth: self.depth + 1,
            };
        };

        let value = doc.string_value(naming.node);
        let step = format!("{name}[{} = {}]", naming.step, literal(&value));
        let letters = value.chars().filter(|c| c.is_alphabetic()).count();
        let is_self_evident = letters > 2 && is_among(doc.local_name(naming.node), &NAMING);
        let label = if is_self_evident || is_field(doc, child) {
            value.into_owned()
        } else {
            format!("{name} {value}")
        };
        Self {
            path: joined(&self.path, "/", &step),
            label: joined(&self.label, " ", &label),
            named_by: Some(naming.node),
            depth: self.depth + 1,
        }
    }
}

struct RecordWalk<'d> {
    doc: &'d Document,
    found: Vec<FieldValue>,
}

impl RecordWalk<'_> {
    fn element(&mut self, element: Node, place: &ElementPlace) {
        let doc = self.doc;
        if let Some(number) = number_of_slurm(doc, element) {
            self.slurm_number(element, number, place);
            return;
        }

        let is_pair = place.named_by.is_some() && part_named(doc, element, &VALUES).is_some();
        let has_text = is_leaf(doc, element) && !doc.string_value(element).trim().is_empty();
        let is_wanted = |node: &Node| {
            let name = doc.local_name(*node);
            let only_describes =
                (is_pair && is_among(name, &DESCRIBING)) || (has_text && is_among(name, &UNITS));
            Some(*node) != place.named_by && !only_describes
        };

        if is_leaf(doc, element) {
            self.leaf_text(element, place);
        }

        let unit = if is_pair { unit_of(doc, element) } else { None };
        for attribute in doc.attributes_of(element).filter(is_wanted) {
            let name = doc.local_name(attribute);
            self.found.push(FieldValue {
                label: place.label_for(name),
                path: joined(&place.path, "/", &format!("@{name}")),
                text: doc.string_value(attribute).into_owned(),
                node: attribute,
                unit: unit.clone(),
            });
        }

        if place.depth >= DEEPEST {
            return;
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for child in doc.elements_in(element) {
            *counts.entry(doc.local_name(child)).or_default() += 1;
        }
        for child in doc.elements_in(element).filter(is_wanted) {
            if self.found.len() >= MOST_FIELDS {
                return;
            }
            let repeats = counts[doc.local_name(child)] > 1;
            let place_of_child = place.of_child(doc, child, repeats);
            if place_of_child.path.len() <= LONGEST_PATH {
                self.element(child, &place_of_child);
            }
        }
    }

    /// A number that is not set is written as 0, and must not be offered or compared as that.
    fn slurm_number(&mut self, element: Node, number: Node, place: &ElementPlace) {
        let is_true = |flag| self.doc.string_value(flag) == "true";
        if self.doc.elements_in(element).any(is_true) {
            self.found.push(FieldValue {
                label: place.label.clone(),
                path: joined(&place.path, "/", "number[../* = 'true']"),
                text: self.doc.string_value(number).into_owned(),
                node: number,
                unit: None,
            });
        }
    }

    fn leaf_text(&mut self, element: Node, place: &ElementPlace) {
        let text = self.doc.string_value(element);
        let has_attributes = self.doc.attributes_of(element).next().is_some();
        if text.trim().is_empty() && has_attributes && !is_field(self.doc, element) {
            return;
        }

        let mut value = FieldValue {
            label: place.label.clone(),
            path: place.path.clone(),
            text: text.into_owned(),
            node: element,
            unit: unit_of(self.doc, element),
        };
        if place.path.is_empty() {
            value.label = self.doc.local_name(element).into();
            value.path = ".".into();
        }
        self.found.push(value);
    }
}
