//! `[rgma]`, with its peers and on-demand producers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use xsieve_broker::{Span, ViewSpec};
use xsieve_rgma::{OnDemand, Peer, PeerSettings, RecordReader, Settings, Subjects};
use xsieve_web::Tls;

use super::Config;
use super::secret::Secret;
use super::sources::{Kind, SourceSection};
use super::tls::client_tls;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RgmaSection {
    timeout: Option<Span>,
    max_rows: Option<usize>,
    termination_interval: Option<Span>,
    peer: Vec<PeerSection>,
    on_demand: Vec<OnDemandSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PeerSection {
    url: String,
    token: Secret,
    ca: Option<PathBuf>,
    readers: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct OnDemandSection {
    table: String,
    #[serde(rename = "where")]
    predicate: Option<String>,
    split: Option<String>,
    #[serde(default)]
    values: BTreeMap<String, String>,
    #[serde(flatten)]
    source: SourceSection,
}

impl PeerSection {
    fn peer(&self, config: &Config) -> Result<Peer> {
        let settings = PeerSettings {
            url: self.url.clone(),
            token: self.token.reveal(&config.folder)?,
            tls: client_tls(&config.folder, [&self.ca, &None, &None])?,
            readers: self.readers.clone(),
        };
        Ok(Peer::new(settings)?)
    }
}

impl OnDemandSection {
    /// `number` names the producer if it has no name.
    fn producer(&self, config: &Config, number: usize) -> Result<OnDemand> {
        ensure!(
            self.source.view.is_empty() && self.source.kind.is_fetched(),
            "it has a table instead of a view, and its kind is file, http, tcp, command or ldap"
        );
        ensure!(
            self.source.view_of_targets().is_none(),
            "it has no scopes, and so no targets"
        );
        let mut source = self.source.build(config, &ViewSpec::default())?;
        ensure!(
            source.schedule.is_none(),
            "it is fetched when it is asked, and so has no schedule"
        );
        if source.name.is_empty() {
            source.name = format!("{} {number}", source.kind);
        }

        let predicate = self.predicate.as_deref();
        let records = RecordReader::new(self.split.as_deref(), &self.values)?;
        let mut producer = OnDemand::new(&self.table, predicate, records, source)?;
        if let Kind::Tcp { address } = &self.source.kind {
            producer.address = Some(address.clone());
        }
        Ok(producer)
    }
}

impl Config {
    pub fn rgma(&self, tls: Option<Arc<Tls>>) -> Result<Settings> {
        let section = &self.rgma;

        let mut peers = Vec::new();
        for peer in &section.peer {
            let peer = peer.peer(self);
            peers.push(peer.map_err(|error| self.fault_in("rgma.peer", error))?);
        }

        let mut on_demand = Vec::new();
        for (number, producer) in (1..).zip(&section.on_demand) {
            let producer = producer.producer(self, number);
            on_demand.push(producer.map_err(|error| self.fault_in("rgma.on_demand", error))?);
        }

        let usual = Settings::default();
        Ok(Settings {
            timeout: section.timeout.unwrap_or(usual.timeout),
            max_rows: section.max_rows.unwrap_or(usual.max_rows),
            termination_interval: section
                .termination_interval
                .unwrap_or(usual.termination_interval),
            peers,
            on_demand,
            subjects: tls.map(|tls| tls as Arc<dyn Subjects>),
            ..usual
        })
    }
}
