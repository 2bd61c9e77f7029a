//! Recipes: for a well-known tool, a view's settings and the subscriptions that people usually
//! want. They are the files in `recipes/`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Document, Node, XPath};

use crate::{Error, Mode, Patch, Result, SubscriptionSpec, ViewSpec, from_json};
use xsieve_formats::inspect::RecipeLayout;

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

static RECIPES: LazyLock<Vec<Recipe>> = LazyLock::new(|| {
    static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/recipes");
    let read = |file: &include_dir::File<'_>| {
        Some(Recipe {
            name: file.path().file_stem()?.to_str()?.into(),
            ..toml::from_slice(file.contents()).ok()?
        })
    };
    let mut all: Vec<Recipe> = FILES.files().filter_map(read).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
});

impl Recipe {
    pub fn all() -> &'static [Self] {
        &RECIPES
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        RECIPES
            .iter()
            .find(|recipe| recipe.name == name)
            .ok_or_else(|| {
                let known: Vec<&str> = RECIPES.iter().map(|recipe| recipe.name.as_str()).collect();
                Error::invalid(format!(
                    "recipe: there is none called {name:?}; there are {}",
                    known.join(", ")
                ))
            })
    }

    pub fn detected_in(doc: &Document) -> Option<&'static Self> {
        RECIPES.iter().find(|recipe| {
            XPath::new(&recipe.detect)
                .is_ok_and(|test| test.on(doc).boolean(Node::ROOT) == Ok(true))
        })
    }

    /// The layout of the recipe that the first of these documents is for, if there is one.
    pub fn layout_for(docs: &[Document]) -> Option<RecipeLayout> {
        let recipe = Self::detected_in(docs.first()?)?;
        Some(RecipeLayout {
            name: &recipe.name,
            split: recipe.view.split.as_deref()?,
            key: recipe.view.key.as_deref(),
            mode: recipe.view.mode,
        })
    }

    /// A user's name holds no quote.
    pub fn suggestions(&self, view: &str, user: &str) -> Result<Vec<SubscriptionSpec>> {
        let complete = |fields: &Patch| {
            let mut fields = fields.clone();
            let xpath = fields
                .get("xpath")
                .and_then(|own| own.as_str())
                .map(|own| own.replace("$user", &format!("'{user}'")));
            fields.extend([("view".into(), view.into()), ("xpath".into(), xpath.into())]);
            from_json(fields.into())
        };
        self.suggestion.iter().map(complete).collect()
    }
}

impl ViewSpec {
    /// Fills in what its recipe says and it does not. The result is stored.
    pub fn with_recipe(self) -> Result<Self> {
        let Some(recipe) = self.recipe.as_deref().map(Recipe::named).transpose()? else {
            return Ok(self);
        };
        let (usual, is_new) = (
            recipe.view.clone(),
            self.split.is_none() || self.key.is_none(),
        );
        let mode = if is_new && self.mode == Mode::Snapshot {
            usual.mode
        } else {
            self.mode
        };
        let unless_changed = |text: Option<String>| text.filter(|_| is_new && mode == usual.mode);
        Ok(Self {
            description: self.description.or(usual.description.filter(|_| is_new)),
            mode,
            split: self.split.or(usual.split),
            key: self.key.or(usual.key),
            remove: self.remove.or(unless_changed(usual.remove)),
            replaces: self.replaces.or(unless_changed(usual.replaces)),
            expires: self.expires.or(unless_changed(usual.expires)),
            refuse: self.refuse.or(usual.refuse),
            keep_missing: self
                .keep_missing
                .or(usual.keep_missing.filter(|_| mode == usual.mode)),
            replace_illegal_characters: self.replace_illegal_characters
                || is_new && usual.replace_illegal_characters,
            ..self
        })
    }

    /// The same for an edit of `before`, in which a safeguard that is absent was taken away on
    /// purpose.
    pub fn with_recipe_after(self, before: &Self) -> Result<Self> {
        if self.recipe != before.recipe {
            return self.with_recipe();
        }
        let refuse = self.refuse.clone();
        let keep_missing = self.keep_missing;
        Ok(Self {
            refuse,
            keep_missing,
            ..self.with_recipe()?
        })
    }

    /// A view that an earlier release stored, with what has since been mended in its recipe. What
    /// its owner chose stays.
    pub fn mended(mut self) -> Self {
        let Some(Recipe {
            view: usual,
            former,
            ..
        }) = self.known_recipe()
        else {
            return self;
        };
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

    /// If the view has its recipe's key, and that was mended: the key before.
    pub fn former_key(&self) -> Option<&'static str> {
        let recipe = self
            .known_recipe()
            .filter(|recipe| recipe.view.key == self.key)?;
        recipe.former.key.as_deref()
    }

    fn known_recipe(&self) -> Option<&'static Recipe> {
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
            for spec in recipe.suggestions("v", "ada").unwrap() {
                crate::catalog::check_options(&spec, &Default::default()).unwrap();
            }
        }
    }
}
