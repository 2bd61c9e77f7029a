//! Finding, opening, closing and deleting producers.

use xsieve_broker::{Caller, Result, check_line, require, retrying};

use crate::access::Asker;
use crate::model::{Producer, ProducerId, no_producer};
use crate::service::Rgma;
use crate::store::RowsToStore;

const MOST_PRODUCERS_OF_A_USER: i64 = 10_000;
const LONGEST_NAME: usize = 300;

pub(super) fn read_producer_id(text: &str) -> Result<ProducerId> {
    match text.parse() {
        Ok(number) => Ok(ProducerId(number)),
        Err(_) => Err(no_producer(format!("{text:?}"))),
    }
}

impl Rgma {
    /// Someone else's producer is said not to exist.
    pub(crate) async fn own_producer(&self, asker: &Asker, id: ProducerId) -> Result<Producer> {
        match self.store.producer(id).await? {
            Some(producer) if asker.controls(producer.owner) => Ok(producer),
            _ => Err(no_producer(id)),
        }
    }

    pub(crate) async fn producer_named(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<Producer>> {
        check_line("name", Some(name), LONGEST_NAME)?;
        self.store.producer_named(caller.id(), name).await
    }

    /// Stores a new producer of the caller's, or reopens the one that has its name.
    pub(crate) async fn open_producer(
        &self,
        caller: &Caller,
        mut wanted: Producer,
    ) -> Result<Producer> {
        wanted.owner = Some(caller.id());
        wanted.alive_at = self.broker.node.now();
        retrying(|| self.reopen_or_insert_producer(caller, wanted.clone())).await
    }

    async fn reopen_or_insert_producer(
        &self,
        caller: &Caller,
        mut producer: Producer,
    ) -> Result<Producer> {
        if let Some(name) = &producer.name
            && let Some(before) = self.producer_named(caller, name).await?
        {
            require(
                before.kind == producer.kind,
                format!("your producer {name:?} is of another kind"),
            )?;
            producer.id = before.id;
            producer.reopenings = before.reopenings + 1;
            // A client that only reconnects must not undo what was hidden.
            producer.visible_to = producer.visible_to.or(before.visible_to);
            producer.readers = producer.readers.or(before.readers);
            self.save_producer(&producer).await?;
            return Ok(producer);
        }

        let owned = self.store.count_producers(caller.id()).await?;
        require(
            owned < MOST_PRODUCERS_OF_A_USER,
            format!("a user can have {MOST_PRODUCERS_OF_A_USER} producers"),
        )?;
        producer.id = ProducerId::random();
        self.store.insert_producer(&producer).await?;
        Ok(producer)
    }

    /// Saving a producer counts as a sign of life.
    pub(crate) async fn save_producer(&self, producer: &Producer) -> Result {
        self.store
            .update_producer(producer, self.broker.node.now())
            .await
    }

    pub(crate) async fn renew_producer(&self, producer: &Producer) -> Result {
        self.store
            .renew_producer(producer.id, self.broker.node.now())
            .await
    }

    /// The producer takes no more rows. Those that it has stay for as long as it asked.
    pub async fn close_producer(&self, caller: &Caller, id: &str) -> Result {
        let asker = self.asker(Some(caller)).await?;
        let mut producer = self.own_producer(&asker, read_producer_id(id)?).await?;
        self.close(&mut producer).await
    }

    /// What a source last gave is no longer known to hold, so it stays only as history.
    pub(crate) async fn close(&self, producer: &mut Producer) -> Result {
        let now = self.broker.node.now();
        if producer.source.is_some() {
            let mut no_rows = RowsToStore::new(producer.id, now);
            for entry in self.store.entries_of_producer(producer.id).await? {
                no_rows.replace_earlier_rows(&entry);
            }
            self.store_rows(no_rows).await?;
        }
        producer.closed_at.get_or_insert(now);
        self.save_producer(producer).await
    }

    /// The producer's rows go with it.
    pub async fn delete_producer(&self, caller: &Caller, id: &str) -> Result {
        let asker = self.asker(Some(caller)).await?;
        let producer = self.own_producer(&asker, read_producer_id(id)?).await?;
        self.store.delete_producer(producer.id).await
    }
}
