//! `xsieve capture`: the SQL of change capture.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use xsieve_sources::Upkeep;

use crate::config::Config;

#[derive(clap::Args)]
pub struct CaptureArgs {
    /// The configuration
    file: PathBuf,
    /// Only the source with this name
    source: Option<String>,
    /// Remove the triggers and the log, with any changes not yet read
    #[arg(long)]
    remove: bool,
    /// Run the SQL as well as print it
    #[arg(long)]
    apply: bool,
}

pub async fn run(args: CaptureArgs) -> Result<()> {
    let mut sources = Config::load(Some(&args.file))?.captures()?;
    sources.retain(|(name, _)| args.source.as_ref().is_none_or(|wanted| wanted == name));
    ensure!(
        !sources.is_empty(),
        "{} has no such source of the kind changes",
        args.file.display()
    );
    for (name, source) in sources {
        let script = source
            .upkeep(
                if args.remove {
                    Upkeep::Remove
                } else {
                    Upkeep::Install
                },
                args.apply,
            )
            .await;
        let script = script
            .map_err(Error::msg)
            .with_context(|| format!("source {name:?}"))?;
        say!(
            "-- Source {name:?}{}\n{script}",
            if script.is_empty() {
                " has all that it needs."
            } else {
                ""
            }
        );
    }
    Ok(())
}
