//! The configuration file.

mod channels;
mod secret;
mod sources;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use channels::{CallbackSection, SmtpSection, XmppSection};
use secret::Secret;
use serde::Deserialize;
use sources::{Kind, SourceSection};
use xsieve_broker::{Database, DeliverySettings, Limits, PolledSource, Retention, Settings, ViewSpec};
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
    smtp: Option<SmtpSection>,
    xmpp: Option<XmppSection>,
    callbacks: CallbackSection,
    delivery: DeliverySettings,
    retention: Retention,
    limits: Limits,
    view: Vec<ViewSection>,
    source: Vec<SourceSection>,
    /// Where the file is; its paths start here.
    #[serde(skip)]
    folder: PathBuf,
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

#[derive(Deserialize)]
#[serde(try_from = "xsieve_broker::Patch")]
struct ViewSection(String, ViewSpec);

impl TryFrom<xsieve_broker::Patch> for ViewSection {
    type Error = String;

    fn try_from(mut fields: xsieve_broker::Patch) -> Result<Self, String> {
        let name =
            fields.remove("name").and_then(|name| name.as_str().map(String::from)).ok_or("a view needs a name")?;
        let spec = xsieve_broker::from_json(fields.into()).map_err(|error| format!("the view {name:?}: {error}"))?;
        Ok(Self(name, spec))
    }
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let mut config = path.map(Self::read).transpose()?.unwrap_or_default();
        let has_own_host =
            config.view.iter().any(|view| view.0 == "host") || config.source.iter().any(|source| source.view == "host");
        // In a cluster, "this machine" would be whichever node polled last.
        if config.watch_host.unwrap_or(config.database.is_none()) && !has_own_host {
            config.source.push(SourceSection::this_machine());
        }
        Ok(config)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = crate::text_file::read(path)?;
        // The parser's own message quotes the line, which may hold a password.
        let config: Self = toml::from_str(&text).map_err(|error| {
            let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
            let (line, column) =
                (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count() + 1);
            anyhow!("{}: line {line}, column {column}: {}", path.display(), error.message())
        })?;
        Ok(Self { folder: path.parent().unwrap_or(path).into(), ..config })
    }

    pub fn database(&self, data: Option<&Path>) -> Result<Database> {
        let Some(url) = self.database.as_ref().map(|url| url.reveal(&self.folder)).transpose()? else {
            let configured = self.data.as_ref().map(|data| self.folder.join(data));
            return Ok(Database::Sqlite(data.map(Path::to_owned).or(configured).unwrap_or("xsieve-data".into())));
        };
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "database must be a postgres:// URL; leave it out for SQLite"
        );
        Ok(Database::Postgres(url))
    }

    pub fn templates(&self) -> Option<PathBuf> {
        self.templates.as_ref().map(|templates| self.folder.join(templates))
    }

    pub fn settings(&self, address: SocketAddr) -> Result<Settings> {
        let own = if address.ip().is_unspecified() {
            format!("http://localhost:{}", address.port())
        } else {
            format!("http://{address}")
        };
        let url = url::Url::parse(self.public_url.as_ref().unwrap_or(&own)).ok();
        let url = url.filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none()
        });
        Ok(Settings {
            public_url: url
                .context("public_url must be a URL such as https://alerts.example.org")?
                .as_str()
                .trim_end_matches('/')
                .into(),
            admin_token: std::env::var("XSIEVE_ADMIN_TOKEN").ok().filter(|token| !token.is_empty()),
            delivery: self.delivery.clone(),
            retention: self.retention.clone(),
            limits: self.limits.clone(),
        })
    }

    pub fn oidc(&self) -> Result<Option<OidcSettings>> {
        let Some(OidcSection { issuer, client_id, client_secret, name, auto_register }) = &self.oidc else {
            return Ok(None);
        };
        Ok(Some(OidcSettings {
            issuer: issuer.clone(),
            client_id: client_id.clone(),
            client_secret: client_secret.as_ref().map(|secret| secret.reveal(&self.folder)).transpose()?,
            name: name.clone().unwrap_or("single sign-on".into()),
            auto_register: *auto_register,
        }))
    }

    /// A `host` source brings its own view, unless the file defines one.
    pub fn views(&self) -> Result<Vec<(String, ViewSpec)>> {
        let mut views: Vec<(String, ViewSpec)> = Vec::new();
        for ViewSection(name, spec) in &self.view {
            ensure!(views.iter().all(|view| view.0 != *name), "the view {name:?} is defined twice");
            views.push((name.clone(), spec.clone()));
        }
        for source in &self.source {
            if views.iter().all(|view| view.0 != source.view) {
                ensure!(
                    matches!(source.kind, Kind::Host {}),
                    "a source feeds the view {:?}, which no [[view]] defines",
                    source.view
                );
                views.push((source.view.clone(), xsieve_sources::Host::view()));
            }
        }
        Ok(views)
    }

    pub fn sources(&self) -> Result<Vec<PolledSource>> {
        let build = |(number, source): (usize, &SourceSection)| {
            let is_replaced = |other: &SourceSection| {
                other.target() == source.target()
                    && self.view.iter().any(|view| view.0 == source.view && view.1.mode == Default::default())
            };
            let earlier = &self.source[..number];
            ensure!(
                !earlier.iter().any(is_replaced),
                "two sources would replace each other's snapshots of {:?}; give each a scope",
                source.view
            );
            ensure!(
                earlier.iter().all(|other| other.name() != source.name()),
                "two sources are called {:?}; give each a name",
                source.name()
            );
            source
                .build(&self.folder, self.limits.publication_bytes)
                .with_context(|| format!("the source {:?}", source.name()))
        };
        self.source.iter().enumerate().map(build).collect()
    }
}
