//! What someone changed in a form, as against what it showed when they opened it.
//!
//! A browser sends every field, touched or not. Saving them all would undo whatever was changed
//! elsewhere in the meantime, so each form that edits something carries what it was opened with, in
//! its hidden field `opened`.

use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Error, Patch, SubscriptionId};

use super::form::Form;

/// The fields that are sets, to which several people can add without getting in each other's way.
const SETS: [&str; 3] = ["channels", "notify", "members"];

pub(super) struct Revision {
    opened: Value,
    saved: Value,
}

/// What a form was opened with. One that does not say, as from an operator's own template, gets
/// `otherwise`.
pub(super) fn opened_with(form: &Form, otherwise: Value) -> Result<Value, Error> {
    let opened = form.carried::<Patch>("opened")?;
    Ok(opened.map_or(otherwise, Value::Object))
}

/// What the form of a subscription was opened with. It is null for a new subscription.
pub(super) async fn opened_subscription(
    broker: &Broker,
    me: &Caller,
    id: Option<SubscriptionId>,
    form: &Form,
) -> Result<Value, Error> {
    let Some(id) = id else {
        return Ok(Value::Null);
    };
    let current = broker.subscriptions.get(me, id).await?;
    opened_with(form, json!(current.spec))
}

impl Revision {
    /// Both are objects. Only the fields that `saved` has can count as touched.
    pub fn new(opened: Value, saved: Value) -> Self {
        Self { opened, saved }
    }

    pub fn touches(&self, field: &str) -> bool {
        self.saved
            .get(field)
            .is_some_and(|saved| !is_unchanged(&self.opened[field], saved))
    }

    /// The touched fields, as they were saved.
    pub fn patch(&self) -> Patch {
        let mut patch = self.saved.as_object().cloned().unwrap_or_default();
        patch.retain(|field, _| self.touches(field));
        patch
    }

    /// The touched fields, for something that others may have changed since. A set keeps what
    /// they added or removed.
    ///
    /// A field of several settings is refused if they changed it too, as saving it would undo their
    /// part.
    pub fn patch_for(&self, current: &Value) -> Result<Patch, Error> {
        let mut patch = self.patch();
        for (field, saved) in &mut patch {
            let opened = &self.opened[field];
            let current = &current[field];
            if SETS.contains(&field.as_str()) {
                *saved = merged(opened, saved, current);
                continue;
            }

            let has_several_settings = current.is_object() || current.is_array();
            if has_several_settings && current != opened && current != saved {
                return Err(changed_meanwhile(field));
            }
        }
        Ok(patch)
    }
}

pub(super) fn changed_meanwhile(what: &str) -> Error {
    Error::conflict(format!(
        "{what}: it was changed elsewhere while this form was open; open the form again"
    ))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn merged(opened: &Value, saved: &Value, current: &Value) -> Value {
    let was_removed = |item: &Value| items(opened).contains(item) && !items(saved).contains(item);
    let is_new = |item: &Value| !items(opened).contains(item) && !items(current).contains(item);
    let kept = items(current).iter().filter(|item| !was_removed(item));
    let added = items(saved).iter().filter(|item| is_new(item));
    kept.chain(added).cloned().collect()
}

/// Whether `sent` is what a browser makes of `shown` when nobody touches it.
pub(super) fn is_unchanged(shown: &Value, sent: &Value) -> bool {
    match (shown, sent) {
        (Value::String(shown), Value::Null) => shown.trim().is_empty(),
        (Value::String(shown), Value::String(sent)) => {
            // An input drops line breaks, and a text area sends each as CR LF.
            let in_input = shown.replace(['\r', '\n'], "");
            sent.trim() == in_input.trim() || sent.trim().lines().eq(shown.trim().lines())
        }
        // Boxes are sent in the order of the page.
        (Value::Array(shown), Value::Array(sent)) if shown.iter().all(Value::is_string) => {
            shown.iter().all(|item| sent.contains(item))
                && sent.iter().all(|item| shown.contains(item))
        }
        (Value::Array(shown), Value::Array(sent)) => {
            let mut pairs = shown.iter().zip(sent);
            shown.len() == sent.len() && pairs.all(|(shown, sent)| is_unchanged(shown, sent))
        }
        (Value::Object(shown_fields), Value::Object(sent_fields)) => {
            let mut names = shown_fields.keys().chain(sent_fields.keys());
            names.all(|name| is_unchanged(&shown[name], &sent[name]))
        }
        _ => shown == sent,
    }
}

#[cfg(test)]
mod tests {
    use xsieve_broker::ErrorKind;

    use super::*;

    #[test]
    fn what_a_browser_does_to_a_value_is_no_change() {
        let opened = json!({
            "xpath": " a\nb",
            "key": "c\nd ",
            "message": "",
            "notify": ["gone", "matched"],
            "name": "x",
        });
        let saved = json!({
            "xpath": "a\r\nb",
            "key": "cd",
            "message": null,
            "notify": ["matched", "gone"],
            "name": "y",
        });
        assert_eq!(
            json!(Revision::new(opened, saved).patch()),
            json!({"name": "y"})
        );
    }

    #[test]
    fn a_set_keeps_what_others_added_and_removed() {
        let revision = Revision::new(
            json!({"members": ["a", "b", "c"]}),
            json!({"members": ["a", "c", "d"]}),
        );
        let patch = revision
            .patch_for(&json!({"members": ["a", "b", "e"]}))
            .unwrap();
        assert_eq!(json!(patch), json!({"members": ["a", "e", "d"]}));
    }

    #[test]
    fn a_field_of_several_settings_that_both_changed_is_refused() {
        let levels = |after| json!({"escalate": [{"after": after}]});
        let revision = Revision::new(levels("1m"), levels("2m"));
        assert_eq!(
            json!(revision.patch_for(&levels("1m")).unwrap()),
            levels("2m")
        );
        assert!(matches!(
            revision.patch_for(&levels("3m")),
            Err(error) if error.is(ErrorKind::Conflict)
        ));
    }
}
