//! `xsieve match` and `xsieve explain`: the filter on files, with no server.

mod chunks;
mod collector;
mod explain;
mod pieces;
mod pipeline;
mod subscriptions;
mod warnings;
mod worker;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use collector::Totals;
pub use explain::{ExplainArgs, explain};
use subscriptions::{SubscriptionArgs, Subscriptions};
use worker::{MatchJob, OutputStyle, Worker};
use xsieve_filter::{Reader, XPath};

/// Warnings are for someone trying out a few expressions, and come from the first few documents.
const MOST_SUBSCRIPTIONS_TO_WARN_OF: usize = 100;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if anything matched, 1 if nothing did, and 2 after an error.\n\n\
    Example:\n  \
    xsieve match -e \"//HOST[METRIC[@NAME='load_one']/@VAL > 4]\" \
    --split //HOST --key @NAME gmond.xml"
)]
#[command(group = clap::ArgGroup::new("given")
    .required(true)
    .args(["expressions", "subscriptions"]))]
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
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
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
    let totals = args.match_files(&mut workers)?;
    let match_seconds = start.elapsed().as_secs_f64();

    warnings::warn(&job, &workers, &totals);
    let Totals {
        documents,
        records,
        matches,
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
    Ok(exit_code(&totals))
}

/// The codes are grep's.
fn exit_code(totals: &Totals) -> ExitCode {
    if totals.failed_files > 0 || totals.undecided {
        ExitCode::from(2)
    } else if totals.matches == 0 {
        ExitCode::from(1)
    } else {
        ExitCode::SUCCESS
    }
}

impl MatchArgs {
    fn job<'a>(&self, subscriptions: &'a Subscriptions) -> Result<MatchJob<'a>> {
        let split = compile_flag("--split", self.split.as_deref(), subscriptions)?;
        let key = compile_flag("--key", self.key.as_deref(), subscriptions)?;
        ensure!(
            split.as_ref().is_none_or(XPath::selects_nodes),
            "--split must be a path that selects elements"
        );

        let reader = Reader::new()
            .max_bytes(self.max_bytes)
            .max_depth(self.max_depth)
            .replace_illegal_characters(self.replace_illegal_characters);
        let output = if self.json {
            OutputStyle::Json
        } else if self.count {
            OutputStyle::Count
        } else {
            OutputStyle::People
        };
        Ok(MatchJob {
            subscriptions,
            split,
            key,
            reader,
            max_bytes: self.max_bytes,
            output,
            tracks_matched: subscriptions.filter.len() <= MOST_SUBSCRIPTIONS_TO_WARN_OF,
            now: jiff::Timestamp::now().as_duration().as_secs_f64(),
            threads: self.threads.into(),
            busy: Default::default(),
        })
    }

    /// A faulty file is reported, and does not stop the others.
    fn match_files(&self, workers: &mut [Worker<'_>]) -> Result<Totals> {
        let mut files = self.files.clone();
        if files.is_empty() {
            files.push("-".into());
        }

        let reading = self.reading.reading();
        let mut totals = Totals::default();
        for file in &files {
            match pipeline::run(file, &reading, workers, &mut totals) {
                Ok(()) => {}
                Err(error) if crate::is_broken_pipe(&error) => return Err(error),
                Err(error) => {
                    remark!("xsieve: {}", crate::console::describe(&error));
                    totals.failed_files += 1;
                }
            }
        }
        Ok(totals)
    }
}

fn compile_flag(
    flag: &str,
    text: Option<&str>,
    subscriptions: &Subscriptions,
) -> Result<Option<XPath>> {
    let Some(text) = text else {
        return Ok(None);
    };
    let xpath = XPath::with_options(text, &subscriptions.options)
        .map_err(|error| subscriptions::point_at(flag, text, &error))?;
    Ok(Some(xpath))
}
