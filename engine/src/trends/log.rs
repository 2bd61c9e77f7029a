//! How a scope's tracks are stored: one entry with all of them, and then one with the samples of
//! each commit.
//!
//! So a commit writes about what it sampled, and a node that is behind reads only what it lacks.
//! Once the samples outweigh the tracks, those are written whole again. The entries are in the
//! binary form of `codec.rs`, so no type in them may change its order.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xsieve_filter::TrendFunction;

use super::series::{Purpose, Sample, Series};
use super::tracks::{SampledSeries, Track, Tracks};
use crate::codec::{append_binary, compress, damaged, decompress, new_binary, read_current_form};
use crate::rules::Key;
use crate::{Result, Span};

/// Reading an entry costs about as much as this many of its samples.
const WEIGHT_OF_AN_ENTRY: usize = 50;
/// Below this, reading the entries costs less than the deletions that would spare it.
const LEAST_WEIGHT_TO_REWRITE: usize = 2000;

/// A function is stored as its place here.
const FUNCTIONS: [TrendFunction; 8] = [
    TrendFunction::Previous,
    TrendFunction::Change,
    TrendFunction::Rate,
    TrendFunction::AvgOver,
    TrendFunction::MinOver,
    TrendFunction::MaxOver,
    TrendFunction::TimeUntil,
    TrendFunction::Deviation,
];

pub(super) type LoggedSample = (Key, Sample);

/// What the next entry must hold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Unsaved {
    #[default]
    Samples,
    /// Something changed that samples cannot say, as when a track was added.
    Everything,
}

pub struct LogEntry {
    /// A scope's entries are numbered from 1, without a gap.
    pub number: u64,
    /// The entries before it are no longer needed.
    pub is_whole: bool,
    pub body: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
enum Body<'a> {
    Whole(Vec<StoredTrack<'a>>),
    Samples(Vec<(Arc<str>, Vec<LoggedSample>)>),
}

#[derive(Serialize, Deserialize)]
struct StoredTrack<'a> {
    name: Arc<str>,
    function: usize,
    window_millis: i64,
    series: Vec<(Key, Cow<'a, Series>)>,
}

impl<'a> StoredTrack<'a> {
    fn of((name, track): (&Arc<str>, &'a Track)) -> Self {
        let Purpose { function, window } = track.purpose;
        let series = track.series.iter();
        Self {
            name: name.clone(),
            function: FUNCTIONS
                .iter()
                .take_while(|&&known| known != function)
                .count(),
            window_millis: window.millis(),
            series: series
                .map(|(key, known)| (key.clone(), Cow::Borrowed(&known.series)))
                .collect(),
        }
    }

    fn into_track(self) -> Result<(Arc<str>, Track)> {
        let function = FUNCTIONS.get(self.function);
        let purpose = Purpose {
            function: *function.ok_or_else(|| damaged("unknown function of time"))?,
            window: Span(self.window_millis),
        };
        let unsampled = |(key, series): (Key, Cow<'_, Series>)| {
            let series = series.into_owned();
            (key, SampledSeries { series, round: 0 })
        };
        let track = Track {
            purpose,
            series: self.series.into_iter().map(unsampled).collect(),
            unsaved: Vec::new(),
        };
        Ok((self.name, track))
    }
}

impl Body<'_> {
    fn pack(&self) -> Vec<u8> {
        let mut binary = new_binary();
        append_binary(self, &mut binary);
        compress(&binary)
    }

    fn unpack(stored: &[u8]) -> Result<Self> {
        read_current_form(&decompress(stored)?)
    }
}

fn weight_of(samples: &[(Arc<str>, Vec<LoggedSample>)]) -> usize {
    let count: usize = samples.iter().map(|(_, samples)| samples.len()).sum();
    WEIGHT_OF_AN_ENTRY + count
}

impl Tracks {
    /// Gives the entry for all that has changed since the last one, if anything has.
    pub(crate) fn next_entry(&mut self) -> Option<LogEntry> {
        let mut samples = Vec::new();
        for (name, track) in &mut self.tracks {
            if !track.unsaved.is_empty() {
                samples.push((name.clone(), std::mem::take(&mut track.unsaved)));
            }
        }
        let unsaved = std::mem::take(&mut self.unsaved);
        if unsaved == Unsaved::Samples && samples.is_empty() {
            return None;
        }

        self.logged_weight += weight_of(&samples);
        let is_whole =
            unsaved == Unsaved::Everything || self.logged_weight > self.weight_to_rewrite;
        let body = if is_whole {
            self.note_written_whole();
            Body::Whole(self.tracks.iter().map(StoredTrack::of).collect()).pack()
        } else {
            Body::Samples(samples).pack()
        };
        self.last_entry += 1;
        Some(LogEntry {
            number: self.last_entry,
            is_whole,
            body,
        })
    }

    fn note_written_whole(&mut self) {
        let all_series = self.tracks.values().flat_map(|track| track.series.values());
        let points: usize = all_series.map(|known| 1 + known.series.points.len()).sum();
        self.logged_weight = 0;
        self.weight_to_rewrite = LEAST_WEIGHT_TO_REWRITE.max(2 * points);
    }

    /// Applies the entry that follows its last one, or any later one that is whole.
    pub fn take_in(&mut self, number: u64, body: &[u8]) -> Result {
        match Body::unpack(body)? {
            Body::Whole(tracks) => {
                let tracks = tracks.into_iter().map(StoredTrack::into_track);
                self.tracks = tracks.collect::<Result<_>>()?;
                self.note_written_whole();
            }
            Body::Samples(_) if number != self.last_entry + 1 => {
                return Err(damaged("a log of series has a gap"));
            }
            Body::Samples(samples) => {
                self.logged_weight += weight_of(&samples);
                for (name, samples) in samples {
                    let track = self.tracks.get_mut(&name);
                    let track = track.ok_or_else(|| damaged("a sample has no track"))?;
                    for (key, sample) in samples {
                        track.add(&key, sample, 1, None);
                    }
                }
            }
        }
        self.last_entry = number;
        Ok(())
    }

    /// Tracks that know nothing, for a log that cannot be read. Their first entry replaces it.
    pub fn starting_over_after(last_entry: u64) -> Self {
        let mut tracks = Self::default();
        tracks.last_entry = last_entry;
        tracks.unsaved = Unsaved::Everything;
        tracks
    }
}
