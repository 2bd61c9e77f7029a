//! Reading the catalog from the store, and changing it there.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use crate::catalog::{Catalog, Entity};
use crate::store::codec::{read_json, to_json};
use crate::store::{Batch, row, sql};
use crate::warnings::{review_troubles, tell_of_lost_access};
use crate::{Broker, Error, Result, SilenceId, SubscriptionId, Time, retrying};

/// A change in the making. It reads as the catalog that it will give.
pub(crate) struct Edit<'a> {
    catalog: Catalog,
    rows: BTreeMap<i64, Option<String>>,
    broker: &'a Broker,
    pub now: Time,
    /// Written in the same transaction.
    pub batch: Batch,
}

impl std::ops::Deref for Edit<'_> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl Edit<'_> {
    pub fn new_id(&self) -> i64 {
        self.broker.ids.next(self.now)
    }

    pub fn put(&mut self, entity: Entity) -> Result {
        let id = match &entity {
            Entity::User(user) => user.id.0,
            Entity::Team(team) => team.id.0,
            Entity::View(view) => view.id,
            Entity::Channel(channel) => channel.id.0,
            Entity::Subscription(subscription) => subscription.id.0,
            Entity::Silence(silence) => silence.id.0,
        };
        self.check_quota(&entity, &self.broker.settings.limits)?;
        let json = to_json(&entity);
        // What cannot be read back, as when it nests too deeply, would keep every node from
        // starting.
        read_json::<Entity>(&json)
            .map_err(|_| Error::invalid("it is nested too deeply to be stored"))?;
        self.rows.insert(id, Some(json));
        self.catalog.set(id, Some(entity))
    }

    pub fn remove(&mut self, id: i64) -> Result {
        if self
            .subscriptions
            .get(&SubscriptionId(id))
            .is_some_and(|own| own.pattern().is_some())
        {
            crate::patterns::forget(SubscriptionId(id), &mut self.batch);
        }
        self.rows.insert(id, None);
        self.catalog.set(id, None)
    }

    /// The new catalog, what stores it, and the views whose scopes must be looked at again.
    fn finish(self, before: &Catalog) -> (Catalog, Batch, Vec<String>) {
        let Self {
            catalog,
            rows,
            now,
            batch: mut extra,
            ..
        } = self;
        if rows
            .keys()
            .any(|&id| before.silences.contains_key(&SilenceId(id)))
        {
            extra.push(crate::reports::review_holds());
        }
        tell_of_lost_access(
            before,
            &catalog,
            &rows.keys().copied().collect(),
            now,
            &mut extra,
        );
        let version = catalog.version;
        let mut batch = Batch::guarded(sql!(
            "UPDATE counters SET value = ? WHERE name = 'catalog' AND value = ?",
            version,
            version - 1
        ));
        batch.insert(
            "INSERT INTO catalog (id, version, changed_at, data)",
            rows.into_iter().map(|(id, data)| row![id, version, now, data]),
            "ON CONFLICT (id) DO UPDATE SET version = excluded.version, changed_at = excluded.changed_at, data = excluded.data",
        );
        let views = catalog.views_just_touched();
        batch.insert(
            "INSERT INTO view_versions (view, version)",
            views.iter().map(|view| row![view, version]),
            "ON CONFLICT (view) DO UPDATE SET version = excluded.version",
        );
        for view in &views {
            batch.push(sql!("UPDATE scopes SET due_at = 0 WHERE view = ?", view));
            batch.push(review_troubles(view));
        }
        batch.append(extra);
        (catalog, batch, views)
    }
}

impl Broker {
    /// The catalog as it stands in the store.
    pub(crate) async fn catalog(&self) -> Result<Arc<Catalog>> {
        if self.store.is_shared() {
            self.refresh_catalog().await
        } else {
            Ok(self.cached_catalog())
        }
    }

    pub(crate) fn cached_catalog(&self) -> Arc<Catalog> {
        self.catalog
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn cache_catalog(&self, catalog: Catalog) {
        let mut cached = self.catalog.write().unwrap_or_else(PoisonError::into_inner);
        if catalog.version > cached.version {
            *cached = Arc::new(catalog);
        }
    }

    pub(crate) async fn refresh_catalog(&self) -> Result<Arc<Catalog>> {
        let cached = self.cached_catalog();
        let changes = sql!(
            "SELECT id, version, data FROM catalog WHERE version > ? ORDER BY version, id",
            cached.version
        );
        let rows = self.store.rows(changes).await?;
        if rows.is_empty() {
            return Ok(cached);
        }
        let apply = move || {
            let mut catalog = Catalog::clone(&cached);
            for row in rows {
                catalog.version = row.number(1)?;
                catalog.set(
                    row.number(0)?,
                    row.get::<Option<String>>(2)?.map(read_json).transpose()?,
                )?;
            }
            Result::<_>::Ok(catalog)
        };
        self.cache_catalog(crate::off_thread(apply).await??);
        Ok(self.cached_catalog())
    }

    /// Makes a change, all or nothing, and applies it to the current alerts. `edit` may be called
    /// more than once.
    pub(crate) async fn change<T: Send + 'static>(
        &self,
        edit: impl Fn(&mut Edit<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (broker, edit) = (self.clone(), Arc::new(edit));
        // A task of its own, so that a caller who gives up cannot leave the cache behind the store.
        let committed = crate::to_completion(async move {
            let _alone = broker.editing.write().await;
            retrying(|| broker.try_change(edit.clone())).await
        });
        let (value, views) = committed.await??;
        self.review_now(&views).await;
        self.wake_reporter.notify_one();
        Ok(value)
    }

    async fn try_change<T: Send + 'static>(
        &self,
        edit: Arc<impl Fn(&mut Edit<'_>) -> Result<T> + Send + Sync + 'static>,
    ) -> Result<(T, Vec<String>)> {
        let (before, broker) = (self.refresh_catalog().await?, self.clone());
        let prepare = move || {
            let mut catalog = Catalog::clone(&before);
            catalog.version += 1;
            let mut draft = Edit {
                catalog,
                rows: BTreeMap::new(),
                broker: &broker,
                now: broker.now(),
                batch: Batch::default(),
            };
            edit(&mut draft).map(|value| {
                (
                    value,
                    (!draft.rows.is_empty()).then(|| draft.finish(&before)),
                )
            })
        };
        let (value, change) = crate::off_thread(prepare).await??;
        let Some((catalog, batch, views)) = change else {
            return Ok((value, Vec::new()));
        };
        self.store.write(batch).await?;
        self.cache_catalog(catalog);
        Ok((value, views))
    }
}
