//! Everything that people define, as one immutable, versioned value: users, teams, views, channels,
//! subscriptions and silences. A change makes a new value that shares nearly all of the old, so
//! matching never waits for an edit.

mod access;

mod channel;
mod checks;
mod message;
mod portable;
mod quotas;
mod recipes;
mod silence;
mod subscription;
mod user;
mod view;
mod view_path;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use access::no_view;

pub use channel::Channel;
pub use channel::{ChannelSpec, Consumer};
pub use checks::{check_options, check_unless};
use imbl::{HashMap, OrdMap, OrdSet};
pub use message::Piece;
pub use recipes::Recipe;
use serde::{Deserialize, Serialize};
pub use silence::Silence;
pub use subscription::{
    ConsumerTerms, Escalation, Flapping, Notify, SubscriptionKind, SubscriptionSpec, Unless,
};
pub use subscription::{Subscription, SubscriptionRecord};
pub use user::{Owner, Team, User};
pub use user::{Profile, Role};
pub use view::ViewSpec;
pub use view::{EDITION, View, ViewRecord};
pub use view_path::ViewPath;
use xsieve_filter::{Filter, Options};
pub use xsieve_formats::Mode;

use crate::codec::fingerprint;
use crate::xpaths::{compile, with_namespaces};
use crate::{ChannelId, Error, Result, SilenceId, SubscriptionId, TeamId, UserId};

/// A row of the `catalog` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entity {
    User(User),
    Team(Team),
    View(ViewRecord),
    Channel(Channel),
    Subscription(Box<SubscriptionRecord>),
    Silence(Silence),
}

/// A filter, and whose each of its subscriptions is.
#[derive(Clone, Default)]
pub struct Matcher {
    pub filter: Filter,
    owners: HashMap<xsieve_filter::SubscriptionId, Arc<Subscription>>,
    ids: HashMap<SubscriptionId, xsieve_filter::SubscriptionId>,
    /// How many have `unless`.
    pub inhibited: usize,
    /// How many are consumers'.
    pub consumers: usize,
}

impl Matcher {
    pub fn add(&mut self, subscription: &Arc<Subscription>, options: &Options) -> Result {
        let spec = subscription.spec();
        let id = self
            .filter
            .add_with_options(&spec.xpath, &spec.options(options))
            .map_err(|error| Error::invalid_expression("xpath", error))?;
        self.owners.insert(id, subscription.clone());
        self.ids.insert(subscription.id(), id);
        self.consumers += usize::from(spec.terms.is_some());
        self.inhibited += usize::from(spec.unless.is_some());
        Ok(())
    }

    fn remove(&mut self, subscription: &Subscription) {
        if let Some(id) = self.ids.remove(&subscription.id()) {
            self.filter.remove(id);
            self.owners.remove(&id);
            self.consumers -= usize::from(subscription.spec().terms.is_some());
            self.inhibited -= usize::from(subscription.spec().unless.is_some());
        }
    }

    pub fn get(&self, id: xsieve_filter::SubscriptionId) -> Option<&Arc<Subscription>> {
        self.owners.get(&id)
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.owners.values()
    }
}

/// Subscriptions whose view is a glob share the matcher of this name.
const ANY_VIEW: &str = "*";

#[derive(Clone, Default)]
pub struct Catalog {
    pub version: i64,
    pub options: Options,
    pub users: OrdMap<UserId, Arc<User>>,
    pub teams: OrdMap<TeamId, Arc<Team>>,
    pub views: OrdMap<String, Arc<View>>,
    pub channels: OrdMap<ChannelId, Arc<Channel>>,
    pub subscriptions: OrdMap<SubscriptionId, Arc<Subscription>>,
    pub silences: OrdMap<SilenceId, Arc<Silence>>,
    names: HashMap<String, Owner>,
    view_names: HashMap<i64, String>,
    matchers: HashMap<String, Matcher>,
    by_owner: OrdSet<(Owner, SubscriptionId)>,
    counts: HashMap<Owner, usize>,
    by_version: OrdSet<(i64, SubscriptionId)>,
    /// consumers' subscriptions, by when they end.
    by_end: OrdSet<(i64, SubscriptionId)>,
    /// Each subscription that a pattern uses, and that pattern.
    uses: OrdSet<(SubscriptionId, SubscriptionId)>,
    /// For each view, the last version that changed anything about its alerts.
    touched: HashMap<String, i64>,
    /// The last version that changed a role or a team, and so perhaps who may read what.
    access_since: i64,
}

impl Catalog {
    /// Names are unique whatever their case.
    pub fn named(&self, name: &str) -> Option<Owner> {
        self.names.get(&name.to_lowercase()).copied()
    }

    pub fn user_named(&self, name: &str) -> Option<&Arc<User>> {
        if let Owner::User(user) = self.named(name)? {
            self.users.get(&user)
        } else {
            None
        }
    }

    pub fn view_name(&self, id: i64) -> Option<&str> {
        self.view_names.get(&id).map(String::as_str)
    }

    pub fn matchers(&self, view: &str) -> Vec<&Matcher> {
        [view, ANY_VIEW]
            .into_iter()
            .filter_map(|name| self.matchers.get(name))
            .collect()
    }

    /// The views whose alerts this very version of the catalog may have changed.
    pub fn views_just_touched(&self) -> Vec<String> {
        let just_touched = self
            .touched
            .iter()
            .filter(|(_, version)| **version == self.version);
        just_touched.map(|(view, _)| view.clone()).collect()
    }

    pub fn touched(&self, view: &str) -> i64 {
        self.touched.get(view).copied().unwrap_or(0)
    }

    /// Whether every subscription must be evaluated again, as the view or access to it changed
    /// after a version.
    pub fn reopens(&self, view: &View, version: i64) -> bool {
        view.record.since.max(self.access_since) > version
    }

    /// The subscriptions that are new, or match differently, since a version.
    pub fn changed_since(&self, version: i64) -> impl Iterator<Item = &Arc<Subscription>> {
        self.by_version
            .range((version + 1, SubscriptionId(0))..)
            .filter_map(|(_, id)| self.subscriptions.get(id))
    }

    /// In order of id, from after `after`.
    pub fn subscriptions_of(
        &self,
        owner: Owner,
        after: SubscriptionId,
    ) -> impl Iterator<Item = &Arc<Subscription>> {
        let own = self
            .by_owner
            .range((owner, SubscriptionId(after.0 + 1))..=(owner, SubscriptionId(i64::MAX)));
        own.filter_map(|(_, id)| self.subscriptions.get(id))
    }

    pub fn subscription_count(&self, owner: Owner) -> usize {
        self.counts.get(&owner).copied().unwrap_or(0)
    }

    pub fn subscriptions_for(&self, user: UserId) -> impl Iterator<Item = &Arc<Subscription>> {
        self.owners_for(user)
            .into_iter()
            .flat_map(|owner| self.subscriptions_of(owner, SubscriptionId(0)))
    }

    /// Those that end first come first.
    pub fn consumer_subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.by_end
            .iter()
            .filter_map(|(_, id)| self.subscriptions.get(id))
    }

    pub fn patterns_using(&self, id: SubscriptionId) -> impl Iterator<Item = &Arc<Subscription>> {
        let own = self
            .uses
            .range((id, SubscriptionId(0))..=(id, SubscriptionId(i64::MAX)));
        own.filter_map(|(_, pattern)| self.subscriptions.get(pattern))
    }

    /// Members of a team often give their channels the same names.
    pub fn label_for(&self, viewer: UserId, channel: &Channel) -> String {
        if channel.user == viewer {
            return channel.label();
        }
        format!(
            "{} ({}'s)",
            channel.label(),
            self.name_of(Owner::User(channel.user))
        )
    }

    pub fn channels_of(&self, user: UserId) -> impl Iterator<Item = &Arc<Channel>> {
        self.channels
            .values()
            .filter(move |channel| channel.user == user)
    }

    /// Puts an entity under `id`, or with `None` removes what is there, as of this catalog's
    /// version.
    pub fn set(&mut self, id: i64, entity: Option<Entity>) -> Result {
        // A channel is removed only once no subscription has it.
        let standing = self
            .standing(id)
            .filter(|_| entity.is_some() || !self.channels.contains_key(&ChannelId(id)));
        self.remove(id);
        entity.map(|entity| self.insert(entity)).transpose()?;
        if standing.is_some() && standing != self.standing(id) {
            self.touch(ANY_VIEW);
            if !self.channels.contains_key(&ChannelId(id)) {
                self.access_since = self.version;
            }
        }
        Ok(())
    }

    /// What about a user, team or channel decides who is told.
    fn standing(&self, id: i64) -> Option<String> {
        let user = self
            .users
            .get(&UserId(id))
            .map(|user| format!("{:?}", user.role));
        let team = || {
            self.teams
                .get(&TeamId(id))
                .map(|team| format!("{:?}", team.members))
        };
        user.or_else(team).or_else(|| {
            self.channels
                .get(&ChannelId(id))
                .map(|channel| channel.is_usable().to_string())
        })
    }

    fn touch(&mut self, pattern: &str) {
        if !is_glob(pattern) {
            self.touched.insert(pattern.into(), self.version);
            return;
        }
        for name in self.views.keys().filter(|name| glob_matches(pattern, name)) {
            self.touched.insert(name.clone(), self.version);
        }
    }

    fn remove(&mut self, id: i64) {
        if let Some(subscription) = self.subscriptions.remove(&SubscriptionId(id)) {
            let SubscriptionRecord {
                id,
                owner,
                since,
                ref spec,
                ..
            } = subscription.record;
            self.by_owner.remove(&(owner, id));
            self.counts
                .get_mut(&owner)
                .into_iter()
                .for_each(|count| *count -= 1);
            self.by_version.remove(&(since, id));
            for used in spec.events() {
                self.uses.remove(&(used, id));
            }
            if let Some(terms) = &spec.terms {
                self.by_end.remove(&(terms.end(), id));
            }
            self.matchers
                .get_mut(matcher_name(&spec.view))
                .into_iter()
                .for_each(|matcher| matcher.remove(&subscription));
            self.touch(&spec.view);
        } else if let Some(name) = self.view_names.remove(&id) {
            // A removal may be read after the view that has since taken the name.
            if self
                .views
                .get(&name)
                .is_some_and(|view| view.record.id == id)
            {
                self.views.remove(&name);
            }
            self.touch(&name);
        } else if let Some(silence) = self.silences.remove(&SilenceId(id)) {
            self.touch(&self.reach_of(&silence));
        } else if let Some(user) = self.users.remove(&UserId(id)) {
            self.names.remove(&user.name.to_lowercase());
        } else if let Some(team) = self.teams.remove(&TeamId(id)) {
            self.names.remove(&team.name.to_lowercase());
        } else {
            self.channels.remove(&ChannelId(id));
        }
    }

    fn insert(&mut self, entity: Entity) -> Result {
        match entity {
            Entity::User(user) => {
                self.names
                    .insert(user.name.to_lowercase(), Owner::User(user.id));
                self.users.insert(user.id, Arc::new(user));
            }
            Entity::Team(team) => {
                self.names
                    .insert(team.name.to_lowercase(), Owner::Team(team.id));
                self.teams.insert(team.id, Arc::new(team));
            }
            Entity::View(record) => {
                self.touch(&record.name);
                self.view_names.insert(record.id, record.name.clone());
                self.views.insert(
                    record.name.clone(),
                    Arc::new(View::new(record, &self.options)?),
                );
            }
            Entity::Channel(channel) => drop(self.channels.insert(channel.id, Arc::new(channel))),
            Entity::Subscription(record) => {
                let subscription = Arc::new(Subscription::new(*record, &self.options)?);
                let SubscriptionRecord {
                    id,
                    owner,
                    since,
                    ref spec,
                    ..
                } = subscription.record;
                if spec.pattern.is_none() {
                    self.matchers
                        .entry(matcher_name(&spec.view).into())
                        .or_default()
                        .add(&subscription, &self.options)?;
                }
                for used in spec.events() {
                    self.uses.insert((used, id));
                    // A turn that did not know of the pattern must be taken again.
                    let view = self
                        .subscriptions
                        .get(&used)
                        .map(|own| own.spec().view.clone());
                    self.touch(&view.unwrap_or_default());
                }
                self.by_owner.insert((owner, id));
                *self.counts.entry(owner).or_default() += 1;
                self.by_version.insert((since, id));
                self.by_end
                    .extend(spec.terms.as_ref().map(|terms| (terms.end(), id)));
                self.touch(&spec.view);
                self.subscriptions.insert(id, subscription);
            }
            Entity::Silence(silence) => {
                self.touch(&self.reach_of(&silence));
                self.silences.insert(silence.id, Arc::new(silence));
            }
        }
        Ok(())
    }

    fn reach_of(&self, silence: &Silence) -> String {
        let of_subscription = silence
            .subscription
            .and_then(|id| self.subscriptions.get(&id))
            .map(|own| &own.spec().view);
        silence
            .view
            .as_ref()
            .or(of_subscription)
            .map_or(ANY_VIEW, String::as_str)
            .into()
    }
}

fn matcher_name(view: &str) -> &str {
    if is_glob(view) { ANY_VIEW } else { view }
}

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// `*` stands for any text and `?` for any character.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    pattern == name || is_glob(pattern) && wildmatch::WildMatch::new(pattern).matches(name)
}

impl Catalog {
    /// The subscriptions through which this one sees: itself, or for a pattern those that it uses.
    pub fn eyes_of<'c>(&'c self, subscription: &'c Subscription) -> Vec<&'c Subscription> {
        let mut eyes = Vec::new();
        let mut visited = BTreeSet::new();
        let mut unvisited = vec![subscription];
        while let Some(next) = unvisited.pop() {
            if next.pattern().is_none() {
                eyes.push(next);
            }
            let used = next.spec().events().filter(|&id| visited.insert(id));
            unvisited.extend(
                used.filter_map(|id| self.subscriptions.get(&id))
                    .map(Arc::as_ref),
            );
        }
        eyes
    }

    /// These subscriptions, and every pattern that sees through one of them.
    pub fn with_their_patterns<'c>(
        &'c self,
        mut unvisited: Vec<&'c Arc<Subscription>>,
    ) -> Vec<&'c Subscription> {
        let mut all = Vec::new();
        let mut visited = BTreeSet::new();
        while let Some(next) = unvisited.pop() {
            if visited.insert(next.id()) {
                all.push(&**next);
                unvisited.extend(self.patterns_using(next.id()));
            }
        }
        all
    }
}
