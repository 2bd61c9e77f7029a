//! The broker's log, on standard error.

use std::io::{IsTerminal, stderr};

use anyhow::{Result, bail};
use tracing_subscriber::EnvFilter;

pub fn start() -> Result<()> {
    let filter =
        EnvFilter::try_from_env("XSIEVE_LOG").unwrap_or_else(|_| "warn,xsieve=info".into());
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        // It would report a closed standard error there too, and panic.
        .log_internal_errors(false);

    let format = std::env::var("XSIEVE_LOG_FORMAT").unwrap_or_default();
    match format.as_str() {
        "" | "text" => log.with_ansi(stderr().is_terminal()).init(),
        "json" => log.json().flatten_event(true).init(),
        other => bail!("XSIEVE_LOG_FORMAT is text or json, not {other:?}"),
    }
    Ok(())
}
