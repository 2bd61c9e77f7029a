//! What follows from somebody's groups in the site's directory, or at its OpenID Connect provider.

use super::Role;
use super::glob::matches_any_ignoring_case;

/// Each list has names of groups, or globs. Letter case does not count.
#[derive(Clone, Debug, Default)]
pub struct GroupRules {
    /// These become teams of the same name.
    pub teams: Vec<String>,
    pub admins: Vec<String>,
    pub publishers: Vec<String>,
}

/// What somebody's groups give them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Membership {
    /// It is `None` if the rules say nothing of roles.
    pub role: Option<Role>,
    pub teams: Vec<String>,
}

impl GroupRules {
    pub fn is_empty(&self) -> bool {
        self.teams.is_empty() && !self.gives_roles()
    }

    pub fn makes_a_team_of(&self, group: &str) -> bool {
        matches_any_ignoring_case(group, &self.teams)
    }

    pub fn gives_roles(&self) -> bool {
        !self.admins.is_empty() || !self.publishers.is_empty()
    }

    pub fn membership(&self, groups: &[String]) -> Membership {
        let teams = groups.iter().filter(|group| self.makes_a_team_of(group));
        Membership {
            role: self.gives_roles().then(|| self.role_for(groups)),
            teams: teams.cloned().collect(),
        }
    }

    fn role_for(&self, groups: &[String]) -> Role {
        let is_in = |globs: &[String]| {
            groups
                .iter()
                .any(|group| matches_any_ignoring_case(group, globs))
        };
        if is_in(&self.admins) {
            Role::Admin
        } else if is_in(&self.publishers) {
            Role::Publisher
        } else {
            Role::Subscriber
        }
    }
}
