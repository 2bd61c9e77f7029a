//! Successive publications of a scope, arranged by key, and joining such runs.

use serde::{Deserialize, Serialize};

use super::blocks::{Block, BlockWriter, TimelineReader};
use super::timelines::{Timeline, TimelineWriter};
use crate::codec::{append_binary, compress, damaged, decompress, new_binary, read_current_form};
use crate::{Result, Time};

/// A publication in a run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Member {
    pub id: i64,
    pub at: Time,
    /// The earlier snapshot that it repeats.
    pub repeats: Option<i64>,
    /// What its row takes in the store.
    pub stored_bytes: u64,
    /// The timelines lack its records, as they were too large or could not be read.
    pub is_left_out: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub is_of_snapshots: bool,
    /// They come oldest first.
    pub members: Vec<Member>,
}

impl Contents {
    pub fn pack(&self) -> Vec<u8> {
        let mut binary = new_binary();
        append_binary(self, &mut binary);
        compress(&binary)
    }

    pub fn unpack(stored: &[u8]) -> Result<Self> {
        read_current_form(&decompress(stored)?)
    }
}

pub struct Run {
    pub contents: Contents,
    pub blocks: Vec<Block>,
}

/// A run whose timelines are being copied into another.
struct Input<'a> {
    reader: TimelineReader<'a>,
    next: Option<Timeline>,
    is_kept: &'a [bool],
    /// Each member's place in the new run. One that is dropped has that of the next that is kept.
    places: Vec<usize>,
}

impl Run {
    /// The runs must be of one mode, and come oldest first.
    pub fn merge(runs: &[Self]) -> Result<Self> {
        let members = runs.iter().map(|run| run.contents.members.len()).sum();
        Self::rewrite(runs, &vec![true; members])
    }

    /// `is_kept` has an item for each member of each run, and the last must be true.
    pub(super) fn rewrite(runs: &[Self], mut is_kept: &[bool]) -> Result<Self> {
        let is_of_snapshots = runs.iter().all(|run| run.contents.is_of_snapshots);
        let mut members = Vec::new();
        let mut inputs = Vec::new();
        for run in runs {
            let (own, later) = is_kept.split_at(run.contents.members.len());
            is_kept = later;
            inputs.push(Input::new(run, own, &mut members)?);
        }

        let mut blocks = BlockWriter::default();
        while let Some(key) = least_key(&inputs) {
            let mut writer = TimelineWriter::new(&key, is_of_snapshots);
            for input in &mut inputs {
                input.copy_timeline(&key, is_of_snapshots, &mut writer)?;
            }
            if let Some(timeline) = writer.finish() {
                blocks.add(timeline);
            }
        }
        Ok(Self {
            contents: Contents {
                is_of_snapshots,
                members,
            },
            blocks: blocks.finish(),
        })
    }
}

fn least_key(inputs: &[Input<'_>]) -> Option<Vec<u8>> {
    let timelines = inputs.iter().filter_map(|input| input.next.as_ref());
    timelines.map(|timeline| &timeline.key).min().cloned()
}

impl<'a> Input<'a> {
    /// Adds the members that are kept to `kept`.
    fn new(run: &'a Run, is_kept: &'a [bool], kept: &mut Vec<Member>) -> Result<Self> {
        let mut places = Vec::new();
        for (member, &is_kept) in run.contents.members.iter().zip(is_kept) {
            places.push(kept.len());
            if is_kept {
                kept.push(*member);
            }
        }

        let mut reader = TimelineReader::new(&run.blocks);
        Ok(Self {
            next: reader.next_timeline()?,
            reader,
            is_kept,
            places,
        })
    }

    fn copy_timeline(
        &mut self,
        key: &[u8],
        is_of_snapshots: bool,
        out: &mut TimelineWriter,
    ) -> Result {
        // A record of the run before is gone, unless this run's timeline says otherwise.
        if is_of_snapshots && let Some(&first) = self.places.first() {
            out.push(first, None);
        }
        let Some(timeline) = self.next.take_if(|timeline| timeline.key == key) else {
            return Ok(());
        };
        self.next = self.reader.next_timeline()?;

        timeline.for_each(|entry| {
            let Some(&place) = self.places.get(entry.place) else {
                return Err(damaged("a timeline is longer than its run"));
            };
            // What changed in a snapshot that is dropped still shows in the next.
            if is_of_snapshots || self.is_kept[entry.place] {
                out.push(place, entry.event);
            }
            Ok(())
        })
    }
}
