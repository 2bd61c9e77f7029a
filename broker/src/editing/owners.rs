//! Putting and removing users and teams.

use serde_json::json;
use xsieve_engine::catalog::{Channel, Entity, Owner, Team, User};
use xsieve_engine::{ChannelId, Error, Patch, Result, UserId, check_name, ids, patched};
use xsieve_notifiers::Reach;
use xsieve_store::tables::{report_schedules, tokens};

use super::edit::Edit;
use super::{differing_fields, into_fields};
use crate::base::caller::Caller;
use crate::base::queueing::try_afresh;

pub(crate) fn name_taken(name: &str) -> Error {
    Error::conflict(format!("the name {name:?} is taken")).with_field("name")
}

impl Edit<'_> {
    pub fn check_name_is_free(&self, what: &str, name: &str) -> Result {
        check_name(what, name).map_err(|error| error.with_field("name"))?;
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
        self.follow_name_with_site_address(&user)?;
        Ok(user)
    }

    /// Sets some fields of a user's profile. A patch that changes nothing writes nothing, other
    /// than that a zone is chosen.
    pub fn patch_profile(&mut self, caller: &Caller, id: UserId, patch: &Patch) -> Result {
        let mut user = User::clone(self.user(id)?);
        let profile = patched(&user.profile, patch)?;
        let former_fields = into_fields(json!(user.profile));
        let changed = differing_fields(&former_fields, &into_fields(json!(profile)));
        // Whoever gives times of day means them in the zone that the profile has.
        let has_times = profile.schedule.is_some() || profile.quiet_hours.is_some();
        if user.awaits_zone && (patch.contains_key("timezone") || has_times) {
            user.awaits_zone = false;
            self.put(Entity::User(user.clone()))?;
        }
        if changed.is_empty() {
            return Ok(());
        }
        let checked = profile.timezone.check();
        checked.map_err(|cause| Error::invalid_setting("timezone", cause))?;

        user.profile = profile;
        for channel in self.channel_ids_of(id) {
            let reschedule = report_schedules::reschedule(channel, self.now);
            self.batch.push(reschedule);
        }
        let detail = format!("fields: {}", changed.join(", "));
        self.audit(Some(caller), "user.profile", &user.name, &detail);
        self.put(Entity::User(user))
    }

    /// Puts a user who exists, with all that follows from a new name, role or standing.
    pub fn replace_user(&mut self, user: User) -> Result {
        let before = self.user(user.id)?.clone();
        let owner = Owner::User(user.id);

        if user.name != before.name {
            check_name("a user's name", &user.name).map_err(|error| error.with_field("name"))?;
            if self.named(&user.name).is_some_and(|holder| holder != owner) {
                return Err(name_taken(&user.name));
            }
            self.replace_in_views(owner, Some(&user.name))?;
        }

        // An older store may hold links of someone who was demoted before, and a promotion must not
        // revive them.
        if user.role != before.role || user.is_active() != before.is_active() {
            tokens::withdraw_links_made_by(&mut self.batch, user.id);
        }
        // A link that was sent to the address of a former name must not sign anybody in.
        let has_lost_name =
            user.name != before.name || (user.has_unverified_name && !before.has_unverified_name);
        if has_lost_name {
            self.batch.push(tokens::end_mailed_links(user.id));
        }
        if !user.is_active() {
            self.batch.push(tokens::end_sessions_and_links(user.id));
        } else if !before.is_active() {
            for channel in self.channel_ids_of(user.id) {
                try_afresh(&mut self.batch, channel, self.now);
            }
        }
        self.put(Entity::User(user.clone()))?;
        self.follow_name_with_site_address(&user)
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

        tokens::withdraw_links_made_by(&mut self.batch, id);
        self.batch.push(tokens::delete_all_of(id));
        self.remove_owner(Owner::User(id))
    }

    /// Whoever leaves a team takes their channels out of its subscriptions, and loses their turns and
    /// the boards that they made for it.
    pub fn put_team(&mut self, mut team: Team) -> Result {
        let owner = Owner::Team(team.id);
        let former_members = self.users_of(owner);
        let members = team.members.clone();
        for &user in former_members.iter().filter(|user| !members.contains(user)) {
            self.batch
                .push(tokens::revoke_boards_of_team(user, team.id));
        }
        if former_members.iter().any(|user| !members.contains(user)) {
            self.replace_feed_links(owner)?;
        }
        if let Some(rotation) = &mut team.rotation {
            rotation.members.retain(|user| members.contains(user));
            rotation
                .overrides
                .retain(|standing_in| members.contains(&standing_in.user));
        }
        self.put_with_present_duty(team)?;
        self.drop_blind_unless(former_members, owner)?;

        let channels = self.channels.clone();
        let may_stay = |id: ChannelId| {
            id.is_duty()
                || channels.get(&id).is_some_and(|channel| {
                    channel.user().is_none_or(|user| members.contains(&user))
                })
        };
        self.retain_channels(vec![owner], &may_stay)
    }

    /// Whoever has a feed's link can read it, so one that a former member knows must stop working.
    fn replace_feed_links(&mut self, owner: Owner) -> Result {
        let feeds: Vec<Channel> = self
            .channels_owned_by(owner)
            .filter(|channel| self.kinds.reach(channel) == Some(Reach::Fetched))
            .map(|channel| Channel::clone(channel))
            .collect();
        for mut feed in feeds {
            feed.secret = Some(ids::secret());
            self.put(Entity::Channel(feed))?;
        }
        Ok(())
    }

    /// Removes a user or a team, with their subscriptions, channels, silences and boards.
    pub fn remove_owner(&mut self, owner: Owner) -> Result {
        if let Owner::Team(team) = owner {
            for member in self.users_of(owner) {
                self.batch.push(tokens::revoke_boards_of_team(member, team));
            }
        }
        for subscription in self.subscriptions_where([owner], |_| true) {
            self.remove(subscription.id().0)?;
        }
        let channels: Vec<ChannelId> = self
            .channels_owned_by(owner)
            .map(|channel| channel.id)
            .collect();
        for channel in channels {
            self.remove_channel(channel)?;
        }
        for silence in self.silences.clone().values() {
            // Others count on a silence for everyone, so it outlasts its maker.
            if silence.owner == owner && !silence.is_for_everyone {
                self.remove(silence.id.0)?;
            }
        }
        self.replace_in_views(owner, None)?;
        self.drop_blind_unless(self.users_of(owner), owner)?;
        self.remove(owner.number())
    }

    /// Gives the owner a new name among the readers and writers of views, or takes them out of
    /// those. Whoever takes the old name afterwards must inherit nothing.
    fn replace_in_views(&mut self, owner: Owner, new_name: Option<&str>) -> Result {
        for view in self.views.clone().values() {
            if view.record.configured {
                continue;
            }
            let mut record = view.record.clone();
            let spec = &mut record.spec;
            for names in spec.readers.iter_mut().chain([&mut spec.writers]) {
                let count = names.len();
                names.retain(|name| self.named(name) != Some(owner));
                if names.len() < count {
                    names.extend(new_name.map(String::from));
                }
            }
            if new_name.is_none() && record.owner.map(Owner::User) == Some(owner) {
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
