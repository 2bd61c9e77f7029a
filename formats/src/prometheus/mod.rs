//! Prometheus's text exposition, and OpenMetrics: `<metrics>`, with a `<metric>` for each sample.

mod grouped;

use std::collections::HashMap;

use crate::log::{quote_or_backslash, take_quoted};
use crate::output::{Fault, Output, excerpt, fault};
use crate::{Dialect, Markup};

/// What a histogram, a summary or a counter adds to its family's name.
const SUFFIXES: [&str; 7] = [
    "", "_bucket", "_sum", "_count", "_total", "_created", "_info",
];

pub(crate) fn write(text: &str, dialect: Dialect, output: &mut Output) -> Result<(), Fault> {
    output.xml.open("metrics");
    if dialect == Dialect::Grouped {
        grouped::write(text, output)?;
    } else {
        write_each_sample(text, output)?;
    }

    if !text.ends_with('\n') && !text.ends_with("# EOF") {
        let warning = "the last line has no end, so its value may have been cut short";
        output.warnings.push(warning.into());
    }
    Ok(())
}

fn write_each_sample(text: &str, output: &mut Output) -> Result<(), Fault> {
    let mut types = HashMap::new();
    for (number, line) in filled_lines(text) {
        if let Some(comment) = line.strip_prefix('#') {
            if let Some((family, metric_type)) = declared_type(comment) {
                types.insert(family, metric_type);
            }
            continue;
        }

        let sample = Sample::read(line, number, output)?;
        sample.write(&types, &mut output.xml);
        output.check_size()?;
    }
    Ok(())
}

/// Gives each line that is not blank, after its number.
fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty())
}

/// A plain word and a number could be anything, so a label or an underscore is needed too.
pub(crate) fn is_sample(line: &str) -> bool {
    let Some(sample) = Sample::parse(line, usize::MAX) else {
        return false;
    };
    !sample.labels.is_empty() || sample.name.contains('_')
}

/// Gives the family and the type that a comment declares.
fn declared_type(comment: &str) -> Option<(String, &str)> {
    let declaration = comment.trim_start().strip_prefix("TYPE ")?;
    let (family, metric_type) = take_name(declaration)?;
    Some((family, metric_type.trim()))
}

/// The name and the labels together tell a sample from all others.
pub(crate) fn series(name: &str, labels: &[(String, String)]) -> String {
    if labels.is_empty() {
        return name.into();
    }
    let pairs: Vec<String> = labels
        .iter()
        .map(|(label, value)| format!("{label}={}", serde_json::json!(value)))
        .collect();
    format!("{}{{{}}}", name, pairs.join(","))
}

#[derive(Default)]
struct Sample<'l> {
    name: String,
    /// They are in the order of their names.
    labels: Vec<(String, String)>,
    value: &'l str,
    timestamp: Option<&'l str>,
}

impl<'l> Sample<'l> {
    fn read(line: &'l str, number: usize, output: &Output) -> Result<Self, Fault> {
        let Some(sample) = Self::parse(line, output.limits.columns) else {
            let cause = format!("{} is not name{{label=\"text\"}} number", excerpt(line));
            return Err(fault(number, cause));
        };
        output.check_columns(sample.labels.len(), number)?;
        Ok(sample)
    }

    /// It keeps at most one label more than `most_labels`.
    fn parse(line: &'l str, most_labels: usize) -> Option<Self> {
        let mut sample = Self::default();
        let mut rest = line;
        if let Some((name, after_name)) = take_name(line) {
            sample.name = name;
            rest = after_name;
        }
        if let Some(inner) = rest.trim_start().strip_prefix('{') {
            rest = sample.take_labels(inner, most_labels)?;
        } else if !rest.starts_with([' ', '\t']) {
            return None;
        }

        // What follows a # is an exemplar.
        let numbers = rest.split('#').next()?;
        let mut words = numbers.split_whitespace();
        sample.value = words.next()?;
        sample.timestamp = words.next();

        let is_number = |word: &str| word.parse::<f64>().is_ok();
        let are_numbers = is_number(sample.value) && sample.timestamp.is_none_or(is_number);
        if !are_numbers || words.next().is_some() || sample.name.is_empty() {
            return None;
        }
        Some(sample)
    }

    /// Reads up to the closing brace, and gives what follows it.
    fn take_labels(&mut self, text: &'l str, most: usize) -> Option<&'l str> {
        let mut rest = text.trim_start();
        while !rest.starts_with('}') {
            let (label, after_label) = take_name(rest)?;
            if let Some(assigned) = after_label.trim_start().strip_prefix('=') {
                let (value, after_value) = take_string(assigned)?;
                if self.labels.len() <= most {
                    self.labels.push((label, value));
                }
                rest = after_value;
            } else if self.name.is_empty() {
                // A metric whose name needs quotes has it among its labels.
                self.name = label;
                rest = after_label;
            } else {
                return None;
            }
            rest = rest.trim_start().trim_start_matches(',').trim_start();
        }
        self.labels.sort();
        rest.strip_prefix('}')
    }

    fn write(&self, types: &HashMap<String, &str>, xml: &mut Markup) {
        let metric_type = SUFFIXES.iter().find_map(|suffix| {
            let family = self.name.strip_suffix(suffix)?;
            types.get(family).copied()
        });

        xml.open("metric");
        xml.attribute("name", &self.name);
        xml.attribute("series", &series(&self.name, &self.labels));
        xml.optional("type", metric_type);
        xml.optional("timestamp", self.timestamp);

        xml.open("labels");
        for (label, value) in &self.labels {
            xml.field(label, Some(value));
        }
        xml.close();

        xml.leaf("value", as_xpath_number(self.value));
        xml.close();
    }
}

fn take_string(text: &str) -> Option<(String, &str)> {
    let inner = text.trim_start().strip_prefix('"')?;
    take_quoted(inner, |sign| match sign {
        'n' => Some('\n'),
        other => quote_or_backslash(other),
    })
}

/// A name is plain, or since Prometheus 3 in quotes.
fn take_name(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start();
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c);
    let length = text.find(ends_name).unwrap_or(text.len());
    let (name, rest) = text.split_at(length);
    if name.starts_with(|c: char| !c.is_ascii_digit()) {
        return Some((name.into(), rest));
    }
    take_string(text)
}

/// The format allows a plus sign, and several spellings of infinity. XPath reads neither.
fn as_xpath_number(value: &str) -> &str {
    match value.parse::<f64>() {
        Ok(f64::INFINITY) => "+Inf",
        Ok(f64::NEG_INFINITY) => "-Inf",
        _ => value.strip_prefix('+').unwrap_or(value),
    }
}
