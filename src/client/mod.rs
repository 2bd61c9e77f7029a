//! The subcommands that are clients of a broker's HTTP API.

mod alerts;
mod connection;
mod output;
mod resources;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use connection::Connection;
use reqwest::Method;
use resources::{CHANNELS, Resource, SILENCES, SUBSCRIPTIONS, TEAMS, TOKENS, USERS, VIEWS, Verb, pair, request_of};
use serde_json::{Value, json};

/// A command's own arguments, and how to reach the broker.
#[derive(clap::Args)]
pub struct Remote<T: clap::Args> {
    #[command(flatten)]
    args: T,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Verbs<T: clap::Subcommand> {
    #[command(subcommand)]
    verb: Option<T>,
}

#[derive(clap::Subcommand)]
pub enum ClientCommand {
    /// Publish XML to a view
    Publish(Remote<PublishArgs>),
    /// Show what an expression would match in a view now, or would have matched
    Preview(Remote<PreviewArgs>),
    /// Subscribe to a view
    #[command(
        after_help = "Example:\n  xsieve subscribe host \"//disk[@used_percent > 90]\" name=\"Disk full\" channels=feed for=5m"
    )]
    Subscribe(Remote<SubscribeArgs>),
    /// List your alerts
    Alerts(Remote<alerts::AlertsArgs>),
    /// Acknowledge alerts, which stops their reminders
    Ack(Remote<alerts::AckArgs>),
    /// Say why you were or were not told of an alert
    Why(Remote<WhyArgs>),
    /// Print your reports as they are made
    Follow(Remote<FollowArgs>),
    /// Show your profile, or change its interval, schedule, timezone, quiet_hours or list_open
    Me(Remote<Fields>),
    /// Manage views and their scopes
    #[command(after_help = "Example:\n  xsieve views add name=ganglia split=//HOST key=@NAME stale_after=5m")]
    Views(Remote<Verbs<ViewVerb>>),
    /// Manage your subscriptions
    Subscriptions(Remote<Verbs<SubscriptionVerb>>),
    /// Manage your channels
    #[command(after_help = "Example:\n  xsieve channels add kind=email address=ada@example.org")]
    Channels(Remote<Verbs<ChannelVerb>>),
    /// Manage your silences
    #[command(after_help = "Example:\n  xsieve silences add key='wn0*' for=2h comment=\"new disks\"")]
    Silences(Remote<Verbs<Verb>>),
    /// List your deliveries, or replay one
    Deliveries(Remote<DeliveriesArgs>),
    /// Manage your API tokens
    Tokens(Remote<Verbs<Verb>>),
    /// Manage users
    Users(Remote<Verbs<UserVerb>>),
    /// Manage teams
    #[command(after_help = "Example:\n  xsieve teams add name=oncall members=ada,bob")]
    Teams(Remote<Verbs<Verb>>),
}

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
}

#[derive(clap::Args)]
pub struct Fields {
    /// Fields of the API; a list is written with commas, and an empty value is null
    #[arg(value_name = "FIELD=VALUE", value_parser = pair)]
    fields: Vec<(String, Value)>,
}

#[derive(clap::Args)]
pub struct SubscribeArgs {
    view: String,
    xpath: String,
    #[command(flatten)]
    fields: Fields,
}

#[derive(clap::Args)]
pub struct PreviewArgs {
    #[command(flatten)]
    draft: SubscribeArgs,
    /// Count its matches over the view's history instead
    #[arg(long)]
    backtest: bool,
}

#[derive(clap::Args)]
pub struct WhyArgs {
    /// An alert's id, or a subscription's name or id
    what: String,
    #[arg(long)]
    key: Option<String>,
}

#[derive(clap::Args)]
pub struct FollowArgs {
    #[arg(long)]
    channel: Option<String>,
    /// Start after this report
    #[arg(long, value_name = "ID")]
    after: Option<String>,
}

#[derive(clap::Args)]
pub struct DeliveriesArgs {
    #[arg(long, value_parser = ["pending", "delivered", "failed"])]
    state: Option<String>,
    /// Every user's, for an administrator
    #[arg(long)]
    all: bool,
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Send this one again
    #[arg(long, value_name = "ID")]
    retry: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum ViewVerb {
    #[command(flatten)]
    Usual(Verb),
    /// List a view's scopes
    Scopes { view: String },
    /// Delete a scope, which cancels its alerts
    DeleteScope { view: String, scope: String },
}

#[derive(clap::Subcommand)]
pub enum SubscriptionVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Make many from a file of JSON Lines, all or nothing
    Import { file: PathBuf },
}

#[derive(clap::Subcommand)]
pub enum ChannelVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Send a test
    Test { name: String },
    /// Replace a feed's link or a webhook's secret
    Rotate { name: String },
    /// Send the confirmation link again
    Confirm { name: String },
}

#[derive(clap::Subcommand)]
pub enum UserVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Print a link with which someone makes an account
    Invite {
        #[arg(default_value = "subscriber", value_parser = ["subscriber", "publisher", "admin"])]
        role: String,
    },
    /// Print a link with which a user chooses a password
    Reset { name: String },
}

impl ClientCommand {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Publish(Remote { args, connection }) => publish(&connection, args).await,
            Self::Preview(Remote { args, connection }) => preview(&connection, args).await,
            Self::Subscribe(Remote { args: SubscribeArgs { view, xpath, fields }, connection }) => {
                let name = xpath.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect::<String>();
                let given = [("name", name), ("view", view), ("xpath", xpath)]
                    .map(|(field, value)| (field.to_owned(), value.into()));
                SUBSCRIPTIONS.run(&connection, Some(Verb::Add { fields: [&given[..], &fields.fields].concat() })).await
            }
            Self::Alerts(Remote { args, connection }) => alerts::list(&connection, args).await,
            Self::Ack(Remote { args, connection }) => alerts::acknowledge(&connection, args).await,
            Self::Why(Remote { args, connection }) => alerts::why(&connection, &args.what, args.key.as_deref()).await,
            Self::Follow(Remote { args, connection }) => alerts::follow(&connection, args.channel, args.after).await,
            Self::Me(Remote { args: Fields { fields }, connection }) => {
                let method = if fields.is_empty() { Method::GET } else { Method::PATCH };
                output::fields(
                    &connection.call(method, &["me"], Some(&fields.into_iter().collect())).await?,
                    connection.json,
                )
            }
            Self::Views(Remote { args, connection }) => views(&connection, args.verb).await,
            Self::Subscriptions(Remote { args, connection }) => {
                match args.verb.unwrap_or(SubscriptionVerb::Usual(Verb::List)) {
                    SubscriptionVerb::Usual(verb) => SUBSCRIPTIONS.run(&connection, Some(verb)).await,
                    SubscriptionVerb::Import { file } => {
                        let request = connection.request(Method::POST, &["subscriptions", "import"], &[])?;
                        output::fields(
                            &connection.send(request.body(crate::text_file::read(&file)?)).await?,
                            connection.json,
                        )
                    }
                }
            }
            Self::Channels(Remote { args, connection }) => match args.verb.unwrap_or(ChannelVerb::Usual(Verb::List)) {
                ChannelVerb::Usual(verb) => CHANNELS.run(&connection, Some(verb)).await,
                ChannelVerb::Test { name } => act(&connection, &CHANNELS, &name, "test").await,
                ChannelVerb::Rotate { name } => act(&connection, &CHANNELS, &name, "rotate").await,
                ChannelVerb::Confirm { name } => act(&connection, &CHANNELS, &name, "confirmation").await,
            },
            Self::Users(Remote { args, connection }) => match args.verb.unwrap_or(UserVerb::Usual(Verb::List)) {
                UserVerb::Usual(verb) => USERS.run(&connection, Some(verb)).await,
                UserVerb::Reset { name } => act(&connection, &USERS, &name, "reset").await,
                UserVerb::Invite { role } => output::fields(
                    &connection.call(Method::POST, &["invitations"], Some(&json!({"role": role}))).await?,
                    connection.json,
                ),
            },
            Self::Silences(Remote { args, connection }) => SILENCES.run(&connection, args.verb).await,
            Self::Tokens(Remote { args, connection }) => TOKENS.run(&connection, args.verb).await,
            Self::Teams(Remote { args, connection }) => TEAMS.run(&connection, args.verb).await,
            Self::Deliveries(Remote { args, connection }) => deliveries(&connection, args).await,
        }
    }
}

async fn act(connection: &Connection, resource: &Resource, name: &str, action: &str) -> Result<()> {
    let reply =
        connection.call(Method::POST, &[resource.path, &resource.id(connection, name).await?, action], None).await?;
    output::fields(&reply, connection.json)?;
    ensure!(reply["state"] != "failed", "the test was not delivered");
    Ok(())
}

async fn publish(connection: &Connection, args: PublishArgs) -> Result<()> {
    let mut body = Vec::new();
    match args.file.as_deref().filter(|file| *file != Path::new("-")) {
        Some(file) => body = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
        None => drop(std::io::stdin().read_to_end(&mut body)?),
    }
    let request = connection.request(
        Method::POST,
        &["views", &args.view, "publications"],
        &[("scope", args.scope.as_deref())],
    )?;
    let request = args.idempotency_key.into_iter().fold(request, |request, key| request.header("idempotency-key", key));
    output::fields(&connection.send(request.body(body)).await?, connection.json)
}

async fn preview(connection: &Connection, PreviewArgs { draft, backtest }: PreviewArgs) -> Result<()> {
    let mut body = request_of(connection, draft.fields.fields).await?;
    body["xpath"] = draft.xpath.into();
    let reply = connection
        .call(Method::POST, &["views", &draft.view, if backtest { "backtest" } else { "preview" }], Some(&body))
        .await?;
    let Some(items) = reply["items"].as_array().filter(|_| !connection.json) else {
        return output::fields(&reply, connection.json);
    };
    reply["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|warning| remark!("warning: {}", output::cell(warning)));
    say!("{} would be open, among {} records", reply["matches"], reply["records"]);
    if items.is_empty() { Ok(()) } else { output::table(items, &["scope", "key", "values"], false) }
}

async fn views(connection: &Connection, verb: Option<ViewVerb>) -> Result<()> {
    match verb.unwrap_or(ViewVerb::Usual(Verb::List)) {
        ViewVerb::Usual(verb) => VIEWS.run(connection, Some(verb)).await,
        ViewVerb::Scopes { view } => {
            let scopes = connection.list(&["views", &view, "scopes"], &[], usize::MAX).await?;
            output::table(&scopes, &["name", "records", "published_at", "stale"], connection.json)
        }
        ViewVerb::DeleteScope { view, scope } => connection
            .send(connection.request(Method::DELETE, &["views", &view, "scopes"], &[("scope", Some(&scope))])?)
            .await
            .map(drop),
    }
}

async fn deliveries(connection: &Connection, args: DeliveriesArgs) -> Result<()> {
    let items = match &args.retry {
        Some(id) => vec![connection.call(Method::POST, &["deliveries", id, "retry"], None).await?],
        None => {
            connection
                .list(
                    &["deliveries"],
                    &[("state", args.state.as_deref()), ("all", args.all.then_some("true"))],
                    args.limit,
                )
                .await?
        }
    };
    output::table(&items, &["id", "user", "channel_label", "state", "created_at", "items", "attempts"], connection.json)
}
