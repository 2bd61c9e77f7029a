//! `xsieve deliveries`.

use anyhow::Result;
use reqwest::Method;

use super::connection::Connection;
use super::resources::CHANNELS;

const COLUMNS: [&str; 7] = [
    "id",
    "user",
    "channel_label",
    "state",
    "created_at",
    "items",
    "attempts",
];

#[derive(clap::Args)]
pub struct DeliveriesArgs {
    #[arg(long, value_parser = ["pending", "delivered", "failed"])]
    state: Option<String>,
    /// Every user's, for an administrator
    #[arg(long)]
    all: bool,
    /// Only this channel's
    #[arg(long)]
    channel: Option<String>,
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Send this one again
    #[arg(long, value_name = "ID")]
    retry: Option<String>,
    /// Send all failed reports again, in their order
    #[arg(long, conflicts_with_all = ["retry", "state"])]
    retry_failed: bool,
    /// With --retry-failed: only those that were made within this time
    #[arg(long, value_name = "DURATION", requires = "retry_failed")]
    since: Option<String>,
}

pub async fn run(connection: &Connection, args: DeliveriesArgs) -> Result<()> {
    if let Some(id) = &args.retry {
        let delivery = connection.post(&["deliveries", id, "retry"], None).await?;
        return connection.print_table(&[delivery], &COLUMNS).await;
    }

    let channel = CHANNELS
        .id_if_given(connection, args.channel.as_deref())
        .await?;
    let mut filter = Vec::new();
    if args.all {
        filter.push(("all", Some("true")));
    }
    filter.push(("channel", channel.as_deref()));

    if args.retry_failed {
        filter.push(("since", args.since.as_deref()));
        let request = connection.request(Method::POST, &["deliveries", "retry"], &filter)?;
        let reply = connection.send(request).await?;
        return connection.print_fields(&reply).await;
    }

    filter.push(("state", args.state.as_deref()));
    let deliveries = connection
        .list(&["deliveries"], &filter, args.limit)
        .await?;
    connection.print_table(&deliveries, &COLUMNS).await
}
