//! `[nats]`, with its exports and imports.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use toml::Spanned;
use xsieve_broker::{PolledSource, Source, Span, ViewSpec};
use xsieve_federation::{
    Address, Boundary, Export, Import, Login, Nats, NatsChannel, NatsSettings, PublicKey,
    SigningKey,
};
use xsieve_notifiers::{Channel, TlsMode};

use super::Config;
use super::place::invalid_key;
use super::secret::Secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NatsSection {
    url: String,
    #[serde(default)]
    tls: TlsMode,
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    credentials: Option<Secret>,
    username: Option<String>,
    password: Option<Secret>,
    token: Option<Secret>,
    domain: Option<String>,
    replicas: Option<NonZeroU8>,
    keep: Option<Span>,
    site: Option<String>,
    signing_key: Option<Secret>,
    reports: Option<String>,
    #[serde(default)]
    export: Vec<Spanned<ExportSection>>,
    #[serde(default)]
    import: Vec<Spanned<ImportSection>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportSection {
    view: String,
    name: Option<String>,
    scopes: Option<String>,
    filter: Option<String>,
    #[serde(default)]
    withhold: Vec<String>,
    #[serde(default)]
    namespaces: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ImportSection {
    view: String,
    site: String,
    name: Option<String>,
    domain: Option<String>,
    public_keys: Vec<String>,
}

fn link(
    name: String,
    kind: &str,
    view: &str,
    scope: &str,
    source: Arc<dyn Source>,
) -> PolledSource {
    // A link notices a dead server by itself; the time-out only has to leave room for a large
    // publication.
    PolledSource {
        name,
        kind: kind.into(),
        view: view.into(),
        sink: None,
        scope: scope.into(),
        every: Span::seconds(2),
        schedule: None,
        phase: None,
        timeout: Span::minutes(10),
        settings: String::new(),
        source,
    }
}

/// The client reads the file itself, but only when it connects, which is too late for `check`.
fn readable(folder: &Path, path: Option<&Path>) -> Result<Option<PathBuf>> {
    let Some(path) = path else {
        return Ok(None);
    };
    let path = folder.join(path);
    crate::text_file::read(&path)?;
    Ok(Some(path))
}

impl NatsSection {
    fn login(&self, folder: &Path) -> Result<Login> {
        let login = match (
            &self.credentials,
            &self.username,
            &self.password,
            &self.token,
        ) {
            (None, None, None, None) => Login::None,
            (Some(credentials), None, None, None) => {
                Login::Credentials(credentials.reveal(folder)?)
            }
            (None, Some(user), Some(password), None) => {
                Login::Password(user.clone(), password.reveal(folder)?)
            }
            (None, None, None, Some(token)) => Login::Token(token.reveal(folder)?),
            _ => bail!("nats takes one of: credentials; username and password; token"),
        };
        Ok(login)
    }

    fn connection(&self, folder: &Path) -> Result<Arc<Nats>> {
        let login = self.login(folder)?;
        ensure!(
            self.certificate.is_some() == self.key.is_some(),
            "nats needs both certificate and key, or neither"
        );
        let keep = self.keep.unwrap_or(Span::days(7));
        if keep < Span::seconds(1) {
            return Err(invalid_key("keep", "keep must be at least 1s"));
        }

        let ca = readable(folder, self.ca.as_deref())?;
        let certificate = readable(folder, self.certificate.as_deref())?;
        let key = readable(folder, self.key.as_deref())?;
        let settings = NatsSettings {
            url: self.url.clone(),
            tls: self.tls,
            ca,
            identity: certificate.zip(key),
            login,
            domain: self.domain.clone(),
            replicas: self.replicas.map_or(1, |count| count.get().into()),
            keep,
        };
        let nats = Nats::new(settings)?;
        Ok(Arc::new(nats))
    }

    fn site(&self) -> Result<&str> {
        self.site
            .as_deref()
            .context("[nats] needs site, the name by which others know this one")
    }

    fn signing_key(&self, folder: &Path) -> Result<SigningKey> {
        let Some(seed) = &self.signing_key else {
            bail!("[nats] needs signing_key; `xsieve site-key` makes one");
        };
        Ok(SigningKey::new(&seed.reveal(folder)?)?)
    }

    fn export(
        &self,
        section: &ExportSection,
        nats: &Arc<Nats>,
        folder: &Path,
    ) -> Result<PolledSource> {
        let name = section.name.as_ref().unwrap_or(&section.view);
        let address = Address::new(self.site()?, name)?;
        let key = self.signing_key(folder)?;
        let filter = section.filter.as_deref();
        let boundary = Boundary::new(filter, &section.withhold, &section.namespaces)?;

        let name = format!("export.{name}");
        let export = Export::new(name.clone(), nats.clone(), address, key, boundary);
        let scopes = section.scopes.as_deref().unwrap_or("*");
        Ok(link(
            name,
            "export",
            &section.view,
            scopes,
            Arc::new(export),
        ))
    }

    fn import(
        &self,
        section: &ImportSection,
        nats: &Arc<Nats>,
        views: &[(String, ViewSpec)],
    ) -> Result<PolledSource> {
        let ImportSection { view, site, .. } = section;
        super::views::view_named(views, view)?;
        let own_site = self.site()?;
        if site == own_site {
            return Err(invalid_key("site", "site is this site's own name"));
        }
        let keys = section.keys()?;

        let name = section.name.as_ref().unwrap_or(view);
        let from = Address::new(site, name)?;
        let domain = section.domain.clone();
        let import = Import::new(nats.clone(), own_site.into(), from, domain, keys);

        let name = format!("import.{site}.{name}");
        Ok(link(name, "import", view, site, Arc::new(import)))
    }
}

impl ImportSection {
    fn keys(&self) -> Result<Vec<PublicKey>> {
        if self.public_keys.is_empty() {
            return Err(invalid_key(
                "public_keys",
                "public_keys must hold that site's key",
            ));
        }
        let keys = self.public_keys.iter().map(|key| PublicKey::new(key));
        Ok(keys.collect::<Result<_, _>>()?)
    }
}

impl Config {
    /// Links, sources and the channel share one connection.
    pub(super) fn nats(&self) -> Result<Arc<Nats>> {
        let section = self.nats.as_ref().context("it needs a [nats] section")?;
        if let Some(nats) = self.connection.get() {
            return Ok(nats.clone());
        }
        let nats = section.connection(&self.folder)?;
        Ok(self.connection.get_or_init(|| nats).clone())
    }

    pub(super) fn sends_reports_by_nats(&self) -> bool {
        self.nats
            .as_ref()
            .is_some_and(|section| section.reports.is_some())
    }

    pub(super) fn nats_channel(&self) -> Result<Option<Arc<dyn Channel>>> {
        let Some(section) = &self.nats else {
            return Ok(None);
        };
        let nats = self.nats()?;
        let Some(prefix) = &section.reports else {
            return Ok(None);
        };
        let channel = NatsChannel::new(nats, prefix.clone())?;
        Ok(Some(Arc::new(channel)))
    }

    /// Links are sources to the broker.
    pub(super) fn add_links(
        &self,
        views: &[(String, ViewSpec)],
        sources: &mut Vec<PolledSource>,
    ) -> Result<()> {
        let Some(section) = &self.nats else {
            return Ok(());
        };
        let nats = self.nats()?;

        for export in &section.export {
            let place = |error| self.fault_at(export.span().start, &error);
            let link = section
                .export(export.get_ref(), &nats, &self.folder)
                .map_err(place)?;
            add_link(sources, link, "give each a name").map_err(place)?;
        }
        for import in &section.import {
            let place = |error| self.fault_at(import.span().start, &error);
            let link = section
                .import(import.get_ref(), &nats, views)
                .map_err(place)?;
            add_link(sources, link, "import it once").map_err(place)?;
        }
        Ok(())
    }
}

/// `advice` says what to do if the link's name is taken.
fn add_link(sources: &mut Vec<PolledSource>, link: PolledSource, advice: &str) -> Result<()> {
    if sources.iter().any(|other| other.name == link.name) {
        return Err(anyhow!("two links are called {:?}; {advice}", link.name));
    }
    sources.push(link);
    Ok(())
}
