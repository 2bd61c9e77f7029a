//! Evaluating an expression on a record at each time in its history.

use std::ops::RangeInclusive;

use xsieve_filter::{Document, Evaluation, Node, Options, OverBudget, XPath};

use super::blocks::TimelineReader;
use super::gathering::read_event;
use super::points::Point;
use super::runs::{Contents, Member, Run};
use super::timelines::Timeline;
use crate::keys::bounded;
use crate::rules::VisiblePart;
use crate::trends::Replay;
use crate::xpaths::{compile, with_namespaces};
use crate::{Error, Result, Time};

/// All the points of a chart together may take this many steps.
const MOST_STEPS: u64 = 200_000_000;
/// A point costs about as much as parsing this many bytes.
const POINT_WEIGHT: usize = 256;

/// What one run has of one record.
pub struct RecordHistory {
    contents: Contents,
    timeline: Timeline,
}

impl RecordHistory {
    /// The run needs only the block that the key belongs in.
    pub fn in_run(run: Run, key: &str) -> Result<Self> {
        let mut reader = TimelineReader::new(&run.blocks);
        let timeline = loop {
            match reader.next_timeline()? {
                Some(timeline) if timeline.key != key.as_bytes() => {}
                found => break found.unwrap_or_default(),
            }
        };
        Ok(Self {
            contents: run.contents,
            timeline,
        })
    }

    pub fn members(&self) -> &[Member] {
        &self.contents.members
    }

    /// The work of charting it, in bytes of XML.
    pub fn weight(&self) -> usize {
        self.timeline.event_bytes
            + POINT_WEIGHT * self.members().len()
            + self.timeline.entries.steps.len()
    }
}

pub struct Chart {
    visible: VisiblePart,
    /// The record was visible when it was last there.
    was_visible: bool,
    field: XPath,
    replay: Replay,
    /// Points are made for this period.
    period: RangeInclusive<Time>,
    /// Functions of time need the values from this time on, which may be before the period.
    needs_from: Time,
    steps_left: u64,
    pub points: Vec<Point>,
    /// The record was there at some time in the period.
    pub has_seen_record: bool,
    /// So many publications in the period are missing from the timelines.
    pub left_out: usize,
}

/// A record within its event.
type Sighting = (Document, Node);

impl Chart {
    pub fn new(
        visible: &VisiblePart,
        field: &str,
        options: &Options,
        period: RangeInclusive<Time>,
    ) -> Result<Self> {
        let options =
            with_namespaces(options, &visible.view.spec().namespaces).functions_of_time(true);
        let mut xpath = compile("field", field, &options)?;
        if is_bare_name(field) {
            xpath = compile("field", &format!("@{field} | {field}"), &options)?;
        }
        let replay = Replay::of(&xpath);
        Ok(Self {
            visible: visible.clone(),
            was_visible: false,
            field: xpath,
            needs_from: *period.start() - replay.reach(),
            replay,
            period,
            steps_left: MOST_STEPS,
            points: Vec::new(),
            has_seen_record: false,
            left_out: 0,
        })
    }

    pub fn needs_from(&self) -> Time {
        self.needs_from
    }

    pub fn has_functions_of_time(&self) -> bool {
        self.needs_from < *self.period.start()
    }

    /// Adds the points of the next run. The runs must come oldest first.
    pub fn extend(&mut self, history: &RecordHistory) -> Result {
        let members = history.members();
        let is_missed = |member: &&Member| member.is_left_out && self.period.contains(&member.at);
        self.left_out += members.iter().filter(is_missed).count();

        if !history.contents.is_of_snapshots {
            return history.timeline.for_each(|entry| {
                let own = members.get(entry.place..=entry.place);
                self.add_news(own.unwrap_or_default(), entry.event)
            });
        }

        // A snapshot's record stays as it is until the next entry.
        let mut since = 0;
        let mut event: Option<Vec<u8>> = None;
        history.timeline.for_each(|entry| {
            let unchanged = members.get(since..entry.place).unwrap_or_default();
            self.add_points(unchanged, event.as_deref())?;
            since = entry.place;
            event = entry.event.map(Vec::from);
            Ok(())
        })?;
        self.add_points(members.get(since..).unwrap_or_default(), event.as_deref())
    }

    /// Outside a snapshot, even a point without a value would show that the key was published.
    fn add_news(&mut self, members: &[Member], event: Option<&[u8]>) -> Result {
        if self.visible.is_everything() {
            return self.add_points(members, event);
        }

        let is_visible = self.sighting_of(event)?.is_some();
        let was_visible = std::mem::replace(&mut self.was_visible, is_visible);
        if is_visible || was_visible {
            self.add_points(members, event)?;
        }
        Ok(())
    }

    /// Gives `None` if the record was absent, or was somebody else's.
    fn sighting_of(&self, event: Option<&[u8]>) -> Result<Option<Sighting>> {
        let Some(event) = event else {
            return Ok(None);
        };
        let mut stored = read_event(event)?;
        if self.visible.is_everything() {
            return stored.parse().map(Some);
        }

        // The fields were worked out beside the record's siblings, so they are worked out anew.
        let view = &self.visible.view;
        let (doc, record) = stored.parse()?;
        let is_field = |node: &Node| view.spec().fields.contains_key(doc.local_name(*node));
        let fields: Vec<Node> = doc.attributes_of(record).filter(is_field).collect();
        stored.event = doc.to_xml_without(|node| fields.contains(&node));

        let Some(visible_record) = self.visible.own_record(&stored)? else {
            return Ok(None);
        };
        visible_record.parse_with_fields(view).map(Some)
    }

    /// Adds a point for each of the publications, in all of which the record had this event.
    fn add_points(&mut self, members: &[Member], event: Option<&[u8]>) -> Result {
        let needed = self.needs_from..=*self.period.end();
        let is_needed = |member: &&Member| !member.is_left_out && needed.contains(&member.at);
        let mut members = members.iter().filter(is_needed).peekable();
        if members.peek().is_none() {
            return Ok(());
        }

        let mut sighting = self.sighting_of(event)?;
        for member in members {
            let point = match &mut sighting {
                Some((doc, record)) => self.point_of(member.at, doc, *record),
                None => Ok(absent(member.at)),
            };
            let point = point.map_err(too_costly)?;
            if self.period.contains(&member.at) {
                self.has_seen_record |= sighting.is_some();
                self.points.push(point);
            }
        }
        Ok(())
    }

    /// Evaluates the field on the record as it was at a time. The calls come in the order of time.
    fn point_of(
        &mut self,
        at: Time,
        doc: &mut Document,
        record: Node,
    ) -> Result<Point, OverBudget> {
        doc.set_time(at.seconds());
        self.replay.advance(at, doc, record, &mut self.steps_left)?;

        let is_path = self.field.selects_nodes();
        let mut evaluation = self.field.on(doc);
        let read = |evaluation: &mut Evaluation<'_>| read_point(evaluation, is_path, record, at);
        let (point, steps) = evaluation.within(self.steps_left, read);
        self.steps_left = self.steps_left.saturating_sub(steps);
        point
    }
}

fn too_costly(_: OverBudget) -> Error {
    Error::invalid_field("field", "it exceeds its step budget on this data")
}

fn read_point(
    field: &mut Evaluation<'_>,
    is_path: bool,
    record: Node,
    at: Time,
) -> Result<Point, OverBudget> {
    let Some(text) = field.strings(record)?.into_iter().next() else {
        return Ok(absent(at));
    };
    // Arithmetic on a field that is absent gives this, as does too little data.
    if !is_path && text == "NaN" {
        return Ok(absent(at));
    }
    let number = field.number(record)?;
    Ok(Point {
        at,
        value: number.is_finite().then_some(number),
        text: Some(bounded(text)),
        after_gap: false,
    })
}

fn absent(at: Time) -> Point {
    Point {
        at,
        value: None,
        text: None,
        after_gap: false,
    }
}

fn is_bare_name(field: &str) -> bool {
    let starts_name = |letter: char| letter.is_alphabetic() || letter == '_';
    let is_of_name = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    field.starts_with(starts_name) && field.chars().all(is_of_name)
}
