//! Subscriptions.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Caller, Page, Paging};
use crate::catalog::{
    Catalog, Entity, Owner, Subscription, SubscriptionKind, SubscriptionRecord, is_glob,
};
use crate::catalog::{check_options, check_unless};
use crate::change::Edit;
use crate::reports::{reschedule, state_name, wake_lanes};
use crate::require;
use crate::rules::ReportSchedule;
use crate::store::sql;
use crate::{Broker, Limits, Recipe, Result, SubscriptionId, SubscriptionSpec, Time};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SubscriptionInfo {
    pub id: SubscriptionId,
    #[serde(flatten)]
    pub spec: SubscriptionSpec,
    /// `matched` while it has an open alert, otherwise `unmatched`.
    pub state: &'static str,
    pub open: u64,
    /// Why it cannot see all of its data, or cannot tell all of its channels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub created_at: Time,
}

impl Edit<'_> {
    pub(super) fn put_subscription(
        &mut self,
        caller: &Caller,
        before: Option<Arc<Subscription>>,
        mut spec: SubscriptionSpec,
        limits: &Limits,
    ) -> Result<SubscriptionId> {
        let is_soap = |spec: &SubscriptionSpec| {
            spec.kind == SubscriptionKind::Consumer || spec.terms.is_some()
        };
        let has_soap =
            is_soap(&spec) || before.as_ref().is_some_and(|before| is_soap(before.spec()));
        require(
            !has_soap,
            "a subscription of the kind wsn is made and changed only through SOAP",
        )?;
        check_options(&spec, limits)?;
        let owner = self.acting_as(caller.id(), spec.team.as_deref())?;
        spec.team = spec.team.map(|_| self.name_of(owner).into());
        if spec.pattern.is_some() {
            spec.kind = SubscriptionKind::Pattern;
        } else if !is_glob(&spec.view)
            && before.as_ref().is_none_or(|before| {
                (&before.spec().view, before.record.owner) != (&spec.view, owner)
            })
        {
            let view = self.readable_view(&caller.0, &spec.view)?;
            require(
                self.all_can_read(owner, view),
                format!(
                    "not every member of the team can read the view {:?}",
                    spec.view
                ),
            )?;
        }
        for id in spec.all_channels() {
            // A member adds only their own channels to a team's subscription, and may keep the
            // others'.
            let was_there = before
                .as_ref()
                .is_some_and(|before| before.spec().has_channel(id));
            let is_allowed = |user| user == caller.id() || was_there && self.acts_for(user, owner);
            self.channels
                .get(&id)
                .filter(|channel| is_allowed(channel.user) && channel.consumer.is_none())
                .ok_or_else(|| id.not_found())?;
        }
        let id = before
            .as_ref()
            .map_or_else(|| SubscriptionId(self.new_id()), |before| before.id());
        check_unless(self, id, owner, &spec)?;
        self.check_events(id, owner, &spec)?;
        self.check_unused(id, Some(owner))?;
        require(
            before
                .as_ref()
                .is_none_or(|before| before.spec().kind == spec.kind),
            "a subscription cannot change its kind",
        )?;
        let unchanged = before
            .as_ref()
            .filter(|before| before.spec().matches_like(&spec));
        if spec.pattern.is_some() && unchanged.is_none() {
            self.restart_pattern(id);
        }
        let since = unchanged.map_or(self.version, |before| before.record.since);
        let created_at = before
            .as_ref()
            .map_or(self.now, |before| before.record.created_at);
        self.put(Entity::Subscription(Box::new(SubscriptionRecord {
            id,
            owner,
            spec,
            since,
            created_at,
        })))?;
        if let Some((before, after)) = before.zip(self.subscriptions.get(&id).cloned()) {
            self.move_notices(&before, &after);
            if before.record.owner != owner {
                self.hand_over_silences_of(id, owner)?;
            }
            self.drop_blind_unless(self.users_of(before.record.owner), before.record.owner)?;
        }
        Ok(id)
    }

    /// Its silences go with it, and so does a SOAP consumer's channel.
    pub(super) fn remove_subscription(&mut self, id: SubscriptionId) -> Result {
        let Some(own) = self.subscriptions.get(&id).cloned() else {
            return Ok(());
        };
        self.end_silences_of(id)?;
        self.remove(id.0)?;
        own.spec()
            .channels
            .iter()
            .filter(|_| own.spec().terms.is_some())
            .try_for_each(|&channel| self.remove_channel(channel))?;
        self.drop_blind_unless(self.users_of(own.record.owner), own.record.owner)
    }

    /// Takes `unless` off the subscriptions of an owner and its users that name what they can no
    /// longer see.
    pub(super) fn drop_blind_unless(&mut self, users: Vec<crate::UserId>, owner: Owner) -> Result {
        let owners: BTreeSet<Owner> = users.into_iter().map(Owner::User).chain([owner]).collect();
        let all = owners
            .into_iter()
            .flat_map(|owner| self.subscriptions_of(owner, SubscriptionId::default()));
        let is_blind = |own: &&Arc<Subscription>| {
            own.spec()
                .unless
                .as_ref()
                .is_some_and(|unless| !self.can_refer(own.record.owner, unless.subscription))
        };
        for blind in all.filter(is_blind).cloned().collect::<Vec<_>>() {
            let spec = SubscriptionSpec {
                unless: None,
                ..blind.spec().clone()
            };
            self.put(Entity::Subscription(Box::new(SubscriptionRecord {
                spec,
                ..blind.record.clone()
            })))?;
        }
        Ok(())
    }

    /// What waits to be told follows a subscription to its new lanes, so that it stays in order.
    fn move_notices(&mut self, before: &Subscription, after: &Subscription) {
        for channel in after.spec().all_channels().collect::<BTreeSet<_>>() {
            let lane = ReportSchedule::of(after, channel);
            self.batch.push(sql!(
                "UPDATE notices SET lane = ? WHERE channel = ? AND subscription = ?",
                lane.0,
                channel,
                after.id()
            ));
            wake_lanes([(channel, lane)], self.now, &mut self.batch);
            reschedule(channel, self.now, &mut self.batch);
        }
        if before.record.owner != after.record.owner {
            self.batch.push(sql!(
                "UPDATE alerts SET owner = ? WHERE subscription = ?",
                after.record.owner.number(),
                after.id()
            ));
        }
    }
}

impl Broker {
    pub async fn create_subscription(
        &self,
        caller: &Caller,
        spec: SubscriptionSpec,
    ) -> Result<SubscriptionInfo> {
        let (user, limits) = (caller.clone(), self.settings.limits.clone());
        let id = self
            .change(move |edit| edit.put_subscription(&user, None, spec.clone(), &limits))
            .await?;
        self.subscription(caller, id).await
    }

    /// What a view's recipe suggests to this user, each with their usable channels.
    pub async fn suggestions(&self, caller: &Caller, view: &str) -> Result<Vec<SubscriptionSpec>> {
        let catalog = self.catalog().await?;
        let recipe = catalog
            .readable_view(&caller.0, view)?
            .spec()
            .recipe
            .as_deref()
            .and_then(|name| Recipe::named(name).ok());
        let mut all = recipe
            .map(|recipe| recipe.suggestions(view, caller.name()))
            .transpose()?
            .unwrap_or_default();
        let channels = catalog
            .channels_of(caller.id())
            .filter(|own| !own.spec.disabled && own.consumer.is_none())
            .map(|own| own.id);
        let channels: Vec<_> = channels.collect();
        all.iter_mut()
            .for_each(|spec| spec.channels.clone_from(&channels));
        Ok(all)
    }

    pub async fn delete_subscription(&self, caller: &Caller, id: SubscriptionId) -> Result {
        let user = caller.id();
        self.change(move |edit| {
            edit.own_subscription(user, id)?;
            edit.check_unused(id, None)?;
            edit.remove_subscription(id)
        })
        .await
    }

    async fn describe_subscriptions(
        &self,
        caller: &Caller,
        page: Page<Arc<Subscription>>,
    ) -> Result<Page<SubscriptionInfo>> {
        let catalog = self.cached_catalog();
        let subscriptions: Vec<&Subscription> = page.items.iter().map(Arc::as_ref).collect();
        let warnings = self
            .warnings(&catalog, caller.id(), &subscriptions, usize::MAX)
            .await?;
        self.describe_with_warnings(&catalog, caller, page, warnings)
            .await
    }

    async fn describe_with_warnings(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        page: Page<Arc<Subscription>>,
        mut warnings: BTreeMap<SubscriptionId, String>,
    ) -> Result<Page<SubscriptionInfo>> {
        let ids = page
            .items
            .iter()
            .map(|subscription| subscription.id())
            .collect();
        let counts = self.open_counts(catalog, caller.id(), ids).await?;
        Ok(page.map(|subscription| {
            let SubscriptionRecord {
                id,
                spec,
                created_at,
                ..
            } = subscription.record.clone();
            let open = counts.get(&id).copied().unwrap_or(0);
            SubscriptionInfo {
                id,
                spec,
                state: state_name(open),
                open,
                warning: warnings.remove(&id),
                created_at,
            }
        }))
    }

    /// Up to `most` of the caller's subscriptions that have a warning, and whether there are more.
    pub async fn blind_subscriptions(
        &self,
        caller: &Caller,
        most: usize,
    ) -> Result<(Vec<SubscriptionInfo>, bool)> {
        let catalog = self.catalog().await?;
        let all: Vec<&Subscription> = catalog
            .subscriptions_for(caller.id())
            .map(Arc::as_ref)
            .collect();
        let warnings = self.warnings(&catalog, caller.id(), &all, most + 1).await?;
        let items = warnings
            .keys()
            .take(most)
            .filter_map(|id| catalog.subscriptions.get(id))
            .cloned()
            .collect();
        let has_more = warnings.len() > most;
        let described = self
            .describe_with_warnings(&catalog, caller, Page { items, next: None }, warnings)
            .await?;
        Ok((described.items, has_more))
    }

    pub async fn subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
    ) -> Result<SubscriptionInfo> {
        let items = vec![
            self.catalog()
                .await?
                .own_subscription(caller.id(), id)?
                .clone(),
        ];
        self.describe_subscriptions(caller, Page { items, next: None })
            .await?
            .items
            .pop()
            .ok_or_else(|| id.not_found())
    }

    /// The caller's own, and their teams'.
    pub async fn subscriptions(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<SubscriptionInfo>> {
        let (catalog, after) = (self.catalog().await?, paging.cursor()?.unwrap_or_default());
        let of_owner = |owner| {
            catalog
                .subscriptions_of(owner, after)
                .filter(|own| paging.finds(&own.spec().name))
                .take(paging.limit() + 1)
        };
        let mut found: Vec<Arc<Subscription>> = catalog
            .owners_for(caller.id())
            .into_iter()
            .flat_map(of_owner)
            .cloned()
            .collect();
        found.sort_by_key(|own| own.id());
        let page = paging.take(found, |subscription| subscription.id());
        self.describe_subscriptions(caller, page).await
    }
}

impl Edit<'_> {
    /// What waited for the pattern as it was means nothing to it now.
    pub(super) fn restart_pattern(&mut self, id: SubscriptionId) {
        crate::patterns::forget(id, &mut self.batch);
        let start = "INSERT INTO patterns (pattern, since, version, dropped) VALUES (?, ?, 0, 0)";
        self.batch.push(sql!(start, id, self.version));
    }
}
