//! `[nats]`, with its exports and imports.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;
use toml::Spanned;
use xsieve_broker::{PolledSource, Source, Span, ViewSpec};
use xsieve_federation::{
    Address, Boundary, Export, Import, Login, Nats, NatsChannel, NatsSettings, PublicKey,
    SigningKey,
};
use xsieve_notifiers::{Channel, Tls};

use super::Config;
use super::secret::Secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NatsSection {
    url: String,
    #[serde(default)]
    tls: Tls,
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
    let (kind, view, scope, settings) = (kind.into(), view.into(), scope.into(), String::new());
    // A link notices a dead server by itself; the time-out only has to leave room for a large
    // publication.
    PolledSource {
        name,
        kind,
        view,
        scope,
        every: Span::seconds(2),
        timeout: Span::minutes(10),
        settings,
        source,
    }
}

impl NatsSection {
    fn connection(&self, config: &Config) -> Result<Arc<Nats>> {
        let folder = &config.folder;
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
        ensure!(
            self.certificate.is_some() == self.key.is_some(),
            "nats needs both certificate and key, or neither"
        );
        let readable = |path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| folder.join(path))
                .map(|path| crate::text_file::read(&path).map(|_| path))
                .transpose()
        };
        let keep = self.keep.unwrap_or(Span::days(7));
        ensure!(keep >= Span::seconds(1), "keep must be at least 1s");
        let settings = NatsSettings {
            url: self.url.clone(),
            tls: self.tls,
            ca: readable(&self.ca)?,
            identity: readable(&self.certificate)?.zip(readable(&self.key)?),
            login,
            domain: self.domain.clone(),
            replicas: self.replicas.map_or(1, |count| count.get().into()),
            keep,
        };
        Nats::new(settings).map(Arc::new).map_err(Error::msg)
    }

    fn site(&self) -> Result<&str> {
        self.site
            .as_deref()
            .context("[nats] needs site, the name by which others know this one")
    }

    fn export(
        &self,
        own: &ExportSection,
        nats: &Arc<Nats>,
        config: &Config,
    ) -> Result<PolledSource> {
        let name = own.name.as_ref().unwrap_or(&own.view);
        let address = Address::new(self.site()?, name).map_err(Error::msg)?;
        let seed = self
            .signing_key
            .as_ref()
            .context("[nats] needs signing_key; `xsieve site-key` makes one")?;
        let key = SigningKey::new(&seed.reveal(&config.folder)?).map_err(Error::msg)?;
        let boundary = Boundary::new(own.filter.as_deref(), &own.withhold, &own.namespaces)
            .map_err(Error::msg)?;
        let name = format!("export.{name}");
        let export = Arc::new(Export::new(
            name.clone(),
            nats.clone(),
            address,
            key,
            boundary,
        ));
        Ok(link(
            name,
            "export",
            &own.view,
            own.scopes.as_deref().unwrap_or("*"),
            export,
        ))
    }

    fn import(
        &self,
        own: &ImportSection,
        nats: &Arc<Nats>,
        views: &[(String, ViewSpec)],
    ) -> Result<PolledSource> {
        let ImportSection {
            view,
            site,
            name,
            domain,
            public_keys,
        } = own;
        ensure!(
            views.iter().any(|own| own.0 == *view),
            "view names {view:?}, which no [[view]] defines"
        );
        ensure!(site != self.site()?, "site is this site's own name");
        ensure!(
            !public_keys.is_empty(),
            "public_keys must hold that site's key"
        );
        let name = name.as_ref().unwrap_or(view);
        let keys = public_keys
            .iter()
            .map(|key| PublicKey::new(key))
            .collect::<Result<_, _>>()
            .map_err(Error::msg)?;
        let from = Address::new(site, name).map_err(Error::msg)?;
        let import = Arc::new(Import::new(
            nats.clone(),
            self.site()?.into(),
            from,
            domain.clone(),
            keys,
        ));
        Ok(link(
            format!("import.{site}.{name}"),
            "import",
            view,
            site,
            import,
        ))
    }
}

impl Config {
    pub(super) fn nats(&self) -> Result<Arc<Nats>> {
        let section = self.nats.as_ref().context("it needs a [nats] section")?;
        match self.connection.get() {
            Some(nats) => Ok(nats.clone()),
            None => section
                .connection(self)
                .map(|nats| self.connection.get_or_init(|| nats).clone()),
        }
    }

    pub(super) fn nats_channel(&self) -> Result<Option<Arc<dyn Channel>>> {
        let Some(section) = &self.nats else {
            return Ok(None);
        };
        let nats = self.nats()?;
        let channel = section
            .reports
            .clone()
            .map(|prefix| NatsChannel::new(nats, prefix))
            .transpose();
        Ok(channel.map_err(Error::msg)?.map(|own| Arc::new(own) as _))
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
        let exports = section
            .export
            .iter()
            .map(|own| (own.span().start, section.export(own.get_ref(), &nats, self)));
        let imports = section.import.iter().map(|own| {
            (
                own.span().start,
                section.import(own.get_ref(), &nats, views),
            )
        });
        for (at, link) in exports.chain(imports) {
            let link = link.map_err(|error| self.fault_at(at, crate::console::describe(&error)))?;
            if sources.iter().any(|other| other.name == link.name) {
                let advice = if link.kind == "export" {
                    "give each a name"
                } else {
                    "import it once"
                };
                return Err(self.fault_at(
                    at,
                    format!("two links are called {:?}; {advice}", link.name),
                ));
            }
            sources.push(link);
        }
        Ok(())
    }
}
