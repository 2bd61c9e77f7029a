//! The open alerts that a change would cancel, and the data that it would delete.

use std::collections::HashMap;

use xsieve_engine::catalog::{
    Catalog, Channel, Grounds, Owner, Subscription, Team, View, glob_matches,
};
use xsieve_engine::{ChannelId, Result, SubscriptionId, SubscriptionSpec, TeamId};
use xsieve_store::Store;
use xsieve_store::tables::{alerts, records};

use super::ThingChange;

pub(super) enum AtStake {
    Subscriptions(Vec<SubscriptionId>, Fate),
    View(String, Fate),
}

/// What becomes of the open alerts.
#[derive(Clone, Copy)]
pub(super) enum Fate {
    Deleted,
    Rekeyed,
    Rematched,
    Regraded,
    Hidden,
    /// They stay open, but a pager that has them is told no more.
    Abandoned,
}

impl AtStake {
    pub fn between(before: &Catalog, after: &Catalog, id: i64) -> Option<Self> {
        if let Some(name) = before.view_name(id) {
            let fate = match after.views.get(name) {
                Some(view) => fate_in_view(before.views.get(name)?, view)?,
                None => Fate::Deleted,
            };
            return Some(Self::View(name.into(), fate));
        }
        if let Some(team) = before.teams.get(&TeamId(id)) {
            let blinded = blinded_by_change_of(team, before, after);
            return Some(Self::Subscriptions(blinded, Fate::Hidden));
        }

        if let Some(channel) = before.channels.get(&ChannelId(id)) {
            let abandoned = abandoned_with(channel, before, after);
            return Some(Self::Subscriptions(abandoned, Fate::Abandoned));
        }

        let id = SubscriptionId(id);
        let former = before.subscriptions.get(&id)?.to_spec();
        let fate = match after.subscriptions.get(&id).map(|later| later.to_spec()) {
            Some(spec) if spec.matches_like(&former) => return None,
            Some(spec) if differs_only_in_severity(&spec, &former) => Fate::Regraded,
            Some(spec) if spec.key == former.key => Fate::Rematched,
            Some(_) => Fate::Rekeyed,
            None => Fate::Deleted,
        };
        Some(Self::Subscriptions(vec![id], fate))
    }

    async fn warning(&self, store: &Store) -> Result<Option<String>> {
        let parts = match self {
            Self::Subscriptions(ids, fate) => [of_subscriptions(store, ids, *fate).await?, None],
            Self::View(name, fate) => {
                let open = alerts::count_open_in_view(store, name).await?;
                let of_alerts =
                    fate.of_alerts(open.all.unsigned_abs(), open.acknowledged.unsigned_abs());
                [of_alerts, of_data(store, name, *fate).await?]
            }
        };
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        Ok((!parts.is_empty()).then(|| parts.join("; ")))
    }
}

impl Fate {
    fn of_alerts(self, open: u64, acknowledged: u64) -> Option<String> {
        let fate = match self {
            Self::Deleted | Self::Rekeyed => "this cancels them",
            Self::Rematched => "this cancels those that no longer match",
            Self::Regraded => "their severity may change",
            Self::Hidden => "this cancels those whose subscribers may no longer see them",
            Self::Abandoned => "its receiver will not hear how they end, so close them there",
        };
        (open > 0)
            .then(|| format!("open alerts: {open}, of which {acknowledged} acknowledged; {fate}"))
    }
}

fn differs_only_in_severity(spec: &SubscriptionSpec, former: &SubscriptionSpec) -> bool {
    let graded_as_before = SubscriptionSpec {
        severity: former.severity.clone(),
        critical_when: former.critical_when.clone(),
        ..spec.clone()
    };
    graded_as_before.matches_like(former)
}

/// The subscriptions that have told a pager which is deleted, or comes to be another.
fn abandoned_with(channel: &Channel, before: &Catalog, after: &Catalog) -> Vec<SubscriptionId> {
    let later = after.channels.get(&channel.id).map(|later| &later.spec);
    let stays = later.is_some_and(|later| {
        later.address == channel.spec.address && later.format == channel.spec.format
    });
    if stays || !channel.keeps_incidents {
        return Vec::new();
    }
    let owners = before.owners_served_by(channel.owner).into_iter();
    owners
        .flat_map(|owner| before.subscriptions_of(owner, SubscriptionId::default()))
        .filter(|subscription| before.reaches(subscription, channel))
        .map(|subscription| subscription.id())
        .collect()
}

fn fate_in_view(former: &View, view: &View) -> Option<Fate> {
    let (before, after) = (former.spec(), view.spec());
    if view.rule != former.rule && !view.had_rule(former.rule) {
        return Some(Fate::Rekeyed);
    }
    if before.readers != after.readers || before.belongs_to != after.belongs_to {
        return Some(Fate::Hidden);
    }
    (before.fields != after.fields).then_some(Fate::Rematched)
}

/// A team reads what its members may, and they read what it may. So each can lose by the other.
fn blinded_by_change_of(team: &Team, before: &Catalog, after: &Catalog) -> Vec<SubscriptionId> {
    let later = after.teams.get(&team.id);
    if later.is_some_and(|later| later.members == team.members) {
        return Vec::new();
    }
    let members = team.members.iter().copied().map(Owner::User);
    members
        .chain([Owner::Team(team.id)])
        .flat_map(|owner| after.subscriptions_of(owner, SubscriptionId::default()))
        .filter(|subscription| sees_less(subscription, before, after))
        .map(|subscription| subscription.id())
        .collect()
}

fn sees_less(subscription: &Subscription, before: &Catalog, after: &Catalog) -> bool {
    let grounds_in = |catalog: &Catalog, name: &str| {
        let view = catalog.views.get(name)?;
        catalog.grounds_of(subscription, view)
    };
    let names = after.views.keys();
    let mut watched = names.filter(|name| glob_matches(&subscription.policy().view, name));
    watched.any(|name| {
        matches!(
            (grounds_in(before, name), grounds_in(after, name)),
            (Some(_), None) | (Some(Grounds::Reader), Some(Grounds::Owner))
        )
    })
}

async fn of_subscriptions(
    store: &Store,
    ids: &[SubscriptionId],
    fate: Fate,
) -> Result<Option<String>> {
    let (mut open, mut acknowledged) = (0, 0);
    for &id in ids {
        let totals = alerts::totals(store, id).await?;
        open += totals.open;
        acknowledged += totals.acknowledged;
    }
    Ok(fate.of_alerts(open, acknowledged))
}

async fn of_data(store: &Store, view: &str, fate: Fate) -> Result<Option<String>> {
    Ok(match fate {
        Fate::Deleted => Some("this deletes the view's data and history".into()),
        Fate::Rekeyed => {
            let count = records::count_in_view(store, view).await?;
            (count > 0).then(|| format!("records: {count}; this deletes them"))
        }
        Fate::Rematched | Fate::Regraded | Fate::Hidden | Fate::Abandoned => None,
    })
}

/// Gives a warning for each thing whose change would lose something, by its id.
pub(super) async fn count(store: &Store, changes: &[ThingChange]) -> Result<HashMap<i64, String>> {
    let mut warnings = HashMap::new();
    for change in changes {
        if let Some(at_stake) = &change.at_stake
            && let Some(warning) = at_stake.warning(store).await?
        {
            warnings.insert(change.id, warning);
        }
    }
    Ok(warnings)
}
