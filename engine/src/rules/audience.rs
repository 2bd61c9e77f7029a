//! Whom a subscription's notices go to in this scope.
//!
//! That depends on little but its owner and its policy, so a scope update works it out once for
//! each pair of those.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::HashMap;

use super::silencing::{RelevantSilence, ScopeSilences};
use super::{Alert, Notice, ReportSchedule, ScopeUpdate};
use crate::catalog::{Grounds, Owner, SilenceTarget, Subscription};
use crate::{ChannelId, Severity, SubscriptionId, Time, UserId};

/// Past this many, the subscriptions that were looked up are forgotten.
const MOST_REMEMBERED: usize = 4096;

#[derive(Clone)]
pub(super) struct Audience<'a> {
    pub subscription: &'a Subscription,
    listeners: Rc<Listeners<'a>>,
}

/// What the subscriptions of one owner and policy have in common.
pub(super) struct Listeners<'a> {
    /// The alerts are this user's or team's.
    owner: Owner,
    grounds: Grounds,
    /// Each usable channel is here once, in order of id.
    usable: Vec<Listener>,
    /// These are disabled, unconfirmed or off duty, or take no alert as slight as the
    /// subscription's. They are only told the end of what they have heard.
    unusable: Vec<ChannelId>,
    /// An escalation to a duty reaches these, whatever other levels they are at.
    called_in: Vec<Listener>,
    silences: Vec<RelevantSilence<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Listener {
    channel: ChannelId,
    /// The channel is told once an alert has escalated this many times.
    level: usize,
    min_severity: Severity,
}

/// What a scope update has worked out so far. `None` is for what does not apply to the scope.
#[derive(Default)]
pub(super) struct Audiences<'a> {
    by_subscription: HashMap<SubscriptionId, Option<Audience<'a>>>,
    by_recipient: HashMap<(SubscriptionId, UserId), Option<Audience<'a>>>,
    /// A policy is known by its address.
    by_policy: HashMap<(Owner, usize), Option<Rc<Listeners<'a>>>>,
    /// They are sorted out when they are first needed.
    silences: OnceCell<ScopeSilences<'a>>,
}

impl<'a> Listeners<'a> {
    /// Gives `None` if the subscription does not apply to the scope. `owner` is the subscription's
    /// own, or for one for owners the person to tell.
    fn new(update: &ScopeUpdate<'a>, subscription: &Subscription, owner: Owner) -> Option<Self> {
        let catalog = update.catalog;
        let view = update.view;
        let policy = subscription.policy();
        if !policy.is_about(view, update.now) || !policy.covers_scope(update.scope_name) {
            return None;
        }
        let grounds = catalog.grounds_of(subscription, view)?;

        let chosen;
        let first_channels = match owner {
            Owner::User(user) if subscription.is_for_owners() => {
                chosen = catalog.chosen_channels(subscription.id(), user);
                &chosen
            }
            _ => &policy.channels,
        };
        let escalations = policy
            .escalate
            .iter()
            .map(|escalation| &escalation.channels);
        let levels = std::iter::once(first_channels).chain(escalations);

        let mut usable = Vec::new();
        let mut called_in = Vec::new();
        let mut unusable = catalog.channels_of_all_shifts(subscription);
        unusable.retain(|&channel| catalog.may_hear(channel, subscription, view));
        for (level, channels) in levels.enumerate() {
            for &listed in channels {
                let mut behind = catalog.channels_behind(subscription, listed);
                behind.retain(|&channel| catalog.may_hear(channel, subscription, view));
                for channel in behind {
                    match catalog.channels.get(&channel) {
                        Some(known) if known.is_usable() && known.can_take_alerts_of(policy) => {
                            let listener = Listener {
                                channel,
                                level,
                                min_severity: known.min_severity(),
                            };
                            usable.push(listener);
                            if listed.is_duty() && level > 0 {
                                called_in.push(listener);
                            }
                        }
                        _ => unusable.push(channel),
                    }
                }
            }
        }

        // A channel that is at several levels keeps the lowest.
        usable.sort_unstable();
        usable.dedup_by_key(|listener| listener.channel);
        let silences = update.silences().binding(owner, subscription).collect();
        Some(Self {
            owner,
            grounds,
            usable,
            unusable,
            called_in,
            silences,
        })
    }

    pub fn has_silences(&self) -> bool {
        !self.silences.is_empty()
    }
}

impl<'a> Audience<'a> {
    pub fn owner(&self) -> Owner {
        self.listeners.owner
    }

    pub fn grounds(&self) -> Grounds {
        self.listeners.grounds
    }

    /// The channels that are told without any escalation.
    pub fn first_channels(&self) -> impl Iterator<Item = ChannelId> {
        self.channels(0)
    }

    /// The channels that are told after this many escalations.
    pub fn channels(&self, escalations: usize) -> impl Iterator<Item = ChannelId> {
        self.listeners
            .usable
            .iter()
            .filter(move |listener| listener.level <= escalations)
            .map(|listener| listener.channel)
    }

    /// Those of [`Self::channels`] that want to hear of an alert of this severity.
    pub fn channels_taking(
        &self,
        severity: Severity,
        escalations: usize,
    ) -> impl Iterator<Item = ChannelId> {
        self.listeners
            .usable
            .iter()
            .filter(move |listener| {
                listener.level <= escalations && listener.min_severity <= severity
            })
            .map(|listener| listener.channel)
    }

    /// How far an alert must have escalated for all of these channels to be told.
    pub fn level_of(&self, channels: &[ChannelId]) -> usize {
        let among_them = self
            .listeners
            .usable
            .iter()
            .filter(|listener| channels.contains(&listener.channel));
        among_them.map(|listener| listener.level).max().unwrap_or(0)
    }

    /// Whether the channel is first told by an escalation to a duty.
    pub fn is_called_in(&self, channel: ChannelId) -> bool {
        let listeners = &self.listeners;
        listeners
            .called_in
            .iter()
            .any(|called| called.channel == channel && listeners.usable.contains(called))
    }

    /// The channels of the duties that these levels of escalation name.
    pub fn called_in_at(&self, levels: RangeInclusive<usize>) -> impl Iterator<Item = ChannelId> {
        let called_in = self.listeners.called_in.iter();
        called_in
            .filter(move |called| levels.contains(&called.level))
            .map(|called| called.channel)
    }

    pub fn tells(&self, channel: ChannelId, escalations: usize) -> bool {
        self.channels(escalations).any(|told| told == channel)
    }

    /// Whether the channel is told, or is still the subscription's though it cannot be used.
    pub fn includes(&self, channel: ChannelId, escalations: usize) -> bool {
        self.listeners.unusable.contains(&channel) || self.tells(channel, escalations)
    }

    pub fn silences(&self) -> &[RelevantSilence<'a>] {
        &self.listeners.silences
    }

    pub fn silenced_until(&self, target: SilenceTarget<'_>) -> Option<Time> {
        let ends = self
            .silences()
            .iter()
            .filter_map(|silence| silence.holds_until(target));
        ends.max()
    }

    /// Until when its news of a scope as a whole is held back.
    pub fn scope_silenced_until(&self, scope: &str) -> Option<Time> {
        self.silenced_until(SilenceTarget::of_scope(self.subscription.id(), scope))
    }
}

impl<'a> ScopeUpdate<'a> {
    /// Whom the news of one alert goes to.
    pub(super) fn audience_of(&mut self, alert: &Alert) -> Option<Audience<'a>> {
        match alert.recipient() {
            Some(recipient) => self.audience_for(alert.subscription, recipient),
            None => self.audience(alert.subscription),
        }
    }

    fn audience_for(&mut self, id: SubscriptionId, recipient: UserId) -> Option<Audience<'a>> {
        if let Some(known) = self.audiences.by_recipient.get(&(id, recipient)) {
            return known.clone();
        }

        let subscription = self.catalog.subscriptions.get(&id)?;
        let listeners = Listeners::new(self, subscription, Owner::User(recipient));
        let audience = listeners.map(|listeners| Audience {
            subscription,
            listeners: Rc::new(listeners),
        });
        self.audiences
            .by_recipient
            .insert((id, recipient), audience.clone());
        audience
    }

    pub(super) fn silences(&self) -> &ScopeSilences<'a> {
        let sort_out =
            || ScopeSilences::new(self.catalog, self.view.name(), self.scope_name, self.now);
        self.audiences.silences.get_or_init(sort_out)
    }

    /// There is none if the subscription is gone, is not about this scope, or sees nothing of the
    /// view. That of a subscription for owners is its author.
    pub(super) fn audience(&mut self, id: SubscriptionId) -> Option<Audience<'a>> {
        if let Some(known) = self.audiences.by_subscription.get(&id) {
            return known.clone();
        }

        let subscription = self.catalog.subscriptions.get(&id)?;
        if let Some(author) = subscription.author() {
            return self.audience_for(id, author);
        }
        let listeners = self.listeners_of(subscription).cloned();
        let audience = listeners.map(|listeners| Audience {
            subscription,
            listeners,
        });

        let remembered = &mut self.audiences.by_subscription;
        if remembered.len() >= MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(id, audience.clone());
        audience
    }

    /// There are none if the subscription does not apply to this scope.
    pub(super) fn listeners_of(
        &mut self,
        subscription: &Subscription,
    ) -> Option<&Rc<Listeners<'a>>> {
        let owner = subscription.owner;
        let key = (owner, std::ptr::from_ref(subscription.policy()).addr());
        if !self.audiences.by_policy.contains_key(&key) {
            let listeners = Listeners::new(self, subscription, owner).map(Rc::new);
            self.audiences.by_policy.insert(key, listeners);
        }
        self.audiences.by_policy.get(&key)?.as_ref()
    }

    /// Queues a notice for these channels, if the subscription's `notify` asks for it. Pagers get
    /// every end.
    pub(super) fn tell(
        &mut self,
        subscription: &Subscription,
        channels: impl Iterator<Item = ChannelId>,
        notice: &Notice,
    ) {
        let is_for_all = notice.is_wanted_by(subscription);
        if !is_for_all && !notice.ends_an_alert() {
            return;
        }
        let catalog = self.catalog;
        let channels = channels.filter(|&channel| is_for_all || catalog.keeps_incidents(channel));
        for channel in channels {
            let schedule = ReportSchedule::of(subscription, channel);
            let mut notice = Cow::Borrowed(notice);
            if notice.is_urgent() && catalog.lets_critical_news_wait(channel) {
                notice.to_mut().addendum.can_wait = true;
            }
            self.changes
                .notices
                .add(channel, schedule, subscription.id(), &notice);
        }
    }
}
