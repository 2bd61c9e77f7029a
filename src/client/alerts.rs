//! `xsieve alerts`, `ack`, `why` and `follow`.

use std::io::Write;

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use xsieve_broker::Severity;

use super::connection::Connection;
use super::output::{self, cell, items_of};
use super::resources::{CHANNELS, SUBSCRIPTIONS};

const STATES: [&str; 6] = ["open", "restored", "gone", "cancelled", "occurred", "all"];
const LIST_COLUMNS: [&str; 10] = [
    "id",
    "state",
    "severity",
    "subscription",
    "scope",
    "key",
    "opened_at",
    "ended_at",
    "acknowledged",
    "values",
];
const ACK_COLUMNS: [&str; 5] = [
    "id",
    "subscription",
    "key",
    "acknowledged",
    "acknowledgement",
];
const REPORT_FIELDS: [&str; 8] = [
    "at",
    "status",
    "severity",
    "subscription",
    "scope",
    "key",
    "message",
    "values",
];

#[derive(clap::Args)]
pub struct Selection {
    /// A subscription's name or id
    #[arg(long)]
    subscription: Option<String>,
    #[arg(long)]
    view: Option<String>,
    #[arg(long)]
    scope: Option<String>,
    #[arg(long)]
    key: Option<String>,
    /// In whichever view
    #[arg(long)]
    host: Option<String>,
    #[arg(long, value_parser = Severity::ALL.map(Severity::name))]
    severity: Option<String>,
    /// Only alerts that were open at some moment from then on: a time, or a duration back from now
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only alerts that opened before then
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl Selection {
    pub(super) async fn resolved(mut self, connection: &Connection) -> Result<Self> {
        if let Some(name) = &mut self.subscription {
            *name = SUBSCRIPTIONS.id(connection, name).await?;
        }
        Ok(self)
    }

    pub(super) fn parameters(&self) -> Vec<(&str, Option<&str>)> {
        vec![
            ("subscription", self.subscription.as_deref()),
            ("view", self.view.as_deref()),
            ("scope", self.scope.as_deref()),
            ("key", self.key.as_deref()),
            ("host", self.host.as_deref()),
            ("severity", self.severity.as_deref()),
            ("since", self.since.as_deref()),
            ("until", self.until.as_deref()),
        ]
    }
}

#[derive(clap::Args)]
pub struct AlertsArgs {
    /// By default `open`, or with a period `all`
    #[arg(long, value_parser = STATES)]
    state: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// The most to list
    #[arg(long, default_value_t = 1000)]
    limit: usize,
}

pub async fn list(connection: &Connection, args: AlertsArgs) -> Result<()> {
    let selection = args.selection.resolved(connection).await?;
    let mut parameters = selection.parameters();
    let has_period = selection.since.is_some() || selection.until.is_some();
    let usual_state = if has_period { "all" } else { "open" };
    let state = args.state.as_deref().unwrap_or(usual_state);
    if state != "all" {
        parameters.push(("state", Some(state)));
    }
    let mut alerts = connection
        .list(&["alerts"], &parameters, args.limit)
        .await?;

    // As in a report, a message is shown instead of the tested values.
    if !connection.json {
        for alert in alerts
            .iter_mut()
            .filter(|alert| alert["message"].is_string())
        {
            alert["values"] = alert["message"].take();
        }
    }
    let mut columns = LIST_COLUMNS.to_vec();
    columns.retain(|&column| has_period || column != "ended_at");
    connection.print_table(&alerts, &columns).await
}

#[derive(clap::Args)]
pub struct AckArgs {
    #[arg(value_name = "ALERT", conflicts_with = "Selection")]
    ids: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Every open alert
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Why
    #[arg(short = 'm', long)]
    comment: Option<String>,
    /// Resume reminders after this long
    #[arg(long, value_name = "DURATION")]
    expire_after: Option<String>,
    /// Take the acknowledgement back
    #[arg(long, requires = "ids")]
    undo: bool,
}

pub async fn acknowledge(connection: &Connection, args: AckArgs) -> Result<()> {
    let body = json!({"comment": args.comment, "expire_after": args.expire_after});
    if args.ids.is_empty() {
        let selection = args.selection.resolved(connection).await?;
        let parameters = selection.parameters();
        let has_filter = parameters.iter().any(|(_, value)| value.is_some());
        ensure!(
            args.all || has_filter,
            "name some alerts, or a filter, or --all"
        );

        let request = connection.request(Method::POST, &["alerts", "ack"], &parameters)?;
        let reply = connection.send(request.json(&body)).await?;
        if reply["acknowledged"] == 0 {
            remark!("no open alert of yours or your teams' fits, or all that do are acknowledged");
        }
        return connection.print_fields(&reply).await;
    }

    let method = if args.undo {
        Method::DELETE
    } else {
        Method::POST
    };
    let mut alerts = Vec::new();
    for id in &args.ids {
        let path = ["alerts", id, "ack"];
        let alert = connection.call(method.clone(), &path, Some(&body)).await?;
        alerts.push(alert);
    }
    connection.print_table(&alerts, &ACK_COLUMNS).await
}

pub async fn why(connection: &Connection, what: &str, key: Option<&str>) -> Result<()> {
    let path = if what.starts_with("al_") {
        ["alerts", what, "why"]
    } else {
        [
            "subscriptions",
            &SUBSCRIPTIONS.id(connection, what).await?,
            "why",
        ]
    };
    let request = connection.request(Method::GET, &path, &[("key", key)])?;
    let why = connection.send(request).await?;
    if connection.json {
        return connection.print_fields(&why).await;
    }

    let why = connection.in_local_time(why).await;
    let detail = cell(&why["detail"]);
    let channels = items_of(&why["channels"]);
    let is_in_the_table = channels.iter().any(|row| row["detail"] == why["detail"]);
    match why["until"].as_str() {
        _ if is_in_the_table => {}
        Some(until) => say!("{detail} (until {until})"),
        None => say!("{detail}"),
    }
    if let Some(warning) = why["warning"].as_str()
        && why["detail"] != warning
    {
        say!("Warning: {warning}");
    }

    if channels.is_empty() {
        return Ok(());
    }
    output::table(channels, &["label", "reason", "until", "detail"])
}

pub async fn follow(
    connection: &Connection,
    channel: Option<String>,
    after: Option<String>,
) -> Result<()> {
    let channel = CHANNELS.id_if_given(connection, channel.as_deref()).await?;
    let parameters = [("channel", channel.as_deref())];
    let mut request = connection.request(Method::GET, &["reports", "stream"], &parameters)?;
    if let Some(id) = after {
        request = request.header("last-event-id", id);
    }
    let mut stream = connection.open(request).await?;

    // The broker writes each event's data as a single line.
    let mut pending = Vec::new();
    let mut is_last_event = false;
    while let Some(chunk) = stream.chunk().await? {
        pending.extend_from_slice(&chunk);
        while let Some(end) = memchr::memchr(b'\n', &pending) {
            let line = &pending[..end];
            is_last_event |= line == b"event: end";
            if let Some(data) = line.strip_prefix(b"data:") {
                let data: Value = serde_json::from_slice(data)?;
                if is_last_event {
                    bail!("the stream has ended: {}", cell(&data["detail"]));
                }
                print_report(connection, data).await?;
            }
            pending.drain(..=end);
        }
    }
    Ok(())
}

async fn print_report(connection: &Connection, report: Value) -> Result<()> {
    if connection.json {
        return connection.print_fields(&report).await;
    }
    let report = connection.in_local_time(report).await;
    for item in items_of(&report["items"]) {
        let mut words = REPORT_FIELDS.map(|field| cell(&item[field])).to_vec();
        words.retain(|word| !word.is_empty());
        writeln!(std::io::stdout(), "{}", words.join("  "))?;
    }
    Ok(())
}
