//! `[rgma]`, with its peers and on-demand producers.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use xsieve_broker::{Span, ViewSpec};
use xsieve_rgma::{OnDemand, Peer, PeerSettings, Settings, Subjects};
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
#[serde(transparent)]
struct OnDemandSection {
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
        let tables = &self.source.tables;
        let Some(table) = &tables.table else {
            bail!("it needs table, a CREATE TABLE statement");
        };
        ensure!(
            !tables.is_for_stored_rows(),
            "object_classes, refuse, readers and the keep settings are for a [[source]] with a table"
        );
        let mut source = self.source.build(config, &ViewSpec::default(), None)?;
        ensure!(
            source.schedule.is_none(),
            "it is fetched when it is asked, and so has no schedule"
        );
        if !self.source.has_name() {
            source.name = format!("{} {number}", source.kind);
        }

        let predicate = tables.predicate.as_deref();
        let mut producer = OnDemand::new(table, predicate, tables.records()?, source)?;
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
