//! Subscriptions from the command line or a file.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow, ensure};
use xsieve_filter::{Filter, Options, XPathError};

#[derive(clap::Args)]
pub struct SubscriptionArgs {
    /// A subscription; repeat for more. They are numbered from 1
    #[arg(
        short = 'e',
        long = "expression",
        value_name = "XPATH",
        allow_hyphen_values = true
    )]
    pub expressions: Vec<String>,
    /// A file of subscriptions, one a line, numbered by line. Blank lines and lines that start with
    /// # are skipped
    #[arg(long, value_name = "FILE", conflicts_with = "expressions")]
    subscriptions: Option<PathBuf>,
    /// Bind a namespace prefix
    #[arg(long = "ns", value_name = "PREFIX=URI", value_parser = binding)]
    namespaces: Vec<(String, String)>,
    /// A name without a prefix matches only names in no namespace, as in the standard
    #[arg(long)]
    strict_namespaces: bool,
    /// The steps that a subscription may take on a document, besides 100 for each node
    #[arg(
        long,
        value_name = "STEPS",
        default_value_t = 1_000_000,
        help_heading = "Limits"
    )]
    budget: u64,
    /// The length of the longest expression
    #[arg(long, value_name = "BYTES", default_value_t = 8 << 10, help_heading = "Limits")]
    max_expression_bytes: usize,
}

fn binding(text: &str) -> Result<(String, String), &'static str> {
    let (prefix, uri) = text.split_once('=').ok_or("write it as PREFIX=URI")?;
    Ok((prefix.into(), uri.into()))
}

pub struct Subscriptions {
    pub filter: Filter,
    pub options: Options,
    text: String,
    /// For each subscription of the filter: its number, and where it is in `text`.
    entries: Vec<(usize, Range<usize>)>,
}

impl Subscriptions {
    /// The number and text of the subscription with this index in the filter.
    pub fn get(&self, index: usize) -> (usize, &str) {
        let (number, range) = &self.entries[index];
        (*number, &self.text[range.clone()])
    }
}

impl SubscriptionArgs {
    fn options(&self) -> Options {
        let mut options = Options::new()
            .strict_namespaces(self.strict_namespaces)
            .budget(self.budget, 100)
            .max_bytes(self.max_expression_bytes);
        for (prefix, uri) in &self.namespaces {
            options = options.namespace(prefix, uri);
        }
        options
    }

    /// Only a file has blank lines and comments.
    fn is_skipped(&self, line: &str) -> bool {
        let line = line.trim_start();
        self.subscriptions.is_some() && (line.is_empty() || line.starts_with('#'))
    }

    fn place_of(&self, number: usize) -> String {
        match &self.subscriptions {
            Some(path) => format!("{}, line {number}", path.display()),
            None => format!("subscription {number}"),
        }
    }

    pub fn load(&self) -> Result<Subscriptions> {
        self.load_with(self.options())
    }

    /// These can be explained but not matched, as they may need values that only a broker keeps.
    pub fn load_with_functions_of_time(&self) -> Result<Subscriptions> {
        self.load_with(self.options().functions_of_time(true))
    }

    fn load_with(&self, options: Options) -> Result<Subscriptions> {
        // An argument cannot hold a zero byte, but it can hold a line end.
        let (text, separator) = match &self.subscriptions {
            Some(path) => (crate::text_file::read(path)?, '\n'),
            None => (self.expressions.join("\0"), '\0'),
        };

        let mut filter = Filter::new();
        let mut entries = Vec::new();
        let mut start = 0;
        for (number, line) in (1..).zip(text.split(separator)) {
            if !self.is_skipped(line) {
                filter
                    .add_with_options(line, &options)
                    .map_err(|error| point_at(&self.place_of(number), line, &error))?;
                entries.push((number, start..start + line.len()));
            }
            start += line.len() + 1;
        }

        ensure!(
            !entries.is_empty(),
            "the subscriptions file holds no subscription"
        );
        Ok(Subscriptions {
            filter,
            options,
            text,
            entries,
        })
    }
}

/// Words the error, with the expression and a caret under the place.
pub fn point_at(place: &str, expression: &str, error: &XPathError) -> Error {
    let skipped = error.column().saturating_sub(60);
    let excerpt: String = expression.chars().skip(skipped).take(100).collect();
    let excerpt = crate::console::printable(&excerpt);
    let caret_column = error.column() - skipped;
    anyhow!(
        "{place}, {error}\n    {excerpt}\n    {:>caret_column$}",
        "^"
    )
}
