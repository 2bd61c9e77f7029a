//! All that one scope remembers for functions of time.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use xsieve_filter::{Document, Node, Trend, XPath};

use super::log::{LoggedSample, Unsaved};
use super::series::{Purpose, Sample, Series};
use crate::rules::Key;
use crate::{Span, Time};

const BETWEEN_SWEEPS: Span = Span::minutes(10);

/// A scope's tracks, by [`Trend::series`].
#[derive(Clone, Debug, Default)]
pub struct Tracks {
    pub(super) tracks: BTreeMap<Arc<str>, Track>,
    /// This is the number of the last entry of the log that they include.
    pub(super) last_entry: u64,
    /// This says how much has been logged since they were last written whole.
    pub(super) logged_weight: usize,
    /// Past this, they are written whole again.
    pub(super) weight_to_rewrite: usize,
    pub(super) unsaved: Unsaved,
    rounds: u64,
    swept_at: Time,
}

#[derive(Clone, Debug)]
pub(super) struct Track {
    pub purpose: Purpose,
    pub series: HashMap<Key, SampledSeries>,
    /// These are the samples that the log lacks.
    pub unsaved: Vec<LoggedSample>,
}

#[derive(Clone, Debug)]
pub(super) struct SampledSeries {
    pub series: Series,
    /// This is the last round that sampled it.
    pub round: u64,
}

/// One snapshot, or one record that comes by itself. It gives each series at most one sample, so
/// of the records that share a key the first counts.
#[derive(Clone, Copy)]
pub(crate) struct Round {
    number: u64,
    at: Time,
    weight: u32,
}

/// A record whose values are followed.
pub(crate) struct Subject {
    pub key: Key,
    /// A call's arguments are evaluated here.
    pub record: Node,
    /// Its result holds at this node, and within it.
    pub holder: Node,
}

impl Subject {
    /// Everything in the document counts for this record.
    pub fn alone(key: Key, record: Node) -> Self {
        Self {
            key,
            record,
            holder: Node::ROOT,
        }
    }

    /// The document as a whole, and each of its records.
    pub fn all_in(doc: &Document, records: &[Node], keys: &[Key]) -> Vec<Self> {
        let mut subjects = Vec::with_capacity(1 + records.len());
        subjects.push(Self::alone(None, doc.root_element()));
        for (&record, key) in records.iter().zip(keys) {
            subjects.push(Self {
                key: key.clone(),
                record,
                holder: record,
            });
        }
        subjects
    }
}

impl Track {
    fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            series: HashMap::default(),
            unsaved: Vec::new(),
        }
    }

    /// Says whether the sample changed anything. Without a `round`, it is always taken.
    pub fn add(&mut self, key: &Key, sample: Sample, weight: u32, round: Option<u64>) -> bool {
        let is_number = sample.value.is_finite();
        let Some(known) = self.series.get_mut(key) else {
            if is_number {
                let series = Series::starting_with(self.purpose, sample, weight);
                let round = round.unwrap_or_default();
                self.series
                    .insert(key.clone(), SampledSeries { series, round });
            }
            return is_number;
        };
        if let Some(round) = round
            && std::mem::replace(&mut known.round, round) == round
        {
            return false;
        }

        if is_number {
            known.series.add(self.purpose, sample, weight);
            return true;
        }
        !std::mem::replace(&mut known.series.is_unknown, true)
    }
}

impl Tracks {
    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    pub fn last_entry(&self) -> u64 {
        self.last_entry
    }

    /// How far back the track with the shortest window looks.
    pub(crate) fn shortest_reach(&self) -> Option<Span> {
        self.tracks
            .values()
            .map(|track| track.purpose.reach())
            .min()
    }

    pub(crate) fn has(&self, call: &Trend) -> bool {
        self.tracks.contains_key(call.series())
    }

    /// `weight` counts the publications that it stands for, which is 1 unless some were skipped.
    pub(crate) fn start_round(&mut self, at: Time, weight: u32) -> Round {
        self.rounds += 1;
        Round {
            number: self.rounds,
            at,
            weight,
        }
    }

    /// How many series the call's track would have after these samples.
    pub(crate) fn series_with(&self, call: &Trend, subjects: &[Subject], values: &[f64]) -> usize {
        let series = self.tracks.get(call.series()).map(|track| &track.series);
        let is_new = |(subject, value): &(&Subject, &f64)| {
            value.is_finite() && !series.is_some_and(|series| series.contains_key(&subject.key))
        };
        let new = subjects.iter().zip(values).filter(is_new).count();
        series.map_or(0, HashMap::len) + new
    }

    /// `values` has what the call's first argument gives at each subject.
    pub(crate) fn sample(
        &mut self,
        call: &Trend,
        round: Round,
        subjects: &[Subject],
        values: &[f64],
    ) {
        let track = self.tracks.entry(call.series().clone()).or_insert_with(|| {
            self.unsaved = Unsaved::Everything;
            Track::new(Purpose::of(call))
        });
        for (subject, &value) in subjects.iter().zip(values) {
            let sample = Sample {
                at: round.at,
                value,
            };
            let is_change = track.add(&subject.key, sample, round.weight, Some(round.number));
            if is_change && self.unsaved == Unsaved::Samples {
                track.unsaved.push((subject.key.clone(), sample));
            }
        }
    }

    /// Sets the call's results on the document. `levels` is empty, or has one for each subject.
    pub(crate) fn show(
        &self,
        call: &Trend,
        doc: &mut Document,
        subjects: &[Subject],
        levels: &[f64],
    ) {
        let track = self.tracks.get(call.series());
        let result = |(number, subject): (usize, &Subject)| {
            let level = levels.get(number).copied().unwrap_or(f64::NAN);
            let value = track.and_then(|track| {
                let known = track.series.get(&subject.key)?;
                Some(known.series.read(track.purpose, level))
            });
            (subject.holder, value.unwrap_or(f64::NAN))
        };
        doc.set_trend(call, subjects.iter().enumerate().map(result).collect());
    }

    /// Does the same as [`Self::show`] outside a scope update, where nobody pays.
    pub(crate) fn show_unpaid(&self, call: &Trend, doc: &mut Document, subjects: &[Subject]) {
        let levels = call.level().map(|level| numbers(level, doc, subjects));
        self.show(call, doc, subjects, &levels.unwrap_or_default());
    }

    /// Whether it has a track whose name does not pass the test.
    pub(crate) fn has_other_than(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.tracks.keys().any(|name| !is_wanted(name))
    }

    pub(crate) fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.tracks.retain(|name, _| is_wanted(name));
        self.unsaved = Unsaved::Everything;
    }

    /// Takes over the tracks of these calls that it lacks. One that `other` lacks too starts empty.
    pub(crate) fn adopt(&mut self, mut other: Self, calls: &[Arc<Trend>]) {
        for call in calls {
            let mut track = match other.tracks.remove(call.series()) {
                Some(track) => track,
                None => Track::new(Purpose::of(call)),
            };
            // The rounds were those of `other`.
            for known in track.series.values_mut() {
                known.round = 0;
            }
            self.tracks.entry(call.series().clone()).or_insert(track);
        }
        self.unsaved = Unsaved::Everything;
    }

    /// Now and then, forgets the records whose last number is too old to matter.
    pub(crate) fn sweep(&mut self, now: Time) {
        if self.swept_at <= now && now < self.swept_at + BETWEEN_SWEEPS {
            return;
        }
        self.swept_at = now;
        for track in self.tracks.values_mut() {
            let start = now - track.purpose.reach();
            let before = track.series.len();
            track
                .series
                .retain(|_, known| known.series.latest.at >= start);
            if track.series.len() < before {
                track.series.shrink_to_fit();
                self.unsaved = Unsaved::Everything;
            }
        }
    }
}

/// What an expression gives at each subject. It is NaN once its budget has run out.
fn numbers(xpath: &XPath, doc: &Document, subjects: &[Subject]) -> Vec<f64> {
    let mut evaluation = xpath.on(doc);
    let number = |subject: &Subject| evaluation.number(subject.record).unwrap_or(f64::NAN);
    subjects.iter().map(number).collect()
}
