//! Events, which are records inside their ancestors, and the blocks in which they are stored.
//!
//! The events of one update are compressed together, and each is known by its place in its block.
//! An event usually starts as the one before it does, and only the rest of it is stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::codec::{append_binary, binary_items, compress, damaged, decompress};
use crate::ids::Ids;
use crate::{EventId, Result, Time};

/// A block ends at about this size. All of it must be unpacked to read one event.
const BLOCK_BYTES: usize = 64 << 10;
/// A block starts with this. Until format 4, a row was one event's XML, which never does.
const BLOCK_MARK: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventAddress {
    pub block: EventId,
    pub place: u32,
}

/// An event's block, its size as text, and its place in the block.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EventRef(EventId, usize, #[serde(default)] u32);

impl EventRef {
    pub fn address(self) -> EventAddress {
        EventAddress {
            block: self.0,
            place: self.2,
        }
    }

    pub(crate) fn bytes(self) -> usize {
        self.1
    }
}

#[derive(Serialize, Deserialize)]
struct StoredEvent<'a> {
    /// The event starts with this many bytes of the block's first.
    shared: usize,
    rest: &'a str,
}

/// Gathers the events of one update.
#[derive(Debug, Default)]
pub struct EventWriter {
    /// These are compressed.
    full_blocks: Vec<(EventId, Vec<u8>)>,
    open_block: Option<OpenBlock>,
}

#[derive(Debug)]
struct OpenBlock {
    id: EventId,
    first_event: String,
    count: u32,
    body: Vec<u8>,
}

impl EventWriter {
    pub(crate) fn add(&mut self, event: &str, ids: &Ids, now: Time) -> EventRef {
        let block = self.open_block.get_or_insert_with(|| OpenBlock {
            id: EventId(ids.next(now)),
            first_event: String::new(),
            count: 0,
            body: vec![BLOCK_MARK],
        });
        let shared = common_prefix(&block.first_event, event);
        let rest = &event[shared..];
        append_binary(&StoredEvent { shared, rest }, &mut block.body);

        let added = EventRef(block.id, event.len(), block.count);
        block.count += 1;
        if block.body.len() >= BLOCK_BYTES {
            self.end_block();
        } else if block.count == 1 {
            block.first_event = event.into();
        }
        added
    }

    fn end_block(&mut self) {
        if let Some(block) = self.open_block.take() {
            self.full_blocks.push((block.id, compress(&block.body)));
        }
    }

    /// Gives each block's id and body.
    pub fn finish(mut self) -> Vec<(EventId, Vec<u8>)> {
        self.end_block();
        self.full_blocks
    }
}

/// The length of what two texts start with alike.
fn common_prefix(first: &str, second: &str) -> usize {
    // Comparing whole chunks is many times faster, and a header can have kilobytes.
    const CHUNK: usize = 64;
    let chunks = first.as_bytes().chunks_exact(CHUNK);
    let pairs = chunks.zip(second.as_bytes().chunks_exact(CHUNK));
    let in_chunks = CHUNK * pairs.take_while(|(a, b)| a == b).count();

    let bytes = first.bytes().zip(second.bytes()).skip(in_chunks);
    let in_bytes = bytes.take_while(|(a, b)| a == b).count();
    second.floor_char_boundary(in_chunks + in_bytes)
}

/// A block, unpacked.
pub struct EventBlock {
    /// Each event's length of shared text, and the rest of it.
    events: Vec<(usize, Box<str>)>,
    bytes: usize,
}

impl EventBlock {
    pub fn unpack(stored: &[u8]) -> Result<Self> {
        let body = decompress(stored)?;
        let mut events = Vec::new();
        match body.as_slice() {
            [BLOCK_MARK, items @ ..] => {
                for event in binary_items::<StoredEvent<'_>>(items) {
                    let event = event?;
                    events.push((event.shared, event.rest.into()));
                }
            }
            xml => events.push((0, String::from_utf8_lossy(xml).into())),
        }
        Ok(Self {
            events,
            bytes: body.len(),
        })
    }

    /// This is about the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn event(&self, place: u32) -> Result<Arc<str>> {
        let text = || {
            let (_, first) = self.events.first()?;
            let (shared, rest) = self.events.get(place as usize)?;
            Some([first.get(..*shared)?, rest].concat().into())
        };
        text().ok_or_else(|| damaged("a block lacks an event"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_back_as_they_were_and_their_header_is_stored_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let header: String = (0..8000).map(|_| random.alphanumeric()).collect();
        // These two letters share their first byte.
        let event = |number| format!("<c h='{header}'>{}{number}</c>", ['é', 'è'][number % 2]);

        let mut writer = EventWriter::default();
        let ids = Ids::new(0);
        let added: Vec<EventRef> = (0..1000)
            .map(|number| writer.add(&event(number), &ids, Time(1)))
            .collect();

        let blocks = writer.finish();
        assert_eq!(blocks.len(), 1);
        let block = EventBlock::unpack(&blocks[0].1).unwrap();
        assert!(block.bytes() < 25_000, "{}", block.bytes());
        for (number, added) in added.iter().enumerate() {
            assert_eq!(*block.event(added.address().place).unwrap(), event(number));
        }
    }
}
