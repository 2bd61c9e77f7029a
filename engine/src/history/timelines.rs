//! One key's successive events in a run, each as its differences from the one before.
//!
//! An entry has the place of its publication in the run, and the event, or none if the record is
//! gone. Among snapshots there is an entry only where something changed, and the record is absent
//! before the first. In the other modes there is one each time that the record was published.

use super::delta::{Delta, Original, read_unsigned, write_unsigned};
use crate::Result;
use crate::codec::damaged;

#[derive(Default)]
pub(super) struct Timeline {
    pub key: Vec<u8>,
    /// The first event is stored as its differences from this.
    pub start: Vec<u8>,
    pub entries: Delta,
    /// The size of all its events together, which a chart has to parse.
    pub event_bytes: usize,
}

pub(super) struct Entry<'a> {
    pub place: usize,
    pub event: Option<&'a [u8]>,
}

impl Timeline {
    pub fn for_each(&self, mut visit: impl FnMut(Entry<'_>) -> Result) -> Result {
        let mut entries = self.entries.reader();
        let mut event = self.start.clone();
        let mut previous = Vec::new();
        let mut place: usize = 0;
        while !entries.steps.is_empty() {
            let head = read_unsigned(&mut entries.steps);
            let head = head.ok_or_else(|| damaged("a timeline is cut short"))?;
            place = place.saturating_add((head >> 1) as usize);

            let is_present = head & 1 == 1;
            if is_present {
                std::mem::swap(&mut event, &mut previous);
                entries.apply(&previous, &mut event)?;
            }
            let event = is_present.then_some(event.as_slice());
            visit(Entry { place, event })?;
        }
        Ok(())
    }
}

pub(super) struct TimelineWriter {
    timeline: Timeline,
    is_of_snapshots: bool,
    last_place: usize,
    last_event: Vec<u8>,
    is_present: bool,
    /// A snapshot's entry waits here, as a later one for the same place replaces it.
    waiting: Option<(usize, Option<Vec<u8>>)>,
}

impl TimelineWriter {
    pub fn new(key: &[u8], is_of_snapshots: bool) -> Self {
        Self {
            timeline: Timeline {
                key: key.into(),
                ..Timeline::default()
            },
            is_of_snapshots,
            last_place: 0,
            last_event: Vec::new(),
            is_present: false,
            waiting: None,
        }
    }

    /// The places must not fall.
    pub fn push(&mut self, place: usize, event: Option<&[u8]>) {
        if !self.is_of_snapshots {
            self.write(place, event.map(Vec::from));
            return;
        }
        if let Some((waiting_place, _)) = self.waiting
            && waiting_place != place
        {
            self.write_waiting();
        }
        self.waiting = Some((place, event.map(Vec::from)));
    }

    fn write_waiting(&mut self) {
        let Some((place, event)) = self.waiting.take() else {
            return;
        };
        let before = self.is_present.then_some(&self.last_event);
        if event.as_ref() != before {
            self.write(place, event);
        }
    }

    fn write(&mut self, place: usize, event: Option<Vec<u8>>) {
        let entries = &mut self.timeline.entries;
        self.is_present = event.is_some();
        let head = ((place - self.last_place) as u64) << 1 | u64::from(self.is_present);
        write_unsigned(head, &mut entries.steps);
        self.last_place = place;

        let Some(event) = event else {
            return;
        };
        if self.timeline.start.is_empty() {
            self.timeline.start.clone_from(&event);
            self.last_event.clone_from(&event);
        }
        Original::new(&self.last_event).write_delta(&event, entries);
        self.timeline.event_bytes += event.len();
        self.last_event = event;
    }

    /// Gives none if it has no entry.
    pub fn finish(mut self) -> Option<Timeline> {
        self.write_waiting();
        (!self.timeline.entries.steps.is_empty()).then_some(self.timeline)
    }
}
