//! `rgma_producers`.

use xsieve_broker::{Result, Time, UserId};
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, Row, Statement, sql};

use super::entries::{delete_entries_of_producer, sign_of_life};
use super::handle::RgmaStore;
use crate::model::{Producer, ProducerId};

/// The column cannot be NULL, and no user has this id.
const NO_OWNER: UserId = UserId(0);

fn read_producer(row: &Row) -> Result<Producer> {
    let mut producer: Producer = row.read_json("data")?;
    producer.alive_at = row.read("alive_at")?;
    Ok(producer)
}

impl RgmaStore {
    async fn producers_where(&self, condition: Statement) -> Result<Vec<Producer>> {
        let select = sql!("SELECT data, alive_at FROM rgma_producers WHERE").then(condition);
        self.store.all(select, read_producer).await
    }

    pub async fn producer(&self, id: ProducerId) -> Result<Option<Producer>> {
        let mut found = self.producers_where(sql!("id = ?", id)).await?;
        Ok(found.pop())
    }

    pub async fn producer_named(&self, owner: UserId, name: &str) -> Result<Option<Producer>> {
        let condition = sql!("owner = ? AND name = ?", owner, name);
        let mut found = self.producers_where(condition).await?;
        Ok(found.pop())
    }

    /// A source's producer has no owner.
    pub async fn producer_of_source(&self, name: &str) -> Result<Option<Producer>> {
        self.producer_named(NO_OWNER, name).await
    }

    pub async fn producers_of_sources(&self) -> Result<Vec<Producer>> {
        self.named_producers(NO_OWNER).await
    }

    pub async fn named_producers(&self, owner: UserId) -> Result<Vec<Producer>> {
        let condition = sql!("owner = ? AND name IS NOT NULL", owner);
        self.producers_where(condition).await
    }

    pub async fn producers_without_rows(&self) -> Result<Vec<Producer>> {
        let condition = sql!(
            "NOT EXISTS (SELECT 1 FROM rgma_entries e JOIN rgma_batches b ON b.entry = e.id \
             WHERE e.producer = rgma_producers.id)"
        );
        self.producers_where(condition).await
    }

    pub async fn count_producers(&self, owner: UserId) -> Result<i64> {
        let count = sql!("SELECT count(*) FROM rgma_producers WHERE owner = ?", owner);
        self.store.number(count).await
    }

    pub async fn insert_producer(&self, producer: &Producer) -> Result {
        let insert = sql!(
            "INSERT INTO rgma_producers (id, owner, name, alive_at, data) VALUES (?, ?, ?, ?, ?)",
            producer.id,
            producer.owner.unwrap_or(NO_OWNER),
            producer.name.clone(),
            producer.alive_at,
            to_json(producer)
        );
        self.store.write(insert).await
    }

    /// This counts as a sign of life. A buffer that has shrunk loses its oldest rows.
    pub async fn update_producer(&self, producer: &Producer, now: Time) -> Result {
        let mut batch = Batch::from(sql!(
            "UPDATE rgma_producers SET data = ?, alive_at = ? WHERE id = ?",
            to_json(producer),
            now,
            producer.id
        ));
        if let Some(buffer) = producer.buffer.map(i64::from) {
            batch.push(sql!(
                "UPDATE rgma_entries SET overwritten = head - ? \
                 WHERE producer = ? AND head - ? > overwritten",
                buffer,
                producer.id,
                buffer
            ));
        }
        self.store.write(batch).await
    }

    pub async fn renew_producer(&self, id: ProducerId, now: Time) -> Result {
        self.store.write(sign_of_life(id, now)).await
    }

    /// The producer's entries and rows go with it.
    pub async fn delete_producer(&self, id: ProducerId) -> Result {
        let mut batch = Batch::from(sql!("DELETE FROM rgma_producers WHERE id = ?", id));
        batch.append(delete_entries_of_producer(id));
        self.store.write(batch).await
    }

    /// A producer that has shown a sign of life since it was read stays.
    pub async fn delete_producer_if_still_silent(&self, producer: &Producer) -> Result {
        let mut batch = Batch::guarded(sql!(
            "DELETE FROM rgma_producers WHERE id = ? AND alive_at = ?",
            producer.id,
            producer.alive_at
        ));
        batch.append(delete_entries_of_producer(producer.id));
        self.store.try_write(batch).await?;
        Ok(())
    }
}
