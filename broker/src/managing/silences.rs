//! Silences.

use std::collections::BTreeMap;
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
    /// The silences that one act has set share this. One that is changed leaves its group.
    pub group: Option<SilenceId>,
}

/// The silences that one act has set. Most are alone.
#[derive(Clone, Debug, Serialize)]
pub struct SilenceGroup {
    #[serde(flatten)]
    pub first: SilenceInfo,
    pub others: Vec<SilenceInfo>,
}

pub struct Silences {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
}

impl Silences {
    /// It makes all of them or none. Several form a group.
    pub async fn create_all(
        &self,
        caller: &Caller,
        specs: Vec<SilenceSpec>,
    ) -> Result<Vec<SilenceInfo>> {
        let actor = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let mut created = Vec::new();
            let mut group = None;
            for spec in &specs {
                let id = SilenceId(edit.new_id());
                let mut silence = spec.clone().into_silence(edit, &actor, id, edit.now)?;
                if specs.len() > 1 {
                    silence.group = Some(*group.get_or_insert(id));
                }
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
        let found = unended(&catalog, caller, now).filter(|silence| is_found(paging, silence));
        let page = paging.of(found, |silence| silence.id)?;
        Ok(page.map(|silence| describe(&catalog, caller, silence, now)))
    }

    /// Lists the same, with each group as one item. A search finds a group whole.
    pub async fn list_groups(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<SilenceGroup>> {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let mut by_group: BTreeMap<Option<SilenceId>, Vec<&Silence>> = BTreeMap::new();
        for silence in unended(&catalog, caller, now) {
            by_group.entry(silence.group).or_default().push(silence);
        }
        let lone = by_group.remove(&None).unwrap_or_default();
        let mut groups: Vec<&[&Silence]> = lone.chunks(1).collect();
        groups.extend(by_group.values().map(Vec::as_slice));
        groups.retain(|group| group.iter().any(|silence| is_found(paging, silence)));
        groups.sort_by_key(|group| group[0].id);

        let describe = |silence: &&Silence| describe(&catalog, caller, silence, now);
        let page = paging.of(groups, |group| group[0].id)?;
        Ok(page.map(|group| SilenceGroup {
            first: describe(&group[0]),
            others: group[1..].iter().map(describe).collect(),
        }))
    }

    pub async fn delete(&self, caller: &Caller, id: SilenceId) -> Result {
        let actor = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            changeable_silence(edit, &actor, id)?;
            edit.remove(id.0)
        };
        self.editor.change_by(caller, delete).await
    }

    /// Ends a silence, and those of its group that the caller may change. Returns how many.
    pub async fn delete_with_group(&self, caller: &Caller, id: SilenceId) -> Result<usize> {
        let actor = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            let Some(group) = changeable_silence(edit, &actor, id)?.group else {
                edit.remove(id.0)?;
                return Ok(1);
            };
            let silences = edit.silences.values();
            let members = silences.filter(|silence| silence.group == Some(group));
            let mut ids: Vec<SilenceId> = members.map(|silence| silence.id).collect();
            ids.retain(|&member| changeable_silence(edit, &actor, member).is_ok());
            for member in &ids {
                edit.remove(member.0)?;
            }
            Ok(ids.len())
        };
        self.editor.change_by(caller, delete).await
    }
}

fn unended<'c>(
    catalog: &'c Catalog,
    caller: &'c Caller,
    now: Time,
) -> impl Iterator<Item = &'c Silence> {
    let all = catalog.silences.values().map(Arc::as_ref);
    all.filter(move |silence| !silence.has_ended(now) && can_see(catalog, caller, silence))
}

fn is_found(paging: &Paging, silence: &Silence) -> bool {
    let hosts = silence.host.clone().map(String::from);
    let texts = [&silence.key, &silence.scope, &silence.name, &hosts];
    texts
        .iter()
        .any(|text| paging.finds(text.as_deref().unwrap_or_default()))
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
        group: silence.group,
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
