//! A subscription as it stands in the editor's form, and what saving that changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xsieve_broker::{Error, Mode, Patch, SubscriptionSpec, ViewInfo, name_from_expression};

use crate::pages::builder::{Conditions, Expressions};
use crate::pages::form::Form;
use crate::pages::revision::{Revision, changed_meanwhile, is_unchanged};

/// The options that are plain text both in the form and in the API.
const TEXT_FIELDS: [&str; 16] = [
    "name",
    "view",
    "audience",
    "clear",
    "severity",
    "critical_when",
    "runbook",
    "team",
    "scopes",
    "key",
    "watch",
    "message",
    "for",
    "remind_after",
    "interval",
    "schedule",
];

/// These only make sense together, so they are saved together.
const CONDITION_FIELDS: [&str; 4] = ["xpath", "clear", "critical_when", "builder"];

/// What the builder last wrote. The form carries it, so that it can be told from what someone
/// typed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct BuilderOutput {
    xpath: String,
    clear: Option<String>,
    critical_when: Option<String>,
    builder: Value,
}

impl BuilderOutput {
    fn of(spec: &Value) -> Option<Self> {
        let built = Self::deserialize(spec).ok()?;
        if built.builder.is_null() {
            return None;
        }
        Some(built)
    }

    fn write_into(&self, spec: &mut Value) {
        spec["xpath"] = json!(self.xpath);
        spec["clear"] = json!(self.clear);
        spec["critical_when"] = json!(self.critical_when);
        spec["builder"] = self.builder.clone();
    }

    fn message(&self) -> &Value {
        &self.builder["message"]
    }
}

#[derive(Clone)]
pub(super) struct SubscriptionDraft {
    /// The subscription's fields as they stand in the form, valid or not.
    pub spec: Value,
    /// Its fields when the editor was opened; null for a new subscription.
    pub opened: Value,
    pub built: Option<BuilderOutput>,
    /// The builder's `clear` was dropped, as the expression that it was written for is gone.
    pub has_dropped_clear: bool,
    /// So was its `critical_when`.
    pub has_dropped_critical: bool,
}

/// The expressions that conditions mean in a view.
fn expressions_in(view: &ViewInfo, conditions: &Conditions) -> Result<Expressions, Error> {
    let split = view.spec.split.as_deref();
    let at_its_input = |cause: String| match conditions.input_at_fault() {
        Some(input) => Error::invalid_setting(&input, cause),
        None => Error::invalid(cause),
    };
    let mut expressions = conditions.expressions(split).map_err(at_its_input)?;
    // The alerts of a stream never stay open, so there is nothing to clear.
    if view.spec.mode == Mode::Stream {
        expressions.clear = None;
    }
    Ok(expressions)
}

/// What a subscription is called if its owner gives no name.
pub(super) fn automatic_name(spec: &Value) -> String {
    if let Some(name) = Conditions::name_of_saved(&spec["builder"]) {
        return name;
    }
    name_from_expression(spec["xpath"].as_str().unwrap_or_default())
}

impl SubscriptionDraft {
    pub fn fresh(spec: &SubscriptionSpec) -> Self {
        Self {
            spec: json!(spec),
            opened: Value::Null,
            built: None,
            has_dropped_clear: false,
            has_dropped_critical: false,
        }
    }

    /// An automatic name or message is left blank, where the form shows it following the condition.
    pub fn open(saved: &SubscriptionSpec) -> Self {
        let opened = json!(saved);
        let mut draft = Self {
            spec: opened.clone(),
            built: BuilderOutput::of(&opened),
            opened,
            has_dropped_clear: false,
            has_dropped_critical: false,
        };
        if draft.had_automatic_name() {
            draft.spec["name"] = Value::Null;
        }
        draft.drop_built_message();
        draft
    }

    pub fn read(form: &Form, opened: Value) -> Result<Self, Error> {
        let mut spec = form.object(&TEXT_FIELDS);
        spec["xpath"] = form.text("xpath").trim().into();
        spec["channels"] = form.all("channels").into();
        // Each owner chooses their own, and the form ticks one from the start.
        if form.has("audience") {
            spec["channels"] = json!([]);
        }
        spec["notify"] = form.all("notify").into();
        spec["strict"] = form.has("strict").into();
        spec["list_open"] = form.has("list_open").into();
        spec["namespaces"] = read_namespaces(form);
        spec["flapping"] = read_flapping(form, &opened);
        spec["unless"] = read_unless(form);
        spec["escalate"] = read_escalation(form);

        let built = form
            .carried("built")?
            .or_else(|| BuilderOutput::of(&opened));
        Ok(Self {
            spec,
            opened,
            built,
            has_dropped_clear: false,
            has_dropped_critical: false,
        })
    }

    fn drop_built_message(&mut self) {
        if let Some(built) = &self.built
            && self.spec["message"] == *built.message()
        {
            self.spec["message"] = Value::Null;
        }
    }

    /// The message that was typed, or else the builder's while its expression stands.
    pub fn message(&self) -> Value {
        let typed = &self.spec["message"];
        let Some(built) = &self.built else {
            return typed.clone();
        };
        let is_built_expression = is_unchanged(&json!(built.xpath), &self.spec["xpath"]);
        let was_removed =
            self.opened["builder"] == built.builder && self.opened["message"].is_null();
        if typed.is_null() && is_built_expression && !was_removed {
            return built.message().clone();
        }
        typed.clone()
    }

    fn had_automatic_name(&self) -> bool {
        self.opened["name"] == automatic_name(&self.opened)
    }

    /// The saved conditions, unless the builder would show something else than what the
    /// subscription does.
    pub fn opened_conditions(&self, view: &ViewInfo) -> Option<Conditions> {
        let conditions = Conditions::from_saved(&self.opened["builder"])?;
        let Expressions {
            xpath,
            clear,
            critical_when,
        } = expressions_in(view, &conditions).ok()?;
        let is_faithful = self.opened["xpath"] == xpath
            && self.opened["clear"] == json!(clear)
            && self.opened["critical_when"] == json!(critical_when);
        is_faithful.then_some(conditions)
    }

    pub fn last_conditions(&self) -> Option<Conditions> {
        Conditions::from_saved(&self.built.as_ref()?.builder)
    }

    /// Writes what the builder's conditions mean into the fields. Unfinished ones leave the last
    /// that were whole.
    pub fn build(&mut self, conditions: &Conditions, view: &ViewInfo) -> Result<(), Error> {
        let opened_conditions = self.opened_conditions(view);
        let is_untouched = opened_conditions.as_ref() == Some(conditions);

        // The builder shows neither `strict` nor the namespaces, so they are not taken from the form.
        let is_strict = opened_conditions.is_some() && self.opened["strict"] == true;
        self.spec["strict"] = is_strict.into();
        let mut namespaces = self.opened["namespaces"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        if !is_untouched {
            for (prefix, uri) in &view.spec.namespaces {
                namespaces.insert(prefix.clone(), json!(uri));
            }
        }
        self.spec["namespaces"] = namespaces.into();

        let outcome = if is_untouched {
            self.built = BuilderOutput::of(&self.opened);
            Ok(())
        } else {
            self.rebuild(conditions, view)
        };
        if let Some(built) = &self.built {
            built.write_into(&mut self.spec);
        }
        outcome
    }

    fn rebuild(&mut self, conditions: &Conditions, view: &ViewInfo) -> Result<(), Error> {
        let Expressions {
            xpath,
            clear,
            critical_when,
        } = expressions_in(view, conditions)?;
        let builder = conditions.to_saved();
        self.built = Some(BuilderOutput {
            xpath,
            clear,
            critical_when,
            builder,
        });
        Ok(())
    }

    /// Once an expression is typed, what the builder wrote goes away with the expression that it
    /// was written for.
    pub fn drop_leftovers(&mut self) {
        self.spec["builder"] = Value::Null;
        let Some(built) = &self.built else { return };
        let has_built_xpath = is_unchanged(&json!(built.xpath), &self.spec["xpath"]);
        let has_built_clear = is_unchanged(&json!(built.clear), &self.spec["clear"]);
        let has_built_critical =
            is_unchanged(&json!(built.critical_when), &self.spec["critical_when"]);

        if has_built_xpath {
            if has_built_clear && has_built_critical {
                built.write_into(&mut self.spec);
            }
            return;
        }
        if has_built_clear {
            self.has_dropped_clear = built.clear.is_some();
            self.spec["clear"] = Value::Null;
        }
        if has_built_critical {
            self.has_dropped_critical = built.critical_when.is_some();
            self.spec["critical_when"] = Value::Null;
        }
    }

    /// Whether the form has an expression that the builder did not write, and so cannot show.
    pub fn has_typed_xpath(&self) -> bool {
        let built = self.built.as_ref().map_or("", |built| &built.xpath);
        !is_unchanged(&json!(built), &self.spec["xpath"])
    }

    /// Whether the `clear` in the form is the builder's.
    pub fn has_built_clear(&self) -> bool {
        let clear = self.built.as_ref().and_then(|built| built.clear.as_deref());
        clear.is_some_and(|clear| self.spec["clear"] == clear)
    }

    fn has_given_name(&self) -> bool {
        let name = &self.spec["name"];
        let is_still_automatic =
            self.had_automatic_name() && is_unchanged(&self.opened["name"], name);
        !name.is_null() && !is_still_automatic
    }

    /// All its fields, with an automatic name and message if none was given.
    pub fn named_spec(&self) -> Value {
        let mut spec = self.spec.clone();
        spec["message"] = self.message();
        if !self.has_given_name() {
            spec["name"] = automatic_name(&spec).into();
        }
        spec
    }

    /// A level that has lost its channels, as when one was deleted, may stay.
    pub fn check_escalation(&self) -> Result<(), Error> {
        let levels = self.spec["escalate"].as_array().into_iter().flatten();
        for level in levels.filter(|level| level["channels"] == json!([])) {
            let mut opened = self.opened["escalate"].as_array().into_iter().flatten();
            if !opened.any(|opened| is_unchanged(opened, level)) {
                let cause = "tick a channel to escalate to, or empty “If unacknowledged after”";
                return Err(Error::invalid_setting("escalate_after", cause));
            }
        }
        Ok(())
    }

    /// What was touched in the form, for the subscription as it is by now.
    pub fn patch_for(&self, current: &SubscriptionSpec) -> Result<Patch, Error> {
        let current = json!(current);
        let revision = Revision::new(self.opened.clone(), self.named_spec());
        let touches_condition = CONDITION_FIELDS.iter().any(|field| revision.touches(field));
        let differs_from = |spec: &Value| {
            CONDITION_FIELDS
                .iter()
                .any(|field| current[field] != spec[field])
        };
        if touches_condition && differs_from(&self.opened) && differs_from(&self.spec) {
            return Err(changed_meanwhile("the condition"));
        }

        let mut patch = revision.patch_for(&current)?;
        if touches_condition {
            for field in CONDITION_FIELDS {
                patch.insert(field.into(), self.spec[field].clone());
            }
        }
        // A name that only follows the condition gives way to one that somebody chose meanwhile.
        let only_follows = self.had_automatic_name() && !self.has_given_name();
        if only_follows && current["name"] != self.opened["name"] {
            patch.remove("name");
        }
        Ok(patch)
    }
}

/// The field holds bindings such as `p=urn:example`, with spaces between them.
fn read_namespaces(form: &Form) -> Value {
    let mut namespaces = BTreeMap::new();
    for binding in form.text("namespaces").split_whitespace() {
        let (prefix, uri) = binding.split_once('=').unwrap_or((binding, ""));
        namespaces.insert(prefix, uri);
    }
    json!(namespaces)
}

/// The form has only a box for flapping, so its numbers stay as they were.
fn read_flapping(form: &Form, opened: &Value) -> Value {
    if !form.has("flapping") {
        Value::Null
    } else if opened["flapping"].is_object() {
        opened["flapping"].clone()
    } else {
        json!({})
    }
}

fn read_unless(form: &Form) -> Value {
    match form.filled("unless") {
        Some(other) => json!({"subscription": other, "same": form.all("same")}),
        None => Value::Null,
    }
}

/// A level whose fields are all blank, or that comes “never”, is no level.
fn read_escalation(form: &Form) -> Value {
    let mut levels = Vec::new();
    for (number, after) in form.all("escalate_after").into_iter().enumerate() {
        let channels = form.all(&format!("escalate_{number}"));
        let is_blank = after.trim().is_empty() && channels.is_empty();
        if !is_blank && !after.trim().eq_ignore_ascii_case("never") {
            levels.push(json!({"after": after, "channels": channels}));
        }
    }
    levels.into()
}
