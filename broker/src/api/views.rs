//! Views and their scopes.

mod loss;

use std::sync::Arc;

pub use loss::Loss;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Caller, Page, Paging, Patch, check_line, check_name, patched};
use crate::catalog::{Catalog, EDITION, Entity, Owner, View, ViewRecord};
use crate::change::Edit;
use crate::require;
use crate::rules::ScopeFacts;
use crate::scopes::Action;
use crate::store::{Batch, Row, sql};
use crate::warnings::{Trouble, forget_troubles};
use crate::{Broker, Error, ErrorKind, Result, Role, Span, Time, ViewSpec, from_json, health};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ViewInfo {
    pub name: String,
    /// Null for a view of the administrators.
    pub owner: Option<String>,
    /// Defined by the configuration, and changed only there.
    pub configured: bool,
    #[serde(flatten)]
    pub spec: ViewSpec,
    pub can_change: bool,
    pub can_publish: bool,
    pub scopes: u64,
    pub stale_scopes: u64,
    /// Since then a source of it has been failing, or publications to a scope have been refused.
    pub failing_since: Option<Time>,
    /// Why. Only its owner and administrators see this.
    pub failure: Option<String>,
    /// In each scope's last publication, together.
    pub records: u64,
    pub published_at: Option<Time>,
    /// Averaged over each scope's life.
    pub publications_per_hour: f64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ScopeInfo {
    pub name: String,
    pub stale: bool,
    /// As in a view.
    pub failing_since: Option<Time>,
    pub failure: Option<String>,
    pub records: u64,
    pub publications: u64,
    pub published_at: Time,
}

impl Edit<'_> {
    /// Mends the views that an earlier release stored, once. That has each of their scopes
    /// reviewed, and so upgraded.
    fn upgrade_views(&mut self) -> Result {
        for view in self
            .views
            .clone()
            .values()
            .filter(|view| view.record.edition < EDITION)
        {
            let spec = view.spec().clone().mended();
            let record = ViewRecord {
                spec,
                since: self.version,
                edition: EDITION,
                ..view.record.clone()
            };
            self.put(Entity::View(record))?;
        }
        Ok(())
    }

    /// By nobody means by the configuration. What the recipe says must have been filled in.
    pub(super) fn put_view(
        &mut self,
        broker: &Broker,
        name: &str,
        spec: ViewSpec,
        by: Option<&Caller>,
    ) -> Result<Arc<View>> {
        let (owner, configured) = (by.map(Caller::id), by.is_none());
        check_name("a view's name", name)?;
        check_line("description", spec.description.as_deref(), 500)?;
        check_line("topic_namespace", spec.path_namespace.as_deref(), 2000)?;
        let (id, owner, created_at) = match self.views.get(name) {
            Some(view) if (view.spec(), view.record.configured) == (&spec, configured) => {
                return Ok(view.clone());
            }
            Some(view) => (
                view.record.id,
                view.record.owner.filter(|_| !configured),
                view.record.created_at,
            ),
            None => (self.new_id(), owner, self.now),
        };
        let readers = spec.readers.as_ref().map_or("all users".into(), |names| {
            format!("[{}]", names.join(", "))
        });
        self.audit(
            by,
            "view.put",
            name,
            &format!("readers: {readers}; writers: [{}]", spec.writers.join(", ")),
        );
        let record = ViewRecord {
            id,
            name: name.into(),
            owner,
            configured,
            spec,
            since: self.version,
            created_at,
            edition: EDITION,
        };
        let view = View::new(record.clone(), &broker.settings.limits.options())?;
        self.put(Entity::View(record)).map(|()| Arc::new(view))
    }
}

/// Since when, and for those who could mend it, why.
fn failing(
    catalog: &Catalog,
    caller: &Caller,
    view: &View,
    trouble: Option<&Trouble>,
) -> (Option<Time>, Option<String>) {
    let Some(trouble) = trouble else {
        return (None, None);
    };
    let cause = match (trouble.source.as_str(), trouble.scope.as_str()) {
        ("", "") => format!("a publication was refused: {}", trouble.cause),
        ("", scope) => format!(
            "a publication to the scope {scope:?} was refused: {}",
            trouble.cause
        ),
        (source, _) => format!("the source {source} fails: {}", trouble.cause),
    };
    (
        Some(trouble.since),
        catalog.can_change(&caller.0, view).then_some(cause),
    )
}

fn changeable<'c>(catalog: &'c Catalog, caller: &Caller, name: &str) -> Result<&'c Arc<View>> {
    let view = catalog.known_view(&caller.0, name)?;
    if !catalog.can_change(&caller.0, view) {
        return Err(Error::forbidden(format!(
            "only its owner or an administrator can change the view {name:?}"
        )));
    }
    Ok(view)
}

fn editable<'c>(catalog: &'c Catalog, caller: &Caller, name: &str) -> Result<&'c Arc<View>> {
    let defined_elsewhere = || {
        Error::conflict(format!(
            "the view {name:?} is built in or comes from the configuration file"
        ))
    };
    Some(changeable(catalog, caller, name)?)
        .filter(|view| !view.record.configured)
        .ok_or_else(defined_elsewhere)
}

impl Broker {
    /// A view that the configuration no longer names keeps its data, and passes to the
    /// administrators.
    pub(crate) async fn configure_views(&self, mut views: Vec<(String, ViewSpec)>) -> Result {
        require(
            views.iter().all(|view| view.0 != health::VIEW),
            "the name of the view xsieve is taken by the broker's own",
        )?;
        views.push((health::VIEW.into(), health::view_spec()));
        let broker = self.clone();
        self.change(move |edit| {
            edit.upgrade_views()?;
            for view in edit.views.clone().values().filter(|view| {
                view.record.configured && views.iter().all(|named| named.0 != view.name())
            }) {
                edit.put(Entity::View(ViewRecord {
                    configured: false,
                    ..view.record.clone()
                }))?;
            }
            views.iter().try_for_each(|(name, spec)| {
                let made = spec
                    .clone()
                    .with_recipe()
                    .and_then(|spec| edit.put_view(&broker, name, spec, None));
                made.map(drop)
                    .map_err(|error| Error::invalid(format!("the view {name:?}: {error}")))
            })
        })
        .await
    }

    pub async fn put_view(&self, caller: &Caller, name: &str, spec: ViewSpec) -> Result<ViewInfo> {
        caller.require(Role::Publisher)?;
        self.edit_view(caller, name, move |_| spec.clone().with_recipe())
            .await
    }

    /// The same from a request's fields. A view that is replaced keeps its readers unless they are
    /// among them, so that access never widens by an omission.
    pub async fn put_view_fields(
        &self,
        caller: &Caller,
        name: &str,
        fields: Patch,
    ) -> Result<ViewInfo> {
        let names_readers = fields.contains_key("readers");
        let asked: ViewSpec = from_json(fields.into())?;
        caller.require(Role::Publisher)?;
        self.edit_view(caller, name, move |before| {
            let mut spec = asked.clone();
            if !names_readers {
                spec.readers = before.and_then(|before| before.readers.clone());
            }
            spec.with_recipe()
        })
        .await
    }

    pub async fn change_view(&self, caller: &Caller, name: &str, patch: Patch) -> Result<ViewInfo> {
        let missing = name.to_owned();
        self.edit_view(caller, name, move |spec| {
            let before = spec.ok_or_else(|| crate::catalog::no_view(&missing))?;
            patched(before, &patch)?.with_recipe_after(before)
        })
        .await
    }

    async fn edit_view(
        &self,
        caller: &Caller,
        name: &str,
        edited: impl Fn(Option<&ViewSpec>) -> Result<ViewSpec> + Send + Sync + 'static,
    ) -> Result<ViewInfo> {
        let (broker, user, name) = (self.clone(), caller.clone(), name.to_owned());
        let view = self.change(move |edit| {
            let spec = edited(
                edit.views
                    .contains_key(&name)
                    .then(|| editable(edit, &user, &name))
                    .transpose()?
                    .map(|view| view.spec()),
            )?;
            edit.put_view(&broker, &name, spec, Some(&user))
        });
        let view = view.await?;
        self.describe_view(&*self.catalog().await?, caller, &view)
            .await
    }

    async fn describe_view(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        view: &View,
    ) -> Result<ViewInfo> {
        let read = sql!("SELECT data FROM scopes WHERE view = ?", view.name());
        let scopes: Vec<ScopeFacts> = if catalog.can_read(&caller.0, view) {
            self.store.all(read, |row| row.json(0)).await?
        } else {
            Vec::new()
        };
        let hours = |facts: &ScopeFacts| {
            (self.now() - facts.first_published_at)
                .max(Span::minutes(1))
                .0 as f64
                / 3_600_000.0
        };
        let troubles = if catalog.can_read(&caller.0, view) {
            self.troubles_of(&[view.name()]).await?
        } else {
            Vec::new()
        };
        let (failing_since, failure) = failing(catalog, caller, view, troubles.first());
        Ok(ViewInfo {
            failing_since,
            failure,
            name: view.name().into(),
            owner: view
                .record
                .owner
                .map(|owner| catalog.name_of(Owner::User(owner)).into()),
            configured: view.record.configured,
            spec: view.spec().clone(),
            can_change: catalog.can_change(&caller.0, view) && !view.record.configured,
            can_publish: catalog.can_write(&caller.0, view) && view.name() != health::VIEW,
            scopes: scopes.len() as u64,
            stale_scopes: scopes.iter().filter(|facts| facts.stale).count() as u64,
            records: scopes.iter().map(|facts| facts.records).sum(),
            published_at: scopes.iter().map(|facts| facts.published_at).max(),
            publications_per_hour: scopes.iter().fold(0.0, |sum, facts| {
                sum + (facts.publications.max(1) - 1) as f64 / hours(facts)
            }),
        })
    }

    pub async fn view(&self, caller: &Caller, name: &str) -> Result<ViewInfo> {
        let catalog = self.catalog().await?;
        self.describe_view(&catalog, caller, catalog.known_view(&caller.0, name)?)
            .await
    }

    pub async fn views(&self, caller: &Caller, paging: &Paging) -> Result<Page<ViewInfo>> {
        let catalog = self.catalog().await?;
        let known = catalog
            .views
            .keys()
            .filter(|name| paging.finds(name))
            .filter_map(|name| catalog.known_view(&caller.0, name).ok());
        let Page { items: views, next } = paging.of(known, |view| view.name().to_owned())?;
        let mut items = Vec::new();
        for view in views {
            items.push(self.describe_view(&catalog, caller, view).await?);
        }
        Ok(Page { items, next })
    }

    /// Its data goes, and its alerts are cancelled. Subscriptions stay, for a view of that name to
    /// come.
    pub async fn delete_view(&self, caller: &Caller, name: &str) -> Result {
        let (caller, name) = (caller.clone(), name.to_owned());
        self.change(move |edit| {
            edit.remove(editable(edit, &caller, &name)?.record.id)?;
            edit.audit(Some(&caller), "view.delete", &name, "");
            for table in ["scopes", "backlog", "records", "history", "heartbeats"] {
                edit.batch.push(sql!(format!("DELETE FROM {table} WHERE view = ?"), &name));
            }
            edit.batch.push(forget_troubles(&name, None));
            let cancel = "UPDATE alerts SET live = 0, ended_at = coalesce(ended_at, ?), \
                state = CASE WHEN state = 'open' THEN 'cancelled' ELSE state END WHERE view = ? AND live = 1";
            edit.batch.push(sql!(cancel, edit.now, &name));
            Ok(())
        })
        .await
    }

    pub async fn scopes(
        &self,
        caller: &Caller,
        view: &str,
        paging: &Paging,
    ) -> Result<Page<ScopeInfo>> {
        let catalog = self.catalog().await?;
        let readable = catalog.readable_view(&caller.0, view)?;
        let troubles = self.troubles_of(&[view]).await?;
        // The empty name is a name too, so a cursor starts with a mark.
        let after = paging.cursor::<String>()?.map(|cursor| {
            sql!(
                "AND name > ?",
                cursor.get(1..).unwrap_or_default().replace('\0', "")
            )
        });
        let list = sql!("SELECT name, data FROM scopes WHERE view = ?", view)
            .then_if(after)
            .then_if(paging.like("name"));
        let read = |row: &Row| {
            let ScopeFacts {
                stale,
                records,
                publications,
                published_at,
                ..
            } = row.json(1)?;
            let name = row.text(0)?;
            let trouble = troubles.iter().find(|trouble| trouble.scope == name);
            let (failing_since, failure) = failing(&catalog, caller, readable, trouble);
            Ok(ScopeInfo {
                name,
                stale,
                failing_since,
                failure,
                records,
                publications,
                published_at,
            })
        };
        let scopes = self
            .store
            .all(
                list.then(sql!("ORDER BY name LIMIT ?", paging.limit() + 1)),
                read,
            )
            .await?;
        Ok(paging.take(scopes, |scope| format!("_{}", scope.name)))
    }

    pub async fn delete_scope(&self, caller: &Caller, view: &str, scope: &str) -> Result {
        check_line("scope", Some(scope), super::publications::LONGEST_SCOPE)?;
        let view = changeable(&*self.catalog().await?, caller, view)?.clone();
        let entry = self.audit(Some(caller), "scope.delete", view.name(), scope);
        // A scope to which every publication was refused has nothing but its trouble.
        let had_trouble = self
            .store
            .try_write(Batch::guarded(forget_troubles(view.name(), Some(scope))))
            .await?;
        match self.take_turn(&view, scope, Action::Delete(entry)).await {
            Err(error) if error.is(ErrorKind::NotFound) && had_trouble => Ok(()),
            other => other.map(drop),
        }
    }
}
