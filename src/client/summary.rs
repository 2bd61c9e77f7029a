//! `xsieve summary`.

use std::io::Write;

use anyhow::{Context, Result};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use xsieve_broker::{Grouping, Summary, SummaryQuery};

use super::alerts::Selection;
use super::connection::Connection;
use super::output::{self, items_of};
use super::times;

const FIGURE_COLUMNS: [&str; 8] = [
    "alerts",
    "still_open",
    "cancelled",
    "occurred",
    "brief",
    "time_open",
    "time_watched",
    "availability",
];

#[derive(clap::Args)]
pub struct SummaryArgs {
    /// What each row is about
    #[arg(long, default_value = "key", value_parser = ["key", "scope", "subscription"])]
    by: String,
    /// Put the most alerts first, or the longest time open
    #[arg(long, default_value = "alerts", value_parser = ["alerts", "time"])]
    sort: String,
    #[command(flatten)]
    selection: Selection,
    /// The most rows; by default 100, and with --csv 100,000
    #[arg(long)]
    limit: Option<usize>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(connection: &Connection, args: SummaryArgs) -> Result<()> {
    let usual_limit = args.csv.then_some(SummaryQuery::MOST_ROWS);
    let limit = args.limit.or(usual_limit).map(|limit| limit.to_string());
    let selection = args.selection.resolved(connection).await?;
    let mut parameters = selection.parameters();
    parameters.push(("by", Some(&args.by)));
    parameters.push(("sort", Some(&args.sort)));
    parameters.push(("limit", limit.as_deref()));

    // CSV is made here, as the broker's would come without the warnings.
    let request = connection.request(Method::GET, &["alerts", "summary"], &parameters)?;
    let reply = connection.send(request).await?;
    if connection.json {
        return connection.print_fields(&reply).await;
    }
    let summary = Summary::deserialize(&reply).context("the reply is no summary")?;

    output::warnings(&reply);
    let shown = summary.items.len();
    if summary.total.rows > shown as u64 {
        remark!(
            "warning: these are the first {shown} of {} rows",
            summary.total.rows
        );
    }
    if args.csv {
        return Ok(std::io::stdout().write_all(&summary.to_csv()?)?);
    }
    let zone = connection.zone().await;
    let from = times::written(summary.from.into(), zone);
    let to = times::written(summary.to.into(), zone);
    say!("From {from} to {to}");
    print_rows(summary.by, items_of(&reply["items"]).to_vec())
}

fn print_rows(by: Grouping, mut rows: Vec<Value>) -> Result<()> {
    for row in &mut rows {
        if let Some(percent) = row["availability"].as_f64() {
            row["availability"] = json!(format!("{percent}%"));
        }
    }
    let mut columns = match by {
        Grouping::Key => vec!["view", "scope", "key"],
        Grouping::Scope => vec!["view", "scope"],
        Grouping::Subscription => vec!["subscription"],
    };
    columns.extend(FIGURE_COLUMNS);
    output::table(&rows, &columns)
}
