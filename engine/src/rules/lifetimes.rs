//! Records that end others, and records that end by themselves. Only update mode has them.

use std::sync::Arc;

use jiff::Timestamp;
use xsieve_filter::{Document, Node, OverBudget, XPath};

use super::scope::Lifetimes;
use super::transitions::Presence;
use super::{Key, Scope, ScopeUpdate};
use crate::{Span, Time};

/// A record that was replaced is ignored for this long if it comes again, or comes late.
const REMEMBERED_FOR: Span = Span::days(30);
const MOST_REMEMBERED: usize = 10_000;

impl ScopeUpdate<'_> {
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
            for replaced in keys_in(&list, own_key) {
                if replaced != own_key {
                    self.remove_record(scope, Some(replaced.as_str().into()), Presence::Removed);
                    scope.facts.lifetimes.replaced_at.insert(replaced, self.now);
                }
            }
        }

        let expiry = self.note_expiry(scope, doc, record, key)?;
        let has_expired = expiry.is_some_and(|time| time <= self.now);

        // What was replaced before the recipe's key was mended is remembered under its former key.
        let former_rule = self.view.former.as_ref().map(|former| &former.key);
        let former_keys = texts(former_rule, doc, record)?;
        let replaced_at = &scope.facts.lifetimes.replaced_at;
        let is_replaced = replaced_at.contains_key(own_key)
            || former_keys.iter().any(|key| replaced_at.contains_key(key));

        Ok(!has_expired && !is_replaced)
    }

    /// Notes and returns when a record expires. Of several times the latest counts, and a blank one
    /// means never.
    pub(super) fn note_expiry(
        &mut self,
        scope: &mut Scope,
        doc: &Document,
        record: Node,
        key: &Key,
    ) -> Result<Option<Time>, OverBudget> {
        let mut latest = None;
        for text in texts(self.view.expires.as_ref(), doc, record)? {
            if matches!(text.trim(), "" | "NaN") {
                latest = None;
                break;
            }
            let Some(time) = read_time(text.trim()) else {
                self.warn(format!(
                    "expires gives {text:?}, which is no time with an offset"
                ));
                return Ok(None);
            };
            latest = latest.max(Some(time));
        }
        scope.facts.lifetimes.set_expiry(key, latest);
        Ok(latest)
    }

    pub(super) fn expire_records(&mut self, scope: &mut Scope) {
        let lifetimes = &mut scope.facts.lifetimes;
        if self.view.expires.is_none() {
            lifetimes.expiries.clear();
        }
        lifetimes.forget_old_replacements(self.now);

        for expired in lifetimes.expired_keys(self.now) {
            // A view without `key` has one record, whose expiry is kept under the empty text.
            let key = if self.view.key.is_some() {
                Some(expired)
            } else {
                None
            };
            self.remove_record(scope, key, Presence::Removed);
        }
        self.release_inhibited(scope);

        let next_expiry = scope.facts.lifetimes.expiries.values().copied().min();
        scope.wake_at(next_expiry);
    }
}

impl Lifetimes {
    /// `None` means that the key does not expire.
    pub(super) fn set_expiry(&mut self, key: &Key, expiry: Option<Time>) {
        let key = key.as_deref().unwrap_or_default();
        match expiry {
            Some(time) => self.expiries.insert(key.into(), time),
            None => self.expiries.remove(key),
        };
    }

    fn expired_keys(&self, now: Time) -> Vec<Arc<str>> {
        self.expiries
            .iter()
            .filter(|(_, expiry)| **expiry <= now)
            .map(|(key, _)| key.as_str().into())
            .collect()
    }

    fn forget_old_replacements(&mut self, now: Time) {
        let mut newest_first: Vec<Time> = self.replaced_at.values().copied().collect();
        newest_first.sort_unstable_by(|a, b| b.cmp(a));
        let first_too_many = newest_first
            .get(MOST_REMEMBERED)
            .copied()
            .unwrap_or_default();

        let forgotten_until = first_too_many.max(now - REMEMBERED_FOR);
        self.replaced_at.retain(|_, at| *at > forgotten_until);
    }
}

fn texts(xpath: Option<&XPath>, doc: &Document, record: Node) -> Result<Vec<String>, OverBudget> {
    match xpath {
        Some(xpath) => xpath.on(doc).strings(record),
        None => Ok(Vec::new()),
    }
}

/// The keys in a list. Each has as many fields, parted by commas, as the key that they are like. So
/// beside the key `sender,identifier`, the entry `sender,identifier,sent` names one key.
fn keys_in(list: &str, like: &str) -> Vec<String> {
    let width = like.split(',').count();
    let mut keys = Vec::new();
    for entry in list.split_ascii_whitespace() {
        let fields: Vec<&str> = entry.split(',').collect();
        keys.extend(fields.chunks_exact(width).map(|fields| fields.join(",")));
    }
    keys.retain(|key| !key.is_empty());
    keys
}

/// Reads seconds since 1970, or a date and time with an offset.
fn read_time(text: &str) -> Option<Time> {
    if let Ok(seconds) = text.parse::<f64>()
        && seconds.is_finite()
        && let Ok(timestamp) = Timestamp::from_millisecond((1000.0 * seconds) as i64)
    {
        return Some(timestamp.into());
    }
    let timestamp: Timestamp = text.parse().ok()?;
    Some(timestamp.into())
}
