//! Running a draft on the current data.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::rules::{Input, Scope, read_stored};
use xsieve_engine::{Result, Time};
use xsieve_filter::{Document, Node};
use xsieve_notifiers::Reading;

use super::sandbox::Sandbox;
use crate::reporting::readings;

pub(super) const MOST_SCOPES: usize = 1000;
const MOST_ITEMS: usize = 100;
// Likely mistakes are looked for in this much of the data.
const CHECKED_SCOPES: usize = 20;
const CHECKED_DOCUMENTS: usize = 200;

const OVER_BUDGET: &str = "the expression exceeds its step budget on this data";
const OUTSIDE_RECORDS: &str = "it selects something outside every record, or is a plain condition, \
    so it counts for the document as a whole, whose key is null";

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Preview {
    /// How many records were looked at.
    pub records: u64,
    /// How many alerts would be open; `items` has the first 100.
    pub matches: u64,
    pub items: Vec<PreviewItem>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PreviewItem {
    pub scope: String,
    /// Null for the document as a whole.
    pub key: Option<String>,
    pub values: Vec<Reading>,
    pub message: Option<String>,
}

/// A scope's current data.
pub(super) struct ScopeData {
    pub scope: String,
    pub at: Time,
    pub input: Input,
}

pub(super) fn run(sandbox: &Sandbox, all_data: Vec<ScopeData>) -> Result<Preview> {
    let mut notes = BTreeSet::new();
    if all_data.is_empty() {
        notes.insert("the view has no data yet".into());
    }
    if all_data.len() == MOST_SCOPES {
        notes.insert(format!("only the first {MOST_SCOPES} scopes were tried"));
    }

    let mut preview = Preview {
        warnings: likely_mistakes(sandbox, &all_data)?,
        ..Preview::default()
    };
    for data in all_data {
        add_scope(sandbox, data, &mut preview, &mut notes)?;
    }
    preview.warnings.extend(notes);
    Ok(preview)
}

fn add_scope(
    sandbox: &Sandbox,
    data: ScopeData,
    preview: &mut Preview,
    notes: &mut BTreeSet<String>,
) -> Result {
    if let Input::Records(records) = &data.input {
        preview.records += records.len() as u64;
    }
    let mut scope = Scope::default();
    scope.facts.published_at = data.at;
    let mut update = sandbox.update(&data.scope, data.at);
    update.reevaluate(&mut scope, Some(data.input))?;

    let mut changes = update.changes;
    preview.records += changes.receipt.records;
    preview.matches += changes.receipt.opened;
    notes.extend(changes.receipt.warnings);
    if !scope.facts.over_budget.is_empty() {
        notes.insert(OVER_BUDGET.into());
    }

    changes.alerts.sort_by_key(|alert| alert.id);
    changes.alerts.truncate(MOST_ITEMS - preview.items.len());
    for alert in changes.alerts {
        if alert.key.is_none() && sandbox.view.key.is_some() {
            notes.insert(OUTSIDE_RECORDS.into());
        }
        preview.items.push(PreviewItem {
            scope: data.scope.clone(),
            key: alert.key.as_deref().map(Into::into),
            values: readings(&alert.details.values),
            message: alert.details.message.clone(),
        });
    }
    Ok(())
}

/// Gives those of the document that has fewest, as one document can show that something is no
/// mistake.
fn likely_mistakes(sandbox: &Sandbox, all_data: &[ScopeData]) -> Result<Vec<String>> {
    let catalog = &sandbox.catalog;
    let Some(xpath) = catalog
        .subscriptions
        .values()
        .find_map(|draft| draft.plain(&catalog.options))
    else {
        return Ok(Vec::new());
    };
    let mut by_scope = Vec::new();
    for data in all_data.iter().take(CHECKED_SCOPES) {
        let documents = checked_documents(&data.input)?;
        let by_document = documents
            .iter()
            .map(|document| xpath.on(document).warnings(Node::ROOT));
        by_scope.push(by_document.min_by_key(Vec::len).unwrap_or_default());
    }
    Ok(by_scope
        .into_iter()
        .min_by_key(Vec::len)
        .unwrap_or_default())
}

fn checked_documents(input: &Input) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    match input {
        Input::Snapshot(body) => {
            documents = read_stored(body)?;
            documents.truncate(CHECKED_DOCUMENTS);
        }
        Input::Records(records) => {
            for record in records.iter().take(CHECKED_DOCUMENTS) {
                let (document, _) = record.parse()?;
                documents.push(document);
            }
        }
    }
    Ok(documents)
}
