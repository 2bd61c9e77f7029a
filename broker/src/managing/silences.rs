//! Silences.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Entity, Owner, Silence};
use xsieve_engine::{
    Error, Patch, Result, SilenceId, Span, SubscriptionId, Time, check_line, patched, require,
};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};

const LONGEST_KEY: usize = 4096;

/// All that is given must fit; with nothing given, all the owner's alerts are silenced.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SilenceSpec {
    pub subscription: Option<SubscriptionId>,
    /// A name or a glob, as are `scope` and `key`.
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    /// Silence this team's subscriptions instead of one's own.
    pub team: Option<String>,
    /// Now, by default.
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    /// Instead of `ends_at`.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub lasting: Option<Span>,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SilenceInfo {
    pub id: SilenceId,
    #[serde(flatten)]
    pub spec: SilenceSpec,
    pub subscription_name: Option<String>,
    pub created_by: String,
    pub active: bool,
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
        let caller = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let mut created = Vec::new();
            for spec in &specs {
                let id = SilenceId(edit.new_id());
                let silence = from_spec(edit, &caller, id, spec.clone())?;
                created.push(put(edit, silence)?);
            }
            Ok(created)
        };
        self.editor.change(create).await
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: SilenceId,
        patch: Patch,
    ) -> Result<SilenceInfo> {
        let caller = caller.clone();
        let change = move |edit: &mut Edit<'_>| {
            let before = describe(edit, own_silence(edit, &caller, id)?, edit.now);
            let spec = patched(&before.spec, &patch)?;
            let mut silence = from_spec(edit, &caller, id, spec)?;
            silence.created_by = before.created_by;
            put(edit, silence)
        };
        self.editor.change(change).await
    }

    pub async fn get(&self, caller: &Caller, id: SilenceId) -> Result<SilenceInfo> {
        let catalog = self.catalog.current().await?;
        let silence = own_silence(&catalog, caller, id)?;
        Ok(describe(&catalog, silence, self.node.now()))
    }

    /// Lists those that have not ended.
    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<SilenceInfo>> {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let found = catalog.silences.values().filter(|silence| {
            let key = silence.key.as_deref().unwrap_or_default();
            silence.ends_at > now && can_see(&catalog, caller, silence) && paging.finds(key)
        });
        let page = paging.of(found, |silence| silence.id)?;
        Ok(page.map(|silence| describe(&catalog, silence, now)))
    }

    pub async fn delete(&self, caller: &Caller, id: SilenceId) -> Result {
        let caller = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            own_silence(edit, &caller, id)?;
            edit.remove(id.0)
        };
        self.editor.change(delete).await
    }
}

fn describe(catalog: &Catalog, silence: &Silence, now: Time) -> SilenceInfo {
    let team = match silence.owner {
        Owner::Team(_) => Some(catalog.name_of(silence.owner).into()),
        Owner::User(_) => None,
    };
    let spec = SilenceSpec {
        subscription: silence.subscription,
        view: silence.view.clone(),
        scope: silence.scope.clone(),
        key: silence.key.clone(),
        team,
        starts_at: Some(silence.starts_at),
        ends_at: Some(silence.ends_at),
        lasting: None,
        comment: silence.comment.clone(),
    };
    let subscription = silence
        .subscription
        .and_then(|id| catalog.subscriptions.get(&id));
    SilenceInfo {
        id: silence.id,
        spec,
        subscription_name: subscription.map(|subscription| subscription.name().to_owned()),
        created_by: silence.created_by.clone(),
        active: (silence.starts_at..silence.ends_at).contains(&now),
    }
}

/// An older store may still hold silences of deleted subscriptions, which silence nothing.
fn can_see(catalog: &Catalog, caller: &Caller, silence: &Silence) -> bool {
    let has_its_subscription = silence
        .subscription
        .is_none_or(|id| catalog.subscriptions.contains_key(&id));
    has_its_subscription && catalog.acts_for(caller.id(), silence.owner)
}

fn own_silence<'c>(catalog: &'c Catalog, caller: &Caller, id: SilenceId) -> Result<&'c Silence> {
    match catalog.silences.get(&id) {
        Some(silence) if can_see(catalog, caller, silence) => Ok(silence),
        _ => Err(id.not_found()),
    }
}

fn from_spec(
    edit: &Edit<'_>,
    caller: &Caller,
    id: SilenceId,
    spec: SilenceSpec,
) -> Result<Silence> {
    check_line("view", spec.view.as_deref(), 1000)?;
    check_line("scope", spec.scope.as_deref(), 1000)?;
    check_line("comment", spec.comment.as_deref(), 1000)?;
    if let Some(key) = &spec.key {
        require(key.len() <= LONGEST_KEY, "key is too long")?;
    }
    let owner = match spec.subscription {
        Some(id) => edit
            .known_subscription(caller.id(), id)?
            .owner_of_alerts_for(caller.id()),
        None => edit.acting_as(caller.id(), spec.team.as_deref())?,
    };

    let starts_at = spec.starts_at.unwrap_or(edit.now);
    let ends_at = match (spec.lasting, spec.ends_at) {
        (Some(lasting), _) => starts_at + lasting,
        (None, Some(ends_at)) => ends_at,
        (None, None) => {
            return Err(Error::invalid(
                "a silence needs an end: give `for` or `ends_at`",
            ));
        }
    };
    require(
        ends_at > starts_at.max(edit.now),
        "a silence must end after it starts, and in the future",
    )?;

    Ok(Silence {
        id,
        owner,
        subscription: spec.subscription,
        view: spec.view,
        scope: spec.scope,
        key: spec.key,
        starts_at,
        ends_at,
        comment: spec.comment,
        created_by: caller.name().into(),
    })
}

fn put(edit: &mut Edit<'_>, silence: Silence) -> Result<SilenceInfo> {
    let info = describe(edit, &silence, edit.now);
    edit.put(Entity::Silence(silence))?;
    Ok(info)
}
