//! Internal to xsieve: embeds the page and message templates, lets an operator override them, and
//! renders them.

mod body;
mod filters;

pub use body::{BodyError, BodyTemplate, Escaping};
pub use filters::{escaped, sentence, thousands};

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

static FILES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/files");

/// This budget stops an operator's template that loops for ever.
const FUEL: u64 = 50_000_000;

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, std::io::Error),
    #[error("{0} overrides nothing; the templates are: {1}")]
    Unknown(PathBuf, String),
    #[error("{0}")]
    Faulty(#[from] minijinja::Error),
}

/// Templates whose names end in `.html` escape every value.
pub struct Templates {
    built_in: Environment<'static>,
    overridden: Option<Environment<'static>>,
}

/// The name and text of every built-in template.
pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES
        .dirs()
        .filter(|folder| !folder.path().ends_with("assets"))
        .flat_map(Dir::files)
        .filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

/// A style sheet, script or image of the pages.
pub fn asset(name: &str) -> Option<&'static [u8]> {
    let assets = FILES.get_dir("assets")?;
    let file = assets.files().find(|file| file.path().ends_with(name))?;
    Some(file.contents())
}

impl Templates {
    /// Files in `overrides`, such as `messages/subject.txt`, replace the built-in ones of the same
    /// name.
    pub fn new(overrides: Option<&Path>) -> Result<Self, TemplateError> {
        let built_in = built_in_environment()?;
        let mut overridden = None;
        if let Some(folder) = overrides {
            let mut environment = built_in.clone();
            load_overrides(&mut environment, folder, "")?;
            overridden = Some(environment);
        }
        Ok(Self {
            built_in,
            overridden,
        })
    }

    /// If an operator's template fails, the built-in one is used: a mistake in wording must not
    /// lose a report.
    pub fn render(&self, name: &str, context: &impl Serialize) -> Result<String, TemplateError> {
        self.render_value(name, Value::from(Serde(context)))
    }

    /// This is apart from `render` so that it is not compiled again for each type of context.
    fn render_value(&self, name: &str, context: Value) -> Result<String, TemplateError> {
        if let Some(overridden) = &self.overridden {
            match render_in(overridden, name, context.clone()) {
                Ok(text) => return Ok(text),
                Err(error) => tracing::error!("using the built-in template instead: {error}"),
            }
        }
        Ok(render_in(&self.built_in, name, context)?)
    }
}

fn render_in(
    environment: &Environment<'_>,
    name: &str,
    context: Value,
) -> Result<String, minijinja::Error> {
    environment.get_template(name)?.render(context)
}

fn built_in_environment() -> Result<Environment<'static>, minijinja::Error> {
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build()?;

    let mut environment = Environment::new();
    environment.set_syntax(syntax);
    environment.set_fuel(Some(FUEL));
    filters::add_to(&mut environment);
    for (name, text) in built_in() {
        environment.add_template(name, text)?;
    }
    Ok(environment)
}

/// Loads a folder and those within it. Their templates' names start with `prefix`.
fn load_overrides(
    environment: &mut Environment<'static>,
    folder: &Path,
    prefix: &str,
) -> Result<(), TemplateError> {
    let unreadable = |error| TemplateError::Unreadable(folder.into(), error);
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let file_name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden_or_backup = file_name.starts_with('.') || file_name.ends_with('~');
        if is_hidden_or_backup {
            continue;
        }

        let path = entry.path();
        let name = format!("{prefix}{file_name}");
        if path.is_dir() {
            load_overrides(environment, &path, &format!("{name}/"))?;
        } else {
            let text = read_override(path, &name)?;
            environment.add_template_owned(name, text)?;
        }
    }
    Ok(())
}

fn read_override(path: PathBuf, name: &str) -> Result<String, TemplateError> {
    let known: Vec<&str> = built_in().map(|(name, _)| name).collect();
    if !known.contains(&name) {
        return Err(TemplateError::Unknown(path, known.join(", ")));
    }

    let text =
        std::fs::read_to_string(&path).map_err(|error| TemplateError::Unreadable(path, error))?;
    // Editors on Windows add a byte-order mark and carriage returns.
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn overriding(name: &str, text: &str) -> Result<Templates, TemplateError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("messages")).unwrap();
        std::fs::write(folder.path().join("messages").join(name), text).unwrap();
        Templates::new(Some(folder.path()))
    }

    #[test]
    fn an_override_replaces_the_built_in_template_unless_it_fails() {
        let render = |text| {
            overriding("letter.txt", text)
                .unwrap()
                .render("messages/letter.txt", &json!({"link": "L"}))
        };
        assert_eq!(render("Go to {{ link }}").unwrap(), "Go to L");
        assert!(render("{{ link.no.such }}").unwrap().contains("xsieve"));
    }

    #[test]
    fn a_misnamed_or_malformed_override_is_refused() {
        let refusal = |name, text| overriding(name, text).err().unwrap().to_string();
        assert!(refusal("leter.txt", "").contains("overrides nothing"));
        assert!(refusal("letter.txt", "\n{% if").contains("messages/letter.txt:2"));
    }
}
