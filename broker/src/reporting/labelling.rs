//! Reading the labels of a report's entries from their stored events.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::reports::{Entry, Labels};
use xsieve_engine::{AlertId, Result, Status};
use xsieve_store::tables::{alerts, events};
use xsieve_store::{Store, off_thread};

/// An event may be large, so only this many are in memory at a time.
const EVENTS_AT_ONCE: usize = 1000;

pub(super) async fn add_labels(store: &Store, catalog: &Catalog, entries: &mut [Entry]) -> Result {
    let mut unlabelled = Vec::new();
    for entry in entries {
        if let Some(view) = catalog.views.get(&*entry.view)
            && view.has_labels()
            && entry.notice.alert.is_some()
            && entry.labels.is_none()
        {
            unlabelled.push((entry, view.clone()));
        }
    }
    for some in unlabelled.chunks_mut(EVENTS_AT_ONCE) {
        let events = events_of(store, some).await?;
        let views: Vec<Arc<View>> = some.iter().map(|(_, view)| view.clone()).collect();
        let read = move || -> Vec<Option<Labels>> {
            views
                .iter()
                .zip(events)
                .map(|(view, event)| view.labels_of(&event?))
                .collect()
        };
        for ((entry, _), labels) in some.iter_mut().zip(off_thread(read).await?) {
            let mut labels = labels.unwrap_or_default();
            // Other news is not of what the record says.
            if !matches!(entry.notice.status, Status::Matched | Status::Changed) {
                labels.outcome = None;
                labels.went_well = false;
            }
            entry.labels = Some(Box::new(labels));
        }
    }
    Ok(())
}

/// An entry that has no event of its own, such as a reminder, gets its alert's.
async fn events_of(
    store: &Store,
    entries: &[(&mut Entry, Arc<View>)],
) -> Result<Vec<Option<Arc<str>>>> {
    let notices = entries.iter().map(|(entry, _)| &entry.notice);
    let eventless = notices
        .clone()
        .filter(|notice| notice.details.event.is_none());
    let ids: Vec<AlertId> = eventless.filter_map(|notice| notice.alert).collect();
    let mut of_alerts = HashMap::new();
    for stored in alerts::with_ids(store, &ids).await? {
        of_alerts.insert(stored.alert.id, stored.alert.details.event);
    }

    let mut addresses = Vec::new();
    for notice in notices {
        let of_alert = || *of_alerts.get(&notice.alert?)?;
        let event = notice.details.event.or_else(of_alert);
        addresses.push(event.map(|event| event.address()));
    }
    let known: Vec<_> = addresses.iter().flatten().copied().collect();
    let texts = events::texts(store, &known).await?;
    Ok(addresses
        .into_iter()
        .map(|address| texts.get(&address?).cloned())
        .collect())
}
