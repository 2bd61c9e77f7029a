//! Subscriptions. A caller's are their own, their teams', and those for all owners.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Subscription};
use xsieve_engine::{
    Patch, Result, SubscriptionId, SubscriptionSpec, SubscriptionState, Time, patched,
};
use xsieve_store::off_thread;

use super::ForOwners;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor, into_fields};
use crate::queries::recent_occurrence_of;
use crate::reporting::open_counts;
use crate::warnings::{MOST_GATHERED, SharedWarning, Warnings};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SubscriptionInfo {
    pub id: SubscriptionId,
    #[serde(flatten)]
    pub spec: SubscriptionSpec,
    /// `matched` while it has an open alert, otherwise `unmatched`.
    pub state: &'static str,
    pub open: u64,
    /// When it last detected its pattern or matched in a stream, if that was in the last 24 hours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recently_occurred_at: Option<Time>,
    /// Why it cannot see all of its data, or cannot tell all of its channels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// You may change or delete it.
    pub can_change: bool,
    /// This is present if it is for all owners. Then `state` and `open` are about your own alerts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_owners: Option<ForOwners>,
    pub created_at: Time,
}

pub struct Subscriptions {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) warnings: Arc<Warnings>,
}

impl Subscriptions {
    pub async fn create(
        &self,
        caller: &Caller,
        spec: SubscriptionSpec,
    ) -> Result<SubscriptionInfo> {
        let maker = caller.clone();
        let create = move |edit: &mut Edit<'_>| edit.put_subscription(&maker, None, spec.clone());
        let id = self.editor.change_by(caller, create).await?;
        self.get(caller, id).await
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch: Patch,
    ) -> Result<SubscriptionInfo> {
        self.revise(caller, id, move |_| Ok(patch.clone())).await
    }

    /// Changes a subscription by a patch that depends on it. No other change comes between the two.
    pub async fn revise(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch_for: impl Fn(&SubscriptionSpec) -> Result<Patch> + Send + Sync + 'static,
    ) -> Result<SubscriptionInfo> {
        let reviser = caller.clone();
        let revise = move |edit: &mut Edit<'_>| {
            let before = edit.changeable_subscription(&reviser.user, id)?.clone();
            let spec = before.to_spec();
            let patch = patch_for(&spec)?;
            let spec = spec.patched(&patch)?;
            edit.put_subscription(&reviser, Some(&before), spec)
        };
        // A new frequency can make a report due at once, which must have all the news so far.
        self.node.store_up_to_date().await?;
        self.editor.change_by(caller, revise).await?;
        self.get(caller, id).await
    }

    /// Changes what the caller has chosen of a subscription for owners.
    pub async fn choose(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch: Patch,
    ) -> Result<SubscriptionInfo> {
        let user = caller.id();
        let choose = move |edit: &mut Edit<'_>| {
            let before = edit.user(user)?.choice_of(id);
            edit.put_choice(user, id, patched(&before, &patch)?)
        };
        self.editor.change_by(caller, choose).await?;
        self.get(caller, id).await
    }

    pub async fn delete(&self, caller: &Caller, id: SubscriptionId) -> Result {
        let actor = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            edit.changeable_subscription(&actor.user, id)?;
            edit.check_unused(id, None)?;
            edit.remove_subscription(id)
        };
        self.editor.change_by(caller, delete).await
    }

    pub async fn get(&self, caller: &Caller, id: SubscriptionId) -> Result<SubscriptionInfo> {
        let catalog = self.catalog.current().await?;
        let subscription = catalog.known_subscription(caller.id(), id)?;
        let mut described = self.describe(&catalog, caller, &[subscription]).await?;
        let mut info = described.pop().ok_or_else(|| id.not_found())?;
        if info.warning.is_none() {
            info.warning = catalog.doubt_about(subscription);
        }
        Ok(info)
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<SubscriptionInfo>> {
        let catalog = self.catalog.current().await?;
        let after = paging.cursor()?.unwrap_or_default();
        let mut found: Vec<&Subscription> = Vec::new();
        for owner in catalog.owners_for(caller.id()) {
            let owned = catalog.subscriptions_of(owner, after).map(Arc::as_ref);
            let private = owned.filter(|subscription| !subscription.is_for_owners());
            let fitting = private.filter(|subscription| paging.finds(subscription.name()));
            found.extend(fitting.take(paging.limit() + 1));
        }
        for subscription in catalog.subscriptions_for_owners() {
            if subscription.id() > after && paging.finds(subscription.name()) {
                found.push(subscription);
            }
        }
        found.sort_by_key(|subscription| subscription.id());

        let page = paging.take(found, |subscription| subscription.id());
        let items = self.describe(&catalog, caller, &page.items).await?;
        Ok(Page {
            items,
            next: page.next,
        })
    }

    /// Gives the warnings of the user's subscriptions, each once.
    pub async fn warnings(&self, caller: &Caller) -> Result<Vec<SharedWarning>> {
        let catalog = self.catalog.current().await?;
        let all: Vec<&Subscription> = catalog
            .subscriptions_telling(caller.id())
            .map(Arc::as_ref)
            .collect();
        let warnings = self
            .warnings
            .of_all(&catalog, caller.id(), &all, MOST_GATHERED)
            .await?;
        Ok(SharedWarning::gather(&catalog, warnings))
    }

    async fn describe(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        subscriptions: &[&Subscription],
    ) -> Result<Vec<SubscriptionInfo>> {
        let mut warnings = self
            .warnings
            .of_all(catalog, caller.id(), subscriptions, usize::MAX)
            .await?;
        let ids: Vec<SubscriptionId> = subscriptions
            .iter()
            .map(|subscription| subscription.id())
            .collect();
        let store = self.node.store_up_to_date().await?;
        let counts = open_counts(store, catalog, caller.id(), &ids).await?;

        let mut described = Vec::new();
        for subscription in subscriptions {
            let id = subscription.id();
            let open = counts.get(&id).copied().unwrap_or(0);
            let occurrence = recent_occurrence_of(&self.node, catalog, caller, subscription);
            described.push(SubscriptionInfo {
                id,
                spec: subscription.to_spec(),
                state: SubscriptionState::name_for(open),
                open,
                recently_occurred_at: occurrence.await?,
                warning: warnings.remove(&id),
                can_change: catalog.can_change_subscription(&caller.user, subscription),
                for_owners: ForOwners::of(&self.node, catalog, caller, subscription).await?,
                created_at: subscription.created_at,
            });
        }
        Ok(described)
    }

    /// Gives a subscription's, a choice's or a silence's fields with ids where they have names.
    pub async fn with_ids(&self, caller: &Caller, fields: Patch) -> Result<Patch> {
        self.with_ids_in_edit(caller, None, fields).await
    }

    /// An edit can also name the other members' channels that the subscription has.
    pub async fn with_ids_in_edit(
        &self,
        caller: &Caller,
        edited: Option<SubscriptionId>,
        fields: Patch,
    ) -> Result<Patch> {
        let catalog = self.catalog.current().await?;
        let user = caller.user.clone();
        let resolve = move || {
            let mut names = catalog.names_for(user.id);
            if let Some(id) = edited {
                let subscription = catalog.changeable_subscription(&user, id)?;
                names
                    .kept_channels
                    .extend(subscription.policy().all_channels());
            }
            let mut fields = Value::from(fields);
            if let Err(unknown_name) = names.put_ids(&mut fields) {
                // An outsider knows none of a team's names, and should hear why.
                catalog.acting_as(user.id, fields["team"].as_str())?;
                return Err(unknown_name);
            }
            Ok(into_fields(fields))
        };
        off_thread(resolve).await?
    }

    /// The file calls channels and other subscriptions by name, so that it fits another broker.
    pub async fn export(&self, caller: &Caller) -> Result<String> {
        let catalog = self.catalog.current().await?;
        let user = caller.id();
        off_thread(move || catalog.export_subscriptions(user)).await?
    }
}
