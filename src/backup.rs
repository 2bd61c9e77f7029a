//! `xsieve backup` and `xsieve restore`.

use std::path::PathBuf;

use anyhow::Result;
use xsieve_broker::Database;

use crate::config::Config;

#[derive(clap::Args)]
pub struct BackupArgs {
    file: PathBuf,
    /// The broker's configuration, which says where its store is
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder of the embedded store [default: xsieve-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl BackupArgs {
    fn database(&self) -> Result<Database> {
        let config = Config::load(self.config.as_deref())?;
        config.database(self.data.as_deref())
    }
}

pub async fn back_up(args: BackupArgs) -> Result<()> {
    let database = args.database()?;
    xsieve_store::back_up(&database, &args.file).await?;
    say!(
        "Saved {}. It holds secrets, such as those of webhooks.",
        args.file.display()
    );
    Ok(())
}

pub async fn restore(args: BackupArgs) -> Result<()> {
    let database = args.database()?;
    xsieve_store::restore(&args.file, &database).await?;
    say!("Restored {}. Start the broker.", args.file.display());
    Ok(())
}
