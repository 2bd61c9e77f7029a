//! In update mode: records that end others, and records that end by themselves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node, OverBudget, XPath};

use super::evidence::EvaluationContext;
use super::transitions::{Cause, Presence};
use super::{Key, Scope, ScopeUpdate};
use crate::{Span, Time};

/// A record that was replaced is ignored for this long if it comes again, or comes late.
const REMEMBERED_FOR: Span = Span::days(30);
const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifetimes {
    expiries: BTreeMap<String, Time>,
    replaced_at: BTreeMap<String, Time>,
}

impl Lifetimes {
    pub fn is_empty(&self) -> bool {
        self.expiries.is_empty() && self.replaced_at.is_empty()
    }

    pub fn forget_expiries(&mut self) {
        self.expiries.clear();
    }
}

fn texts(xpath: Option<&XPath>, doc: &Document, record: Node) -> Result<Vec<String>, OverBudget> {
    xpath.map_or(Ok(Vec::new()), |xpath| xpath.on(doc).strings(record))
}

/// The keys in a list. Each has as many fields, parted by commas, as the key that they are like. So
/// beside `sender,identifier`, CAP's reference `sender,identifier,sent` names one key.
fn keys_in(list: &str, like: &str) -> impl Iterator<Item = String> {
    let width = like.split(',').count();
    list.split_ascii_whitespace().flat_map(move |entry| {
        let fields: Vec<&str> = entry.split(',').collect();
        let keys = fields.chunks_exact(width).map(|fields| fields.join(","));
        keys.filter(|key| !key.is_empty()).collect::<Vec<_>>()
    })
}

fn read_time(text: &str) -> Option<Time> {
    let seconds = text.parse::<f64>().ok().and_then(|seconds| {
        jiff::Timestamp::from_millisecond((1000.0 * seconds) as i64)
            .ok()
            .filter(|_| seconds.is_finite())
    });
    seconds.or(text.parse().ok()).map(Time::from)
}

impl ScopeUpdate<'_> {
    pub(super) fn remove_record(&mut self, scope: &mut Scope, key: Key) {
        self.observe(
            scope,
            &key,
            Presence::Removed,
            Cause::News,
            &mut EvaluationContext::new(&[]),
        );
        self.settle_record(scope, &key);
        scope
            .facts
            .lifetimes
            .expiries
            .remove(key.as_deref().unwrap_or_default());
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
        let own_key = key.as_deref().unwrap_or_default();
        for list in texts(self.view.replaces.as_ref(), doc, record)? {
            for replaced in keys_in(&list, own_key).filter(|replaced| replaced != own_key) {
                self.remove_record(scope, Some(replaced.as_str().into()));
                scope.facts.lifetimes.replaced_at.insert(replaced, self.now);
            }
        }
        let expiry = self.note_expiry(scope, doc, record, key)?;
        // What was replaced before the recipe's key was mended is remembered under its former key.
        let former_keys = texts(
            self.view.former.as_ref().map(|former| &former.key),
            doc,
            record,
        )?;
        let replaced_at = &scope.facts.lifetimes.replaced_at;
        let is_replaced = replaced_at.contains_key(own_key)
            || former_keys.iter().any(|key| replaced_at.contains_key(key));
        Ok(expiry.is_none_or(|time| time > self.now) && !is_replaced)
    }

    /// Of several times the latest counts, and a blank one means never.
    pub(super) fn note_expiry(
        &mut self,
        scope: &mut Scope,
        doc: &Document,
        record: Node,
        key: &Key,
    ) -> Result<Option<Time>, OverBudget> {
        let key = key.as_deref().unwrap_or_default();
        let mut latest = None;
        for text in texts(self.view.expires.as_ref(), doc, record)? {
            if matches!(text.trim(), "" | "NaN") {
                latest = None;
                break;
            }
            let Some(time) = read_time(text.trim()) else {
                self.changes.receipt.warn(format!(
                    "expires gives {text:?}, which is no time with an offset"
                ));
                return Ok(None);
            };
            latest = latest.max(Some(time));
        }
        let expiries = &mut scope.facts.lifetimes.expiries;
        match latest {
            Some(time) => expiries.insert(key.into(), time),
            None => expiries.remove(key),
        };
        Ok(latest)
    }

    pub(super) fn expire_records(&mut self, scope: &mut Scope) {
        let (now, lifetimes) = (self.now, &mut scope.facts.lifetimes);
        if self.view.expires.is_none() {
            lifetimes.expiries.clear();
        }
        let mut times: Vec<Time> = lifetimes.replaced_at.values().copied().collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let oldest = times
            .get(MOST_REMEMBERED)
            .copied()
            .unwrap_or_default()
            .max(now - REMEMBERED_FOR);
        lifetimes.replaced_at.retain(|_, at| *at > oldest);
        let over: Vec<_> = lifetimes
            .expiries
            .iter()
            .filter(|own| *own.1 <= now)
            .map(|own| own.0.as_str().into())
            .collect();
        over.into_iter()
            .for_each(|key| self.remove_record(scope, self.view.key.as_ref().map(|_| key)));
        self.release_inhibited(scope);
        scope.wake_at(scope.facts.lifetimes.expiries.values().copied().min());
    }
}
