//! The address that `accounts.email` gives each user whose name is known to be theirs.

use xsieve_engine::catalog::{Channel, Entity, Owner, User};
use xsieve_engine::{ChannelId, ChannelSpec, Error, Result, UserId};

use super::Edit;

impl Edit<'_> {
    /// An address that the settings no longer give stays, as a channel like any other.
    pub fn follow_setting_of_site_addresses(&mut self) -> Result {
        // A mistake in the setting must show at the start, even if there is nobody yet.
        self.address_for_name("name")?;
        for user in self.users.clone().values() {
            if let Some(spec) = self.address_due_to(user)? {
                self.put_site_address(user.id, spec)?;
            } else if let Some(former) = self.site_address_of(user.id) {
                let mut channel = Channel::clone(former);
                channel.is_site_address = false;
                // Nobody has shown that it is theirs, so it must not reset their password.
                channel.confirmed = false;
                self.put_regardless_of_quotas(Entity::Channel(channel))?;
            }
        }
        Ok(())
    }

    /// The address of a name that is not the user's any more may be somebody else's.
    pub(super) fn follow_name_with_site_address(&mut self, user: &User) -> Result {
        if let Some(spec) = self.address_due_to(user)? {
            return self.put_site_address(user.id, spec);
        }
        match self.site_address_of(user.id) {
            Some(former) => self.remove_channel(former.id),
            None => Ok(()),
        }
    }

    fn address_due_to(&self, user: &User) -> Result<Option<ChannelSpec>> {
        if user.has_unverified_name {
            return Ok(None);
        }
        self.address_for_name(&user.name)
    }

    fn address_for_name(&self, name: &str) -> Result<Option<ChannelSpec>> {
        let Ok(address) = self.sign_up.address_of(name) else {
            return Ok(None);
        };
        let mut carriers = self.kinds.carriers();
        let Some(email) = carriers.find(|carrier| carrier.capabilities().takes_password_resets)
        else {
            return Err(Error::invalid(
                "accounts.email needs a mail server, in the section [smtp]",
            ));
        };
        let refusal = |cause| Error::invalid(format!("accounts.email gives {address:?}: {cause}"));
        Ok(Some(ChannelSpec {
            kind: email.capabilities().kind.into(),
            address: email.check(&address).map_err(refusal)?,
            ..ChannelSpec::default()
        }))
    }

    /// A channel that has the address already is taken over, so that nothing is sent there twice.
    fn put_site_address(&mut self, user: UserId, spec: ChannelSpec) -> Result {
        let has_the_address = |channel: &Channel| {
            channel.spec.kind == spec.kind
                && channel.spec.address.eq_ignore_ascii_case(&spec.address)
        };
        let current = self.site_address_of(user);
        if current.is_some_and(|current| has_the_address(current)) {
            return Ok(());
        }
        let existing = current.or_else(|| {
            self.channels_of(user)
                .find(|channel| has_the_address(channel))
        });
        let mut channel = match existing {
            Some(existing) => Channel::clone(existing),
            None => Channel {
                id: ChannelId(self.new_id()),
                owner: Owner::User(user),
                spec: spec.clone(),
                created_at: self.now,
                ..Channel::default()
            },
        };
        channel.spec.address = spec.address;
        channel.is_site_address = true;
        channel.verified = true;
        channel.confirmed = true;
        self.put_regardless_of_quotas(Entity::Channel(channel))
    }
}
