//! `mentions`: the range of a subscription's alerts that a delivery speaks of, for `why` to search.

use std::collections::BTreeMap;

use xsieve_engine::reports::Content;
use xsieve_engine::{AlertId, DeliveryId, Result, SubscriptionId, UserId};

use crate::{Batch, Statement, Store, row, sql};

struct AlertRange {
    first: AlertId,
    last: AlertId,
}

fn ranges_in(content: &Content) -> BTreeMap<SubscriptionId, AlertRange> {
    let mut ranges = BTreeMap::new();
    for (subscription, alert, _) in content.alerts() {
        let range = ranges.entry(subscription).or_insert(AlertRange {
            first: alert,
            last: alert,
        });
        range.first = range.first.min(alert);
        range.last = range.last.max(alert);
    }
    ranges
}

pub fn note(batch: &mut Batch, reports: &[(DeliveryId, &Content)]) {
    let mut rows = Vec::new();
    for &(delivery, content) in reports {
        for (subscription, range) in ranges_in(content) {
            rows.push(row![subscription, delivery, range.first, range.last]);
        }
    }
    batch.insert(
        "INSERT INTO mentions (subscription, delivery, first_alert, last_alert)",
        rows,
        "ON CONFLICT (subscription, delivery) \
         DO UPDATE SET first_alert = excluded.first_alert, last_alert = excluded.last_alert",
    );
}

/// Those that speak of the alert, among the newest `most` whose range holds it. With a
/// recipient, only theirs count.
pub async fn deliveries_of(
    store: &Store,
    subscription: SubscriptionId,
    alert: AlertId,
    recipient: Option<UserId>,
    most: usize,
) -> Result<Vec<DeliveryId>> {
    let candidates = "SELECT id, body FROM mentions JOIN deliveries ON id = delivery \
        WHERE subscription = ? AND first_alert <= ? AND last_alert >= ?";
    let candidates = sql!(candidates, subscription, alert, alert)
        .then_if(recipient.map(|user| sql!("AND owner = ?", user)))
        .then(sql!("ORDER BY sequence DESC LIMIT ?", most));
    let mut ids = Vec::new();
    for row in store.rows(candidates).await? {
        let content: Content = row.unpack("body").unwrap_or_default();
        if content.alerts().any(|(_, mentioned, _)| mentioned == alert) {
            ids.push(row.read("id")?);
        }
    }
    Ok(ids)
}

pub fn purge_orphans() -> Statement {
    sql!("DELETE FROM mentions WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE id = delivery)")
}
