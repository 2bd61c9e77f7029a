//! `[[view]]`, and how the views and the sources fit together.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use xsieve_broker::{Mode, Patch, PolledSource, ViewSpec, check_name, from_json};

use super::Config;
use super::sources::{Kind, SourceSection};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct ViewSection(Patch);

impl ViewSection {
    pub fn name(&self) -> Option<&str> {
        self.0.get("name")?.as_str()
    }
}

impl Config {
    /// A `host` or `heartbeat` source brings its own view, unless the file defines one.
    pub fn views(&self) -> Result<Vec<(String, ViewSpec)>> {
        let mut views: Vec<(String, ViewSpec)> = Vec::new();
        for section in &self.view {
            let (at, mut fields) = (section.span().start, section.get_ref().0.clone());
            let name = section
                .get_ref()
                .name()
                .ok_or_else(|| self.fault_at(at, "a view needs a name"))?;
            fields.remove("name");
            let read = || {
                ensure!(
                    views.iter().all(|view| view.0 != name),
                    "it is defined twice"
                );
                ensure!(name != "xsieve", "name is taken by the broker's own view");
                check_name("a view's name", name)?;
                let spec = from_json::<ViewSpec>(fields.into())?.with_recipe()?;
                Ok(spec.check(&self.limits).map(|()| spec)?)
            };
            views.push((
                name.into(),
                read().map_err(|error| self.fault_at(at, format!("the view {name:?}: {error}")))?,
            ));
        }
        for source in self.source.iter().map(|source| source.get_ref()) {
            let own = source
                .kind
                .own_view()
                .filter(|_| views.iter().all(|view| view.0 != source.view));
            views.extend(
                own.map(ViewSpec::with_recipe)
                    .transpose()?
                    .map(|spec| (source.view.clone(), spec)),
            );
        }
        Ok(views)
    }

    pub fn sources(&self, views: &[(String, ViewSpec)]) -> Result<Vec<PolledSource>> {
        let mut sources = Vec::new();
        for (number, section) in self.source.iter().enumerate() {
            let (source, earlier) = (
                section.get_ref(),
                self.source[..number].iter().map(|own| own.get_ref()),
            );
            let built = check_place(source, earlier, views).and_then(|()| source.build(self));
            let named = |error| {
                self.fault_at(
                    section.span().start,
                    format!(
                        "the source {:?}: {}",
                        source.name(),
                        crate::console::describe(&error)
                    ),
                )
            };
            let settings = self
                .text
                .get(section.span().start..)
                .unwrap_or_default()
                .lines()
                .skip(1);
            let settings = settings
                .take_while(|line| !line.starts_with("[["))
                .map(str::trim)
                .collect();
            sources.push(PolledSource {
                settings,
                ..built.map_err(named)?
            });
        }
        self.add_links(views, &mut sources).map(|()| sources)
    }
}

fn check_place<'s>(
    source: &SourceSection,
    mut earlier: impl Iterator<Item = &'s SourceSection> + Clone,
    views: &[(String, ViewSpec)],
) -> Result<()> {
    let name = &source.view;
    ensure!(
        !name.is_empty(),
        "it needs view, the name of the view that it feeds"
    );
    let Some((_, view)) = views.iter().find(|view| view.0 == *name) else {
        bail!("view names {name:?}, which no [[view]] defines")
    };
    let is_open = view.readers.is_none() && source.kind.has_rules_of_access();
    ensure!(
        !is_open,
        "the view {name:?} must name its readers, as they will see all that this source can"
    );
    let is_snapshot = view.mode == Mode::Snapshot;
    ensure!(
        !(is_snapshot && source.kind.brings_news() && !matches!(source.kind, Kind::Nats { .. })),
        "it brings news, so the mode of the view {name:?} must be update or stream"
    );
    let is_replaced = is_snapshot
        && earlier
            .clone()
            .any(|other| other.target() == source.target());
    ensure!(
        !is_replaced,
        "two sources would replace each other's snapshots of {name:?}; give each a scope"
    );
    ensure!(
        earlier.all(|other| other.name() != source.name()),
        "two sources are called {:?}; give each a name",
        source.name()
    );
    Ok(())
}
