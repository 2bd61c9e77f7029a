//! `xsieve migrate`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use xsieve_broker::Database;
use xsieve_store::move_to_postgres;

use crate::config::Config;

#[derive(clap::Args)]
#[command(after_help = "Stop the broker first. The database must be one that no broker has used.")]
pub struct MigrateArgs {
    /// The configuration, whose `database` is where the data goes
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The folder of the embedded store
    #[arg(long, value_name = "DIR", default_value = "xsieve-data")]
    data: PathBuf,
}

pub async fn run(args: MigrateArgs) -> Result<()> {
    let config = Config::load(Some(&args.config))?;
    let Database::Postgres(url) = config.database(None)? else {
        bail!("{} names no database to move to", args.config.display())
    };
    let rows = move_to_postgres(&args.data, &url).await?;
    say!(
        "Copied {rows} rows. Start the broker with this configuration; it no longer uses {}.",
        args.data.display()
    );
    Ok(())
}
