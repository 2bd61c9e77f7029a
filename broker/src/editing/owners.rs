//! Putting and removing users and teams.

use xsieve_engine::catalog::{Entity, Owner, Team, User};
use xsieve_engine::{ChannelId, Error, Result, UserId, check_name};
use xsieve_store::tables::tokens;

use super::edit::Edit;

pub(crate) fn name_taken(name: &str) -> Error {
    Error::conflict(format!("the name {name:?} is taken"))
}

impl Edit<'_> {
    pub fn check_name_is_free(&self, what: &str, name: &str) -> Result {
        check_name(what, name)?;
        match self.named(name) {
            Some(_) => Err(name_taken(name)),
            None => Ok(()),
        }
    }

    /// Fills in the id and the time.
    pub fn add_user(&mut self, mut user: User) -> Result<User> {
        self.check_name_is_free("a user's name", &user.name)?;
        user.id = UserId(self.new_id());
        user.created_at = self.now;
        self.put(Entity::User(user.clone()))?;
        Ok(user)
    }

    pub fn channel_ids_of(&self, user: UserId) -> Vec<ChannelId> {
        self.channels_of(user).map(|channel| channel.id).collect()
    }

    /// Their views pass to the administrators.
    pub fn remove_user(&mut self, id: UserId) -> Result {
        let teams: Vec<Team> = self.teams_of(id).map(|team| Team::clone(team)).collect();
        for mut team in teams {
            team.members.retain(|&member| member != id);
            self.put_team(team)?;
        }
        for channel in self.channel_ids_of(id) {
            self.remove_channel(channel)?;
        }
        tokens::withdraw_links_made_by(&mut self.batch, id);
        self.batch.push(tokens::delete_all_of(id));
        self.remove_owner(Owner::User(id))
    }

    /// Whoever leaves a team takes their channels out of its subscriptions, and loses the boards
    /// that they made for it.
    pub fn put_team(&mut self, team: Team) -> Result {
        let owner = Owner::Team(team.id);
        let former_members = self.users_of(owner);
        let members = team.members.clone();
        for &user in former_members.iter().filter(|user| !members.contains(user)) {
            self.batch
                .push(tokens::revoke_boards_of_team(user, team.id));
        }
        self.put(Entity::Team(team))?;
        self.drop_blind_unless(former_members, owner)?;

        let channels = self.channels.clone();
        let is_of_member = |id| {
            channels
                .get(&id)
                .is_some_and(|channel| members.contains(&channel.user))
        };
        self.retain_channels(vec![owner], &is_of_member)
    }

    /// Removes a user or a team, with their subscriptions, silences and boards.
    pub fn remove_owner(&mut self, owner: Owner) -> Result {
        if let Owner::Team(team) = owner {
            for member in self.users_of(owner) {
                self.batch.push(tokens::revoke_boards_of_team(member, team));
            }
        }
        for subscription in self.subscriptions_where([owner], |_| true) {
            self.remove(subscription.id().0)?;
        }
        for silence in self.silences.clone().values() {
            if silence.owner == owner {
                self.remove(silence.id.0)?;
            }
        }
        self.remove_from_views(owner)?;
        self.drop_blind_unless(self.users_of(owner), owner)?;
        self.remove(owner.number())
    }

    /// Whoever takes the name afterwards must inherit nothing.
    fn remove_from_views(&mut self, owner: Owner) -> Result {
        for view in self.views.clone().values() {
            if view.record.configured {
                continue;
            }
            let is_another = |name: &String| self.named(name) != Some(owner);
            let mut record = view.record.clone();
            record.spec.writers.retain(is_another);
            if let Some(readers) = &mut record.spec.readers {
                readers.retain(is_another);
            }
            if record.owner.map(Owner::User) == Some(owner) {
                record.owner = None;
            }
            if record.spec != view.record.spec || record.owner != view.record.owner {
                record.since = self.version;
                self.put(Entity::View(Box::new(record)))?;
            }
        }
        Ok(())
    }
}
