//! The channels that `@on-call` and `@next-on-call` stand for.

use std::sync::Arc;

use super::{Catalog, Channel, Duty, Owner, Roster, Subscription, Team};
use crate::{ChannelId, Span, SubscriptionId, TeamId, Time, UserId};

const MOST_CLOCK_SKEW: Span = Span::minutes(10);

impl Catalog {
    /// Gives `None` unless the team has a rotation.
    pub fn roster_of<'c>(&'c self, team: &'c Team) -> Option<Roster<'c>> {
        let is_active = |user| self.active_user(user).is_some();
        Some(Roster::new(team.rotation.as_ref()?, is_active))
    }

    /// Who has the duties by the clock, which the team's own `duty` follows within a second.
    pub fn duty_by_clock(&self, team: &Team, now: Time) -> Duty {
        // A node whose clock is a little behind must not undo another's hand-over.
        let is_a_little_behind = team.duty_as_of > now && team.duty_as_of - now <= MOST_CLOCK_SKEW;
        let time = if is_a_little_behind {
            team.duty_as_of
        } else {
            now
        };
        let roster = self.roster_of(team);
        roster
            .map(|roster| roster.duty_at(time))
            .unwrap_or_default()
    }

    /// Whether the user is on call for the team, in a shift that had begun at an earlier time.
    pub(crate) fn is_in_shift_since(
        &self,
        user: UserId,
        team: TeamId,
        since: Time,
        now: Time,
    ) -> bool {
        let Some(team) = self.teams.get(&team) else {
            return false;
        };
        let shift = self.roster_of(team).map(|roster| roster.shift_at(now));
        team.duty.on_call == Some(user) && shift.is_some_and(|shift| shift.starts_at <= since)
    }

    pub fn team_of(&self, subscription: &Subscription) -> Option<&Arc<Team>> {
        match subscription.owner {
            Owner::Team(team) => self.teams.get(&team),
            Owner::User(_) => None,
        }
    }

    /// Who has the duty that one of the two ids names, in the subscription's team.
    pub fn user_with_duty(&self, subscription: &Subscription, duty: ChannelId) -> Option<UserId> {
        let team = self.team_of(subscription)?;
        if duty == ChannelId::ON_CALL {
            team.duty.on_call
        } else {
            team.duty.next
        }
    }

    /// The members who take turns or stand in, and have no channel that can be told.
    pub fn unreachable_members(&self, team: &Team) -> Vec<UserId> {
        let Some(rotation) = &team.rotation else {
            return Vec::new();
        };
        let takes_turns = |user: &UserId| {
            let mut overrides = rotation.overrides.iter();
            rotation.members.contains(user)
                || overrides.any(|standing_in| standing_in.user == *user)
        };
        let is_usable = |id: &ChannelId| {
            let channel = self.channels.get(id);
            channel.is_some_and(|channel| channel.is_usable())
        };
        let mut members = team.members.clone();
        members.retain(takes_turns);
        members.retain(|&user| !self.duty_channels(user).iter().any(is_usable));
        members
    }

    /// One of the team's subscriptions that tell whoever is on call, or the next one.
    pub fn subscription_with_duty(&self, team: &Team) -> Option<&Arc<Subscription>> {
        let mut owned = self.subscriptions_of(Owner::Team(team.id), SubscriptionId::default());
        owned.find(|subscription| subscription.policy().names_a_duty())
    }

    /// The channels on which a user is told while they have a duty.
    pub fn duty_channels(&self, user: UserId) -> Vec<ChannelId> {
        let chosen = self
            .channels_of(user)
            .filter(|channel| channel.spec.on_call && channel.is_usable());
        let chosen: Vec<ChannelId> = chosen.map(|channel| channel.id).collect();
        if chosen.is_empty() {
            return self.usual_channels(user);
        }
        chosen
    }

    /// The channels that one entry in a subscription's lists stands for at present.
    pub fn channels_behind(
        &self,
        subscription: &Subscription,
        listed: ChannelId,
    ) -> Vec<ChannelId> {
        if !listed.is_duty() {
            return vec![listed];
        }
        let holder = self.user_with_duty(subscription, listed);
        holder
            .map(|user| self.duty_channels(user))
            .unwrap_or_default()
    }

    /// The channels that the subscription tells at present, without any escalation.
    pub fn first_channels(&self, subscription: &Subscription) -> Vec<ChannelId> {
        self.all_behind(subscription, subscription.policy().channels.iter().copied())
    }

    /// The same at every level of escalation.
    pub fn present_channels(&self, subscription: &Subscription) -> Vec<ChannelId> {
        self.all_behind(subscription, subscription.policy().all_channels())
    }

    fn all_behind(
        &self,
        subscription: &Subscription,
        listed: impl Iterator<Item = ChannelId>,
    ) -> Vec<ChannelId> {
        listed
            .flat_map(|id| self.channels_behind(subscription, id))
            .collect()
    }

    /// The members' channels, if the subscription names a duty. Any of them may have heard of an
    /// alert in an earlier shift, and is owed its end.
    pub fn channels_of_all_shifts(&self, subscription: &Subscription) -> Vec<ChannelId> {
        if !subscription.policy().names_a_duty() {
            return Vec::new();
        }
        let members = self.users_of(subscription.owner).into_iter();
        let channels = members.flat_map(|member| self.channels_of(member));
        channels.map(|channel| channel.id).collect()
    }

    /// Whether the subscription lists the channel, or may tell it in some shift.
    pub fn reaches(&self, subscription: &Subscription, channel: &Channel) -> bool {
        let policy = subscription.policy();
        let is_of_member = || {
            channel
                .user()
                .is_some_and(|user| self.acts_for(user, subscription.owner))
        };
        policy.has_channel(channel.id) || (policy.names_a_duty() && is_of_member())
    }

    pub(super) fn has_rotations(&self) -> bool {
        self.teams.values().any(|team| team.rotation.is_some())
    }
}
