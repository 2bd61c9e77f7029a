//! The timelines of neighbouring keys, compressed together.

use serde::{Deserialize, Serialize};

use super::delta::{Delta, common_prefix};
use super::timelines::Timeline;
use crate::Result;
use crate::codec::{
    append_binary, as_bytes, compress, damaged, decompress, new_binary, read_current_form,
    take_binary,
};

/// A block ends at about this size. All of it must be decompressed to read one timeline.
const BLOCK_BYTES: usize = 256 << 10;

pub struct Block {
    /// It has the keys from this one up to the next block's. A run's first block has the empty key.
    pub first_key: Vec<u8>,
    pub body: Vec<u8>,
}

/// Each part is compressed by itself.
#[derive(Serialize, Deserialize)]
struct StoredBlock<'a> {
    #[serde(serialize_with = "as_bytes")]
    heads: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    steps: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    amounts: &'a [u8],
}

/// A timeline without its steps and amounts, of which this has only the lengths.
#[derive(Serialize, Deserialize)]
struct TimelineHead<'a> {
    #[serde(serialize_with = "as_bytes")]
    key: &'a [u8],
    /// Its start begins with this many bytes of the timeline's before it, such as a long header.
    shared: usize,
    #[serde(serialize_with = "as_bytes")]
    rest_of_start: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    text: &'a [u8],
    steps: usize,
    amounts: usize,
    event_bytes: usize,
}

/// The parts of a block while they are not compressed.
#[derive(Default)]
struct OpenBlock {
    heads: Vec<u8>,
    steps: Vec<u8>,
    amounts: Vec<u8>,
    /// The start of the timeline that was last written or read.
    last_start: Vec<u8>,
}

#[derive(Default)]
pub(super) struct BlockWriter {
    full: Vec<Block>,
    first_key: Vec<u8>,
    open: OpenBlock,
}

impl BlockWriter {
    /// The keys must rise.
    pub fn add(&mut self, timeline: Timeline) {
        let open = &self.open;
        if open.heads.len() + open.steps.len() + open.amounts.len() >= BLOCK_BYTES {
            self.end_block();
            self.first_key.clone_from(&timeline.key);
        }

        let open = &mut self.open;
        let shared = common_prefix(&open.last_start, &timeline.start);
        let head = TimelineHead {
            key: &timeline.key,
            shared,
            rest_of_start: &timeline.start[shared..],
            text: &timeline.entries.text,
            steps: timeline.entries.steps.len(),
            amounts: timeline.entries.amounts.len(),
            event_bytes: timeline.event_bytes,
        };
        append_binary(&head, &mut open.heads);
        open.steps.extend(timeline.entries.steps);
        open.amounts.extend(timeline.entries.amounts);
        open.last_start = timeline.start;
    }

    fn end_block(&mut self) {
        let open = std::mem::take(&mut self.open);
        let stored = StoredBlock {
            heads: &compress(&open.heads),
            steps: &compress(&open.steps),
            amounts: &compress(&open.amounts),
        };
        let mut body = new_binary();
        append_binary(&stored, &mut body);

        let first_key = std::mem::take(&mut self.first_key);
        self.full.push(Block { first_key, body });
    }

    /// Gives at least one block.
    pub fn finish(mut self) -> Vec<Block> {
        self.end_block();
        self.full
    }
}

/// Reads the timelines of some blocks in order, with one block in memory at a time.
pub(super) struct TimelineReader<'a> {
    unread: &'a [Block],
    open: OpenBlock,
    /// How much of each part of the open block has been read.
    heads_read: usize,
    steps_read: usize,
    amounts_read: usize,
}

impl<'a> TimelineReader<'a> {
    pub fn new(blocks: &'a [Block]) -> Self {
        Self {
            unread: blocks,
            open: OpenBlock::default(),
            heads_read: 0,
            steps_read: 0,
            amounts_read: 0,
        }
    }

    pub fn next_timeline(&mut self) -> Result<Option<Timeline>> {
        while self.heads_read == self.open.heads.len() {
            let Some((block, later)) = self.unread.split_first() else {
                return Ok(None);
            };
            let stored: StoredBlock<'_> = read_current_form(&block.body)?;
            *self = Self::new(later);
            self.open.heads = decompress(stored.heads)?;
            self.open.steps = decompress(stored.steps)?;
            self.open.amounts = decompress(stored.amounts)?;
        }

        let open = &mut self.open;
        let mut heads = &open.heads[self.heads_read..];
        let head: TimelineHead<'_> = take_binary(&mut heads)?;
        self.heads_read = open.heads.len() - heads.len();

        open.last_start.truncate(head.shared);
        open.last_start.extend_from_slice(head.rest_of_start);
        Ok(Some(Timeline {
            key: head.key.into(),
            start: open.last_start.clone(),
            entries: Delta {
                steps: take(&open.steps, &mut self.steps_read, head.steps)?,
                amounts: take(&open.amounts, &mut self.amounts_read, head.amounts)?,
                text: head.text.into(),
            },
            event_bytes: head.event_bytes,
        }))
    }
}

fn take(part: &[u8], read: &mut usize, length: usize) -> Result<Vec<u8>> {
    let taken = part[*read..].get(..length);
    let taken = taken.ok_or_else(|| damaged("a block is cut short"))?;
    *read += length;
    Ok(taken.into())
}
