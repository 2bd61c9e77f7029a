//! From a stored report to what a channel is given.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Channel, Grounds, Owner};
use xsieve_engine::events::EventAddress;
use xsieve_engine::reports::{Content, Entry, Figures, LeftOut};
use xsieve_engine::{DeliveryId, Result, SubscriptionId, SubscriptionState, Time, Zone};
use xsieve_notifiers::{Item, OptOut, Reading, Report};
use xsieve_store::tables::events;

use crate::base::link_signer::{LinkAction, LinkSigner};
use crate::base::node::Node;

pub(crate) struct Renderer {
    pub node: Arc<Node>,
    pub signer: Arc<LinkSigner>,
}

/// A report, and whom it is written out for.
pub(crate) struct Rendering<'a> {
    pub id: DeliveryId,
    pub created_at: Time,
    pub content: &'a Content,
    pub reader: ReportReader<'a>,
    /// A link to unsubscribe goes only to an address that its user has confirmed.
    pub personal_channel: Option<&'a Channel>,
    /// They act for the user, so they go only to a channel that people read.
    pub with_acknowledge_links: bool,
    pub with_events: bool,
}

/// The user or team whose report it is.
pub(crate) struct ReportReader<'a> {
    catalog: &'a Catalog,
    owner: Owner,
    name: &'a str,
    zone: Zone,
}

impl<'a> ReportReader<'a> {
    pub fn of(catalog: &'a Catalog, owner: Owner) -> Self {
        Self {
            catalog,
            owner,
            name: catalog.name_of(owner),
            zone: catalog.zone_of(owner),
        }
    }
}

impl Rendering<'_> {
    fn subscriptions_for_owners(&self) -> BTreeSet<SubscriptionId> {
        let entries = self.content.entries.iter();
        let told = entries.filter(|entry| entry.notice.grounds == Grounds::Audience);
        told.map(|entry| entry.subscription).collect()
    }

    fn state_of(&self, subscription: SubscriptionId) -> SubscriptionState {
        self.content
            .subscriptions
            .get(&subscription)
            .cloned()
            .unwrap_or_default()
    }
}

impl Renderer {
    pub async fn render(&self, rendering: Rendering<'_>) -> Result<Report> {
        let content = rendering.content;
        let mut events = HashMap::new();
        if rendering.with_events {
            let referred = content
                .entries
                .iter()
                .filter_map(|entry| entry.notice.details.event);
            let addresses: Vec<EventAddress> = referred.map(|event| event.address()).collect();
            events = events::texts(&self.node.store, &addresses).await?;
        }
        let mut figures = HashMap::new();
        let items = content.entries.iter().map(|entry| {
            let figures = figures.entry(entry.subscription).or_insert_with(|| {
                Arc::new(Figures::of(rendering.reader.catalog, entry.subscription))
            });
            self.item(&rendering, entry, &events, figures.clone())
        });

        let mut report = Report {
            id: rendering.id.to_string(),
            user: rendering.reader.name.into(),
            created_at: rendering.created_at.into(),
            items: items.collect(),
            link: format!("{}/", self.node.settings.public_url),
            part: content.part,
            parts: content.parts,
            timezone: rendering.reader.zone.0.clone(),
            ..Report::default()
        };
        self.add_links(&mut report, &rendering);
        add_omitted(&mut report, &rendering);
        Ok(report)
    }

    fn item(
        &self,
        rendering: &Rendering<'_>,
        entry: &Entry,
        events: &HashMap<EventAddress, Arc<str>>,
        figures: Arc<Figures>,
    ) -> Item {
        let notice = &entry.notice;
        let details = &notice.details;
        let addendum = &notice.addendum;
        let subscription = rendering.state_of(entry.subscription);
        let has_view = !entry.view.is_empty();
        let may_be_open = notice.status.is_open() && subscription.open > 0;

        let mut item = Item {
            alert: None,
            status: notice.status,
            severity: addendum.severity,
            previous_severity: addendum.previous_severity,
            host: Some(entry.host())
                .filter(|host| !host.is_empty())
                .map(String::from),
            acknowledged_by: addendum.acknowledged_by.clone(),
            subscription,
            view: has_view.then(|| entry.view.to_string()),
            scope: has_view.then(|| entry.scope.to_string()),
            key: notice.key.as_deref().map(Into::into),
            at: notice.at.into(),
            event: details
                .event
                .and_then(|event| events.get(&event.address()).cloned()),
            values: readings(&details.values),
            opening_values: readings(&notice.opening_values),
            problem: notice.problem,
            came_and_went: entry.came_and_went,
            is_over: notice.is_over,
            message: details.message.clone(),
            value: details.watched.clone(),
            previous: notice.previous.clone(),
            opened_at: None,
            escalated: rendering.content.escalated || addendum.is_escalated,
            url: None,
            acknowledge_url: None,
            code: None,
            labels: entry.labels.as_deref().cloned().unwrap_or_default(),
            figures,
        };
        let Some(alert) = notice.alert else {
            return item;
        };
        item.alert = Some(alert.to_string());
        item.opened_at = Some(notice.opened_at.unwrap_or(notice.at).into());
        item.url = Some(format!("{}/alerts/{alert}", self.node.settings.public_url));
        if may_be_open && rendering.with_acknowledge_links {
            let acknowledge = LinkAction::Acknowledge(rendering.reader.owner.number(), alert);
            item.acknowledge_url = Some(self.signer.url(acknowledge));
            item.code = Some(alert.code());
        }
        item
    }

    fn add_links(&self, report: &mut Report, rendering: &Rendering<'_>) {
        let acknowledgeable = report
            .items
            .iter()
            .filter(|item| item.acknowledge_url.is_some());
        if acknowledgeable.count() > 1 {
            let acknowledge_all =
                LinkAction::AcknowledgeReport(rendering.reader.owner.number(), rendering.id);
            report.acknowledge_url = Some(self.signer.url(acknowledge_all));
        }
        if let Some(channel) = rendering.personal_channel {
            let unsubscribe = LinkAction::Unsubscribe(channel.id, channel.address_fingerprint());
            report.unsubscribe_url = Some(self.signer.url(unsubscribe));
            let Some(user) = channel.user() else {
                return;
            };
            for subscription in rendering.subscriptions_for_owners() {
                report.opt_outs.push(OptOut {
                    subscription: rendering.state_of(subscription).name,
                    url: self.signer.url(LinkAction::OptOut(user, subscription)),
                });
            }
        }
    }
}

fn add_omitted(report: &mut Report, rendering: &Rendering<'_>) {
    for group in &rendering.content.omitted {
        if group.reason != LeftOut::Summarised {
            let subscription = rendering.state_of(group.subscription);
            *report.omitted.entry(group.status).or_default() += group.count;
            report
                .omitted_by_subscription
                .push((subscription, group.status, group.count));
        }
    }
}

pub(crate) fn readings(values: &[(String, String)]) -> Vec<Reading> {
    let pairs = values.iter().cloned();
    pairs.map(|(name, value)| Reading { name, value }).collect()
}
