//! Silences.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging, Patch, check_line, patched};
use crate::catalog::{Catalog, Entity, Owner, Silence};
use crate::change::Edit;
use crate::require;
use crate::{Broker, Error, Result, SilenceId, Span, SubscriptionId, Time};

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

fn describe(catalog: &Catalog, silence: &Silence, now: Time) -> SilenceInfo {
    let Silence {
        id,
        owner,
        subscription,
        view,
        scope,
        key,
        starts_at,
        ends_at,
        comment,
        created_by,
    } = silence.clone();
    let team = matches!(owner, Owner::Team(_)).then(|| catalog.name_of(owner).into());
    let subscription_name = subscription
        .and_then(|id| catalog.subscriptions.get(&id))
        .map(|own| own.spec().name.clone());
    let spec = SilenceSpec {
        subscription,
        view,
        scope,
        key,
        team,
        starts_at: Some(starts_at),
        ends_at: Some(ends_at),
        lasting: None,
        comment,
    };
    SilenceInfo {
        id,
        spec,
        subscription_name,
        created_by,
        active: (starts_at..ends_at).contains(&now),
    }
}

/// An older store may still hold silences of deleted subscriptions, which silence nothing.
fn is_for(catalog: &Catalog, caller: &Caller, silence: &Silence) -> bool {
    let has_its_subscription = silence
        .subscription
        .is_none_or(|id| catalog.subscriptions.contains_key(&id));
    has_its_subscription && catalog.acts_for(caller.id(), silence.owner)
}

fn own<'c>(catalog: &'c Catalog, caller: &Caller, id: SilenceId) -> Result<&'c Silence> {
    catalog
        .silences
        .get(&id)
        .map(|own| &**own)
        .filter(|silence| is_for(catalog, caller, silence))
        .ok_or_else(|| id.not_found())
}

fn make(
    catalog: &Catalog,
    caller: &Caller,
    id: SilenceId,
    spec: SilenceSpec,
    now: Time,
) -> Result<Silence> {
    let SilenceSpec {
        subscription,
        view,
        scope,
        key,
        team,
        starts_at,
        ends_at,
        lasting,
        comment,
    } = spec;
    for (field, text) in [("view", &view), ("scope", &scope), ("comment", &comment)] {
        check_line(field, text.as_deref(), 1000)?;
    }
    require(
        key.as_ref().is_none_or(|key| key.len() <= 4096),
        "key is too long",
    )?;
    let owner = match subscription {
        Some(id) => catalog.own_subscription(caller.id(), id)?.record.owner,
        None => catalog.acting_as(caller.id(), team.as_deref())?,
    };
    let starts_at = starts_at.unwrap_or(now);
    let ends_at = lasting.map(|span| starts_at + span).or(ends_at);
    let ends_at =
        ends_at.ok_or_else(|| Error::invalid("a silence needs an end: give `for` or `ends_at`"))?;
    require(
        ends_at > starts_at.max(now),
        "a silence must end after it starts, and in the future",
    )?;
    Ok(Silence {
        id,
        owner,
        subscription,
        view,
        scope,
        key,
        starts_at,
        ends_at,
        comment,
        created_by: caller.0.name.clone(),
    })
}

impl Edit<'_> {
    fn silences_naming(&self, subscription: SubscriptionId) -> Vec<Silence> {
        let naming = self
            .silences
            .values()
            .filter(|silence| silence.subscription == Some(subscription));
        naming.map(|silence| Silence::clone(silence)).collect()
    }

    pub(super) fn end_silences_of(&mut self, subscription: SubscriptionId) -> Result {
        for silence in self.silences_naming(subscription) {
            self.remove(silence.id.0)?;
        }
        Ok(())
    }

    /// A silence covers only its owner's subscriptions, so it must pass to a new owner with its
    /// subscription.
    pub(super) fn hand_over_silences_of(
        &mut self,
        subscription: SubscriptionId,
        owner: Owner,
    ) -> Result {
        for silence in self.silences_naming(subscription) {
            self.put(Entity::Silence(Silence { owner, ..silence }))?;
        }
        Ok(())
    }
}

impl Broker {
    /// All or none.
    pub async fn create_silences(
        &self,
        caller: &Caller,
        specs: Vec<SilenceSpec>,
    ) -> Result<Vec<SilenceInfo>> {
        let caller = caller.clone();
        self.change(move |edit| {
            let create = |spec: &SilenceSpec| {
                let silence = make(
                    edit,
                    &caller,
                    SilenceId(edit.new_id()),
                    spec.clone(),
                    edit.now,
                )?;
                let info = describe(edit, &silence, edit.now);
                edit.put(Entity::Silence(silence)).map(|()| info)
            };
            specs.iter().map(create).collect()
        })
        .await
    }

    pub async fn change_silence(
        &self,
        caller: &Caller,
        id: SilenceId,
        patch: Patch,
    ) -> Result<SilenceInfo> {
        let caller = caller.clone();
        self.change(move |edit| {
            let before = own(edit, &caller, id)?;
            let spec = patched(&describe(edit, before, edit.now).spec, &patch)?;
            let created_by = before.created_by.clone();
            let silence = Silence {
                created_by,
                ..make(edit, &caller, id, spec, edit.now)?
            };
            let info = describe(edit, &silence, edit.now);
            edit.put(Entity::Silence(silence)).map(|()| info)
        })
        .await
    }

    pub async fn silence(&self, caller: &Caller, id: SilenceId) -> Result<SilenceInfo> {
        let catalog = self.catalog().await?;
        own(&catalog, caller, id).map(|silence| describe(&catalog, silence, self.now()))
    }

    /// Those that have not ended.
    pub async fn silences(&self, caller: &Caller, paging: &Paging) -> Result<Page<SilenceInfo>> {
        let (catalog, now) = (self.catalog().await?, self.now());
        let lasting = catalog
            .silences
            .values()
            .filter(|silence| silence.ends_at > now);
        let visible = lasting.filter(|silence| is_for(&catalog, caller, silence));
        let found =
            visible.filter(|silence| paging.finds(silence.key.as_deref().unwrap_or_default()));
        Ok(paging
            .of(found, |own| own.id)?
            .map(|silence| describe(&catalog, silence, now)))
    }

    pub async fn delete_silence(&self, caller: &Caller, id: SilenceId) -> Result {
        let caller = caller.clone();
        self.change(move |edit| edit.remove(own(edit, &caller, id)?.id.0))
            .await
    }
}
