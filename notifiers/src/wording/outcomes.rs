//! Counting items by how their records have ended, as in `3 failed, 997 completed`.

use std::collections::BTreeMap;

use xsieve_templates::thousands;

use crate::report::Item;
use crate::text::{one_line, shortened};

const MOST_NAMED: usize = 6;
const MAX_OUTCOME_CHARS: usize = 40;

pub(super) struct Outcomes<'a> {
    /// Bad outcomes come first, and among them the rarest.
    by_outcome: Vec<(&'a str, Vec<&'a Item>)>,
    total: usize,
}

impl<'a> Outcomes<'a> {
    pub fn of(items: &[&'a Item]) -> Self {
        let mut by_outcome: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
        for &item in items {
            if let Some(outcome) = &item.labels.outcome {
                by_outcome.entry(outcome).or_default().push(item);
            }
        }
        let mut by_outcome = Vec::from_iter(by_outcome);
        by_outcome.sort_by_key(|(_, items)| {
            (items.iter().all(|item| item.labels.went_well), items.len())
        });
        Self {
            by_outcome,
            total: items.len(),
        }
    }

    pub fn example(&self) -> Option<&'a Item> {
        let (_, most_notable) = self.by_outcome.first()?;
        most_notable.first().copied()
    }

    /// Gives `None` if no item has an outcome.
    pub fn counts(&self) -> Option<String> {
        let mut phrases = Vec::new();
        let mut others = self.total;
        for (outcome, items) in self.by_outcome.iter().take(MOST_NAMED) {
            let outcome = shortened(one_line(outcome), MAX_OUTCOME_CHARS);
            phrases.push(format!("{} {outcome}", thousands(items.len() as u64)));
            others -= items.len();
        }
        if phrases.is_empty() {
            return None;
        }
        if others > 0 {
            phrases.push(format!("{} more", thousands(others as u64)));
        }
        Some(phrases.join(", "))
    }
}
