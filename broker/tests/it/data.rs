//! Short ways to write what is published, and to read what is told.

use serde::Serialize;
use serde_json::{Value, json};
use xsieve_notifiers::{Item, Report, Severity};

/// Writes `a=9 b=1` as a document of records, each with a name and a load.
pub fn hosts(loads: &str) -> String {
    let mut records = String::new();
    for pair in loads.split_whitespace() {
        let (name, load) = pair.split_once('=').unwrap();
        records += &format!("<h n='{name}' load='{load}'/>");
    }
    format!("<c site='RAL'>{records}</c>")
}

/// Writes `a=9@ada b=1@bob` as [`hosts`] does, with the owners of each record.
pub fn owned_hosts(loads: &str) -> String {
    let mut records = String::new();
    for record in loads.split_whitespace() {
        let (name, rest) = record.split_once('=').unwrap();
        let (load, owners) = rest.split_once('@').unwrap();
        records += &format!("<h n='{name}' load='{load}' of='{owners}'/>");
    }
    format!("<c site='RAL'>{records}</c>")
}

/// These are the settings of a view of [`owned_hosts`] that has no readers.
pub fn view_with_owners(mode: &str) -> Value {
    json!({"mode": mode, "belongs_to": "@of", "readers": []})
}

/// Writes the same load for many hosts, as in `h0=9 h1=9 `.
pub fn loads_of(prefix: &str, count: usize, load: u32) -> String {
    (0..count)
        .map(|number| format!("{prefix}{number}={load} "))
        .collect()
}

/// It selects nothing, and runs out of budget on [`too_costly`].
pub const COSTLY_XPATH: &str = "//h[count(m[count(following::*) + count(preceding::*) < 0]) > 0]";

/// Writes one record with very many children.
pub fn too_costly() -> String {
    format!("<c><h n='a'>{}</h></c>", "<m/>".repeat(3000))
}

/// Returns the word by which the API calls a status or a state.
pub fn word_for(value: impl Serialize) -> String {
    json!(value).as_str().unwrap().to_owned()
}

/// Sums up a report, as in `matched a, restored b`.
pub fn outline(report: &Report) -> String {
    let items: Vec<String> = report.items.iter().map(outline_item).collect();
    items.join(", ")
}

/// Sums up several reports, as in `matched a, restored b | gone c`.
pub fn outline_all(reports: &[Report]) -> String {
    let outlines: Vec<String> = reports.iter().map(outline).collect();
    outlines.join(" | ")
}

fn outline_item(item: &Item) -> String {
    let mut status = word_for(item.status);
    // Most items are warnings, so only the others say what they are.
    match (item.previous_severity, item.severity) {
        (Some(previous), severity) => {
            status += &format!("({}>{})", previous.name(), severity.name())
        }
        (None, Severity::Warning) => {}
        (None, severity) => status += &format!("({})", severity.name()),
    }
    let subject = item.key.as_deref().or(item.scope.as_deref());
    match subject {
        None | Some("") => status,
        Some(subject) => format!("{status} {subject}"),
    }
}

/// Returns the items of an outline in alphabetical order, for a report whose order is not fixed.
pub fn sorted_items(outline: &str) -> Vec<&str> {
    let mut items: Vec<&str> = outline.split(", ").collect();
    items.sort_unstable();
    items
}
