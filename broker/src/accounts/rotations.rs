//! Teams' rotations, which their members and administrators look after, and the hand-overs.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner, Shift, Team};
use xsieve_engine::{Error, Patch, Result, Span, TeamId, Time, UserId, patched, require_setting};

use super::rotation_spec::{OverrideSpec, RotationSpec};
use super::teams::find_team;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::link_signer::{LinkAction, LinkSigner};
use crate::base::node::Node;
use crate::editing::{Edit, Editor};

const SHIFTS_SHOWN: usize = 12;

/// A calendar has the shifts of this long ago, and overrides are kept for as long.
const PAST_KEPT: Span = Span::days(30);
const CALENDAR_AHEAD: Span = Span::days(180);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RotationInfo {
    pub team: String,
    #[serde(flatten)]
    pub spec: RotationSpec,
    pub on_call: Option<String>,
    pub next_on_call: Option<String>,
    /// The present shift, and the eleven after it.
    pub shifts: Vec<ShiftInfo>,
    /// Members of the rotation who have no channel that could be told.
    pub unreachable: Vec<String>,
    /// Your own secret link to the shifts, as iCalendar.
    pub calendar_url: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ShiftInfo {
    /// Null if every member is disabled.
    pub user: Option<String>,
    pub starts_at: Time,
    pub ends_at: Time,
    pub is_override: bool,
}

/// What an iCalendar feed is made of.
pub struct ShiftCalendar {
    pub team_id: TeamId,
    pub team: String,
    pub shifts: Vec<ShiftInfo>,
}

pub struct Rotations {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) signer: Arc<LinkSigner>,
}

impl Rotations {
    pub async fn get(&self, caller: &Caller, team: &str) -> Result<RotationInfo> {
        let catalog = self.catalog.current().await?;
        let team = find_team(&catalog, caller, team)?;
        let spec = spec_of(&catalog, team)?;
        let roster = catalog.roster_of(team).ok_or_else(|| no_rotation(team))?;
        let shifts = roster.shifts_from(self.node.now()).take(SHIFTS_SHOWN);
        let token = self
            .signer
            .token(LinkAction::Calendar(caller.id(), team.id));
        Ok(RotationInfo {
            team: team.name.clone(),
            spec,
            on_call: name_of(&catalog, team.duty.on_call),
            next_on_call: name_of(&catalog, team.duty.next),
            shifts: shifts.map(|shift| describe(&catalog, shift)).collect(),
            unreachable: names_of_unreachable(&catalog, team),
            calendar_url: format!(
                "{}/calendars/{token}/on-call.ics",
                self.node.settings.public_url
            ),
        })
    }

    pub async fn put(
        &self,
        caller: &Caller,
        team: &str,
        spec: RotationSpec,
    ) -> Result<RotationInfo> {
        self.revise(caller, team, move |_, _| Ok(spec.clone()))
            .await
    }

    pub async fn change(&self, caller: &Caller, team: &str, patch: Patch) -> Result<RotationInfo> {
        self.revise(caller, team, move |edit, team| {
            patched(&spec_of(edit, team)?, &patch)
        })
        .await
    }

    /// It also forgets the overrides that are long over.
    pub async fn add_override(
        &self,
        caller: &Caller,
        team: &str,
        new: OverrideSpec,
    ) -> Result<RotationInfo> {
        let add = move |edit: &Edit<'_>, team: &Team| {
            let mut spec = spec_of(edit, team)?;
            let rules = spec.timezone.rules();
            require_setting(
                "until",
                new.until.in_zone(&rules) > edit.now,
                "that override is over already",
            )?;
            spec.overrides
                .retain(|old| old.until.in_zone(&rules) > edit.now - PAST_KEPT && *old != new);
            spec.overrides.push(new.clone());
            Ok(spec)
        };
        self.revise(caller, team, add).await
    }

    pub async fn remove_override(
        &self,
        caller: &Caller,
        team: &str,
        old: OverrideSpec,
    ) -> Result<RotationInfo> {
        let remove = move |edit: &Edit<'_>, team: &Team| {
            let mut spec = spec_of(edit, team)?;
            if !spec.overrides.contains(&old) {
                return Err(Error::not_found("such override"));
            }
            spec.overrides.retain(|other| *other != old);
            Ok(spec)
        };
        self.revise(caller, team, remove).await
    }

    async fn revise(
        &self,
        caller: &Caller,
        name: &str,
        revision: impl Fn(&Edit<'_>, &Team) -> Result<RotationSpec> + Send + Sync + 'static,
    ) -> Result<RotationInfo> {
        let reviser = caller.clone();
        let team_name = name.to_owned();
        let revise = move |edit: &mut Edit<'_>| {
            let mut team = find_team(edit, &reviser, &team_name)?.clone();
            let spec = revision(edit, &team)?;
            team.rotation = Some(spec.to_rotation(edit, &team)?);
            edit.audit(Some(&reviser), "rotation.put", &team.name, &spec.in_brief());
            edit.put_team(team)
        };
        self.editor.change(revise).await?;
        self.get(caller, name).await
    }

    pub async fn delete(&self, caller: &Caller, name: &str) -> Result {
        let caller = caller.clone();
        let name = name.to_owned();
        let delete = move |edit: &mut Edit<'_>| {
            let mut team = find_team(edit, &caller, &name)?.clone();
            team.rotation.take().ok_or_else(|| no_rotation(&team))?;
            edit.check_names_no_duty(&team)?;
            edit.audit(Some(&caller), "rotation.delete", &team.name, "");
            edit.put_team(team)
        };
        self.editor.change(delete).await
    }

    /// A link works for as long as its user may see the team.
    pub async fn calendar(&self, token: &str) -> Result<ShiftCalendar> {
        let no_calendar = || Error::not_found("such calendar");
        let Some(LinkAction::Calendar(user, team)) = self.signer.verify(token) else {
            return Err(no_calendar());
        };
        let catalog = self.catalog.current().await?;
        let caller = Caller::new(catalog.active_user(user).ok_or_else(no_calendar)?);
        let team = find_team(&catalog, &caller, catalog.name_of(Owner::Team(team)))
            .map_err(|_| no_calendar())?;

        let now = self.node.now();
        let roster = catalog.roster_of(team).ok_or_else(no_calendar)?;
        let shifts = roster
            .shifts_from(now - PAST_KEPT)
            .take_while(|shift| shift.starts_at < now + CALENDAR_AHEAD);
        Ok(ShiftCalendar {
            team_id: team.id,
            team: team.name.clone(),
            shifts: shifts.map(|shift| describe(&catalog, shift)).collect(),
        })
    }

    /// Gives each team's duties to those who have them by now.
    pub(crate) async fn hand_over(&self) -> Result {
        let catalog = self.catalog.current().await?;
        if teams_behind_the_clock(&catalog, self.node.now()).is_empty() {
            return Ok(());
        }
        let hand_over = |edit: &mut Edit<'_>| {
            for team in teams_behind_the_clock(edit, edit.now) {
                edit.put_with_present_duty(team)?;
            }
            Ok(())
        };
        self.editor.change(hand_over).await
    }
}

fn teams_behind_the_clock(catalog: &Catalog, now: Time) -> Vec<Team> {
    let behind = catalog
        .teams
        .values()
        .filter(|team| team.duty != catalog.duty_by_clock(team, now));
    behind.map(|team| Team::clone(team)).collect()
}

fn no_rotation(team: &Team) -> Error {
    Error::not_found(format!("rotation in the team {:?}", team.name))
}

fn spec_of(catalog: &Catalog, team: &Team) -> Result<RotationSpec> {
    let rotation = team.rotation.as_ref().ok_or_else(|| no_rotation(team))?;
    Ok(RotationSpec::of(catalog, rotation))
}

fn name_of(catalog: &Catalog, user: Option<UserId>) -> Option<String> {
    Some(catalog.name_of(Owner::User(user?)).into())
}

fn describe(catalog: &Catalog, shift: Shift) -> ShiftInfo {
    ShiftInfo {
        user: name_of(catalog, shift.user),
        starts_at: shift.starts_at,
        ends_at: shift.ends_at,
        is_override: shift.is_override,
    }
}

fn names_of_unreachable(catalog: &Catalog, team: &Team) -> Vec<String> {
    let unreachable = catalog.unreachable_members(team).into_iter();
    unreachable
        .map(|user| catalog.name_of(Owner::User(user)).into())
        .collect()
}
