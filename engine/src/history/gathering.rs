//! Making a run of publications, by gathering each key's events.
//!
//! A timeline's event is the XML of a record within its ancestors, and then the number of those.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use xsieve_filter::{Document, Records};

use super::blocks::BlockWriter;
use super::runs::{Contents, Member, Run};
use super::timelines::TimelineWriter;
use crate::catalog::{Mode, View};
use crate::codec::{damaged, fingerprint};
use crate::rules::{Key, StoredDocument, StoredRecord, is_withdrawal};
use crate::{Error, Result, Time};

/// A run ends once this much XML has been read for it, or this much is held for it.
const FULL_BYTES: usize = 48 << 20;
/// Records that nest, or that share large ancestors, can have events far larger than their
/// publication. One that would need more memory than this is left out.
const MOST_HELD_BYTES: usize = 256 << 20;
/// About the memory of an event besides its text.
const EVENT_OVERHEAD: usize = 96;

/// This fingerprint changes when the view would make other timelines of the same publications.
pub fn timeline_rule(view: &View) -> u32 {
    let spec = view.spec();
    let fields = &view.fields.fingerprints;
    fingerprint(&(view.rule, fields, &spec.remove, &spec.resolved))
}

#[derive(PartialEq)]
struct Event {
    /// The events of one document share this.
    header: Arc<str>,
    rest: Box<str>,
}

#[derive(Default)]
struct Gathered {
    entries: Vec<(usize, Option<Event>)>,
    /// How many publications had been read when the key was last seen.
    seen_in: usize,
}

pub struct RunBuilder {
    view: Arc<View>,
    only_key: Option<Key>,
    members: Vec<Member>,
    /// The places of the members that were read. The others repeat the one before them.
    read_places: Vec<usize>,
    gathered: HashMap<Key, Gathered>,
    read_bytes: usize,
    held_bytes: usize,
}

impl RunBuilder {
    pub fn new(view: Arc<View>) -> Self {
        Self {
            view,
            only_key: None,
            members: Vec::new(),
            read_places: Vec::new(),
            gathered: HashMap::default(),
            read_bytes: 0,
            held_bytes: 0,
        }
    }

    /// Its run has no other key's timeline.
    pub fn of_key(view: Arc<View>, key: Key) -> Self {
        Self {
            only_key: Some(key),
            ..Self::new(view)
        }
    }

    pub fn is_full(&self) -> bool {
        self.read_bytes.max(self.held_bytes) >= FULL_BYTES
    }

    fn is_of_snapshots(&self) -> bool {
        self.view.spec().mode == Mode::Snapshot
    }

    /// Adds the next publication. Its XML is asked for only if it is needed.
    pub fn add<Xml: AsRef<[u8]>>(&mut self, mut member: Member, xml: impl FnOnce() -> Result<Xml>) {
        let content_of = |member: &Member| member.repeats.unwrap_or(member.id);
        if self.is_of_snapshots()
            && let Some(before) = self.members.last()
            && content_of(before) == content_of(&member)
        {
            member.is_left_out = before.is_left_out;
        } else {
            let reading = xml().and_then(|xml| self.read(xml.as_ref(), member.at));
            member.is_left_out = reading.is_err();
        }
        self.members.push(member);
    }

    fn read(&mut self, xml: &[u8], at: Time) -> Result {
        self.read_places.push(self.members.len());
        self.read_bytes += xml.len();
        for stored in StoredDocument::of_publication(&self.view, xml, at)? {
            if self.view.split.is_some() {
                self.gather_records(&stored)?;
            } else {
                let event = Event {
                    header: Arc::default(),
                    rest: format!("{}0", stored.doc.to_xml_without(|_| false)).into(),
                };
                self.gather(&None, Some(event));
            }
        }
        Ok(())
    }

    fn gather_records(&mut self, stored: &StoredDocument) -> Result {
        let doc = &stored.doc;
        if self.view.spec().mode == Mode::Stream && is_withdrawal(doc) {
            return Ok(());
        }
        let removals = stored.removals(&self.view);

        let records = Records::new(doc, &stored.records);
        let header: Arc<str> = records.header().into();
        self.held_bytes += header.len();
        for (number, key) in stored.keys.iter().enumerate() {
            if self.only_key.as_ref().is_some_and(|only| only != key) {
                continue;
            }
            if self.held_bytes > MOST_HELD_BYTES {
                return Err(Error::too_large("the events are too large"));
            }

            let is_present = !removals[number];
            let event = is_present.then(|| event_of(doc, &records, number, &header));
            self.gather(key, event);
        }
        Ok(())
    }

    fn gather(&mut self, key: &Key, event: Option<Event>) {
        let is_of_snapshots = self.is_of_snapshots();
        let gathered = self.gathered.entry(key.clone()).or_default();
        if is_of_snapshots {
            // Of several records with one key, the first stands for all.
            if gathered.seen_in == self.read_places.len() {
                return;
            }
            gathered.note_absence(&self.read_places[..self.read_places.len() - 1]);
            gathered.seen_in = self.read_places.len();
            if gathered
                .entries
                .last()
                .is_some_and(|(_, last)| *last == event)
            {
                return;
            }
        }
        self.held_bytes += EVENT_OVERHEAD + event.as_ref().map_or(0, |event| event.rest.len());
        gathered.entries.push((self.members.len(), event));
    }

    pub fn finish(self) -> Run {
        let is_of_snapshots = self.is_of_snapshots();
        let mut by_key: Vec<(Key, Gathered)> = self.gathered.into_iter().collect();
        by_key.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));

        let mut blocks = BlockWriter::default();
        for (key, mut gathered) in by_key {
            if is_of_snapshots {
                gathered.note_absence(&self.read_places);
            }
            let key = key.unwrap_or_default();
            let mut writer = TimelineWriter::new(key.as_bytes(), is_of_snapshots);
            for (place, event) in gathered.entries {
                let text = event.map(|event| [&*event.header, &event.rest].concat());
                writer.push(place, text.as_deref().map(str::as_bytes));
            }
            if let Some(timeline) = writer.finish() {
                blocks.add(timeline);
            }
        }
        Run {
            contents: Contents {
                is_of_snapshots,
                members: self.members,
            },
            blocks: blocks.finish(),
        }
    }
}

impl Gathered {
    /// Ends the record at the first of these snapshots that came after it was last seen.
    fn note_absence(&mut self, read_places: &[usize]) {
        if let Some(&place) = read_places.get(self.seen_in) {
            self.entries.push((place, None));
        }
    }
}

fn event_of(doc: &Document, records: &Records<'_>, number: usize, header: &Arc<str>) -> Event {
    let record = StoredRecord::of(doc, records, number, None, Time::default());
    let mut text = record.event;
    // Writing to a string cannot fail.
    let _ = write!(text, "{}", record.depth);
    match text.strip_prefix(&**header) {
        Some(rest) => Event {
            header: header.clone(),
            rest: rest.into(),
        },
        None => Event {
            header: Arc::default(),
            rest: text.into(),
        },
    }
}

/// Reads a timeline's event, which has neither a key nor a time.
pub(super) fn read_event(event: &[u8]) -> Result<StoredRecord> {
    let text = str::from_utf8(event).map_err(damaged)?;
    let xml = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    Ok(StoredRecord {
        key: None,
        event: xml.into(),
        depth: text[xml.len()..].parse().map_err(damaged)?,
        at: Time::default(),
    })
}
