//! What a publication in update mode leaves of each key at the importer.

use std::collections::BTreeMap;

use xsieve_broker::{Key, Result, ViewSpec, bounded};
use xsieve_filter::{Document, Node, Records};

use super::over_budget;

/// Each key has its last record's verdict.
#[derive(Default)]
pub(crate) struct Verdicts(BTreeMap<Key, Verdict>);

#[derive(Default)]
struct Verdict {
    /// This is the key's last event that crosses in this publication.
    crossing: Option<String>,
    passes: bool,
}

/// The keys of a publication, sorted by what must be done about them.
#[derive(Default)]
pub(crate) struct KeyChanges {
    /// The importer has these events afterwards.
    pub passing: Vec<(Key, String)>,
    /// These keys do not pass, and the importer may have them from earlier publications.
    pub failing: Vec<Key>,
    /// These keys cross in the publication itself, as these events, and then stop passing.
    pub fleeting: Vec<(Key, String)>,
}

impl Verdicts {
    /// `crossing` has an event for each record that passes, and `None` for the others.
    pub(super) fn add(
        &mut self,
        document: &Document,
        records: &Records<'_>,
        crossing: Vec<Option<String>>,
        view: &ViewSpec,
    ) -> Result {
        let key_rule = view.compile_key()?;
        let mut key_rule = key_rule.on(document);
        for (node, event) in records.nodes().zip(crossing) {
            let text = key_rule.string(node).map_err(over_budget)?;
            let key = view.key.is_some().then(|| bounded(text).into());
            let verdict = self.0.entry(key).or_default();
            verdict.passes = event.is_some();
            if event.is_some() {
                verdict.crossing = event;
            }
        }
        Ok(())
    }

    pub fn sorted(self) -> KeyChanges {
        let mut changes = KeyChanges::default();
        for (key, verdict) in self.0 {
            match verdict.crossing {
                Some(event) if verdict.passes => changes.passing.push((key, event)),
                Some(event) => changes.fleeting.push((key, event)),
                None => changes.failing.push(key),
            }
        }
        changes
    }
}

/// Gives each record's event as it is in `copy`, which is the document without what is omitted.
/// `split` cannot find the records there, as it may depend on a field that is withheld.
pub(super) fn events_in_copy(
    document: &Document,
    records: &Records<'_>,
    copy: &Document,
    is_omitted: impl Fn(Node) -> bool,
) -> Vec<Option<String>> {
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
    let mut events = vec![None; records.nodes().len()];
    for (number, &index) in copied.keys().enumerate() {
        events[index] = Some(twins.event(Some(number)));
    }
    events
}
