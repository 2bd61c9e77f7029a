//! Telling a channel that a change of the catalog has left a subscription blind, or has given it
//! its sight back.
//!
//! It is the difference between two catalogs, committed with the change, and so is told exactly
//! once.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::announcements::Announcements;
use crate::catalog::{Catalog, Owner, Subscription, glob_matches, is_glob};
use crate::reports::Entry;
use crate::rules::Notice;
use crate::{ChannelId, SubscriptionId, TeamId, Time, UserId, WarningKind};

const WATCHED_AGAIN: &str =
    "the view is watched again; of its alerts, only those that are named from now on are open";

/// `changed` are the ids of all that was put or removed.
pub fn changes_of_access(
    before: &Catalog,
    after: &Catalog,
    changed: &[i64],
    now: Time,
) -> Announcements {
    let change = CatalogChange { before, after, now };
    let mut announcements = Announcements::default();

    let affected = change.affected_subscriptions(changed);
    for subscription in after.with_their_patterns(affected) {
        let channels: BTreeSet<ChannelId> = subscription.policy().all_channels().collect();
        for channel in channels {
            for entry in change.news_of_sight(subscription.id(), channel) {
                announcements.add(subscription, channel, entry);
            }
        }
    }
    for &id in changed {
        change.tell_dropped_members(SubscriptionId(id), &mut announcements);
    }
    announcements
}

struct CatalogChange<'c> {
    before: &'c Catalog,
    after: &'c Catalog,
    now: Time,
}

impl<'c> CatalogChange<'c> {
    fn affected_subscriptions(&self, changed: &[i64]) -> Vec<&'c Arc<Subscription>> {
        let mut affected = Vec::new();
        let mut users = BTreeSet::new();
        for &id in changed {
            affected.extend(self.after.subscriptions.get(&SubscriptionId(id)));
            users.extend(self.users_affected_by(id));
        }
        for user in users {
            affected.extend(self.after.subscriptions_for(user));
        }
        for &id in changed {
            if let Some(view) = self.after.view_name(id).or(self.before.view_name(id))
                && self.changes_readers_of(view)
            {
                affected.extend(self.after.subscriptions_that_may_cover(view));
            }
        }
        affected
    }

    fn changes_readers_of(&self, view: &str) -> bool {
        let access_in = |catalog: &'c Catalog| {
            let view = catalog.views.get(view)?;
            Some((view.record.owner, &view.spec().readers))
        };
        access_in(self.before) != access_in(self.after)
    }

    /// Those whose role or team has changed, or whose address has been confirmed.
    fn users_affected_by(&self, id: i64) -> Vec<UserId> {
        if let Some(old) = self.before.users.get(&UserId(id))
            && let Some(new) = self.after.users.get(&UserId(id))
        {
            return if old.role == new.role {
                Vec::new()
            } else {
                vec![new.id]
            };
        }
        if let Some(old) = self.before.channels.get(&ChannelId(id))
            && let Some(new) = self.after.channels.get(&ChannelId(id))
        {
            return if old.verified == new.verified {
                Vec::new()
            } else {
                vec![new.user]
            };
        }
        let team = Owner::Team(TeamId(id));
        [self.before.users_of(team), self.after.users_of(team)].concat()
    }

    /// The views that the subscription has lost or regained for the channel's user.
    fn news_of_sight(&self, subscription: SubscriptionId, channel: ChannelId) -> Vec<Entry> {
        let Some(user) = self
            .after
            .channels
            .get(&channel)
            .map(|channel| channel.user)
        else {
            return Vec::new();
        };
        let entry = |view: &str, notice| Entry::new(subscription, view, "", notice);
        let watched_before = watched_views(self.before, subscription, channel);

        let mut news = Vec::new();
        for name in watched_views(self.after, subscription, channel) {
            let was_watched = watched_before.contains(name);
            if is_glob(name) {
                if was_watched {
                    for view in self.views_lost_under(name, user) {
                        news.push(entry(view, self.loss_of(view)));
                    }
                }
                continue;
            }
            let was_blind = was_watched && !can_read(self.before, user, name);
            let is_blind = !can_read(self.after, user, name);
            if is_blind && !was_blind {
                news.push(entry(name, self.loss_of(name)));
            } else if was_blind && !is_blind {
                let notice = Notice::end_of_warning(WarningKind::View, WATCHED_AGAIN, self.now);
                news.push(entry(name, notice));
            }
        }
        news
    }

    fn views_lost_under(&self, glob: &str, user: UserId) -> Vec<&'c String> {
        let is_lost = |view: &&String| {
            glob_matches(glob, view)
                && can_read(self.before, user, view)
                && !can_read(self.after, user, view)
        };
        self.before.views.keys().filter(is_lost).collect()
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
    fn tell_dropped_members(&self, id: SubscriptionId, announcements: &mut Announcements) {
        let Some(old) = self.before.subscriptions.get(&id) else {
            return;
        };
        let Owner::Team(_) = old.owner else {
            return;
        };
        let mut dropped: BTreeSet<ChannelId> = old.policy().all_channels().collect();
        let mut fate = "was deleted";
        if let Some(new) = self.after.subscriptions.get(&id) {
            dropped.retain(|&channel| !new.policy().has_channel(channel));
            fate = "no longer tells this channel";
        }

        let name = old.name();
        let team = self.before.name_of(old.owner);
        let message = format!(
            "the subscription {name:?} of the team {team} {fate}, \
             so you will not hear how its alerts end"
        );
        for channel in dropped {
            if is_verified(self.after, channel) {
                let notice = Notice::warning(WarningKind::Subscription, &message, self.now);
                announcements.add_for_user(channel, Entry::new(id, "", "", notice));
            }
        }
    }
}

fn is_verified(catalog: &Catalog, channel: ChannelId) -> bool {
    catalog
        .channels
        .get(&channel)
        .is_some_and(|channel| channel.verified)
}

fn can_read(catalog: &Catalog, user: UserId, view: &str) -> bool {
    catalog
        .views
        .get(view)
        .is_some_and(|view| catalog.user_can_read(user, view))
}

/// The names and globs of the views that a subscription tells a channel of.
fn watched_views(catalog: &Catalog, id: SubscriptionId, channel: ChannelId) -> BTreeSet<&str> {
    let Some(subscription) = catalog.subscriptions.get(&id) else {
        return BTreeSet::new();
    };
    if !is_verified(catalog, channel) || !subscription.policy().has_channel(channel) {
        return BTreeSet::new();
    }
    let eyes = catalog.eyes_of(subscription);
    eyes.into_iter()
        .map(|eye| eye.policy().view.as_str())
        .collect()
}
