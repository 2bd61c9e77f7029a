//! Consumers: programs that subscribe through a protocol, and address views by their paths.
//!
//! A consumer's subscription has a channel of its own, and is told record by record.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{
    Catalog, Channel, Entity, Owner, Subscription, SubscriptionRecord, View, check_options,
};
use xsieve_engine::{
    ChannelId, ChannelSpec, Consumer, ConsumerTerms, Error, Mode, Result, Role, Span,
    SubscriptionId, SubscriptionSpec, Time, ViewPath, ViewSpec,
};
use xsieve_filter::Document;
use xsieve_notifiers::Reach;
use xsieve_store::tables::channel_queues;

use super::channel_edits::new_secret;
use super::subscriptions::Subscriptions;
use crate::base::caller::{Caller, Credential};
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};
use crate::publishing::Publishing;

/// What a subscription has matched still goes out after its end, for this long at most.
const DRAINING: Span = Span::days(1);

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = TopicInfo)]
pub struct ViewPathInfo {
    #[serde(flatten)]
    pub path: ViewPath,
    pub view: String,
    pub description: Option<String>,
}

pub struct ConsumerSubscription {
    pub name: String,
    pub terms: ConsumerTerms,
    /// This tests each record's event.
    pub xpath: String,
    pub namespaces: BTreeMap<String, String>,
    pub channel: ChannelSpec,
    pub consumer: Consumer,
}

pub struct Consumers {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) publishing: Arc<Publishing>,
    pub(crate) subscriptions: Arc<Subscriptions>,
}

impl Consumers {
    pub async fn view_paths(&self, caller: &Caller, paging: &Paging) -> Result<Page<ViewPathInfo>> {
        let catalog = self.catalog.current().await?;
        let is_found = |view: &&Arc<View>| {
            let path = view.path();
            paging.finds(view.name()) || paging.finds(&path.path) || paging.finds(&path.namespace)
        };
        let found = catalog.known_views(&caller.user).filter(is_found);
        let page = paging.of(found, |view| view.name().to_owned())?;
        Ok(page.map(|view| ViewPathInfo {
            path: view.path().clone(),
            view: view.name().into(),
            description: view.spec().description.clone(),
        }))
    }

    pub fn path_of_view(&self, name: &str) -> ViewPath {
        match self.catalog.cached().views.get(name) {
            Some(view) => view.path().clone(),
            None => ViewPath::of_view(name, None),
        }
    }

    /// Gives the mode of the view at a path, if the caller may publish to it. A publisher's first
    /// use makes it, as a stream.
    pub async fn open_view_at(&self, credential: &Credential, path: &ViewPath) -> Result<Mode> {
        let name = path.view_name();
        if !self.catalog.current().await?.views.contains_key(&name) {
            self.create_stream_at(credential.clone().try_into()?, path)
                .await?;
        }
        let scope = credential.scope_for(None);
        let view = self
            .publishing
            .writable_view(credential, &name, scope)
            .await?;
        if view.path().namespace != path.namespace {
            return Err(Error::conflict(format!(
                "the view {name:?} has the same path in another namespace"
            )));
        }
        Ok(view.spec().mode)
    }

    async fn create_stream_at(&self, caller: Caller, path: &ViewPath) -> Result {
        caller.require(Role::Publisher)?;
        let name = path.view_name();
        let mut spec = ViewSpec {
            mode: Mode::Stream,
            ..ViewSpec::default()
        };
        if !path.namespace.is_empty() {
            spec.path_namespace = Some(path.namespace.clone());
        }
        let create = move |edit: &mut Edit<'_>| {
            if !edit.views.contains_key(&name) {
                edit.put_view(&name, spec.clone(), Some(&caller))?;
            }
            Ok(())
        };
        self.editor.change(create).await
    }

    /// Whether any subscription would be told of a publication to a path that is selected.
    ///
    /// With `is_open_ended`, paths that have no view yet count too.
    pub async fn has_listeners(
        &self,
        is_selected: impl Fn(&Document) -> bool,
        is_open_ended: bool,
    ) -> Result<bool> {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        for view in catalog.views.values() {
            if is_selected(view.path_document()) && has_subscriber(&catalog, view, now) {
                return Ok(true);
            }
        }
        if !is_open_ended {
            return Ok(false);
        }

        let active = catalog
            .consumer_subscriptions()
            .filter(|subscription| subscription.policy().is_active(now));
        let mut all_terms = active.filter_map(|subscription| subscription.policy().terms.as_ref());
        Ok(all_terms.any(|terms| match &terms.view_path {
            Some(path) => is_selected(&path.document()),
            None => true,
        }))
    }

    /// Its view need not exist yet. The channel's address must have been checked.
    pub async fn subscribe(
        &self,
        caller: &Caller,
        wanted: ConsumerSubscription,
    ) -> Result<SubscriptionId> {
        let spec = SubscriptionSpec::for_consumer(
            wanted.name,
            wanted.xpath,
            wanted.namespaces,
            wanted.terms,
        )?;
        check_options(&spec, &self.node.settings.limits)?;
        let channel = Channel {
            owner: Owner::User(caller.id()),
            spec: wanted.channel,
            verified: true,
            consumer: Some(wanted.consumer),
            secret: new_secret(Reach::Callback),
            ..Channel::default()
        };

        let caller = caller.clone();
        let subscribe = move |edit: &mut Edit<'_>| {
            if edit.views.contains_key(&spec.view) {
                edit.visible_view(&caller.user, &spec.view)?;
            }
            let id = SubscriptionId(edit.new_id());
            let channel_id = ChannelId(edit.new_id());
            edit.put(Entity::Channel(Channel {
                id: channel_id,
                created_at: edit.now,
                ..channel.clone()
            }))?;

            let record = SubscriptionRecord {
                id,
                owner: Owner::User(caller.id()),
                spec: SubscriptionSpec {
                    channels: vec![channel_id],
                    ..spec.clone()
                },
                since: edit.version,
                created_at: edit.now,
            };
            edit.act_as(&caller);
            edit.put(Entity::Subscription(Box::new(record)))?;
            Ok(id)
        };
        self.editor.change(subscribe).await
    }

    /// Pauses, resumes or renews a subscription that has not ended.
    pub async fn change_terms(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        change: impl Fn(&mut ConsumerTerms) + Send + Sync + 'static,
    ) -> Result {
        let caller = caller.clone();
        let change_terms = move |edit: &mut Edit<'_>| {
            let before = own_living(edit, &caller, id, edit.now)?;
            let mut record = before.to_record();
            if let Some(terms) = &mut record.spec.terms {
                change(terms);
            }
            if !before.policy().is_active(edit.now) {
                record.since = edit.version;
            }
            edit.put(Entity::Subscription(Box::new(record)))
        };
        self.editor.change(change_terms).await
    }

    pub async fn unsubscribe(&self, caller: &Caller, id: SubscriptionId) -> Result {
        let catalog = self.catalog.current().await?;
        own_living(&catalog, caller, id, self.node.now())?;
        self.subscriptions.delete(caller, id).await
    }

    /// Deletes the subscriptions that have ended, once what they had matched has gone out.
    pub(crate) async fn delete_ended(&self) -> Result {
        let catalog = self.catalog.cached();
        let now = self.node.now();
        let mut drained = Vec::new();
        // They come in the order of their ends.
        for subscription in catalog.consumer_subscriptions() {
            let Some(end) = ended_at(subscription, now) else {
                break;
            };
            let channel = subscription
                .policy()
                .channels
                .first()
                .copied()
                .unwrap_or_default();
            let store = self.node.store_up_to_date().await?;
            if end + DRAINING <= now || !channel_queues::is_busy(store, channel).await? {
                drained.push(subscription.id());
            }
        }
        if drained.is_empty() {
            return Ok(());
        }

        let delete = move |edit: &mut Edit<'_>| {
            drained
                .iter()
                .try_for_each(|&id| edit.remove_subscription(id))
        };
        self.editor.change(delete).await
    }
}

fn has_subscriber(catalog: &Catalog, view: &View, now: Time) -> bool {
    let mut candidates = catalog.subscriptions_that_may_cover(view.name());
    candidates.any(|subscription| {
        subscription.policy().is_about(view, now)
            && catalog.grounds_of(subscription, view).is_some()
    })
}

fn ended_at(subscription: &Subscription, now: Time) -> Option<Time> {
    let end = subscription.policy().terms.as_ref()?.ends_at?;
    (end <= now).then_some(end)
}

fn own_living<'c>(
    catalog: &'c Catalog,
    caller: &Caller,
    id: SubscriptionId,
    now: Time,
) -> Result<&'c Subscription> {
    let subscription = catalog.own_subscription(caller.id(), id)?;
    if !subscription.is_for_consumer() || ended_at(subscription, now).is_some() {
        return Err(id.not_found());
    }
    Ok(subscription)
}
