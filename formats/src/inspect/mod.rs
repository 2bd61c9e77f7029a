//! What a sample of data shows: where its records are, what names them, and what fields they have.

mod fields;
mod keys;
mod measure;
mod notation;
mod proposal;
mod records;
mod table_key;
mod values;

pub use fields::{Field, FieldType, Group, groups, kind_of_record};
pub use measure::Measure;
pub use notation::Notation;
pub use proposal::Proposal;
use serde::Serialize;
pub use values::{FieldValue, values};
use xsieve_filter::Document;

use crate::{Format, Mode};

const RECORDS_DESCRIBED: usize = 1000;

/// The key of a record that is a member of a JSON object, and is named by nothing else. A name that
/// XML does not allow is in the attribute.
pub const NAME_AS_KEY: &str = "concat(@name, local-name(self::*[not(@name)]))";

#[derive(Debug, Serialize)]
pub struct Findings {
    pub format: Format,
    /// The likeliest comes first.
    pub proposals: Vec<Proposal>,
    /// The fields of the first proposal's records.
    pub groups: Vec<Group>,
}

/// How a recipe divides the documents that it is for.
pub struct RecipeLayout {
    pub name: &'static str,
    pub split: &'static str,
    pub key: Option<&'static str>,
    pub mode: Mode,
}

/// `recipe` is proposed first, if it fits the documents.
pub fn examine(docs: &[Document], format: Format, recipe: Option<RecipeLayout>) -> Findings {
    let mut proposals = Vec::new();
    if let Some(recipe) = recipe
        && let Some(mut proposal) = Proposal::tried(docs, recipe.split, recipe.key, recipe.mode)
    {
        proposal.recipe = Some(recipe.name);
        proposals.push(proposal);
    }

    let guesses = match proposal_by_format(docs, format) {
        Some(only) => vec![only],
        None => records::propose(docs),
    };
    for guess in guesses {
        if !proposals
            .iter()
            .any(|known| known.gives_the_same_as(&guess))
        {
            proposals.push(guess);
        }
    }

    let best = proposals.first();
    let split = best.map_or("/*", |best| &best.split);
    let key = best.and_then(|best| best.key.as_deref());
    Findings {
        format,
        groups: describe_records(docs, split, key),
        proposals,
    }
}

/// Some formats say by themselves where their records are.
fn proposal_by_format(docs: &[Document], format: Format) -> Option<Proposal> {
    let snapshot = |split, key| Proposal::tried(docs, split, Some(key), Mode::Snapshot);
    match format {
        Format::Ldif => snapshot("/ldif/entry", "@dn"),
        Format::Prometheus => {
            snapshot("/metrics/metric", "@series").or_else(|| snapshot("/metrics/group", "@id"))
        }
        Format::Csv | Format::Tsv | Format::Aligned => {
            let key = table_key::table_key(docs.first()?)?;
            Proposal::tried(docs, "/table/row", Some(&key), Mode::Snapshot)
        }
        Format::Netlogger | Format::Syslog | Format::Lines => {
            Proposal::tried(docs, "/log/line", None, Mode::Stream)
        }
        _ => None,
    }
}

fn describe_records(docs: &[Document], split: &str, key: Option<&str>) -> Vec<Group> {
    let mut records = Vec::new();
    for (doc, nodes) in proposal::records_in(docs, split).unwrap_or_default() {
        records.extend(nodes.into_iter().map(|node| (doc, node)));
    }
    records.truncate(RECORDS_DESCRIBED);
    groups(records, key)
}

/// Writes any text as an XPath literal.
pub fn literal(text: &str) -> String {
    if !text.contains('\'') {
        return format!("'{text}'");
    }
    if !text.contains('"') {
        return format!("\"{text}\"");
    }
    format!("concat('{}')", text.replace('\'', "', \"'\", '"))
}
