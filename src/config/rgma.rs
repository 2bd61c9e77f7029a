//! `[rgma]`, with its peers and on-demand producers.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_rgma::{OnDemand, Peer, PeerSettings, Settings};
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
    #[serde(flatten)]
    source: SourceSection,
}

impl Config {
    pub fn rgma(&self, tls: Option<Arc<Tls>>) -> Result<Settings> {
        let (section, usual) = (&self.rgma, Settings::default());
        let peer = |PeerSection {
                        url,
                        token,
                        ca,
                        readers,
                    }: &PeerSection| {
            let (token, tls) = (
                token.reveal(&self.folder)?,
                client_tls(&self.folder, [ca, &None, &None])?,
            );
            Peer::new(PeerSettings {
                url: url.clone(),
                token,
                tls,
                readers: readers.clone(),
            })
            .map_err(Error::msg)
        };
        let on_demand = |(own, number): (&OnDemandSection, usize)| {
            let is_fit = own.source.view.is_empty() && own.source.kind.is_fetched();
            ensure!(
                is_fit,
                "it has a table instead of a view, and its kind is file, http, tcp, command or ldap"
            );
            let mut source = own.source.build(self)?;
            if source.name.is_empty() {
                source.name = format!("{} {number}", source.kind);
            }
            let mut producer = OnDemand::new(
                &own.table,
                own.predicate.as_deref(),
                own.split.as_deref(),
                source,
            )?;
            if let Kind::Tcp { address } = &own.source.kind {
                producer.address = Some(address.clone());
            }
            Ok(producer)
        };
        Ok(Settings {
            timeout: section.timeout.unwrap_or(usual.timeout),
            max_rows: section.max_rows.unwrap_or(usual.max_rows),
            termination_interval: section
                .termination_interval
                .unwrap_or(usual.termination_interval),
            peers: section
                .peer
                .iter()
                .map(peer)
                .collect::<Result<_>>()
                .map_err(|error| self.fault_in("rgma.peer", error))?,
            on_demand: section
                .on_demand
                .iter()
                .zip(1..)
                .map(on_demand)
                .collect::<Result<_>>()
                .map_err(|error| self.fault_in("rgma.on_demand", error))?,
            user_of_subject: Box::new(move |subject| tls.as_ref()?.user_of(subject)),
            ..usual
        })
    }
}
