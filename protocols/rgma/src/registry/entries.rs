//! Producers and their entries in the registry, as they are stored.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{
    Caller, Error, Principal, Result, Span, Time, UserId, check_line, require, retrying,
};
use xsieve_store::codec::{read_json, to_json};
use xsieve_store::{Batch, Row, Statement, sql};

use super::StoredTable;
use crate::access::{Asker, Rule};
use crate::sql::Predicate;
use crate::{Rgma, executor, new_connection_id, new_unique_id};

const MOST_PRODUCERS_OF_A_USER: i64 = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProducerKind {
    /// Keeps its newest rows; a slow consumer is told how many it missed.
    Circular,
    /// Loses nothing but by its retention.
    #[default]
    Database,
    /// Consumes, keeps and republishes what others produce.
    Archiver,
    /// Answered by a source of the configuration, at each query.
    OnDemand,
    /// On another server, and registered here.
    Registered,
}

/// A producer on some server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProducerAddress {
    pub url: String,
    pub id: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Producer {
    pub id: i64,
    pub owner: Option<UserId>,
    /// Unique among its owner's. Making one with that name again reopens it, with its rows.
    pub name: Option<String>,
    /// In a column of its own, as every call moves it.
    #[serde(skip)]
    pub alive_at: Time,
    pub kind: ProducerKind,
    pub buffer: Option<u32>,
    /// `None` for ever.
    pub ttl: Option<Span>,
    pub closed_at: Option<Time>,
    pub visible_to: Option<Vec<Principal>>,
    pub readers: Option<Vec<Rule>>,
    /// A gLite producer says which queries it answers.
    pub has_no_latest: bool,
    pub has_no_history: bool,
    pub elsewhere: Option<ProducerAddress>,
}

/// What a producer offers of one table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Declaration {
    pub predicate: Option<String>,
    pub keep_history: Span,
    pub keep_latest: Span,
    /// The producers that an archiver reads; with none, all.
    pub sources: Vec<ProducerAddress>,
    pub created_at: Time,
}

/// How far an archiver has read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ArchiverProgress {
    pub cursor: Option<String>,
    pub missed: u64,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RegistryEntry {
    pub id: i64,
    pub table: i64,
    pub head: i64,
    pub overwritten: i64,
    /// As it is stored, which guards its next change.
    pub progress: String,
    pub declaration: Declaration,
    pub producer: Producer,
}

impl Producer {
    /// Afterwards it is presumed gone, though its rows stay for as long as it asked.
    pub fn valid_to(&self) -> Option<Time> {
        self.closed_at.or(self.ttl.map(|ttl| self.alive_at + ttl))
    }

    pub fn is_valid(&self, now: Time) -> bool {
        self.closed_at.is_none() && self.valid_to().is_none_or(|end| end > now)
    }

    pub fn is_open(&self) -> bool {
        self.visible_to.is_none() && self.readers.is_none()
    }

    /// Only users that its owner has named can read any of its rows.
    pub fn is_for_few(&self) -> bool {
        self.visible_to.is_some()
            || self
                .readers
                .as_ref()
                .is_some_and(|rules| rules.iter().all(Rule::names_its_readers))
    }

    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            alive_at: row.time(1)?,
            ..row.json(0)?
        })
    }

    pub fn sign_of_life(&self, now: Time) -> Statement {
        sql!(
            "UPDATE rgma_producers SET alive_at = ? WHERE id = ?",
            now,
            self.id
        )
    }
}

impl RegistryEntry {
    /// Afterwards it is deleted. Keeping a dead producer does less harm than dropping a live one.
    pub fn keep_to(&self) -> Option<Time> {
        let kept = self
            .declaration
            .keep_history
            .max(self.declaration.keep_latest);
        self.producer
            .valid_to()
            .map(|end| end + kept.max(self.producer.ttl.unwrap_or_default()))
    }

    /// The mediator relies on every row that is kept meeting the predicate.
    pub fn check_same_predicate(&self, declaration: &Declaration, table: &StoredTable) -> Result {
        let is_same = self.table != table.id
            || self.head == 0
            || self.declaration.predicate == declaration.predicate;
        let refusal = || {
            Error::conflict(format!(
                "this producer has rows of {} under another predicate",
                table.name()
            ))
        };
        is_same.then_some(()).ok_or_else(refusal)
    }

    pub fn progress(&self) -> ArchiverProgress {
        read_json(&self.progress).unwrap_or_default()
    }
}

pub(super) fn no_producer(id: impl std::fmt::Display) -> Error {
    Error::not_found(format!("producer {id}"))
}

/// The entries are locked first, so that no insert can add a batch behind.
pub(super) fn delete_entries(column: &str, id: i64) -> Batch {
    let mut batch = Batch::from(sql!(
        format!("UPDATE rgma_entries SET head = head WHERE {column} = ?"),
        id
    ));
    batch.push(sql!(
        format!("DELETE FROM rgma_batches WHERE entry IN (SELECT id FROM rgma_entries WHERE {column} = ?)"),
        id
    ));
    batch.push(sql!(
        format!("DELETE FROM rgma_entries WHERE {column} = ?"),
        id
    ));
    batch
}

impl Rgma {
    pub(crate) async fn entries_where(&self, condition: Statement) -> Result<Vec<RegistryEntry>> {
        let select = "SELECT p.data, p.alive_at, e.id, e.relation, e.head, e.overwritten, e.progress, e.data \
            FROM rgma_entries e JOIN rgma_producers p ON p.id = e.producer";
        let read = |row: &Row| {
            Ok(RegistryEntry {
                producer: Producer::read(row)?,
                id: row.number(2)?,
                table: row.number(3)?,
                head: row.number(4)?,
                overwritten: row.number(5)?,
                progress: row.text(6)?,
                declaration: row.json(7)?,
            })
        };
        self.broker
            .store()
            .all(sql!(select).then(condition), read)
            .await
    }

    /// With the on-demand producers of the configuration.
    pub(crate) async fn entries_of_table(&self, table: &StoredTable) -> Result<Vec<RegistryEntry>> {
        let mut entries = self
            .entries_where(sql!("WHERE e.relation = ?", table.id))
            .await?;
        entries.extend(
            self.settings
                .on_demand
                .iter()
                .filter_map(|own| own.entry_in(table, self.broker.now())),
        );
        Ok(entries)
    }

    pub(crate) async fn entries_of(&self, producer: &Producer) -> Result<Vec<RegistryEntry>> {
        let mut entries = self
            .entries_where(sql!("WHERE e.producer = ?", producer.id))
            .await?;
        entries.sort_by_key(|entry| entry.declaration.created_at);
        Ok(entries)
    }

    /// For each entry of a table, the number of the oldest row that the store has. `None` if the
    /// table is gone.
    pub(crate) async fn oldest_rows(&self, table: i64) -> Result<Option<HashMap<i64, i64>>> {
        let first = "SELECT last_row - size + 1 FROM rgma_batches WHERE entry = e.id ORDER BY last_row LIMIT 1";
        let oldest = sql!(
            format!(
                "SELECT id, coalesce(({first}), head + 1) FROM rgma_entries e WHERE relation = ?"
            ),
            table
        );
        let oldest = self
            .broker
            .store()
            .all(oldest, |row| Ok((row.number(0)?, row.number(1)?)))
            .await?;
        let exists = !self
            .tables_where(sql!("WHERE id = ?", table))
            .await?
            .is_empty();
        Ok(exists.then(|| oldest.into_iter().collect()))
    }

    pub(crate) async fn producers_where(&self, condition: Statement) -> Result<Vec<Producer>> {
        self.broker
            .store()
            .all(
                sql!("SELECT data, alive_at FROM rgma_producers").then(condition),
                Producer::read,
            )
            .await
    }

    pub(crate) async fn own_producer(&self, asker: &Asker, id: i64) -> Result<Producer> {
        let found = self.producers_where(sql!("WHERE id = ?", id)).await?.pop();
        found
            .filter(|producer| asker.controls(producer.owner))
            .ok_or_else(|| no_producer(id))
    }

    pub(crate) async fn producer_named(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<Producer>> {
        check_line("name", Some(name), 300)?;
        Ok(self
            .producers_where(sql!("WHERE owner = ? AND name = ?", caller.id(), name))
            .await?
            .pop())
    }

    /// Stores a new producer of the caller's, or reopens the one that has its name.
    pub(crate) async fn open_producer(
        &self,
        caller: &Caller,
        wanted: Producer,
    ) -> Result<Producer> {
        let (store, alive_at) = (self.broker.store(), self.broker.now());
        let wanted = Producer {
            owner: Some(caller.id()),
            alive_at,
            ..wanted
        };
        retrying(async || {
            if let Some(name) = &wanted.name
                && let Some(before) = self.producer_named(caller, name).await?
            {
                require(before.kind == wanted.kind, format!("your producer {name:?} is of another kind"))?;
                // A client that only reconnects must not undo what was hidden.
                let visible_to = wanted.visible_to.clone().or(before.visible_to);
                let readers = wanted.readers.clone().or(before.readers);
                let producer = Producer { id: before.id, visible_to, readers, ..wanted.clone() };
                return self.save_producer(&producer).await.map(|()| producer);
            }
            let owned = store.number(sql!("SELECT count(*) FROM rgma_producers WHERE owner = ?", caller.id())).await?;
            require(owned < MOST_PRODUCERS_OF_A_USER, format!("a user can have {MOST_PRODUCERS_OF_A_USER} producers"))?;
            let producer = Producer { id: new_connection_id(), ..wanted.clone() };
            let insert = "INSERT INTO rgma_producers (id, owner, name, alive_at, data) VALUES (?, ?, ?, ?, ?)";
            store
                .write(sql!(insert, producer.id, caller.id(), producer.name.clone(), alive_at, to_json(&producer)))
                .await?;
            Ok(producer)
        })
        .await
    }

    /// That is a sign of life too.
    pub(crate) async fn save_producer(&self, producer: &Producer) -> Result {
        let save = "UPDATE rgma_producers SET data = ?, alive_at = ? WHERE id = ?";
        let mut batch = Batch::from(sql!(
            save,
            to_json(producer),
            self.broker.now(),
            producer.id
        ));
        if let Some(buffer) = producer.buffer.map(i64::from) {
            let shrink = "UPDATE rgma_entries SET overwritten = head - ? WHERE producer = ? AND head - ? > overwritten";
            batch.push(sql!(shrink, buffer, producer.id, buffer));
        }
        self.broker.store().write(batch).await
    }

    pub(crate) async fn destroy_producer(&self, id: i64) -> Result {
        let mut batch = Batch::from(sql!("DELETE FROM rgma_producers WHERE id = ?", id));
        batch.append(delete_entries("producer", id));
        self.broker.store().write(batch).await
    }

    /// Unless it has shown a sign of life since it was read.
    pub(crate) async fn delete_if_unchanged(&self, producer: &Producer) -> Result {
        let delete = sql!(
            "DELETE FROM rgma_producers WHERE id = ? AND alive_at = ?",
            producer.id,
            producer.alive_at
        );
        let mut batch = Batch::guarded(delete);
        batch.append(delete_entries("producer", producer.id));
        self.broker.store().try_write(batch).await.map(drop)
    }

    /// Whether the asker may make this declaration, which is put in its normal form.
    pub(crate) fn check_declaration(
        &self,
        asker: &Asker,
        kind: ProducerKind,
        table: &StoredTable,
        declaration: &mut Declaration,
    ) -> Result {
        if kind == ProducerKind::Archiver {
            asker.require_archiving(table)?
        } else {
            asker.require_publishing(table)?
        }
        declaration.predicate =
            Predicate::parse(declaration.predicate.as_deref().unwrap_or_default())?
                .map(|own| own.text);
        declaration
            .predicate
            .iter()
            .try_for_each(|predicate| executor::check_predicate(&table.definition, predicate))
    }

    /// Enters a producer's share of a table in the registry. Declaring it again changes its
    /// retention.
    pub(crate) async fn declare(
        &self,
        asker: &Asker,
        producer: &Producer,
        table: &StoredTable,
        mut declaration: Declaration,
    ) -> Result {
        self.check_declaration(asker, producer.kind, table, &mut declaration)?;
        retrying(async || {
            let before = self.entries_of(producer).await?.into_iter().find(|entry| entry.table == table.id);
            let created_at = before.as_ref().map_or(self.broker.now(), |before| before.declaration.created_at);
            let data = to_json(&Declaration { created_at, ..declaration.clone() });
            let mut batch = Batch::from(producer.sign_of_life(self.broker.now()));
            before.iter().try_for_each(|before| before.check_same_predicate(&declaration, table))?;
            match before {
                Some(before) => batch.push(sql!("UPDATE rgma_entries SET data = ? WHERE id = ?", data, before.id)),
                None => {
                    let insert = "INSERT INTO rgma_entries (id, producer, relation, head, overwritten, progress, data) \
                        SELECT ?, ?, id, 0, 0, ?, ? FROM rgma_tables WHERE id = ?";
                    let progress = if producer.kind == ProducerKind::Archiver { "{}" } else { "" };
                    batch.push(sql!(insert, new_unique_id(), producer.id, progress, data, table.id));
                }
            }
            self.broker.store().write(batch).await
        })
        .await
        .inspect(|()| self.wake_archivers.notify_one())
    }
}
