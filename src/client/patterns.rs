//! `xsieve pattern`.

use anyhow::{Context, Result};
use serde_json::{Map, json};

use super::Fields;
use super::connection::Connection;
use super::resources::SUBSCRIPTIONS;

const CONTEXTS: [&str; 4] = ["recent", "chronicle", "continuous", "cumulative"];
const MOMENTS: [&str; 4] = ["matched", "restored", "gone", "ended"];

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
    #[arg(long, default_value = "chronicle", value_parser = CONTEXTS)]
    context: String,
    #[command(flatten)]
    fields: Fields,
}

pub async fn add(connection: &Connection, args: PatternArgs) -> Result<()> {
    let mut events = Map::new();
    for event in &args.events {
        let (name, meaning) = event
            .split_once('=')
            .context("write an event as NAME=SUBSCRIPTION")?;
        // A subscription's own name may hold a colon.
        let (moment, subscription) = match meaning.split_once(':') {
            Some((moment, subscription)) if MOMENTS.contains(&moment) => (moment, subscription),
            _ => ("matched", meaning),
        };
        events.insert(
            name.into(),
            json!({"subscription": subscription, "on": moment}),
        );
    }

    let pattern = json!({
        "detect": args.detect,
        "events": events,
        "same": args.same,
        "within": args.within,
        "context": args.context,
    });
    let name = xsieve_broker::name_from_expression(&args.detect);
    let mut fields = vec![("name".into(), name.into()), ("pattern".into(), pattern)];
    fields.extend(args.fields.fields);
    SUBSCRIPTIONS.add(connection, fields).await
}
