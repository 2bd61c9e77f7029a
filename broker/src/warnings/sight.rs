//! A subscription's warning: why it cannot see all of its data, or cannot tell all of its channels.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::Trouble;
use crate::catalog::{Catalog, Channel, Subscription, View, glob_matches, is_glob};
use crate::rules::ScopeFacts;
use crate::store::sql;
use crate::{Broker, Mode, Result, SubscriptionId, UserId};

/// What is known of the data of some subscriptions, for one user.
pub(crate) struct Sight<'c> {
    catalog: &'c Catalog,
    user: UserId,
    views: HashMap<&'c str, ViewSight>,
}

#[derive(Default)]
struct ViewSight {
    troubles: Vec<Trouble>,
    /// Those that are stale, or in which a subscription ran out of budget.
    blind_scopes: Vec<(String, ScopeFacts)>,
    /// The names of its scopes. If no subscription asks for certain ones, only the first.
    scopes: Vec<String>,
}

/// What is known of one user's channels, and of their teams'.
struct Voice<'c> {
    catalog: &'c Catalog,
    user: UserId,
    failures: HashMap<i64, String>,
    /// The subscriptions that others name in `unless`.
    inhibitors: HashSet<SubscriptionId>,
}

fn readable_views<'c>(catalog: &'c Catalog, user: UserId, pattern: &str) -> Vec<&'c View> {
    let mut views: Vec<&View> = match is_glob(pattern) {
        true => catalog
            .views
            .values()
            .filter(|view| glob_matches(pattern, view.name()))
            .map(|view| &**view)
            .collect(),
        false => catalog
            .views
            .get(pattern)
            .map(|view| &**view)
            .into_iter()
            .collect(),
    };
    views.retain(|view| catalog.user_can_read(user, view));
    views
}

impl Broker {
    pub(crate) async fn sight<'c>(
        &self,
        catalog: &'c Catalog,
        user: UserId,
        subscriptions: &[&'c Subscription],
    ) -> Result<Sight<'c>> {
        let eyes = subscriptions
            .iter()
            .flat_map(|subscription| catalog.eyes_of(subscription));
        let asked: BTreeSet<(&str, bool)> = eyes
            .map(|eye| (eye.spec().view.as_str(), eye.spec().scopes.is_some()))
            .collect();
        let mut needs_all_scopes: HashMap<&str, bool> = HashMap::new();
        for (pattern, names_scopes) in asked {
            for view in readable_views(catalog, user, pattern) {
                *needs_all_scopes.entry(view.name()).or_default() |= names_scopes;
            }
        }
        let names: Vec<&str> = needs_all_scopes.keys().copied().collect();
        let mut views: HashMap<&str, ViewSight> = HashMap::new();
        for (view, needs_all) in needs_all_scopes {
            let scopes = sql!("SELECT name FROM scopes WHERE view = ?", view)
                .then_if((!needs_all).then(|| sql!("LIMIT 1")));
            views.entry(view).or_default().scopes =
                self.store.all(scopes, |row| row.text(0)).await?;
        }
        for trouble in self.troubles_of(&names).await? {
            if let Some(view) = views.get_mut(trouble.view.as_str()) {
                view.troubles.push(trouble);
            }
        }
        let blind = sql!("SELECT view, name, data FROM scopes WHERE blind = 1 AND view IN");
        for row in self.store.rows_among(blind, &names).await? {
            if let Some(view) = views.get_mut(row.text(0)?.as_str()) {
                view.blind_scopes.push((row.text(1)?, row.json(2)?));
            }
        }
        Ok(Sight {
            catalog,
            user,
            views,
        })
    }

    /// The warnings of these subscriptions for one user, up to `most`.
    pub(crate) async fn warnings(
        &self,
        catalog: &Catalog,
        user: UserId,
        subscriptions: &[&Subscription],
        most: usize,
    ) -> Result<BTreeMap<SubscriptionId, String>> {
        let sight = self.sight(catalog, user, subscriptions).await?;
        let voice = self.voice(catalog, user, subscriptions).await?;
        let patterns = subscriptions
            .iter()
            .filter(|subscription| subscription.pattern().is_some());
        let pattern_ids: Vec<_> = patterns.map(|pattern| pattern.id()).collect();
        let mut of_patterns = self.pattern_warnings(&pattern_ids).await?;
        let warning_of = |subscription: &&Subscription| {
            let is_cut_off = subscription
                .spec()
                .events()
                .any(|used| !catalog.can_refer(subscription.record.owner, used));
            let warning = is_cut_off
                .then(|| "The pattern uses a subscription that is no longer yours to see.".into())
                .or_else(|| of_patterns.remove(&subscription.id()))
                .or_else(|| sight.warning(subscription))
                .or_else(|| voice.warning(subscription));
            Some((subscription.id(), warning?))
        };
        Ok(subscriptions
            .iter()
            .filter_map(warning_of)
            .take(most)
            .collect())
    }

    async fn voice<'c>(
        &self,
        catalog: &'c Catalog,
        user: UserId,
        subscriptions: &[&Subscription],
    ) -> Result<Voice<'c>> {
        let mut inhibitors = HashSet::new();
        if subscriptions
            .iter()
            .any(|subscription| subscription.spec().channels.is_empty())
        {
            let unless = catalog
                .subscriptions_for(user)
                .filter_map(|subscription| subscription.spec().unless.as_ref());
            inhibitors.extend(unless.map(|unless| unless.subscription));
        }
        Ok(Voice {
            catalog,
            user,
            failures: self.channel_failures().await?,
            inhibitors,
        })
    }
}

impl Sight<'_> {
    pub fn warning(&self, subscription: &Subscription) -> Option<String> {
        // A SOAP consumer may ask for a topic before anyone has published to it.
        if subscription.spec().terms.is_some() {
            return None;
        }
        self.catalog
            .eyes_of(subscription)
            .into_iter()
            .find_map(|eye| self.warning_of_eye(eye))
    }

    fn warning_of_eye(&self, subscription: &Subscription) -> Option<String> {
        let pattern = &subscription.spec().view;
        let views = readable_views(self.catalog, self.user, pattern);
        if views.is_empty() {
            return Some(
                match (is_glob(pattern), self.catalog.views.contains_key(pattern)) {
                    (true, _) => format!(
                        "No view that you can read fits {pattern:?}, so nothing is watched."
                    ),
                    (false, true) => format!(
                        "You may not read the view {pattern:?}, so it is not watched for you."
                    ),
                    (false, false) => {
                        format!("The view {pattern:?} was deleted, so nothing is watched.")
                    }
                },
            );
        }
        let known = || {
            views
                .iter()
                .filter_map(|&view| Some((view, self.views.get(view.name())?)))
        };
        if let Some(warning) =
            known().find_map(|(view, sight)| self.warning_of_view(subscription, view, sight))
        {
            return Some(warning);
        }
        // In a stream, nothing having happened is normal.
        let can_be_judged = |(view, sight): (&View, &ViewSight)| {
            view.spec().mode == Mode::Stream
                || sight
                    .scopes
                    .iter()
                    .any(|scope| subscription.spec().covers_scope(scope))
        };
        let place = subscription
            .spec()
            .scopes
            .as_ref()
            .map(|scopes| format!(" in the scopes {scopes:?}"));
        (!known().any(can_be_judged)).then(|| {
            format!(
                "The view {pattern:?} has had no data yet{}.",
                place.unwrap_or_default()
            )
        })
    }

    fn warning_of_view(
        &self,
        subscription: &Subscription,
        view: &View,
        sight: &ViewSight,
    ) -> Option<String> {
        let local = |time| self.catalog.local_time(self.user, time);
        let place = |scope: &str| match scope {
            "" => format!("the view {:?}", view.name()),
            scope => format!("the scope {scope:?} of the view {:?}", view.name()),
        };
        if let Some(trouble) = sight
            .troubles
            .iter()
            .find(|trouble| trouble.concerns(subscription))
        {
            let place = place(trouble.only_scope().unwrap_or_default());
            return Some(format!(
                "It cannot see {place}: {}.",
                trouble.described(&local(trouble.since))
            ));
        }
        let covered = || {
            sight
                .blind_scopes
                .iter()
                .filter(|(scope, _)| subscription.spec().covers_scope(scope))
        };
        let mut stale = covered().filter(|(_, facts)| facts.stale);
        if let Some((scope, facts)) = stale.next() {
            let others = match stale.count() {
                0 => String::new(),
                count => format!(" Stale scopes besides: {count}."),
            };
            return Some(format!(
                "It cannot see {}: there has been no data since {}.{others}",
                place(scope),
                local(facts.published_at)
            ));
        }
        let (scope, _) =
            covered().find(|(_, facts)| facts.over_budget.contains(&subscription.id()))?;
        Some(format!(
            "Its expression takes too many steps on {}, so it is not evaluated there.",
            place(scope)
        ))
    }
}

impl Voice<'_> {
    pub fn warning(&self, subscription: &Subscription) -> Option<String> {
        let spec = subscription.spec();
        let serves_others = self.inhibitors.contains(&subscription.id())
            || self
                .catalog
                .patterns_using(subscription.id())
                .next()
                .is_some();
        if spec.all_channels().next().is_none() {
            return (!serves_others).then(|| "It has no channel, so nobody is told.".into());
        }
        let channels: Vec<&Channel> = spec
            .all_channels()
            .filter_map(|id| self.catalog.channels.get(&id))
            .map(Arc::as_ref)
            .collect();
        // Whoever has disabled one of several channels knows that.
        let is_by_choice =
            |channel: &Channel| channel.spec.disabled && channel.disabled_because.is_none();
        let has_others = channels
            .iter()
            .any(|channel| !is_by_choice(channel) && spec.channels.contains(&channel.id));
        let mut expected = channels
            .iter()
            .filter(|channel| !(has_others && is_by_choice(channel)));
        expected.find_map(|channel| {
            let fault = self.fault_of(channel, subscription)?;
            Some(format!(
                "The channel {} {fault}.",
                self.catalog.label_for(self.user, channel)
            ))
        })
    }

    /// Team members see this, so it leaves out the receiver's reply.
    fn fault_of(&self, channel: &Channel, subscription: &Subscription) -> Option<&'static str> {
        let view = self.catalog.views.get(&subscription.spec().view);
        if !channel.verified {
            Some("is not confirmed")
        } else if channel.spec.disabled {
            Some("is disabled")
        } else if view.is_some_and(|view| !self.catalog.user_can_read(channel.user, view)) {
            Some("is not told, as its user may not read the view")
        } else if self.failures.contains_key(&channel.id.0) {
            Some("failed its last attempt")
        } else {
            None
        }
    }
}
