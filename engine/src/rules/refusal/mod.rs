//! Telling failure from emptiness. Taken for a snapshot without records, an error reply would end
//! every alert.
//!
//! A view's `refuse` has the first word. After that, a snapshot is refused if it has no record and
//! shows that it is not this view's data. Whatever merely has no record is accepted.

mod judge;
mod signs;

use xsieve_filter::{Document, Node, OverBudget};
use xsieve_formats::next_page;

use super::{Scope, ScopeUpdate};
use crate::catalog::{View, ViewRecord};
use crate::{Conversion, Error, Limits, Mode, Result, Time, ViewSpec};
use judge::{Finding, Judge, root_name};

impl ScopeUpdate<'_> {
    /// Fails with the cause if the documents must not be taken for the view's data.
    pub fn admit(
        &self,
        scope: &mut Scope,
        docs: &mut [Document],
        conversion: Option<&Conversion>,
    ) -> Result {
        admit(
            self.view,
            docs,
            conversion,
            &mut scope.facts.usual_root,
            self.now,
        )
    }
}

/// Does the same for data that goes to no scope. The caller keeps `usual_root` for the next time.
pub fn admit_without_scope(
    spec: &ViewSpec,
    limits: &Limits,
    docs: &mut [Document],
    conversion: Option<&Conversion>,
    usual_root: &mut Option<String>,
    now: Time,
) -> Result {
    let record = ViewRecord {
        spec: spec.clone(),
        ..ViewRecord::default()
    };
    let view = View::new(record, &limits.options())?;
    admit(&view, docs, conversion, usual_root, now)
}

fn admit(
    view: &View,
    docs: &mut [Document],
    conversion: Option<&Conversion>,
    usual_root: &mut Option<String>,
    now: Time,
) -> Result {
    for doc in docs.iter_mut() {
        doc.set_time(now.seconds());
        check_refuse(view, doc)?;
    }
    check_fit(view, docs, conversion, usual_root)
}

/// Refuses a snapshot that is not the view's data, and keeps `usual_root` up to date.
fn check_fit(
    view: &View,
    docs: &[Document],
    conversion: Option<&Conversion>,
    usual_root: &mut Option<String>,
) -> Result {
    if view.spec().mode != Mode::Snapshot {
        return Ok(());
    }
    let is_whole = conversion.is_some_and(|conversion| conversion.has_all_wanted_pages);
    if !is_whole && docs.last().is_some_and(|doc| next_page(doc).is_some()) {
        return Err(Error::invalid(
            "the data is one page of several, so the records of the others would seem gone; an \
             http source reads them all",
        ));
    }
    let Some(split) = &view.split else {
        return Ok(());
    };

    let judge = Judge {
        view,
        split,
        conversion,
        usual_root: usual_root.as_deref(),
    };
    let mut root_with_records = None;
    let mut objection = None;
    for doc in docs {
        match judge.examine(doc).map_err(over_budget)? {
            Finding::Records => root_with_records = Some(root_name(doc)),
            Finding::Empty => {}
            Finding::Failure(cause) => return Err(Error::invalid(cause)),
            Finding::Foreign(cause) => objection = objection.or(Some(cause)),
        }
    }

    if let Some(root) = root_with_records {
        *usual_root = Some(root.into());
    } else if let Some(cause) = objection {
        return Err(Error::invalid(cause));
    }
    Ok(())
}

fn check_refuse(view: &View, doc: &Document) -> Result {
    let Some(refuse) = &view.refuse else {
        return Ok(());
    };
    let mut evaluation = refuse.on(doc);
    if !evaluation.boolean(Node::ROOT).map_err(over_budget)? {
        return Ok(());
    }

    let text = if refuse.selects_nodes() {
        let nodes = evaluation.select(Node::ROOT).map_err(over_budget)?;
        signs::quote(doc, &nodes)
    } else {
        let value = evaluation.string(Node::ROOT).map_err(over_budget)?;
        signs::shorten(&value)
    };
    let message = match text.as_str() {
        "" | "true" => format!("the view refuses data of which this is true: {refuse}"),
        _ => format!("the view refuses this data: {text}"),
    };
    Err(Error::invalid(message))
}

fn over_budget(_: OverBudget) -> Error {
    Error::invalid("the view's split, key or refuse exceeds its step budget on this data")
}
