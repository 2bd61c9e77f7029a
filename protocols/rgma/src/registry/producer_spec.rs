//! Making and changing producers through the API, where each publishes to one table.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Patch, Result, Span, patched, require};

use super::declarations::check_declaration;
use super::producer_listing::ProducerInfo;
use super::producers::read_producer_id;
use crate::access::{Asker, Grant, deserialize_grants, grants_of_rules, rules_of_grants};
use crate::model::{Declaration, Producer, ProducerKind, StoredTable, no_table};
use crate::service::Rgma;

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
    #[serde(default, deserialize_with = "deserialize_grants")]
    pub readers: Option<Vec<Grant>>,
}

impl ProducerSpec {
    fn declaration(&self, asker: &Asker, table: &StoredTable) -> Result<Declaration> {
        let mut declaration = Declaration::usual(self.kind, self.predicate.clone());
        if let Some(keep_history) = self.keep_history {
            declaration.keep_history = keep_history;
        }
        declaration.keep_latest = self.keep_latest.unwrap_or(declaration.keep_history);

        let declaration = check_declaration(asker, self.kind, table, declaration)?;
        require(
            self.kind != ProducerKind::Archiver || self.keep_latest.is_none(),
            "an archived row is the latest for as long as its original",
        )?;
        Ok(declaration)
    }
}

/// A patch can change these fields of a producer.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProducerOptions {
    buffer: Option<u32>,
    ttl: Option<Span>,
    visible_to: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_grants")]
    readers: Option<Vec<Grant>>,
}

impl ProducerOptions {
    fn of(producer: &Producer, asker: &Asker) -> Self {
        Self {
            buffer: producer.buffer,
            ttl: producer.ttl,
            visible_to: asker.names_of(producer.visible_to.as_deref()),
            readers: grants_of_rules(producer.readers.as_deref(), asker),
        }
    }

    fn apply_to(
        &self,
        producer: &mut Producer,
        asker: &Asker,
        tables: &[Arc<StoredTable>],
    ) -> Result {
        if producer.kind == ProducerKind::Circular {
            require(self.buffer != Some(0), "buffer must be at least 1")?;
            producer.buffer = Some(self.buffer.unwrap_or(USUAL_BUFFER));
        } else {
            require(
                self.buffer.is_none(),
                "only a circular producer has a buffer",
            )?;
            producer.buffer = None;
        }

        // Every table gives the same rules, but the grants must fit each of them.
        for table in tables {
            producer.readers = rules_of_grants(self.readers.as_deref(), &table.definition, asker)?;
        }
        producer.visible_to = asker.principals_named("visible_to", self.visible_to.as_deref())?;
        producer.ttl = self.ttl;
        Ok(())
    }
}

impl Rgma {
    pub async fn create_producer(
        &self,
        caller: &Caller,
        spec: ProducerSpec,
    ) -> Result<ProducerInfo> {
        require(
            !matches!(spec.kind, ProducerKind::OnDemand | ProducerKind::Registered),
            "kind must be database, circular or archiver; \
             the configuration makes on-demand producers",
        )?;
        let asker = self.asker(Some(caller)).await?;
        let table = self.table_to_publish(caller, &spec.table).await?;
        let declaration = spec.declaration(&asker, &table)?;

        // A declaration that will be refused must not reopen or change the producer first.
        if let Some(name) = &spec.name
            && let Some(before) = self.producer_named(caller, name).await?
            && let Some(entry) = self.store.entry(before.id, table.id).await?
        {
            entry.check_same_predicate(&declaration, &table)?;
        }

        let wanted = self.producer_of_spec(spec, &asker, table.clone())?;
        let producer = self.open_producer(caller, wanted).await?;
        self.declare(&asker, &producer, &table, declaration).await?;

        let Some(entry) = self.store.entry(producer.id, table.id).await? else {
            return Err(no_table(table.name()));
        };
        Ok(ProducerInfo::new(
            &entry,
            &table,
            &asker,
            self.broker.node.now(),
        ))
    }

    fn producer_of_spec(
        &self,
        spec: ProducerSpec,
        asker: &Asker,
        table: Arc<StoredTable>,
    ) -> Result<Producer> {
        let options = ProducerOptions {
            buffer: spec.buffer,
            ttl: spec.ttl.or(self.usual_ttl(spec.kind)),
            visible_to: spec.visible_to,
            readers: spec.readers,
        };
        let mut producer = Producer {
            name: spec.name,
            kind: spec.kind,
            ..Producer::default()
        };
        options.apply_to(&mut producer, asker, &[table])?;
        Ok(producer)
    }

    /// An archiver lives for ever, because it makes no calls that would show that it is alive.
    pub(crate) fn usual_ttl(&self, kind: ProducerKind) -> Option<Span> {
        match kind {
            ProducerKind::Archiver => None,
            _ => Some(self.settings.termination_interval),
        }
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
        let mut producer = self.own_producer(&asker, read_producer_id(id)?).await?;

        let mut tables = Vec::new();
        for entry in self.store.entries_of_producer(producer.id).await? {
            tables.push(self.table_by_id(entry.table).await?);
        }
        require(
            !tables.is_empty(),
            "this producer has not declared a table yet",
        )?;

        let options = patched(&ProducerOptions::of(&producer, &asker), &patch)?;
        options.apply_to(&mut producer, &asker, &tables)?;
        self.save_producer(&producer).await?;
        self.visible_producer(&asker, producer.id).await
    }
}
