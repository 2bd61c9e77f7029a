//! Keeping each team's duties in step with its rotation.

use xsieve_engine::catalog::{Entity, Owner, Team};
use xsieve_engine::reports::Entry;
use xsieve_engine::rules::Notice;
use xsieve_engine::warnings::Announcements;
use xsieve_engine::{ChannelId, Error, Layout, Result, Severity, Status, UserId};

use super::Edit;

impl Edit<'_> {
    /// The new duties make the team's scopes due, and so the new person is told what is open.
    pub fn put_with_present_duty(&mut self, mut team: Team) -> Result {
        let former = team.duty;
        team.duty = self.duty_by_clock(&team, self.now);
        if team.duty != former {
            team.duty_as_of = self.now;
        }
        self.put(Entity::Team(team.clone()))?;

        if team.duty.on_call != former.on_call
            && let Some(user) = team.duty.on_call
        {
            let name = self.name_of(Owner::User(user)).to_owned();
            self.audit(None, "team.hand_over", &team.name, &name);
            self.announce_shift(&team, user);
        }
        Ok(())
    }

    fn announce_shift(&mut self, team: &Team, user: UserId) {
        let Some(shift) = self.roster_of(team).map(|roster| roster.shift_at(self.now)) else {
            return;
        };
        let until = self.local_time(Owner::User(user), shift.ends_at);
        let notice = Notice {
            status: Status::OnCall,
            at: self.now,
            ..Notice::default()
        };
        let mut notice = notice.saying(format!("you are on call for {} until {until}", team.name));
        notice.addendum.shift_for = Some(team.id);

        let mut announcements = Announcements::default();
        for id in self.duty_channels(user) {
            if let Some(channel) = self.channels.get(&id)
                && channel.is_usable()
                && channel.min_severity() <= Severity::Warning
                && self.kinds.layout(channel) == Some(Layout::ForPeople)
            {
                announcements.add_hand_over(id, Entry::of_xsieve(notice.clone()));
            }
        }
        self.journal.add_announcements(announcements);
    }

    pub(super) fn check_has_rotation(&self, owner: Owner, duty: ChannelId) -> Result {
        let cause = match owner {
            Owner::Team(id)
                if self
                    .teams
                    .get(&id)
                    .is_some_and(|team| team.rotation.is_some()) =>
            {
                return Ok(());
            }
            Owner::Team(_) => format!(
                "{duty} needs a rotation, and the team {} has none",
                self.name_of(owner)
            ),
            Owner::User(_) => format!("{duty} is for a team's subscription, so give team"),
        };
        Err(Error::invalid_field("channels", cause))
    }

    /// Without a rotation, a subscription that names a duty would tell nobody.
    pub fn check_names_no_duty(&self, team: &Team) -> Result {
        match self.subscription_with_duty(team) {
            Some(subscription) => Err(Error::conflict(format!(
                "the subscription {:?} tells whoever is on call; give it other channels first",
                subscription.name()
            ))),
            None => Ok(()),
        }
    }
}
