//! What a publication in update mode leaves of each key at the importer.

use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::sync::Arc;

use xsieve_broker::{EventFrame, FramedRecords, Key, Result, ViewSpec, bounded};
use xsieve_filter::{Document, Node, Records};

use super::over_budget;

/// Each key has its last record's verdict.
#[derive(Default)]
pub(crate) struct Verdicts(BTreeMap<Key, Verdict>);

#[derive(Default)]
struct Verdict {
    /// This is the key's last record that crosses in this publication.
    crossing: Option<CrossingRecord>,
    passes: bool,
}

#[derive(Clone)]
pub(super) struct CrossingRecord {
    frame: Arc<EventFrame>,
    xml: String,
}

/// The keys of a publication, sorted by what must be done about them.
#[derive(Default)]
pub(crate) struct KeyChanges {
    /// The importer has these records afterwards.
    pub passing: Vec<FramedRecords>,
    /// The importer must have none of these keys afterwards.
    pub stopped: Vec<Key>,
    /// Of those, it may have these from earlier publications.
    pub stopped_before: Vec<Key>,
    /// The others cross in the publication itself, as these records.
    pub stopped_within: Vec<FramedRecords>,
}

impl Verdicts {
    /// `crossing` has `None` for each record that does not pass.
    pub(super) fn add(
        &mut self,
        document: &Document,
        records: &Records<'_>,
        crossing: Vec<Option<CrossingRecord>>,
        view: &ViewSpec,
    ) -> Result {
        let key_rule = view.compile_key()?;
        let mut key_rule = key_rule.on(document);
        for (node, record) in records.nodes().zip(crossing) {
            let text = key_rule.string(node).map_err(over_budget)?;
            let key = view.key.is_some().then(|| bounded(text).into());
            let verdict = self.0.entry(key).or_default();
            verdict.passes = record.is_some();
            if record.is_some() {
                verdict.crossing = record;
            }
        }
        Ok(())
    }

    pub fn sorted(self) -> KeyChanges {
        let mut changes = KeyChanges::default();
        let mut passing = Vec::new();
        let mut stopped_within = Vec::new();
        for (key, verdict) in self.0 {
            if !verdict.passes {
                changes.stopped.push(key.clone());
            }
            match verdict.crossing {
                Some(record) if verdict.passes => passing.push((key, record)),
                Some(record) => stopped_within.push((key, record)),
                None => changes.stopped_before.push(key),
            }
        }
        changes.passing = by_frame(passing);
        changes.stopped_within = by_frame(stopped_within);
        changes
    }
}

fn by_frame(records: Vec<(Key, CrossingRecord)>) -> Vec<FramedRecords> {
    let mut groups: BTreeMap<Arc<EventFrame>, Vec<(Key, String)>> = BTreeMap::new();
    for (key, record) in records {
        groups
            .entry(record.frame)
            .or_default()
            .push((key, record.xml));
    }
    let groups = groups.into_iter();
    groups
        .map(|(frame, records)| FramedRecords { frame, records })
        .collect()
}

/// A record is the last element of each of its ancestors in its event, so only their end tags
/// follow it.
fn frame_of(records: &Records<'_>, number: usize) -> EventFrame {
    let mut event = Document::default();
    let record = records.copy_event(number, &mut event);
    let ancestors = iter::successors(event.parent(record), |&node| event.parent(node));
    // The last ancestor is the root node, which has no tags.
    let Some(last_end_tag) = ancestors.count().checked_sub(2) else {
        return EventFrame::default();
    };

    let mut opening = event.to_xml_without(|node| node == record);
    let first_end_tag = opening.rmatch_indices("</").nth(last_end_tag);
    let closing = opening.split_off(first_end_tag.map_or(opening.len(), |(start, _)| start));
    EventFrame { opening, closing }
}

/// Gives each record as it is in `copy`, which is the document without what is omitted.
/// `split` cannot find the records there, as it may depend on a field that is withheld.
pub(super) fn records_in_copy(
    document: &Document,
    records: &Records<'_>,
    copy: &Document,
    is_omitted: impl Fn(Node) -> bool,
) -> Vec<Option<CrossingRecord>> {
    let mut copied = BTreeMap::new();
    let mut unvisited = vec![(document.root_element(), copy.root_element())];
    while let Some((original, twin)) = unvisited.pop() {
        if let Some(index) = records.containing(original) {
            copied.insert(index, twin);
            continue;
        }
        let kept = document
            .elements_in(original)
            .filter(|&child| !is_omitted(child));
        unvisited.extend(kept.zip(copy.elements_in(twin)));
    }

    let twins: Vec<Node> = copied.values().copied().collect();
    let twins = Records::new(copy, &twins);
    let mut frames = HashMap::new();
    let mut crossing = vec![None; records.nodes().len()];
    for (number, (&index, &twin)) in copied.iter().enumerate() {
        let frame = frames
            .entry(copy.parent(twin))
            .or_insert_with(|| Arc::new(frame_of(&twins, number)));
        crossing[index] = Some(CrossingRecord {
            frame: frame.clone(),
            xml: copy.to_xml(twin),
        });
    }
    crossing
}
