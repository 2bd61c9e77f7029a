//! Whom a subscription's notices go to in this scope. It is worked out once for each scope update.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Notice, ReportSchedule, ScopeUpdate};
use crate::catalog::{Catalog, Owner, Silence, Subscription, View};
use crate::{ChannelId, SubscriptionId, Time};

pub(super) struct Audience<'a> {
    pub subscription: &'a Subscription,
    /// Each usable channel is here once, in order of id.
    listeners: Vec<Listener>,
    /// These are disabled or unconfirmed. They are only told the end of what they have heard.
    unusable: Vec<ChannelId>,
    silences: Vec<&'a Silence>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Listener {
    channel: ChannelId,
    /// The channel is told once an alert has escalated this many times.
    level: usize,
}

impl<'a> Audience<'a> {
    fn new(
        catalog: &Catalog,
        view: &View,
        subscription: &'a Subscription,
        silences: Vec<&'a Silence>,
    ) -> Self {
        let spec = subscription.policy();
        let escalations = spec.escalate.iter().map(|escalation| &escalation.channels);
        let levels = std::iter::once(&spec.channels).chain(escalations);

        let mut listeners = Vec::new();
        let mut unusable = Vec::new();
        for (level, channels) in levels.enumerate() {
            for &channel in channels {
                if !catalog.may_hear(channel, subscription.owner, view) {
                    continue;
                }
                if catalog
                    .channels
                    .get(&channel)
                    .is_some_and(|channel| channel.is_usable())
                {
                    listeners.push(Listener { channel, level });
                } else {
                    unusable.push(channel);
                }
            }
        }

        // A channel that is at several levels keeps the lowest.
        listeners.sort_unstable();
        listeners.dedup_by_key(|listener| listener.channel);
        Self {
            subscription,
            listeners,
            unusable,
            silences,
        }
    }

    /// The channels that are told without any escalation.
    pub fn first_channels(&self) -> impl Iterator<Item = ChannelId> {
        self.channels(0)
    }

    /// The channels that are told after this many escalations.
    pub fn channels(&self, escalations: usize) -> impl Iterator<Item = ChannelId> {
        self.listeners
            .iter()
            .filter(move |listener| listener.level <= escalations)
            .map(|listener| listener.channel)
    }

    pub fn tells(&self, channel: ChannelId, escalations: usize) -> bool {
        self.channels(escalations).any(|told| told == channel)
    }

    /// Whether the channel is told, or is still the subscription's though it cannot be used.
    pub fn includes(&self, channel: ChannelId, escalations: usize) -> bool {
        self.unusable.contains(&channel) || self.tells(channel, escalations)
    }

    pub fn silenced_until(&self, key: Option<&str>) -> Option<Time> {
        self.silences
            .iter()
            .filter(|silence| silence.covers_key(key))
            .map(|silence| silence.ends_at)
            .max()
    }
}

/// The catalog's silences by owner, which are sorted out when they are first needed.
#[derive(Default)]
pub(super) struct SilencesByOwner<'a>(OnceCell<BTreeMap<Owner, Vec<&'a Silence>>>);

impl<'a> SilencesByOwner<'a> {
    fn of(&self, catalog: &'a Catalog, owner: Owner) -> impl Iterator<Item = &'a Silence> {
        let by_owner = self.0.get_or_init(|| {
            let mut by_owner: BTreeMap<Owner, Vec<&Silence>> = BTreeMap::new();
            for silence in catalog.silences.values() {
                by_owner.entry(silence.owner).or_default().push(silence);
            }
            by_owner
        });
        by_owner.get(&owner).into_iter().flatten().copied()
    }
}

impl<'a> ScopeUpdate<'a> {
    /// There is none if the subscription is gone, is not about this scope, or may not read the
    /// view.
    pub(super) fn audience(&mut self, id: SubscriptionId) -> Option<Rc<Audience<'a>>> {
        let catalog = self.catalog;
        let view = self.view;
        let audience = self.audiences.entry(id).or_insert_with(|| {
            let subscription = catalog.subscriptions.get(&id)?;
            let owner = subscription.owner;
            let applies = subscription.policy().is_about(view, self.now)
                && subscription.policy().covers_scope(self.scope_name)
                && catalog.any_can_read(owner, view);
            if !applies {
                return None;
            }

            let silences = self
                .silences
                .of(catalog, owner)
                .filter(|silence| silence.concerns(id, view.name(), self.scope_name, self.now))
                .collect();
            Some(Rc::new(Audience::new(
                catalog,
                view,
                subscription,
                silences,
            )))
        });
        audience.clone()
    }

    /// Queues a notice for these channels, if the subscription's `notify` asks for it.
    pub(super) fn tell(
        &mut self,
        subscription: &Subscription,
        channels: impl Iterator<Item = ChannelId>,
        notice: &Notice,
    ) {
        if !notice.is_wanted_by(subscription) {
            return;
        }
        for channel in channels {
            let schedule = ReportSchedule::of(subscription, channel);
            let list = self
                .changes
                .notices
                .entry((channel, schedule, subscription.id()));
            // Most lists have one notice, and there may be a million lists.
            let notices = list.or_insert_with(|| Vec::with_capacity(1));
            notices.push(notice.clone());
        }
    }
}
