//! `[[view]]`, and how the views and the sources fit together.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use xsieve_broker::{Mode, Patch, PolledSource, ViewSpec, check_name, from_json};

use super::Config;
use super::place::invalid_key;
use super::sources::{Kind, SourceSection};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct ViewSection(Patch);

impl ViewSection {
    pub fn name(&self) -> Option<&str> {
        self.0.get("name")?.as_str()
    }

    fn spec(&self, name: &str, config: &Config) -> Result<ViewSpec> {
        if name == "xsieve" {
            return Err(invalid_key(
                "name",
                "name is taken by the broker's own view",
            ));
        }
        check_name("a view's name", name)?;

        let mut fields = self.0.clone();
        fields.remove("name");
        let spec = from_json::<ViewSpec>(fields.into())?.with_recipe()?;
        spec.check(&config.limits)?;
        Ok(spec)
    }
}

impl Config {
    /// Some kinds of source bring their own view, and `targets` bring one more, unless the file defines one.
    pub fn views(&self) -> Result<Vec<(String, ViewSpec)>> {
        let mut views = Vec::new();
        for section in &self.view {
            let start = section.span().start;
            let section = section.get_ref();
            let Some(name) = section.name() else {
                return Err(self.fault_at(start, &anyhow!("a view needs a name")));
            };

            let place = |error| self.fault_of(&format!("the view {name:?}"), start, &error);
            if is_defined(&views, name) {
                return Err(place(anyhow!("it is defined twice")));
            }
            let spec = section.spec(name, self).map_err(place)?;
            views.push((name.into(), spec));
        }

        for source in self.source_sections() {
            if let Some(spec) = source.kind.own_view()
                && !source.tables.is_given()
                && !is_defined(&views, &source.view)
            {
                views.push((source.view.clone(), spec.with_recipe()?));
            }
            if let Some(name) = source.view_of_targets()
                && !is_defined(&views, &name)
            {
                let readers = match view_named(&views, &source.view) {
                    Ok(fed) => fed.readers.clone(),
                    Err(_) => source.tables.readers.clone(),
                };
                let spec = ViewSpec {
                    recipe: Some("targets".into()),
                    description: Some(source.description_of_targets()),
                    readers,
                    ..ViewSpec::default()
                };
                views.push((name, spec.with_recipe()?));
            }
        }
        Ok(views)
    }

    pub fn sources(&self, views: &[(String, ViewSpec)]) -> Result<Vec<PolledSource>> {
        let mut sources = Vec::new();
        let mut earlier = Vec::new();
        for section in &self.source {
            let start = section.span().start;
            let section = section.get_ref();
            let subject = format!("the source {:?}", section.name());
            let place = |error| self.fault_of(&subject, start, &error);

            let mut reading = None;
            let mut source = if section.tables.is_given() {
                section.build_for_tables(self).map_err(place)?
            } else {
                let view = check_fit(section, &earlier, views).map_err(place)?;
                reading = Some(view.reading());
                section.build_for_view(self, view).map_err(place)?
            };
            check_name_is_free(section, &earlier).map_err(place)?;
            source.settings = format!("{} {reading:?}", self.text_of_section(start));
            sources.push(source);
            earlier.push(section);
        }
        self.add_links(views, &mut sources)?;
        Ok(sources)
    }

    /// A reload compares this text to see whether a source has changed.
    fn text_of_section(&self, start: usize) -> String {
        let rest = self.text.get(start..).unwrap_or_default();
        rest.lines()
            .skip(1)
            .take_while(|line| !line.starts_with("[["))
            .map(str::trim)
            .collect()
    }
}

fn is_defined(views: &[(String, ViewSpec)], name: &str) -> bool {
    views.iter().any(|(defined, _)| defined == name)
}

/// Finds the view that a section's key `view` names.
pub(super) fn view_named<'v>(views: &'v [(String, ViewSpec)], name: &str) -> Result<&'v ViewSpec> {
    let Some((_, spec)) = views.iter().find(|(defined, _)| defined == name) else {
        let message = format!("view names {name:?}, which no [[view]] defines");
        return Err(invalid_key("view", message));
    };
    Ok(spec)
}

/// Checks that a source suits its view and the sources before it, and gives the view.
fn check_fit<'v>(
    source: &SourceSection,
    earlier: &[&SourceSection],
    views: &'v [(String, ViewSpec)],
) -> Result<&'v ViewSpec> {
    let name = &source.view;
    ensure!(
        !name.is_empty(),
        "it needs view, the name of the view that it feeds, or else table"
    );
    let view = view_named(views, name)?;
    ensure!(
        view.readers.is_some() || !source.kind.has_rules_of_access(),
        "the view {name:?} must name its readers, as they will see all that this source can"
    );

    if view.mode == Mode::Snapshot {
        // A message from NATS may be a whole snapshot.
        ensure!(
            !source.kind.brings_news() || matches!(source.kind, Kind::Nats(_)),
            "it brings news, so the mode of the view {name:?} must be update or stream"
        );
        ensure!(
            earlier
                .iter()
                .all(|other| other.destination() != source.destination()),
            "two sources would replace each other's snapshots of {name:?}; give each a scope"
        );
    }
    Ok(view)
}

fn check_name_is_free(source: &SourceSection, earlier: &[&SourceSection]) -> Result<()> {
    let name = source.name();
    ensure!(
        earlier.iter().all(|other| other.name() != name),
        "two sources are called {name:?}; give each a name"
    );
    Ok(())
}
