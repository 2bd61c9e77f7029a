//! Everything that people define, as one immutable, versioned value: users, teams, views, channels,
//! subscriptions and silences. A change makes a new value that shares nearly all of the old, so
//! matching never waits for an edit.
//!
//! `changes.rs` applies a change, and `versions.rs` tells which alerts a change may have outdated.

mod access;
mod calls;
mod changes;
mod channel;
mod channel_owners;
mod checks;
mod duties;
mod fields;
mod footprints;
mod glob;
mod group_rules;
mod groups;
mod manifest;
mod matcher;
mod message;
mod names;
mod owners_matchers;
mod ownership;
mod policy;
mod portable;
mod quotas;
mod reach;
mod recent;
mod recipes;
mod recipients;
mod references;
mod rotation;
mod samples;
mod severity_rule;
mod sign_up;
mod silence;
mod silence_selectors;
mod stored_forms;
mod subscription;
mod subscription_patch;
mod subscription_spec;
mod user;
mod versions;
mod view;
mod view_path;

use std::sync::Arc;

use imbl::{HashMap, OrdMap, OrdSet};
use xsieve_filter::{Document, Evaluation, Node, Options};
pub use xsieve_formats::Mode;

pub use access::{Access, Grounds, no_view};
pub use calls::sort_calls;
pub(crate) use calls::{CallInScope, Callers, Calls};
pub use changes::Entity;
pub use channel::{Channel, ChannelSpec, Consumer, HIDDEN, is_secret_address};
pub use checks::check_options;
pub use fields::FieldFingerprints;
pub(crate) use fields::{EditedFields, rounded};
pub use glob::{glob_allows, glob_matches, is_glob};
pub use group_rules::{GroupRules, Membership};
pub use manifest::Manifest;
pub use matcher::Matcher;
pub(crate) use matcher::MatcherId;
pub(crate) use message::{MessageSegment, MessageTemplate};
pub use names::{Names, rewrite_references};
pub(crate) use owners_matchers::{DividedMatchers, Matchers, OwnersMatchers, Watcher};
pub use ownership::{OwnNames, OwnerNames};
pub use policy::Policy;
pub use reach::Reach;
pub use recipes::Recipe;
pub use recipients::Choice;
pub use references::check_unless;
pub use rotation::{Duty, Override, Roster, Rotation, Shift};
pub(crate) use severity_rule::SeverityRule;
pub use sign_up::{NoAddress, SignUp};
pub use silence::{Recurrence, Silence, SilenceTarget, SilenceWindow};
pub use silence_selectors::{EventSelector, HostList};
pub use subscription::{Subscription, SubscriptionRecord};
pub use subscription_patch::name_from_expression;
pub use subscription_spec::{
    ConsumerTerms, Escalation, Flapping, Notify, SubscriptionAudience, SubscriptionKind,
    SubscriptionSpec, Unless,
};
pub use user::{AccountOrigin, Disabled, Owner, Profile, Role, Team, User};
pub use versions::CatalogVersion;
pub use view::{EDITION, VIEW_EDITION, View, ViewRecord, ViewSpec};
pub use view_path::ViewPath;

use crate::{ChannelId, Limits, Result, SilenceId, SubscriptionId, TeamId, Time, UserId};
use footprints::Footprints;
use glob::ANY_VIEW;
use groups::Groups;
use policy::Policies;
use recent::RecentChanges;

/// These two bound a range over one of the catalog's indexes.
const FIRST_ID: SubscriptionId = SubscriptionId(0);
const LAST_ID: SubscriptionId = SubscriptionId(i64::MAX);

#[derive(Clone, Default)]
pub struct Catalog {
    pub version: CatalogVersion,
    pub options: Options,
    pub limits: Limits,
    pub sign_up: Arc<SignUp>,
    /// The configuration says who may use each address of these kinds of channel.
    pub kinds_by_permission: Vec<&'static str>,
    pub users: OrdMap<UserId, Arc<User>>,
    pub teams: OrdMap<TeamId, Arc<Team>>,
    pub views: OrdMap<String, Arc<View>>,
    pub channels: OrdMap<ChannelId, Arc<Channel>>,
    pub subscriptions: OrdMap<SubscriptionId, Arc<Subscription>>,
    pub silences: OrdMap<SilenceId, Arc<Silence>>,
    pub manifests: OrdMap<i64, Arc<Manifest>>,

    /// Users and teams, by their names in lower case.
    owners_by_name: HashMap<String, Owner>,
    view_names: HashMap<i64, String>,
    channels_by_owner: OrdSet<(Owner, ChannelId)>,
    /// Each view's matcher. Subscriptions whose view is a glob share the one under [`ANY_VIEW`].
    matchers: HashMap<String, Matcher>,
    /// Each view that has owners is here. Touching it starts its division anew.
    divisions: HashMap<String, owners_matchers::LazyDivision>,
    for_owners: OrdSet<SubscriptionId>,
    policies: Policies,
    footprints: Footprints,
    subscriptions_by_owner: Groups<Owner>,
    recent_changes: RecentChanges,
    /// Consumers' subscriptions, by when they end.
    consumers_by_end: OrdSet<(Time, SubscriptionId)>,
    /// Each subscription that a pattern uses, and that pattern.
    pattern_uses: OrdSet<(SubscriptionId, SubscriptionId)>,
    /// For each view, the last version that changed anything about its alerts.
    touched: HashMap<String, CatalogVersion>,
    /// For each view, the last version that gave it a silence which must look at its records.
    reselected: HashMap<String, CatalogVersion>,
}

impl Catalog {
    /// Names are unique whatever their case.
    pub fn named(&self, name: &str) -> Option<Owner> {
        self.owners_by_name.get(&name.to_lowercase()).copied()
    }

    pub fn user_named(&self, name: &str) -> Option<&Arc<User>> {
        match self.named(name)? {
            Owner::User(user) => self.users.get(&user),
            Owner::Team(_) => None,
        }
    }

    pub fn view_name(&self, id: i64) -> Option<&str> {
        self.view_names.get(&id).map(String::as_str)
    }

    /// The matchers that hold every subscription that may be about this view.
    pub fn matchers(&self, view: &str) -> Vec<&Matcher> {
        [view, ANY_VIEW]
            .into_iter()
            .filter_map(|name| self.matchers.get(name))
            .collect()
    }

    /// Prepares to evaluate a subscription's `xpath` by itself. A pattern has none.
    pub fn evaluation<'a>(
        &'a self,
        subscription: &Subscription,
        doc: &'a Document,
    ) -> Option<Evaluation<'a>> {
        let matcher = self
            .matchers
            .get(matcher_name(&subscription.policy().view))?;
        matcher.filter.evaluation(subscription.filter_id?, doc)
    }

    /// Words a mistake in a subscription that shows without any data.
    pub fn doubt_about(&self, subscription: &Subscription) -> Option<String> {
        let levels = &subscription.policy().escalate;
        if let Some(level) = levels.iter().find(|level| level.channels.is_empty()) {
            let after = level.after;
            return Some(format!(
                "Its escalation after {after} has no channel, so it tells nobody more."
            ));
        }
        let no_data = Document::parse("<nothing/>").ok()?;
        let doubts = self.evaluation(subscription, &no_data)?.doubts(Node::ROOT);
        doubts.first().map(|doubt| format!("{doubt}."))
    }

    /// The subscriptions that name this view, and all those that have a glob.
    pub fn subscriptions_that_may_cover(
        &self,
        view: &str,
    ) -> impl Iterator<Item = &Arc<Subscription>> + use<'_> {
        self.matchers(view)
            .into_iter()
            .flat_map(Matcher::subscriptions)
    }

    /// The owner's subscriptions whose ids are greater than `after`, in order of id.
    pub fn subscriptions_of(
        &self,
        owner: Owner,
        after: SubscriptionId,
    ) -> impl Iterator<Item = &Arc<Subscription>> {
        let first = SubscriptionId(after.0 + 1);
        self.subscriptions_by_owner
            .members(owner, first)
            .filter_map(|id| self.subscriptions.get(id))
    }

    /// The user's own subscriptions, and their teams'.
    pub fn subscriptions_for(&self, user: UserId) -> impl Iterator<Item = &Arc<Subscription>> {
        self.owners_for(user)
            .into_iter()
            .flat_map(|owner| self.subscriptions_of(owner, FIRST_ID))
    }

    /// Those that end first come first.
    pub fn consumer_subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.consumers_by_end
            .iter()
            .filter_map(|(_, id)| self.subscriptions.get(id))
    }

    /// The user's own, without their teams'.
    pub fn channels_of(&self, user: UserId) -> impl Iterator<Item = &Arc<Channel>> {
        self.channels_owned_by(Owner::User(user))
    }

    pub fn channels_owned_by(&self, owner: Owner) -> impl Iterator<Item = &Arc<Channel>> {
        self.channels_by_owner
            .range((owner, ChannelId(0))..=(owner, ChannelId(i64::MAX)))
            .filter_map(|(_, id)| self.channels.get(id))
    }

    /// Finds a channel of the user's, or of one of their teams.
    pub fn own_channel(&self, user: UserId, id: ChannelId) -> Result<&Arc<Channel>> {
        match self.channels.get(&id) {
            Some(channel) if self.acts_for(user, channel.owner) => Ok(channel),
            _ => Err(id.not_found()),
        }
    }

    pub fn user(&self, id: UserId) -> Result<&Arc<User>> {
        self.users.get(&id).ok_or_else(|| id.not_found())
    }

    /// Gives `None` for one who is deleted or disabled.
    pub fn active_user(&self, id: UserId) -> Option<&Arc<User>> {
        self.users.get(&id).filter(|user| user.is_active())
    }

    pub fn view(&self, name: &str) -> Result<&Arc<View>> {
        self.views.get(name).ok_or_else(|| no_view(name))
    }

    pub fn has_administrator(&self) -> bool {
        self.users
            .values()
            .any(|user| user.role == Role::Admin && user.is_active())
    }
}

fn matcher_name(view: &str) -> &str {
    if is_glob(view) { ANY_VIEW } else { view }
}
