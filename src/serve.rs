//! `xsieve serve`: wires the configuration, channels and sources to the broker and the web.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use xsieve_broker::{Broker, Database, Parts, SystemClock};
use xsieve_rgma::Rgma;
use xsieve_web::{Listener, Site};

use crate::config::{Assembly, Config};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  xsieve serve --config xsieve.toml --listen 0.0.0.0:8480\n\n\
    XSIEVE_ADMIN_TOKEN, if set, is a token of the user admin.\n\
    XSIEVE_LOG sets the log's level, and XSIEVE_LOG_FORMAT=json its form."
)]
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

/// A broker that is open, and listening, but does nothing yet.
pub struct Server {
    pub site: Site,
    listeners: Vec<Listener>,
    database: Database,
}

pub async fn serve(args: ServeArgs) -> Result<()> {
    let mut config = Config::load(args.config.as_deref())?;
    config.listen = args.listen.or(config.listen);
    let server = Server::open(&config, args.data).await?;
    greet(&server, config.watches_host()).await?;
    if let Some(name) = &args.reset_password {
        let link = server.site.broker.reset_link_for(name).await?;
        say!(
            "\nTo choose a new password for {name}, open within the hour:\n\n    {}",
            link.url
        );
    }
    server.run().await
}

pub fn check(file: &Path) -> Result<()> {
    let config = Config::load(Some(file))?;
    let Assembly { views, sources, .. } = config.assemble()?;
    let own = if config.watches_host() {
        ", with the built-in \"host\""
    } else {
        ""
    };
    say!(
        "{} is valid: {} views and {} sources{own}.",
        file.display(),
        views.len(),
        sources.len()
    );
    Ok(())
}

/// Only views, sources and links are reloaded. A faulty file changes nothing.
#[cfg(unix)]
fn reload_on_hangup(mut hangup: tokio::signal::unix::Signal, config: &Config, broker: Broker) {
    if let Some(file) = config.file().map(PathBuf::from) {
        let local_rgma = config.local_rgma.clone();
        tokio::spawn(async move {
            while hangup.recv().await.is_some() {
                let reload = async {
                    let mut config = Config::load(Some(&file))?;
                    config.local_rgma = local_rgma.clone();
                    let Assembly { views, sources, .. } = config.assemble()?;
                    broker.configure(views, sources).await?;
                    anyhow::Ok(
                        broker
                            .store()
                            .write(broker.audit(
                                None,
                                "config.reload",
                                &broker.settings().node_name,
                                "",
                            ))
                            .await?,
                    )
                };
                match reload.await {
                    Ok(()) => {
                        tracing::info!(
                            "the views, sources and links are reloaded; other settings need a restart"
                        )
                    }
                    Err(error) => tracing::error!(
                        "the configuration is not reloaded: {}",
                        crate::console::describe(&error)
                    ),
                }
            }
        });
    }
}

fn start_logging() -> Result<()> {
    let filter =
        EnvFilter::try_from_env("XSIEVE_LOG").unwrap_or_else(|_| "warn,xsieve=info".into());
    // It would report a closed standard error there too, and panic.
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    match std::env::var("XSIEVE_LOG_FORMAT")
        .unwrap_or_default()
        .as_str()
    {
        "" | "text" => log.with_ansi(std::io::stderr().is_terminal()).init(),
        "json" => log.json().flatten_event(true).init(),
        other => bail!("XSIEVE_LOG_FORMAT is text or json, not {other:?}"),
    }
    Ok(())
}

async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another with --listen"))
}

impl Server {
    pub async fn open(config: &Config, data: Option<PathBuf>) -> Result<Self> {
        start_logging()?;
        // Opening can take long, and a signal that nobody listens for would end it.
        #[cfg(unix)]
        let hangup = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
        // Every receiver that hangs holds a socket, and the usual soft limit is 1024.
        let _ = rlimit::increase_nofile_limit(1 << 16);
        let Assembly {
            templates,
            callbacks,
            channels,
            views,
            sources,
            oidc,
            tls,
            mut rgma,
        } = config.assemble()?;
        let database = config.database(data.as_deref())?;
        let mut listeners = vec![Listener {
            socket: bind(config.listen.as_deref().unwrap_or("127.0.0.1:8480")).await?,
            tls,
        }];
        if let Some(address) = config
            .tls
            .as_ref()
            .and_then(|section| section.listen.as_deref())
        {
            let tls = listeners[0].tls.take();
            listeners.push(Listener {
                socket: bind(address).await?,
                tls,
            });
        }
        let (settings, clock) = (
            config.settings(listeners[0].socket.local_addr()?, listeners[0].scheme())?,
            Arc::new(SystemClock::default()),
        );
        let broker = Broker::open(Parts {
            database: database.clone(),
            settings,
            clock,
            channels,
            views,
            sources,
        })
        .await?;
        if let Database::Sqlite(folder) = &database {
            rgma.cache = Some(folder.join("rgma-cache"));
        }
        let (rgma, stop) = (
            Rgma::open(broker.clone(), rgma).await?,
            CancellationToken::new(),
        );
        let wsn = xsieve_wsn::Wsn::new(
            config.opened.get_or_init(|| broker.clone()).clone(),
            callbacks,
        );
        config.local_rgma.get_or_init(|| rgma.clone());
        stop_on_signal(stop.clone())?;
        #[cfg(unix)]
        reload_on_hangup(hangup, config, broker.clone());
        for listener in &listeners {
            say!(
                "xsieve is listening on {}://{}",
                listener.scheme(),
                listener.socket.local_addr()?
            );
        }
        let (registration, behind_proxy) = (config.registration, config.behind_proxy);
        Ok(Self {
            site: Site {
                broker,
                rgma,
                wsn,
                templates,
                registration,
                oidc,
                behind_proxy,
                stop,
            },
            listeners,
            database,
        })
    }

    /// Until a signal.
    pub async fn run(self) -> Result<()> {
        let Site {
            broker,
            rgma,
            wsn,
            stop,
            ..
        } = &self.site;
        let (broker, rgma, wsn, stop) = (broker.clone(), rgma.clone(), wsn.clone(), stop.clone());
        let run = async {
            broker
                .run(stop.clone())
                .await
                .inspect_err(|_| stop.cancel())
        };
        let (stopped, ..) = tokio::join!(
            run,
            self.site.serve(self.listeners),
            rgma.run(stop.clone()),
            wsn.run(stop.clone())
        );
        broker.close().await;
        Ok(stopped?)
    }
}

async fn greet(server: &Server, watches_host: bool) -> Result<()> {
    let broker = &server.site.broker;
    if let Database::Sqlite(folder) = &server.database {
        say!("Its data is in {}.", folder.display());
    }
    if watches_host {
        say!(
            "It is watching this machine's load, memory, disks and processes, in the view \"host\"."
        );
    }
    match broker.first_invitation().await? {
        Some(invitation) => say!(
            "\nNext, open this link to become its administrator and make a first subscription:\n\n    {}\n",
            invitation.url
        ),
        None => say!(
            "Sign in at {}/ or see `xsieve --help` for the command line.",
            broker.settings().public_url
        ),
    }
    Ok(())
}

fn stop_on_signal(stop: CancellationToken) -> Result<()> {
    #[cfg(unix)]
    {
        let (mut terminate, stop) = (
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?,
            stop.clone(),
        );
        tokio::spawn(async move { terminate.recv().await.inspect(|()| stop.cancel()) });
    }
    tokio::spawn(async move { tokio::signal::ctrl_c().await.inspect(|()| stop.cancel()) });
    Ok(())
}
