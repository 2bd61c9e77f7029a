//! The state of the installation, for administrators.

use anyhow::Result;
use reqwest::Method;

use super::connection::Connection;
use super::output;

#[derive(clap::Subcommand)]
pub enum LinkVerb {
    /// List them (the default)
    List,
    /// Let nothing more cross, on any node
    Cut { name: String },
    /// Let a link that was cut catch up
    Join { name: String },
}

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Only entries whose actor, act or subject holds this text
    search: Option<String>,
    #[arg(long, default_value_t = 50)]
    limit: usize,
}

pub async fn links(connection: &Connection, verb: Option<LinkVerb>) -> Result<()> {
    let links = match verb.unwrap_or(LinkVerb::List) {
        LinkVerb::List => connection.list(&["links"], &[], usize::MAX).await?,
        LinkVerb::Cut { name } => vec![
            connection
                .call(Method::POST, &["links", &name, "cut"], None)
                .await?,
        ],
        LinkVerb::Join { name } => vec![
            connection
                .call(Method::POST, &["links", &name, "join"], None)
                .await?,
        ],
    };
    output::table(
        &links,
        &[
            "name", "view", "state", "crossed", "missed", "waiting", "lag_ms", "error",
        ],
        connection.json,
    )
}

pub async fn nodes(connection: &Connection) -> Result<()> {
    let nodes = connection.list(&["nodes"], &[], usize::MAX).await?;
    output::table(
        &nodes,
        &["name", "state", "version", "started_at", "lag_ms"],
        connection.json,
    )
}

pub async fn health(connection: &Connection) -> Result<()> {
    let all = connection.list(&["health"], &[], usize::MAX).await?;
    output::table(
        &all,
        &[
            "of",
            "name",
            "kind",
            "state",
            "succeeded_at",
            "error",
            "warning",
        ],
        connection.json,
    )
}

pub async fn audit(connection: &Connection, args: AuditArgs) -> Result<()> {
    let entries = connection
        .list(
            &["audit"],
            &[("search", args.search.as_deref())],
            args.limit,
        )
        .await?;
    output::table(
        &entries,
        &["at", "actor", "act", "subject", "detail"],
        connection.json,
    )
}
