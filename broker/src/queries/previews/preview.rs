//! Running a draft on the current data.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, Scope, StoredDocument};
use xsieve_engine::trends::{Coverage, Past};
use xsieve_engine::{Result, Time};
use xsieve_filter::Node;
use xsieve_notifiers::Reading;

use super::current::ScopeData;

use super::sandbox::Sandbox;
use super::turns::Interest;
use crate::reporting::readings;

const MOST_ITEMS: usize = 100;
// Likely mistakes are looked for in this much of the data.
const CHECKED_SCOPES: usize = 20;
const CHECKED_DOCUMENTS: usize = 200;

const OVER_BUDGET: &str = "the expression exceeds its step budget on this data";
const NO_OWN_RECORDS: &str = "you see only your own records in this view, and have none at present";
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
    /// These are the warnings about the expressions themselves.
    #[serde(skip)]
    pub(crate) likely_mistakes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PreviewItem {
    pub scope: String,
    /// Null for the document as a whole.
    pub key: Option<String>,
    /// As in an alert.
    pub record_key: Option<String>,
    pub values: Vec<Reading>,
    pub message: Option<String>,
}

/// A preview of the scopes that have been tried so far.
pub(super) struct PreviewRun {
    sandbox: Sandbox,
    preview: Preview,
    notes: BTreeSet<String>,
    scopes_tried: usize,
    scopes_checked: usize,
    /// These are those of the document that has fewest, as one document can show that something is
    /// no mistake.
    likely_mistakes: Option<Vec<String>>,
    coverage: Coverage,
}

impl PreviewRun {
    pub fn new(sandbox: Sandbox) -> Self {
        Self {
            coverage: sandbox.coverage(),

            sandbox,
            preview: Preview::default(),
            notes: BTreeSet::new(),
            scopes_tried: 0,
            scopes_checked: 0,
            likely_mistakes: None,
        }
    }

    pub fn with_scope(
        mut self,
        data: ScopeData,
        past: Option<Past>,
        interest: &Interest,
    ) -> Result<Self> {
        let fewest = self.likely_mistakes.as_ref().map_or(usize::MAX, Vec::len);
        // A scope in which an owner has nothing cannot show that something is no mistake.
        if fewest > 0 && self.scopes_checked < CHECKED_SCOPES && !data.is_empty() {
            self.scopes_checked += 1;
            let mistakes = likely_mistakes(&self.sandbox, &data.input)?;
            if mistakes.len() < fewest {
                self.likely_mistakes = Some(mistakes);
            }
        }

        interest.check()?;
        let scope = add_scope(
            &self.sandbox,
            data,
            past,
            &mut self.preview,
            &mut self.notes,
        )?;
        self.coverage.add(scope.tracks(), None);
        self.scopes_tried += 1;
        Ok(self)
    }

    pub fn finish(mut self) -> Preview {
        if self.scopes_tried == 0 {
            let note = if self.sandbox.scopes.are_all() {
                "the view has no data yet"
            } else {
                "the view has no data in these scopes yet"
            };
            self.notes.insert(note.into());
        } else if self.preview.records == 0 && self.sandbox.own_names.is_some() {
            self.notes.insert(NO_OWN_RECORDS.into());
        } else {
            self.notes.extend(self.coverage.lack());
        }
        self.preview.likely_mistakes = self.likely_mistakes.unwrap_or_default();
        self.preview.warnings = self.preview.likely_mistakes.clone();
        self.preview.warnings.extend(self.notes);
        self.preview
    }
}

fn add_scope(
    sandbox: &Sandbox,
    data: ScopeData,
    past: Option<Past>,
    preview: &mut Preview,
    notes: &mut BTreeSet<String>,
) -> Result<Scope> {
    if let Input::Records(records) = &data.input {
        preview.records += records.len() as u64;
    }
    let mut scope = Scope::default();
    scope.facts.published_at = data.at;
    let mut update = sandbox.update(&data.scope, data.at);
    update.reevaluate(&mut scope, Some(data.input), past)?;

    let mut changes = update.changes;
    preview.records += changes.receipt.records;
    preview.matches += changes.receipt.opened;
    notes.extend(changes.receipt.warnings.drain(..));
    if !scope.facts.over_budget.is_empty() {
        notes.insert(OVER_BUDGET.into());
    }

    for alert in changes.into_first_alerts(MOST_ITEMS - preview.items.len())? {
        if alert.key.is_none() && sandbox.view.key.is_some() {
            notes.insert(OUTSIDE_RECORDS.into());
        }
        preview.items.push(PreviewItem {
            scope: data.scope.clone(),
            key: alert.key.as_deref().map(Into::into),
            record_key: alert.record_key().as_deref().map(Into::into),
            values: readings(&alert.details.values),
            message: alert.details.message.clone(),
        });
    }
    Ok(scope)
}

/// Gives those of the document that has fewest.
fn likely_mistakes(sandbox: &Sandbox, input: &Input) -> Result<Vec<String>> {
    let documents = checked_documents(&sandbox.view, input)?;
    let by_document = documents.iter().map(|stored| mistakes_in(sandbox, stored));
    Ok(by_document.min_by_key(Vec::len).unwrap_or_default())
}

fn mistakes_in(sandbox: &Sandbox, stored: &StoredDocument) -> Vec<String> {
    let catalog = &sandbox.catalog;
    let draft = catalog.subscriptions.values().next();
    let Some(mut evaluation) = draft.and_then(|draft| catalog.evaluation(draft, &stored.doc))
    else {
        return Vec::new();
    };
    let mut mistakes = evaluation.warnings(Node::ROOT);

    // These are evaluated on each record, and on the document as a whole.
    let calls = sandbox.calls();
    let mut expressions = Vec::from_iter(draft.and_then(|draft| draft.policy().critical_when()));
    for call in &calls {
        expressions.push(call.argument());
        expressions.extend(call.level());
    }
    let mut subjects = stored.records.clone();
    subjects.push(stored.doc.root_element());
    for expression in expressions {
        for mistake in expression.on(&stored.doc).warnings_among(&subjects) {
            if !mistakes.contains(&mistake) {
                mistakes.push(mistake);
            }
        }
    }
    mistakes
}

fn checked_documents(view: &View, input: &Input) -> Result<Vec<StoredDocument>> {
    match input {
        Input::Snapshot(body) => {
            let mut documents = StoredDocument::of_publication(view, body, Time::default())?;
            documents.truncate(CHECKED_DOCUMENTS);
            Ok(documents)
        }
        Input::Records(records) => {
            let first = records.iter().take(CHECKED_DOCUMENTS);
            first
                .map(|record| StoredDocument::of_record(view, record))
                .collect()
        }
    }
}
