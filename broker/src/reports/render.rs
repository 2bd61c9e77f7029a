//! From a stored report to what a channel is given.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_notifiers::{Item, Reading, Report, Role};

use super::content::LeftOut;
use super::{Content, Entry};
use crate::catalog::{Channel, User};
use crate::links::LinkAction;
use crate::store::codec::decompress;
use crate::store::sql;
use crate::{Broker, DeliveryId, Result, Time};

pub(crate) fn readings(values: &[(String, String)]) -> Vec<Reading> {
    values
        .iter()
        .cloned()
        .map(|(name, value)| Reading { name, value })
        .collect()
}

pub(crate) fn carries_events(channel: &Channel, role: Role) -> bool {
    channel.consumer.is_some()
        || role == Role::Callback
            && channel.spec.events != Some(false)
            && channel
                .spec
                .format
                .as_deref()
                .is_none_or(|format| format == "xsieve" || channel.spec.kind == "wsn")
}

impl Broker {
    pub(crate) async fn events(
        &self,
        ids: impl IntoIterator<Item = i64>,
    ) -> Result<HashMap<i64, Arc<str>>> {
        let (ids, mut events) = (ids.into_iter().collect::<Vec<_>>(), HashMap::new());
        for some in sql!("SELECT id, body FROM events WHERE id IN").lists(&ids) {
            for row in self.store.rows(some).await? {
                let id = row.number(0)?;
                // An alert is worth telling of without its event.
                match decompress(&row.bytes(1)?) {
                    Ok(text) => drop(events.insert(id, String::from_utf8_lossy(&text).into())),
                    Err(error) => tracing::error!(event = id, "cannot read an event: {error}"),
                }
            }
        }
        Ok(events)
    }

    /// Links that act for the user go only to `personal`, a channel of theirs that reaches a
    /// person.
    pub(crate) async fn render_report(
        &self,
        (id, created_at): (DeliveryId, Time),
        content: Content,
        user: &User,
        personal: Option<&Channel>,
        with_events: bool,
    ) -> Result<Report> {
        let referred = content
            .entries
            .iter()
            .filter(|_| with_events)
            .filter_map(|entry| entry.notice.details.event);
        let events = self
            .events(referred.map(|event| event.0).collect::<Vec<_>>())
            .await?;
        let (base, subscription) = (&self.settings.public_url, |id| {
            content.subscriptions.get(&id).cloned().unwrap_or_default()
        });
        let item = |Entry {
                        subscription: of,
                        view,
                        scope,
                        notice,
                        came_and_went,
                        ..
                    }: &Entry| {
            let (details, open_alert) = (
                &notice.details,
                notice
                    .alert
                    .filter(|_| notice.status.is_open() && personal.is_some()),
            );
            let open_alert = open_alert.filter(|_| subscription(*of).open > 0);
            Item {
                alert: notice.alert.map(|alert| alert.to_string()),
                status: notice.status,
                subscription: subscription(*of),
                view: Some(view.clone()).filter(|view| !view.is_empty()),
                scope: (!view.is_empty()).then(|| scope.clone()),
                key: notice.key.as_deref().map(Into::into),
                at: notice.at.into(),
                event: details
                    .event
                    .and_then(|event| events.get(&event.0).cloned()),
                values: readings(&details.values),
                opening_values: readings(&notice.opening_values),
                problem: notice.problem,
                came_and_went: *came_and_went,
                is_over: notice.is_over,
                message: details.message.clone(),
                value: details.watched.clone(),
                previous: notice.previous.clone(),
                opened_at: notice
                    .alert
                    .map(|_| notice.opened_at.unwrap_or(notice.at).into()),
                escalated: content.escalated,
                url: notice.alert.map(|alert| format!("{base}/alerts/{alert}")),
                acknowledge_url: open_alert
                    .map(|alert| self.link(&LinkAction::Acknowledge(user.id, alert))),
                code: open_alert.map(|alert| alert.code()),
            }
        };
        let items: Vec<Item> = content.entries.iter().map(item).collect();
        let has_several = items
            .iter()
            .filter(|item| item.acknowledge_url.is_some())
            .count()
            > 1;
        let mut report = Report {
            id: id.to_string(),
            user: user.name.clone(),
            created_at: created_at.into(),
            items,
            link: format!("{base}/"),
            part: content.part,
            parts: content.parts,
            timezone: user.profile.timezone.0.clone(),
            acknowledge_url: has_several
                .then(|| self.link(&LinkAction::AcknowledgeReport(user.id, id))),
            unsubscribe_url: personal.map(|channel| {
                self.link(&LinkAction::Unsubscribe(
                    channel.id,
                    channel.address_fingerprint(),
                ))
            }),
            ..Report::default()
        };
        for group in content
            .omitted
            .iter()
            .filter(|group| group.reason != LeftOut::Summarised)
        {
            *report.omitted.entry(group.status).or_default() += group.count;
            report.omitted_by_subscription.push((
                subscription(group.subscription),
                group.status,
                group.count,
            ));
        }
        Ok(report)
    }
}
