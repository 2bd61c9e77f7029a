//! Telling a channel that a change of the catalog has left a subscription blind, or has given it
//! its sight back.
//!
//! It is the difference between two catalogs, committed with the change, and so is told exactly
//! once.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::announcements::Announcements;
use crate::catalog::{Access, Catalog, Grounds, Owner, Subscription, glob_matches, is_glob};
use crate::reports::Entry;
use crate::rules::Notice;
use crate::{ChannelId, SubscriptionId, TeamId, Time, UserId, WarningKind};

const WATCHED_AGAIN: &str =
    "the view is watched again; of its alerts, only those that are named from now on are open";

const ONLY_OWN_RECORDS: &str = "from now on it sees only the records that belong to you or your \
    team; of its alerts, only those that are named from now on are open";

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
        let mut channels = BTreeSet::from_iter(after.present_channels(subscription));
        channels.retain(|id| {
            after
                .channels
                .get(id)
                .is_some_and(|channel| channel.can_take_alerts_of(subscription.policy()))
        });
        for channel in channels {
            for entry in change.news_of_sight(subscription.id(), channel) {
                announcements.add(subscription, channel, entry);
            }
        }
    }
    let mut may_drop_channels = BTreeSet::new();
    for &id in changed {
        may_drop_channels.insert(SubscriptionId(id));
        // A subscription that names a duty loses a member's channels without being changed itself.
        let of_team = before.subscriptions_of(Owner::Team(TeamId(id)), SubscriptionId::default());
        may_drop_channels.extend(
            of_team
                .filter(|subscription| subscription.policy().names_a_duty())
                .map(|subscription| subscription.id()),
        );
    }
    for id in may_drop_channels {
        change.tell_dropped_channels(id, &mut announcements);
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
            Some((view.record.owner, &view.spec().readers, view.has_owners()))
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
                self.after.users_of(new.owner)
            };
        }
        let team = Owner::Team(TeamId(id));
        [self.before.users_of(team), self.after.users_of(team)].concat()
    }

    /// The views that the subscription has lost or regained for the channel's user.
    fn news_of_sight(&self, subscription: SubscriptionId, channel: ChannelId) -> Vec<Entry> {
        let Some(reader) = self
            .after
            .channels
            .get(&channel)
            .map(|channel| channel.owner)
        else {
            return Vec::new();
        };
        let entry = |view: &str, notice| Entry::new(subscription, view, "", notice);
        let watched_before = watched_views(self.before, subscription, channel);

        let mut news = Vec::new();
        for name in watched_views(self.after, subscription, channel) {
            let was_watched = watched_before.contains(name);
            let sight = |catalog, view: &str| sight_of(catalog, subscription, reader, view);
            if is_glob(name) {
                let views = self
                    .before
                    .views
                    .keys()
                    .filter(|view| glob_matches(name, view));
                for view in views {
                    let access = sight(self.after, view);
                    if was_watched && access < sight(self.before, view) {
                        news.push(entry(view, self.loss_of(view, access)));
                    }
                }
                continue;
            }

            let access = sight(self.after, name);
            // A subscription that is new to the channel is news only if it sees nothing.
            let former_access = if was_watched {
                sight(self.before, name)
            } else {
                access.max(Access::OwnRecords)
            };
            if access < former_access {
                news.push(entry(name, self.loss_of(name, access)));
            } else if access > former_access {
                let notice = Notice::end_of_warning(WarningKind::View, WATCHED_AGAIN, self.now);
                news.push(entry(name, notice));
            }
        }
        news
    }

    fn loss_of(&self, view: &str, access_left: Access) -> Notice {
        if access_left == Access::OwnRecords {
            return Notice::warning(WarningKind::View, ONLY_OWN_RECORDS, self.now);
        }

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
    /// be told. A pager must be told even if its own user did it, as it is waiting for the ends.
    fn tell_dropped_channels(&self, id: SubscriptionId, announcements: &mut Announcements) {
        let Some(old) = self.before.subscriptions.get(&id) else {
            return;
        };
        let mut dropped = BTreeSet::from_iter(self.before.present_channels(old));
        // Those who are off duty may be waiting for the ends of an earlier shift's alerts.
        if old.policy().names_a_duty() {
            for member in self.before.users_of(old.owner) {
                dropped.extend(self.before.duty_channels(member));
            }
        }
        let mut whose = String::new();
        match old.owner {
            Owner::Team(_) => whose = format!(" of the team {}", self.before.name_of(old.owner)),
            Owner::User(_) => dropped.retain(|&channel| self.after.keeps_incidents(channel)),
        }
        let mut fate = "was deleted";
        if let Some(new) = self.after.subscriptions.get(&id) {
            dropped.retain(|&channel| !is_reached(self.after, new, channel));
            fate = "no longer tells this channel";
        }

        let name = old.name();
        let message = format!(
            "the subscription {name:?}{whose} {fate}, so you will not hear how its alerts end"
        );
        for channel in dropped {
            if is_verified(self.after, channel) {
                let notice = Notice::warning(WarningKind::Subscription, &message, self.now);
                announcements.add_for_user(channel, Entry::new(id, "", "", notice));
            }
        }
    }
}

fn is_reached(catalog: &Catalog, subscription: &Subscription, channel: ChannelId) -> bool {
    catalog
        .channels
        .get(&channel)
        .is_some_and(|channel| catalog.reaches(subscription, channel))
}

fn is_verified(catalog: &Catalog, channel: ChannelId) -> bool {
    catalog
        .channels
        .get(&channel)
        .is_some_and(|channel| channel.verified)
}

/// How much of a view a subscription shows to one of its users.
fn sight_of(catalog: &Catalog, subscription: SubscriptionId, reader: Owner, view: &str) -> Access {
    let Some(view) = catalog.views.get(view) else {
        return Access::Nothing;
    };
    let subscription = catalog.subscriptions.get(&subscription);
    match subscription.and_then(|subscription| catalog.grounds_of(subscription, view)) {
        Some(Grounds::Owner) => Access::OwnRecords,
        _ => catalog.least_access(reader, view),
    }
}

/// The names and globs of the views that a subscription tells a channel of.
fn watched_views(catalog: &Catalog, id: SubscriptionId, channel: ChannelId) -> BTreeSet<&str> {
    let Some(subscription) = catalog.subscriptions.get(&id) else {
        return BTreeSet::new();
    };
    if !is_verified(catalog, channel) || !is_reached(catalog, subscription, channel) {
        return BTreeSet::new();
    }
    let eyes = catalog.eyes_of(subscription);
    eyes.into_iter()
        .map(|eye| eye.policy().view.as_str())
        .collect()
}
