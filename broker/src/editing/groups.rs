//! Giving a user the role and the teams that follow from their groups at the site.

use xsieve_engine::catalog::{GroupRules, Membership, Owner, Team, User};
use xsieve_engine::{Result, Role, TeamId, UserId, check_name};

use super::Edit;

impl Edit<'_> {
    pub fn follow_groups(
        &mut self,
        user: UserId,
        membership: &Membership,
        rules: &GroupRules,
    ) -> Result {
        if let Some(role) = membership.role {
            self.follow_groups_with_role(user, role)?;
        }

        let groups = &membership.teams;
        for group in groups {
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
        let own_role = user.own_role.unwrap_or(user.role);
        let role = role.max(own_role);
        if role == user.role {
            return Ok(());
        }
        user.role = role;
        user.own_role = (role > own_role).then_some(own_role);
        self.audit(None, "user.change", &user.name, role.name());
        self.replace_user(user)
    }

    /// A group makes no team if its name is unfit, or is a user's.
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
                follows_group: true,
                ..Team::default()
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
