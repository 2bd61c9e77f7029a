//! Views: managing them, publishing to them, and trying expressions on them.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::Method;

use super::connection::Connection;
use super::resources::{VIEWS, Verb, request_of};
use super::{SubscribeArgs, output};

#[derive(clap::Args)]
pub struct PublishArgs {
    view: String,
    /// Standard input, if there is none
    file: Option<PathBuf>,
    #[arg(long)]
    scope: Option<String>,
    /// Makes it safe to send the same data again
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    reading: crate::input::ReadingArgs,
}

#[derive(clap::Args)]
pub struct PreviewArgs {
    #[command(flatten)]
    draft: SubscribeArgs,
    /// Count its matches over the view's history instead
    #[arg(long)]
    backtest: bool,
}

#[derive(clap::Subcommand)]
pub enum ViewVerb {
    #[command(flatten)]
    Usual(Verb),
    /// List a view's scopes
    Scopes { view: String },
    /// Print a view's last publications, newest first
    History {
        view: String,
        #[arg(long, default_value_t = 10)]
        limit: usize,
    },
    /// List the subscriptions that a view's recipe suggests, or take one
    Suggestions {
        view: String,
        /// Subscribe to the one with this number, on all your channels
        #[arg(long, value_name = "N")]
        take: Option<usize>,
    },
    /// Delete a scope, which cancels its alerts
    DeleteScope { view: String, scope: String },
}

pub async fn publish(connection: &Connection, args: PublishArgs) -> Result<()> {
    let (mut body, file, mut reading) = (
        Vec::new(),
        args.file.unwrap_or("-".into()),
        args.reading.reading(),
    );
    crate::input::open(&file)?
        .read_to_end(&mut body)
        .with_context(|| format!("cannot read {}", file.display()))?;
    // The server never learns the file's name.
    let origin = xsieve_formats::Origin::of_file(&file);
    reading.format = reading.format.or(origin
        .format
        .and_then(|_| reading.format_of(&body, origin).ok()));
    let request = connection.request(
        Method::POST,
        &["views", &args.view, "publications"],
        &[("scope", args.scope.as_deref())],
    )?;
    let request = args
        .idempotency_key
        .into_iter()
        .fold(request, |request, key| {
            request.header("idempotency-key", key)
        });
    output::fields(
        &connection.send(request.query(&reading).body(body)).await?,
        connection.json,
    )
}

pub async fn preview(
    connection: &Connection,
    PreviewArgs { draft, backtest }: PreviewArgs,
) -> Result<()> {
    let mut body = request_of(connection, draft.fields.fields).await?;
    body["xpath"] = draft.xpath.into();
    let reply = connection
        .call(
            Method::POST,
            &[
                "views",
                &draft.view,
                if backtest { "backtest" } else { "preview" },
            ],
            Some(&body),
        )
        .await?;
    let Some(items) = reply["items"].as_array().filter(|_| !connection.json) else {
        return output::fields(&reply, connection.json);
    };
    reply["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|warning| remark!("warning: {}", output::cell(warning)));
    say!(
        "{} would be open, among {} records",
        reply["matches"],
        reply["records"]
    );
    if items.is_empty() {
        Ok(())
    } else {
        output::table(items, &["scope", "key", "values"], false)
    }
}

pub async fn manage(connection: &Connection, verb: Option<ViewVerb>) -> Result<()> {
    match verb.unwrap_or(ViewVerb::Usual(Verb::List)) {
        ViewVerb::Usual(verb) => VIEWS.run(connection, Some(verb)).await,
        ViewVerb::Scopes { view } => {
            let scopes = connection
                .list(&["views", &view, "scopes"], &[], usize::MAX)
                .await?;
            output::table(
                &scopes,
                &["name", "records", "published_at", "stale"],
                connection.json,
            )
        }
        ViewVerb::History { view, limit } => output::table(
            &connection
                .list(&["views", &view, "history"], &[], limit)
                .await?,
            &["at", "scope", "xml"],
            connection.json,
        ),
        ViewVerb::Suggestions { view, take } => {
            let mut all = connection
                .list(&["views", &view, "suggestions"], &[], usize::MAX)
                .await?;
            let Some(number) = take else {
                all.iter_mut()
                    .zip(1..)
                    .filter(|_| !connection.json)
                    .for_each(|(own, number)| own["n"] = number.into());
                return output::table(&all, &["n", "name", "xpath"], connection.json);
            };
            let chosen = all
                .get(number.wrapping_sub(1))
                .with_context(|| format!("there are {} suggestions", all.len()))?;
            output::fields(
                &connection
                    .call(Method::POST, &["subscriptions"], Some(chosen))
                    .await?,
                connection.json,
            )
        }
        ViewVerb::DeleteScope { view, scope } => connection
            .send(connection.request(
                Method::DELETE,
                &["views", &view, "scopes"],
                &[("scope", Some(&scope))],
            )?)
            .await
            .map(drop),
    }
}
