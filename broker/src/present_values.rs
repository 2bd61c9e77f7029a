//! The present values of open alerts.
//!
//! An alert stores only the values that it opened with, so that a publication writes only the alerts
//! that open or end. The present ones are read from the scope's current data when they are needed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsieve_engine::catalog::{Catalog, CatalogVersion, EventSelector, View, sort_calls};
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::rules::{Alert, CurrentData, Details, Key, OwnedData};
use xsieve_engine::trends::Tracks;
use xsieve_engine::{AlertId, ErrorKind, Mode, Result, SubscriptionId};
use xsieve_filter::Trend;
use xsieve_store::off_thread;
use xsieve_store::tables::history::{self, CurrentSnapshot, PublicationId};
use xsieve_store::tables::records;

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::scopes::Scopes;

/// This counts the snapshots' text. The newest is kept whatever its size.
const MOST_KEPT_BYTES: usize = 32 << 20;
const MOST_KEPT: usize = 64;

pub(crate) type DetailsByAlert = HashMap<AlertId, Details>;

pub(crate) struct PresentValues {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    scopes: Arc<Scopes>,
    /// Everyone's reminders and pages ask for the same few snapshots. The oldest is first.
    recent: Mutex<VecDeque<ParsedSnapshot>>,
}

#[derive(Clone, Copy, PartialEq)]
struct SnapshotKey {
    publication: PublicationId,
    /// The same publication has other keys under another rule of its view.
    key_rule: u32,
    /// Owners' data is made from the view as it was in this version. Readers' has none.
    for_owners_since: Option<CatalogVersion>,
}

struct ParsedSnapshot {
    key: SnapshotKey,
    bytes: usize,
    data: Arc<Data>,
}

/// Current data, as one kind of alert may see it.
enum Data {
    ForReaders(CurrentData),
    ForOwners(OwnedData),
}

/// Which alerts' details are to be given.
#[derive(Clone)]
enum Wanted {
    /// Those whose data has changed since they opened.
    Changed,
    SelectedBy(EventSelector),
}

/// The alerts of one group are read from the same [`Data`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source<'a> {
    view: &'a str,
    scope: &'a str,
    is_for_owners: bool,
}

impl PresentValues {
    pub fn new(node: Arc<Node>, catalog: Arc<CatalogCache>, scopes: Arc<Scopes>) -> Self {
        Self {
            node,
            catalog,
            scopes,
            recent: Mutex::default(),
        }
    }

    /// Gives the details of those alerts that are open and whose data has changed since they opened.
    pub async fn of(&self, catalog: &Catalog, alerts: &[StoredAlert]) -> Result<DetailsByAlert> {
        self.read(catalog, alerts, &Wanted::Changed).await
    }

    /// Gives those of the open alerts whose present records a silence's `xpath` selects.
    pub async fn selected_by(
        &self,
        catalog: &Catalog,
        selector: &EventSelector,
        alerts: &[StoredAlert],
    ) -> Result<HashSet<AlertId>> {
        let wanted = Wanted::SelectedBy(selector.clone());
        let selected = self.read(catalog, alerts, &wanted).await?;
        Ok(selected.into_keys().collect())
    }

    async fn read(
        &self,
        catalog: &Catalog,
        alerts: &[StoredAlert],
        wanted: &Wanted,
    ) -> Result<DetailsByAlert> {
        let mut by_source: BTreeMap<Source<'_>, Vec<Alert>> = BTreeMap::new();
        for stored in alerts.iter().filter(|stored| stored.alert.is_open()) {
            let source = Source {
                view: &stored.view,
                scope: &stored.scope,
                is_for_owners: !stored.alert.grounds.is_reader(),
            };
            by_source
                .entry(source)
                .or_default()
                .push(stored.alert.clone());
        }

        let mut present = HashMap::new();
        for (source, alerts) in by_source {
            let Some(view) = catalog.views.get(source.view) else {
                continue;
            };
            let found = match view.spec().mode {
                Mode::Snapshot => self.in_snapshot(view, source, alerts, wanted).await,
                Mode::Update => self.in_records(view, source, alerts, wanted).await,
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
        source: Source<'_>,
        mut alerts: Vec<Alert>,
        wanted: &Wanted,
    ) -> Result<DetailsByAlert> {
        let scope = source.scope;
        let Some(snapshot) = history::current(&self.node.store, view.name(), scope).await? else {
            return Ok(HashMap::new());
        };
        let reader = self.reader(view, scope, &alerts, wanted).await?;
        // A function of time moves on even when a snapshot repeats the one before.
        if reader.calls.is_empty() && matches!(wanted, Wanted::Changed) {
            alerts.retain(|alert| alert.opened_at < snapshot.changed_at);
        }
        if alerts.is_empty() {
            return Ok(HashMap::new());
        }
        let Some(data) = self.parsed(view, snapshot, source.is_for_owners).await? else {
            return Ok(HashMap::new());
        };
        off_thread(move || reader.read(&data, &alerts)).await?
    }

    async fn reader(
        &self,
        view: &Arc<View>,
        scope: &str,
        alerts: &[Alert],
        wanted: &Wanted,
    ) -> Result<DetailsReader> {
        let catalog = self.catalog.cached();
        let ids: BTreeSet<SubscriptionId> = alerts.iter().map(|alert| alert.subscription).collect();
        let subscriptions = ids.iter().filter_map(|id| catalog.subscriptions.get(id));
        let mut calls =
            Vec::from_iter(subscriptions.flat_map(|subscription| catalog.calls_of(subscription)));
        sort_calls(&mut calls);

        let mut tracks = Arc::default();
        if !calls.is_empty() {
            tracks = self.scopes.tracks(view, scope).await?;
        }
        Ok(DetailsReader {
            catalog,
            view: view.clone(),
            calls,
            tracks,
            wanted: wanted.clone(),
        })
    }

    async fn parsed(
        &self,
        view: &Arc<View>,
        snapshot: CurrentSnapshot,
        is_for_owners: bool,
    ) -> Result<Option<Arc<Data>>> {
        let key = SnapshotKey {
            publication: snapshot.id,
            key_rule: view.rule,
            for_owners_since: is_for_owners.then_some(view.record.since),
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
            let data = if is_for_owners {
                Data::ForOwners(OwnedData::of_snapshot(&view, &xml, snapshot.changed_at)?)
            } else {
                Data::ForReaders(CurrentData::of_snapshot(&view, &xml, snapshot.changed_at)?)
            };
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
        source: Source<'_>,
        alerts: Vec<Alert>,
        wanted: &Wanted,
    ) -> Result<DetailsByAlert> {
        let Source {
            scope,
            is_for_owners,
            ..
        } = source;
        let reader = self.reader(view, scope, &alerts, wanted).await?;
        let mut by_key: HashMap<Key, Vec<Alert>> = HashMap::new();
        for alert in alerts {
            by_key.entry(alert.record_key()).or_default().push(alert);
        }
        let keys: Vec<&Key> = by_key.keys().collect();
        let records = records::with_keys(&self.node.store, view.name(), scope, &keys).await?;

        let read = move || {
            let mut present = HashMap::new();
            for record in records {
                let mut alerts = by_key.remove(&record.key).unwrap_or_default();
                if matches!(reader.wanted, Wanted::Changed) {
                    alerts.retain(|alert| alert.opened_at < record.at);
                }
                if !alerts.is_empty() {
                    let data = if is_for_owners {
                        Data::ForOwners(OwnedData::of_record(&reader.view, &record)?)
                    } else {
                        Data::ForReaders(CurrentData::of_record(&reader.view, &record)?)
                    };
                    present.extend(reader.read(&data, &alerts)?);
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

/// Reads the alerts of one scope.
struct DetailsReader {
    catalog: Arc<Catalog>,
    view: Arc<View>,
    /// These are the functions of time in their subscriptions.
    calls: Vec<Arc<Trend>>,
    tracks: Arc<Tracks>,
    wanted: Wanted,
}

impl DetailsReader {
    fn read(&self, data: &Data, alerts: &[Alert]) -> Result<DetailsByAlert> {
        let owned = match data {
            Data::ForReaders(data) => return Ok(self.read_in(data, alerts)),
            Data::ForOwners(owned) => owned,
        };

        let mut present = HashMap::new();
        for alert in alerts {
            if let Some(data) = owned.of_alert(&self.catalog, &self.view, alert)? {
                present.extend(self.read_in(&data, std::slice::from_ref(alert)));
            }
        }
        Ok(present)
    }

    fn read_in(&self, data: &CurrentData, alerts: &[Alert]) -> DetailsByAlert {
        if let Wanted::SelectedBy(selector) = &self.wanted {
            let selected = data
                .selected_by(&self.catalog, selector, alerts)
                .into_iter();
            return selected
                .map(|alert| (alert.id, Details::clone(&alert.details)))
                .collect();
        }
        if self.calls.is_empty() {
            return read_details(&self.catalog, &self.view, data, alerts);
        }
        let data = data.with_results(&self.calls, &self.tracks);
        read_details(&self.catalog, &self.view, &data, alerts)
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
