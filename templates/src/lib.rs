//! Internal to xsieve: embeds the page and message templates, lets an operator override them, and
//! renders them.

mod filters;

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

static FILES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/files");

/// Stops an operator's template that loops for ever.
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
    let folders = FILES
        .dirs()
        .filter(|folder| !folder.path().ends_with("assets"));
    folders
        .flat_map(Dir::files)
        .filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

/// A style sheet, script or image of the pages.
pub fn asset(name: &str) -> Option<&'static [u8]> {
    FILES
        .get_dir("assets")?
        .files()
        .find(|file| file.path().ends_with(name))
        .map(|file| file.contents())
}

impl Templates {
    /// Files in `overrides`, such as `messages/subject.txt`, replace the built-in ones of the same
    /// name.
    pub fn new(overrides: Option<&Path>) -> Result<Self, TemplateError> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment.set_fuel(Some(FUEL));
        filters::add_to(&mut environment);
        built_in().try_for_each(|(name, text)| environment.add_template(name, text))?;
        let overridden = overrides.map(|folder| {
            let mut overridden = environment.clone();
            load(&mut overridden, folder, "").map(|()| overridden)
        });
        Ok(Self {
            overridden: overridden.transpose()?,
            built_in: environment,
        })
    }

    /// If an operator's template fails, the built-in one is used: a mistake in wording must not
    /// lose a report.
    pub fn render(&self, name: &str, context: &impl Serialize) -> Result<String, TemplateError> {
        let context = Value::from(Serde(context));
        let render =
            |environment: &Environment<'_>| environment.get_template(name)?.render(context.clone());
        match self.overridden.as_ref().map(render) {
            Some(Ok(text)) => return Ok(text),
            Some(Err(error)) => tracing::error!("using the built-in template instead: {error}"),
            None => {}
        }
        Ok(render(&self.built_in)?)
    }
}

fn load(
    environment: &mut Environment<'static>,
    folder: &Path,
    prefix: &str,
) -> Result<(), TemplateError> {
    let unreadable = |error| TemplateError::Unreadable(folder.into(), error);
    for entry in std::fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let (path, own_name) = (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        );
        let name = format!("{prefix}{own_name}");
        if own_name.starts_with('.') || own_name.ends_with('~') {
            continue;
        } else if path.is_dir() {
            load(environment, &path, &format!("{name}/"))?;
        } else if built_in().any(|known| known.0 == name) {
            let text = std::fs::read_to_string(&path)
                .map_err(|error| TemplateError::Unreadable(path, error))?;
            environment.add_template_owned(
                name,
                text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n"),
            )?;
        } else {
            return Err(TemplateError::Unknown(
                path,
                built_in()
                    .map(|known| known.0)
                    .collect::<Vec<_>>()
                    .join(", "),
            ));
        }
    }
    Ok(())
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
        assert!(
            overriding("leter.txt", "")
                .err()
                .unwrap()
                .to_string()
                .contains("overrides nothing")
        );
        assert!(
            overriding("letter.txt", "\n{% if")
                .err()
                .unwrap()
                .to_string()
                .contains("messages/letter.txt:2")
        );
    }
}
