//! A subscription as it stands in the editor's form, and what saving that changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xsieve_broker::{Error, Mode, Patch, SubscriptionSpec, ViewInfo, name_from_expression};

use crate::pages::Form;
use crate::pages::builder::Conditions;
use crate::pages::revision::{Revision, changed_meanwhile, is_unchanged};

/// The options that are plain text both in the form and in the API.
const TEXT_FIELDS: [&str; 12] = [
    "name",
    "view",
    "clear",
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
const CONDITION_FIELDS: [&str; 3] = ["xpath", "clear", "builder"];

/// What the builder last wrote. The form carries it, so that it can be told from what someone
/// typed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Built {
    xpath: String,
    clear: Option<String>,
    builder: Value,
}

impl Built {
    fn of(spec: &Value) -> Option<Self> {
        Self::deserialize(spec)
            .ok()
            .filter(|built| !built.builder.is_null())
    }

    fn write_into(&self, spec: &mut Value) {
        spec["xpath"] = json!(self.xpath);
        spec["clear"] = json!(self.clear);
        spec["builder"] = self.builder.clone();
    }
}

#[derive(Clone)]
pub(super) struct Draft {
    /// The subscription's fields as they stand in the form, valid or not.
    pub spec: Value,
    /// Its fields when the editor was opened; null for a new subscription.
    pub opened: Value,
    pub built: Option<Built>,
    /// The builder's `clear` was dropped, as the expression that it was written for is gone.
    pub has_dropped_clear: bool,
}

/// The `xpath` and `clear` that conditions mean in a view.
fn expressions(
    conditions: &Conditions,
    view: &ViewInfo,
) -> Result<(String, Option<String>), Error> {
    let (xpath, clear) = conditions
        .xpath(view.spec.split.as_deref())
        .map_err(Error::invalid)?;
    Ok((xpath, clear.filter(|_| view.spec.mode != Mode::Stream)))
}

/// What a subscription is called if its owner gives no name.
pub(super) fn automatic_name(spec: &Value) -> String {
    let from_xpath = || name_from_expression(spec["xpath"].as_str().unwrap_or_default());
    Conditions::name_of_saved(&spec["builder"]).unwrap_or_else(from_xpath)
}

impl Draft {
    pub fn fresh(spec: &SubscriptionSpec) -> Self {
        Self {
            spec: json!(spec),
            opened: Value::Null,
            built: None,
            has_dropped_clear: false,
        }
    }

    /// An automatic name is left blank, where the form shows it following the condition.
    pub fn open(saved: &SubscriptionSpec) -> Self {
        let opened = json!(saved);
        let mut draft = Self {
            spec: opened.clone(),
            built: Built::of(&opened),
            opened,
            has_dropped_clear: false,
        };
        if draft.had_automatic_name() {
            draft.spec["name"] = Value::Null;
        }
        draft
    }

    pub fn read(form: &Form, opened: Value) -> Result<Self, Error> {
        let list = |name| form.all(name).collect::<Vec<_>>();
        let mut spec = form.object(&TEXT_FIELDS);
        spec["xpath"] = form.text("xpath").trim().into();
        spec["channels"] = list("channels").into();
        spec["notify"] = list("notify").into();
        spec["strict"] = form.filled("strict").is_some().into();
        spec["list_open"] = form.filled("list_open").is_some().into();

        let bindings = form.text("namespaces").split_whitespace();
        let namespaces: BTreeMap<_, _> = bindings
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .collect();
        spec["namespaces"] = json!(namespaces);

        // The form has only a box for it, so its numbers stay as they were.
        spec["flapping"] = match form.filled("flapping") {
            Some(_) if opened["flapping"].is_object() => opened["flapping"].clone(),
            Some(_) => json!({}),
            None => Value::Null,
        };
        spec["unless"] = json!(
            form.filled("unless")
                .map(|other| json!({"subscription": other, "same": list("same")}))
        );

        let level = |(number, after): (usize, &str)| {
            let channels: Vec<String> = form
                .all(&format!("escalate_{number}"))
                .map(Into::into)
                .collect();
            (!after.trim().is_empty() || !channels.is_empty())
                .then(|| json!({"after": after, "channels": channels}))
        };
        spec["escalate"] = form
            .all("escalate_after")
            .enumerate()
            .filter_map(level)
            .collect();

        let built = form.carried("built")?.or_else(|| Built::of(&opened));
        Ok(Self {
            spec,
            opened,
            built,
            has_dropped_clear: false,
        })
    }

    fn had_automatic_name(&self) -> bool {
        self.opened["name"] == automatic_name(&self.opened)
    }

    /// The saved conditions, unless the builder would show something else than what the
    /// subscription does.
    pub fn opened_conditions(&self, view: &ViewInfo) -> Option<Conditions> {
        let conditions = Conditions::from_saved(&self.opened["builder"])?;
        let (xpath, clear) = expressions(&conditions, view).ok()?;
        (self.opened["xpath"] == xpath && self.opened["clear"] == json!(clear))
            .then_some(conditions)
    }

    pub fn last_conditions(&self) -> Option<Conditions> {
        Conditions::from_saved(&self.built.as_ref()?.builder)
    }

    /// Writes what the builder's conditions mean into the fields. Unfinished ones leave the last
    /// that were whole.
    pub fn build(&mut self, conditions: &Conditions, view: &ViewInfo) -> Result<(), Error> {
        let opened_conditions = self.opened_conditions(view);
        // The builder shows neither of these.
        self.spec["strict"] = (opened_conditions.is_some() && self.opened["strict"] == true).into();
        let mut namespaces = self.opened["namespaces"]
            .as_object()
            .cloned()
            .unwrap_or_default();

        let mut outcome = Ok(());
        if opened_conditions.as_ref() == Some(conditions) {
            self.built = Built::of(&self.opened);
        } else {
            namespaces.extend(
                view.spec
                    .namespaces
                    .iter()
                    .map(|(prefix, uri)| (prefix.clone(), json!(uri))),
            );
            match expressions(conditions, view) {
                Ok((xpath, clear)) => {
                    self.built = Some(Built {
                        xpath,
                        clear,
                        builder: conditions.to_saved(),
                    })
                }
                Err(error) => outcome = Err(error),
            }
        }
        self.spec["namespaces"] = namespaces.into();
        if let Some(built) = &self.built {
            built.write_into(&mut self.spec);
        }
        outcome
    }

    /// For a typed expression: what the builder wrote goes with the expression that it was written
    /// for.
    pub fn drop_leftovers(&mut self) {
        self.spec["builder"] = Value::Null;
        let Some(built) = &self.built else { return };
        if !is_unchanged(&json!(built.clear), &self.spec["clear"]) {
            return;
        }
        if is_unchanged(&json!(built.xpath), &self.spec["xpath"]) {
            built.write_into(&mut self.spec);
        } else {
            self.has_dropped_clear = built.clear.is_some();
            self.spec["clear"] = Value::Null;
        }
    }

    /// Whether the `clear` in the form is the builder's.
    pub fn has_built_clear(&self) -> bool {
        self.built
            .as_ref()
            .and_then(|built| built.clear.as_deref())
            .is_some_and(|clear| self.spec["clear"] == clear)
    }

    fn has_given_name(&self) -> bool {
        let name = &self.spec["name"];
        let is_still_automatic =
            self.had_automatic_name() && is_unchanged(&self.opened["name"], name);
        !name.is_null() && !is_still_automatic
    }

    /// All its fields, for a new subscription.
    pub fn named(&self) -> Value {
        let mut spec = self.spec.clone();
        if !self.has_given_name() {
            spec["name"] = automatic_name(&spec).into();
        }
        spec
    }

    /// What was touched in the form, for the subscription as it is by now.
    pub fn patch_for(&self, current: &SubscriptionSpec) -> Result<Patch, Error> {
        let current = json!(current);
        let revision = Revision::new(self.opened.clone(), self.named());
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
