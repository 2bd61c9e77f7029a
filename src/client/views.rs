//! Views: managing them, publishing to them, and trying expressions on them.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::Method;
use xsieve_formats::Origin;

use super::connection::Connection;
use super::history::{self, SeriesArgs};
use super::resources::{SUBSCRIPTIONS, VIEWS, Verb, request_of, warn_if_owners_see_everything};
use super::{HeartbeatArgs, SearchArgs, SubscribeArgs, output, records};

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
    /// Search and sort a view's current records
    Records(records::RecordsArgs),
    /// Print a view's last publications, newest first
    History {
        view: String,
        #[arg(long, default_value_t = 10)]
        limit: usize,
    },
    /// Say what period a view's history covers, and at what resolution
    Coverage {
        view: String,
        /// All of them, if none is given
        #[arg(long)]
        scope: Option<String>,
    },
    /// Write a whole publication to standard output
    Download {
        view: String,
        /// As `views history` shows it
        id: String,
    },
    /// Print the values that a record's field had over time
    Series(SeriesArgs),
    /// List the subscriptions that a view's recipe suggests, or take them
    Suggestions {
        view: String,
        /// Subscribe to the one with this number, on all your channels
        #[arg(long, value_name = "N")]
        take: Option<usize>,
        /// Subscribe to all that you do not have yet, on all your channels
        #[arg(long, conflicts_with = "take")]
        take_all: bool,
        /// Those to make once for everybody, who then hear of their own records
        #[arg(long)]
        for_owners: bool,
    },
    /// Delete a scope, which cancels its alerts
    DeleteScope { view: String, scope: String },
}

pub async fn publish(connection: &Connection, args: PublishArgs) -> Result<()> {
    let file = args.file.unwrap_or("-".into());
    let mut body = Vec::new();
    crate::input::open(&file)?
        .read_to_end(&mut body)
        .with_context(|| format!("cannot read {}", file.display()))?;

    let path = ["views", &args.view, "publications"];
    let parameters = [("scope", args.scope.as_deref())];
    let mut request = connection.request(Method::POST, &path, &parameters)?;
    if let Some(key) = args.idempotency_key {
        request = request.header("idempotency-key", key);
    }
    // The server never learns the file's name, so what that says is passed on as the content type.
    if let Some(format) = Origin::of_file(&file).format {
        request = request.header("content-type", format.media_type());
    }

    let mut reading = args.reading.reading();
    // A query has no lists.
    if let Some(columns) = reading.columns.take() {
        request = request.query(&[("columns", columns.names().join(","))]);
    }
    let reply = connection.send(request.query(&reading).body(body)).await?;
    connection.print_fields(&reply).await
}

pub async fn preview(connection: &Connection, args: PreviewArgs) -> Result<()> {
    let draft = args.draft;
    let mut body = request_of(draft.fields.fields);
    body["xpath"] = draft.xpath.into();

    let action = if args.backtest { "backtest" } else { "preview" };
    let reply = connection
        .post(&["views", &draft.view, action], Some(&body))
        .await?;
    if connection.json || !reply["items"].is_array() {
        return connection.print_fields(&reply).await;
    }

    output::warnings(&reply);
    say!(
        "{} would be open, among {} records",
        reply["matches"],
        reply["records"]
    );
    let items = output::items_of(&reply["items"]);
    if items.is_empty() {
        return Ok(());
    }
    output::table(items, &["scope", "key", "values"])
}

pub async fn manage(connection: &Connection, verb: Option<ViewVerb>) -> Result<()> {
    match verb.unwrap_or(ViewVerb::Usual(Verb::List)) {
        ViewVerb::Usual(verb) => VIEWS.run(connection, Some(verb)).await,
        ViewVerb::Scopes { view } => {
            let scopes = connection.list_all(&["views", &view, "scopes"]).await?;
            connection
                .print_table(&scopes, &["name", "records", "published_at", "stale"])
                .await
        }
        ViewVerb::Records(args) => records::list(connection, args).await,
        ViewVerb::History { view, limit } => {
            let path = ["views", &view, "history"];
            let publications = connection.list(&path, &[], limit).await?;
            connection
                .print_table(&publications, &["id", "at", "scope", "xml"])
                .await
        }
        ViewVerb::Suggestions {
            view,
            take,
            take_all,
            for_owners,
        } => {
            let audience = for_owners.then_some("owners");
            if for_owners {
                let settings = connection
                    .call(Method::GET, &["views", &view], None)
                    .await?;
                warn_if_owners_see_everything(&settings);
            }
            if take_all {
                take_all_suggestions(connection, &view, audience).await
            } else {
                suggestions(connection, &view, audience, take).await
            }
        }
        ViewVerb::Coverage { view, scope } => {
            history::coverage(connection, &view, scope.as_deref()).await
        }
        ViewVerb::Download { view, id } => history::download(connection, &view, &id).await,
        ViewVerb::Series(args) => history::series(connection, args).await,

        ViewVerb::DeleteScope { view, scope } => {
            let path = ["views", &view, "scopes"];
            let request = connection.request(Method::DELETE, &path, &[("scope", Some(&scope))])?;
            connection.send(request).await?;
            Ok(())
        }
    }
}

async fn suggestions(
    connection: &Connection,
    view: &str,
    audience: Option<&str>,
    take: Option<usize>,
) -> Result<()> {
    let path = ["views", view, "suggestions"];
    let mut all = connection
        .list(&path, &[("audience", audience)], usize::MAX)
        .await?;
    if let Some(number) = take {
        let chosen = number.checked_sub(1).and_then(|index| all.get(index));
        let chosen = chosen.with_context(|| format!("there are {} suggestions", all.len()))?;
        return SUBSCRIPTIONS.add_as_given(connection, chosen).await;
    }

    if !connection.json {
        for (number, suggestion) in (1..).zip(&mut all) {
            suggestion["n"] = number.into();
        }
    }
    connection.print_table(&all, &["n", "name", "xpath"]).await
}

async fn take_all_suggestions(
    connection: &Connection,
    view: &str,
    audience: Option<&str>,
) -> Result<()> {
    let path = ["views", view, "suggestions"];
    let request = connection.request(Method::POST, &path, &[("audience", audience)])?;
    let reply = connection.send(request).await?;
    let taken = reply["items"]
        .as_array()
        .context("the reply has no items")?;
    if taken.is_empty() {
        remark!("there is no suggestion that you do not have already");
    } else if audience.is_none() && output::items_of(&taken[0]["channels"]).is_empty() {
        remark!("warning: you have no channel, so these tell nobody until you give them one");
    }
    connection
        .print_table(taken, &["id", "name", "view", "state"])
        .await
}

pub async fn heartbeat(connection: &Connection, args: HeartbeatArgs) -> Result<()> {
    let method = if args.forget {
        Method::DELETE
    } else {
        Method::POST
    };
    let path = ["views", &args.view, "heartbeats", &args.service];
    connection.call(method, &path, None).await?;
    Ok(())
}

pub async fn topics(connection: &Connection, args: SearchArgs) -> Result<()> {
    let parameters = [("search", args.search.as_deref())];
    let topics = connection
        .list(&["topics"], &parameters, usize::MAX)
        .await?;
    connection
        .print_table(&topics, &["path", "namespace", "view", "description"])
        .await
}
