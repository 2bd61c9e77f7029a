//! Entries that are made from the alerts as they are stored, rather than from notices.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_notifiers::{Layout, Status};

use super::content::LeftOut;
use super::{Content, Entry};
use crate::catalog::{Catalog, Channel, Subscription};
use crate::rules::Notice;
use crate::scopes::{ALERT_COLUMNS, StoredAlert};
use crate::store::{Statement, sql};
use crate::{AlertId, Broker, Result};

impl StoredAlert {
    fn entry(&self, status: Status) -> Entry {
        let alert = &self.alert;
        let at = alert
            .ended_at
            .filter(|_| status.is_ending())
            .unwrap_or(alert.opened_at);
        Entry::new(
            alert.subscription,
            &self.view,
            &self.scope,
            Notice::about(alert, status, at),
        )
    }
}

impl Broker {
    /// A damaged row is left out, so that it cannot keep the others from being told.
    async fn stored_alerts(&self, condition: Statement, ids: &[i64]) -> Result<Vec<StoredAlert>> {
        let mut alerts = Vec::new();
        let select = sql!(format!("SELECT {ALERT_COLUMNS} FROM alerts WHERE")).then(condition);
        for row in self.store.rows_among(select, ids).await? {
            match StoredAlert::read(&row) {
                Ok(located) => alerts.push(located),
                Err(error) => {
                    tracing::error!(alert = %AlertId(row.number(0)?), "cannot read an alert: {error}")
                }
            }
        }
        alerts.sort_by_key(|stored| stored.alert.id);
        Ok(alerts)
    }

    pub(super) async fn alerts_by_id(&self, ids: &[i64]) -> Result<Vec<StoredAlert>> {
        self.stored_alerts(sql!("id IN"), ids).await
    }

    /// A `matched` for each alert that the rules take the channel to have heard of, and not to have
    /// heard the end of.
    pub(super) async fn heard_entries(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        is_wanted: impl Fn(&Subscription) -> bool,
    ) -> Result<Vec<Entry>> {
        let ids: Vec<i64> = catalog
            .subscriptions_for(channel.user)
            .filter(|subscription| {
                subscription.spec().has_channel(channel.id) && is_wanted(subscription)
            })
            .map(|subscription| subscription.id().0)
            .collect();
        let mut entries = Vec::new();
        for stored in self
            .stored_alerts(sql!("live = 1 AND subscription IN"), &ids)
            .await?
        {
            let alert = &stored.alert;
            if alert
                .heard
                .as_ref()
                .is_some_and(|heard| heard.all_channels().any(|id| id == channel.id))
            {
                let mut entry = stored.entry(Status::Matched);
                entry.notice.is_over = false;
                // A channel that was away is about to be told of it as new.
                let was_away = alert
                    .heard
                    .as_ref()
                    .is_some_and(|heard| heard.away.contains(&channel.id));
                entry.notice.is_held = alert.hold.is_some() || !alert.is_open() || was_away;
                entries.push(entry);
            }
        }
        entries.retain(|entry| catalog.still_tells(channel, entry));
        Ok(entries)
    }

    /// Puts the present values into the entries that speak of the present. A program's transitions
    /// keep their own.
    pub(super) async fn add_present_values(
        &self,
        catalog: &Catalog,
        layout: Layout,
        entries: &mut [Entry],
    ) -> Result {
        let is_about_now = |notice: &Notice| match notice.status {
            Status::Reminder | Status::Ongoing => true,
            Status::Matched | Status::Changed => layout == Layout::ForPeople && !notice.is_over,
            _ => false,
        };
        let notices: Vec<&mut Notice> = entries
            .iter_mut()
            .map(|entry| &mut entry.notice)
            .filter(|notice| is_about_now(notice))
            .collect();
        let ids: Vec<i64> = notices
            .iter()
            .filter_map(|notice| notice.alert)
            .map(|id| id.0)
            .collect();
        let alerts = self.alerts_by_id(&ids).await?;
        let present = self.present_details(catalog, &alerts).await?;
        let alerts: HashMap<_, _> = alerts
            .iter()
            .map(|located| (located.alert.id, &located.alert))
            .collect();
        for notice in notices {
            let Some((alert, now)) = notice
                .alert
                .and_then(|id| alerts.get(&id).zip(present.get(&id)))
            else {
                continue;
            };
            // A change names the value before it already.
            if notice.status != Status::Changed {
                notice.opening_values = alert.opening_values_besides(&now.values);
            }
            let details = Arc::make_mut(&mut notice.details);
            details.values.clone_from(&now.values);
            details.message.clone_from(&now.message);
        }
        Ok(())
    }

    /// How the alerts of these entries ended, as far as they have.
    pub(super) async fn ends_of(&self, entries: &[Entry]) -> Result<Vec<Entry>> {
        let about_open_alerts = entries.iter().filter(|entry| entry.notice.status.is_open());
        let ids: Vec<i64> = about_open_alerts
            .filter_map(|entry| entry.notice.alert)
            .map(|id| id.0)
            .collect();
        let alerts = self.alerts_by_id(&ids).await?;
        Ok(alerts
            .iter()
            .filter_map(|stored| Some(stored.entry(stored.alert.state.ending()?)))
            .collect())
    }

    /// A report's entries from a place on, and those that it had no room for.
    pub(super) async fn with_omitted(&self, content: &Content, first: usize) -> Result<Vec<Entry>> {
        let mut groups_by_alert: HashMap<i64, Vec<_>> = HashMap::new();
        for group in content
            .omitted
            .iter()
            .filter(|group| group.reason == LeftOut::NoRoom)
        {
            for &alert in &group.alerts {
                groups_by_alert.entry(alert).or_default().push(group);
            }
        }
        let mut entries: Vec<Entry> = content.entries.iter().skip(first).cloned().collect();
        let ids: Vec<i64> = groups_by_alert.keys().copied().collect();
        for stored in self.alerts_by_id(&ids).await? {
            for group in groups_by_alert
                .remove(&stored.alert.id.0)
                .unwrap_or_default()
            {
                let mut entry = stored.entry(group.status);
                entry.was_open = group.was_open;
                // The alert may have ended since the report was made.
                entry.notice.is_over &=
                    group.status != Status::Matched || stored.alert.state.ending().is_none();
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}
