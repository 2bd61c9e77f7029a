//! The `xsieve` command.

mod sieve;
mod text_file;

use std::process::ExitCode;

use clap::Parser;

// Matching and the broker both allocate from many threads at once, where this is faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A notification broker: XPath subscriptions over monitoring data, told by email, Jabber, feed or callback
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Match XML against subscriptions, with no server
    Match(sieve::MatchArgs),
    /// Say how an expression is indexed, or draw the automaton of many
    Explain(sieve::ExplainArgs),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Match(args) => sieve::run(&args),
        Command::Explain(args) => sieve::explain(args).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("xsieve: {error:#}");
        ExitCode::from(2)
    })
}
