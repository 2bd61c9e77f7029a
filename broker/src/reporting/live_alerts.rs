//! Reading some subscriptions' live alerts a portion at a time, while they go on changing.
//!
//! When a key matches again, its new alert takes over what channels have heard of the old one, and
//! no notice says so. So whenever a listed alert turns out to be over, the list is brought up to date.

use xsieve_engine::reports::{Portion, StoredAlert};
use xsieve_engine::{AlertId, Result};
use xsieve_store::Store;
use xsieve_store::tables::alerts;
use xsieve_store::tables::alerts::Subscribed;

pub(super) const ALERTS_READ_AT_ONCE: usize = 10_000;
/// Each further round is for keys that matched anew during the one before, which takes moments.
const MOST_ROUNDS: usize = 5;

pub(super) struct LiveAlertReader {
    subscriptions: Subscribed,
    /// These have been live at some time since it was opened. They are in order.
    listed: Vec<AlertId>,
}

impl LiveAlertReader {
    pub async fn open(store: &Store, subscriptions: Subscribed) -> Result<Self> {
        let listed = alerts::live_ids(store, &subscriptions).await?;
        Ok(Self {
            subscriptions,
            listed,
        })
    }

    pub fn listed(&self) -> &[AlertId] {
        &self.listed
    }

    pub async fn read(&mut self, store: &Store, portion: Portion<'_>) -> Result<Vec<StoredAlert>> {
        let mut live = Vec::new();
        let mut unread = self.listed.clone();
        unread.retain(|&id| portion.may_have(id));

        for _ in 0..MOST_ROUNDS {
            let mut is_any_over = false;
            for ids in unread.chunks(ALERTS_READ_AT_ONCE) {
                for stored in alerts::with_ids(store, ids).await? {
                    if !stored.alert.is_live() {
                        is_any_over = true;
                    } else if portion.has_alert(&stored) {
                        live.push(stored);
                    }
                }
            }
            if !is_any_over {
                break;
            }
            unread = self.list_newcomers(store).await?;
        }
        Ok(live)
    }

    async fn list_newcomers(&mut self, store: &Store) -> Result<Vec<AlertId>> {
        let mut newcomers = alerts::live_ids(store, &self.subscriptions).await?;
        newcomers.retain(|id| self.listed.binary_search(id).is_err());
        self.listed.extend(&newcomers);
        self.listed.sort_unstable();
        Ok(newcomers)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use xsieve_engine::reports::Portions;
    use xsieve_testkit::spec;

    use super::*;
    use crate::{Broker, Caller, Database, Parts, Publication, Settings, SystemClock};

    #[tokio::test]
    async fn an_alert_that_has_taken_the_place_of_a_listed_one_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let parts = Parts {
            database: Database::Sqlite(folder.path().into()),
            settings: Settings {
                admin_token: Some("secret".into()),
                ..Settings::default()
            },
            clock: Arc::new(SystemClock::default()),
            channels: Vec::new(),
            views: vec![("v".into(), spec(json!({})))],
            sources: Vec::new(),
        };
        let broker = Broker::open(parts).await.unwrap();
        let credential = broker.tokens.authenticate("secret").await.unwrap();
        let admin: Caller = credential.clone().try_into().unwrap();
        let subscription = spec(json!({"name": "n", "view": "v", "xpath": "/down"}));
        let made = broker.subscriptions.create(&admin, subscription).await;
        let publish = async |xml: &str| {
            let publication = Publication {
                view: "v".into(),
                body: xml.into(),
                ..Publication::default()
            };
            let receipt = broker.publishing.publish(&credential, publication).await;
            receipt.unwrap();
            broker.node.store_up_to_date().await.unwrap()
        };

        let store = publish("<down/>").await;
        let catalog = broker.users.catalog.current().await.unwrap();
        let subscriptions = Subscribed::new(&catalog, admin.id(), &[made.unwrap().id]);
        let mut reader = LiveAlertReader::open(store, subscriptions).await.unwrap();
        let first = reader.listed()[0];
        publish("<up/>").await;
        publish("<down/>").await;

        let portions = Portions::new(1, 1);
        let whole = portions.each().next().unwrap();
        let live = reader.read(store, whole).await.unwrap();
        assert_eq!(live.len(), 1);
        assert_ne!(live[0].alert.id, first);
    }
}
