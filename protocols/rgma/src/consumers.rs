//! Keeping the servlets' consumers between calls.

use xsieve_broker::{Caller, Error, Result, Time, require, retrying};

use crate::model::{ConsumerId, ServletConsumer};
use crate::service::Rgma;

const MOST_CONSUMERS_OF_A_USER: i64 = 1000;

impl Rgma {
    pub(crate) async fn open_consumer(
        &self,
        caller: &Caller,
        name: Option<&str>,
        consumer: &ServletConsumer,
    ) -> Result<ConsumerId> {
        let owner = caller.id();
        let owned = self.store.count_consumers(owner).await?;
        require(
            owned < MOST_CONSUMERS_OF_A_USER,
            format!("a user can have {MOST_CONSUMERS_OF_A_USER} consumers; close some"),
        )?;
        retrying(|| {
            self.store
                .insert_consumer(owner, name, consumer, self.broker.node.now())
        })
        .await
    }

    /// A consumer has lapsed unless it was used after this time.
    pub(crate) fn consumer_cutoff(&self) -> Time {
        self.broker.node.now() - self.settings.termination_interval
    }

    pub(crate) async fn consumer(
        &self,
        caller: &Caller,
        id: ConsumerId,
    ) -> Result<Option<ServletConsumer>> {
        self.store
            .consumer(caller.id(), id, self.consumer_cutoff())
            .await
    }

    /// A consumer has a name when its client chose what to call it.
    pub(crate) async fn consumer_named(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<ServletConsumer>> {
        self.store
            .consumer_named(caller.id(), name, self.consumer_cutoff())
            .await
    }

    /// This fails if another call has used the consumer meanwhile, so that no row is popped twice.
    pub(crate) async fn save_consumer(&self, consumer: &ServletConsumer) -> Result {
        let is_saved = self
            .store
            .update_consumer(consumer, self.broker.node.now())
            .await?;
        if !is_saved {
            return Err(Error::unavailable("another call is using this consumer"));
        }
        Ok(())
    }
}
