//! `rgma_consumers`.

use xsieve_broker::{Result, Time, UserId, off_thread};
use xsieve_store::codec::{pack, to_json};
use xsieve_store::{Batch, Row, Statement, sql};

use super::handle::RgmaStore;
use crate::model::{ConsumerId, ServletConsumer};

fn read_consumer(row: &Row) -> Result<ServletConsumer> {
    let mut consumer: ServletConsumer = row.read_json("data")?;
    consumer.id = row.read("id")?;
    consumer.version = row.read("version")?;
    consumer.rows = row.unpack("waiting")?;
    Ok(consumer)
}

impl RgmaStore {
    pub async fn consumer(
        &self,
        owner: UserId,
        id: ConsumerId,
        alive_after: Time,
    ) -> Result<Option<ServletConsumer>> {
        self.consumer_where(owner, alive_after, sql!("id = ?", id))
            .await
    }

    pub async fn consumer_named(
        &self,
        owner: UserId,
        name: &str,
        alive_after: Time,
    ) -> Result<Option<ServletConsumer>> {
        self.consumer_where(owner, alive_after, sql!("name = ?", name))
            .await
    }

    async fn consumer_where(
        &self,
        owner: UserId,
        alive_after: Time,
        condition: Statement,
    ) -> Result<Option<ServletConsumer>> {
        let select = sql!(
            "SELECT id, version, data, waiting FROM rgma_consumers \
             WHERE owner = ? AND alive_at > ? AND",
            owner,
            alive_after
        );
        let Some(row) = self.store.row(select.then(condition)).await? else {
            return Ok(None);
        };
        // The waiting rows can be a whole answer, which takes long to unpack.
        let consumer = off_thread(move || read_consumer(&row)).await??;
        Ok(Some(consumer))
    }

    pub async fn count_consumers(&self, owner: UserId) -> Result<i64> {
        let count = sql!("SELECT count(*) FROM rgma_consumers WHERE owner = ?", owner);
        self.store.number(count).await
    }

    /// The id is random. If it is taken, the write fails as outdated, and can be tried again.
    pub async fn insert_consumer(
        &self,
        owner: UserId,
        name: Option<&str>,
        consumer: &ServletConsumer,
        now: Time,
    ) -> Result<ConsumerId> {
        let id = ConsumerId::random();
        let insert = sql!(
            "INSERT INTO rgma_consumers (id, owner, name, version, alive_at, data, waiting) \
             VALUES (?, ?, ?, 0, ?, ?, ?)",
            id,
            owner,
            name.map(String::from),
            now,
            to_json(consumer),
            pack(&consumer.rows)
        );
        self.store.write(insert).await?;
        Ok(id)
    }

    /// Changes nothing, and returns false, if the consumer has changed since it was read.
    pub async fn update_consumer(&self, consumer: &ServletConsumer, now: Time) -> Result<bool> {
        let mut update = sql!(
            "UPDATE rgma_consumers SET version = version + 1, alive_at = ?, data = ?",
            now,
            to_json(consumer)
        );
        if consumer.are_rows_changed {
            update.push(sql!(", waiting = ?", pack(&consumer.rows)));
        }
        update.push(sql!(
            "WHERE id = ? AND version = ?",
            consumer.id,
            consumer.version
        ));
        self.store.try_write(Batch::guarded(update)).await
    }

    pub async fn delete_consumer(&self, owner: UserId, id: ConsumerId) -> Result {
        let delete = sql!(
            "DELETE FROM rgma_consumers WHERE id = ? AND owner = ?",
            id,
            owner
        );
        self.store.write(delete).await
    }

    pub async fn delete_consumers_idle_since(&self, time: Time) -> Result {
        let delete = sql!("DELETE FROM rgma_consumers WHERE alive_at <= ?", time);
        self.store.write(delete).await
    }
}
