//! The dialect `grouped`: a `<group>` for each set of labels, with its metrics as children.
//!
//! A filesystem's size and its free space then stand side by side, and need no join.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Sample, as_xpath_number, filled_lines};
use crate::Markup;
use crate::output::{Fault, Output, excerpt, fault};

/// A label's name and value.
type Label = (String, String);

struct Group<'l> {
    /// It is the labels as PromQL writes them, so it is the same in every scrape.
    id: String,
    labels: Vec<Label>,
    metrics: Vec<Metric<'l>>,
}

struct Metric<'l> {
    name: String,
    /// A histogram's `le`, or a summary's `quantile`.
    part: Option<Label>,
    value: &'l str,
    timestamp: Option<&'l str>,
}

/// The groups, in the order in which they first appear.
#[derive(Default)]
struct Groups<'l> {
    groups: Vec<Group<'l>>,
    index_by_id: HashMap<String, usize>,
    /// Each series so far: its group's index, its name and its part.
    seen: HashSet<(usize, String, Option<Label>)>,
}

pub(super) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let mut groups = Groups::default();
    let mut repeating_lines = Vec::new();
    let mut cells = 0;
    for (number, line) in filled_lines(text) {
        if line.starts_with('#') {
            continue;
        }
        let sample = Sample::read(line, number, output)?;
        check_labels_differ(&sample.labels, number)?;
        if !groups.add(sample) {
            repeating_lines.push(number);
        }

        // Nothing is written until the end, so the limit must bound what is gathered.
        cells += 1;
        output.limits.check_cells(cells)?;
    }

    for group in &groups.groups {
        group.write(&mut output.xml);
        output.check_size()?;
    }
    output.warnings.extend(warning_of_repeats(&repeating_lines));
    Ok(())
}

/// The labels are in the order of their names.
fn check_labels_differ(labels: &[Label], line: usize) -> Result<(), Fault> {
    let Some(pair) = labels.windows(2).find(|pair| pair[0].0 == pair[1].0) else {
        return Ok(());
    };
    let cause = format!("it has the label {} twice", excerpt(&pair[0].0));
    Err(fault(line, cause))
}

fn warning_of_repeats(lines: &[usize]) -> Option<String> {
    let subject = match lines {
        [] => return None,
        [line] => format!("line {line} repeats"),
        [first, others @ ..] => format!("line {first} and {} more repeat", others.len()),
    };
    Some(format!("{subject} a series; its first value counts"))
}

/// Takes out the label that divides a histogram or a summary, so that its parts share a record with
/// its sum and its count.
fn take_part(metric: &str, labels: &mut Vec<Label>) -> Option<Label> {
    let dividing = if metric.ends_with("_bucket") {
        "le"
    } else {
        "quantile"
    };
    let index = labels.iter().position(|(name, _)| name == dividing)?;
    Some(labels.remove(index))
}

/// A name that is not plain is quoted too, so that no two sets of labels have one id.
fn id_of(labels: &[Label]) -> String {
    let mut pairs = Vec::new();
    for (name, value) in labels {
        if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            pairs.push(format!("{name}={}", json!(value)));
        } else {
            pairs.push(format!("{}={}", json!(name), json!(value)));
        }
    }
    format!("{{{}}}", pairs.join(","))
}

impl<'l> Groups<'l> {
    /// Says whether the sample's series is new. As in Prometheus, a repeat is dropped.
    fn add(&mut self, sample: Sample<'l>) -> bool {
        let mut labels = sample.labels;
        // To Prometheus, a label with no value is no label.
        labels.retain(|(_, value)| !value.is_empty());
        let part = take_part(&sample.name, &mut labels);

        let index = self.index_for(labels);
        let is_new = self.seen.insert((index, sample.name.clone(), part.clone()));
        if is_new {
            self.groups[index].metrics.push(Metric {
                name: sample.name,
                part,
                value: sample.value,
                timestamp: sample.timestamp,
            });
        }
        is_new
    }

    /// Finds the group that has these labels, or starts it.
    fn index_for(&mut self, labels: Vec<Label>) -> usize {
        let id = id_of(&labels);
        if let Some(&index) = self.index_by_id.get(&id) {
            return index;
        }

        let index = self.groups.len();
        self.index_by_id.insert(id.clone(), index);
        self.groups.push(Group {
            id,
            labels,
            metrics: Vec::new(),
        });
        index
    }
}

impl Group<'_> {
    fn write(&self, xml: &mut Markup) {
        xml.open("group").attribute("id", &self.id);
        xml.open("labels");
        for (name, value) in &self.labels {
            xml.field(name, Some(value));
        }
        xml.close();

        for metric in &self.metrics {
            metric.write(xml);
        }
        xml.close();
    }
}

impl Metric<'_> {
    fn write(&self, xml: &mut Markup) {
        if self.name == "labels" {
            // The group's own element has this name.
            xml.open("field").attribute("name", &self.name);
        } else {
            xml.open_field(&self.name);
        }
        if let Some((name, value)) = &self.part {
            xml.attribute(name, as_xpath_number(value));
        }
        xml.optional("timestamp", self.timestamp);
        xml.text(as_xpath_number(self.value)).close();
    }
}
