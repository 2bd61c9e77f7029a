//! Users and teams.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::stored_forms::StoredProfile;
use super::{Choice, Duty, Rotation};
use crate::calendar::{QuietHours, Schedule, Zone};
use crate::{Span, SubscriptionId, TeamId, Time, UserId};

/// Each role can do all that those before it can.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Subscriber,
    Publisher,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Subscriber => "subscriber",
            Self::Publisher => "publisher",
            Self::Admin => "admin",
        }
    }
}

/// When a user wants reports.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The least time between two reports on a channel.
    pub interval: Span,
    /// Send reports at these times instead.
    pub schedule: Option<Schedule>,
    pub timezone: Zone,
    pub quiet_hours: Option<QuietHours>,
    /// A scheduled report also lists every alert that is still open.
    pub list_open: bool,
    /// Critical news waits for the interval, the schedule and quiet hours, as other news does.
    pub critical_waits: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            interval: Span::minutes(5),
            schedule: None,
            timezone: Zone::default(),
            quiet_hours: None,
            list_open: false,
            critical_waits: false,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    #[serde(with = "StoredProfile")]
    pub profile: Profile,
    /// Nobody has chosen their time zone, so their browser's is taken when they sign in.
    #[serde(default)]
    pub awaits_zone: bool,
    pub password_hash: Option<String>,
    /// The issuer and subject of an OpenID Connect account.
    pub identity: Option<(String, String)>,
    /// They chose the name themselves, so the records that name it are not theirs.
    #[serde(default)]
    pub has_unverified_name: bool,
    #[serde(default)]
    pub disabled: Option<Disabled>,
    #[serde(default)]
    pub origin: AccountOrigin,
    /// The site's directory knows them by this, whatever their name.
    #[serde(default)]
    pub directory_id: Option<String>,
    /// While their groups give them a higher role, this is the one that they have without.
    #[serde(default)]
    pub own_role: Option<Role>,
    /// This has what they have chosen of subscriptions for owners.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub choices: BTreeMap<SubscriptionId, Choice>,
    pub created_at: Time,
}

/// How an account came to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AccountOrigin {
    /// An administrator made it, or its user registered.
    #[default]
    Local,
    /// A view's data named its user.
    Data,
    /// The directory, or a provider whose names are trusted, vouched for its user at a sign-in.
    Site,
}

/// Why a user can no longer sign in, and is told nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disabled {
    ByAdministrator,
    LeftTheDirectory,
}

impl User {
    /// What an account starts as.
    pub fn fresh() -> Self {
        Self {
            awaits_zone: true,
            ..Self::default()
        }
    }

    /// The directory checks their password, and gives their name and groups. Of a local account it
    /// only says whether its user has left.
    pub fn follows_directory(&self) -> bool {
        self.directory_id.is_some() && self.origin != AccountOrigin::Local
    }

    /// If the site has a directory and they are not in it, they are disabled.
    pub fn must_be_in_directory(&self) -> bool {
        self.directory_id.is_some() || self.origin == AccountOrigin::Data
    }

    pub fn is_active(&self) -> bool {
        self.disabled.is_none()
    }
}

/// Users who share subscriptions. Teams and users draw their names from one pool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Team {
    pub id: TeamId,
    pub name: String,
    pub members: Vec<UserId>,
    /// Those of its members whom the site vouches for come and go with the group of its name.
    #[serde(default)]
    pub follows_group: bool,
    #[serde(default)]
    pub rotation: Option<Rotation>,
    #[serde(default)]
    pub duty: Duty,
    /// The clock of the node that worked out `duty` showed this.
    #[serde(default)]
    pub duty_as_of: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Owner {
    User(UserId),
    Team(TeamId),
}

impl Default for Owner {
    fn default() -> Self {
        Self::User(UserId::default())
    }
}

impl Owner {
    /// All ids come from one sequence, so a number is a user's or a team's, never both.
    pub fn number(self) -> i64 {
        match self {
            Self::User(user) => user.0,
            Self::Team(team) => team.0,
        }
    }
}
