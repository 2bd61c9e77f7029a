//! Putting and removing subscriptions, and the channels and silences that they are tied to.

use std::collections::BTreeSet;
use std::sync::Arc;

use xsieve_engine::catalog::{
    Entity, Owner, Silence, Subscription, SubscriptionKind, SubscriptionRecord, check_options,
    check_unless, glob_matches, is_glob,
};
use xsieve_engine::journal::Decision;
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{
    ChannelId, Error, Result, SubscriptionId, SubscriptionSpec, UserId, require, require_setting,
};
use xsieve_store::tables::{channel_queues, deliveries, notices, patterns, report_schedules};

use super::edit::Edit;
use crate::base::caller::Caller;

impl Edit<'_> {
    /// Makes a subscription, or with `before` replaces that one.
    pub fn put_subscription(
        &mut self,
        caller: &Caller,
        before: Option<&Subscription>,
        mut spec: SubscriptionSpec,
    ) -> Result<SubscriptionId> {
        let was_for_consumer = before.is_some_and(Subscription::is_for_consumer);
        require(
            !is_for_consumer(&spec) && !was_for_consumer,
            "a consumer's subscription is made and changed only through its protocol",
        )?;
        check_options(&spec, &self.node.settings.limits)?;

        let owner = self.owner_for(caller, spec.team.as_deref())?;
        if spec.team.is_some() {
            spec.team = Some(self.name_of(owner).into());
        }
        if spec.audience.is_some() {
            self.check_audience(caller, &spec)?;
        }
        if spec.pattern.is_some() {
            spec.kind = SubscriptionKind::Pattern;
        } else {
            self.check_view(caller, owner, before, &spec)?;
        }
        self.check_channels(caller, owner, before, &spec)?;

        let id = match before {
            Some(before) => before.id(),
            None => SubscriptionId(self.new_id()),
        };
        self.check_owner_shares_references(caller, owner, &spec)?;
        check_unless(self, id, owner, &spec)?;
        self.check_events(id, owner, &spec)?;
        self.check_unused(id, Some(owner))?;

        let mut record = SubscriptionRecord {
            id,
            owner,
            spec,
            since: self.version,
            created_at: self.now,
        };
        if let Some(before) = before {
            require(
                before.policy().kind == record.spec.kind,
                "a subscription cannot change its kind",
            )?;
            require_setting(
                "audience",
                before.is_for_owners() == record.spec.audience.is_some(),
                "a subscription cannot change its audience; make a new one",
            )?;
            record.created_at = before.created_at;
        }
        match before {
            Some(before) if self.matches_as_before(before, &record) => record.since = before.since,
            // What waited for the pattern as it was means nothing to it now.
            _ if record.spec.pattern.is_some() => {
                patterns::restart(&mut self.batch, id, record.since)
            }
            _ => {}
        }
        self.put(Entity::Subscription(Box::new(record)))?;

        if let Some(before) = before {
            self.follow_change(before)?;
        }
        Ok(id)
    }

    /// In a view with owners, another user or team has other records.
    fn matches_as_before(&self, before: &Subscription, after: &SubscriptionRecord) -> bool {
        let mut views = self.views.values();
        let sees_other_records = before.owner != after.owner
            && !before.is_for_owners()
            && views.any(|view| view.has_owners() && glob_matches(&after.spec.view, view.name()));
        !sees_other_records && before.to_spec().matches_like(&after.spec)
    }

    /// A subscription that has lost its view can still be changed in other ways.
    fn check_view(
        &self,
        caller: &Caller,
        owner: Owner,
        before: Option<&Subscription>,
        spec: &SubscriptionSpec,
    ) -> Result {
        let is_as_before =
            before.is_some_and(|before| before.policy().view == spec.view && before.owner == owner);
        if is_glob(&spec.view) || is_as_before {
            return Ok(());
        }
        let view = self.visible_view(&caller.user, &spec.view)?;
        require(
            view.has_owners() || self.all_can_read(owner, view),
            format!(
                "not every member of the team can read the view {:?}",
                spec.view
            ),
        )
    }

    /// Names a subscription that the caller knows, but that the owner cannot refer to.
    fn check_owner_shares_references(
        &self,
        caller: &Caller,
        owner: Owner,
        spec: &SubscriptionSpec,
    ) -> Result {
        let events = spec.pattern.iter().flat_map(|pattern| pattern.used());
        let inhibitor = spec.unless.as_ref().map(|unless| unless.subscription);
        for id in events.chain(inhibitor) {
            if !self.can_refer(owner, id)
                && let Ok(known) = self.own_subscription(caller.id(), id)
            {
                let name = known.name();
                let owner = self.name_of(owner);
                return Err(Error::not_found(format!(
                    "subscription {name:?} among those of {owner}; give both the same owner"
                )));
            }
        }
        Ok(())
    }

    /// A member adds only their own channels and the team's to a team's subscription, and may keep
    /// the others'.
    fn check_channels(
        &self,
        caller: &Caller,
        owner: Owner,
        before: Option<&Subscription>,
        spec: &SubscriptionSpec,
    ) -> Result {
        for id in spec.all_channels() {
            if id.is_duty() {
                self.check_has_rotation(owner, id)?;
                continue;
            }
            let channel = self
                .channels
                .get(&id)
                .ok_or_else(|| id.not_found_among_others())?;
            let was_there = before.is_some_and(|before| before.policy().has_channel(id));
            let is_allowed = match channel.owner {
                Owner::User(user) => {
                    let may_name_it = user == caller.id() || was_there || self.is_for_whole_site;
                    may_name_it && self.acts_for(user, owner)
                }
                team if team != owner && self.acts_for(caller.id(), team) => {
                    let label = self.kinds.label(channel);
                    let team = self.name_of(team);
                    return Err(Error::invalid_field(
                        "channels",
                        format!(
                            "{label:?} belongs to the team {team}, so give the subscription team={team}"
                        ),
                    ));
                }
                team => team == owner,
            };
            if !is_allowed && was_there {
                let label = self.kinds.label_for(self, caller.id(), channel);
                let owner = self.name_of(owner);
                return Err(Error::not_found(format!(
                    "channel {label:?} among those that {owner} can use; take it out first"
                )));
            }
            if !is_allowed || channel.is_for_consumer() {
                return Err(id.not_found_among_others());
            }
            let events = spec.pattern.iter().flat_map(|pattern| pattern.used());
            self.kinds.check_allowed_for(self, channel, owner, events)?;
        }
        Ok(())
    }

    fn follow_change(&mut self, before: &Subscription) -> Result {
        let id = before.id();
        let Some(after) = self.subscriptions.get(&id).cloned() else {
            return Ok(());
        };
        self.move_notices(before, &after);

        let former_owner = before.owner;
        let owner = after.owner;
        // The alerts of a subscription for owners are not its author's.
        if owner != former_owner && !after.is_for_owners() {
            self.journal.add(&Decision::HandOver {
                subscription: id,
                owner: owner.number(),
            });
            // A silence covers only its owner's subscriptions.
            for silence in self.silences_naming(id) {
                self.put(Entity::Silence(Silence { owner, ..silence }))?;
            }
        }
        self.drop_blind_unless(self.users_of(former_owner), former_owner)
    }

    /// What waits to be told follows a subscription to its new schedules, so that it stays in order.
    fn move_notices(&mut self, before: &Subscription, after: &Subscription) {
        let mut channels = BTreeSet::from_iter(self.present_channels(after));
        channels.extend(self.channels_of_all_shifts(after));
        for channel in channels {
            let from = ReportSchedule::of(before, channel);
            let to = ReportSchedule::of(after, channel);
            if from != to
                && (before.policy().has_channel(channel) || before.policy().names_a_duty())
            {
                self.journal.add(&Decision::Move {
                    subscription: after.id(),
                    channel,
                    from,
                    to,
                });
            }
            report_schedules::wake(&mut self.batch, [(channel, to, self.now)]);
            self.batch
                .push(report_schedules::reschedule(channel, self.now));
        }
    }

    /// Its silences go with it, and so does a consumer's channel.
    pub fn remove_subscription(&mut self, id: SubscriptionId) -> Result {
        let Some(subscription) = self.subscriptions.get(&id).cloned() else {
            return Ok(());
        };
        for silence in self.silences_naming(id) {
            self.remove(silence.id.0)?;
        }
        self.remove(id.0)?;
        if subscription.is_for_consumer() {
            for &channel in &subscription.policy().channels {
                self.remove_channel(channel)?;
            }
        }
        let owner = subscription.owner;
        self.drop_blind_unless(self.users_of(owner), owner)
    }

    fn silences_naming(&self, subscription: SubscriptionId) -> Vec<Silence> {
        let naming = self
            .silences
            .values()
            .filter(|silence| silence.subscription == Some(subscription));
        naming.map(|silence| Silence::clone(silence)).collect()
    }

    /// Takes `unless` off the subscriptions of an owner and its users that name what they can no
    /// longer see.
    pub(super) fn drop_blind_unless(&mut self, users: Vec<UserId>, owner: Owner) -> Result {
        let mut owners: BTreeSet<Owner> = users.into_iter().map(Owner::User).collect();
        owners.insert(owner);
        let is_blind = |subscription: &Subscription| match &subscription.policy().unless {
            Some(unless) => !self.can_refer(subscription.owner, unless.subscription),
            None => false,
        };
        for subscription in self.subscriptions_where(owners, is_blind) {
            let mut record = subscription.to_record();
            record.spec.unless = None;
            self.put_regardless_of_quotas(Entity::Subscription(Box::new(record)))?;
        }
        Ok(())
    }

    pub fn remove_channel(&mut self, id: ChannelId) -> Result {
        if let Some(channel) = self.channels.get(&id) {
            let owners = self.owners_served_by(channel.owner);
            self.retain_channels(owners, &|other| other != id)?;
        }
        self.batch.push(notices::delete_channel(id));
        self.batch.push(report_schedules::delete_channel(id));
        self.batch.push(channel_queues::delete(id));
        deliveries::abandon_channel(&mut self.batch, id);
        self.remove(id.0)
    }

    /// Takes channels out of these owners' subscriptions.
    pub(super) fn retain_channels(
        &mut self,
        owners: Vec<Owner>,
        is_kept: &dyn Fn(ChannelId) -> bool,
    ) -> Result {
        let loses_some =
            |subscription: &Subscription| !subscription.policy().all_channels().all(is_kept);
        for subscription in self.subscriptions_where(owners, loses_some) {
            let mut record = subscription.to_record();
            record.spec.channels.retain(|&id| is_kept(id));
            for level in &mut record.spec.escalate {
                level.channels.retain(|&id| is_kept(id));
            }
            self.put_regardless_of_quotas(Entity::Subscription(Box::new(record)))?;
        }
        Ok(())
    }

    pub(super) fn subscriptions_where(
        &self,
        owners: impl IntoIterator<Item = Owner>,
        is_wanted: impl Fn(&Subscription) -> bool,
    ) -> Vec<Arc<Subscription>> {
        let mut found = Vec::new();
        for owner in owners {
            let owned = self.subscriptions_of(owner, SubscriptionId::default());
            found.extend(
                owned
                    .filter(|subscription| is_wanted(subscription))
                    .cloned(),
            );
        }
        found
    }
}

fn is_for_consumer(spec: &SubscriptionSpec) -> bool {
    spec.kind == SubscriptionKind::Consumer || spec.terms.is_some()
}
