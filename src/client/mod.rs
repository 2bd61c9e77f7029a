//! The subcommands that are clients of a broker's HTTP API.

mod alerts;
mod connection;
mod deliveries;
mod output;
mod patterns;
mod resources;
mod site;
mod sql;
mod views;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use connection::Connection;
use reqwest::Method;
use resources::{
    CHANNELS, INVITATIONS, PRODUCERS, PUBLISHERS, Resource, SILENCES, SUBSCRIPTIONS, TABLES, TEAMS,
    TOKENS, USERS, Verb, pair,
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
    #[command(after_help = "Example:\n  qstat -xml | xsieve publish jobs --scope north")]
    Publish(Remote<views::PublishArgs>),
    /// Say that a service is alive, to a view that a heartbeat source feeds
    Heartbeat(Remote<HeartbeatArgs>),
    /// Show what an expression would match in a view now, or would have matched
    #[command(after_help = "Example:\n  xsieve preview host \"//disk[@used_percent > 90]\"")]
    Preview(Remote<views::PreviewArgs>),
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
    #[command(after_help = "Example:\n  xsieve ack --key wn03 -m \"a known job\"")]
    Ack(Remote<alerts::AckArgs>),
    /// Say why you were or were not told of an alert
    Why(Remote<WhyArgs>),
    /// Print your reports as they are made
    Follow(Remote<FollowArgs>),
    /// Show your profile, or change its interval, schedule, timezone, quiet_hours or list_open
    Me(Remote<Fields>),
    /// Manage views and their scopes
    #[command(
        after_help = "Example:\n  xsieve views add name=ganglia split=//HOST key=@NAME stale_after=5m"
    )]
    Views(Remote<Verbs<views::ViewVerb>>),
    /// Manage your subscriptions
    Subscriptions(Remote<Verbs<SubscriptionVerb>>),
    /// Manage your channels
    #[command(after_help = "Example:\n  xsieve channels add kind=email address=ada@example.org")]
    Channels(Remote<Verbs<ChannelVerb>>),
    /// Manage your silences
    #[command(
        after_help = "Example:\n  xsieve silences add key='wn0*' for=2h comment=\"new disks\""
    )]
    Silences(Remote<Verbs<Verb>>),
    /// List your deliveries, or send some again
    #[command(after_help = "Example:\n  xsieve deliveries --retry-failed --since 2h")]
    Deliveries(Remote<deliveries::DeliveriesArgs>),
    /// Query R-GMA's tables, make them, or insert rows
    #[command(
        after_help = "Examples:\n  xsieve sql \"SELECT Site, avg(Load) FROM Host GROUP BY Site\"\n  \
        xsieve sql --query history --since 1h --format csv \"SELECT * FROM Host\""
    )]
    Sql(Remote<sql::SqlArgs>),
    /// Manage R-GMA's tables, and who may use them
    #[command(
        after_help = "Example:\n  xsieve tables set Job readers='[{\"where\": \"Owner = CURRENT_USER\"}]'"
    )]
    Tables(Remote<Verbs<Verb>>),
    /// Manage R-GMA's producers and archivers
    #[command(
        after_help = "Example:\n  xsieve producers add name=north table=Host where=\"Site = 'North'\""
    )]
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
    /// List the state of every source, scope and channel
    Health(Connection),
    /// List the running brokers
    Nodes(Connection),
    /// List the links to other sites, or cut one
    #[command(after_help = "Example:\n  xsieve links cut export.hosts")]
    Links(Remote<Verbs<site::LinkVerb>>),
    /// List administrative acts, newest first
    Audit(Remote<site::AuditArgs>),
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
    /// List the invitations and password links that still work
    Invitations,
    /// Withdraw an invitation or a password link
    Withdraw { id: String },
}

impl ClientCommand {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Publish(Remote { args, connection }) => views::publish(&connection, args).await,
            Self::Heartbeat(Remote { args, connection }) => {
                let method = if args.forget {
                    Method::DELETE
                } else {
                    Method::POST
                };
                connection
                    .call(
                        method,
                        &["views", &args.view, "heartbeats", &args.service],
                        None,
                    )
                    .await
                    .map(drop)
            }
            Self::Pattern(Remote { args, connection }) => patterns::add(&connection, args).await,
            Self::Preview(Remote { args, connection }) => views::preview(&connection, args).await,
            Self::Subscribe(Remote {
                args:
                    SubscribeArgs {
                        view,
                        xpath,
                        fields,
                    },
                connection,
            }) => {
                let name = xsieve_broker::name_from_expression(&xpath);
                let given = [("name", name), ("view", view), ("xpath", xpath)]
                    .map(|(field, value)| (field.to_owned(), value.into()));
                SUBSCRIPTIONS
                    .run(
                        &connection,
                        Some(Verb::Add {
                            fields: [&given[..], &fields.fields].concat(),
                        }),
                    )
                    .await
            }
            Self::Alerts(Remote { args, connection }) => alerts::list(&connection, args).await,
            Self::Ack(Remote { args, connection }) => alerts::acknowledge(&connection, args).await,
            Self::Why(Remote { args, connection }) => {
                alerts::why(&connection, &args.what, args.key.as_deref()).await
            }
            Self::Follow(Remote { args, connection }) => {
                alerts::follow(&connection, args.channel, args.after).await
            }
            Self::Me(Remote {
                args: Fields { fields },
                connection,
            }) => {
                let method = if fields.is_empty() {
                    Method::GET
                } else {
                    Method::PATCH
                };
                output::fields(
                    &connection
                        .call(method, &["me"], Some(&fields.into_iter().collect()))
                        .await?,
                    connection.json,
                )
            }
            Self::Views(Remote { args, connection }) => views::manage(&connection, args.verb).await,
            Self::Subscriptions(Remote { args, connection }) => {
                match args.verb.unwrap_or(SubscriptionVerb::Usual(Verb::List)) {
                    SubscriptionVerb::Usual(verb) => {
                        SUBSCRIPTIONS.run(&connection, Some(verb)).await
                    }
                    SubscriptionVerb::Export => {
                        let request =
                            connection.request(Method::GET, &["subscriptions", "export"], &[])?;
                        Ok(std::io::stdout()
                            .write_all(&connection.open(request).await?.bytes().await?)?)
                    }
                    SubscriptionVerb::Import { file } => {
                        let request =
                            connection.request(Method::POST, &["subscriptions", "import"], &[])?;
                        output::fields(
                            &connection
                                .send(request.body(crate::text_file::read(&file)?))
                                .await?,
                            connection.json,
                        )
                    }
                }
            }
            Self::Channels(Remote { args, connection }) => match args
                .verb
                .unwrap_or(ChannelVerb::Usual(Verb::List))
            {
                ChannelVerb::Usual(verb) => CHANNELS.run(&connection, Some(verb)).await,
                ChannelVerb::Test { name } => act(&connection, &CHANNELS, &name, "test").await,
                ChannelVerb::Rotate { name } => act(&connection, &CHANNELS, &name, "rotate").await,
                ChannelVerb::Confirm { name } => {
                    act(&connection, &CHANNELS, &name, "confirmation").await
                }
            },
            Self::Users(Remote { args, connection }) => {
                match args.verb.unwrap_or(UserVerb::Usual(Verb::List)) {
                    UserVerb::Usual(verb) => USERS.run(&connection, Some(verb)).await,
                    UserVerb::Reset { name } => act(&connection, &USERS, &name, "reset").await,
                    UserVerb::Invitations => INVITATIONS.run(&connection, Some(Verb::List)).await,
                    UserVerb::Withdraw { id } => {
                        INVITATIONS
                            .run(&connection, Some(Verb::Delete { name: id }))
                            .await
                    }
                    UserVerb::Invite { role } => output::fields(
                        &connection
                            .call(Method::POST, &["invitations"], Some(&json!({"role": role})))
                            .await?,
                        connection.json,
                    ),
                }
            }
            Self::Sql(Remote { args, connection }) => args.run(&connection).await,
            Self::Tables(Remote { args, connection }) => TABLES.run(&connection, args.verb).await,
            Self::Producers(Remote { args, connection }) => {
                match args.verb.unwrap_or(ProducerVerb::Usual(Verb::List)) {
                    ProducerVerb::Usual(verb) => PRODUCERS.run(&connection, Some(verb)).await,
                    ProducerVerb::Close { name } => {
                        act(&connection, &PRODUCERS, &name, "close").await
                    }
                }
            }
            Self::Topics(Remote { args, connection }) => {
                let topics = connection
                    .list(
                        &["topics"],
                        &[("search", args.search.as_deref())],
                        usize::MAX,
                    )
                    .await?;
                output::table(
                    &topics,
                    &["path", "namespace", "view", "description"],
                    connection.json,
                )
            }
            Self::Publishers(Remote { args, connection }) => {
                PUBLISHERS.run(&connection, args.verb).await
            }
            Self::Silences(Remote { args, connection }) => {
                SILENCES.run(&connection, args.verb).await
            }
            Self::Tokens(Remote { args, connection }) => TOKENS.run(&connection, args.verb).await,
            Self::Teams(Remote { args, connection }) => TEAMS.run(&connection, args.verb).await,
            Self::Health(connection) => site::health(&connection).await,
            Self::Nodes(connection) => site::nodes(&connection).await,
            Self::Links(Remote { args, connection }) => site::links(&connection, args.verb).await,
            Self::Audit(Remote { args, connection }) => site::audit(&connection, args).await,
            Self::Deliveries(Remote { args, connection }) => {
                deliveries::run(&connection, args).await
            }
        }
    }
}

async fn act(connection: &Connection, resource: &Resource, name: &str, action: &str) -> Result<()> {
    let reply = connection
        .call(
            Method::POST,
            &[resource.path, &resource.id(connection, name).await?, action],
            None,
        )
        .await?;
    output::fields(&reply, connection.json)?;
    ensure!(reply["state"] != "failed", "the test was not delivered");
    Ok(())
}
