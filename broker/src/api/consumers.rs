//! Views as topics, and the subscriptions of SOAP consumers. Each of those has a channel of its
//! own.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use xsieve_notifiers::Consumer;

use super::{Caller, Credential, Page, Paging};
use crate::catalog::check_options;
use crate::catalog::{Catalog, Channel, Entity, Owner, Subscription, SubscriptionRecord};
use crate::store::sql;
use crate::{
    Broker, ChannelId, ChannelSpec, ConsumerTerms, Error, Mode, Result, Span, SubscriptionId,
    SubscriptionSpec, Time, ViewPath, ViewSpec, from_json,
};

/// What a subscription has matched still goes out after its end, for this long at most.
const DRAINING: Span = Span::days(1);

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = TopicInfo)]
pub struct ViewPathInfo {
    #[serde(flatten)]
    pub topic: ViewPath,
    pub view: String,
    pub description: Option<String>,
}

pub struct ConsumerSubscription {
    pub name: String,
    pub terms: ConsumerTerms,
    /// A test of each record's event.
    pub xpath: String,
    pub namespaces: BTreeMap<String, String>,
    pub channel: ChannelSpec,
    pub consumer: Consumer,
}

fn own_consumer_subscription(
    catalog: &Catalog,
    caller: &Caller,
    id: SubscriptionId,
    now: Time,
) -> Result<Arc<Subscription>> {
    let is_living = |own: &&Arc<Subscription>| {
        own.spec()
            .terms
            .as_ref()
            .is_some_and(|terms| terms.ends_at.is_none_or(|end| end > now))
    };
    catalog
        .own_subscription(caller.id(), id)
        .ok()
        .filter(is_living)
        .cloned()
        .ok_or_else(|| id.not_found())
}

impl Broker {
    pub async fn view_paths(&self, caller: &Caller, paging: &Paging) -> Result<Page<ViewPathInfo>> {
        let catalog = self.catalog().await?;
        let known = catalog
            .views
            .keys()
            .filter_map(|name| catalog.known_view(&caller.0, name).ok());
        let found = known.filter(|view| {
            [view.name(), &view.path().0.path, &view.path().0.namespace]
                .iter()
                .any(|text| paging.finds(text))
        });
        Ok(paging
            .of(found, |view| view.name().to_owned())?
            .map(|view| ViewPathInfo {
                topic: view.path().0.clone(),
                view: view.name().into(),
                description: view.spec().description.clone(),
            }))
    }

    pub fn path_of_view(&self, view: &str) -> ViewPath {
        self.cached_catalog().views.get(view).map_or_else(
            || ViewPath::of_view(view, None),
            |view| view.path().0.clone(),
        )
    }

    /// The mode of a topic's view, if the caller may publish to it. A publisher's first use makes
    /// it, as a stream.
    pub async fn open_view_at(&self, credential: &Credential, topic: &ViewPath) -> Result<Mode> {
        let name = topic.view_name();
        if !self.catalog().await?.views.contains_key(&name) {
            let path_namespace = Some(topic.namespace.clone()).filter(|own| !own.is_empty());
            let (caller, name) = (Caller::try_from(credential.clone())?, name.clone());
            let (broker, spec) = (
                self.clone(),
                ViewSpec {
                    mode: Mode::Stream,
                    path_namespace,
                    ..ViewSpec::default()
                },
            );
            caller.require(crate::Role::Publisher)?;
            self.change(move |edit| match edit.views.contains_key(&name) {
                true => Ok(()),
                false => edit
                    .put_view(&broker, &name, spec.clone(), Some(&caller))
                    .map(drop),
            })
            .await?;
        }
        let (view, _) = self.target(credential, &name, None).await?;
        let other = || Error::conflict(format!("the view {name:?} belongs to another topic"));
        (view.path().0.namespace == topic.namespace)
            .then_some(view.spec().mode)
            .ok_or_else(other)
    }

    /// Whether any subscription would be told of a publication to a topic that `is_wanted`.
    pub async fn has_listeners(
        &self,
        is_wanted: impl Fn(&xsieve_filter::Document) -> bool,
        is_open_ended: bool,
    ) -> Result<bool> {
        let (catalog, now) = (self.catalog().await?, self.now());
        let is_told = catalog
            .views
            .values()
            .filter(|view| is_wanted(&view.path().1))
            .any(|view| {
                let mut all = catalog
                    .matchers(view.name())
                    .into_iter()
                    .flat_map(|matcher| matcher.subscriptions());
                all.any(|subscription| {
                    subscription.is_about(view, now)
                        && catalog.any_can_read(subscription.record.owner, view)
                })
            });
        // A topic that nobody has published to yet has no view.
        let mut waiting = catalog
            .consumer_subscriptions()
            .filter(|own| own.is_active(now))
            .filter_map(|own| own.spec().terms.as_ref());
        Ok(is_told
            || is_open_ended
                && waiting.any(|terms| {
                    terms
                        .view_path
                        .as_ref()
                        .is_none_or(|topic| is_wanted(&topic.document()))
                }))
    }

    /// Its topic need not exist yet. The channel's address must have been checked.
    pub async fn create_consumer_subscription(
        &self,
        caller: &Caller,
        wanted: ConsumerSubscription,
    ) -> Result<SubscriptionId> {
        let ConsumerSubscription {
            name,
            terms,
            xpath,
            namespaces,
            channel,
            consumer,
        } = wanted;
        let view = terms
            .view_path
            .as_ref()
            .map_or("*".into(), ViewPath::view_name);
        // `watch` has a record that goes on matching sent again when its text changes.
        let spec = json!({"kind": "wsn", "name": name, "view": view, "xpath": xpath, "namespaces": namespaces, "strict": true,
            "notify": ["matched", "changed"], "watch": ".", "remind_after": null, "interval": "0s", "soap": terms});
        let (spec, user): (SubscriptionSpec, _) = (from_json(spec)?, caller.clone());
        check_options(&spec, &self.settings.limits)?;
        let secret = super::channels::new_secret(xsieve_notifiers::Role::Callback);
        self.change(move |edit| {
            edit.views
                .contains_key(&view)
                .then(|| edit.readable_view(&user.0, &view))
                .transpose()?;
            let (id, own, created_at) = (
                SubscriptionId(edit.new_id()),
                ChannelId(edit.new_id()),
                edit.now,
            );
            let (consumer, secret) = (Some(consumer.clone()), secret.clone());
            let channel = Channel {
                id: own,
                user: user.id(),
                spec: channel.clone(),
                verified: true,
                consumer,
                secret,
                created_at,
                ..Channel::default()
            };
            edit.put(Entity::Channel(channel))?;
            let (owner, spec) = (
                Owner::User(user.id()),
                SubscriptionSpec {
                    channels: vec![own],
                    ..spec.clone()
                },
            );
            edit.put(Entity::Subscription(Box::new(SubscriptionRecord {
                id,
                owner,
                spec,
                since: edit.version,
                created_at,
            })))
            .map(|()| id)
        })
        .await
    }

    /// Pauses, resumes or renews one that has not ended.
    pub async fn change_consumer_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        change: impl Fn(&mut ConsumerTerms) + Send + Sync + 'static,
    ) -> Result {
        let caller = caller.clone();
        self.change(move |edit| {
            let before = own_consumer_subscription(edit, &caller, id, edit.now)?;
            let mut record = before.record.clone();
            record.spec.terms.iter_mut().for_each(|terms| change(terms));
            record.since = if before.is_active(edit.now) {
                record.since
            } else {
                edit.version
            };
            edit.put(Entity::Subscription(Box::new(record)))
        })
        .await
    }

    pub async fn delete_consumer_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
    ) -> Result {
        own_consumer_subscription(&*self.catalog().await?, caller, id, self.now())?;
        self.delete_subscription(caller, id).await
    }

    /// Deletes those that have ended, once what they had matched has gone out.
    pub(crate) async fn delete_ended_subscriptions(&self) -> Result {
        let (catalog, now, mut over) = (self.cached_catalog(), self.now(), Vec::new());
        for own in catalog.consumer_subscriptions() {
            let Some(end) = own
                .spec()
                .terms
                .as_ref()
                .and_then(|terms| terms.ends_at)
                .filter(|end| *end <= now)
            else {
                break;
            };
            let channel = own.spec().channels.first().copied().unwrap_or_default();
            let busy = "SELECT 1 FROM lanes WHERE channel = ? AND due_at IS NOT NULL \
                UNION ALL SELECT 1 FROM outlets WHERE channel = ? AND due_at IS NOT NULL";
            if end + DRAINING <= now
                || self
                    .store
                    .row(sql!(busy, channel, channel))
                    .await?
                    .is_none()
            {
                over.push(own.id());
            }
        }
        if over.is_empty() {
            return Ok(());
        }
        self.change(move |edit| over.iter().try_for_each(|&id| edit.remove_subscription(id)))
            .await
    }
}
