//! Teams, which administrators manage and members can see.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner, Team};
use xsieve_engine::{Error, Patch, Result, Role, TeamId, UserId, patched};

use super::RotationSpec;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamSpec {
    /// Users' names.
    pub members: Vec<String>,
    /// If this is left out, the team keeps the one that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotation: Option<RotationSpec>,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTeam {
    pub name: String,
    /// Users' names.
    #[serde(default)]
    pub members: Vec<String>,
    pub rotation: Option<RotationSpec>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TeamInfo {
    pub id: TeamId,
    pub name: String,
    pub members: Vec<String>,
    pub rotation: Option<RotationSpec>,
    pub on_call: Option<String>,
}

pub struct Teams {
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
}

impl Teams {
    /// Refuses a name that is in use, in any letter case.
    pub async fn create(&self, caller: &Caller, new: NewTeam) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let team = new_team(edit, &new.name)?;
            let spec = TeamSpec {
                members: new.members.clone(),
                rotation: new.rotation.clone(),
            };
            save_team(edit, &caller, team, &spec)
        };
        self.editor.change(create).await
    }

    /// Makes a team, or replaces its members. Its name keeps the letter case that it has.
    pub async fn put(&self, caller: &Caller, name: &str, spec: TeamSpec) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let name = name.to_owned();
        let put = move |edit: &mut Edit<'_>| {
            let team = match find_team(edit, &caller, &name) {
                Ok(team) => team.clone(),
                Err(_) => new_team(edit, &name)?,
            };
            save_team(edit, &caller, team, &spec)
        };
        self.editor.change(put).await
    }

    /// Changes a team by a patch that depends on it. No other change comes between the two.
    pub async fn revise(
        &self,
        caller: &Caller,
        name: &str,
        patch_for: impl Fn(&TeamSpec) -> Result<Patch> + Send + Sync + 'static,
    ) -> Result<TeamInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let name = name.to_owned();
        let revise = move |edit: &mut Edit<'_>| {
            let team = find_team(edit, &caller, &name)?.clone();
            let before = TeamSpec {
                members: describe(edit, &team).members,
                rotation: None,
            };
            let after = patched(&before, &patch_for(&before)?)?;
            save_team(edit, &caller, team, &after)
        };
        self.editor.change(revise).await
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<TeamInfo>> {
        let catalog = self.catalog.current().await?;
        let teams = catalog.teams.values();
        let found = teams.filter(|team| can_see(caller, team) && paging.finds(&team.name));
        let page = paging.of(found, |team| team.id)?;
        Ok(page.map(|team| describe(&catalog, team)))
    }

    pub async fn get(&self, caller: &Caller, name: &str) -> Result<TeamInfo> {
        let catalog = self.catalog.current().await?;
        let team = find_team(&catalog, caller, name)?;
        Ok(describe(&catalog, team))
    }

    /// Its subscriptions go with it.
    pub async fn delete(&self, caller: &Caller, name: &str) -> Result {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let name = name.to_owned();
        let delete = move |edit: &mut Edit<'_>| {
            let id = find_team(edit, &caller, &name)?.id;
            edit.audit(Some(&caller), "team.delete", &name, "");
            edit.remove_owner(Owner::Team(id))
        };
        self.editor.change(delete).await
    }
}

fn can_see(caller: &Caller, team: &Team) -> bool {
    caller.role() == Role::Admin || team.members.contains(&caller.id())
}

pub(crate) fn find_team<'c>(catalog: &'c Catalog, caller: &Caller, name: &str) -> Result<&'c Team> {
    if let Some(Owner::Team(id)) = catalog.named(name)
        && let Some(team) = catalog.teams.get(&id)
        && can_see(caller, team)
    {
        return Ok(team);
    }
    Err(Error::not_found(format!("team {name:?}")))
}

fn describe(catalog: &Catalog, team: &Team) -> TeamInfo {
    let name_of = |&member| catalog.name_of(Owner::User(member)).to_owned();
    TeamInfo {
        id: team.id,
        name: team.name.clone(),
        members: team.members.iter().map(name_of).collect(),
        rotation: team
            .rotation
            .as_ref()
            .map(|rotation| RotationSpec::of(catalog, rotation)),
        on_call: team.duty.on_call.as_ref().map(name_of),
    }
}

pub(crate) fn new_team(edit: &Edit<'_>, name: &str) -> Result<Team> {
    edit.check_name_is_free("a team's name", name)?;
    Ok(Team {
        id: TeamId(edit.new_id()),
        name: name.into(),
        ..Team::default()
    })
}

/// They come in the order in which a team keeps them.
pub(crate) fn members_named(catalog: &Catalog, names: &[String]) -> Result<Vec<UserId>> {
    let mut members = BTreeSet::new();
    for name in names {
        let Some(user) = catalog.user_named(name) else {
            return Err(Error::invalid_field(
                "members",
                format!("there is no user {name:?}"),
            ));
        };
        members.insert(user.id);
    }
    Ok(members.into_iter().collect())
}

pub(crate) fn save_team(
    edit: &mut Edit<'_>,
    caller: &Caller,
    mut team: Team,
    spec: &TeamSpec,
) -> Result<TeamInfo> {
    team.members = members_named(edit, &spec.members)?;

    let former = edit.teams.get(&team.id);
    let keeps_members = former.is_some_and(|former| former.members == team.members);
    if !keeps_members || spec.rotation.is_none() {
        edit.audit(
            Some(caller),
            "team.put",
            &team.name,
            &spec.members.join(", "),
        );
    }
    if let Some(rotation) = &spec.rotation {
        team.rotation = Some(rotation.to_rotation(edit, &team)?);
        edit.audit(
            Some(caller),
            "rotation.put",
            &team.name,
            &rotation.in_brief(),
        );
    }
    let name = team.name.clone();
    edit.put_team(team)?;
    Ok(describe(edit, find_team(edit, caller, &name)?))
}
