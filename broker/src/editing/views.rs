//! Putting and removing views.

use std::sync::Arc;

use serde_json::json;
use xsieve_engine::catalog::{EDITION, Entity, VIEW_EDITION, View, ViewRecord};
use xsieve_engine::journal::Decision;
use xsieve_engine::{Result, ViewId, ViewSpec, check_line, check_name};
use xsieve_store::tables::{heartbeats, history, newcomers, scopes, series_log, troubles};

use super::differences::{differing_fields, into_fields};
use super::edit::Edit;
use crate::base::caller::Caller;

impl Edit<'_> {
    /// Without a caller, the view comes from the configuration. What its recipe says must have been
    /// filled in.
    pub fn put_view(
        &mut self,
        name: &str,
        spec: ViewSpec,
        by: Option<&Caller>,
    ) -> Result<Arc<View>> {
        check_name("a view's name", name)?;
        check_line("description", spec.description.as_deref(), 500)?;
        check_line("topic_namespace", spec.path_namespace.as_deref(), 2000)?;

        let configured = by.is_none();
        let before = self.views.get(name).cloned();
        if let Some(before) = &before
            && *before.spec() == spec
            && before.record.configured == configured
        {
            return Ok(before.clone());
        }
        let former = before.as_ref().map(|before| before.spec().clone());
        let detail = describe_change(&former.unwrap_or_default(), &spec);
        self.audit(by, "view.put", name, &detail);

        let mut record = ViewRecord {
            id: ViewId(self.new_id()),
            name: name.into(),
            owner: by.map(Caller::id),
            configured,
            spec,
            since: self.version,
            created_at: self.now,
            edition: VIEW_EDITION,
        };
        if let Some(before) = before {
            record.id = before.record.id;
            record.created_at = before.record.created_at;
            if !configured {
                record.owner = before.record.owner;
            }
        }
        // The catalog compiles without limits on size, so they are applied here.
        let view = View::new(record.clone(), &self.node.settings.limits.options())?;
        self.put(Entity::View(Box::new(record)))?;
        Ok(Arc::new(view))
    }

    /// Mends the views that an earlier release stored, once. That has each of their scopes
    /// evaluated again, and so upgraded.
    pub fn upgrade_views(&mut self) -> Result {
        for view in self.views.clone().values() {
            let edition = view.record.edition;
            let mut spec = view.spec().clone();
            if edition < EDITION {
                spec = spec.mended();
            }
            if edition < VIEW_EDITION {
                spec = spec.with_outcomes_of_jobs();
            }
            if edition < EDITION || spec != *view.spec() {
                let record = ViewRecord {
                    spec,
                    since: self.version,
                    edition: VIEW_EDITION,
                    ..view.record.clone()
                };
                self.put(Entity::View(Box::new(record)))?;
            }
        }
        Ok(())
    }

    /// Its data goes, and its alerts are cancelled.
    pub fn remove_view(&mut self, view: &View) -> Result {
        let name = view.name();
        // Its owner's say must not carry over to whoever makes a view of that name next.
        for silence in self.silences.clone().values() {
            if silence.is_for_everyone && silence.view.as_deref() == Some(name) {
                self.remove(silence.id.0)?;
            }
        }
        self.batch.push(scopes::delete_view(name));
        self.batch.push(series_log::delete_view(name));

        history::delete_view(&mut self.batch, name);
        self.batch.push(heartbeats::delete_view(name));
        newcomers::delete_view(&mut self.batch, name);
        self.batch.push(troubles::delete_view(name));
        self.journal.add(&Decision::RemoveView { name });
        self.remove(view.record.id.0)
    }
}

fn describe_change(before: &ViewSpec, after: &ViewSpec) -> String {
    let access = describe_access(after);
    let fields = differing_fields(&into_fields(json!(before)), &into_fields(json!(after)));
    if fields.is_empty() {
        return access;
    }
    format!("{access}; fields: {}", fields.join(", "))
}

fn describe_access(spec: &ViewSpec) -> String {
    let readers = match &spec.readers {
        Some(names) => format!("[{}]", names.join(", ")),
        None => "all users".into(),
    };
    let writers = spec.writers.join(", ");
    let mut access = format!("readers: {readers}; writers: [{writers}]");
    if let Some(belongs_to) = &spec.belongs_to {
        access.push_str(&format!("; belongs_to: {belongs_to}"));
    }
    access
}
