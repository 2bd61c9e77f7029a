//! Saying why a function of time gives nothing.

use std::sync::Arc;

use xsieve_filter::{Trend, TrendFunction};

use super::Tracks;
use super::own_series::record_of;
use crate::catalog::OwnNames;

/// For how many records a subscription's calls have results, over any number of scopes.
pub struct Coverage {
    /// A call comes after those within it.
    counts: Vec<Count>,
    /// Only the series of these owners count, or without them the readers'.
    own_names: Option<OwnNames>,
}

struct Count {
    call: Arc<Trend>,
    known: usize,
    /// These records have had a number, and have too few for now.
    lacking: usize,
}

impl Coverage {
    pub fn of(calls: Vec<Arc<Trend>>, own_names: Option<OwnNames>) -> Self {
        let count = |call| Count {
            call,
            known: 0,
            lacking: 0,
        };
        Self {
            counts: calls.into_iter().map(count).collect(),
            own_names,
        }
    }

    /// Counts a scope's records, or only the one that has a key.
    pub fn add(&mut self, tracks: &Tracks, key: Option<&str>) {
        for count in &mut self.counts {
            let Some(track) = tracks.tracks.get(count.call.series()) else {
                continue;
            };
            for (its_key, known) in &track.series {
                let Some(record) = record_of(its_key, self.own_names.as_ref()) else {
                    continue;
                };
                if key.is_some_and(|key| key != record) {
                    continue;
                }
                if known.series.read(track.purpose, 0.0).is_nan() {
                    count.lacking += 1;
                } else {
                    count.known += 1;
                }
            }
        }
    }

    /// Words the first lack of data. Any other is likely to follow from it.
    pub fn lack(&self) -> Option<String> {
        let Count {
            call,
            known,
            lacking,
        } = self.first_lacking()?;
        if *lacking == 0 {
            let argument = call.argument().to_string();
            return Some(format!(
                "`{call}` has no values, as `{}` is no number; it is evaluated on the record, \
                 wherever the call stands",
                argument.trim()
            ));
        }

        let records = match known + lacking {
            1 => String::new(),
            all => format!(" for {lacking} of the {all} records that have had a value"),
        };
        let need = match call.function() {
            TrendFunction::Previous => "a number now, and one before",
            TrendFunction::Change | TrendFunction::Rate => {
                "a number now, and another within its window"
            }
            _ => "a number now, and earlier ones that span half its window",
        };
        Some(format!(
            "`{call}` has too little data{records}: it needs {need}"
        ))
    }

    fn first_lacking(&self) -> Option<&Count> {
        let is_lacking = |count: &&Count| count.lacking > 0 || count.known == 0;
        self.counts.iter().find(is_lacking)
    }
}
