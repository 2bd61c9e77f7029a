//! The publications that wait to be exported to another site.

use std::sync::Arc;

use xsieve_engine::Result;
use xsieve_engine::rules::Key;
use xsieve_store::tables::crossed_records::{self, FramedRecords, LinkScope};
use xsieve_store::tables::exports::{self, QueuedExport};
use xsieve_store::{Batch, retrying};

use crate::base::node::Node;

const NUMBERED_AT_ONCE: usize = 256;

pub struct Exports {
    pub(crate) node: Arc<Node>,
}

impl Exports {
    pub async fn has_queued(&self, link: &str) -> Result<bool> {
        exports::has_any(&self.node.store, link).await
    }

    /// The one after `previous`, or the first. There is none while the link is cut.
    pub async fn next(
        &self,
        link: &str,
        previous: Option<&QueuedExport>,
    ) -> Result<Option<QueuedExport>> {
        if previous.is_none() {
            retrying(|| self.number_the_front(link)).await?;
        }
        exports::next(&self.node.store, link, previous).await
    }

    /// A number is stored before it is sent, so that a repeat has the same one. Rows may commit out
    /// of sequence, so no more are numbered until those that have a number are gone.
    async fn number_the_front(&self, link: &str) -> Result {
        let store = &self.node.store;
        let Some(last) = exports::last_number(store, link).await? else {
            return Ok(());
        };
        let mut front = exports::front(store, link, 2 * NUMBERED_AT_ONCE).await?;
        if front.is_empty() || front.iter().any(|export| export.is_numbered) {
            return Ok(());
        }
        front.truncate(NUMBERED_AT_ONCE);
        store
            .write(exports::number(link, &front, last, self.node.now()))
            .await
    }

    /// Gives the records of these keys as they last crossed, for those that did.
    pub async fn last_crossed(
        &self,
        place: LinkScope<'_>,
        keys: &[Key],
    ) -> Result<Vec<FramedRecords>> {
        crossed_records::with_keys(&self.node.store, place, keys).await
    }

    /// Notes which records the importers now have, and which they no longer have.
    pub async fn note_crossed(
        &self,
        place: LinkScope<'_>,
        passing: &[FramedRecords],
        withdrawn: &[Key],
    ) -> Result {
        let mut batch = Batch::default();
        for group in passing {
            crossed_records::write(&mut batch, place, group, self.node.now());
        }
        crossed_records::delete(&mut batch, place, withdrawn);
        self.node.store.write(batch).await
    }

    pub async fn note_scope_deleted(&self, place: LinkScope<'_>) -> Result {
        self.node
            .store
            .write(crossed_records::delete_scope(place))
            .await
    }

    /// Forgets the one with this place and number, and all before it.
    pub async fn finish(&self, link: &str, sequence: i64, number: i64) -> Result {
        self.node
            .store
            .write(exports::delete_up_to(link, sequence, number))
            .await
    }
}
