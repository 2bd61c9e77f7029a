//! `xsieve alerts`, `ack`, `why` and `follow`.

use std::io::Write;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::connection::Connection;
use super::output::{self, cell};
use super::resources::{CHANNELS, SUBSCRIPTIONS};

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
}

impl Selection {
    async fn resolved(mut self, connection: &Connection) -> Result<Self> {
        if let Some(name) = &mut self.subscription {
            *name = SUBSCRIPTIONS.id(connection, name).await?;
        }
        Ok(self)
    }

    fn parameters(&self) -> Vec<(&str, Option<&str>)> {
        let fields = [
            ("subscription", &self.subscription),
            ("view", &self.view),
            ("scope", &self.scope),
            ("key", &self.key),
        ];
        fields.map(|(name, value)| (name, value.as_deref())).into()
    }
}

#[derive(clap::Args)]
pub struct AlertsArgs {
    #[arg(long, default_value = "open", value_parser = ["open", "restored", "gone", "cancelled", "occurred", "all"])]
    state: String,
    #[command(flatten)]
    selection: Selection,
    /// The most to list
    #[arg(long, default_value_t = 1000)]
    limit: usize,
}

pub async fn list(connection: &Connection, args: AlertsArgs) -> Result<()> {
    let selection = args.selection.resolved(connection).await?;
    let parameters = [
        selection.parameters(),
        vec![("state", Some(&*args.state).filter(|state| *state != "all"))],
    ]
    .concat();
    let columns = [
        "id",
        "state",
        "subscription",
        "scope",
        "key",
        "opened_at",
        "acknowledged",
        "values",
    ];
    output::table(
        &connection
            .list(&["alerts"], &parameters, args.limit)
            .await?,
        &columns,
        connection.json,
    )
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
        ensure!(
            args.all || selection.parameters().iter().any(|field| field.1.is_some()),
            "name some alerts, or a filter, or --all"
        );
        let request = connection
            .request(Method::POST, &["alerts", "ack"], &selection.parameters())?
            .json(&body);
        return output::fields(&connection.send(request).await?, connection.json);
    }
    let (method, mut alerts) = (
        if args.undo {
            Method::DELETE
        } else {
            Method::POST
        },
        Vec::new(),
    );
    for id in &args.ids {
        alerts.push(
            connection
                .call(method.clone(), &["alerts", id, "ack"], Some(&body))
                .await?,
        );
    }
    output::table(
        &alerts,
        &[
            "id",
            "subscription",
            "key",
            "acknowledged",
            "acknowledgement",
        ],
        connection.json,
    )
}

pub async fn why(connection: &Connection, what: &str, key: Option<&str>) -> Result<()> {
    let (list, id) = if what.starts_with("al_") {
        ("alerts", what.into())
    } else {
        ("subscriptions", SUBSCRIPTIONS.id(connection, what).await?)
    };
    let why = connection
        .send(connection.request(Method::GET, &[list, &id, "why"], &[("key", key)])?)
        .await?;
    if connection.json {
        return output::fields(&why, true);
    }
    say!(
        "{}{}",
        cell(&why["detail"]),
        why["until"]
            .as_str()
            .map(|until| format!(" (until {until})"))
            .unwrap_or_default()
    );
    if let Some(warning) = why["warning"]
        .as_str()
        .filter(|warning| why["detail"] != *warning)
    {
        say!("Warning: {warning}");
    }
    match why["channels"]
        .as_array()
        .filter(|channels| !channels.is_empty())
    {
        Some(channels) => output::table(channels, &["label", "reason", "until", "detail"], false),
        None => Ok(()),
    }
}

pub async fn follow(
    connection: &Connection,
    channel: Option<String>,
    after: Option<String>,
) -> Result<()> {
    let channel = if let Some(name) = channel {
        Some(CHANNELS.id(connection, &name).await?)
    } else {
        None
    };
    let request = connection.request(
        Method::GET,
        &["reports", "stream"],
        &[("channel", channel.as_deref())],
    )?;
    let mut stream = connection
        .open(
            after
                .into_iter()
                .fold(request, |request, id| request.header("last-event-id", id)),
        )
        .await?;
    let mut pending = Vec::new();
    while let Some(chunk) = stream.chunk().await? {
        pending.extend_from_slice(&chunk);
        while let Some(end) = memchr::memchr(b'\n', &pending) {
            if let Some(data) = pending[..end].strip_prefix(b"data:") {
                print_report(&serde_json::from_slice(data)?, connection.json)?;
            }
            pending.drain(..=end);
        }
    }
    Ok(())
}

fn print_report(report: &Value, as_json: bool) -> Result<()> {
    if as_json {
        return output::fields(report, true);
    }
    report["items"]
        .as_array()
        .into_iter()
        .flatten()
        .try_for_each(|item| {
            let words = [
                "at",
                "status",
                "subscription",
                "scope",
                "key",
                "message",
                "values",
            ]
            .map(|field| cell(&item[field]));
            Ok(writeln!(
                std::io::stdout(),
                "{}",
                words
                    .into_iter()
                    .filter(|word| !word.is_empty())
                    .collect::<Vec<_>>()
                    .join("  ")
            )?)
        })
}
