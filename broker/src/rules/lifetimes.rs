//! In update mode: records that end others, and records that end by themselves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node, OverBudget};

use super::evidence::Evidence;
use super::transitions::{Occasion, Presence};
use super::{Key, Scope, Turn};
use crate::{Span, Time};

/// A record that was replaced is ignored for this long if it comes again, or comes late.
const REMEMBERED_FOR: Span = Span::days(30);
const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lifetimes {
    expiries: BTreeMap<String, Time>,
    replaced_at: BTreeMap<String, Time>,
}

impl Lifetimes {
    pub fn is_empty(&self) -> bool {
        self.expiries.is_empty() && self.replaced_at.is_empty()
    }
}

fn read_time(text: &str) -> Option<Time> {
    let seconds = text.parse::<f64>().ok().and_then(|seconds| {
        jiff::Timestamp::from_millisecond((1000.0 * seconds) as i64).ok().filter(|_| seconds.is_finite())
    });
    seconds.or(text.parse().ok()).map(Time::from)
}

impl Turn<'_> {
    pub(super) fn remove_record(&mut self, scope: &mut Scope, key: Key) {
        self.observe(scope, &key, Presence::Removed, Occasion::News, &mut Evidence::new(&[]));
        self.settle_record(scope, &key);
        scope.facts.lifetimes.expiries.remove(key.as_deref().unwrap_or_default());
        self.changes.records.insert(key, None);
    }

    /// Ends the records that this one replaces, and says whether it is in force itself.
    pub(super) fn take_effect(
        &mut self,
        scope: &mut Scope,
        doc: &Document,
        record: Node,
        key: &Key,
    ) -> Result<bool, OverBudget> {
        let (view, own) = (self.view, key.as_deref().unwrap_or_default());
        let text =
            |xpath: &Option<xsieve_filter::XPath>| xpath.as_ref().map(|xpath| xpath.on(doc).string(record)).transpose();
        for replaced in text(&view.replaces)?.iter().flat_map(|keys| keys.split([',', ' ', '\t', '\n'])) {
            if !replaced.is_empty() && replaced != own {
                self.remove_record(scope, Some(replaced.into()));
                scope.facts.lifetimes.replaced_at.insert(replaced.into(), self.now);
            }
        }
        let lifetimes = &mut scope.facts.lifetimes;
        let end = text(&view.expires)?.filter(|text| !text.trim().is_empty() && text != "NaN");
        let time = end.as_deref().and_then(|text| read_time(text.trim()));
        match (end, time) {
            (_, Some(time)) => drop(lifetimes.expiries.insert(own.into(), time)),
            (Some(text), _) => {
                self.changes.receipt.warn(format!("expires gives {text:?}, which is no time with an offset"))
            }
            _ => drop(lifetimes.expiries.remove(own)),
        }
        Ok(time.is_none_or(|time| time > self.now) && !lifetimes.replaced_at.contains_key(own))
    }

    pub(super) fn expire_records(&mut self, scope: &mut Scope) {
        let (now, lifetimes) = (self.now, &mut scope.facts.lifetimes);
        if self.view.expires.is_none() {
            lifetimes.expiries.clear();
        }
        let mut times: Vec<Time> = lifetimes.replaced_at.values().copied().collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let oldest = times.get(MOST_REMEMBERED).copied().unwrap_or_default().max(now - REMEMBERED_FOR);
        lifetimes.replaced_at.retain(|_, at| *at > oldest);
        let over: Vec<_> =
            lifetimes.expiries.iter().filter(|own| *own.1 <= now).map(|own| own.0.as_str().into()).collect();
        over.into_iter().for_each(|key| self.remove_record(scope, self.view.key.as_ref().map(|_| key)));
        self.release_inhibited(scope);
        scope.wake_at(scope.facts.lifetimes.expiries.values().copied().min());
    }
}
