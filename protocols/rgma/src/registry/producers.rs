//! Producers, as the API has them: each publishes to one table.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_broker::{Caller, Error, Paging, Patch, Result, Span, Time, patched, require};
use xsieve_store::sql;

use super::entries::no_producer;
use super::{
    Declaration, Listing, Producer, ProducerKind, RegistryEntry, StoredTable, TableSpec, no_table,
};
use crate::Rgma;
use crate::access::{Asker, Grant, grants};
use crate::schema::Definition;
use crate::sql::{parse_create, plain_name};

const USUAL_BUFFER: u32 = 10_000;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProducerSpec {
    /// Making a producer with this name again reopens it, with its rows.
    pub name: Option<String>,
    #[serde(default)]
    pub kind: ProducerKind,
    /// A table's name, or its `CREATE TABLE` statement.
    pub table: String,
    /// The rows that it publishes, or that an archiver collects.
    #[serde(rename = "where")]
    pub predicate: Option<String>,
    /// How long a row stays in the history, from when it is stored: 7d, or 1h in a circular buffer.
    pub keep_history: Option<Span>,
    /// How long a row can be the latest, from its timestamp; by default as long.
    pub keep_latest: Option<Span>,
    /// The rows that a circular buffer holds: 10,000.
    pub buffer: Option<u32>,
    /// It is presumed gone if it is silent for longer: the termination interval, or for an archiver
    /// never.
    pub ttl: Option<Span>,
    /// Who may know of it and its rows, besides its owner and administrators; null for all users.
    pub visible_to: Option<Vec<String>>,
    /// Narrows the table's own `readers`, for this producer's rows.
    #[serde(default, deserialize_with = "grants")]
    pub readers: Option<Vec<Grant>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Changeable {
    buffer: Option<u32>,
    ttl: Option<Span>,
    visible_to: Option<Vec<String>>,
    #[serde(deserialize_with = "grants")]
    readers: Option<Vec<Grant>>,
}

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
    pub answers: Vec<crate::QueryType>,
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
    /// This and `readers` are shown only to those who can change them.
    pub visible_to: Option<Vec<String>>,
    pub readers: Option<Vec<Grant>>,
    pub can_change: bool,
}

impl RegistryEntry {
    fn info(&self, table: &StoredTable, asker: &Asker, now: Time) -> ProducerInfo {
        let (producer, progress) = (&self.producer, self.progress());
        let can_change = asker.controls(producer.owner) && producer.kind != ProducerKind::OnDemand;
        let state = match producer.closed_at {
            Some(_) => "closed",
            None if producer.is_valid(now) => "active",
            None => "silent",
        };
        ProducerInfo {
            id: producer.id.to_string(),
            name: producer.name.clone(),
            kind: producer.kind,
            owner: asker.name_of(producer.owner),
            server: producer.elsewhere.as_ref().map(|own| own.url.clone()),
            table: table.name().into(),
            predicate: self.declaration.predicate.clone(),
            state: state.into(),
            valid_from: producer.alive_at,
            valid_to: producer.valid_to(),
            keep_to: self.keep_to(),
            answers: crate::QueryType::ALL
                .into_iter()
                .filter(|query| producer.answers(*query))
                .collect(),
            rows: self.head as u64,
            keep_history: self.declaration.keep_history,
            keep_latest: self.declaration.keep_latest,
            buffer: producer.buffer,
            ttl: producer.ttl,
            missed: progress.missed,
            failure: progress.failure,
            visible_to: asker
                .names(producer.visible_to.as_deref())
                .filter(|_| can_change),
            readers: asker
                .grants(producer.readers.as_deref())
                .filter(|_| can_change),
            can_change,
        }
    }
}

impl ProducerInfo {
    /// Its id on its own server.
    pub(crate) fn connection_id(&self) -> &str {
        let registered = self
            .name
            .as_ref()
            .filter(|_| self.kind == ProducerKind::Registered);
        registered
            .and_then(|name| name.split(' ').next())
            .unwrap_or(&self.id)
    }
}

impl ProducerKind {
    pub(crate) fn usual_declaration(self, predicate: Option<String>) -> Declaration {
        let kept = if self == Self::Circular {
            Span::hours(1)
        } else {
            Span::days(7)
        };
        Declaration {
            predicate,
            keep_history: kept,
            keep_latest: kept,
            ..Declaration::default()
        }
    }
}

impl Changeable {
    fn apply(self, producer: Producer, asker: &Asker, tables: &[&Definition]) -> Result<Producer> {
        let is_circular = producer.kind == ProducerKind::Circular;
        require(
            is_circular || self.buffer.is_none(),
            "only a circular producer has a buffer",
        )?;
        require(self.buffer != Some(0), "buffer must be at least 1")?;
        let mut readers = None;
        for table in tables {
            readers = asker.rules(self.readers.as_deref(), table)?;
        }
        let (buffer, visible_to) = (
            self.buffer.or(is_circular.then_some(USUAL_BUFFER)),
            asker.resolve(self.visible_to.as_deref())?,
        );
        Ok(Producer {
            buffer,
            ttl: self.ttl,
            visible_to,
            readers,
            ..producer
        })
    }
}

pub(super) fn read_id(id: &str) -> Result<i64> {
    id.parse().map_err(|_| no_producer(format!("{id:?}")))
}

impl Rgma {
    /// By its name or its definition. One that only a peer has is made here as it is there, if the
    /// caller may.
    pub(crate) async fn table_to_publish(
        &self,
        caller: &Caller,
        table: &str,
    ) -> Result<Arc<StoredTable>> {
        let definition = match table.trim().contains(char::is_whitespace) {
            true => parse_create(table)?,
            false if self.find_table(table).await?.is_some() => {
                return self
                    .known_table(&self.asker(Some(caller)).await?, table)
                    .await;
            }
            false => self.table(caller, table).await.map(|own| Definition {
                name: own.name,
                columns: own.columns,
            })?,
        };
        definition.check_names().map_err(Error::invalid)?;
        self.ensure_table(Some(caller), definition, &TableSpec::default())
            .await
    }

    pub async fn create_producer(
        &self,
        caller: &Caller,
        spec: ProducerSpec,
    ) -> Result<ProducerInfo> {
        let ProducerSpec {
            name,
            kind,
            table,
            predicate,
            keep_history,
            keep_latest,
            buffer,
            ttl,
            visible_to,
            readers,
        } = spec;
        let is_configured = matches!(kind, ProducerKind::OnDemand | ProducerKind::Registered);
        require(
            !is_configured,
            "kind must be database, circular or archiver; the configuration makes on-demand producers",
        )?;
        let (asker, table) = (
            self.asker(Some(caller)).await?,
            self.table_to_publish(caller, &table).await?,
        );
        let mut declaration = kind.usual_declaration(predicate);
        declaration.keep_history = keep_history.unwrap_or(declaration.keep_history);
        declaration.keep_latest = keep_latest
            .or(keep_history)
            .unwrap_or(declaration.keep_latest);
        self.check_declaration(&asker, kind, &table, &mut declaration)?;
        require(
            kind != ProducerKind::Archiver || keep_latest.is_none(),
            "an archived row is the latest for as long as its original",
        )?;
        if let Some(name) = &name
            && let Some(before) = self.producer_named(caller, name).await?
        {
            self.entries_of(&before)
                .await?
                .iter()
                .try_for_each(|entry| entry.check_same_predicate(&declaration, &table))?;
        }
        let ttl =
            ttl.or((kind != ProducerKind::Archiver).then_some(self.settings.termination_interval));
        let producer = Producer {
            name,
            kind,
            ..Producer::default()
        };
        let producer = Changeable {
            buffer,
            ttl,
            visible_to,
            readers,
        }
        .apply(producer, &asker, &[&table.definition])?;
        let producer = self.open_producer(caller, producer).await?;
        self.declare(&asker, &producer, &table, declaration).await?;
        let entry = self
            .entries_of(&producer)
            .await?
            .into_iter()
            .find(|entry| entry.table == table.id);
        Ok(entry
            .ok_or_else(|| no_table(table.name()))?
            .info(&table, &asker, self.broker.now()))
    }

    pub async fn producer(&self, caller: &Caller, id: &str) -> Result<ProducerInfo> {
        let (asker, id) = (self.asker(Some(caller)).await?, read_id(id)?);
        let on_demand = self.settings.on_demand.iter().find(|own| own.id() == id);
        let stored = self.entries_where(sql!("WHERE e.producer = ?", id)).await?;
        let table = match (
            on_demand,
            stored
                .iter()
                .min_by_key(|entry| entry.declaration.created_at),
        ) {
            (Some(own), _) => self.find_table(own.table_name()).await?,
            (_, Some(entry)) => Some(self.table_by_id(entry.table).await?),
            _ => None,
        };
        let entries = if let Some(table) = &table {
            self.visible_entries(&asker, table).await?
        } else {
            Vec::new()
        };
        entries
            .into_iter()
            .find(|own| own.id == id.to_string())
            .ok_or_else(|| no_producer(id))
    }

    async fn visible_entries(
        &self,
        asker: &Asker,
        table: &StoredTable,
    ) -> Result<Vec<ProducerInfo>> {
        let (entries, now) = (self.entries_of_table(table).await?, self.broker.now());
        let is_visible = |entry: &&RegistryEntry| {
            asker.controls(entry.producer.owner) || asker.knows(table) && asker.sees(entry)
        };
        Ok(entries
            .iter()
            .filter(is_visible)
            .map(|entry| entry.info(table, asker, now))
            .collect())
    }

    /// All of them, and which peers could not be asked.
    pub(crate) async fn all_producers(
        &self,
        asker: &Asker,
        filter: &ProducerFilter,
    ) -> Result<(Vec<ProducerInfo>, Vec<String>)> {
        let tables = match &filter.table {
            Some(name) => Vec::from_iter(self.find_table(name).await?),
            None => self.tables_where(sql!("")).await?,
        };
        let at_peer = |own: ProducerInfo, server| ProducerInfo {
            server: own.server.or(Some(server)),
            visible_to: None,
            readers: None,
            can_change: false,
            ..own
        };
        let (mut all, warnings) = match filter.local {
            true => Default::default(),
            false => {
                self.list_at_peers(
                    asker,
                    "producers",
                    filter.table.as_deref().map(plain_name),
                    at_peer,
                )
                .await
            }
        };
        for table in &tables {
            all.retain(|own| asker.knows(table) || !own.table.eq_ignore_ascii_case(table.name()));
            all.extend(self.visible_entries(asker, table).await?);
        }
        Ok((all, warnings))
    }

    pub async fn producers(
        &self,
        caller: &Caller,
        filter: &ProducerFilter,
        paging: &Paging,
    ) -> Result<Listing<ProducerInfo>> {
        let (mut all, warnings) = self
            .all_producers(&self.asker(Some(caller)).await?, filter)
            .await?;
        all.retain(|own| {
            [Some(&own.table), own.name.as_ref(), own.predicate.as_ref()]
                .into_iter()
                .flatten()
                .any(|text| paging.finds(text))
        });
        let key = |own: &ProducerInfo| {
            let [server, name] =
                [&own.server, &own.name].map(|text| text.as_deref().unwrap_or_default());
            format!("{} {server} {name} {}", own.table.to_lowercase(), own.id)
        };
        all.sort_by_cached_key(key);
        Ok(Listing::new(paging.of(all, key)?, warnings))
    }

    /// Changes `buffer`, `ttl`, `visible_to` or `readers`. Even with no change, it renews the
    /// registration.
    pub async fn change_producer(
        &self,
        caller: &Caller,
        id: &str,
        patch: Patch,
    ) -> Result<ProducerInfo> {
        let asker = self.asker(Some(caller)).await?;
        let producer = self.own_producer(&asker, read_id(id)?).await?;
        let mut tables = Vec::new();
        for entry in self.entries_of(&producer).await? {
            tables.push(self.table_by_id(entry.table).await?);
        }
        require(
            !tables.is_empty(),
            "this producer has not declared a table yet",
        )?;
        let (visible_to, readers) = (
            asker.names(producer.visible_to.as_deref()),
            asker.grants(producer.readers.as_deref()),
        );
        let change = patched(
            &Changeable {
                buffer: producer.buffer,
                ttl: producer.ttl,
                visible_to,
                readers,
            },
            &patch,
        )?;
        let tables: Vec<_> = tables.iter().map(|table| &table.definition).collect();
        self.save_producer(&change.apply(producer, &asker, &tables)?)
            .await?;
        self.producer(caller, id).await
    }

    /// It takes no more rows; those that it has stay for as long as it asked.
    pub async fn close_producer(&self, caller: &Caller, id: &str) -> Result {
        let producer = self
            .own_producer(&self.asker(Some(caller)).await?, read_id(id)?)
            .await?;
        self.save_producer(&Producer {
            closed_at: producer.closed_at.or(Some(self.broker.now())),
            ..producer
        })
        .await
    }

    /// With its rows.
    pub async fn delete_producer(&self, caller: &Caller, id: &str) -> Result {
        self.destroy_producer(
            self.own_producer(&self.asker(Some(caller)).await?, read_id(id)?)
                .await?
                .id,
        )
        .await
    }
}
