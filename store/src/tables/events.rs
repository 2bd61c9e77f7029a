//! `events`: the record of an alert inside its ancestors. A row is a compressed block of them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsieve_engine::events::{EventAddress, EventBlock, EventWriter};
use xsieve_engine::ids::first_id_at;
use xsieve_engine::{EventId, Result, Span, Time};

use super::purge::delete_gradually;
use crate::{Batch, Store, off_thread, row, sql};

const BLOCKS_AT_ONCE: usize = 64;
const MOST_KEPT_BYTES: usize = 32 << 20;
/// Small blocks would take hours to fill those bytes, and several times as much memory.
const MOST_KEPT_BLOCKS: usize = 1024;
/// An id is ahead of its time by less than this, unless the clock has been set back.
const ID_LEAD: Span = Span::days(1);

/// The blocks that were read last. Everyone's reports of a publication need the same ones, and a
/// block never changes.
#[derive(Default)]
pub(crate) struct RecentBlocks(Mutex<KeptBlocks>);

#[derive(Default)]
struct KeptBlocks {
    blocks: HashMap<EventId, Arc<EventBlock>>,
    oldest_first: VecDeque<EventId>,
    bytes: usize,
}

impl KeptBlocks {
    fn is_too_much(&self) -> bool {
        self.bytes > MOST_KEPT_BYTES || self.blocks.len() > MOST_KEPT_BLOCKS
    }
}

impl RecentBlocks {
    fn locked(&self) -> MutexGuard<'_, KeptBlocks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, id: EventId) -> Option<Arc<EventBlock>> {
        self.locked().blocks.get(&id).cloned()
    }

    fn keep(&self, id: EventId, block: &Arc<EventBlock>) {
        let mut kept = self.locked();
        if kept.blocks.insert(id, block.clone()).is_none() {
            kept.oldest_first.push_back(id);
            kept.bytes += block.bytes();
        }
        while kept.is_too_much()
            && let Some(oldest) = kept.oldest_first.pop_front()
            && let Some(dropped) = kept.blocks.remove(&oldest)
        {
            kept.bytes -= dropped.bytes();
        }
    }
}

/// A damaged event is left out, as its alert is worth telling of without it.
pub async fn texts(
    store: &Store,
    addresses: &[EventAddress],
) -> Result<HashMap<EventAddress, Arc<str>>> {
    let in_order: BTreeSet<EventAddress> = addresses.iter().copied().collect();
    let in_order: Vec<EventAddress> = in_order.into_iter().collect();
    let by_block: Vec<&[EventAddress]> = in_order.chunk_by(|a, b| a.block == b.block).collect();

    let mut texts = HashMap::new();
    for some in by_block.chunks(BLOCKS_AT_ONCE) {
        let blocks = blocks(store, some.iter().map(|addresses| addresses[0].block)).await?;
        for &address in some.iter().copied().flatten() {
            match blocks
                .get(&address.block)
                .map(|block| block.event(address.place))
            {
                Some(Ok(text)) => {
                    texts.insert(address, text);
                }
                Some(Err(error)) => log_damage(address.block, &error),
                None => {}
            }
        }
    }
    Ok(texts)
}

pub async fn text(store: &Store, address: EventAddress) -> Result<Option<Arc<str>>> {
    Ok(texts(store, &[address]).await?.remove(&address))
}

async fn blocks(
    store: &Store,
    ids: impl Iterator<Item = EventId>,
) -> Result<HashMap<EventId, Arc<EventBlock>>> {
    let mut blocks = HashMap::new();
    let mut missing = Vec::new();
    for id in ids {
        match store.recent_events.get(id) {
            Some(block) => {
                blocks.insert(id, block);
            }
            None => missing.push(id),
        }
    }
    if missing.is_empty() {
        return Ok(blocks);
    }

    let select = sql!("SELECT id, body FROM events WHERE id IN");
    let rows = store.rows_among(select, &missing).await?;
    let recent = store.recent_events.clone();
    let unpack = move || {
        for row in rows {
            let id = row.read("id")?;
            // Another report may have unpacked it meanwhile.
            let block = match recent.get(id) {
                Some(block) => Ok(block),
                None => EventBlock::unpack(&row.read::<Vec<u8>>("body")?).map(Arc::new),
            };
            match block {
                Ok(block) => {
                    recent.keep(id, &block);
                    blocks.insert(id, block);
                }
                Err(error) => log_damage(id, &error),
            }
        }
        Ok(blocks)
    };
    off_thread(unpack).await?
}

fn log_damage(block: EventId, error: &xsieve_engine::Error) {
    tracing::error!(event = block.0, "cannot read an event: {error}");
}

pub fn insert(batch: &mut Batch, events: EventWriter, now: Time) {
    let blocks = events.finish().into_iter();
    let rows = blocks.map(|(id, body)| row![id, now, body]);
    batch.insert("INSERT INTO events (id, at, body)", rows, "");
}

/// A block stays for as long as an alert refers to it.
///
/// An alert never refers to a block from before it opened, and ids go by time. So this reads only
/// the old blocks and the old alerts, of which few are left, and any alerts from a wrong clock.
pub async fn purge_unused(store: &Store, before: Time, now: Time) -> Result {
    let old = first_id_at(before + ID_LEAD);
    let unused = sql!(
        "SELECT id FROM events WHERE id < ? AND at < ? \
        EXCEPT SELECT event FROM alerts WHERE id < ? EXCEPT SELECT event FROM alerts WHERE id > ?",
        old,
        before,
        old,
        old.max(first_id_at(now))
    );
    delete_gradually(store, "events", unused).await
}

#[cfg(test)]
mod tests {
    use xsieve_engine::codec::compress;

    use super::*;

    #[test]
    fn only_the_latest_blocks_are_kept_whether_they_are_small_or_large() {
        for (bytes, kept) in [(10, MOST_KEPT_BLOCKS), (1 << 20, 32)] {
            let stored = compress(&vec![b'x'; bytes]);
            let block = Arc::new(EventBlock::unpack(&stored).unwrap());
            let recent = RecentBlocks::default();
            let ids: Vec<EventId> = (0..5000).map(EventId).collect();
            for &id in &ids {
                recent.keep(id, &block);
            }

            let is_kept = |id: &&EventId| recent.get(**id).is_some();
            let found: Vec<EventId> = ids.iter().filter(is_kept).copied().collect();
            assert_eq!(found, ids[ids.len() - kept..]);
        }
    }
}
