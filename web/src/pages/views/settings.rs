//! The form with a view's settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use xsieve_broker::{Broker, Directory, Error, Patch, ViewSpec};

use crate::pages::form::{Form, names_in};

const TEXTS: [&str; 20] = [
    "description",
    "mode",
    "split",
    "key",
    "host",
    "remove",
    "resolved",
    "replaces",
    "expires",
    "refuse",
    "unknown",
    "message",
    "group",
    "outcome",
    "good_outcome",
    "belongs_to",
    "recipe",
    "stale_after",
    "expire_after",
    "keep_missing",
];
const READING: [&str; 8] = [
    "format",
    "encoding",
    "delimiter",
    "decimal",
    "header",
    "columns",
    "quote",
    "dialect",
];
const FLAGS: [&str; 3] = [
    "cancel_when_gone",
    "require_scope",
    "replace_illegal_characters",
];
const ACCESS: [&str; 3] = ["restricted", "readers", "writers"];

/// The settings that the form asks for. `before` is the view that it edits, if any, as it was when
/// the form was opened.
pub(super) fn read(form: &Form, before: Option<&ViewSpec>) -> Value {
    let mut spec = form.object(&TEXTS);
    for (name, value) in reading(form) {
        spec[name] = value;
    }
    for flag in FLAGS {
        spec[flag] = form.has(flag).into();
    }
    spec["writers"] = names(form, "writers").into();
    if form.get("fields").is_some() {
        spec["fields"] = field_lines(form).collect();
    }

    // Typing new names is a clear wish, even if the box was forgotten. Names that were there before
    // are not.
    let added = added_names(form, "readers", readers_of(before));
    let is_restricted = form.has("restricted") || !added.is_empty();
    spec["readers"] = if is_restricted {
        names(form, "readers").into()
    } else {
        Value::Null
    };
    spec
}

/// Each line is `name = expression`. One without `=` is all name, which the view then refuses.
fn field_lines(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    let lines = form.text("fields").lines();
    lines.filter(|line| !line.trim().is_empty()).map(|line| {
        let (name, expression) = line.split_once('=').unwrap_or((line, ""));
        (name.trim(), expression.trim())
    })
}

/// Of two lines with one name, one would be lost.
pub(super) fn check_fields(form: &Form) -> Result<(), Error> {
    let mut names = BTreeSet::new();
    match field_lines(form).find(|(name, _)| !names.insert(*name)) {
        Some((name, _)) => Err(Error::invalid_field(
            "fields",
            format!("{name} is given twice"),
        )),
        None => Ok(()),
    }
}

/// The settings for reading data, which the forms for a sample have too.
pub(super) fn reading(form: &Form) -> Patch {
    let mut fields: Patch = READING
        .iter()
        .map(|&name| (name.into(), form.filled(name).into()))
        .collect();
    fields.insert("header".into(), form.number("header"));
    // A tab or a space can be the delimiter.
    fields.insert(
        "delimiter".into(),
        form.get("delimiter").filter(|sign| !sign.is_empty()).into(),
    );
    fields
}

/// A view's settings as the form shows them. `columns` is one text there, in which order matters.
pub(super) fn shown(spec: &ViewSpec) -> Value {
    let mut shown = json!(spec);
    shown["columns"] = spec
        .columns
        .as_ref()
        .map(|columns| columns.names().join(", "))
        .into();
    shown
}

/// Refuses a name that is nobody's, as a slip would lock the real reader out. A name that the view
/// already lists may stay: the API takes names of users who are still to come.
pub(super) async fn check_access(
    broker: &Broker,
    form: &Form,
    before: Option<&ViewSpec>,
) -> Result<(), Error> {
    let directory = broker.users.directory().await?;

    let former_readers = readers_of(before);
    let was_unticked = former_readers.is_some() && !form.has("restricted");
    for name in added_names(form, "readers", former_readers) {
        check_is_known(&directory, "readers", &name)?;
        if was_unticked {
            let cause = "you added a reader and also unticked the box; \
                tick it, or empty the list to let everyone see";
            return Err(Error::invalid_field("readers", cause));
        }
    }

    let former_writers = before.map(|view| view.writers.as_slice());
    for name in added_names(form, "writers", former_writers) {
        check_is_known(&directory, "writers", &name)?;
    }
    Ok(())
}

fn check_is_known(directory: &Directory, field: &str, name: &str) -> Result<(), Error> {
    match directory.named(name) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::invalid_field(field, error)),
    }
}

/// The fields as they were typed, for a page that sends them again.
pub(super) fn as_typed(form: &Form) -> Vec<(&str, &str)> {
    let names = TEXTS
        .into_iter()
        .chain(READING)
        .chain(FLAGS)
        .chain(ACCESS)
        .chain(["fields", "opened"]);
    names.map(|name| (name, form.text(name))).collect()
}

fn readers_of(view: Option<&ViewSpec>) -> Option<&[String]> {
    view?.readers.as_deref()
}

fn added_names(form: &Form, field: &str, former: Option<&[String]>) -> Vec<String> {
    let former = former.unwrap_or_default();
    let mut added = names(form, field);
    added.retain(|name| !former.contains(name));
    added
}

/// Semicolons separate these names too, as they do in a list of email recipients.
fn names(form: &Form, field: &str) -> Vec<String> {
    names_in(&form.text(field).replace(';', ","))
}
