//! Recipes: for a well-known tool, a view's settings and the subscriptions that people usually want. They are the
//! files in `recipes/`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Document, Node, XPath};

use crate::{Error, Mode, Patch, Result, SubscriptionSpec, ViewSpec, from_json};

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
}

static RECIPES: LazyLock<Vec<Recipe>> = LazyLock::new(|| {
    static FILES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/recipes");
    let read = |file: &include_dir::File<'_>| {
        Some(Recipe { name: file.path().file_stem()?.to_str()?.into(), ..toml::from_slice(file.contents()).ok()? })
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
        RECIPES.iter().find(|recipe| recipe.name == name).ok_or_else(|| {
            let known: Vec<&str> = RECIPES.iter().map(|recipe| recipe.name.as_str()).collect();
            Error::Invalid(format!("recipe: there is none called {name:?}; there are {}", known.join(", ")))
        })
    }

    pub fn detected_in(doc: &Document) -> Option<&'static Self> {
        RECIPES
            .iter()
            .find(|recipe| XPath::new(&recipe.detect).is_ok_and(|test| test.on(doc).boolean(Node::ROOT) == Ok(true)))
    }

    /// A user's name holds no quote.
    pub(crate) fn suggestions(&self, view: &str, user: &str) -> Result<Vec<SubscriptionSpec>> {
        let complete = |fields: &Patch| {
            let mut fields = fields.clone();
            let xpath =
                fields.get("xpath").and_then(|own| own.as_str()).map(|own| own.replace("$user", &format!("'{user}'")));
            fields.extend([("view".into(), view.into()), ("xpath".into(), xpath.into())]);
            from_json(fields.into())
        };
        self.suggestion.iter().map(complete).collect()
    }
}

impl ViewSpec {
    /// Fills in what its recipe says and it does not. The result is stored, so a later recipe changes no view.
    pub fn with_recipe(self) -> Result<Self> {
        let Some(recipe) = self.recipe.as_deref().map(Recipe::named).transpose()? else { return Ok(self) };
        let (usual, is_new) = (recipe.view.clone(), self.split.is_none() || self.key.is_none());
        let mode = if is_new && self.mode == Mode::Snapshot { usual.mode } else { self.mode };
        let unless_changed = |text: Option<String>| text.filter(|_| is_new && mode == usual.mode);
        Ok(Self {
            description: self.description.or(usual.description.filter(|_| is_new)),
            mode,
            split: self.split.or(usual.split),
            key: self.key.or(usual.key),
            remove: self.remove.or(unless_changed(usual.remove)),
            replaces: self.replaces.or(unless_changed(usual.replaces)),
            expires: self.expires.or(unless_changed(usual.expires)),
            replace_illegal_characters: self.replace_illegal_characters || is_new && usual.replace_illegal_characters,
            ..self
        })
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
            recipe.view.check(&Default::default()).unwrap();
            for spec in recipe.suggestions("v", "ada").unwrap() {
                crate::api::check_options(&spec, &Default::default()).unwrap();
            }
        }
    }
}
