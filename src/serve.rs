//! `xsieve serve`: wires the configuration, channels and sources to the broker and the web.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, Database, Parts, SystemClock};
use xsieve_rgma::Rgma;
use xsieve_web::{Listener, Site, Tls};
use xsieve_wsn::Wsn;

use crate::config::{Assembly, Config};
use crate::{logging, signals};

const USUAL_ADDRESS: &str = "127.0.0.1:8480";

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
    server.greet(&config).await?;
    if let Some(user) = &args.reset_password {
        print_reset_link(&server.site.broker, user).await?;
    }
    server.run().await
}

pub fn check(file: &Path) -> Result<()> {
    let config = Config::load(Some(file))?;
    let Assembly { views, sources, .. } = config.assemble()?;
    let built_in = if config.watches_host() {
        ", with the built-in \"host\""
    } else {
        ""
    };
    say!(
        "{} is valid: {} views and {} sources{built_in}.",
        file.display(),
        views.len(),
        sources.len()
    );
    Ok(())
}

impl Server {
    pub async fn open(config: &Config, data: Option<PathBuf>) -> Result<Self> {
        logging::start()?;
        // Opening can take long, and a signal that nobody listens for would end it.
        #[cfg(unix)]
        let hangup = signals::hangup::catch()?;
        raise_open_file_limit();
        refuse_huge_pages();

        let assembly = config.assemble()?;
        let database = config.database(data.as_deref())?;
        let listeners = listen(config, assembly.tls.clone()).await?;
        let site = open_site(config, assembly, &database, &listeners[0]).await?;

        signals::stop_on_signal(site.stop.clone())?;
        #[cfg(unix)]
        signals::hangup::reload_on(hangup, config, site.broker.clone());
        announce(&listeners)?;

        Ok(Self {
            site,
            listeners,
            database,
        })
    }

    /// Runs until a signal comes, or the broker fails.
    pub async fn run(self) -> Result<()> {
        let broker = self.site.broker.clone();
        let rgma = self.site.rgma.clone();
        let wsn = self.site.wsn.clone();
        let stop = self.site.stop.clone();

        let run_broker = async {
            let outcome = broker.background.run(stop.clone()).await;
            if outcome.is_err() {
                stop.cancel();
            }
            outcome
        };
        let (outcome, ..) = tokio::join!(
            run_broker,
            self.site.serve(self.listeners),
            rgma.run(stop.clone()),
            wsn.run(stop.clone())
        );

        broker.close().await;
        Ok(outcome?)
    }

    async fn greet(&self, config: &Config) -> Result<()> {
        if let Database::Sqlite(folder) = &self.database {
            say!("Its data is in {}.", folder.display());
        }
        if config.watches_host() {
            say!(
                "It is watching this machine's load, memory, disks and processes, in the view \
                 \"host\"."
            );
        }

        let broker = &self.site.broker;
        match broker.invitations.invite_first().await? {
            Some(invitation) => say!(
                "\nNext, open this link to become its administrator and make a first \
                 subscription:\n\n    {}\n",
                invitation.url
            ),
            None => say!(
                "Sign in at {}/ or see `xsieve --help` for the command line.",
                broker.node.settings().public_url
            ),
        }
        Ok(())
    }
}

/// Every receiver that hangs holds a socket, and the usual soft limit is 1024.
fn raise_open_file_limit() {
    let _ = rlimit::increase_nofile_limit(1 << 16);
}

/// The allocator asks for them, which suits `match`. A broker's memory comes and goes, and clearing
/// 2 MB at each first touch made a storm take a third longer.
fn refuse_huge_pages() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}

/// The main listener comes first. It speaks TLS unless TLS has an address of its own.
async fn listen(config: &Config, tls: Option<Arc<Tls>>) -> Result<Vec<Listener>> {
    let main_address = config.listen.as_deref().unwrap_or(USUAL_ADDRESS);
    let Some(tls_address) = config.tls_address() else {
        let only = bind(main_address, tls).await?;
        return Ok(vec![only]);
    };
    let main = bind(main_address, None).await?;
    let secure = bind(tls_address, tls).await?;
    Ok(vec![main, secure])
}

async fn bind(address: &str, tls: Option<Arc<Tls>>) -> Result<Listener> {
    let socket = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
    Ok(Listener { socket, tls })
}

/// Opens the broker, and then the protocols that stand on it.
async fn open_site(
    config: &Config,
    assembly: Assembly,
    database: &Database,
    main_listener: &Listener,
) -> Result<Site> {
    let address = main_listener.socket.local_addr()?;
    let parts = Parts {
        database: database.clone(),
        settings: config.settings(address, main_listener.scheme())?,
        clock: Arc::new(SystemClock::default()),
        channels: assembly.channels,
        views: assembly.views,
        sources: assembly.sources,
    };
    let broker = Broker::open(parts).await?;
    let rgma = open_rgma(&broker, assembly.rgma, database).await?;
    let wsn = Wsn::new(broker.clone(), assembly.callbacks);

    // The SOAP channel and the R-GMA sources were made before there was anything to give them.
    config.opened.get_or_init(|| broker.clone());
    config.local_rgma.get_or_init(|| rgma.clone());

    Ok(Site {
        broker,
        rgma,
        wsn,
        templates: assembly.templates,
        registration: config.registration,
        oidc: assembly.oidc,
        behind_proxy: config.behind_proxy,
        stop: CancellationToken::new(),
    })
}

async fn open_rgma(
    broker: &Broker,
    mut settings: xsieve_rgma::Settings,
    database: &Database,
) -> Result<Rgma> {
    if let Database::Sqlite(folder) = database {
        settings.cache = Some(folder.join("rgma-cache"));
    }
    Ok(Rgma::open(broker.clone(), settings).await?)
}

fn announce(listeners: &[Listener]) -> Result<()> {
    for listener in listeners {
        let address = listener.socket.local_addr()?;
        say!("xsieve is listening on {}://{address}", listener.scheme());
    }
    Ok(())
}

async fn print_reset_link(broker: &Broker, user: &str) -> Result<()> {
    let link = broker.invitations.reset_link_for(user).await?;
    say!(
        "\nTo choose a new password for {user}, open within the hour:\n\n    {}",
        link.url
    );
    Ok(())
}
