//! An item's values as the text of a line.

use super::clock::ReaderClock;
use crate::{Item, Reading, Status};

pub(super) struct Values {
    pub present: String,
    /// The alert opened with these, if they differ.
    pub opening: String,
}

impl Values {
    pub fn exact(item: &Item) -> Self {
        Self {
            present: list_exactly(&item.values),
            opening: list_exactly(&item.opening_values),
        }
    }

    pub fn for_people(item: &Item, clock: &ReaderClock) -> Self {
        let key = item.key.as_deref().unwrap_or_default();
        if item.status == Status::Stale {
            return Self::saying("nothing has been published for too long".into());
        }
        if item.figures.is_of_pattern() {
            return Self::saying(list_events(&item.values, key, clock));
        }

        // They are written together, so that a value that has changed is seen to have.
        let mut pairs = besides_the_key(&item.values, key);
        let present_count = pairs.len();
        pairs.extend(besides_the_key(&item.opening_values, key));
        let mut present = item.figures.write(key, &pairs);
        let opening = present.split_off(present_count);
        Self {
            present: present.join(", "),
            opening: opening.join(", "),
        }
    }

    fn saying(present: String) -> Self {
        Self {
            present,
            opening: String::new(),
        }
    }
}

/// Gives the names and values, without those that only repeat the key or its metric's name.
fn besides_the_key<'a>(readings: &'a [Reading], key: &str) -> Vec<(&'a str, &'a str)> {
    let stem = key.split('{').next().unwrap_or(key);
    let mut pairs = Vec::new();
    for Reading { name, value } in readings {
        if stem.is_empty() || value != stem || readings.len() == 1 {
            pairs.push((name.as_str(), value.as_str()));
        }
    }
    pairs
}

fn list_exactly(readings: &[Reading]) -> String {
    let pairs: Vec<String> = readings
        .iter()
        .map(|reading| format!("{} = {}", reading.name, reading.value))
        .collect();
    pairs.join(", ")
}

/// A detection's values each have a subscription's name, and a sentence that ends with a time.
fn list_events(readings: &[Reading], key: &str, clock: &ReaderClock) -> String {
    let mut events = Vec::new();
    for Reading { name, value } in readings {
        let value = value.strip_prefix(&format!("{key} ")).unwrap_or(value);
        let (words, last_word) = value.rsplit_once(' ').unwrap_or_default();
        match last_word.parse() {
            Ok(time) => events.push(format!("“{name}” {words} {}", clock.show(time))),
            Err(_) => events.push(format!("“{name}” {value}")),
        }
    }
    events.join("; ")
}
