//! The configuration file.

mod accounts;
mod actions;
mod channels;
mod nats;
mod networks;
mod place;
mod rgma;
mod secret;
mod sources;
mod stand_ins;
mod tls;
mod views;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use channels::{CallbackSection, SmtpSection, XmppSection};
use place::invalid_key;
pub use secret::Secret;
use serde::Deserialize;
use sources::{Kind, SourceSection};
use toml::Spanned;
use url::Url;
use xsieve_broker::{
    Database, DeliverySettings, Limits, PolledSource, Retention, Settings, SignUp, ViewSpec,
};
use xsieve_templates::Templates;
use xsieve_web::{OidcSettings, Registration};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: Option<String>,
    data: Option<PathBuf>,
    public_url: Option<String>,
    database: Option<Secret>,
    templates: Option<PathBuf>,
    watch_host: Option<bool>,
    pub registration: Registration,
    pub behind_proxy: bool,
    accounts: SignUp,
    ldap: Option<accounts::LdapSection>,
    oidc: Option<accounts::OidcSection>,
    tls: Option<tls::TlsSection>,
    rgma: rgma::RgmaSection,
    nats: Option<nats::NatsSection>,
    smtp: Option<SmtpSection>,
    xmpp: Option<XmppSection>,
    callbacks: CallbackSection,
    delivery: DeliverySettings,
    retention: Retention,
    limits: Limits,
    action: Vec<Spanned<actions::ActionSection>>,
    view: Vec<Spanned<views::ViewSection>>,
    source: Vec<Spanned<SourceSection>>,
    #[serde(skip)]
    connection: std::sync::OnceLock<Arc<xsieve_federation::Nats>>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    path: PathBuf,
    /// Where the file is; its paths start here.
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    pub admin_token: Option<String>,
    /// This and `opened` are filled once the broker is open.
    #[serde(skip)]
    pub local_rgma: xsieve_rgma::Local,
    #[serde(skip)]
    pub opened: xsieve_wsn::Opened,
}

/// What the configuration describes, made but not yet connected to anything.
pub struct Assembly {
    pub templates: Arc<Templates>,
    pub channels: Vec<Arc<dyn xsieve_notifiers::Channel>>,
    pub callbacks: xsieve_notifiers::Callbacks,
    pub views: Vec<(String, ViewSpec)>,
    pub sources: Vec<PolledSource>,
    pub oidc: Option<OidcSettings>,
    pub tls: Option<Arc<xsieve_web::Tls>>,
    pub rgma: xsieve_rgma::Settings,
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let mut config = match path {
            Some(path) => Self::parse(&crate::text_file::read(path)?, path)?,
            None => Self::parse("", Path::new(""))?,
        };

        // In a cluster, "this machine" would be whichever node polled last.
        let wants_host = config.watch_host.unwrap_or(config.database.is_none());
        if wants_host && !config.uses_the_name_host() {
            let section = Spanned::new(0..0, SourceSection::this_machine());
            config.source.push(section);
        }
        Ok(config)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let (mut config, toml_error) = match toml::from_str::<Self>(text) {
            Ok(config) => (config, None),
            Err(error) => (Self::default(), Some(error)),
        };
        config.text = text.to_owned();
        config.path = path.to_owned();
        config.folder = path.parent().unwrap_or(path).to_owned();
        if let Some(error) = toml_error {
            return Err(config.toml_fault(&error));
        }

        let admin_token = std::env::var("XSIEVE_ADMIN_TOKEN").ok();
        config.admin_token = admin_token.filter(|token| !token.is_empty());
        Ok(config)
    }

    pub fn file(&self) -> Option<&Path> {
        if self.path.as_os_str().is_empty() {
            return None;
        }
        Some(&self.path)
    }

    fn source_sections(&self) -> impl Iterator<Item = &SourceSection> {
        self.source.iter().map(Spanned::get_ref)
    }

    fn uses_the_name_host(&self) -> bool {
        let mut views = self.view.iter().map(Spanned::get_ref);
        views.any(|view| view.name() == Some("host"))
            || self.source_sections().any(|source| source.view == "host")
    }

    pub fn watches_host(&self) -> bool {
        self.source_sections()
            .any(|source| matches!(source.kind, Kind::Host {}) && source.view == "host")
    }

    /// Gives the sources of the kind `changes`, by name.
    pub fn captures(&self) -> Result<Vec<(String, xsieve_sources::ChangeCapture)>> {
        let mut captures = Vec::new();
        for section in self.source_sections() {
            if let Some(changes) = section.capture(&self.folder)? {
                captures.push((section.name(), changes));
            }
        }
        Ok(captures)
    }

    /// Makes all that can be made without connecting to anything, so that `check` finds what
    /// `serve` would.
    pub fn assemble(&self) -> Result<Assembly> {
        let within = |section| move |error| self.fault_in(section, error);
        let templates = self.templates().map_err(within("templates"))?;

        // These two depend on the command line and the socket, so here they are only checked.
        let any_address = SocketAddr::from(([127, 0, 0, 1], 80));
        self.database(None).map_err(within("database"))?;
        self.public_url(any_address, "http")
            .map_err(within("public_url"))?;

        self.sign_up().map_err(within("accounts"))?;
        self.directory().map_err(within("ldap"))?;
        let views = self.views()?;
        let tls = self.tls().map_err(within("tls"))?;
        let callbacks = self.callbacks().map_err(within("callbacks"))?;
        Ok(Assembly {
            channels: self.channels(&templates, &callbacks)?,
            sources: self.sources(&views)?,
            oidc: self.oidc().map_err(within("oidc"))?,
            rgma: self.rgma(tls.clone())?,
            templates,
            callbacks,
            views,
            tls,
        })
    }

    /// `data` is the folder that the command line gave.
    pub fn database(&self, data: Option<&Path>) -> Result<Database> {
        let Some(url) = &self.database else {
            let folder = match (data, &self.data) {
                (Some(given), _) => given.to_owned(),
                (None, Some(configured)) => self.folder.join(configured),
                (None, None) => "xsieve-data".into(),
            };
            return Ok(Database::Sqlite(folder));
        };

        let url = url.reveal(&self.folder)?;
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            let message = "database must be a postgres:// URL; leave it out for SQLite";
            return Err(invalid_key("database", message));
        }
        Ok(Database::Postgres(url))
    }

    fn templates(&self) -> Result<Arc<Templates>> {
        let folder = self.templates.as_ref().map(|path| self.folder.join(path));
        let templates = Templates::new(folder.as_deref())?;
        Ok(Arc::new(templates))
    }

    pub fn settings(&self, address: SocketAddr, scheme: &str) -> Result<Settings> {
        Ok(Settings {
            public_url: self.public_url(address, scheme)?,
            node_name: format!("{}:{}", xsieve_sources::Host::name(), address.port()),
            admin_token: self.admin_token.clone(),
            delivery: self.delivery.clone(),
            retention: self.retention.clone(),
            limits: self.limits.clone(),
            sign_up: self.sign_up()?,
            directory: self.directory()?,
        })
    }

    /// Without the setting, it is the address on which the broker listens.
    fn public_url(&self, address: SocketAddr, scheme: &str) -> Result<String> {
        let text = match &self.public_url {
            Some(text) => text.clone(),
            None if address.ip().is_unspecified() => {
                format!("{scheme}://localhost:{}", address.port())
            }
            None => format!("{scheme}://{address}"),
        };
        let Some(url) = Url::parse(&text).ok().filter(is_base_for_links) else {
            let message = "public_url must be a URL such as https://alerts.example.org";
            return Err(invalid_key("public_url", message));
        };
        Ok(url.as_str().trim_end_matches('/').into())
    }
}

fn is_base_for_links(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none()
}
