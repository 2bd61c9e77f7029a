//! The settings of the sources that talk to a server, or are one.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ipnet::IpNet;
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_federation::NatsSource;
use xsieve_filter::XPath;
use xsieve_formats::ReadOptions;
use xsieve_rgma::{ConsumerSource, QueryType, Remote};
use xsieve_sources::{
    ChangeCapture, HttpClients, HttpSettings, Input, Ldap, Listen, NextPage, Protocol, Select,
    WatchedDatabase,
};

use crate::config::Config;
use crate::config::networks::read_networks;
use crate::config::place::invalid_key;
use crate::config::secret::Secret;
use crate::config::tls::client_tls;

const USUAL_LDAP_PAGE: i32 = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LdapSection {
    url: String,
    base: String,
    filter: Option<String>,
    #[serde(default)]
    attributes: Vec<String>,
    username: Option<String>,
    password: Option<Secret>,
    #[serde(default)]
    starttls: bool,
    page_size: Option<NonZeroU16>,
}

impl LdapSection {
    pub(super) fn build(&self, folder: &Path) -> Result<Ldap> {
        ensure!(
            self.username.is_some() == self.password.is_some(),
            "it needs both username and password, or neither"
        );
        let password = Secret::reveal_if_given(self.password.as_ref(), folder)?;
        let ldap = Ldap {
            url: self.url.clone(),
            starttls: self.starttls,
            login: self.username.clone().zip(password),
            base: self.base.clone(),
            filter: self.filter.clone().unwrap_or("(objectClass=*)".into()),
            attributes: self.attributes.clone(),
            page_size: self
                .page_size
                .map_or(USUAL_LDAP_PAGE, |size| size.get().into()),
        };
        ldap.check()?;
        Ok(ldap)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSection {
    url: Secret,
    username: Option<String>,
    password: Option<Secret>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    /// This XPath gives the address of the next page. It is empty if only the first is wanted.
    next: Option<String>,
}

impl HttpSection {
    pub(super) fn settings(&self, folder: &Path, input: Input) -> Result<HttpSettings> {
        let password = Secret::reveal_if_given(self.password.as_ref(), folder)?;
        let mut headers = Vec::new();
        for (name, value) in &self.headers {
            headers.push((name.clone(), value.reveal(folder)?));
        }
        let tls = client_tls(folder, [&self.ca, &self.certificate, &self.key])?;
        Ok(HttpSettings {
            url: self.url.reveal(folder)?,
            login: self.username.clone().map(|username| (username, password)),
            headers,
            clients: HttpClients::new(&tls)?,
            next: self.next_page()?,
            input,
        })
    }

    fn next_page(&self) -> Result<NextPage> {
        match self.next.as_deref().map(str::trim) {
            None => Ok(NextPage::Usual),
            Some("") => Ok(NextPage::Nowhere),
            Some(text) => match XPath::new(text) {
                Ok(xpath) => Ok(NextPage::At(xpath.into())),
                Err(error) => Err(invalid_key("next", format!("next: {error}"))),
            },
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListenSection {
    address: String,
    #[serde(default)]
    protocol: Protocol,
    /// Without it, only this machine may send.
    allow_networks: Option<Vec<String>>,
}

impl ListenSection {
    pub(super) fn build(&self, reading: ReadOptions) -> Result<Listen> {
        let Ok(address) = self.address.parse() else {
            let message = "address must be an IP address and a port, such as 0.0.0.0:5514";
            return Err(invalid_key("address", message));
        };
        Ok(Listen::new(
            address,
            self.protocol,
            &self.networks()?,
            reading,
        )?)
    }

    fn networks(&self) -> Result<Vec<IpNet>> {
        let Some(listed) = &self.allow_networks else {
            let all_of_loopback = IpNet::new(Ipv4Addr::LOCALHOST.into(), 8)?;
            return Ok(vec![
                all_of_loopback,
                IpAddr::from(Ipv6Addr::LOCALHOST).into(),
            ]);
        };
        read_networks(listed)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NatsSection {
    subject: String,
    consumer: Option<String>,
    domain: Option<String>,
}

impl NatsSection {
    pub(super) fn build(
        &self,
        config: &Config,
        usual_consumer: String,
        input: Input,
    ) -> Result<NatsSource> {
        let nats = config.nats()?;
        let consumer = self.consumer.clone().unwrap_or(usual_consumer);
        let source = NatsSource::new(
            nats,
            self.subject.clone(),
            consumer,
            self.domain.clone(),
            input,
        )?;
        Ok(source)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangesSection {
    database: Secret,
    tables: Vec<String>,
    log: Option<String>,
    #[serde(default)]
    install: bool,
}

impl ChangesSection {
    pub(super) fn build(&self, folder: &Path, usual_log: String) -> Result<ChangeCapture> {
        let database = watched_database(&self.database, folder)?;
        let log = self.log.clone().unwrap_or(usual_log);
        Ok(ChangeCapture::new(
            database,
            self.tables.clone(),
            log,
            self.install,
        )?)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SqlSection {
    database: Secret,
    select: String,
    timezone: Option<String>,
}

impl SqlSection {
    pub(super) fn build(&self, folder: &Path, timeout: Span) -> Result<Select> {
        let database = watched_database(&self.database, folder)?;
        let source = Select::new(
            database,
            self.select.clone(),
            self.timezone.clone(),
            timeout.into(),
        )?;
        Ok(source)
    }
}

fn watched_database(url: &Secret, folder: &Path) -> Result<WatchedDatabase> {
    let url = url.reveal(folder)?;
    Ok(WatchedDatabase::new(&url, folder)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RgmaSection {
    select: String,
    #[serde(default)]
    query: QueryType,
    since: Option<Span>,
    #[serde(default)]
    group_by: Vec<String>,
    /// Without it, the query is asked of this broker.
    url: Option<String>,
    token: Option<Secret>,
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl RgmaSection {
    pub(super) fn is_continuous(&self) -> bool {
        matches!(self.query, QueryType::Continuous)
    }

    pub(super) fn build(&self, config: &Config) -> Result<ConsumerSource> {
        let folder = &config.folder;
        let token = Secret::reveal_if_given(self.token.as_ref(), folder)?;
        let tls = client_tls(folder, [&self.ca, &self.certificate, &self.key])?;
        let server = match &self.url {
            Some(url) => Ok(Remote::new(url, token, &tls)?),
            None => Err(config.local_rgma.clone()),
        };
        let source = ConsumerSource::new(
            &self.select,
            self.query,
            self.since,
            self.group_by.clone(),
            server,
        )?;
        Ok(source)
    }
}
