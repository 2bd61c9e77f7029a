//! Which scopes a change of the catalog can affect.
//!
//! Those are updated at once. Any other scope of a touched view finds at its next update that
//! nothing has changed for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Catalog, Choice, Duty, Owner, Silence, Subscription, View, glob_matches, is_glob};
use crate::{ChannelId, Severity, SilenceId, SubscriptionId, TeamId, UserId};

/// Past this many of an owner's subscriptions, it is cheaper to go by the owner.
const MOST_NAMED: usize = 100;

#[derive(Default)]
pub struct Reach {
    /// Expressions must be run again in these: each is a view's name, and a name or glob of scopes.
    pub scopes: BTreeSet<(String, String)>,
    /// These live alerts must be settled anew, in whichever scopes they are.
    pub alerts: BTreeSet<AlertSelection>,
}

/// An owner's alerts, or some of them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AlertSelection {
    pub owner: Owner,
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
}

impl AlertSelection {
    fn all_of(owner: Owner) -> Self {
        Self {
            owner,
            subscription: None,
            view: None,
            scope: None,
        }
    }

    fn silenced_by(silence: &Silence) -> Self {
        let exactly = |name: &Option<String>| name.clone().filter(|name| !is_glob(name));
        Self {
            owner: silence.owner,
            subscription: silence.subscription,
            view: exactly(&silence.view),
            scope: exactly(&silence.scope),
        }
    }
}

impl Reach {
    /// `changed` are the ids of all that was put or removed.
    pub fn of_change(before: &Catalog, after: &Catalog, changed: &[i64]) -> Self {
        let mut reach = Self::default();
        let mut edited: BTreeMap<Owner, Vec<SubscriptionId>> = BTreeMap::new();
        for &id in changed {
            if let Some(view) = after.view_name(id) {
                reach.scopes.insert((view.into(), "*".into()));
            }

            let old = before.subscriptions.get(&SubscriptionId(id));
            let new = after.subscriptions.get(&SubscriptionId(id));
            if let Some(new) = new
                && new.since == after.version
            {
                reach.add_scopes_of(new, after);
            }
            if let Some(old) = old
                && new.is_none_or(|new| !new.acts_like(old))
            {
                let owner = new.unwrap_or(old).owner;
                edited.entry(owner).or_default().push(old.id());
            }

            for catalog in [before, after] {
                if let Some(silence) = catalog.silences.get(&SilenceId(id)) {
                    reach.add_silenced_by(silence, after);
                }
            }
            let mut owners = owners_affected_by(before, after, id);
            // Thousands of accounts may be made at once, and none of them has an alert yet.
            owners.retain(|&owner| !before.name_of(owner).is_empty());
            reach
                .alerts
                .extend(owners.into_iter().map(AlertSelection::all_of));
        }

        for (owner, subscriptions) in edited {
            reach.add_alerts_of(owner, subscriptions);
        }
        reach
    }

    fn add_silenced_by(&mut self, silence: &Silence, catalog: &Catalog) {
        if silence.is_for_everyone {
            let views = silence.view.as_deref().unwrap_or("*");
            self.add_scopes(views, silence.scope.as_deref(), catalog);
        } else {
            self.alerts.insert(AlertSelection::silenced_by(silence));
        }
    }

    fn add_scopes_of(&mut self, subscription: &Subscription, catalog: &Catalog) {
        let policy = subscription.policy();
        self.add_scopes(&policy.view, policy.scopes.as_deref(), catalog);
    }

    fn add_scopes(&mut self, views: &str, scopes: Option<&str>, catalog: &Catalog) {
        let scopes = scopes.unwrap_or("*");
        if !is_glob(views) {
            self.scopes.insert((views.into(), scopes.into()));
            return;
        }
        for view in catalog.views.keys() {
            if glob_matches(views, view) {
                self.scopes.insert((view.clone(), scopes.into()));
            }
        }
    }

    fn add_alerts_of(&mut self, owner: Owner, subscriptions: Vec<SubscriptionId>) {
        if subscriptions.len() > MOST_NAMED {
            self.alerts.insert(AlertSelection::all_of(owner));
            return;
        }
        for subscription in subscriptions {
            self.alerts.insert(AlertSelection {
                subscription: Some(subscription),
                ..AlertSelection::all_of(owner)
            });
        }
    }
}

/// The part of a user, a team or a channel that decides who is told.
#[derive(PartialEq)]
pub(super) enum Standing {
    User {
        role: super::Role,
        is_active: bool,
        choices: BTreeMap<SubscriptionId, Choice>,
    },
    Team {
        members: Vec<UserId>,
        duty: Duty,
    },
    Channel {
        is_usable: bool,
        is_site_address: bool,
        min_severity: Severity,
        on_call: bool,
    },
}

#[derive(PartialEq)]
enum Claim<'c> {
    User {
        name: &'c str,
        role: super::Role,
        is_verified: bool,
    },
    Team {
        name: &'c str,
        members: &'c [UserId],
    },
}

impl Catalog {
    pub(super) fn standing(&self, id: i64) -> Option<Standing> {
        if let Some(user) = self.users.get(&UserId(id)) {
            return Some(Standing::User {
                role: user.role,
                is_active: user.is_active(),
                choices: user.choices.clone(),
            });
        }
        if let Some(team) = self.teams.get(&TeamId(id)) {
            let members = team.members.clone();
            return Some(Standing::Team {
                members,
                duty: team.duty,
            });
        }
        let channel = self.channels.get(&ChannelId(id))?;
        Some(Standing::Channel {
            is_usable: channel.is_usable(),
            is_site_address: channel.is_site_address,
            min_severity: channel.min_severity(),
            on_call: channel.spec.on_call,
        })
    }

    pub(super) fn changes_who_is_told(
        &self,
        before: Option<Standing>,
        after: Option<Standing>,
    ) -> bool {
        match (&before, &after) {
            // Only a subscription for owners, or for whoever is on call, has a channel as soon as
            // that is made, and until it is removed.
            (None, Some(Standing::Channel { .. })) | (Some(Standing::Channel { .. }), None) => {
                !self.for_owners.is_empty() || self.has_rotations()
            }
            _ => before != after,
        }
    }

    /// The part of a user or a team that decides which records are theirs, and what they see
    /// beside.
    fn claim_to_records(&self, id: i64) -> Option<Claim<'_>> {
        if let Some(team) = self.teams.get(&TeamId(id)) {
            return Some(Claim::Team {
                name: &team.name,
                members: &team.members,
            });
        }
        let user = self.users.get(&UserId(id))?;
        Some(Claim::User {
            name: &user.name,
            role: user.role,
            is_verified: !user.has_unverified_name,
        })
    }

    /// The owners whose subscriptions depend on the standing of this user, team or channel.
    pub(super) fn owners_depending_on(&self, id: i64) -> BTreeSet<Owner> {
        let mut users = self.users_of(Owner::Team(TeamId(id)));
        users.extend(self.users.get(&UserId(id)).map(|user| user.id));
        if let Some(channel) = self.channels.get(&ChannelId(id)) {
            users.extend(self.users_of(channel.owner));
        }

        let mut owners: BTreeSet<Owner> = users
            .into_iter()
            .flat_map(|user| self.owners_for(user))
            .collect();
        owners.retain(|&owner| match owner {
            Owner::User(_) if !self.for_owners.is_empty() => true,
            _ => self.subscription_count(owner) > 0,
        });
        owners
    }

    /// The views that some owner of subscriptions can read now, and could not before, because of a
    /// role or a team, and those whose records may have changed hands. Their expressions have yet
    /// to be run on the data there.
    pub fn views_opened_since(&self, before: &Catalog, changed: &[i64]) -> Vec<Arc<View>> {
        let mut owners = BTreeSet::new();
        for &id in changed {
            owners.extend(owners_affected_by(before, self, id));
        }

        let changes_claims = changed
            .iter()
            .any(|&id| before.claim_to_records(id) != self.claim_to_records(id));

        let is_opened = |view: &&Arc<View>| {
            if changes_claims && view.has_owners() {
                return self
                    .subscriptions_that_may_cover(view.name())
                    .next()
                    .is_some();
            }
            let Some(old) = before.views.get(view.name()) else {
                return false;
            };
            owners
                .iter()
                .any(|&owner| self.any_can_read(owner, view) && !before.any_can_read(owner, old))
        };
        self.views.values().filter(is_opened).cloned().collect()
    }
}

fn owners_affected_by(before: &Catalog, after: &Catalog, id: i64) -> BTreeSet<Owner> {
    if !after.changes_who_is_told(before.standing(id), after.standing(id)) {
        return BTreeSet::new();
    }
    let mut owners = before.owners_depending_on(id);
    owners.extend(after.owners_depending_on(id));
    owners
}
