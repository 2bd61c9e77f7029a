//! What a sample of data shows: where its records are, what names them, and what fields they have.

mod fields;
mod records;

pub use fields::{Field, FieldType, Group, groups, values};
pub use records::Proposal;
use serde::Serialize;
use xsieve_filter::{Document, Node, XPath};

use crate::{Format, Mode};

const RECORDS_DESCRIBED: usize = 1000;

#[derive(Debug, Serialize)]
pub struct Findings {
    pub format: Format,
    /// The likeliest first.
    pub proposals: Vec<Proposal>,
    /// The fields of the first proposal's records.
    pub groups: Vec<Group>,
}

fn records_in<'d>(docs: &'d [Document], split: &str) -> Option<Vec<(&'d Document, Vec<Node>)>> {
    let split = XPath::new(split).ok()?;
    docs.iter()
        .map(|doc| Some((doc, split.on(doc).select(Node::ROOT).ok()?)))
        .collect()
}

/// What a format says of its records by itself.
fn by_format(docs: &[Document], format: Format) -> Option<Proposal> {
    let tried = |split, key| {
        Proposal::tried(
            docs,
            split,
            key,
            if key.is_some() {
                Mode::Snapshot
            } else {
                Mode::Stream
            },
        )
    };
    match format {
        Format::Ldif => tried("/ldif/entry", Some("@dn")),
        Format::Prometheus => tried("/metrics/metric", Some("@series")),
        Format::Netlogger | Format::Lines => tried("/log/line", None),
        _ => None,
    }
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
    let recipe = recipe.and_then(|recipe| {
        let mut proposal = Proposal::tried(docs, recipe.split, recipe.key, recipe.mode)?;
        proposal.recipe = Some(recipe.name);
        Some(proposal)
    });
    let mut proposals = Vec::from_iter(recipe);
    for own in by_format(docs, format).map_or_else(|| records::propose(docs), |only| vec![only]) {
        if proposals
            .iter()
            .all(|known| (known.records, &known.keys) != (own.records, &own.keys))
        {
            proposals.push(own);
        }
    }
    let records =
        records_in(docs, proposals.first().map_or("/*", |best| &best.split)).unwrap_or_default();
    let records = records
        .into_iter()
        .flat_map(|(doc, nodes)| nodes.into_iter().map(move |node| (doc, node)));
    Findings {
        format,
        groups: groups(records.take(RECORDS_DESCRIBED)),
        proposals,
    }
}

/// Any text as an XPath literal.
pub fn literal(text: &str) -> String {
    match (text.contains('\''), text.contains('"')) {
        (false, _) => format!("'{text}'"),
        (_, false) => format!("\"{text}\""),
        _ => format!("concat('{}')", text.replace('\'', "', \"'\", '")),
    }
}
