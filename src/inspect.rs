//! `xsieve convert` and `xsieve inspect`: what a file looks like to subscriptions, and how to make
//! a view of it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use xsieve_broker::{Limits, Recipe};
use xsieve_filter::Document;
use xsieve_formats::inspect::{Field, Findings, examine};
use xsieve_formats::{Format, indented};

use crate::console::{aligned, printable};
use crate::input::{self, ReadingArgs};

const SHOWN_FIELDS: usize = 40;

#[derive(clap::Args)]
pub struct FileArgs {
    /// Standard input, if there is none
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// The size of the largest input, and of the XML that it gives
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20)]
    max_bytes: usize,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  qstat -xml | xsieve inspect")]
pub struct InspectArgs {
    /// Leave recipes aside, and go by the data alone
    #[arg(long)]
    no_recipe: bool,
    /// List every field
    #[arg(long)]
    all: bool,
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: FileArgs,
}

impl FileArgs {
    fn read(&self) -> Result<(Vec<u8>, Format, Vec<Document>)> {
        let converted = input::read(&self.file, &self.reading.reading(), self.max_bytes)?;
        let reader = Limits {
            publication_bytes: self.max_bytes,
            ..Limits::default()
        }
        .reader();
        let docs = reader
            .documents(&converted.xml)
            .collect::<Result<_, _>>()
            .with_context(|| input::name_of(&self.file))?;
        Ok((converted.xml, converted.format, docs))
    }
}

pub fn convert(args: &FileArgs) -> Result<()> {
    let (xml, format, _) = args.read()?;
    let xml = if format == Format::Xml {
        xml
    } else {
        indented(&xml)
    };
    Ok(std::io::stdout().write_all(&xml)?)
}

fn describe(field: &Field) -> Vec<String> {
    let unit = field.unit.as_deref().unwrap_or_default();
    let values = match field.range {
        Some([least, most]) if least < most => format!("{least} to {most} {unit}"),
        Some([only, _]) => format!("{only} {unit}"),
        None => field
            .samples
            .iter()
            .take(3)
            .cloned()
            .collect::<Vec<_>>()
            .join(", "),
    };
    let kind = json!(field.kind).as_str().unwrap_or_default().to_owned();
    vec![
        format!("  {}", printable(&field.path)),
        kind,
        printable(&values).chars().take(70).collect(),
    ]
}

pub fn inspect(args: &InspectArgs) -> Result<()> {
    let (_, format, docs) = args.input.read()?;
    let recipe = if args.no_recipe {
        None
    } else {
        Recipe::layout_for(&docs)
    };
    let findings = examine(&docs, format, recipe);
    if args.json {
        return Ok(writeln!(std::io::stdout(), "{}", json!(findings))?);
    }
    let Findings {
        proposals, groups, ..
    } = &findings;
    say!(
        "{} is {}.\n",
        input::name_of(&args.input.file),
        format.name()
    );
    for (number, own) in proposals.iter().enumerate() {
        let shared = if own.is_unique {
            ""
        } else {
            "; some share a key, and count as one"
        };
        let recipe = own
            .recipe
            .map(|name| format!(" (the recipe {name})"))
            .unwrap_or_default();
        say!(
            "{} {} records{recipe}{shared}",
            if number == 0 { "Best:" } else { "Or:" },
            own.records
        );
        say!("  split  {}", own.split);
        own.key.iter().for_each(|key| {
            say!(
                "  key    {}\n  keys   {}",
                printable(key),
                printable(&own.keys.join(", "))
            )
        });
    }
    if proposals.is_empty() {
        say!(
            "Nothing in it looks like a record with a name, so subscriptions will see it as one whole."
        );
    }
    for group in groups {
        let shown = if args.all {
            group.fields.len()
        } else {
            group.fields.len().min(SHOWN_FIELDS)
        };
        say!("\nFields of {}:", group.element);
        aligned(
            &group.fields[..shown]
                .iter()
                .map(describe)
                .collect::<Vec<_>>(),
        )?;
        if shown < group.fields.len() {
            say!(
                "  and {} more; --all lists them",
                group.fields.len() - shown
            );
        }
    }
    say!(
        "\nFor the configuration:\n\n{}",
        configuration(args, &findings)?
    );
    Ok(())
}

fn configuration(args: &InspectArgs, findings: &Findings) -> Result<String> {
    let (file, best) = (&args.input.file, findings.proposals.first());
    let stem = file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c: char| !c.is_alphanumeric() && c != '.', "-");
    let name = stem
        .split('.')
        .next()
        .map(|stem| stem.trim_matches('-'))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("status");
    let mut view = vec![("name", json!(name))];
    match best {
        Some(best) if best.recipe.is_some() => view.push(("recipe", json!(best.recipe))),
        Some(best) => view.extend([
            ("mode", json!(best.mode)),
            ("split", json!(best.split)),
            ("key", json!(best.key)),
        ]),
        None => {}
    }
    let mut source = vec![("view", json!(name))];
    source.extend(match std::path::absolute(file)? {
        _ if file == "-" => [
            ("kind", json!("command")),
            ("command", json!(["PROGRAM", "ARGUMENT"])),
        ],
        path if best.is_some_and(|best| best.key.is_none()) => {
            [("kind", json!("tail")), ("path", json!(path))]
        }
        path => [("kind", json!("file")), ("path", json!(path))],
    });
    let reading = json!(args.input.reading.reading());
    source.extend(
        reading
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value.clone())),
    );
    // JSON's strings, numbers and lists are TOML's too.
    let lines = |fields: Vec<(&str, serde_json::Value)>| {
        fields
            .iter()
            .filter(|own| !own.1.is_null())
            .map(|(name, value)| format!("{name} = {value}\n"))
            .collect::<String>()
    };
    Ok(format!(
        "[[view]]\n{}\n[[source]]\n{}",
        lines(view),
        lines(source)
    ))
}

pub fn recipes() -> Result<()> {
    let row = |own: &Recipe| {
        vec![
            own.name.clone(),
            own.view.description.clone().unwrap_or_default(),
            own.data.clone(),
        ]
    };
    Ok(aligned(&Recipe::all().iter().map(row).collect::<Vec<_>>())?)
}
