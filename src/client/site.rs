//! The state of the installation, for administrators.

use anyhow::Result;

use super::connection::Connection;

const LINK_COLUMNS: [&str; 8] = [
    "name", "view", "state", "crossed", "missed", "waiting", "lag_ms", "error",
];
const NODE_COLUMNS: [&str; 5] = ["name", "state", "version", "started_at", "lag_ms"];
const HEALTH_COLUMNS: [&str; 9] = [
    "of",
    "name",
    "kind",
    "state",
    "succeeded_at",
    "error",
    "warning",
    "user",
    "label",
];
const USAGE_COLUMNS: [&str; 6] = [
    "name",
    "of",
    "subscriptions",
    "compiled_bytes",
    "steps",
    "over_budget",
];
const AUDIT_COLUMNS: [&str; 5] = ["at", "actor", "act", "subject", "detail"];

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
        LinkVerb::List => connection.list_all(&["links"]).await?,
        LinkVerb::Cut { name } => vec![connection.post(&["links", &name, "cut"], None).await?],
        LinkVerb::Join { name } => vec![connection.post(&["links", &name, "join"], None).await?],
    };
    connection.print_table(&links, &LINK_COLUMNS).await
}

pub async fn nodes(connection: &Connection) -> Result<()> {
    let nodes = connection.list_all(&["nodes"]).await?;
    connection.print_table(&nodes, &NODE_COLUMNS).await
}

pub async fn health(connection: &Connection) -> Result<()> {
    let states = connection.list_all(&["health"]).await?;
    connection.print_table(&states, &HEALTH_COLUMNS).await
}

pub async fn usage(connection: &Connection) -> Result<()> {
    let owners = connection.list_all(&["usage"]).await?;
    connection.print_table(&owners, &USAGE_COLUMNS).await
}

pub async fn audit(connection: &Connection, args: AuditArgs) -> Result<()> {
    let parameters = [("search", args.search.as_deref())];
    let entries = connection.list(&["audit"], &parameters, args.limit).await?;
    connection.print_table(&entries, &AUDIT_COLUMNS).await
}
