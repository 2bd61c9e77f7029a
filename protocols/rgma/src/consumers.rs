//! The servlets' consumers: a query, how far it has got, and the rows that wait to be popped.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xsieve_broker::{Caller, Error, Result, Time, require, retrying};
use xsieve_store::codec::{pack, to_json, unpack};
use xsieve_store::{Batch, Statement, sql};

use crate::mediator::QueryOptions;
use crate::{Answer, Rgma, new_connection_id};

const MOST_CONSUMERS_OF_A_USER: i64 = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ServletConsumer {
    pub select: String,
    pub manner: QueryOptions,
    /// Present while it streams.
    pub cursor: Option<String>,
    pub abort_at: Option<Time>,
    pub columns: Vec<String>,
    /// For the next pop.
    pub warnings: Vec<String>,
    pub is_partial: bool,
    /// How many of the stored rows have been popped.
    popped: usize,
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    version: i64,
    #[serde(skip)]
    rows: Vec<Vec<Value>>,
    #[serde(skip)]
    has_new_rows: bool,
}

impl ServletConsumer {
    pub fn new(select: &str, manner: QueryOptions) -> Self {
        Self {
            select: select.into(),
            manner,
            ..Self::default()
        }
    }

    pub fn waiting(&self) -> usize {
        self.rows.len().saturating_sub(self.popped)
    }

    pub fn receive(&mut self, answer: Answer) {
        if !answer.rows.is_empty() {
            self.rows
                .drain(..std::mem::take(&mut self.popped).min(self.rows.len()));
            self.rows.extend(answer.rows);
            self.has_new_rows = true;
        }
        let news: Vec<_> = answer
            .warnings
            .into_iter()
            .filter(|warning| !self.warnings.contains(warning))
            .take(10)
            .collect();
        self.warnings
            .drain(..self.warnings.len().saturating_sub(10));
        self.warnings.extend(news);
        (self.cursor, self.columns, self.is_partial) =
            (answer.cursor, answer.columns, answer.partial);
    }

    pub fn pop(&mut self, most: usize) -> Vec<Vec<Value>> {
        let rows: Vec<_> = self
            .rows
            .iter()
            .skip(self.popped)
            .take(most)
            .cloned()
            .collect();
        self.popped += rows.len();
        if self.waiting() == 0 && !self.rows.is_empty() {
            (self.rows, self.popped, self.has_new_rows) = (Vec::new(), 0, true);
        }
        rows
    }
}

impl Rgma {
    pub(crate) async fn open_consumer(
        &self,
        caller: &Caller,
        name: Option<&str>,
        consumer: &ServletConsumer,
    ) -> Result<i64> {
        let store = self.broker.store();
        let owned = store
            .number(sql!(
                "SELECT count(*) FROM rgma_consumers WHERE owner = ?",
                caller.id()
            ))
            .await?;
        require(
            owned < MOST_CONSUMERS_OF_A_USER,
            format!("a user can have {MOST_CONSUMERS_OF_A_USER} consumers; close some"),
        )?;
        let insert = "INSERT INTO rgma_consumers (id, owner, name, version, alive_at, data, waiting) VALUES (?, ?, ?, 0, ?, ?, ?)";
        retrying(async || {
            let (id, rows) = (new_connection_id(), pack(&consumer.rows));
            store
                .write(sql!(
                    insert,
                    id,
                    caller.id(),
                    name.map(String::from),
                    self.broker.now(),
                    to_json(consumer),
                    rows
                ))
                .await
                .map(|()| id)
        })
        .await
    }

    pub(crate) async fn consumer(
        &self,
        caller: &Caller,
        id: i64,
    ) -> Result<Option<ServletConsumer>> {
        self.consumer_where(caller, sql!("AND id = ?", id)).await
    }

    /// One whose id the client chose.
    pub(crate) async fn consumer_named(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<ServletConsumer>> {
        self.consumer_where(caller, sql!("AND name = ?", name))
            .await
    }

    async fn consumer_where(
        &self,
        caller: &Caller,
        condition: Statement,
    ) -> Result<Option<ServletConsumer>> {
        let select = "SELECT data, version, waiting, id FROM rgma_consumers WHERE owner = ? AND alive_at > ?";
        let idle = self.broker.now() - self.settings.termination_interval;
        let Some(row) = self
            .broker
            .store()
            .row(sql!(select, caller.id(), idle).then(condition))
            .await?
        else {
            return Ok(None);
        };
        let read = move || {
            Ok(Some(ServletConsumer {
                id: row.number(3)?,
                version: row.number(1)?,
                rows: unpack(&row.bytes(2)?)?,
                ..row.json(0)?
            }))
        };
        xsieve_broker::off_thread(read).await?
    }

    /// Fails if another call has used it meanwhile, so that no row is popped twice.
    pub(crate) async fn save_consumer(&self, consumer: &ServletConsumer) -> Result {
        let save = sql!(
            "UPDATE rgma_consumers SET version = version + 1, alive_at = ?, data = ?",
            self.broker.now(),
            to_json(consumer)
        )
        .then_if(
            consumer
                .has_new_rows
                .then(|| sql!(", waiting = ?", pack(&consumer.rows))),
        )
        .then(sql!(
            "WHERE id = ? AND version = ?",
            consumer.id,
            consumer.version
        ));
        match self.broker.store().try_write(Batch::guarded(save)).await? {
            true => Ok(()),
            false => Err(Error::unavailable("another call is using this consumer")),
        }
    }

    pub(crate) async fn destroy_consumer(&self, caller: &Caller, id: i64) -> Result {
        self.broker
            .store()
            .write(sql!(
                "DELETE FROM rgma_consumers WHERE id = ? AND owner = ?",
                id,
                caller.id()
            ))
            .await
    }
}
