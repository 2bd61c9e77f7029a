//! A rotation as people give it, with users by name.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Override, Owner, Rotation, Team};
use xsieve_engine::{Error, Result, Span, UserId, WallTime, Zone, require_setting};

const MOST_TURNS: usize = 1000;
const MOST_OVERRIDES: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RotationSpec {
    /// Members of the team, in the order of their turns.
    pub members: Vec<String>,
    /// The length of a turn, such as `7d` or `12h`, by the clock on the wall.
    pub period: Span,
    /// When a turn of the first member starts, in `timezone`.
    pub hand_over: WallTime,
    pub timezone: Zone,
    /// Where two overlap, the later in the list holds.
    #[serde(default)]
    pub overrides: Vec<OverrideSpec>,
}

/// A period in which a member stands in. Its times are in the rotation's zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OverrideSpec {
    pub user: String,
    pub from: WallTime,
    pub until: WallTime,
}

impl RotationSpec {
    pub(crate) fn of(catalog: &Catalog, rotation: &Rotation) -> Self {
        let name_of = |user: UserId| catalog.name_of(Owner::User(user)).to_owned();
        let overrides = rotation.overrides.iter().map(|standing_in| OverrideSpec {
            user: name_of(standing_in.user),
            from: standing_in.from,
            until: standing_in.until,
        });
        Self {
            members: rotation.members.iter().copied().map(name_of).collect(),
            period: rotation.period,
            hand_over: rotation.hand_over,
            timezone: rotation.zone.clone(),
            overrides: overrides.collect(),
        }
    }

    /// This is for the audit log.
    pub(crate) fn in_brief(&self) -> String {
        let members = self.members.join(", ");
        let hand_over = String::from(self.hand_over);
        let mut brief = format!(
            "{members}; every {} from {hand_over} {}",
            self.period, self.timezone.0
        );
        for OverrideSpec { user, from, until } in &self.overrides {
            let (from, until) = (String::from(*from), String::from(*until));
            brief.push_str(&format!("; {user} from {from} until {until}"));
        }
        brief
    }

    pub(crate) fn to_rotation(&self, catalog: &Catalog, team: &Team) -> Result<Rotation> {
        require_setting(
            "members",
            (1..=MOST_TURNS).contains(&self.members.len()),
            format!("a rotation needs from 1 to {MOST_TURNS} members"),
        )?;
        require_setting(
            "period",
            (Span::hours(1)..=Span::days(366)).contains(&self.period),
            "period must be from 1h to 366d",
        )?;
        require_setting(
            "overrides",
            self.overrides.len() <= MOST_OVERRIDES,
            format!("a rotation may have {MOST_OVERRIDES} overrides; remove some that are over"),
        )?;
        self.timezone
            .check()
            .map_err(|cause| Error::invalid_setting("timezone", cause))?;

        let mut members = Vec::new();
        for name in &self.members {
            members.push(member_named(catalog, team, "members", name)?);
        }
        let mut overrides = Vec::new();
        for OverrideSpec { user, from, until } in &self.overrides {
            require_setting(
                "until",
                from < until,
                "an override must end after it starts",
            )?;
            overrides.push(Override {
                user: member_named(catalog, team, "user", user)?,
                from: *from,
                until: *until,
            });
        }
        Ok(Rotation {
            members,
            period: self.period,
            hand_over: self.hand_over,
            zone: self.timezone.clone(),
            overrides,
        })
    }
}

fn member_named(catalog: &Catalog, team: &Team, field: &str, name: &str) -> Result<UserId> {
    match catalog.user_named(name) {
        Some(user) if team.members.contains(&user.id) => Ok(user.id),
        _ => Err(Error::invalid_field(
            field,
            format!("{name:?} is no member of the team {}", team.name),
        )),
    }
}
