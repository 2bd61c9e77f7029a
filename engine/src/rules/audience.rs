//! Whom a subscription's notices go to in this scope, worked out once for each turn.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Notice, ReportSchedule, ScopeUpdate};
use crate::catalog::{Catalog, Owner, Silence, Subscription};
use crate::{ChannelId, SubscriptionId, Time};

pub(super) struct Audience<'a> {
    pub subscription: &'a Subscription,
    /// Each usable channel, with the level of escalation from which it is told.
    channels: Vec<(ChannelId, usize)>,
    /// Those that are disabled or unconfirmed. They are only told the end of what they have heard.
    pub off: Vec<ChannelId>,
    silences: Vec<&'a Silence>,
}

impl Audience<'_> {
    pub fn channels(&self, escalations: usize) -> impl Iterator<Item = ChannelId> {
        self.channels
            .iter()
            .filter(move |channel| channel.1 <= escalations)
            .map(|channel| channel.0)
    }

    pub fn silenced_until(&self, key: Option<&str>) -> Option<Time> {
        self.silences
            .iter()
            .filter(|silence| silence.covers_key(key))
            .map(|silence| silence.ends_at)
            .max()
    }
}

fn silences_by_owner(catalog: &Catalog) -> BTreeMap<Owner, Vec<&Silence>> {
    let mut all: BTreeMap<_, Vec<&Silence>> = BTreeMap::new();
    catalog
        .silences
        .values()
        .for_each(|silence| all.entry(silence.owner).or_default().push(silence));
    all
}

impl<'a> ScopeUpdate<'a> {
    /// `None` if the subscription is gone, is not about this scope, or may not read the view.
    pub(super) fn audience(&mut self, id: SubscriptionId) -> Option<Rc<Audience<'a>>> {
        let Self {
            catalog,
            view,
            scope_name,
            now,
            ..
        } = *self;
        let work_out = || {
            let subscription = catalog.subscriptions.get(&id)?;
            let (spec, owner) = (subscription.spec(), subscription.record.owner);
            if !subscription.is_about(view, now)
                || !spec.covers_scope(scope_name)
                || !catalog.any_can_read(owner, view)
            {
                return None;
            }
            let levels = std::iter::once(&spec.channels)
                .chain(spec.escalate.iter().map(|level| &level.channels));
            let mut channels: Vec<_> = levels
                .enumerate()
                .flat_map(|(level, ids)| ids.iter().map(move |&id| (id, level)))
                .collect();
            channels.retain(|&(id, _)| catalog.may_hear(id, owner, view));
            let is_off = |(id, _): &mut (ChannelId, usize)| {
                catalog
                    .channels
                    .get(id)
                    .is_some_and(|channel| !channel.is_usable())
            };
            let off = channels
                .extract_if(.., is_off)
                .map(|channel| channel.0)
                .collect();
            channels.sort_unstable();
            channels.dedup_by_key(|channel| channel.0);
            let silences = self
                .silences
                .get_or_init(|| silences_by_owner(catalog))
                .get(&owner)
                .into_iter()
                .flatten();
            let silences = silences
                .copied()
                .filter(|silence| silence.concerns(id, view.name(), scope_name, now));
            Some(Rc::new(Audience {
                subscription,
                channels,
                off,
                silences: silences.collect(),
            }))
        };
        self.audiences.entry(id).or_insert_with(work_out).clone()
    }

    pub(super) fn tell(
        &mut self,
        audience: &Audience<'_>,
        channels: impl Iterator<Item = ChannelId>,
        notice: &Notice,
    ) {
        self.tell_for(audience.subscription, channels, notice);
    }

    pub(super) fn tell_for(
        &mut self,
        subscription: &Subscription,
        channels: impl Iterator<Item = ChannelId>,
        notice: &Notice,
    ) {
        for channel in channels.filter(|_| notice.is_wanted_by(subscription)) {
            let key = (
                channel,
                ReportSchedule::of(subscription, channel),
                subscription.id(),
            );
            // Most lists have one notice, and there may be a million lists.
            self.changes
                .notices
                .entry(key)
                .or_insert_with(|| Vec::with_capacity(1))
                .push(notice.clone());
        }
    }
}

impl ReportSchedule {
    pub fn of(subscription: &Subscription, channel: ChannelId) -> Self {
        match subscription.spec() {
            spec if !spec.channels.contains(&channel) => Self::ESCALATION,
            spec if spec.has_own_frequency() => Self(subscription.id().0),
            _ => Self::PROFILE,
        }
    }
}
