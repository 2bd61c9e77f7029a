//! Teams, which administrators manage and members can see.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging};
use crate::catalog::{Catalog, Edit, Entity, Owner, Team};
use crate::{Broker, Error, Result, Role, TeamId};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamSpec {
    /// Users' names.
    pub members: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TeamInfo {
    pub id: TeamId,
    pub name: String,
    pub members: Vec<String>,
}

fn describe(catalog: &Catalog, team: &Team) -> TeamInfo {
    let members = team.members.iter().map(|&member| catalog.name_of(Owner::User(member)).into()).collect();
    TeamInfo { id: team.id, name: team.name.clone(), members }
}

fn visible<'c>(catalog: &'c Catalog, caller: &Caller) -> impl Iterator<Item = &'c Team> {
    catalog
        .teams
        .values()
        .map(|team| &**team)
        .filter(|team| caller.0.role == Role::Admin || team.members.contains(&caller.id()))
}

fn find<'c>(catalog: &'c Catalog, caller: &Caller, name: &str) -> Result<&'c Team> {
    let named = catalog.named(name);
    visible(catalog, caller)
        .find(|team| named == Some(Owner::Team(team.id)))
        .ok_or_else(|| Error::NotFound(format!("team {name:?}")))
}

impl Edit<'_> {
    /// Whoever leaves a team takes their channels out of its subscriptions.
    pub(super) fn put_team(&mut self, team: Team) -> Result {
        let (owner, members) = (Owner::Team(team.id), team.members.clone());
        let former = self.users_of(owner);
        self.put(Entity::Team(team))?;
        self.drop_blind_unless(former, owner)?;
        let channels = self.channels.clone();
        self.retain_channels(&[owner], |id| channels.get(&id).is_some_and(|channel| members.contains(&channel.user)))
    }
}

impl Broker {
    pub async fn put_team(&self, caller: &Caller, name: &str, spec: TeamSpec) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let (caller, name) = (caller.clone(), name.to_owned());
        self.change(move |edit| {
            let id = match edit.named(&name) {
                Some(Owner::Team(id)) => id,
                _ => edit.claim_name("a team's name", &name).map(|()| TeamId(edit.new_id()))?,
            };
            let member = |name: &String| {
                edit.user_named(name)
                    .map(|user| user.id)
                    .ok_or_else(|| Error::Invalid(format!("members: there is no user {name:?}")))
            };
            let members = spec.members.iter().map(member).collect::<Result<std::collections::BTreeSet<_>>>()?;
            let team = Team { id, name: name.clone(), members: members.into_iter().collect() };
            edit.audit(Some(&caller), "team.put", &name, &spec.members.join(", "));
            edit.put_team(team.clone()).map(|()| describe(edit, &team))
        })
        .await
    }

    pub async fn teams(&self, caller: &Caller, paging: &Paging) -> Result<Page<TeamInfo>> {
        let catalog = self.catalog().await?;
        let found = visible(&catalog, caller).filter(|team| paging.finds(&team.name));
        Ok(paging.of(found, |team| team.id)?.map(|team| describe(&catalog, team)))
    }

    pub async fn team(&self, caller: &Caller, name: &str) -> Result<TeamInfo> {
        let catalog = self.catalog().await?;
        find(&catalog, caller, name).map(|team| describe(&catalog, team))
    }

    /// Its subscriptions go with it.
    pub async fn delete_team(&self, caller: &Caller, name: &str) -> Result {
        caller.require(Role::Admin)?;
        let (caller, name) = (caller.clone(), name.to_owned());
        self.change(move |edit| {
            edit.audit(Some(&caller), "team.delete", &name, "");
            edit.remove_owner(Owner::Team(find(edit, &caller, &name)?.id))
        })
        .await
    }
}
