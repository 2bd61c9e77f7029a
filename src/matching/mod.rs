//! `xsieve match` and `xsieve explain`: the filter on files, with no server.

mod chunks;
mod explain;
mod pipeline;
mod subscriptions;
mod worker;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
pub use explain::{ExplainArgs, explain};
use pipeline::Totals;
use subscriptions::{SubscriptionArgs, Subscriptions};
use worker::{Job, Output, Worker};
use xsieve_filter::{Node, Reader, XPath};

/// Warnings are for someone trying out a few expressions, and come from the first few documents.
const MOST_SUBSCRIPTIONS_TO_WARN_OF: usize = 100;
const DOCUMENTS_TO_WARN_FROM: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if anything matched, 1 if nothing did, and 2 after an error.\n\nExample:\n  \
    xsieve match -e \"//HOST[METRIC[@NAME='load_one']/@VAL > 4]\" --split //HOST --key @NAME gmond.xml"
)]
#[command(group = clap::ArgGroup::new("given").required(true).args(["expressions", "subscriptions"]))]
pub struct MatchArgs {
    #[command(flatten)]
    subscriptions: SubscriptionArgs,
    /// A path that selects each document's records
    #[arg(long, value_name = "PATH")]
    split: Option<String>,
    /// An expression, relative to a record, that names it
    #[arg(long, value_name = "EXPR", requires = "split")]
    key: Option<String>,
    /// Match this many parts of the input at once; the output stays in order
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Print a line of JSON for each record with a match
    #[arg(long, conflicts_with = "count")]
    json: bool,
    /// Print only the number of (record, subscription) pairs
    #[arg(long)]
    count: bool,
    /// End standard error with a line of JSON: counts and times
    #[arg(long)]
    stats: bool,
    /// Replace characters that XML forbids, such as terminal escapes, instead of refusing the
    /// document
    #[arg(long)]
    replace_illegal_characters: bool,
    /// The size of the largest document
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20, help_heading = "Limits")]
    max_bytes: usize,
    /// How deep elements may nest
    #[arg(long, value_name = "N", default_value_t = 256, help_heading = "Limits")]
    max_depth: usize,
    /// The input, which may hold many documents; standard input if there is none, or for `-`
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: crate::input::ReadingArgs,
}

pub fn run(args: &MatchArgs) -> Result<ExitCode> {
    let start = Instant::now();
    let subscriptions = args.subscriptions.load()?;
    let build_seconds = start.elapsed().as_secs_f64();
    let job = args.job(&subscriptions)?;

    let start = Instant::now();
    let mut workers: Vec<Worker<'_>> = (0..args.threads).map(|_| Worker::new(&job)).collect();
    let (mut totals, mut failed) = (Totals::default(), false);
    let stdin = [PathBuf::from("-")];
    for file in if args.files.is_empty() {
        &stdin[..]
    } else {
        &args.files
    } {
        match pipeline::run(
            Path::new(file),
            &args.reading.reading(),
            &mut workers,
            &mut totals,
        ) {
            Err(error) if crate::is_broken_pipe(&error) => return Err(error),
            Err(error) => {
                remark!("xsieve: {}", crate::console::describe(&error));
                failed = true;
            }
            Ok(()) => {}
        }
    }
    let match_seconds = start.elapsed().as_secs_f64();

    warn(&job, &workers, &totals);
    let Totals {
        documents,
        records,
        matches,
        undecided,
        ..
    } = totals;
    if args.count {
        writeln!(std::io::stdout(), "{matches}")?;
    }
    if args.stats {
        remark!(
            "{{\"documents\":{documents},\"records\":{records},\"matches\":{matches},\
             \"build_seconds\":{build_seconds:.6},\"match_seconds\":{match_seconds:.6}}}"
        );
    }
    // Freeing a million subscriptions one by one would only delay the exit.
    std::mem::forget(subscriptions.filter.clone());
    Ok(ExitCode::from(if failed || undecided {
        2
    } else {
        u8::from(matches == 0)
    }))
}

impl MatchArgs {
    fn job<'a>(&self, subscriptions: &'a Subscriptions) -> Result<Job<'a>> {
        let compile = |flag: &str, text: &Option<String>| {
            let compile = |text| XPath::with_options(text, &subscriptions.options);
            text.as_deref()
                .map(|text| {
                    compile(text).map_err(|error| subscriptions::point_at(flag, text, &error))
                })
                .transpose()
        };
        let (split, key) = (
            compile("--split", &self.split)?,
            compile("--key", &self.key)?,
        );
        ensure!(
            split.as_ref().is_none_or(XPath::selects_nodes),
            "--split must be a path that selects elements"
        );
        Ok(Job {
            subscriptions,
            split,
            key,
            reader: Reader::new()
                .max_bytes(self.max_bytes)
                .max_depth(self.max_depth)
                .replace_illegal_characters(self.replace_illegal_characters),
            max_bytes: self.max_bytes,
            output: match (self.json, self.count) {
                (true, _) => Output::Json,
                (_, true) => Output::Count,
                _ => Output::People,
            },
            tracks_matched: subscriptions.filter.len() <= MOST_SUBSCRIPTIONS_TO_WARN_OF,
            now: jiff::Timestamp::now().as_duration().as_secs_f64(),
        })
    }
}

/// Says why a split or a subscription may have found nothing.
fn warn(job: &Job<'_>, workers: &[Worker<'_>], totals: &Totals) {
    let unmatched = |index: &usize| {
        job.tracks_matched && workers.iter().all(|worker| !worker.has_matched(*index))
    };
    let mut suspects: Vec<(String, XPath)> = Vec::new();
    if let Some(split) = job
        .split
        .as_ref()
        .filter(|_| totals.records == 0 && totals.documents > 0)
    {
        remark!("xsieve: warning: --split selects no element");
        suspects.push(("--split".into(), split.clone()));
    }
    for (number, text) in (0..job.subscriptions.filter.len())
        .filter(unmatched)
        .map(|index| job.subscriptions.get(index))
    {
        let compiled = XPath::with_options(text, &job.subscriptions.options);
        suspects.extend(
            compiled
                .ok()
                .map(|xpath| (format!("subscription {number}"), xpath)),
        );
    }
    let Some((reader, sample)) = totals.sample.as_ref().filter(|_| !suspects.is_empty()) else {
        return;
    };
    let docs: Vec<_> = reader
        .documents(sample)
        .take(DOCUMENTS_TO_WARN_FROM)
        .flatten()
        .collect();
    for (name, xpath) in suspects {
        // A name that occurs in any one document is no mistake.
        let fewest = docs
            .iter()
            .map(|doc| xpath.on(doc).warnings(Node::ROOT))
            .min_by_key(Vec::len);
        fewest
            .into_iter()
            .flatten()
            .for_each(|warning| remark!("xsieve: warning: {name}: {warning}"));
    }
}
