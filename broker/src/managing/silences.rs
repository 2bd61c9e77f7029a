//! Silences.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Entity, Silence, SilenceWindow};
use xsieve_engine::{Error, Patch, Result, SilenceId, Time, patched};

use super::{SilenceSpec, doubts_about};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SilenceInfo {
    pub id: SilenceId,
    #[serde(flatten)]
    pub spec: SilenceSpec,
    pub subscription_name: Option<String>,
    pub created_by: String,
    pub active: bool,
    /// The window that is open, or else the next.
    pub window: Option<SilenceWindow>,
    /// You may change or end it.
    pub can_change: bool,
    /// What it does that you may not have meant.
    pub warning: Option<String>,
}

pub struct Silences {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
}

impl Silences {
    /// It makes all of them or none.
    pub async fn create_all(
        &self,
        caller: &Caller,
        specs: Vec<SilenceSpec>,
    ) -> Result<Vec<SilenceInfo>> {
        let actor = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let mut created = Vec::new();
            for spec in &specs {
                let id = SilenceId(edit.new_id());
                let silence = spec.clone().into_silence(edit, &actor, id, edit.now)?;
                created.push(put(edit, &actor, silence)?);
            }
            Ok(created)
        };
        self.editor.change_by(caller, create).await
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: SilenceId,
        patch: Patch,
    ) -> Result<SilenceInfo> {
        let actor = caller.clone();
        let change = move |edit: &mut Edit<'_>| {
            let before = changeable_silence(edit, &actor, id)?;
            let spec = patched(&SilenceSpec::of(edit, before), &patch)?;
            let mut silence = spec.into_silence(edit, &actor, id, edit.now)?;
            silence.created_by.clone_from(&before.created_by);
            put(edit, &actor, silence)
        };
        self.editor.change_by(caller, change).await
    }

    pub async fn get(&self, caller: &Caller, id: SilenceId) -> Result<SilenceInfo> {
        let catalog = self.catalog.current().await?;
        let silence = visible_silence(&catalog, caller, id)?;
        Ok(describe(&catalog, caller, silence, self.node.now()))
    }

    /// Lists those that have not ended.
    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<SilenceInfo>> {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let found = catalog.silences.values().filter(|silence| {
            let hosts = silence.host.clone().map(String::from);
            let texts = [&silence.key, &silence.name, &hosts];
            let is_found = texts
                .iter()
                .any(|text| paging.finds(text.as_deref().unwrap_or_default()));
            !silence.has_ended(now) && can_see(&catalog, caller, silence) && is_found
        });
        let page = paging.of(found, |silence| silence.id)?;
        Ok(page.map(|silence| describe(&catalog, caller, silence, now)))
    }

    pub async fn delete(&self, caller: &Caller, id: SilenceId) -> Result {
        let actor = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            changeable_silence(edit, &actor, id)?;
            edit.remove(id.0)
        };
        self.editor.change_by(caller, delete).await
    }
}

fn describe(catalog: &Catalog, caller: &Caller, silence: &Silence, now: Time) -> SilenceInfo {
    let subscription = silence
        .subscription
        .and_then(|id| catalog.subscriptions.get(&id));
    SilenceInfo {
        id: silence.id,
        spec: SilenceSpec::of(catalog, silence),
        subscription_name: subscription.map(|subscription| subscription.name().to_owned()),
        created_by: silence.created_by.clone(),
        active: silence.in_force_until(now).is_some(),
        window: silence.window_from(now),
        can_change: catalog.can_change_silence(&caller.user, silence),
        warning: doubts_about(catalog, &caller.user, silence),
    }
}

/// An older store may still hold silences of deleted subscriptions, which silence nothing.
fn can_see(catalog: &Catalog, caller: &Caller, silence: &Silence) -> bool {
    let has_its_subscription = silence
        .subscription
        .is_none_or(|id| catalog.subscriptions.contains_key(&id));
    has_its_subscription && catalog.can_see_silence(&caller.user, silence)
}

fn visible_silence<'c>(
    catalog: &'c Catalog,
    caller: &Caller,
    id: SilenceId,
) -> Result<&'c Silence> {
    match catalog.silences.get(&id) {
        Some(silence) if can_see(catalog, caller, silence) => Ok(silence),
        _ => Err(id.not_found()),
    }
}

fn changeable_silence<'c>(
    catalog: &'c Catalog,
    caller: &Caller,
    id: SilenceId,
) -> Result<&'c Silence> {
    let silence = visible_silence(catalog, caller, id)?;
    if !catalog.can_change_silence(&caller.user, silence) {
        return Err(Error::forbidden(
            "this silence is for everyone, so only an administrator or its view's owner can change it",
        ));
    }
    Ok(silence)
}

fn put(edit: &mut Edit<'_>, caller: &Caller, silence: Silence) -> Result<SilenceInfo> {
    let info = describe(edit, caller, &silence, edit.now);
    edit.put(Entity::Silence(silence))?;
    Ok(info)
}
