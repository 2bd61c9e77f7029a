//! Why a subscription cannot see all of its data.

use std::collections::{BTreeSet, HashMap};

use super::trouble::Trouble;
use crate::catalog::{Access, Catalog, Owner, Subscription, View, glob_matches, is_glob};
use crate::reports::Entry;
use crate::rules::ScopeFacts;
use crate::trends::starves_at;
use crate::{ChannelId, Mode, Span, UserId, WarningKind};

/// What is known of the data of some subscriptions, for one user.
pub struct Sight<'c> {
    pub catalog: &'c Catalog,
    pub user: UserId,
    /// It has each of the [`views_to_look_at`].
    pub views: HashMap<&'c str, ViewSight>,
}

#[derive(Default)]
pub struct ViewSight {
    pub troubles: Vec<Trouble>,
    /// These are stale or have a subscription over its budget, or the end of that is still untold.
    /// Or they publish too seldom for some function of time.
    pub blind_scopes: Vec<(String, ScopeFacts)>,
    /// These are the names of its scopes. If no subscription asks for certain ones, one is enough.
    pub scopes: Vec<String>,
}

/// The views that these subscriptions watch for the user, each with whether any of them asks for
/// certain scopes of it.
pub fn views_to_look_at<'c>(
    catalog: &'c Catalog,
    user: UserId,
    subscriptions: &[&'c Subscription],
) -> HashMap<&'c str, bool> {
    let mut asked = BTreeSet::new();
    for subscription in subscriptions {
        for eye in catalog.eyes_of(subscription) {
            asked.insert((eye.policy().view.as_str(), eye.policy().scopes.is_some()));
        }
    }
    let mut views = HashMap::new();
    for (name_or_glob, names_scopes) in asked {
        for view in visible_views(catalog, user, name_or_glob) {
            *views.entry(view.name()).or_default() |= names_scopes;
        }
    }
    views
}

fn visible_views<'c>(catalog: &'c Catalog, user: UserId, name_or_glob: &str) -> Vec<&'c View> {
    let mut views: Vec<&View> = Vec::new();
    if is_glob(name_or_glob) {
        views.extend(catalog.views.values().map(AsRef::as_ref));
        views.retain(|view| glob_matches(name_or_glob, view.name()));
    } else if let Some(view) = catalog.views.get(name_or_glob) {
        views.push(view);
    }
    views.retain(|view| catalog.access(user, view) != Access::Nothing);
    views
}

impl Sight<'_> {
    pub fn warning(&self, subscription: &Subscription) -> Option<String> {
        // A consumer may ask for a view before anyone has published to it.
        if subscription.is_for_consumer() {
            return None;
        }
        let eyes = self.catalog.eyes_of(subscription);
        eyes.into_iter().find_map(|eye| self.warning_of_eye(eye))
    }

    /// Whether a warning that the channel was once told still holds for it.
    pub fn confirms(&self, warning: &Entry, channel: ChannelId) -> bool {
        let Some(subscription) = self.catalog.subscriptions.get(&warning.subscription) else {
            return false;
        };
        let mut eyes = self.catalog.eyes_of(subscription);
        eyes.retain(|eye| glob_matches(&eye.policy().view, &warning.view));
        let Some(sight) = self.views.get(&*warning.view) else {
            // Only the views that the user can read have been looked at.
            return warning.notice.problem == Some(WarningKind::View) && !eyes.is_empty();
        };

        let scope = &*warning.scope;
        if warning.notice.problem == Some(WarningKind::Data) {
            return sight.troubles.iter().any(|trouble| {
                let is_in_scope = trouble.named_scope() == scope;
                is_in_scope && eyes.iter().any(|eye| trouble.concerns(eye))
            });
        }
        let mut blind_scopes = sight.blind_scopes.iter();
        let blind = blind_scopes.find(|(name, _)| name == scope);
        blind.is_some_and(|(_, facts)| facts.owes_end_of(warning, channel))
    }

    fn warning_of_eye(&self, subscription: &Subscription) -> Option<String> {
        let policy = subscription.policy();
        if let Some(view) = self.catalog.views.get(&policy.view)
            && let Some(warning) = self.warning_of_ownership(subscription, view)
        {
            return Some(warning);
        }

        let views = visible_views(self.catalog, self.user, &policy.view);
        if views.is_empty() {
            return Some(self.why_no_view(&policy.view));
        }

        let mut can_be_judged = false;
        for view in views {
            let Some(sight) = self.views.get(view.name()) else {
                continue;
            };
            if let Some(warning) = self.warning_of_view(subscription, view, sight) {
                return Some(warning);
            }
            // In a stream, nothing having happened is normal.
            can_be_judged |= view.spec().mode == Mode::Stream;
            can_be_judged |= sight.scopes.iter().any(|scope| policy.covers_scope(scope));
        }
        if can_be_judged {
            return None;
        }
        let place = match &policy.scopes {
            Some(scopes) => format!(" in the scopes {scopes:?}"),
            None => String::new(),
        };
        Some(format!(
            "The view {:?} has had no data yet{place}.",
            policy.view
        ))
    }

    fn warning_of_ownership(&self, subscription: &Subscription, view: &View) -> Option<String> {
        let name = view.name();
        let Some(grounds) = self.catalog.grounds_of(subscription, view) else {
            let warning = format!("The view {name:?} has no belongs_to, so nobody is told.");
            return subscription.is_for_owners().then_some(warning);
        };

        let user = self.catalog.users.get(&self.user)?;
        let is_personal = subscription.owner_of_alerts_for(user.id) == Owner::User(user.id);
        if grounds.is_reader() || !is_personal || !user.has_unverified_name {
            return None;
        }
        Some(format!(
            "It sees only your own records in {name:?}, and those that name {:?} are not yours until \
         an administrator verifies that name.",
            user.name
        ))
    }

    fn why_no_view(&self, name: &str) -> String {
        if is_glob(name) {
            format!("No view that you can read fits {name:?}, so nothing is watched.")
        } else if self.catalog.views.contains_key(name) {
            format!("You may not read the view {name:?}, so it is not watched for you.")
        } else {
            format!("The view {name:?} was deleted, so nothing is watched.")
        }
    }

    fn warning_of_view(
        &self,
        subscription: &Subscription,
        view: &View,
        sight: &ViewSight,
    ) -> Option<String> {
        let mut troubles = sight
            .troubles
            .iter()
            .filter(|trouble| trouble.concerns(subscription));
        if let Some(trouble) = troubles.next() {
            let place = place_in(view, trouble.named_scope());
            let since = self
                .catalog
                .local_time(Owner::User(self.user), trouble.since);
            let others = match troubles.count() {
                0 => String::new(),
                count => format!(" Failing besides: {count}."),
            };
            return Some(format!(
                "It cannot see {place}: {}.{others}",
                trouble.described(&since)
            ));
        }

        let mut blind_scopes: Vec<_> = sight.blind_scopes.iter().collect();
        blind_scopes.retain(|(scope, _)| subscription.policy().covers_scope(scope));
        let mut stale_scopes = blind_scopes.iter().filter(|(_, facts)| facts.stale);
        if let Some((scope, facts)) = stale_scopes.next() {
            let place = place_in(view, scope);
            let since = self
                .catalog
                .local_time(Owner::User(self.user), facts.published_at);
            let others = match stale_scopes.count() {
                0 => String::new(),
                count => format!(" Stale scopes besides: {count}."),
            };
            return Some(format!(
                "It cannot see {place}: there has been no data since {since}.{others}"
            ));
        }

        if let Some(warning) = self.warning_of_window(subscription, view, &blind_scopes) {
            return Some(warning);
        }

        let (scope, _) = blind_scopes
            .iter()
            .find(|(_, facts)| facts.over_budget.contains(&subscription.id()))?;
        let place = place_in(view, scope);
        Some(format!(
            "It takes too many steps on {place}, alone or with its owner's other subscriptions, so \
             it is slowed there: it gets few steps, and more only once a minute."
        ))
    }

    fn warning_of_window(
        &self,
        subscription: &Subscription,
        view: &View,
        scopes: &[&(String, ScopeFacts)],
    ) -> Option<String> {
        scopes.iter().find_map(|(scope, facts)| {
            let pause = facts.starving_pause?;
            let calls = self.catalog.calls_of(subscription);
            let call = calls.iter().find(|call| starves_at(call, pause))?;
            let place = place_in(view, scope);
            let pause = Span::seconds(pause.as_seconds().max(1));
            Some(format!(
                "`{call}` gives nothing in {place}, where data comes only about every {pause}. \
                 Give it a longer window."
            ))
        })
    }
}

fn place_in(view: &View, scope: &str) -> String {
    match scope {
        "" => format!("the view {:?}", view.name()),
        _ => format!("the scope {scope:?} of the view {:?}", view.name()),
    }
}
