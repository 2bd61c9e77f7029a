//! `xsieve convert` and `xsieve inspect`: what a file looks like to subscriptions, and how to make
//! a view of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xsieve_broker::{Limits, Recipe};
use xsieve_filter::Document;
use xsieve_formats::inspect::{Field, Findings, Group, Proposal, examine};
use xsieve_formats::{Converted, Format, ReadOptions, indented};

use crate::console::{aligned, printable};
use crate::input::{self, ReadingArgs, Recipes};

const SHOWN_FIELDS: usize = 40;
const SHOWN_SAMPLES: usize = 3;
const SHOWN_CHARS: usize = 70;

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
pub struct ConvertArgs {
    /// Read it as a view with this recipe does
    #[arg(long, value_name = "NAME")]
    recipe: Option<String>,
    #[command(flatten)]
    input: FileArgs,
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
    fn limits(&self) -> Limits {
        Limits {
            publication_bytes: self.max_bytes,
            documents: usize::MAX,
            cells: usize::MAX,
            ..Limits::default()
        }
    }

    fn read(&self, reading: &ReadOptions, recipes: Recipes) -> Result<Converted> {
        input::read(&self.file, reading, recipes, &self.limits())
    }

    fn documents_in(&self, xml: &[u8]) -> Result<Vec<Document>> {
        let documents = self.limits().read_documents(xml, false);
        documents.with_context(|| input::name_of(&self.file))
    }
}

pub fn convert(
    ConvertArgs {
        recipe,
        input: args,
    }: &ConvertArgs,
) -> Result<()> {
    let mut reading = args.reading.reading();
    if let Some(name) = recipe {
        reading = reading.or(Recipe::named(name)?.view.reading());
    }
    let converted = args.read(&reading, Recipes::Ignored)?;
    // XML that a broker could not read is refused here too.
    args.documents_in(&converted.xml)?;

    let mut xml = converted.xml;
    if converted.format != Format::Xml {
        xml = indented(&xml);
    }
    Ok(std::io::stdout().write_all(&xml)?)
}

pub fn inspect(args: &InspectArgs) -> Result<()> {
    let recipes = if args.no_recipe {
        Recipes::Ignored
    } else {
        Recipes::Heeded
    };
    let converted = args.input.read(&args.input.reading.reading(), recipes)?;
    let docs = args.input.documents_in(&converted.xml)?;
    let recipe = if args.no_recipe {
        None
    } else {
        Recipe::layout_for(&docs)
    };
    let findings = examine(&docs, converted.format, recipe);
    if args.json {
        return Ok(writeln!(std::io::stdout(), "{}", json!(findings))?);
    }

    let name = input::name_of(&args.input.file);
    say!("{name} is {}.\n", converted.format.name());
    print_proposals(&findings.proposals);

    let most_fields = if args.all { usize::MAX } else { SHOWN_FIELDS };
    for group in &findings.groups {
        print_fields(group, most_fields)?;
    }

    let configuration = configuration(&args.input, &findings)?;
    say!("\nFor the configuration:\n\n{configuration}");
    Ok(())
}

fn print_proposals(proposals: &[Proposal]) {
    if proposals.is_empty() {
        say!(
            "Nothing in it looks like a record with a name, so subscriptions will see it as one \
             whole."
        );
    }
    for (index, proposal) in proposals.iter().enumerate() {
        let rank = if index == 0 { "Best:" } else { "Or:" };
        let mut heading = format!("{rank} {} records", proposal.records);
        if let Some(recipe) = proposal.recipe {
            heading += &format!(" (the recipe {recipe})");
        }
        if !proposal.is_unique {
            heading += "; some share a key, and count as one";
        }

        if proposal.has_empty_key {
            heading += "; some key is empty, so that may be no record";
        }

        say!("{heading}");
        say!("  split  {}", proposal.split);
        if let Some(key) = &proposal.key {
            say!("  key    {}", printable(key));
            say!("  keys   {}", printable(&proposal.keys.join(", ")));
        }
    }
}

fn print_fields(group: &Group, most: usize) -> Result<()> {
    say!("\nFields of {}:", group.element);
    let rows: Vec<_> = group.fields.iter().take(most).map(field_row).collect();
    aligned(&rows)?;

    let hidden = group.fields.len() - rows.len();
    if hidden > 0 {
        say!("  and {hidden} more; --all lists them");
    }
    Ok(())
}

fn field_row(field: &Field) -> Vec<String> {
    let unit = field.unit.as_deref().unwrap_or_default();
    let samples = &field.samples[..field.samples.len().min(SHOWN_SAMPLES)];
    let values = match field.range {
        Some([least, most]) if least < most => format!("{least} to {most} {unit}"),
        Some([only, _]) => format!("{only} {unit}"),
        None => samples.join(", "),
    };
    let kind = json!(field.kind).as_str().unwrap_or_default().to_owned();
    // A size or a duration is listed as a subscription must read it.
    let path = match field.measure {
        Some(measure) => measure.call(&field.path),
        None => field.path.clone(),
    };
    vec![
        format!("  {}", printable(&path)),
        kind,
        printable(&values).chars().take(SHOWN_CHARS).collect(),
    ]
}

fn configuration(args: &FileArgs, findings: &Findings) -> Result<String> {
    let name = view_name(&args.file);
    let best = findings.proposals.first();
    let view = view_section(&name, best);
    let source = source_section(&name, args, best)?;
    Ok(format!("{view}\n{source}"))
}

fn view_name(file: &Path) -> String {
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').next().unwrap_or_default();
    let name = stem.replace(|c: char| !c.is_alphanumeric(), "-");
    match name.trim_matches('-') {
        "" => "status".into(),
        name => name.into(),
    }
}

fn view_section(name: &str, best: Option<&Proposal>) -> String {
    let mut section = String::from("[[view]]\n");
    add_setting(&mut section, "name", &json!(name));
    match best {
        Some(best) if best.recipe.is_some() => {
            add_setting(&mut section, "recipe", &json!(best.recipe));
        }
        Some(best) => {
            add_setting(&mut section, "mode", &json!(best.mode));
            add_setting(&mut section, "split", &json!(best.split));
            add_setting(&mut section, "key", &json!(best.key));
        }
        None => {}
    }
    section
}

fn source_section(view: &str, args: &FileArgs, best: Option<&Proposal>) -> Result<String> {
    let mut section = String::from("[[source]]\n");
    add_setting(&mut section, "view", &json!(view));

    if args.file == Path::new("-") {
        add_setting(&mut section, "kind", &json!("command"));
        add_setting(&mut section, "command", &json!(["PROGRAM", "ARGUMENT"]));
    } else {
        let is_log = best.is_some_and(|best| best.key.is_none() || best.recipe == Some("syslog"));
        let kind = if is_log { "tail" } else { "file" };
        let path = std::path::absolute(&args.file)?;
        add_setting(&mut section, "kind", &json!(kind));
        add_setting(&mut section, "path", &json!(path));
    }

    if let Value::Object(reading) = json!(args.reading.reading()) {
        for (key, value) in &reading {
            add_setting(&mut section, key, value);
        }
    }
    Ok(section)
}

/// JSON's strings, numbers and lists are TOML's too.
fn add_setting(section: &mut String, key: &str, value: &Value) {
    if !value.is_null() {
        section.push_str(&format!("{key} = {value}\n"));
    }
}

pub fn recipes() -> Result<()> {
    let mut rows = Vec::new();
    for recipe in Recipe::all() {
        let description = recipe.view.description.clone().unwrap_or_default();
        rows.push(vec![recipe.name.clone(), description, recipe.data.clone()]);
    }
    Ok(aligned(&rows)?)
}
