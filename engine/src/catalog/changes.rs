//! Putting entities into the catalog and taking them out, with every index kept in step.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::footprints::MemoryShare;
use super::glob::ANY_VIEW;
use super::{
    Catalog, Channel, Manifest, Owner, Silence, Subscription, SubscriptionRecord, Team, User, View,
    ViewRecord, is_glob, matcher_name,
};
use crate::{ChannelId, Result, SilenceId, SubscriptionId, TeamId, UserId, ViewId};

/// A row of the `catalog` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entity {
    User(User),
    Team(Team),
    View(Box<ViewRecord>),
    Channel(Channel),
    Subscription(Box<SubscriptionRecord>),
    Silence(Silence),
    Manifest(Manifest),
}

impl Entity {
    /// All kinds of entity draw their ids from one sequence.
    pub fn id(&self) -> i64 {
        match self {
            Self::User(user) => user.id.0,
            Self::Team(team) => team.id.0,
            Self::View(view) => view.id.0,
            Self::Channel(channel) => channel.id.0,
            Self::Subscription(subscription) => subscription.id.0,
            Self::Silence(silence) => silence.id.0,
            Self::Manifest(manifest) => manifest.id,
        }
    }
}

impl Catalog {
    /// Puts an entity under `id`, or with `None` removes what is there, as of this catalog's
    /// version.
    pub fn set(&mut self, id: i64, entity: Option<Entity>) -> Result {
        let standing = self.standing(id);
        let mut owners = BTreeSet::new();
        if standing.is_some() {
            owners = self.owners_depending_on(id);
        }
        let mut before = None;
        if let Some(earlier) = self.subscriptions.get(&SubscriptionId(id)) {
            before = Some((earlier.clone(), self.touched.clone()));
        }

        self.remove(id);
        if let Some(entity) = entity {
            self.insert(entity)?;
        }

        if self.changes_who_is_told(standing, self.standing(id)) {
            owners.extend(self.owners_depending_on(id));
            for owner in owners {
                self.touch_views_of(owner);
            }
        }
        // A new name changes no alert.
        if let Some((earlier, touched)) = before
            && let Some(later) = self.subscriptions.get(&earlier.id())
            && later.acts_like(&earlier)
        {
            self.touched = touched;
        }
        Ok(())
    }

    /// All ids come from one sequence, so at most one entity has this one.
    fn remove(&mut self, id: i64) {
        if let Some(subscription) = self.subscriptions.remove(&SubscriptionId(id)) {
            self.unindex_subscription(&subscription);
        } else if let Some(name) = self.view_names.remove(&id) {
            self.remove_view(id, &name);
        } else if let Some(silence) = self.silences.remove(&SilenceId(id)) {
            self.touch_views_silenced_by(&silence);
        } else if let Some(user) = self.users.remove(&UserId(id)) {
            self.owners_by_name.remove(&user.name.to_lowercase());
        } else if let Some(team) = self.teams.remove(&TeamId(id)) {
            self.owners_by_name.remove(&team.name.to_lowercase());
        } else if let Some(channel) = self.channels.remove(&ChannelId(id)) {
            self.channels_by_owner.remove(&(channel.owner, channel.id));
        } else {
            self.manifests.remove(&id);
        }
    }

    fn insert(&mut self, entity: Entity) -> Result {
        match entity {
            Entity::User(user) => {
                self.owners_by_name
                    .insert(user.name.to_lowercase(), Owner::User(user.id));
                self.users.insert(user.id, Arc::new(user));
            }
            Entity::Team(team) => {
                self.owners_by_name
                    .insert(team.name.to_lowercase(), Owner::Team(team.id));
                self.teams.insert(team.id, Arc::new(team));
            }
            Entity::View(record) => self.insert_view(*record)?,
            Entity::Channel(channel) => {
                self.channels_by_owner.insert((channel.owner, channel.id));
                self.channels.insert(channel.id, Arc::new(channel));
            }
            Entity::Subscription(record) => self.insert_subscription(*record)?,
            Entity::Silence(silence) => {
                self.touch_views_silenced_by(&silence);
                if silence.needs_records() {
                    self.reselect(self.views_silenced_by(&silence));
                }
                self.silences.insert(silence.id, Arc::new(silence));
            }
            Entity::Manifest(manifest) => {
                self.manifests.insert(manifest.id, Arc::new(manifest));
            }
        }
        Ok(())
    }

    fn insert_view(&mut self, record: ViewRecord) -> Result {
        let name = record.name.clone();
        self.touch(&name);
        self.view_names.insert(record.id.0, name.clone());

        let view = View::new(record, &self.options)?;
        if view.has_owners() {
            self.divisions.insert(name.clone(), Arc::default());
        } else {
            self.divisions.remove(&name);
        }
        self.views.insert(name, Arc::new(view));
        Ok(())
    }

    fn remove_view(&mut self, id: i64, name: &str) {
        // A removal may be read after the view that has since taken the name.
        let still_has_name = self
            .views
            .get(name)
            .is_some_and(|view| view.record.id == ViewId(id));
        if still_has_name {
            self.views.remove(name);
            self.divisions.remove(name);
        }
        self.touch(name);
    }

    fn insert_subscription(&mut self, record: SubscriptionRecord) -> Result {
        let subscription = Subscription::new(record, &mut self.policies, &self.options)?;
        let subscription = if subscription.pattern().is_some() {
            Arc::new(subscription)
        } else {
            let name = matcher_name(&subscription.policy().view).to_owned();
            let matcher = self.matchers.entry(name).or_default();
            matcher.add_new(subscription, &self.options)?
        };
        let policy = subscription.policy();
        let id = subscription.id();

        for used in policy.events() {
            self.pattern_uses.insert((used, id));
            // A scope update that did not know of the pattern must be made again.
            let view = self.view_of(used).unwrap_or_default().to_owned();
            self.touch(&view);
        }
        for piece in self.memory_of(&subscription) {
            self.footprints.add(subscription.owner, piece);
        }
        self.subscriptions_by_owner.insert(subscription.owner, id);
        if subscription.is_for_owners() {
            self.for_owners.insert(id);
        }
        self.recent_changes.insert(subscription.since, id);
        if let Some(terms) = &policy.terms {
            self.consumers_by_end.insert((terms.end(), id));
        }

        self.touch(&policy.view);
        self.subscriptions.insert(id, subscription);
        Ok(())
    }

    fn unindex_subscription(&mut self, subscription: &Subscription) {
        let policy = subscription.policy();
        let id = subscription.id();
        for piece in self.memory_of(subscription) {
            self.footprints.remove(subscription.owner, piece);
        }
        if let Some(matcher) = self.matchers.get_mut(matcher_name(&policy.view)) {
            matcher.remove(subscription);
        }

        for used in policy.events() {
            self.pattern_uses.remove(&(used, id));
        }
        self.subscriptions_by_owner.remove(subscription.owner, id);
        self.for_owners.remove(&id);
        self.recent_changes.remove(subscription.since, id);
        if let Some(terms) = &policy.terms {
            self.consumers_by_end.remove(&(terms.end(), id));
        }
        self.policies.release(policy);

        self.touch(&policy.view);
    }

    /// The subscription must be in its matcher.
    fn memory_of(&self, subscription: &Subscription) -> Vec<MemoryShare> {
        let policy = subscription.policy();
        let mut own = MemoryShare {
            shared_as: None,
            bytes: subscription.bytes(),
        };
        let mut pieces = Vec::with_capacity(3);
        pieces.push(policy.memory());
        if let Some(matcher) = self.matchers.get(matcher_name(&policy.view))
            && let Some(id) = subscription.filter_id
            && let Some(footprint) = matcher.filter.footprint(id)
        {
            own.bytes += footprint.own_bytes;
            pieces.push(MemoryShare {
                shared_as: Some(footprint.shape),
                bytes: footprint.shared_bytes,
            });
        }
        for call in self.calls_of(subscription) {
            pieces.push(MemoryShare::of_call(&call));
        }
        pieces.push(own);
        pieces
    }

    fn view_of(&self, subscription: SubscriptionId) -> Option<&str> {
        Some(&self.subscriptions.get(&subscription)?.policy().view)
    }

    /// Gives a name or a glob.
    fn views_silenced_by(&self, silence: &Silence) -> String {
        let of_subscription = silence.subscription.and_then(|id| self.view_of(id));
        silence
            .view
            .as_deref()
            .or(of_subscription)
            .unwrap_or(ANY_VIEW)
            .into()
    }

    fn touch_views_silenced_by(&mut self, silence: &Silence) {
        let views = self.views_silenced_by(silence);
        if silence.is_for_everyone || !is_glob(&views) {
            self.touch(&views);
        } else {
            self.touch_views_of(silence.owner);
        }
    }
}
