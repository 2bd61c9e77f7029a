//! A scope's live alerts in memory, by record.
//!
//! There may be millions, and few change at a time. So each record's alerts are packed into one
//! small allocation, and are unpacked only while the rules work on them.
//!
//! **Invariant:** a record that has a `due_at` is listed under that time in `timers`. It may still
//! be listed under earlier ones too, which count for nothing.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::addendum::AlertAddendum;
use super::{Alert, AlertState, Hold, Key};
use crate::catalog::Grounds;
use crate::codec::{append_binary, take_binary};
use crate::{AlertId, SubscriptionId, Time, UserId};

/// A record that was read from the store is due at this time, as its timers are not stored.
const AT_ONCE: Time = Time(0);

/// A subscription, and for one for owners the person.
type Addressee = (SubscriptionId, Option<UserId>);

/// This is a [`Summary`], then each alert's subscription and recipient, and then each alert's
/// [`Columns`] and the alert itself.
#[derive(Debug)]
struct PackedRecord(Box<[u8]>);

#[derive(Default, Serialize, Deserialize)]
struct Summary {
    due_at: Option<Time>,
    /// Each alert is open, stands for the whole record, and is neither held back nor missing.
    is_plain: bool,
    /// Some alert is held back by `unless`.
    is_inhibited: bool,
    count: usize,
}

/// What an [`Alert`] does not serialise, apart from its key and its subscription.
#[derive(Serialize, Deserialize)]
struct Columns {
    id: AlertId,
    owner: i64,
    grounds: Grounds,
    opened_at: Time,
    state: AlertState,
    ended_at: Option<Time>,
    addendum: Option<AlertAddendum>,
}

impl PackedRecord {
    fn new(alerts: &[Alert], due_at: Option<Time>, scratch: &mut Vec<u8>) -> Self {
        let is_plain = |alert: &Alert| {
            alert.is_open()
                && alert.part.is_none()
                && alert.hold.is_none()
                && alert.missing_since.is_none()
        };
        let summary = Summary {
            due_at,
            is_plain: alerts.iter().all(is_plain),
            is_inhibited: alerts.iter().any(|alert| alert.hold == Some(Hold::Unless)),
            count: alerts.len(),
        };

        scratch.clear();
        append_binary(&summary, scratch);
        for alert in alerts {
            append_binary(&(alert.subscription, alert.recipient()), scratch);
        }
        for alert in alerts {
            let columns = Columns {
                id: alert.id,
                owner: alert.owner,
                grounds: alert.grounds,
                opened_at: alert.opened_at,
                state: alert.state,
                ended_at: alert.ended_at,
                addendum: alert.addendum(),
            };
            append_binary(&(columns, alert), scratch);
        }
        Self(scratch.as_slice().into())
    }

    /// Gives the summary, and the bytes after it. What was packed here cannot fail to be read.
    fn split(&self) -> (Summary, &[u8]) {
        let mut rest = &*self.0;
        let summary = take_binary(&mut rest).unwrap_or_default();
        (summary, rest)
    }

    fn summary(&self) -> Summary {
        self.split().0
    }

    fn subscriptions(&self) -> impl Iterator<Item = SubscriptionId> {
        self.addressees().map(|(subscription, _)| subscription)
    }

    fn addressees(&self) -> impl Iterator<Item = Addressee> {
        let (summary, mut rest) = self.split();
        (0..summary.count).map_while(move |_| take_binary(&mut rest).ok())
    }

    fn unpack(&self, key: &Key) -> Vec<Alert> {
        let (summary, mut rest) = self.split();
        for _ in 0..summary.count {
            let _ = take_binary::<Addressee>(&mut rest);
        }

        let mut alerts = Vec::with_capacity(summary.count);
        for subscription in self.subscriptions() {
            let Ok((columns, mut alert)) = take_binary::<(Columns, Alert)>(&mut rest) else {
                break;
            };
            if let Some(addendum) = columns.addendum {
                alert.take_in(addendum);
            }
            alerts.push(Alert {
                id: columns.id,
                subscription,
                owner: columns.owner,
                grounds: columns.grounds,
                key: Alert::joined_key(key, alert.part.as_ref()),
                opened_at: columns.opened_at,
                state: columns.state,
                ended_at: columns.ended_at,
                ..alert
            });
        }
        alerts
    }
}

#[derive(Debug, Default)]
pub struct LiveAlerts {
    records: HashMap<Key, PackedRecord>,
    count: u64,
    timers: BTreeMap<Time, Vec<Key>>,
    /// This counts the keys in `timers`.
    timer_count: usize,
    /// These records have an alert that `unless` holds back.
    inhibited: HashSet<Key>,
    /// While an update may still fail, this has what each of its changes replaced.
    replaced: Option<Vec<(Key, Option<PackedRecord>)>>,
    scratch: Vec<u8>,
}

/// These methods read.
impl LiveAlerts {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn has_record(&self, key: &Key) -> bool {
        self.records.contains_key(key)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.records.keys()
    }

    /// They come in order of subscription and part.
    pub(super) fn of_record(&self, key: &Key) -> Vec<Alert> {
        match self.records.get(key) {
            Some(record) => record.unpack(key),
            None => Vec::new(),
        }
    }

    /// Whether the record has a plain open alert of each of these, and no other.
    pub(super) fn are_plain_and_of(
        &self,
        key: &Key,
        addressees: impl Iterator<Item = Addressee>,
    ) -> bool {
        self.records
            .get(key)
            .is_some_and(|record| record.summary().is_plain && record.addressees().eq(addressees))
    }

    /// The records that have an alert of a wanted subscription.
    pub(super) fn keys_where(&self, is_wanted: impl Fn(SubscriptionId) -> bool) -> Vec<Key> {
        let records = self.records.iter();
        let wanted = records.filter(|(_, record)| record.subscriptions().any(&is_wanted));
        wanted.map(|(key, _)| key.clone()).collect()
    }

    pub(super) fn is_inhibited(&self, key: &Key) -> bool {
        self.inhibited.contains(key)
    }

    pub(super) fn inhibited_keys(&self) -> Vec<Key> {
        self.inhibited.iter().cloned().collect()
    }

    /// No record is due before this.
    pub(super) fn next_timer(&self) -> Option<Time> {
        self.timers.keys().next().copied()
    }

    pub(super) fn due_keys(&self, now: Time) -> Vec<Key> {
        let mut due = Vec::new();
        for (&time, keys) in self.timers.range(..=now) {
            let current = keys
                .iter()
                .filter(|key| is_due_at(&self.records, key, time));
            due.extend(current.cloned());
        }
        due
    }
}

fn is_due_at(records: &HashMap<Key, PackedRecord>, key: &Key, time: Time) -> bool {
    let record = records.get(key);
    record.is_some_and(|record| record.summary().due_at == Some(time))
}

/// These methods change the alerts.
impl LiveAlerts {
    /// The alerts must be live, saved, and in order of subscription and part.
    pub(super) fn set_record(&mut self, key: &Key, alerts: &[Alert], due_at: Option<Time>) {
        let mut record = None;
        if !alerts.is_empty() {
            record = Some(PackedRecord::new(alerts, due_at, &mut self.scratch));
        }
        let bytes_before = self.records.get(key).map(|before| &before.0);
        if bytes_before == record.as_ref().map(|record| &record.0) {
            return;
        }

        let before = self.replace(key, record);
        if let Some(replaced) = &mut self.replaced {
            replaced.push((key.clone(), before));
        }
    }

    /// Takes in alerts as the store has them now. Those that are no longer live go.
    pub(super) fn take_in(&mut self, stored: Vec<Alert>) {
        let mut by_record: HashMap<Key, Vec<Alert>> = HashMap::default();
        for alert in stored {
            by_record.entry(alert.record_key()).or_default().push(alert);
        }

        for (key, mut alerts) in by_record {
            let ids: HashSet<AlertId> = alerts.iter().map(|alert| alert.id).collect();
            let known = self.of_record(&key).into_iter();
            alerts.extend(known.filter(|alert| !ids.contains(&alert.id)));
            alerts.retain(Alert::is_live);
            Alert::sort(&mut alerts);
            self.set_unsettled(&key, &alerts);
        }
    }

    /// The record's timers are not known, so it is settled when timers are next run.
    pub(super) fn set_unsettled(&mut self, key: &Key, alerts: &[Alert]) {
        self.set_record(key, alerts, Some(AT_ONCE));
    }

    /// From now on, changes can be undone.
    pub(super) fn begin(&mut self) {
        self.replaced = Some(Vec::new());
    }

    pub(super) fn commit(&mut self) {
        self.replaced = None;
        // A record with very many alerts must not leave its mark for ever.
        self.scratch = Vec::new();
        if self.records.capacity() > 4 * self.records.len() + 64 {
            self.records.shrink_to_fit();
        }
    }

    pub(super) fn roll_back(&mut self) {
        let replaced = self.replaced.take().unwrap_or_default();
        for (key, before) in replaced.into_iter().rev() {
            self.replace(&key, before);
        }
    }

    fn replace(&mut self, key: &Key, record: Option<PackedRecord>) -> Option<PackedRecord> {
        let summary = record
            .as_ref()
            .map(PackedRecord::summary)
            .unwrap_or_default();
        let before = match record {
            Some(record) => self.records.insert(key.clone(), record),
            None => self.records.remove(key),
        };
        let summary_before = before
            .as_ref()
            .map(PackedRecord::summary)
            .unwrap_or_default();

        self.count = self.count + summary.count as u64 - summary_before.count as u64;
        if summary.is_inhibited {
            self.inhibited.insert(key.clone());
        } else if summary_before.is_inhibited {
            self.inhibited.remove(key);
        }
        if summary.due_at != summary_before.due_at
            && let Some(due_at) = summary.due_at
        {
            self.timers.entry(due_at).or_default().push(key.clone());
            self.timer_count += 1;
        }
        before
    }

    /// Drops the timers that count for nothing: those that are past, or all once they are many.
    pub(super) fn tidy_timers(&mut self, now: Time) {
        let are_many = self.timer_count > 2 * self.records.len() + 1000;
        let until = if are_many { Time(i64::MAX) } else { now };
        let times: Vec<Time> = self.timers.range(..=until).map(|(time, _)| *time).collect();
        for time in times {
            let mut keys = self.timers.remove(&time).unwrap_or_default();
            self.timer_count -= keys.len();
            keys.retain(|key| is_due_at(&self.records, key, time));
            keys.sort_unstable();
            keys.dedup();
            if !keys.is_empty() {
                self.timer_count += keys.len();
                keys.shrink_to_fit();
                self.timers.insert(time, keys);
            }
        }
    }
}
