//! What `match`, `convert`, `inspect` and `publish` read: files and standard input, in any format.

use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use xsieve_broker::{Limits, Recipe};
use xsieve_formats::{Columns, Converted, Decimal, Dialect, Format, Origin, Quote, ReadOptions};

use crate::console::printable;

/// Reads a flag's value by the names that the configuration and the API use.
fn word<T: DeserializeOwned>(text: &str) -> Result<T, UnknownWord> {
    T::deserialize(StrDeserializer::new(&text.to_lowercase()))
}

fn columns(text: &str) -> Result<Columns, UnknownWord> {
    Columns::deserialize(StrDeserializer::new(text))
}

/// serde's own error would speak of a variant, which means nothing on a command line.
#[derive(Debug)]
struct UnknownWord(String);

impl de::Error for UnknownWord {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_variant(word: &str, expected: &'static [&'static str]) -> Self {
        let expected = expected.join("`, `");
        Self(format!(
            "unknown value `{word}`, expected one of `{expected}`"
        ))
    }
}

impl Display for UnknownWord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UnknownWord {}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadingArgs {
    #[arg(
        long,
        value_parser = word::<Format>,
        help = format!("{} [default: by the name, or the first bytes]", Format::ALL)
    )]
    format: Option<Format>,
    /// Of anything but XML, such as windows-1250
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What parts a table's cells
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<char>,
    /// How a table writes fractions: point or comma; keep rewrites no number
    #[arg(long, value_name = "MARK", value_parser = word::<Decimal>)]
    decimal: Option<Decimal>,
    /// The line that names a table's columns
    #[arg(long, value_name = "LINE")]
    header: Option<usize>,
    /// The names of a table's columns, if it has no header
    #[arg(long, value_name = "A,B,…", value_parser = columns)]
    columns: Option<Columns>,
    /// What may stand around a table's cells: double, or none
    #[arg(long, value_parser = word::<Quote>)]
    quote: Option<Quote>,
    /// Whose JSON it is: plain, loose (OpenPBS, Ceph), journal or slurm. For Prometheus's metrics,
    /// grouped makes one record of each set of labels
    #[arg(long, value_parser = word::<Dialect>)]
    dialect: Option<Dialect>,
}

impl ReadingArgs {
    pub fn reading(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: self.header,
            columns: self.columns.clone(),
            quote: self.quote,
            dialect: self.dialect,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Recipes {
    Heeded,
    Ignored,
}

pub fn name_of(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// `-` is standard input.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    let file = std::fs::File::open(path).with_context(|| cannot_read(path))?;
    Ok(Box::new(file))
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name_of(path))
}

/// Reads a file as a view would that has the recipe for it, or with `Recipes::Ignored` as any other.
pub fn read(
    path: &Path,
    reading: &ReadOptions,
    recipes: Recipes,
    limits: &Limits,
) -> Result<Converted> {
    let bytes = read_whole(&mut open(path)?, path, limits.publication_bytes)?;
    let origin = Origin::of_file(path);
    let converted = match recipes {
        Recipes::Heeded => Recipe::read_sample(&bytes, reading, origin, limits),
        Recipes::Ignored => reading.convert(bytes, origin, limits.input()),
    };
    let converted = converted.with_context(|| name_of(path))?;
    if let Some(conversion) = &converted.conversion {
        warn(path, &conversion.warnings);
    }
    Ok(converted)
}

/// Stops one byte past the limit, which shows that there is too much.
pub fn read_whole(input: &mut dyn Read, path: &Path, limit: usize) -> Result<Vec<u8>> {
    let just_too_much = (limit as u64).saturating_add(1);
    let mut bytes = Vec::new();
    input
        .take(just_too_much)
        .read_to_end(&mut bytes)
        .with_context(|| cannot_read(path))?;
    Ok(bytes)
}

pub fn warn(path: &Path, warnings: &[String]) {
    for warning in warnings {
        remark!("xsieve: warning: {}: {}", name_of(path), printable(warning));
    }
}
