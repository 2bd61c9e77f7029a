//! Loading current data for the present values of open alerts.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::StoredAlert;
use crate::catalog::{Catalog, Mode, View};
use crate::rules::{Alert, CurrentData, Details, StoredRecord};
use crate::store::codec::{decompress, to_json, unpack};
use crate::store::sql;
use crate::{AlertId, Broker, ErrorKind, Result, SubscriptionId};

/// Of their text. The newest is kept whatever its size.
const MOST_KEPT_BYTES: usize = 32 << 20;
const MOST_KEPT: usize = 64;

/// The snapshots that were last read, as everyone's reminders and pages ask for the same few.
#[derive(Default)]
pub(crate) struct RecentSnapshots(Mutex<VecDeque<Recent>>);

struct Recent {
    /// Its row of `history`, and the view's rule for keys.
    identity: (i64, u32),
    bytes: usize,
    data: Arc<CurrentData>,
}

impl RecentSnapshots {
    fn locked(&self) -> MutexGuard<'_, VecDeque<Recent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, identity: (i64, u32)) -> Option<Arc<CurrentData>> {
        self.locked()
            .iter()
            .find(|recent| recent.identity == identity)
            .map(|recent| recent.data.clone())
    }

    fn keep(&self, new: Recent) {
        let mut recent = self.locked();
        recent.retain(|old| old.identity != new.identity);
        while !recent.is_empty() {
            let bytes: usize = recent.iter().map(|old| old.bytes).sum();
            if recent.len() < MOST_KEPT && bytes + new.bytes <= MOST_KEPT_BYTES {
                break;
            }
            recent.pop_front();
        }
        recent.push_back(new);
    }

    pub fn clear(&self) {
        self.locked().clear();
    }
}

impl Broker {
    /// For those of the alerts that are open and whose data has changed since they opened.
    pub(crate) async fn present_details(
        &self,
        catalog: &Catalog,
        alerts: &[StoredAlert],
    ) -> Result<HashMap<AlertId, Details>> {
        let mut by_scope: BTreeMap<(&str, &str), Vec<Alert>> = BTreeMap::new();
        for located in alerts.iter().filter(|located| located.alert.is_open()) {
            by_scope
                .entry((&located.view, &located.scope))
                .or_default()
                .push(located.alert.clone());
        }
        let mut present = HashMap::new();
        for ((view, scope), alerts) in by_scope {
            let Some(view) = catalog.views.get(view) else {
                continue;
            };
            let found = match view.spec().mode {
                Mode::Snapshot => self.present_in_snapshot(view, scope, alerts).await,
                Mode::Update => self.present_in_records(view, scope, alerts).await,
                Mode::Stream => continue,
            };
            match found {
                Ok(found) => present.extend(found),
                // Damaged data must not keep an alert from being told or shown.
                Err(cause) if cause.is(ErrorKind::Internal) => {
                    tracing::error!(view = view.name(), "cannot read current data: {cause}")
                }
                Err(error) => return Err(error),
            }
        }
        Ok(present)
    }

    async fn present_in_snapshot(
        &self,
        view: &Arc<View>,
        scope: &str,
        mut alerts: Vec<Alert>,
    ) -> Result<Vec<(AlertId, Details)>> {
        let latest = "SELECT id, at FROM scopes JOIN history ON id = latest WHERE scopes.view = ? AND name = ?";
        let Some(row) = self.store.row(sql!(latest, view.name(), scope)).await? else {
            return Ok(Vec::new());
        };
        let id = row.number(0)?;
        let changed_at = row.time(1)?;
        alerts.retain(|alert| alert.opened_at < changed_at);
        if alerts.is_empty() {
            return Ok(Vec::new());
        }
        let identity = (id, view.rule);
        let data = match self.recent_snapshots.get(identity) {
            Some(data) => data,
            None => {
                let Some(row) = self
                    .store
                    .row(sql!("SELECT body FROM history WHERE id = ?", id))
                    .await?
                else {
                    return Ok(Vec::new());
                };
                let view = view.clone();
                let parse = move || {
                    let body = decompress(&row.bytes(0)?)?;
                    let data = Arc::new(CurrentData::of_snapshot(&view, &body, changed_at)?);
                    Result::<_>::Ok(Recent {
                        identity,
                        bytes: body.len(),
                        data,
                    })
                };
                let recent = crate::off_thread(parse).await??;
                let data = recent.data.clone();
                self.recent_snapshots.keep(recent);
                data
            }
        };
        let catalog = self.cached_catalog();
        Ok(crate::off_thread(move || read_all(&catalog, &data, &alerts)).await?)
    }

    async fn present_in_records(
        &self,
        view: &View,
        scope: &str,
        alerts: Vec<Alert>,
    ) -> Result<Vec<(AlertId, Details)>> {
        let mut by_key: HashMap<String, Vec<Alert>> = HashMap::new();
        for alert in alerts {
            by_key
                .entry(to_json(&alert.record_key()))
                .or_default()
                .push(alert);
        }
        let keys: Vec<&str> = by_key.keys().map(String::as_str).collect();
        let select = sql!(
            "SELECT key, body FROM records WHERE view = ? AND scope = ? AND key IN",
            view.name(),
            scope
        );
        let rows = self.store.rows_among(select, &keys).await?;
        let catalog = self.cached_catalog();
        let read = move || {
            let mut present = Vec::new();
            for row in rows {
                let record: StoredRecord = unpack(&row.bytes(1)?)?;
                let mut alerts = by_key.remove(&row.text(0)?).unwrap_or_default();
                alerts.retain(|alert| alert.opened_at < record.at);
                if !alerts.is_empty() {
                    present.extend(read_all(
                        &catalog,
                        &CurrentData::of_record(&record)?,
                        &alerts,
                    ));
                }
            }
            Ok(present)
        };
        crate::off_thread(read).await?
    }
}

fn read_all(catalog: &Catalog, data: &CurrentData, alerts: &[Alert]) -> Vec<(AlertId, Details)> {
    let mut by_subscription: BTreeMap<SubscriptionId, Vec<&Alert>> = BTreeMap::new();
    for alert in alerts {
        by_subscription
            .entry(alert.subscription)
            .or_default()
            .push(alert);
    }
    let mut present = Vec::new();
    for (id, alerts) in by_subscription {
        let Some(subscription) = catalog.subscriptions.get(&id) else {
            continue;
        };
        let details = data.read(subscription, &catalog.options, &alerts);
        present.extend(
            alerts
                .iter()
                .zip(details)
                .filter_map(|(alert, details)| Some((alert.id, details?))),
        );
    }
    present
}
