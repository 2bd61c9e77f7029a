//! Views and their scopes.

use std::sync::Arc;

use serde::Serialize;
use xsieve_engine::catalog::{Catalog, Entity, View, ViewRecord, no_view};
use xsieve_engine::warnings::DataOrigin;
use xsieve_engine::{
    Access, Error, ErrorKind, Mode, Patch, Result, Role, ViewSpec, from_json, patched, require,
};
use xsieve_store::tables::scopes::ScopeSummary;
use xsieve_store::tables::{alerts, records, scopes, troubles};

use super::view_info::{ScopeInfo, ViewInfo, failure_for};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::own_view::{OWN_VIEW, own_view_spec};
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};
use crate::publishing::check_scope_name;
use crate::scopes::Scopes;
use crate::troubles::Troubles;

/// What goes when a view's keys come to mean something else.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// These are the open ones, of all subscribers.
    pub alerts: i64,
    pub acknowledgements: i64,
    /// Only a view in update mode stores any.
    pub records: i64,
}

/// Gives a view's new settings from those that it has, if it exists.
type Revision = Box<dyn Fn(Option<&ViewSpec>) -> Result<ViewSpec> + Send + Sync>;

pub struct Views {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) scopes: Arc<Scopes>,
    pub(crate) troubles: Arc<Troubles>,
}

impl Views {
    pub(crate) async fn configure(&self, mut views: Vec<(String, ViewSpec)>) -> Result {
        require(
            views.iter().all(|(name, _)| name != OWN_VIEW),
            "the name of the view xsieve is taken by the broker's own",
        )?;
        views.push((OWN_VIEW.into(), own_view_spec()));

        let configure = move |edit: &mut Edit<'_>| {
            edit.upgrade_views()?;
            release_unconfigured(edit, &views)?;
            for (name, spec) in &views {
                let put = put_configured(edit, name, spec.clone());
                put.map_err(|error| error.with_context(format!("the view {name:?}")))?;
            }
            Ok(())
        };
        self.editor.change(configure).await
    }

    pub async fn put(&self, caller: &Caller, name: &str, spec: ViewSpec) -> Result<ViewInfo> {
        caller.require(Role::Publisher)?;
        let replace = move |before: Option<&ViewSpec>| {
            Ok(spec.clone().with_recipe()?.with_owners_of_recipe(before))
        };
        self.revise(caller, name, Box::new(replace)).await
    }

    /// Puts a view from a request's fields. One that is replaced keeps its readers unless they are
    /// among the fields, so that access never widens by an omission.
    pub async fn put_fields(&self, caller: &Caller, name: &str, fields: Patch) -> Result<ViewInfo> {
        let names_readers = fields.contains_key("readers");
        let asked: ViewSpec = from_json(fields.into())?;
        caller.require(Role::Publisher)?;
        let replace =
            move |before: Option<&ViewSpec>| spec_for_put(asked.clone(), names_readers, before);
        self.revise(caller, name, Box::new(replace)).await
    }

    pub async fn change(&self, caller: &Caller, name: &str, patch: Patch) -> Result<ViewInfo> {
        let owned_name = name.to_owned();
        let change = move |before: Option<&ViewSpec>| {
            let before = before.ok_or_else(|| no_view(&owned_name))?;
            patched(before, &patch)?.with_recipe_after(before)
        };
        self.revise(caller, name, Box::new(change)).await
    }

    async fn revise(&self, caller: &Caller, name: &str, revision: Revision) -> Result<ViewInfo> {
        let reviser = caller.clone();
        let name = name.to_owned();
        let revise = move |edit: &mut Edit<'_>| {
            let mut before = None;
            if edit.views.contains_key(&name) {
                before = Some(editable(edit, &reviser, &name)?.spec());
            }
            let spec = revision(before)?;
            edit.put_view(&name, spec, Some(&reviser))
        };
        let view = self.editor.change_by(caller, revise).await?;
        let catalog = self.catalog.current().await?;
        self.describe(&catalog, caller, &view).await
    }

    /// Gives what a change would cost, if anything, so that it can be confirmed first.
    pub async fn loss_by_change(
        &self,
        caller: &Caller,
        name: &str,
        patch: &Patch,
    ) -> Result<Option<Loss>> {
        let catalog = self.catalog.current().await?;
        let before = editable(&catalog, caller, name)?;
        let spec = patched(before.spec(), patch)?.with_recipe_after(before.spec())?;
        let record = ViewRecord {
            spec,
            ..before.record.clone()
        };
        let after = View::new(record, &self.node.settings.limits.options())?;
        if after.rule == before.rule || after.had_rule(before.rule) {
            return Ok(None);
        }

        let store = self.node.store_up_to_date().await?;
        let open = alerts::count_open_in_view(store, name).await?;
        let records = records::count_in_view(store, name).await?;
        if open.all == 0 && records == 0 {
            return Ok(None);
        }
        Ok(Some(Loss {
            alerts: open.all,
            acknowledgements: open.acknowledged,
            records,
        }))
    }

    pub async fn get(&self, caller: &Caller, name: &str) -> Result<ViewInfo> {
        let catalog = self.catalog.current().await?;
        let view = catalog.known_view(&caller.user, name)?;
        self.describe(&catalog, caller, view).await
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<ViewInfo>> {
        let catalog = self.catalog.current().await?;
        let found = catalog
            .known_views(&caller.user)
            .filter(|view| paging.finds(view.name()));
        let page = paging.of(found, |view| view.name().to_owned())?;
        let mut items = Vec::new();
        for view in page.items {
            items.push(self.describe(&catalog, caller, view).await?);
        }
        Ok(Page {
            items,
            next: page.next,
        })
    }

    async fn describe(&self, catalog: &Catalog, caller: &Caller, view: &View) -> Result<ViewInfo> {
        let mut info = ViewInfo::of(catalog, caller, view);
        if info.access == Access::Nothing {
            return Ok(info);
        }
        let scopes = scopes::of_view(&self.node.store, view.name()).await?;
        for scope in self.with_current_counts(view, scopes).await? {
            info.count_scope(&scope.facts, self.node.now());
        }
        if let Some(oldest) = self.troubles.ongoing_in(&[view.name()]).await?.first() {
            info.failing_since = Some(oldest.since);
            info.failure = failure_for(catalog, caller, view, oldest);
        }
        Ok(info)
    }

    /// A scope's facts count its last publication, which in update mode is only part of its data.
    async fn with_current_counts(
        &self,
        view: &View,
        mut scopes: Vec<ScopeSummary>,
    ) -> Result<Vec<ScopeSummary>> {
        if view.spec().mode == Mode::Update {
            let store = self.node.store_up_to_date().await?;
            let counts = records::count_by_scope(store, view.name()).await?;
            for scope in &mut scopes {
                scope.facts.records = counts.get(&scope.name).copied().unwrap_or(0);
            }
        }
        Ok(scopes)
    }

    /// Subscriptions stay, for a view of that name to come.
    pub async fn delete(&self, caller: &Caller, name: &str) -> Result {
        let actor = caller.clone();
        let name = name.to_owned();
        let delete = move |edit: &mut Edit<'_>| delete_view(edit, &actor, &name);
        self.editor.change_by(caller, delete).await
    }

    pub async fn list_scopes(
        &self,
        caller: &Caller,
        name: &str,
        paging: &Paging,
    ) -> Result<Page<ScopeInfo>> {
        let catalog = self.catalog.current().await?;
        let view = catalog.visible_view(&caller.user, name)?;
        let troubles = self.troubles.ongoing_in(&[name]).await?;
        // The empty name is a name too, so a cursor starts with a mark.
        let cursor: Option<String> = paging.cursor()?;
        let after = cursor
            .as_deref()
            .map(|cursor| cursor.get(1..).unwrap_or_default());

        let mut found = Vec::new();
        let scopes = scopes::list(&self.node.store, name, after, paging.listing()).await?;
        for scope in self.with_current_counts(view, scopes).await? {
            let mut info = ScopeInfo::of(scope, catalog.can_read(&caller.user, view));
            if let Some(trouble) = troubles.iter().find(|trouble| trouble.scope == info.name) {
                info.failing_since = Some(trouble.since);
                info.failure = failure_for(&catalog, caller, view, trouble);
            }
            found.push(info);
        }
        Ok(paging.take(found, |scope| format!("_{}", scope.name)))
    }

    pub async fn delete_scope(&self, caller: &Caller, name: &str, scope: &str) -> Result {
        check_scope_name(scope)?;
        let catalog = self.catalog.current().await?;
        let view = changeable(&catalog, caller, name)?;

        let forget_trouble = troubles::delete(DataOrigin::publications(name, scope));
        let had_trouble = self.node.store.try_guard(forget_trouble).await?;
        match self.scopes.delete(Some(caller), view, scope).await {
            Ok(()) => Ok(()),
            // A scope to which every publication was refused has nothing but its trouble.
            Err(error) if error.is(ErrorKind::NotFound) && had_trouble => Ok(()),
            Err(error) => Err(error),
        }
    }
}

pub(crate) fn spec_for_put(
    mut asked: ViewSpec,
    names_readers: bool,
    before: Option<&ViewSpec>,
) -> Result<ViewSpec> {
    if !names_readers {
        asked.readers = before.and_then(|before| before.readers.clone());
    }
    Ok(asked.with_recipe()?.with_owners_of_recipe(before))
}

pub(crate) fn delete_view(edit: &mut Edit<'_>, caller: &Caller, name: &str) -> Result {
    let view = editable(edit, caller, name)?.clone();
    edit.check_tells_no_owners(name)?;
    edit.audit(Some(caller), "view.delete", name, "");
    edit.remove_view(&view)
}

fn put_configured(edit: &mut Edit<'_>, name: &str, spec: ViewSpec) -> Result {
    let before = edit.views.get(name).map(|view| view.spec());
    let spec = spec.with_recipe()?.with_owners_of_recipe(before);
    edit.put_view(name, spec, None)?;
    Ok(())
}

/// A view that the configuration no longer names keeps its data, and passes to the administrators.
fn release_unconfigured(edit: &mut Edit<'_>, configured: &[(String, ViewSpec)]) -> Result {
    for view in edit.views.clone().values() {
        let is_named = configured.iter().any(|(name, _)| name == view.name());
        if view.record.configured && !is_named {
            let record = ViewRecord {
                configured: false,
                ..view.record.clone()
            };
            edit.put(Entity::View(Box::new(record)))?;
        }
    }
    Ok(())
}

fn changeable<'c>(catalog: &'c Catalog, caller: &Caller, name: &str) -> Result<&'c Arc<View>> {
    let view = catalog.known_view(&caller.user, name)?;
    if !catalog.can_change(&caller.user, view) {
        return Err(Error::forbidden(format!(
            "only its owner or an administrator can change the view {name:?}"
        )));
    }
    Ok(view)
}

/// A configured view's scopes can be deleted, but its settings cannot be edited.
pub(crate) fn editable<'c>(
    catalog: &'c Catalog,
    caller: &Caller,
    name: &str,
) -> Result<&'c Arc<View>> {
    let view = changeable(catalog, caller, name)?;
    if view.record.configured {
        return Err(Error::conflict(format!(
            "the view {name:?} is built in or comes from the configuration file"
        )));
    }
    Ok(view)
}
