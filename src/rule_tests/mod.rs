//! `xsieve test`: playing publications against site files, and checking who is told what.

mod comparison;
mod moments;
mod playing;
mod suite;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::site_paths;
use comparison::Comparison;
use suite::Suite;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  xsieve test examples/site\n\n\
    The exit status is 0 if all pass, 1 if a test fails, and 2 if a file is faulty.")]
pub struct TestArgs {
    /// Files of tests, or folders to search for *.test.toml
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Also show the timelines of the tests that pass
    #[arg(short, long)]
    verbose: bool,
}

pub async fn run(args: TestArgs) -> Result<ExitCode> {
    // A faulty file is reported before any time is spent on the others.
    let mut suites = Vec::new();
    for path in site_paths::test_files(&args.paths)? {
        suites.push(Suite::read(&path)?);
    }

    let wanted = args.only.as_deref().unwrap_or_default();
    let mut passed = 0;
    let mut failed = 0;
    for suite in &suites {
        for test in suite.tests.iter().filter(|test| test.name.contains(wanted)) {
            let timeline = playing::play(suite, test).await?;
            let comparison = Comparison::of(suite, test, timeline);
            let name = crate::console::printable(&test.name);
            if comparison.passes() {
                passed += 1;
                say!("ok    {name}");
            } else {
                failed += 1;
                say!("FAIL  {name} ({})", suite.file.place(&test.path));
            }
            if args.verbose || !comparison.passes() {
                comparison.print();
            }
        }
    }
    ensure!(passed + failed > 0, "no test has {wanted:?} in its name");
    say!("{passed} passed, {failed} failed.");
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
