//! Giving a user the role and the teams that follow from their groups at the site.

use xsieve_engine::catalog::{GroupRules, Owner, Team, User};
use xsieve_engine::{Result, Role, TeamId, UserId, check_name};

use super::Edit;

impl Edit<'_> {
    pub fn follow_groups(&mut self, user: UserId, groups: &[String], rules: &GroupRules) -> Result {
        self.follow_groups_with_role(user, rules.role_for(groups))?;

        let mut groups: Vec<&String> = groups.iter().collect();
        groups.retain(|group| rules.makes_a_team_of(group));
        for group in &groups {
            self.join_team_of_group(user, group)?;
        }
        let is_left = |team: &Team| {
            let is_still_in = groups
                .iter()
                .any(|group| self.named(group) == Some(Owner::Team(team.id)));
            team.follows_group && rules.makes_a_team_of(&team.name) && !is_still_in
        };
        let left: Vec<_> = self
            .teams_of(user)
            .filter(|team| is_left(team))
            .cloned()
            .collect();
        for team in left {
            let mut team = Team::clone(&team);
            team.members.retain(|&member| member != user);
            self.audit_member("team.leave", &team, user);
            self.put_team(team)?;
        }
        Ok(())
    }

    /// Groups never lower a role that an administrator gave.
    fn follow_groups_with_role(&mut self, id: UserId, role: Role) -> Result {
        let mut user = User::clone(self.user(id)?);
        if role == user.role || (role < user.role && !user.role_is_from_groups) {
            return Ok(());
        }
        user.role = role;
        user.role_is_from_groups = true;
        self.audit(None, "user.change", &user.name, role.name());
        self.replace_user(user)
    }

    /// A group makes no team if its name is unfit, or is a user's, as that of a personal group is.
    fn join_team_of_group(&mut self, user: UserId, group: &str) -> Result {
        let existing = match self.named(group) {
            Some(Owner::Team(id)) => self.teams.get(&id),
            None if check_name("a team's name", group).is_ok() => None,
            _ => return Ok(()),
        };
        let mut team = match existing {
            Some(team) if team.follows_group && team.members.contains(&user) => return Ok(()),
            Some(team) => Team::clone(team),
            None => Team {
                id: TeamId(self.new_id()),
                name: group.into(),
                members: Vec::new(),
                follows_group: true,
            },
        };
        team.follows_group = true;
        if !team.members.contains(&user) {
            team.members.push(user);
            team.members.sort_unstable();
            self.audit_member("team.join", &team, user);
        }
        self.put_team(team)
    }

    fn audit_member(&mut self, act: &str, team: &Team, user: UserId) {
        let name = self.name_of(Owner::User(user)).to_owned();
        self.audit(None, act, &team.name, &name);
    }
}
