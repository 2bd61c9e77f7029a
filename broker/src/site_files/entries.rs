//! The things that a set of files defines, each with its place.

use std::collections::BTreeMap;

use serde_json::Value;
use xsieve_engine::catalog::HIDDEN;
use xsieve_engine::{Error, ErrorKind, Patch, Result, check_line, require, require_setting};

use super::{SiteFile, TomlFile};
use crate::editing::ThingKind;

const MOST_FILES: usize = 1000;
/// Other edits, and hand-overs, wait while files are applied.
const MOST_TABLES: usize = 20_000;
/// A shorter value would be found in a message by chance.
const SHORTEST_SECRET_SOUGHT: usize = 6;

pub(super) struct Definitions {
    pub files: Vec<DefiningFile>,
    pub prunes: bool,
}

pub(super) struct DefiningFile {
    toml: TomlFile,
    pub label: Option<String>,
    pub secrets: BTreeMap<String, String>,
}

/// One table of a file, such as a `[[channel]]`.
pub(super) struct Entry<'d> {
    pub file: &'d DefiningFile,
    pub fields: &'d Patch,
    kind: ThingKind,
    index: usize,
}

impl Definitions {
    pub fn read(sources: &[SiteFile], prunes: bool) -> Result<Self> {
        require(
            (1..=MOST_FILES).contains(&sources.len()),
            format!("give from 1 to {MOST_FILES} files"),
        )?;
        let mut files: Vec<DefiningFile> = Vec::new();
        for source in sources {
            let toml = TomlFile::parse(&source.name, &source.text)?;
            // A failed export leaves such a file, which must not pass for a site that is in order.
            require(
                !source.text.trim().is_empty(),
                format!("{} is empty", source.name),
            )?;
            let label = check_sections(&toml.fields).map_err(|error| toml.fault("", error))?;
            if let Some(twin) = files
                .iter()
                .find(|other| label.is_some() && other.label == label)
            {
                let cause = format!("{} has it too, and each file needs its own", twin.toml.name);
                return Err(toml.fault("", Error::invalid_field("label", cause)));
            }
            let secrets = source.secrets.clone();
            files.push(DefiningFile {
                toml,
                label,
                secrets,
            });
        }
        require(
            !prunes || files.iter().any(|file| file.label.is_some()),
            "only a file with a label can be pruned; start each with a line such as label = \"north/rules\"",
        )?;
        let sections = files.iter().flat_map(|file| file.toml.fields.values());
        let tables: usize = sections.filter_map(Value::as_array).map(Vec::len).sum();
        require(
            tables <= MOST_TABLES,
            format!("one run takes at most {MOST_TABLES} tables, and these files have {tables}"),
        )?;
        Ok(Self { files, prunes })
    }

    pub fn entries(&self, kind: ThingKind) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for file in &self.files {
            let tables = file.toml.fields.get(kind.name()).and_then(Value::as_array);
            let tables = tables.into_iter().flatten().filter_map(Value::as_object);
            entries.extend(tables.enumerate().map(|(index, fields)| Entry {
                file,
                fields,
                kind,
                index,
            }));
        }
        entries
    }
}

/// Returns the file's label.
fn check_sections(sections: &Patch) -> Result<Option<String>> {
    let mut label = None;
    for (name, value) in sections {
        if name == "label" {
            let text = value.as_str().filter(|text| !text.trim().is_empty());
            let text =
                text.ok_or_else(|| Error::invalid_field("label", "expected a name in quotes"))?;
            check_line("label", Some(text), 200)?;
            label = Some(text.into());
            continue;
        }
        require_setting(
            name,
            ThingKind::ALL.iter().any(|kind| kind.name() == name),
            format!(
                "{name:?} has no place in a site file, which has label, [[user]], [[team]], [[view]], \
                 [[channel]], [[subscription]] and [[silence]]; a pattern is a subscription"
            ),
        )?;
        let is_tables = value
            .as_array()
            .is_some_and(|items| items.iter().all(Value::is_object));
        require_setting(
            name,
            is_tables,
            format!("start each {name} with [[{name}]]"),
        )?;
    }
    Ok(label)
}

impl DefiningFile {
    pub fn name(&self) -> &str {
        &self.toml.name
    }
}

impl Entry<'_> {
    pub fn text(&self, field: &str) -> Result<Option<&str>> {
        match self.fields.get(field) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(Error::invalid_field(field, "expected text in quotes")),
        }
    }

    pub fn name(&self) -> Result<&str> {
        let name = self.text("name")?.filter(|name| !name.trim().is_empty());
        name.ok_or_else(|| Error::invalid_setting("name", "it needs a name"))
    }

    pub fn fields_without(&self, left_out: &[&str]) -> Patch {
        let mut fields = self.fields.clone();
        fields.retain(|name, _| !left_out.contains(&name.as_str()));
        fields
    }

    fn path(&self) -> String {
        format!("{}[{}]", self.kind.name(), self.index)
    }

    pub fn place(&self) -> String {
        self.file.toml.place(&self.path())
    }

    /// Says where the error is, and what it is about.
    pub fn fault(&self, error: Error) -> Error {
        let place = self.file.toml.place_of(&self.path(), &error);
        let subject = match self.name() {
            Ok(name) => format!("the {} {name:?}", self.kind.name()),
            Err(_) => format!("a {}", self.kind.name()),
        };
        let mut cause = error.to_string();
        for secret in self.file.secrets.values() {
            if secret.len() >= SHORTEST_SECRET_SOUGHT {
                cause = cause.replace(secret, HIDDEN);
            }
        }
        // What a file names and nobody has is a fault of the file, and no missing route.
        let kind = match error.kind() {
            ErrorKind::NotFound => ErrorKind::Invalid,
            kind => kind,
        };
        Error::new(kind, format!("{place}: {subject}: {cause}"))
    }
}
