//! The present values of open alerts.
//!
//! An alert stores only the values that it opened with, so that a publication writes only the alerts
//! that open or end. The present ones are read from the scope's current data when they are needed.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::rules::{Alert, CurrentData, Details, Key};
use xsieve_engine::{AlertId, ErrorKind, Mode, Result, SubscriptionId};
use xsieve_store::off_thread;
use xsieve_store::tables::history::{self, CurrentSnapshot, PublicationId};
use xsieve_store::tables::records;

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;

/// This counts the snapshots' text. The newest is kept whatever its size.
const MOST_KEPT_BYTES: usize = 32 << 20;
const MOST_KEPT: usize = 64;

pub(crate) type DetailsByAlert = HashMap<AlertId, Details>;

pub(crate) struct PresentValues {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    /// Everyone's reminders and pages ask for the same few snapshots. The oldest is first.
    recent: Mutex<VecDeque<ParsedSnapshot>>,
}

#[derive(Clone, Copy, PartialEq)]
struct SnapshotKey {
    publication: PublicationId,
    /// The same publication has other keys under another rule of its view.
    key_rule: u32,
}

struct ParsedSnapshot {
    key: SnapshotKey,
    bytes: usize,
    data: Arc<CurrentData>,
}

impl PresentValues {
    pub fn new(node: Arc<Node>, catalog: Arc<CatalogCache>) -> Self {
        Self {
            node,
            catalog,
            recent: Mutex::default(),
        }
    }

    /// Gives the details of those alerts that are open and whose data has changed since they opened.
    pub async fn of(&self, catalog: &Catalog, alerts: &[StoredAlert]) -> Result<DetailsByAlert> {
        let mut by_scope: BTreeMap<(&str, &str), Vec<Alert>> = BTreeMap::new();
        for stored in alerts.iter().filter(|stored| stored.alert.is_open()) {
            let in_scope = by_scope.entry((&stored.view, &stored.scope)).or_default();
            in_scope.push(stored.alert.clone());
        }

        let mut present = HashMap::new();
        for ((view, scope), alerts) in by_scope {
            let Some(view) = catalog.views.get(view) else {
                continue;
            };
            let found = match view.spec().mode {
                Mode::Snapshot => self.in_snapshot(view, scope, alerts).await,
                Mode::Update => self.in_records(view, scope, alerts).await,
                Mode::Stream => continue,
            };
            match found {
                Ok(found) => present.extend(found),
                // Damaged data must not keep an alert from being told or shown.
                Err(cause) if cause.is(ErrorKind::Internal) => {
                    tracing::error!(view = view.name(), "cannot read current data: {cause}");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(present)
    }

    async fn in_snapshot(
        &self,
        view: &Arc<View>,
        scope: &str,
        mut alerts: Vec<Alert>,
    ) -> Result<DetailsByAlert> {
        let Some(snapshot) = history::current(&self.node.store, view.name(), scope).await? else {
            return Ok(HashMap::new());
        };
        alerts.retain(|alert| alert.opened_at < snapshot.changed_at);
        if alerts.is_empty() {
            return Ok(HashMap::new());
        }
        let Some(data) = self.parsed(view, snapshot).await? else {
            return Ok(HashMap::new());
        };
        let catalog = self.catalog.cached();
        let view = view.clone();
        off_thread(move || read_details(&catalog, &view, &data, &alerts)).await
    }

    async fn parsed(
        &self,
        view: &Arc<View>,
        snapshot: CurrentSnapshot,
    ) -> Result<Option<Arc<CurrentData>>> {
        let key = SnapshotKey {
            publication: snapshot.id,
            key_rule: view.rule,
        };
        if let Some(recent) = self.recent().iter().find(|recent| recent.key == key) {
            return Ok(Some(recent.data.clone()));
        }
        let Some(publication) = history::get(&self.node.store, snapshot.id).await? else {
            return Ok(None);
        };
        let view = view.clone();
        let parse = move || {
            let xml = publication.xml()?;
            let data = CurrentData::of_snapshot(&view, &xml, snapshot.changed_at)?;
            Result::<_>::Ok(ParsedSnapshot {
                key,
                bytes: xml.len(),
                data: Arc::new(data),
            })
        };
        let parsed = off_thread(parse).await??;
        let data = parsed.data.clone();
        self.keep(parsed);
        Ok(Some(data))
    }

    async fn in_records(
        &self,
        view: &Arc<View>,
        scope: &str,
        alerts: Vec<Alert>,
    ) -> Result<DetailsByAlert> {
        let mut by_key: HashMap<Key, Vec<Alert>> = HashMap::new();
        for alert in alerts {
            by_key.entry(alert.record_key()).or_default().push(alert);
        }
        let keys: Vec<&Key> = by_key.keys().collect();
        let records = records::with_keys(&self.node.store, view.name(), scope, &keys).await?;

        let catalog = self.catalog.cached();
        let view = view.clone();
        let read = move || {
            let mut present = HashMap::new();
            for record in records {
                let mut alerts = by_key.remove(&record.key).unwrap_or_default();
                alerts.retain(|alert| alert.opened_at < record.at);
                if !alerts.is_empty() {
                    let data = CurrentData::of_record(&view, &record)?;
                    present.extend(read_details(&catalog, &view, &data, &alerts));
                }
            }
            Ok(present)
        };
        off_thread(read).await?
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<ParsedSnapshot>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, new: ParsedSnapshot) {
        let mut recent = self.recent();
        recent.retain(|old| old.key != new.key);
        while !recent.is_empty() {
            let bytes: usize = recent.iter().map(|old| old.bytes).sum();
            if recent.len() < MOST_KEPT && bytes + new.bytes <= MOST_KEPT_BYTES {
                break;
            }
            recent.pop_front();
        }
        recent.push_back(new);
    }

    pub fn forget_snapshots(&self) {
        self.recent().clear();
    }
}

fn read_details(
    catalog: &Catalog,
    view: &View,
    data: &CurrentData,
    alerts: &[Alert],
) -> DetailsByAlert {
    let mut by_subscription: BTreeMap<SubscriptionId, Vec<&Alert>> = BTreeMap::new();
    for alert in alerts {
        by_subscription
            .entry(alert.subscription)
            .or_default()
            .push(alert);
    }
    let mut present = HashMap::new();
    for (id, alerts) in by_subscription {
        let Some(subscription) = catalog.subscriptions.get(&id) else {
            continue;
        };
        let all_details = data.read(catalog, view, subscription, &alerts);
        for (alert, details) in alerts.iter().zip(all_details) {
            if let Some(details) = details {
                present.insert(alert.id, details);
            }
        }
    }
    present
}
