//! `xsieve serve`: wires the configuration, channels and sources to the broker and the web.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use xsieve_broker::{Broker, Database, Parts, SystemClock};
use xsieve_templates::Templates;
use xsieve_web::Site;

use crate::config::Config;

#[derive(clap::Args)]
#[command(after_help = "XSIEVE_ADMIN_TOKEN, if set, is a token of the user admin. XSIEVE_LOG sets the log's level.")]
pub struct ServeArgs {
    /// A TOML file; without one, everything but email and Jabber works
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder of the embedded store [default: xsieve-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// [default: 127.0.0.1:8480]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Print a link with which this user can choose a new password
    #[arg(long, value_name = "USER")]
    reset_password: Option<String>,
}

pub async fn serve(args: ServeArgs) -> Result<()> {
    let filter = EnvFilter::try_from_env("XSIEVE_LOG").unwrap_or_else(|_| "warn,xsieve=info".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        // It would report a closed standard error there too, and panic.
        .log_internal_errors(false)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    // Every receiver that hangs holds a socket, and the usual soft limit is 1024.
    let _ = rlimit::increase_nofile_limit(1 << 16);

    let config = Config::load(args.config.as_deref())?;
    let templates = Arc::new(Templates::new(config.templates().as_deref())?);
    let (channels, views, sources, oidc) =
        (config.channels(&templates)?, config.views()?, config.sources()?, config.oidc()?);
    let address = args.listen.as_deref().or(config.listen.as_deref()).unwrap_or("127.0.0.1:8480");
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
    let (database, settings) = (config.database(args.data.as_deref())?, config.settings(listener.local_addr()?)?);
    let watches_host = sources.iter().any(|source| source.kind == "host" && source.view == "host");
    let broker = Broker::open(Parts {
        database: database.clone(),
        settings,
        clock: Arc::new(SystemClock),
        channels,
        views,
        sources,
    })
    .await?;

    let stop = CancellationToken::new();
    stop_on_signal(stop.clone())?;
    say!("xsieve is listening on http://{}", listener.local_addr()?);
    greet(&broker, &database, watches_host).await?;
    if let Some(name) = &args.reset_password {
        say!(
            "\nTo choose a new password for {name}, open within the hour:\n\n    {}",
            broker.reset_link_for(name).await?.url
        );
    }
    let (registration, behind_proxy) = (config.registration, config.behind_proxy);
    let site = Site { broker: broker.clone(), templates, registration, oidc, behind_proxy, stop: stop.clone() };
    let stopped =
        tokio::try_join!(async { Ok(site.serve(listener).await?) }, async { anyhow::Ok(broker.run(stop).await?) });
    broker.close().await;
    stopped.map(drop)
}

async fn greet(broker: &Broker, database: &Database, watches_host: bool) -> Result<()> {
    if let Database::Sqlite(folder) = database {
        say!("Its data is in {}.", folder.display());
    }
    if watches_host {
        say!("It is watching this machine's load, memory, disks and processes, in the view \"host\".");
    }
    match broker.first_invitation().await? {
        Some(invitation) => say!(
            "\nNext, open this link to become its administrator and make a first subscription:\n\n    {}\n",
            invitation.url
        ),
        None => say!("Sign in at {}/ or see `xsieve --help` for the command line.", broker.settings().public_url),
    }
    Ok(())
}

fn stop_on_signal(stop: CancellationToken) -> Result<()> {
    #[cfg(unix)]
    {
        let (mut terminate, stop) =
            (tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?, stop.clone());
        tokio::spawn(async move { terminate.recv().await.inspect(|()| stop.cancel()) });
    }
    tokio::spawn(async move { tokio::signal::ctrl_c().await.inspect(|()| stop.cancel()) });
    Ok(())
}
