//! The form with a view's settings.

use serde_json::{Value, json};
use xsieve_broker::{Broker, Error, ViewSpec};

use crate::pages::Form;

const TEXTS: [&str; 12] = [
    "description",
    "mode",
    "split",
    "key",
    "remove",
    "replaces",
    "expires",
    "refuse",
    "recipe",
    "stale_after",
    "expire_after",
    "keep_missing",
];
const FLAGS: [&str; 2] = ["require_scope", "replace_illegal_characters"];
const ACCESS: [&str; 3] = ["restricted", "readers", "writers"];

/// The settings that the form asks for. `before` is the view that it edits, if any, as it was when
/// it was opened.
pub(super) fn read(form: &Form, before: Option<&ViewSpec>) -> Value {
    let mut spec = form.object(&TEXTS);
    let readers = names(form, "readers");
    let former_readers = before.and_then(|view| view.readers.as_ref());
    // Typing new names is a clear wish, even if the box was forgotten. Names that were there before
    // are not.
    let has_new_names = readers
        .iter()
        .any(|name| former_readers.is_none_or(|former| !former.contains(name)));
    let is_restricted = form.filled("restricted").is_some() || has_new_names;
    spec["readers"] = json!(is_restricted.then_some(readers));
    spec["writers"] = json!(names(form, "writers"));
    for flag in FLAGS {
        spec[flag] = form.filled(flag).is_some().into();
    }
    spec
}

/// Refuses a name that is nobody's, as a slip would lock the real reader out. A name that the view
/// already lists may stay: the API takes names of users who are still to come.
pub(super) async fn check_access(
    broker: &Broker,
    form: &Form,
    before: Option<&ViewSpec>,
) -> Result<(), Error> {
    let directory = broker.directory().await?;
    let former_readers = before.and_then(|view| view.readers.as_ref());
    for (field, former) in [
        ("readers", former_readers),
        ("writers", before.map(|view| &view.writers)),
    ] {
        for name in names(form, field) {
            if former.is_some_and(|former| former.contains(&name)) {
                continue;
            }
            directory
                .named(&name)
                .map_err(|error| Error::invalid(format!("{field}: {error}")))?;
            if field == "readers" && former.is_some() && form.filled("restricted").is_none() {
                let cause = "you added a reader and also unticked the box; tick it, or empty the list to let everyone see";
                return Err(Error::invalid_field("readers", cause));
            }
        }
    }
    Ok(())
}

/// The fields as they were typed, for a page that sends them again.
pub(super) fn typed(form: &Form) -> Vec<(&str, &str)> {
    TEXTS
        .into_iter()
        .chain(FLAGS)
        .chain(ACCESS)
        .chain(["opened"])
        .map(|name| (name, form.text(name)))
        .collect()
}

fn names(form: &Form, field: &str) -> Vec<String> {
    let names = form
        .names(field)
        .into_iter()
        .flat_map(|word| word.split(';'));
    names
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect()
}
