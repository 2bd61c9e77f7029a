//! The `xsieve` command.

#![warn(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
mod console;

mod backup;
mod capture;
mod client;
mod config;
mod demo;
mod input;
mod inspect;
mod logging;
mod manual;
mod matching;
mod migrate;
mod rule_tests;
mod serve;
mod signals;
mod site_key;
mod site_paths;
mod text_file;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

// Matching and the broker both allocate from many threads at once, where this is faster than the
// system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A notification broker: XPath subscriptions over monitoring data, told by email, Jabber, feed or
/// callback
#[derive(Parser)]
#[command(
    name = "xsieve",
    version,
    after_help = "Examples:
  xsieve serve                 watch this machine, and print a link to the web UI
  xsieve demo                  try a simulated grid
  xsieve inspect status.xml    propose a view for a file
  xsieve match -e '//host[@load > 5]' status.xml

The commands from `run` on are clients of a running broker. \
They read XSIEVE_URL and XSIEVE_TOKEN."
)]
enum Cli {
    /// Run the broker and its web UI
    Serve(serve::ServeArgs),
    /// Try the broker on a simulated grid
    Demo(demo::DemoArgs),
    /// Match data against subscriptions, with no server
    Match(matching::MatchArgs),
    /// Show the XML that subscriptions will see in a file
    #[command(after_help = "Example:\n  xsieve convert jobs.csv")]
    Convert(inspect::ConvertArgs),
    /// Propose a view for a file, and list its fields
    #[command(after_help = "Example:\n  qstat -xml | xsieve inspect")]
    Inspect(inspect::InspectArgs),
    /// List the ready-made views for well-known tools
    Recipes,
    /// Check a configuration file, without starting anything
    Check { file: PathBuf },
    /// Test site files on a simulated clock, with no server
    Test(rule_tests::TestArgs),
    /// Print, install or remove the triggers that capture a database's changes
    Capture(capture::CaptureArgs),
    /// Move an installation from the embedded store to PostgreSQL
    Migrate(migrate::MigrateArgs),
    /// Say how an expression is indexed, or draw the automaton of many
    Explain(matching::ExplainArgs),
    /// Copy the store to a file, while the broker runs
    #[command(after_help = "Example:\n  xsieve backup --config xsieve.toml monday.db")]
    Backup(backup::BackupArgs),
    /// Put a backup into an empty data folder or database
    #[command(after_help = "Example:\n  xsieve restore --config xsieve.toml monday.db")]
    Restore(backup::BackupArgs),
    /// Make the key with which this site signs its exports, and print its public key
    #[command(after_help = "Example:\n  xsieve site-key north.key")]
    SiteKey { file: PathBuf },
    /// Print a script of completions for a shell
    #[command(after_help = "Example:\n  source <(xsieve completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Example:\n  xsieve man | man -l -")]
    Man { folder: Option<PathBuf> },
    /// Run a job, and report its exit status, duration and last output to a heartbeat view
    #[command(after_help = "Example:\n  xsieve run cron backup -- tar -czf home.tar.gz /home")]
    Run(client::ApiCall<client::run::RunArgs>),
    #[command(flatten)]
    Client(client::ClientCommand),
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(code) => code,
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            remark!("xsieve: {}", console::describe(&error));
            ExitCode::from(2)
        }
    }
}

fn run(command: Cli) -> Result<ExitCode> {
    match command {
        // Only these three say more by their exit code than whether they failed.
        Cli::Match(args) => return matching::run(&args),
        Cli::Run(call) => return for_exit_code(client::run::run(call)),
        Cli::Test(args) => return for_exit_code(rule_tests::run(args)),
        Cli::Explain(args) => matching::explain(args)?,
        Cli::Convert(args) => inspect::convert(&args)?,
        Cli::Inspect(args) => inspect::inspect(&args)?,
        Cli::Recipes => inspect::recipes()?,
        Cli::Check { file } => on_the_network(async { serve::check(&file) })?,
        Cli::Capture(args) => on_the_network(capture::run(args))?,
        Cli::Migrate(args) => on_the_network(migrate::run(args))?,
        Cli::Backup(args) => on_the_network(backup::back_up(args))?,
        Cli::Restore(args) => on_the_network(backup::restore(args))?,
        Cli::SiteKey { file } => site_key::run(&file)?,
        Cli::Completions { shell } => manual::completions(shell)?,
        Cli::Man { folder } => manual::man(folder.as_deref())?,
        Cli::Serve(args) => on_the_network(serve::serve(args))?,
        Cli::Demo(args) => on_the_network(demo::run(args))?,
        Cli::Client(command) => on_the_network(command.run())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn for_exit_code(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let mut code = ExitCode::FAILURE;
    on_the_network(async {
        code = work.await?;
        Ok(())
    })?;
    Ok(code)
}

/// The reader has seen enough, as `head` does.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}

fn on_the_network(work: impl Future<Output = Result<()>>) -> Result<()> {
    block_on(pin!(work))
}

/// It takes a trait object, so that the runtime's code exists once and not for each command.
fn block_on(work: Pin<&mut dyn Future<Output = Result<()>>>) -> Result<()> {
    #[allow(
        deprecated,
        reason = "ring needs no C++ toolchain or CMake, and every TLS client here is built on it"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // A read that hangs in the kernel, as on a dead mount, must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}
