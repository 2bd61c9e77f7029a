//! Prometheus's text exposition, and OpenMetrics: `<metrics>`, with a `<metric>` for each sample.

use std::collections::HashMap;

use super::log::quoted;
use super::{Fault, Output, excerpt, fault};

/// What a histogram, a summary or a counter adds to its family's name.
const SUFFIXES: [&str; 7] = [
    "", "_bucket", "_sum", "_count", "_total", "_created", "_info",
];

struct Sample<'l> {
    name: String,
    /// In the order of their names.
    labels: Vec<(String, String)>,
    value: &'l str,
    timestamp: Option<&'l str>,
}

fn string(text: &str) -> Option<(String, &str)> {
    quoted(text.trim_start().strip_prefix('"')?, |c| {
        if c == 'n' {
            Some('\n')
        } else {
            "\"\\".contains(c).then_some(c)
        }
    })
}

/// Plain, or since Prometheus 3 in quotes.
fn name(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c))
            .unwrap_or(text.len()),
    );
    if name.starts_with(|c: char| !c.is_ascii_digit()) {
        Some((name.into(), rest))
    } else {
        string(text)
    }
}

fn sample(line: &str) -> Option<Sample<'_>> {
    let ((mut own, mut rest), mut labels) =
        (name(line).unwrap_or((String::new(), line)), Vec::new());
    if let Some(inner) = rest.trim_start().strip_prefix('{') {
        rest = inner.trim_start();
        while !rest.starts_with('}') {
            let (label, after) = name(rest)?;
            match after.trim_start().strip_prefix('=').map(string) {
                Some(pair) => {
                    let (value, after) = pair?;
                    labels.push((label, value));
                    rest = after;
                }
                None if own.is_empty() => (own, rest) = (label, after),
                None => return None,
            }
            rest = rest.trim_start().trim_start_matches(',').trim_start();
        }
        rest = &rest[1..];
    } else if !rest.starts_with([' ', '\t']) {
        return None;
    }
    labels.sort();
    // What follows a # is an exemplar.
    let mut words = rest.split('#').next()?.split_whitespace();
    let (value, timestamp) = (words.next()?, words.next());
    let are_numbers = timestamp
        .into_iter()
        .chain([value])
        .all(|word| word.parse::<f64>().is_ok());
    (are_numbers && words.next().is_none() && !own.is_empty()).then_some(Sample {
        name: own,
        labels,
        value,
        timestamp,
    })
}

/// The format allows a plus sign, and several spellings of infinity. XPath reads neither.
fn as_xpath_number(value: &str) -> &str {
    match value.parse::<f64>() {
        Ok(f64::INFINITY) => "+Inf",
        Ok(f64::NEG_INFINITY) => "-Inf",
        _ => value.strip_prefix('+').unwrap_or(value),
    }
}

pub(super) fn is_sample(line: &str) -> bool {
    sample(line).is_some_and(|sample| !sample.labels.is_empty() || sample.name.contains('_'))
}

pub(super) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let mut types = HashMap::new();
    output.xml.open("metrics");
    for (number, line) in (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
    {
        if let Some(comment) = line.strip_prefix('#') {
            types.extend(
                comment
                    .trim_start()
                    .strip_prefix("TYPE ")
                    .and_then(name)
                    .map(|(family, kind)| (family, kind.trim())),
            );
            continue;
        }
        let unreadable = || {
            fault(
                number,
                format!("{} is not name{{label=\"text\"}} number", excerpt(line)),
            )
        };
        let Sample {
            name,
            labels,
            value,
            timestamp,
        } = sample(line).ok_or_else(unreadable)?;
        let pairs: Vec<String> = labels
            .iter()
            .map(|(label, value)| format!("{label}={}", serde_json::json!(value)))
            .collect();
        let series = if pairs.is_empty() {
            name.clone()
        } else {
            format!("{name}{{{}}}", pairs.join(","))
        };
        let kind = SUFFIXES
            .iter()
            .find_map(|suffix| types.get(name.strip_suffix(suffix)?).copied());
        let xml = output
            .xml
            .open("metric")
            .attribute("name", &name)
            .attribute("series", &series)
            .optional("type", kind);
        xml.optional("timestamp", timestamp).open("labels");
        for (label, value) in &labels {
            xml.field(label, Some(value));
        }
        xml.close()
            .field("value", Some(as_xpath_number(value)))
            .close();
        output.check_size()?;
    }
    if !text.ends_with('\n') && !text.ends_with("# EOF") {
        output
            .warnings
            .push("the last line has no end, so its value may have been cut short".into());
    }
    Ok(())
}
