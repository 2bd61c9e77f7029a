//! `xsieve pattern`.

use anyhow::{Context, Result};
use serde_json::{Map, json};

use super::Fields;
use super::connection::Connection;
use super::resources::{SUBSCRIPTIONS, Verb};

#[derive(clap::Args)]
pub struct PatternArgs {
    /// With OR, AND, SEQ, NOT, ANY, A, A*, P, P* and PLUS
    detect: String,
    /// What a name stands for: a subscription's match, or after restored:, gone: or ended: its end
    #[arg(
        short,
        long = "event",
        value_name = "NAME=SUBSCRIPTION",
        required = true
    )]
    events: Vec<String>,
    /// What the events must have in common
    #[arg(long, value_delimiter = ',', value_parser = ["key", "scope"])]
    same: Vec<String>,
    /// The longest time from the first event to the last
    #[arg(long)]
    within: Option<String>,
    /// Which earlier events a later one pairs with
    #[arg(long, default_value = "chronicle", value_parser = ["recent", "chronicle", "continuous", "cumulative"])]
    context: String,
    #[command(flatten)]
    fields: Fields,
}

pub async fn add(connection: &Connection, args: PatternArgs) -> Result<()> {
    let PatternArgs {
        detect,
        same,
        within,
        context,
        ..
    } = &args;
    let mut events = Map::new();
    for event in &args.events {
        let (name, meaning) = event
            .split_once('=')
            .context("write an event as NAME=SUBSCRIPTION")?;
        let marked = meaning
            .split_once(':')
            .filter(|own| ["matched", "restored", "gone", "ended"].contains(&own.0));
        let (on, subscription) = marked.unwrap_or(("matched", meaning));
        events.insert(
            name.into(),
            json!({"subscription": SUBSCRIPTIONS.id(connection, subscription).await?, "on": on}),
        );
    }
    let pattern = json!({"detect": detect, "events": events, "same": same, "within": within, "context": context});
    let name = xsieve_broker::name_from_expression(detect);
    let given = [
        ("name".to_owned(), name.into()),
        ("pattern".to_owned(), pattern),
    ];
    SUBSCRIPTIONS
        .run(
            connection,
            Some(Verb::Add {
                fields: [&given[..], &args.fields.fields].concat(),
            }),
        )
        .await
}
