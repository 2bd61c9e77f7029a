//! Teams, which administrators manage and members can see.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging, Patch, patched};
use crate::catalog::{Catalog, Entity, Owner, Team};
use crate::change::Edit;
use crate::{Broker, Error, Result, Role, TeamId};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamSpec {
    /// Users' names.
    pub members: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTeam {
    pub name: String,
    /// Users' names.
    #[serde(default)]
    pub members: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TeamInfo {
    pub id: TeamId,
    pub name: String,
    pub members: Vec<String>,
}

fn describe(catalog: &Catalog, team: &Team) -> TeamInfo {
    let members = team
        .members
        .iter()
        .map(|&member| catalog.name_of(Owner::User(member)).into())
        .collect();
    TeamInfo {
        id: team.id,
        name: team.name.clone(),
        members,
    }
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
        .ok_or_else(|| Error::not_found(format!("team {name:?}")))
}

impl Edit<'_> {
    /// Whoever leaves a team takes their channels out of its subscriptions.
    pub(super) fn put_team(&mut self, team: Team) -> Result {
        let (owner, members) = (Owner::Team(team.id), team.members.clone());
        let former = self.users_of(owner);
        self.put(Entity::Team(team))?;
        self.drop_blind_unless(former, owner)?;
        let channels = self.channels.clone();
        self.retain_channels(&[owner], |id| {
            channels
                .get(&id)
                .is_some_and(|channel| members.contains(&channel.user))
        })
    }

    fn new_team(&self, name: &str) -> Result<Team> {
        self.claim_name("a team's name", name)?;
        Ok(Team {
            id: TeamId(self.new_id()),
            name: name.into(),
            members: Vec::new(),
        })
    }

    fn set_members(&mut self, caller: &Caller, team: Team, names: &[String]) -> Result<TeamInfo> {
        let mut members = BTreeSet::new();
        for name in names {
            let unknown = || Error::invalid(format!("members: there is no user {name:?}"));
            members.insert(self.user_named(name).ok_or_else(unknown)?.id);
        }
        let team = Team {
            members: members.into_iter().collect(),
            ..team
        };
        self.audit(Some(caller), "team.put", &team.name, &names.join(", "));
        self.put_team(team.clone())?;
        Ok(describe(self, &team))
    }
}

impl Broker {
    /// Refuses a name that is in use, in any letter case.
    pub async fn create_team(&self, caller: &Caller, new: NewTeam) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        self.change(move |edit| edit.set_members(&caller, edit.new_team(&new.name)?, &new.members))
            .await
    }

    /// Makes a team, or replaces its members. Its name keeps the letter case that it has.
    pub async fn put_team(&self, caller: &Caller, name: &str, spec: TeamSpec) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let (caller, name) = (caller.clone(), name.to_owned());
        self.change(move |edit| {
            let team = find(edit, &caller, &name)
                .cloned()
                .or_else(|_| edit.new_team(&name))?;
            edit.set_members(&caller, team, &spec.members)
        })
        .await
    }

    /// Changes a team by a patch that depends on it. No other change comes between the two.
    pub async fn revise_team(
        &self,
        caller: &Caller,
        name: &str,
        patch_for: impl Fn(&TeamSpec) -> Result<Patch> + Send + Sync + 'static,
    ) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let (caller, name) = (caller.clone(), name.to_owned());
        self.change(move |edit| {
            let team = find(edit, &caller, &name)?.clone();
            let before = TeamSpec {
                members: describe(edit, &team).members,
            };
            let after = patched(&before, &patch_for(&before)?)?;
            edit.set_members(&caller, team, &after.members)
        })
        .await
    }

    pub async fn teams(&self, caller: &Caller, paging: &Paging) -> Result<Page<TeamInfo>> {
        let catalog = self.catalog().await?;
        let found = visible(&catalog, caller).filter(|team| paging.finds(&team.name));
        Ok(paging
            .of(found, |team| team.id)?
            .map(|team| describe(&catalog, team)))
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
