//! Telling a channel that a change of the catalog has left a subscription blind, or has given it
//! its sight back.
//!
//! It is the difference between two catalogs, committed with the change, and so is told exactly
//! once.

use std::collections::BTreeSet;
use std::sync::Arc;

use xsieve_notifiers::WarningKind;

use super::Announcements;
use crate::catalog::{Catalog, Owner, Subscription, View, glob_matches, is_glob};
use crate::reports::Entry;
use crate::rules::{Notice, ReportSchedule};
use crate::store::Batch;
use crate::{ChannelId, SubscriptionId, TeamId, Time, UserId};

struct Change<'c> {
    before: &'c Catalog,
    after: &'c Catalog,
    now: Time,
    announcements: Announcements,
}

/// `changed` are the ids of all that was put or removed.
pub(crate) fn tell_of_lost_access(
    before: &Catalog,
    after: &Catalog,
    changed: &BTreeSet<i64>,
    now: Time,
    batch: &mut Batch,
) {
    let mut change = Change {
        before,
        after,
        now,
        announcements: Announcements::default(),
    };
    for subscription in after.with_their_patterns(change.affected_subscriptions(changed)) {
        for channel in subscription.spec().all_channels().collect::<BTreeSet<_>>() {
            change.compare_sight(subscription, channel);
        }
    }
    for &id in changed {
        change.tell_dropped_members(SubscriptionId(id));
    }
    change.announcements.write(now, batch);
}

fn can_read(catalog: &Catalog, user: UserId, view: &str) -> bool {
    catalog
        .views
        .get(view)
        .is_some_and(|view| catalog.user_can_read(user, view))
}

/// The names and globs of the views that a subscription tells a channel of.
fn watched_views(catalog: &Catalog, id: SubscriptionId, channel: ChannelId) -> BTreeSet<&str> {
    let is_confirmed = catalog
        .channels
        .get(&channel)
        .is_some_and(|channel| channel.verified);
    let Some(subscription) = catalog.subscriptions.get(&id) else {
        return BTreeSet::new();
    };
    if !is_confirmed || !subscription.spec().has_channel(channel) {
        return BTreeSet::new();
    }
    catalog
        .eyes_of(subscription)
        .into_iter()
        .map(|eye| eye.spec().view.as_str())
        .collect()
}

impl<'c> Change<'c> {
    fn affected_subscriptions(&self, changed: &BTreeSet<i64>) -> Vec<&'c Arc<Subscription>> {
        let Self { before, after, .. } = *self;
        let mut affected = Vec::new();
        let mut users = BTreeSet::new();
        for &id in changed {
            affected.extend(after.subscriptions.get(&SubscriptionId(id)));
            users.extend(self.users_affected_by(id));
        }
        affected.extend(
            users
                .into_iter()
                .flat_map(|user| after.subscriptions_for(user)),
        );

        let access = |view: Option<&'c Arc<View>>| {
            view.map(|view| (view.record.owner, &view.spec().readers))
        };
        let changed_views = changed
            .iter()
            .filter_map(|&id| after.view_name(id).or(before.view_name(id)));
        for name in changed_views
            .filter(|&name| access(before.views.get(name)) != access(after.views.get(name)))
        {
            affected.extend(
                after
                    .matchers(name)
                    .into_iter()
                    .flat_map(|matcher| matcher.subscriptions()),
            );
        }
        affected
    }

    /// Those whose role or team has changed, or whose address has been confirmed.
    fn users_affected_by(&self, id: i64) -> Vec<UserId> {
        let Self { before, after, .. } = *self;
        if let Some((old, new)) = before
            .users
            .get(&UserId(id))
            .zip(after.users.get(&UserId(id)))
        {
            return Vec::from_iter((old.role != new.role).then_some(new.id));
        }
        if let Some((old, new)) = before
            .channels
            .get(&ChannelId(id))
            .zip(after.channels.get(&ChannelId(id)))
        {
            return Vec::from_iter((old.verified != new.verified).then_some(new.user));
        }
        let team = Owner::Team(TeamId(id));
        [before.users_of(team), after.users_of(team)].concat()
    }

    fn compare_sight(&mut self, subscription: &Subscription, channel: ChannelId) {
        let Self {
            before, after, now, ..
        } = *self;
        let Some(user) = after.channels.get(&channel).map(|channel| channel.user) else {
            return;
        };
        let watched_before = watched_views(before, subscription.id(), channel);
        let mut news = Vec::new();
        for name in watched_views(after, subscription.id(), channel) {
            let was_watched = watched_before.contains(name);
            if is_glob(name) {
                let covered = before
                    .views
                    .keys()
                    .filter(|view| was_watched && glob_matches(name, view));
                let lost = covered
                    .filter(|view| can_read(before, user, view) && !can_read(after, user, view));
                news.extend(lost.map(|view| (view.as_str(), self.loss_of(view))));
                continue;
            }
            let was_blind = was_watched && !can_read(before, user, name);
            let is_blind = !can_read(after, user, name);
            if is_blind && !was_blind {
                news.push((name, self.loss_of(name)));
            } else if was_blind && !is_blind {
                let message = "the view is watched again; of its alerts, only those that are named from now on are open";
                news.push((
                    name,
                    Notice::end_of_warning(WarningKind::View, message, now),
                ));
            }
        }
        for (view, notice) in news {
            self.announcements.add(
                subscription,
                channel,
                Entry::new(subscription.id(), view, "", notice),
            );
        }
    }

    fn loss_of(&self, view: &str) -> Notice {
        let cause = if self.after.views.contains_key(view) {
            "you may not read the view"
        } else {
            "the view was deleted"
        };
        let message = format!(
            "{cause}, so it is no longer watched for you, and the state of its alerts is not known"
        );
        Notice::warning(WarningKind::View, message, self.now)
    }

    /// Someone else can end a team's subscription, or a member's part in it, and so the member must
    /// be told.
    fn tell_dropped_members(&mut self, id: SubscriptionId) {
        let Some(old) = self.before.subscriptions.get(&id) else {
            return;
        };
        let Owner::Team(_) = old.record.owner else {
            return;
        };
        let new = self.after.subscriptions.get(&id);
        let kept: BTreeSet<ChannelId> = new
            .iter()
            .flat_map(|new| new.spec().all_channels())
            .collect();
        let dropped: BTreeSet<ChannelId> = old
            .spec()
            .all_channels()
            .filter(|channel| !kept.contains(channel))
            .collect();
        let message = format!(
            "the subscription {:?} of the team {} {}, so you will not hear how its alerts end",
            old.spec().name,
            self.before.name_of(old.record.owner),
            if new.is_some() {
                "no longer tells this channel"
            } else {
                "was deleted"
            },
        );
        let is_confirmed = |id: &ChannelId| {
            self.after
                .channels
                .get(id)
                .is_some_and(|channel| channel.verified)
        };
        for channel in dropped.into_iter().filter(is_confirmed) {
            let notice = Notice::warning(WarningKind::Subscription, &message, self.now);
            self.announcements.0.push((
                channel,
                ReportSchedule::PROFILE,
                Entry::new(id, "", "", notice),
            ));
        }
    }
}
