//! Showing producers, this server's and its peers'.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_broker::{Caller, Paging, Result, Span, Time};

use super::listing::Listing;
use super::producers::read_producer_id;
use crate::access::{Asker, Grant, grants_of_rules};
use crate::model::{
    Producer, ProducerId, ProducerKind, QueryType, RegistryEntry, StoredTable, no_producer,
};
use crate::service::Rgma;
use crate::sql::plain_name;

const ACTIVE: &str = "active";

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProducerFilter {
    pub table: Option<String>,
    /// Leave out those of peers.
    #[serde(default)]
    pub local: bool,
}

/// An entry of the registry. A producer that was made through a servlet has one for each of its
/// tables.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ProducerInfo {
    pub id: String,
    pub name: Option<String>,
    pub kind: ProducerKind,
    pub owner: Option<String>,
    /// Null for this one.
    pub server: Option<String>,
    pub table: String,
    #[serde(rename = "where")]
    pub predicate: Option<String>,
    /// `active`, `silent` once `valid_to` has passed, or `closed`.
    pub state: String,
    /// Its last sign of life.
    pub valid_from: Time,
    pub valid_to: Option<Time>,
    /// Then it is deleted.
    pub keep_to: Option<Time>,
    /// The queries that it answers.
    pub answers: Vec<QueryType>,
    /// How many it has ever stored.
    pub rows: u64,
    pub keep_history: Span,
    pub keep_latest: Span,
    pub buffer: Option<u32>,
    pub ttl: Option<Span>,
    /// The rows that were gone before an archiver could read them.
    pub missed: u64,
    /// Why an archiver cannot read everything now.
    pub failure: Option<String>,
    /// A doubt about the last data of the source that it belongs to.
    #[serde(default)]
    pub warning: Option<String>,
    /// This and `readers` are shown only to those who can change them.
    pub visible_to: Option<Vec<String>>,
    pub readers: Option<Vec<Grant>>,
    pub can_change: bool,
}

impl ProducerInfo {
    pub(super) fn new(
        entry: &RegistryEntry,
        table: &StoredTable,
        asker: &Asker,
        now: Time,
    ) -> Self {
        let producer = &entry.producer;
        let progress = entry.progress();
        let mut answers = Vec::from(QueryType::ALL);
        answers.retain(|&query| producer.answers(query));

        let mut info = Self {
            id: producer.id.to_string(),
            name: producer.name.clone(),
            kind: producer.kind,
            owner: asker.name_of_user(producer.owner),
            server: producer
                .elsewhere
                .as_ref()
                .map(|address| address.url.clone()),
            table: table.name().into(),
            predicate: entry.declaration.predicate.clone(),
            state: state_of(producer, now).into(),
            valid_from: producer.alive_at,
            valid_to: producer.valid_to(),
            keep_to: entry.keep_to(),
            answers,
            rows: entry.head as u64,
            keep_history: entry.declaration.keep_history,
            keep_latest: entry.declaration.keep_latest,
            buffer: producer.buffer,
            ttl: producer.ttl,
            missed: progress.missed,
            failure: progress.failure,
            warning: producer
                .source
                .as_ref()
                .and_then(|source| source.warning.clone()),
            visible_to: None,
            readers: None,
            can_change: asker.controls(producer.owner) && producer.kind != ProducerKind::OnDemand,
        };
        if info.can_change {
            info.visible_to = asker.names_of(producer.visible_to.as_deref());
            info.readers = grants_of_rules(producer.readers.as_deref(), asker);
        }
        info
    }

    /// What this server's user may do on a peer is not for users here to do or see.
    fn at_peer(self, url: &str) -> Self {
        Self {
            server: self.server.or_else(|| Some(url.into())),
            visible_to: None,
            readers: None,
            can_change: false,
            ..self
        }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.state == ACTIVE
    }

    /// Gives the id that the producer has on its own server. A registered one is named `id URL`.
    pub(crate) fn connection_id(&self) -> &str {
        match &self.name {
            Some(name) if self.kind == ProducerKind::Registered => {
                name.split_once(' ').map_or(name.as_str(), |(id, _url)| id)
            }
            _ => &self.id,
        }
    }

    fn is_found_by(&self, paging: &Paging) -> bool {
        let texts = [
            Some(&self.table),
            self.name.as_ref(),
            self.predicate.as_ref(),
        ];
        texts.into_iter().flatten().any(|text| paging.finds(text))
    }

    fn sort_key(&self) -> String {
        let table = self.table.to_lowercase();
        let server = self.server.as_deref().unwrap_or_default();
        let name = self.name.as_deref().unwrap_or_default();
        format!("{table} {server} {name} {}", self.id)
    }
}

fn state_of(producer: &Producer, now: Time) -> &'static str {
    if producer.closed_at.is_some() {
        "closed"
    } else if producer.is_valid(now) {
        ACTIVE
    } else {
        "silent"
    }
}

impl Rgma {
    /// A producer that has several tables is shown with the first that it declared.
    pub async fn producer(&self, caller: &Caller, id: &str) -> Result<ProducerInfo> {
        let asker = self.asker(Some(caller)).await?;
        self.visible_producer(&asker, read_producer_id(id)?).await
    }

    pub(crate) async fn visible_producer(
        &self,
        asker: &Asker,
        id: ProducerId,
    ) -> Result<ProducerInfo> {
        let Some(table) = self.first_table_of(id).await? else {
            return Err(no_producer(id));
        };
        let entries = self.entries_of_table(&table).await?;
        let is_wanted =
            |entry: &&RegistryEntry| entry.producer.id == id && is_visible(entry, &table, asker);
        let entry = entries
            .iter()
            .find(is_wanted)
            .ok_or_else(|| no_producer(id))?;
        Ok(ProducerInfo::new(
            entry,
            &table,
            asker,
            self.broker.node.now(),
        ))
    }

    async fn first_table_of(&self, id: ProducerId) -> Result<Option<Arc<StoredTable>>> {
        if let Some(on_demand) = self.on_demand_producer(id) {
            return self.find_table(on_demand.table_name()).await;
        }
        match self.store.entries_of_producer(id).await?.first() {
            Some(entry) => self.table_by_id(entry.table).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn producers(
        &self,
        caller: &Caller,
        filter: &ProducerFilter,
        paging: &Paging,
    ) -> Result<Listing<ProducerInfo>> {
        let asker = self.asker(Some(caller)).await?;
        let all = self.all_producers(&asker, filter).await?;

        let mut producers = all.items;
        producers.retain(|producer| producer.is_found_by(paging));
        producers.sort_by_cached_key(ProducerInfo::sort_key);
        let page = paging.of(producers, ProducerInfo::sort_key)?;
        Ok(Listing::of_page(page, all.warnings))
    }

    pub(crate) async fn all_producers(
        &self,
        asker: &Asker,
        filter: &ProducerFilter,
    ) -> Result<Listing<ProducerInfo>> {
        let tables = match &filter.table {
            Some(name) => Vec::from_iter(self.find_table(name).await?),
            None => self.store.tables().await?,
        };
        let mut listing = if filter.local {
            Listing::empty()
        } else {
            let table = filter.table.as_deref().map(plain_name);
            self.list_at_peers(asker, "producers", table, ProducerInfo::at_peer)
                .await
        };

        for table in &tables {
            // The rules here cover the peers' producers of the table too.
            if !asker.knows(table) {
                listing
                    .items
                    .retain(|producer| !table.is_named(&producer.table));
            }
            for entry in self.entries_of_table(table).await? {
                if is_visible(&entry, table, asker) {
                    let info = ProducerInfo::new(&entry, table, asker, self.broker.node.now());
                    listing.items.push(info);
                }
            }
        }
        Ok(listing)
    }
}

fn is_visible(entry: &RegistryEntry, table: &StoredTable, asker: &Asker) -> bool {
    asker.controls(entry.producer.owner) || (asker.knows(table) && asker.sees(&entry.producer))
}
