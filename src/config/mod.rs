//! The configuration file.

mod channels;
mod nats;
mod place;
mod rgma;
mod secret;
mod sources;
mod tls;
mod views;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use channels::{CallbackSection, SmtpSection, XmppSection};
use secret::Secret;
use serde::Deserialize;
use sources::{Kind, SourceSection};
use toml::Spanned;
use xsieve_broker::{
    Database, DeliverySettings, Limits, PolledSource, Retention, Settings, ViewSpec,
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
    oidc: Option<OidcSection>,
    pub tls: Option<tls::TlsSection>,
    rgma: rgma::RgmaSection,
    nats: Option<nats::NatsSection>,
    smtp: Option<SmtpSection>,
    xmpp: Option<XmppSection>,
    callbacks: CallbackSection,
    delivery: DeliverySettings,
    retention: Retention,
    limits: Limits,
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
    /// Filled once the service is open.
    #[serde(skip)]
    pub local_rgma: xsieve_rgma::Local,
    #[serde(skip)]
    pub opened: xsieve_wsn::Opened,
}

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OidcSection {
    issuer: String,
    client_id: String,
    client_secret: Option<Secret>,
    name: Option<String>,
    #[serde(default)]
    auto_register: bool,
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let text = path
            .map(crate::text_file::read)
            .transpose()?
            .unwrap_or_default();
        let mut config = Self::parse(&text, path.unwrap_or(Path::new("")))?;
        let has_own_host = config
            .view
            .iter()
            .any(|view| view.get_ref().name() == Some("host"))
            || config
                .source
                .iter()
                .any(|source| source.get_ref().view == "host");
        // In a cluster, "this machine" would be whichever node polled last.
        if config.watch_host.unwrap_or(config.database.is_none()) && !has_own_host {
            config
                .source
                .push(Spanned::new(0..0, SourceSection::this_machine()));
        }
        Ok(config)
    }

    pub fn file(&self) -> Option<&Path> {
        Some(self.path.as_path()).filter(|path| *path != "")
    }

    /// The sources of the kind `changes`, by name.
    pub fn captures(&self) -> Result<Vec<(String, xsieve_sources::Changes)>> {
        let sources = self.source.iter().map(Spanned::get_ref);
        sources
            .filter_map(|own| {
                own.capture(&self.folder)
                    .transpose()
                    .map(|made| Ok((own.name(), made?)))
            })
            .collect()
    }

    pub fn watches_host(&self) -> bool {
        self.source
            .iter()
            .map(Spanned::get_ref)
            .any(|source| matches!(source.kind, Kind::Host {}) && source.view == "host")
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let (text, folder, path) = (
            text.to_owned(),
            path.parent().unwrap_or(path).to_owned(),
            path.to_owned(),
        );
        let admin_token = std::env::var("XSIEVE_ADMIN_TOKEN")
            .ok()
            .filter(|token| !token.is_empty());
        match toml::from_str(&text) {
            Ok(config) => Ok(Self {
                text,
                path,
                folder,
                admin_token,
                ..config
            }),
            Err(error) => Err(Self {
                text,
                path,
                ..Self::default()
            }
            .fault_at(error.span().map_or(0, |span| span.start), error.message())),
        }
    }

    /// All that can be made without connecting to anything, so that `check` finds what `serve`
    /// would.
    pub fn assemble(&self) -> Result<Assembly> {
        let within = |section| move |error| self.fault_in(section, error);
        let templates = Arc::new(
            Templates::new(self.templates().as_deref())
                .map_err(Error::from)
                .map_err(within("templates"))?,
        );
        self.database(None).map_err(within("database"))?;
        self.settings(([127, 0, 0, 1], 80).into(), "http")
            .map_err(within("public_url"))?;
        let (views, tls) = (self.views()?, self.tls().map_err(within("tls"))?);
        let callbacks = self.callbacks()?;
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

    pub fn database(&self, data: Option<&Path>) -> Result<Database> {
        let Some(url) = self
            .database
            .as_ref()
            .map(|url| url.reveal(&self.folder))
            .transpose()?
        else {
            let configured = self.data.as_ref().map(|data| self.folder.join(data));
            return Ok(Database::Sqlite(
                data.map(Path::to_owned)
                    .or(configured)
                    .unwrap_or("xsieve-data".into()),
            ));
        };
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "database must be a postgres:// URL; leave it out for SQLite"
        );
        Ok(Database::Postgres(url))
    }

    pub fn templates(&self) -> Option<PathBuf> {
        self.templates
            .as_ref()
            .map(|templates| self.folder.join(templates))
    }

    pub fn settings(&self, address: SocketAddr, scheme: &str) -> Result<Settings> {
        let own = if address.ip().is_unspecified() {
            format!("{scheme}://localhost:{}", address.port())
        } else {
            format!("{scheme}://{address}")
        };
        let url = url::Url::parse(self.public_url.as_ref().unwrap_or(&own)).ok();
        let url = url.filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none()
        });
        Ok(Settings {
            public_url: url
                .context("public_url must be a URL such as https://alerts.example.org")?
                .as_str()
                .trim_end_matches('/')
                .into(),
            node_name: format!("{}:{}", xsieve_sources::Host::name(), address.port()),
            admin_token: self.admin_token.clone(),
            delivery: self.delivery.clone(),
            retention: self.retention.clone(),
            limits: self.limits.clone(),
        })
    }

    pub fn oidc(&self) -> Result<Option<OidcSettings>> {
        let Some(OidcSection {
            issuer,
            client_id,
            client_secret,
            name,
            auto_register,
        }) = &self.oidc
        else {
            return Ok(None);
        };
        Ok(Some(OidcSettings {
            issuer: issuer.clone(),
            client_id: client_id.clone(),
            client_secret: client_secret
                .as_ref()
                .map(|secret| secret.reveal(&self.folder))
                .transpose()?,
            name: name.clone().unwrap_or("single sign-on".into()),
            auto_register: *auto_register,
        }))
    }
}
