//! Which targets a source has, and their labels.

use std::collections::{BTreeMap, HashSet};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use xsieve_broker::{check_host_count, expand_ranges};
use xsieve_formats::{is_name, text, yaml_to_json};

const LONGEST_TARGET: usize = 200;
/// The record of a target has attributes of these names already.
const TAKEN_NAMES: [&str; 4] = ["name", "state", "target", "xmlns"];

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Target {
    pub name: String,
    pub labels: Labels,
}

/// Targets that share labels, as in an entry of Prometheus's file_sd.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "targets, and perhaps their labels")]
pub struct TargetGroup {
    pub targets: Vec<String>,
    /// YAML takes a bare `7` for a number.
    pub labels: Option<BTreeMap<String, Value>>,
}

/// The labels that a source gives to all its targets.
pub struct Labelling {
    pub labels: Labels,
    /// Each named group that matches in a target's name is a label.
    pub pattern: Option<Regex>,
}

/// Reads Prometheus's file_sd, in JSON or YAML.
pub fn read_file_sd(bytes: &[u8]) -> Result<Vec<TargetGroup>, String> {
    let in_line = |(line, cause)| format!("line {line}: {cause}");
    let text = text::decode_strictly(bytes).map_err(in_line)?;
    let json = yaml_to_json(&text).map_err(in_line)?;
    // A file is blank for a moment while it is rewritten, and that must not remove every target.
    if json.trim().is_empty() {
        return Err("it is blank; a file with no target holds []".into());
    }
    // The place of a fault would be one in the JSON, which nobody has seen.
    let groups: Value = serde_json::from_str(&json).map_err(|_| "it is not one list")?;
    serde_json::from_value(groups).map_err(|error| error.to_string())
}

impl Labelling {
    /// Finds the faults that do not depend on the targets.
    pub(super) fn check(&self) -> Result<(), String> {
        let captured: Vec<&str> = self
            .pattern
            .iter()
            .flat_map(Regex::capture_names)
            .flatten()
            .collect();
        if self.pattern.is_some() && captured.is_empty() {
            return Err("labels_from needs a named group, as in (?<rack>r[0-9]+)".into());
        }
        let names = self.labels.keys().map(String::as_str);
        names.chain(captured).try_for_each(check_label)
    }

    /// A target that is listed twice has the labels of its first group.
    pub(super) fn targets_of(&self, groups: &[TargetGroup]) -> Result<Vec<Target>, String> {
        let mut targets = Vec::new();
        let mut known = HashSet::new();
        for group in groups {
            let own_labels = labels_of(group)?;
            for written in &group.targets {
                let names =
                    expand_ranges(written).map_err(|cause| format!("{written:?}: {cause}"))?;
                for name in names.into_iter().filter(|name| known.insert(name.clone())) {
                    check_target(&name)?;
                    let mut labels = self.labels_for(&name);
                    labels.extend(own_labels.clone());
                    targets.push(Target { name, labels });
                }
                check_host_count(targets.len())?;
            }
        }
        Ok(targets)
    }

    fn labels_for(&self, target: &str) -> Labels {
        let mut labels = self.labels.clone();
        if let Some(pattern) = &self.pattern
            && let Some(found) = pattern.captures(target)
        {
            for name in pattern.capture_names().flatten() {
                if let Some(value) = found.name(name) {
                    labels.insert(name.into(), value.as_str().into());
                }
            }
        }
        labels
    }
}

/// Labels that start with `__` are instructions to Prometheus.
fn labels_of(group: &TargetGroup) -> Result<Labels, String> {
    let mut labels = Labels::new();
    for (name, value) in group.labels.iter().flatten() {
        if name.starts_with("__") {
            continue;
        }
        let value = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        // Prometheus's own files may well use a name that is taken here.
        let name = if TAKEN_NAMES.contains(&name.as_str()) {
            format!("label_{name}")
        } else {
            name.clone()
        };
        check_label(&name)?;
        labels.insert(name, value);
    }
    Ok(labels)
}

fn check_label(name: &str) -> Result<(), String> {
    if TAKEN_NAMES.contains(&name) {
        return Err(format!(
            "a label cannot be called {name}, as each target has that already"
        ));
    }
    if !is_name(name) {
        return Err(format!(
            "{name:?} is no name for a label; use letters, digits and _"
        ));
    }
    Ok(())
}

/// A target goes into a URL or an argument as it is, so it must not be able to change their meaning.
fn check_target(name: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-:[]".contains(c);
    let starts_well = !name.is_empty() && !name.starts_with(['-', '.']);
    if starts_well && name.len() <= LONGEST_TARGET && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(format!(
        "{name:?} is no target, which is a name or an address, perhaps with a port"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn targets_in(file: &str) -> Result<Vec<String>, String> {
        let labelling = Labelling {
            labels: Labels::from([("site".into(), "north".into())]),
            pattern: Some(Regex::new("^(?<rack>r[0-9]+)n").unwrap()),
        };
        let targets = labelling.targets_of(&read_file_sd(file.as_bytes())?)?;
        let described =
            |target: Target| format!("{} {:?}", target.name, target.labels).replace('"', "");
        Ok(targets.into_iter().map(described).collect())
    }

    #[test]
    fn a_file_gives_the_same_targets_as_json_and_as_yaml() {
        let json = r#"[{"targets": ["r1n01:9100"]},
            {"targets": ["head", "r1n01:9100"], "labels": {"site": "7", "__scheme__": "https"}}]"#;
        let yaml = "\u{FEFF}# Nodes\r\n- targets:\r\n  - r1n01:9100\r\n\
            - targets: [head]\r\n  labels:\r\n    site: 7\r\n";
        for file in [json, yaml] {
            assert_eq!(
                targets_in(file).unwrap(),
                ["r1n01:9100 {rack: r1, site: north}", "head {site: 7}"]
            );
        }
    }

    #[test]
    fn a_target_cannot_change_the_meaning_of_a_url_or_a_command() {
        for target in ["-rf", "a b", "a/b", "a@b", "a?b", "..", ""] {
            let cause = targets_in(&format!(r#"[{{"targets": ["{target}"]}}]"#)).unwrap_err();
            assert!(cause.contains("is no target"), "{cause}");
        }
    }

    #[test]
    fn only_an_empty_list_means_no_target() {
        assert_eq!(targets_in("[]"), Ok(Vec::new()));
        for file in [
            "",
            "# soon\n",
            "[{\"targets\": [",
            "{}",
            "[{\"hosts\": []}]",
        ] {
            assert!(targets_in(file).is_err(), "{file}");
        }
    }
}
