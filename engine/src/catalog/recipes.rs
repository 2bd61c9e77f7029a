//! Recipes: for a well-known tool, a view's settings and the subscriptions that people usually
//! want. They are the files in `recipes/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_filter::{Document, Node, XPath};
use xsieve_formats::inspect::RecipeLayout;

use super::{Mode, SubscriptionAudience, SubscriptionSpec, ViewSpec};
use crate::{Error, Patch, Result, from_json};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default)]
    pub name: String,
    /// Where its data comes from.
    pub data: String,
    /// True of a document that it is for.
    pub detect: String,
    pub view: ViewSpec,
    /// Subscriptions without their view. `$user` stands for the subscriber's name.
    #[schema(value_type = Vec<Object>)]
    pub suggestion: Vec<Patch>,
    /// Subscriptions to the view of a fleet's targets, in place of those of the recipe `targets`.
    #[serde(default)]
    #[schema(value_type = Vec<Object>)]
    pub target_suggestion: Vec<Patch>,
    /// The names of the suggestions that are worth making once for all owners.
    #[serde(default)]
    pub for_owners: Vec<String>,
    /// This test, with `$user` in it, is what the files abbreviate as the predicate `[$mine]`.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    mine: String,
    /// A job leaves the data however it has ended, so its absence is no good news.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    is_of_jobs: bool,
    /// These are the units of the values for which the tool prints none, by the values' names.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    units: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    former: Former,
}

/// What a recipe said before it was mended, by which the views that were made from it then are
/// known.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Former {
    key: Option<String>,
    expires: Option<String>,
}

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/recipes");

static RECIPES: LazyLock<Vec<Recipe>> = LazyLock::new(|| {
    let mut recipes: Vec<Recipe> = FILES.files().filter_map(read_recipe).collect();
    recipes.sort_by(|a, b| a.name.cmp(&b.name));
    recipes
});

/// A test makes sure that every file can be read.
fn read_recipe(file: &File<'_>) -> Option<Recipe> {
    let mut recipe: Recipe = toml::from_slice(file.contents()).ok()?;
    recipe.name = file.path().file_stem()?.to_str()?.into();
    for suggestion in &mut recipe.suggestion {
        if let Some(Value::String(xpath)) = suggestion.get_mut("xpath") {
            *xpath = xpath.replace("$mine", &recipe.mine);
        }
    }
    Some(recipe)
}

impl Recipe {
    pub fn all() -> &'static [Self] {
        &RECIPES
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        if let Some(recipe) = RECIPES.iter().find(|recipe| recipe.name == name) {
            return Ok(recipe);
        }
        let names: Vec<&str> = RECIPES.iter().map(|recipe| recipe.name.as_str()).collect();
        let known = names.join(", ");
        let cause = format!("there is none called {name:?}; there are {known}");
        Err(Error::invalid_field("recipe", cause))
    }

    pub(super) fn is_for(&self, doc: &Document) -> bool {
        XPath::new(&self.detect).is_ok_and(|detect| detect.on(doc).boolean(Node::ROOT) == Ok(true))
    }

    /// The layout of the recipe that the first of these documents is for, if there is one.
    pub fn layout_for(docs: &[Document]) -> Option<RecipeLayout> {
        let first = docs.first()?;
        let recipe = RECIPES.iter().find(|recipe| recipe.is_for(first))?;
        Some(RecipeLayout {
            name: &recipe.name,
            split: recipe.view.split.as_deref()?,
            key: recipe.view.key.as_deref(),
            mode: recipe.view.mode,
        })
    }

    pub fn suggestions(&self, view: &str, user: &str) -> Result<Vec<SubscriptionSpec>> {
        subscriptions_of(&self.suggestion, view, user)
    }

    /// They leave out the test for the subscriber's name, as each owner hears only of their own.
    pub fn suggestions_for_owners(&self, view: &str) -> Result<Vec<SubscriptionSpec>> {
        let own_test = format!("[{}]", self.mine.replace("$user", "''"));
        let mut specs = self.suggestions(view, "")?;
        specs.retain(|spec| self.for_owners.contains(&spec.name));
        for spec in &mut specs {
            spec.xpath = spec.xpath.replace(&own_test, "");
            spec.audience = Some(SubscriptionAudience::Owners);
        }
        Ok(specs)
    }

    /// `view` is the one that says which targets answer.
    pub fn target_suggestions(&self, view: &str, user: &str) -> Result<Vec<SubscriptionSpec>> {
        if self.target_suggestion.is_empty() {
            return Self::named("targets")?.suggestions(view, user);
        }
        subscriptions_of(&self.target_suggestion, view, user)
    }
}

fn subscriptions_of(
    suggestions: &[Patch],
    view: &str,
    user: &str,
) -> Result<Vec<SubscriptionSpec>> {
    // A user's name holds no quote, so it needs no escaping.
    let user_literal = format!("'{user}'");
    let mut specs = Vec::new();
    for suggestion in suggestions {
        let xpath = suggestion.get("xpath").and_then(|xpath| xpath.as_str());
        let xpath = xpath.map(|xpath| xpath.replace("$user", &user_literal));

        let mut fields = suggestion.clone();
        fields.insert("view".into(), view.into());
        fields.insert("xpath".into(), xpath.into());
        specs.push(from_json(fields.into())?);
    }
    Ok(specs)
}

impl ViewSpec {
    /// Fills in what its recipe says and it does not. The result is stored.
    pub fn with_recipe(mut self) -> Result<Self> {
        let Some(name) = &self.recipe else {
            return Ok(self);
        };
        let usual = Recipe::named(name)?.view.clone();

        // A view that has both was filled in before, or its owner has thought about the rest.
        let is_new = self.split.is_none() || self.key.is_none();
        // The suggestions need the fields, which are written for the recipe's records.
        if self.split.is_none() || self.split == usual.split {
            self.fields = usual.fields.into_iter().chain(self.fields).collect();
            if is_new {
                self.group = self.group.or(usual.group);
                self.outcome = self.outcome.or(usual.outcome);
                self.good_outcome = self.good_outcome.or(usual.good_outcome);
            }
        }
        self.split = self.split.or(usual.split);
        self.key = self.key.or(usual.key);
        self.refuse = self.refuse.or(usual.refuse);
        if is_new {
            self.description = self.description.or(usual.description);
            self.unknown = self.unknown.or(usual.unknown);
            self.message = self.message.or(usual.message);
            self.cancel_when_gone |= usual.cancel_when_gone;
            self.replace_illegal_characters |= usual.replace_illegal_characters;
            if self.mode == Mode::Snapshot {
                self.mode = usual.mode;
            }
        }

        // The remaining settings each belong to one mode.
        if self.mode == usual.mode {
            self.keep_missing = self.keep_missing.or(usual.keep_missing);
            if is_new {
                self.remove = self.remove.or(usual.remove);
                self.resolved = self.resolved.or(usual.resolved);
                self.replaces = self.replaces.or(usual.replaces);
                self.expires = self.expires.or(usual.expires);
            }
        }
        Ok(self)
    }

    /// Gives a view its recipe's owners if it is new, or has had them. So neither an upgrade nor
    /// putting the same settings again changes who sees what.
    pub fn with_owners_of_recipe(mut self, before: Option<&Self>) -> Self {
        let Some(recipe) = self.known_recipe() else {
            return self;
        };
        let usual = &recipe.view;
        let has_had_them = |before: &Self| before.belongs_to == usual.belongs_to;
        if self.belongs_to.is_none() && self.split == usual.split && before.is_none_or(has_had_them)
        {
            self.belongs_to.clone_from(&usual.belongs_to);
        }
        self
    }

    /// Does the same for an edit of `before`. There, a safeguard or a field that is absent was taken
    /// away on purpose.
    pub fn with_recipe_after(self, before: &Self) -> Result<Self> {
        if self.recipe != before.recipe {
            return self.with_recipe();
        }
        let refuse = self.refuse.clone();
        let keep_missing = self.keep_missing;
        let fields = self.fields.clone();
        Ok(Self {
            refuse,
            keep_missing,
            fields,
            ..self.with_recipe()?
        })
    }

    /// A view that an earlier release stored, with what has since been mended in its recipe. What
    /// its owner chose stays.
    pub fn mended(mut self) -> Self {
        let Some(recipe) = self.known_recipe() else {
            return self;
        };
        let usual = &recipe.view;
        let former = &recipe.former;

        // A `replaces` of the owner's own gives keys of the former kind.
        let names_keys = self.replaces.is_some() && self.replaces != usual.replaces;
        if former.key.is_some() && self.key == former.key && !names_keys {
            self.key.clone_from(&usual.key);
        }
        if former.expires.is_some() && self.expires == former.expires {
            self.expires.clone_from(&usual.expires);
        }
        if self.mode == usual.mode {
            self.keep_missing = self.keep_missing.or(usual.keep_missing);
        }
        self.refuse = self.refuse.or_else(|| usual.refuse.clone());
        self
    }

    /// A view of jobs that an earlier release stored, with what its recipe's suggestions now need.
    pub fn with_outcomes_of_jobs(mut self) -> Self {
        let Some(recipe) = self.known_recipe() else {
            return self;
        };
        let usual = recipe.view.clone();
        if recipe.is_of_jobs && self.split == usual.split {
            self.fields = usual.fields.into_iter().chain(self.fields).collect();
            self.group = self.group.or(usual.group);
            self.outcome = self.outcome.or(usual.outcome);
            self.good_outcome = self.good_outcome.or(usual.good_outcome);
        }
        self
    }

    pub fn is_of_jobs(&self) -> bool {
        self.known_recipe().is_some_and(|recipe| recipe.is_of_jobs)
    }

    /// The names of the values whose units only the view's recipe knows, each with its unit.
    pub(crate) fn units(&self) -> Vec<(&'static str, &'static str)> {
        let units = self
            .known_recipe()
            .into_iter()
            .flat_map(|recipe| &recipe.units);
        units
            .map(|(name, unit)| (name.as_str(), unit.as_str()))
            .collect()
    }

    /// The key that the recipe had before it was mended, if the view has the mended one.
    pub(super) fn former_key(&self) -> Option<&'static str> {
        let recipe = self.known_recipe()?;
        if recipe.view.key != self.key {
            return None;
        }
        recipe.former.key.as_deref()
    }

    pub(super) fn known_recipe(&self) -> Option<&'static Recipe> {
        Recipe::named(self.recipe.as_deref()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_a_recipe_whose_expressions_compile() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/recipes")).unwrap();
        assert_eq!(Recipe::all().len(), files.count());
        for recipe in Recipe::all() {
            XPath::new(&recipe.detect).unwrap();
            let view = ViewSpec {
                recipe: Some(recipe.name.clone()),
                ..recipe.view.clone()
            };
            view.check(&Default::default()).unwrap();
            let mut specs = recipe.suggestions("v", "ada").unwrap();
            specs.extend(recipe.target_suggestions("v-targets", "ada").unwrap());
            let for_owners = recipe.suggestions_for_owners("v").unwrap();
            assert_eq!(for_owners.len(), recipe.for_owners.len());
            assert!(for_owners.iter().all(|spec| !spec.xpath.contains("= ''")));
            specs.extend(for_owners);
            for spec in specs {
                crate::catalog::check_options(&spec, &Default::default()).unwrap();
            }
        }
    }
}
