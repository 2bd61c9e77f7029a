//! `xsieve capture`: the SQL of change capture.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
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
    let config = Config::load(Some(&args.file))?;
    let mut sources = config.captures()?;
    if let Some(wanted) = &args.source {
        sources.retain(|(name, _)| name == wanted);
    }
    ensure!(
        !sources.is_empty(),
        "{} has no such source of the kind changes",
        args.file.display()
    );

    let upkeep = if args.remove {
        Upkeep::Remove
    } else {
        Upkeep::Install
    };
    for (name, source) in sources {
        let script = source
            .upkeep(upkeep, args.apply)
            .await
            .with_context(|| format!("source {name:?}"))?;
        if script.is_empty() {
            say!("-- Source {name:?} has all that it needs.\n");
        } else {
            say!("-- Source {name:?}\n{script}");
        }
    }
    Ok(())
}
