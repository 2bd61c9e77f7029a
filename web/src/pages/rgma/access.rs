//! The form with a table's readers and writers.

use serde::Serialize;
use serde_json::Value;
use xsieve_rgma::{Grant, TableInfo};

use crate::pages::form::{Form, names_in, non_blank};

/// A table's access as its form shows it. A blank field stands for all, and a blank row for no
/// grant.
#[derive(Serialize)]
pub(super) struct AccessFields {
    readers: Option<Vec<Grant>>,
    writers: Option<Vec<String>>,
}

impl AccessFields {
    pub fn of_table(table: &TableInfo) -> Self {
        Self {
            readers: table.readers.as_deref().map(shown_grants),
            writers: table.writers.clone(),
        }
    }

    /// Filling in a list is a clear wish even if its box was forgotten, but not if the box was just
    /// unticked. `opened` is the access when the form was opened.
    pub fn of_form(form: &Form, opened: &Value) -> Self {
        let mut access = Self {
            readers: None,
            writers: None,
        };

        let grants = read_grants(form);
        let has_first_grants = !grants.is_empty() && opened["readers"].is_null();
        if form.has("restricted") || has_first_grants {
            access.readers = Some(grants);
        }

        let writers = form.names("writers");
        let has_first_writers = !writers.is_empty() && opened["writers"].is_null();
        if form.has("few_writers") || has_first_writers {
            access.writers = Some(writers);
        }
        access
    }
}

fn shown_grants(grants: &[Grant]) -> Vec<Grant> {
    let is_emptied = |names: &Option<Vec<String>>| names.as_ref().is_some_and(Vec::is_empty);
    let mut shown = Vec::new();
    for grant in grants {
        // A grant whose users were all deleted gives nothing, and must not come back as one for
        // everybody.
        if is_emptied(&grant.to) || is_emptied(&grant.columns) {
            continue;
        }
        // A grant of everything to everybody would be a blank row.
        let mut grant = grant.clone();
        if grant == Grant::default() {
            grant.condition = Some("TRUE".into());
        }
        shown.push(grant);
    }
    shown
}

fn read_grants(form: &Form) -> Vec<Grant> {
    let mut grants = Vec::new();
    for [to, condition, columns] in form.rows(["to", "where", "columns"]) {
        let grant = Grant {
            to: names_unless_blank(to),
            condition: non_blank(condition).map(String::from),
            columns: names_unless_blank(columns),
        };
        if grant != Grant::default() {
            grants.push(grant);
        }
    }
    grants
}

fn names_unless_blank(text: &str) -> Option<Vec<String>> {
    let names = names_in(text);
    if names.is_empty() { None } else { Some(names) }
}
