//! What an import left out or changed, for whoever made it.

use std::collections::BTreeMap;

use crate::traces::SkippedEvents;

#[derive(Debug, Default)]
pub(in crate::traces) struct Remarks {
    skipped: BTreeMap<&'static str, usize>,
    changed_texts: usize,
    pub(super) unfinished_blocks: usize,
    pub(super) lacks_closing_bracket: bool,
}

impl Remarks {
    pub(super) fn skip(&mut self, what: &'static str) {
        *self.skipped.entry(what).or_default() += 1;
    }

    /// Makes a text fit a column of so many characters.
    pub(super) fn fit(&mut self, text: String, longest: usize) -> String {
        let is_short = text.len() <= longest || text.chars().count() <= longest;
        if is_short && !text.contains('\0') {
            return text;
        }
        self.changed_texts += 1;
        let shortened: String = text.chars().take(longest).collect();
        shortened.replace('\0', "\u{FFFD}")
    }

    pub fn skipped(&self) -> Vec<SkippedEvents> {
        let mut all = Vec::new();
        for (&what, &count) in &self.skipped {
            all.push(SkippedEvents {
                what: what.into(),
                count,
            });
        }
        all
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.lacks_closing_bracket {
            warnings.push("the file has no closing bracket, so it may be cut short".into());
        }
        if self.unfinished_blocks > 0 {
            warnings.push(format!(
                "blocks that have no end in the file: {}",
                self.unfinished_blocks
            ));
        }
        if self.changed_texts > 0 {
            warnings.push(format!(
                "names and details that were shortened, or had U+0000 replaced: {}",
                self.changed_texts
            ));
        }
        warnings
    }
}
