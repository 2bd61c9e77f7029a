//! The subcommands that are clients of a broker's HTTP API.

mod alerts;
mod connection;
mod deliveries;
mod history;
mod made;
mod on_call;
mod output;
mod patterns;
mod records;
mod resources;
pub mod run;
mod site;
mod site_files;
mod sql;
mod summary;
mod times;
mod traces;
mod verbs;
mod views;

use anyhow::Result;
use connection::Connection;
use reqwest::Method;
use resources::{BOARDS, PUBLISHERS, SUBSCRIPTIONS, TABLES, TEAMS, TOKENS, Verb, pair};
use serde_json::Value;
use verbs::{ChannelVerb, ProducerVerb, SilenceVerb, SubscriptionVerb, UserVerb};

/// A command's own arguments, and how to reach the broker.
#[derive(clap::Args)]
pub struct ApiCall<T: clap::Args> {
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
    Publish(ApiCall<views::PublishArgs>),
    /// Say that a service is alive, to a view that a heartbeat source feeds
    Heartbeat(ApiCall<HeartbeatArgs>),
    /// Show what an expression would match in a view now, or would have matched
    #[command(after_help = "Example:\n  xsieve preview host \"//disk[@used_percent > 90]\"")]
    Preview(ApiCall<views::PreviewArgs>),
    /// Subscribe to a view
    #[command(
        after_help = "Example:\n  xsieve subscribe host \"//disk[@used_percent > 90]\" \
        name=\"Disk full\" channels=feed for=5m"
    )]
    Subscribe(ApiCall<SubscribeArgs>),
    /// Subscribe to a pattern of other subscriptions' events
    #[command(after_help = "Example:\n  xsieve pattern \"SEQ(full, down)\" \
        -e full=\"Disk full\" -e down=\"Service down\" \
        --same key --within 1h channels=feed")]
    Pattern(ApiCall<patterns::PatternArgs>),
    /// List your alerts
    #[command(after_help = "Example:\n  xsieve alerts --since 12h")]
    Alerts(ApiCall<alerts::AlertsArgs>),
    /// Sum up your alerts of a period, by default the last day, the noisiest first
    #[command(after_help = "Example:\n  xsieve summary --since 7d --by subscription --csv")]
    Summary(ApiCall<summary::SummaryArgs>),
    /// Acknowledge alerts, which stops their reminders
    #[command(after_help = "Example:\n  xsieve ack --key wn03 -m \"a known job\"")]
    Ack(ApiCall<alerts::AckArgs>),
    /// Say why you were or were not told of an alert
    Why(ApiCall<WhyArgs>),
    /// Print your reports as they are made
    Follow(ApiCall<FollowArgs>),
    /// Show your profile, or change its interval, schedule, timezone, quiet_hours, list_open or
    /// critical_waits
    Me(ApiCall<Fields>),
    /// Make teams, views, channels, subscriptions and silences match TOML files
    #[command(after_help = "Example:\n  xsieve apply site/ --prune --dry-run")]
    Apply(ApiCall<site_files::ApplyArgs>),
    /// Print what you could apply as one such file, with references in place of secrets
    #[command(after_help = "Example:\n  xsieve export > site.toml")]
    Export(Connection),
    /// Manage views and their scopes
    #[command(after_help = "Example:\n  \
        xsieve views add name=ganglia split=//HOST key=@NAME stale_after=5m")]
    Views(ApiCall<Verbs<views::ViewVerb>>),
    /// Manage your subscriptions
    Subscriptions(ApiCall<Verbs<SubscriptionVerb>>),
    /// Manage your channels
    #[command(after_help = "Example:\n  xsieve channels add kind=email address=ada@example.org")]
    Channels(ApiCall<Verbs<ChannelVerb>>),
    /// Manage your silences
    #[command(
        after_help = "Example:\n  xsieve silences add key='wn0*' for=2h comment=\"new disks\""
    )]
    Silences(ApiCall<Verbs<SilenceVerb>>),
    /// Manage the secret links at which wall displays show open alerts
    #[command(after_help = "Example:\n  xsieve boards add name=\"Machine room\" team=oncall")]
    Boards(ApiCall<Verbs<Verb>>),
    /// List your deliveries, or send some again
    #[command(after_help = "Example:\n  xsieve deliveries --retry-failed --since 2h")]
    Deliveries(ApiCall<deliveries::DeliveriesArgs>),
    /// Query R-GMA's tables, make them, or insert rows
    #[command(after_help = "Examples:\n  xsieve sql \"SELECT Site, avg(Load) \
        FROM Host GROUP BY Site\"\n  \
        xsieve sql --query history --since 1h --format csv \"SELECT * FROM Host\"")]
    Sql(ApiCall<sql::SqlArgs>),
    /// Manage R-GMA's tables, and who may use them
    #[command(after_help = "Example:\n  \
        xsieve tables set Job readers='[{\"where\": \"Owner = CURRENT_USER\"}]'")]
    Tables(ApiCall<Verbs<Verb>>),
    /// Manage R-GMA's producers and archivers
    #[command(after_help = "Example:\n  xsieve producers add name=north table=Host \
        where=\"Site = 'North'\"")]
    Producers(ApiCall<Verbs<ProducerVerb>>),
    /// Manage application traces, and import a profiler's
    #[command(after_help = "Example:\n  xsieve traces import profile.json.gz --name monday")]
    Traces(ApiCall<Verbs<traces::TraceVerb>>),
    /// Find the topics of WS-Notification
    Topics(ApiCall<SearchArgs>),
    /// Manage the registered publishers of WS-Notification
    #[command(after_help = "Example:\n  xsieve publishers add name=north \
        address=https://north.example.org/wsn/broker topics=jobs//. demand=true")]
    Publishers(ApiCall<Verbs<Verb>>),
    /// Manage your API tokens
    Tokens(ApiCall<Verbs<Verb>>),
    /// Manage users
    #[command(after_help = "Examples:\n  xsieve users set ada name=alovelace\n  \
    xsieve users set bob disabled=true")]
    Users(ApiCall<Verbs<UserVerb>>),
    /// Manage teams
    #[command(after_help = "Example:\n  xsieve teams add name=oncall members=ada,bob")]
    Teams(ApiCall<Verbs<Verb>>),
    /// Show who is on call, and manage teams' rotations
    #[command(
        after_help = "Example:\n  xsieve on-call add ops members=ada,bob period=7d \
                            hand_over=\"2027-01-04 09:00\" timezone=Europe/Rome"
    )]
    OnCall(ApiCall<Verbs<on_call::OnCallVerb>>),
    /// List the state of every source, scope and channel
    Health(Connection),
    /// List the running brokers
    Nodes(Connection),
    /// List what each user's and team's subscriptions cost
    Usage(Connection),
    /// List the links to other sites, or cut one
    #[command(after_help = "Example:\n  xsieve links cut export.hosts")]
    Links(ApiCall<Verbs<site::LinkVerb>>),
    /// List administrative acts, newest first
    Audit(ApiCall<site::AuditArgs>),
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

impl ClientCommand {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Publish(ApiCall { args, connection }) => views::publish(&connection, args).await,
            Self::Heartbeat(ApiCall { args, connection }) => {
                views::heartbeat(&connection, args).await
            }
            Self::Preview(ApiCall { args, connection }) => views::preview(&connection, args).await,
            Self::Subscribe(ApiCall { args, connection }) => subscribe(&connection, args).await,
            Self::Pattern(ApiCall { args, connection }) => patterns::add(&connection, args).await,
            Self::Alerts(ApiCall { args, connection }) => alerts::list(&connection, args).await,
            Self::Summary(ApiCall { args, connection }) => summary::run(&connection, args).await,
            Self::Ack(ApiCall { args, connection }) => alerts::acknowledge(&connection, args).await,
            Self::Why(ApiCall { args, connection }) => {
                alerts::why(&connection, &args.what, args.key.as_deref()).await
            }
            Self::Follow(ApiCall { args, connection }) => {
                alerts::follow(&connection, args.channel, args.after).await
            }
            Self::Me(ApiCall { args, connection }) => profile(&connection, args).await,
            Self::Views(ApiCall { args, connection }) => {
                views::manage(&connection, args.verb).await
            }
            Self::Subscriptions(ApiCall { args, connection }) => {
                verbs::subscriptions(&connection, args.verb).await
            }
            Self::Channels(ApiCall { args, connection }) => {
                verbs::channels(&connection, args.verb).await
            }
            Self::Silences(ApiCall { args, connection }) => {
                verbs::silences(&connection, args.verb).await
            }
            Self::Boards(ApiCall { args, connection }) => BOARDS.run(&connection, args.verb).await,
            Self::Deliveries(ApiCall { args, connection }) => {
                deliveries::run(&connection, args).await
            }
            Self::Sql(ApiCall { args, connection }) => args.run(&connection).await,
            Self::Tables(ApiCall { args, connection }) => TABLES.run(&connection, args.verb).await,
            Self::Producers(ApiCall { args, connection }) => {
                verbs::producers(&connection, args.verb).await
            }
            Self::Traces(ApiCall { args, connection }) => traces::run(&connection, args.verb).await,
            Self::Topics(ApiCall { args, connection }) => views::topics(&connection, args).await,
            Self::Publishers(ApiCall { args, connection }) => {
                PUBLISHERS.run(&connection, args.verb).await
            }
            Self::Tokens(ApiCall { args, connection }) => TOKENS.run(&connection, args.verb).await,
            Self::Users(ApiCall { args, connection }) => verbs::users(&connection, args.verb).await,
            Self::Teams(ApiCall { args, connection }) => TEAMS.run(&connection, args.verb).await,
            Self::OnCall(ApiCall { args, connection }) => {
                on_call::run(&connection, args.verb).await
            }
            Self::Links(ApiCall { args, connection }) => site::links(&connection, args.verb).await,
            Self::Audit(ApiCall { args, connection }) => site::audit(&connection, args).await,
            Self::Apply(ApiCall { args, connection }) => site_files::apply(&connection, args).await,
            Self::Export(connection) => site_files::export(&connection).await,
            Self::Health(connection) => site::health(&connection).await,
            Self::Usage(connection) => site::usage(&connection).await,
            Self::Nodes(connection) => site::nodes(&connection).await,
        }
    }
}

async fn subscribe(connection: &Connection, args: SubscribeArgs) -> Result<()> {
    let name = xsieve_broker::name_from_expression(&args.xpath);
    let mut fields = vec![
        ("name".into(), name.into()),
        ("view".into(), args.view.into()),
        ("xpath".into(), args.xpath.into()),
    ];
    // A field that is given again, such as the name, replaces the one above.
    fields.extend(args.fields.fields);
    SUBSCRIPTIONS.add(connection, fields).await
}

async fn profile(connection: &Connection, changes: Fields) -> Result<()> {
    let method = if changes.fields.is_empty() {
        Method::GET
    } else {
        Method::PATCH
    };
    let body = changes.fields.into_iter().collect();
    let profile = connection.call(method, &["me"], Some(&body)).await?;
    connection.print_fields(&profile).await
}
