//! The subcommands that are clients of a broker's HTTP API.

mod alerts;
mod connection;
mod output;
mod patterns;
mod resources;
mod sql;

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use connection::Connection;
use reqwest::Method;
use resources::{
    CHANNELS, PRODUCERS, PUBLISHERS, Resource, SILENCES, SUBSCRIPTIONS, TABLES, TEAMS, TOKENS, USERS, VIEWS, Verb,
    pair, request_of,
};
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
    /// Publish data to a view
    Publish(Remote<PublishArgs>),
    /// Say that a service is alive, to a view that a heartbeat source feeds
    Heartbeat(Remote<HeartbeatArgs>),
    /// Show what an expression would match in a view now, or would have matched
    Preview(Remote<PreviewArgs>),
    /// Subscribe to a view
    #[command(
        after_help = "Example:\n  xsieve subscribe host \"//disk[@used_percent > 90]\" name=\"Disk full\" channels=feed for=5m"
    )]
    Subscribe(Remote<SubscribeArgs>),
    /// Subscribe to a pattern of other subscriptions' events
    #[command(
        after_help = "Example:\n  xsieve pattern \"SEQ(full, down)\" -e full=\"Disk full\" -e down=\"Service down\" --same key --within 1h channels=feed"
    )]
    Pattern(Remote<patterns::PatternArgs>),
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
    /// Query R-GMA's tables, make them, or insert rows
    #[command(after_help = "Examples:\n  xsieve sql \"SELECT Site, avg(Load) FROM Host GROUP BY Site\"\n  \
        xsieve sql --query history --since 1h --format csv \"SELECT * FROM Host\"")]
    Sql(Remote<sql::SqlArgs>),
    /// Manage R-GMA's tables, and who may use them
    #[command(after_help = "Example:\n  xsieve tables set Job readers='[{\"where\": \"Owner = CURRENT_USER\"}]'")]
    Tables(Remote<Verbs<Verb>>),
    /// Manage R-GMA's producers and archivers
    #[command(after_help = "Example:\n  xsieve producers add name=north table=Host where=\"Site = 'North'\"")]
    Producers(Remote<Verbs<ProducerVerb>>),
    /// Find the topics of WS-Notification
    Topics(Remote<SearchArgs>),
    /// Manage the registered publishers of WS-Notification
    #[command(
        after_help = "Example:\n  xsieve publishers add name=north address=https://north.example.org/wsn/broker topics=jobs//. demand=true"
    )]
    Publishers(Remote<Verbs<Verb>>),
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
    #[command(flatten)]
    reading: crate::input::ReadingArgs,
}

#[derive(clap::Args)]
pub struct HeartbeatArgs {
    view: String,
    service: String,
    /// Stop waiting for this service instead
    #[arg(long)]
    forget: bool,
}

#[derive(clap::Args)]
pub struct SearchArgs {
    /// Only those that hold this text
    search: Option<String>,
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

#[derive(clap::Subcommand)]
pub enum SubscriptionVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Make many from a file of JSON Lines, all or nothing
    Import { file: PathBuf },
    /// Print them all as JSON Lines, for an import here or elsewhere
    Export,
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
pub enum ProducerVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Take no more rows from it, and keep those that it has
    Close { name: String },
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
            Self::Heartbeat(Remote { args, connection }) => {
                let method = if args.forget { Method::DELETE } else { Method::POST };
                connection.call(method, &["views", &args.view, "heartbeats", &args.service], None).await.map(drop)
            }
            Self::Pattern(Remote { args, connection }) => patterns::add(&connection, args).await,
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
                    SubscriptionVerb::Export => {
                        let request = connection.request(Method::GET, &["subscriptions", "export"], &[])?;
                        Ok(std::io::stdout().write_all(&connection.open(request).await?.bytes().await?)?)
                    }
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
            Self::Sql(Remote { args, connection }) => args.run(&connection).await,
            Self::Tables(Remote { args, connection }) => TABLES.run(&connection, args.verb).await,
            Self::Producers(Remote { args, connection }) => {
                match args.verb.unwrap_or(ProducerVerb::Usual(Verb::List)) {
                    ProducerVerb::Usual(verb) => PRODUCERS.run(&connection, Some(verb)).await,
                    ProducerVerb::Close { name } => act(&connection, &PRODUCERS, &name, "close").await,
                }
            }
            Self::Topics(Remote { args, connection }) => {
                let topics = connection.list(&["topics"], &[("search", args.search.as_deref())], usize::MAX).await?;
                output::table(&topics, &["path", "namespace", "view", "description"], connection.json)
            }
            Self::Publishers(Remote { args, connection }) => PUBLISHERS.run(&connection, args.verb).await,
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
    let (mut body, file, mut reading) = (Vec::new(), args.file.unwrap_or("-".into()), args.reading.reading());
    crate::input::open(&file)?.read_to_end(&mut body).with_context(|| format!("cannot read {}", file.display()))?;
    // The server never learns the file's name.
    let origin = xsieve_sources::formats::Origin::of_file(&file);
    reading.format = reading.format.or(origin.format.and_then(|_| reading.format_of(&body, origin).ok()));
    let request = connection.request(
        Method::POST,
        &["views", &args.view, "publications"],
        &[("scope", args.scope.as_deref())],
    )?;
    let request = args.idempotency_key.into_iter().fold(request, |request, key| request.header("idempotency-key", key));
    output::fields(&connection.send(request.query(&reading).body(body)).await?, connection.json)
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
        ViewVerb::History { view, limit } => output::table(
            &connection.list(&["views", &view, "history"], &[], limit).await?,
            &["at", "scope", "xml"],
            connection.json,
        ),
        ViewVerb::Suggestions { view, take } => {
            let mut all = connection.list(&["views", &view, "suggestions"], &[], usize::MAX).await?;
            let Some(number) = take else {
                all.iter_mut().zip(1..).filter(|_| !connection.json).for_each(|(own, number)| own["n"] = number.into());
                return output::table(&all, &["n", "name", "xpath"], connection.json);
            };
            let chosen =
                all.get(number.wrapping_sub(1)).with_context(|| format!("there are {} suggestions", all.len()))?;
            output::fields(&connection.call(Method::POST, &["subscriptions"], Some(chosen)).await?, connection.json)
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
