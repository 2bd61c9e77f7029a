//! Subscriptions.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Caller, Page, Paging, Patch, check_line, patched};
use crate::catalog::{Catalog, Edit, Entity, Owner, Subscription, SubscriptionRecord, compile, is_glob};
use crate::error::require;
use crate::reports::{reschedule, state_name, wake_lanes};
use crate::rules::Lane;
use crate::store::sql;
use crate::{Broker, Error, Limits, Result, Span, SubscriptionId, SubscriptionSpec, Time};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SubscriptionInfo {
    pub id: SubscriptionId,
    #[serde(flatten)]
    pub spec: SubscriptionSpec,
    /// `matched` while it has an open alert, otherwise `unmatched`.
    pub state: &'static str,
    pub open: u64,
    pub created_at: Time,
}

/// What can be checked without knowing whose it is.
pub(super) fn check_options(spec: &SubscriptionSpec, limits: &Limits) -> Result {
    require(!spec.name.trim().is_empty(), "a subscription needs a name")?;
    let lines = [
        ("name", Some(&spec.name), 200),
        ("view", Some(&spec.view), 128),
        ("scopes", spec.scopes.as_ref(), 255),
        ("message", spec.message.as_ref(), 1000),
    ];
    lines.into_iter().try_for_each(|(field, text, most)| check_line(field, text.map(String::as_str), most))?;
    let options = spec.options(&limits.options());
    for (field, text) in [
        ("xpath", Some(&spec.xpath)),
        ("key", spec.key.as_ref()),
        ("watch", spec.watch.as_ref()),
        ("clear", spec.clear.as_ref()),
    ] {
        text.map(|text| compile(field, text, &options)).transpose()?;
    }
    require(
        spec.remind_after.is_none_or(|span| span >= Span::seconds(1)),
        "remind_after must be at least 1s; null means never",
    )?;
    require(spec.flapping.is_none_or(|rule| rule.changes >= 3), "flapping.changes must be at least 3")?;
    require(
        spec.escalate.is_sorted_by_key(|level| level.after),
        "escalate: list the levels in the order of their times",
    )?;
    require(
        spec.escalate.len() <= 10 && spec.all_channels().count() <= 1000,
        "there may be 10 levels of escalation, and 1000 channels",
    )?;
    require(!spec.list_open || spec.schedule.is_some(), "list_open needs a schedule")?;
    require(
        spec.builder.as_ref().is_none_or(|builder| builder.to_string().len() <= 32 << 10),
        "builder is larger than 32 KiB",
    )
}

impl Edit<'_> {
    fn put_subscription(
        &mut self,
        caller: &Caller,
        before: Option<Arc<Subscription>>,
        mut spec: SubscriptionSpec,
        limits: &Limits,
    ) -> Result<SubscriptionId> {
        check_options(&spec, limits)?;
        let owner = self.acting_as(caller.id(), spec.team.as_deref())?;
        spec.team = spec.team.map(|_| self.name_of(owner).into());
        if !is_glob(&spec.view)
            && before.as_ref().is_none_or(|before| (&before.spec().view, before.record.owner) != (&spec.view, owner))
        {
            let view = self.readable_view(&caller.0, &spec.view)?;
            require(
                self.owner_can_read(owner, view),
                format!("not every member of the team can read the view {:?}", spec.view),
            )?;
        }
        for id in spec.all_channels() {
            // A member adds only their own channels to a team's subscription, and may keep the others'.
            let was_there = before.as_ref().is_some_and(|before| before.spec().all_channels().any(|old| old == id));
            let is_allowed = |user| user == caller.id() || was_there && self.acts_for(user, owner);
            self.channels.get(&id).filter(|channel| is_allowed(channel.user)).ok_or_else(|| id.not_found())?;
        }
        let id = before.as_ref().map_or_else(|| SubscriptionId(self.new_id()), |before| before.id());
        check_unless(self, id, owner, &spec)?;
        let unchanged = before.as_ref().filter(|before| before.spec().matches_like(&spec));
        let since = unchanged.map_or(self.version, |before| before.record.since);
        let created_at = before.as_ref().map_or(self.now, |before| before.record.created_at);
        self.put(Entity::Subscription(Box::new(SubscriptionRecord { id, owner, spec, since, created_at })))?;
        if let Some((before, after)) = before.zip(self.subscriptions.get(&id).cloned()) {
            self.move_notices(&before, &after);
            self.drop_blind_unless(self.users_of(before.record.owner), before.record.owner)?;
        }
        Ok(id)
    }

    /// Takes `unless` off the subscriptions of an owner and its users that name what they can no longer see.
    pub(super) fn drop_blind_unless(&mut self, users: Vec<crate::UserId>, owner: Owner) -> Result {
        let owners: BTreeSet<Owner> = users.into_iter().map(Owner::User).chain([owner]).collect();
        let all = owners.into_iter().flat_map(|owner| self.subscriptions_of(owner, SubscriptionId::default()));
        let is_blind = |own: &&Arc<Subscription>| {
            own.spec().unless.as_ref().is_some_and(|unless| !can_refer(self, own.record.owner, unless.subscription))
        };
        for blind in all.filter(is_blind).cloned().collect::<Vec<_>>() {
            let spec = SubscriptionSpec { unless: None, ..blind.spec().clone() };
            self.put(Entity::Subscription(Box::new(SubscriptionRecord { spec, ..blind.record.clone() })))?;
        }
        Ok(())
    }

    /// What waits to be told follows a subscription to its new lanes, so that it stays in order.
    fn move_notices(&mut self, before: &Subscription, after: &Subscription) {
        for channel in after.spec().all_channels().collect::<BTreeSet<_>>() {
            let lane = Lane::of(after, channel);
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

/// Whether an owner's `unless` may name this subscription.
fn can_refer(catalog: &Catalog, owner: Owner, id: SubscriptionId) -> bool {
    let other = catalog.subscriptions.get(&id).map(|other| other.record.owner);
    other.is_some_and(|other| other == owner || matches!(owner, Owner::User(user) if catalog.acts_for(user, other)))
}

fn check_unless(catalog: &Catalog, id: SubscriptionId, owner: Owner, spec: &SubscriptionSpec) -> Result {
    let Some(unless) = &spec.unless else { return Ok(()) };
    can_refer(catalog, owner, unless.subscription).then_some(()).ok_or_else(|| unless.subscription.not_found())?;
    let next = |other: &SubscriptionId| Some(catalog.subscriptions.get(other)?.spec().unless.as_ref()?.subscription);
    require(
        std::iter::successors(Some(unless.subscription), next).all(|other| other != id),
        "unless: subscriptions cannot hold each other back in a circle",
    )
}

impl Broker {
    pub async fn create_subscription(&self, caller: &Caller, spec: SubscriptionSpec) -> Result<SubscriptionInfo> {
        let (user, limits) = (caller.clone(), self.settings.limits.clone());
        let id = self.change(move |edit| edit.put_subscription(&user, None, spec.clone(), &limits)).await?;
        self.subscription(caller, id).await
    }

    /// JSON Lines, all or nothing. Returns how many were made.
    pub async fn import_subscriptions(&self, caller: &Caller, lines: String) -> Result<u64> {
        let (user, limits) = (caller.clone(), self.settings.limits.clone());
        self.change(move |edit| {
            let mut created = 0;
            for (line, number) in
                lines.trim_start_matches('\u{FEFF}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty())
            {
                let value = serde_json::from_str(line)
                    .map_err(|error| Error::Invalid(format!("this is not JSON, at column {}", error.column())));
                let made =
                    value.and_then(crate::from_json).and_then(|spec| edit.put_subscription(&user, None, spec, &limits));
                made.map_err(|error| Error::Invalid(format!("line {number}: {error}; nothing was imported")))?;
                created += 1;
            }
            Ok(created)
        })
        .await
    }

    pub async fn change_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch: Patch,
    ) -> Result<SubscriptionInfo> {
        let (user, limits) = (caller.clone(), self.settings.limits.clone());
        let change = self.change(move |edit| {
            let before = edit.own_subscription(user.id(), id)?.clone();
            let mut spec = patched(before.spec(), &patch)?;
            if spec.xpath != before.spec().xpath && !patch.contains_key("builder") {
                spec.builder = None;
            }
            edit.put_subscription(&user, Some(before), spec, &limits)
        });
        self.subscription(caller, change.await?).await
    }

    pub async fn delete_subscription(&self, caller: &Caller, id: SubscriptionId) -> Result {
        let user = caller.id();
        self.change(move |edit| {
            let owner = edit.own_subscription(user, id)?.record.owner;
            edit.remove(id.0)?;
            edit.drop_blind_unless(edit.users_of(owner), owner)
        })
        .await
    }

    async fn describe_subscriptions(&self, page: Page<Arc<Subscription>>) -> Result<Page<SubscriptionInfo>> {
        let counts = self.open_counts(page.items.iter().map(|own| own.id()).collect()).await?;
        Ok(page.map(|own| {
            let (SubscriptionRecord { id, spec, created_at, .. }, open) =
                (own.record.clone(), counts.get(&own.id()).copied().unwrap_or(0));
            SubscriptionInfo { id, spec, state: state_name(open), open, created_at }
        }))
    }

    pub async fn subscription(&self, caller: &Caller, id: SubscriptionId) -> Result<SubscriptionInfo> {
        let items = vec![self.catalog().await?.own_subscription(caller.id(), id)?.clone()];
        self.describe_subscriptions(Page { items, next: None }).await?.items.pop().ok_or_else(|| id.not_found())
    }

    /// The caller's own, and their teams'.
    pub async fn subscriptions(&self, caller: &Caller, paging: &Paging) -> Result<Page<SubscriptionInfo>> {
        let (catalog, after) = (self.catalog().await?, paging.cursor()?.unwrap_or_default());
        let of_owner = |owner| {
            catalog.subscriptions_of(owner, after).filter(|own| paging.finds(&own.spec().name)).take(paging.limit() + 1)
        };
        let mut found: Vec<Arc<Subscription>> =
            catalog.owners_for(caller.id()).into_iter().flat_map(of_owner).cloned().collect();
        found.sort_by_key(|own| own.id());
        self.describe_subscriptions(paging.take(found, |own| own.id())).await
    }
}
