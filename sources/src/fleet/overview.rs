//! The document that says which targets answer: one record for each, and one for each label's value.

use std::collections::BTreeMap;

use xsieve_broker::TargetState;
use xsieve_formats::Markup;

use super::targets::Target;

#[derive(Default)]
struct GroupCounts {
    targets: usize,
    down: usize,
}

/// The cause of a failure is left out, as it may name what only administrators are to see.
pub(super) fn overview(targets: &[Target], states: &[TargetState]) -> String {
    let mut groups: BTreeMap<Option<(&str, &str)>, GroupCounts> = BTreeMap::new();
    let mut xml = Markup::default();
    xml.open("targets");
    for (target, &state) in targets.iter().zip(states) {
        xml.open("target").attribute("name", &target.name);
        xml.attribute("state", state.name());
        for (label, value) in &target.labels {
            xml.attribute(label, value);
        }
        xml.close();

        let by_label = target
            .labels
            .iter()
            .map(|(label, value)| Some((label.as_str(), value.as_str())));
        for group in by_label.chain([None]) {
            let counts = groups.entry(group).or_default();
            counts.targets += 1;
            counts.down += usize::from(state == TargetState::Down);
        }
    }

    for (group, counts) in groups {
        xml.open("group");
        match group {
            Some((label, value)) => {
                xml.attribute("name", &format!("{label}={value}"));
                xml.attribute("label", label).attribute("value", value)
            }
            // No target can have this name.
            None => xml.attribute("name", "all targets"),
        };
        // It is rounded down, so that a threshold is never reached too early.
        let percent = (1000 * counts.down / counts.targets) as f64 / 10.0;
        xml.attribute("targets", &counts.targets.to_string());
        xml.attribute("down", &counts.down.to_string());
        xml.attribute("down_percent", &percent.to_string()).close();
    }
    xml.finish()
}
