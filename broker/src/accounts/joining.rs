//! What people do for their own accounts: getting one, and choosing its password.

use std::collections::BTreeSet;
use std::sync::Arc;

use xsieve_engine::catalog::{AccountOrigin, Catalog, Channel, Entity, User};
use xsieve_engine::deliveries::DeliveryKind;
use xsieve_engine::reports::Zone;
use xsieve_engine::{ErrorKind, Result, Role, Span, UserId, require, require_setting};
use xsieve_store::tables::tokens::{self, TokenPurpose};

use super::invitations::{Invitations, Offer, used_up};
use super::sessions::Sessions;
use super::{ADMIN, passwords};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::queueing::send_account_email;
use crate::base::throttle::Throttle;
use crate::editing::{Edit, Editor, name_taken};

const REGISTRATIONS_FROM_CLIENT: Throttle = Throttle {
    most_uses: 20,
    within: Span::hours(1),
    refusal: "too many registrations; try again later",
};
const PASSWORD_CHANGES: Throttle = Throttle {
    most_uses: 10,
    within: Span::minutes(10),
    refusal: "too many attempts; try again in a few minutes",
};
const RESETS_FROM_CLIENT: Throttle = Throttle {
    most_uses: 30,
    within: Span::hours(1),
    refusal: "too many requests for a new password; try again later",
};
const RESETS_OF_NAME: Throttle = Throttle {
    most_uses: 3,
    ..RESETS_FROM_CLIENT
};

/// On what grounds someone gets an account.
#[derive(Clone)]
pub enum Admission {
    /// They have the secret of an invitation's link.
    Invited(String),
    /// The caller has checked that the site lets them in.
    Open,
}

pub struct NewAccount {
    pub name: String,
    pub password: String,
    pub timezone: Option<String>,
}

/// A method that returns a `String` signs the user in, and gives the secret of the session.
pub struct Accounts {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) kinds: Arc<ChannelKinds>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) invitations: Arc<Invitations>,
}

impl Accounts {
    /// `client` is where the request came from.
    pub async fn register(
        &self,
        admission: Admission,
        account: NewAccount,
        client: &str,
    ) -> Result<String> {
        if matches!(admission, Admission::Open) {
            REGISTRATIONS_FROM_CLIENT
                .count(&self.node, &format!("register {client}"))
                .await?;
        }
        let mut user = User {
            name: account.name.trim().into(),
            ..User::fresh()
        };
        if let Some(zone) = account.timezone.map(Zone)
            && zone.check().is_ok()
        {
            user.profile.timezone = zone;
            user.awaits_zone = false;
        }
        let user = self.admit(admission, user, Some(account.password)).await?;
        self.sessions.start(user).await
    }

    pub(super) async fn admit(
        &self,
        admission: Admission,
        mut user: User,
        password: Option<String>,
    ) -> Result<UserId> {
        let offer = match &admission {
            Admission::Invited(secret) => self.invitations.read(secret).await?,
            Admission::Open => Offer {
                role: Role::Subscriber,
                is_first: false,
            },
        };
        user.role = offer.role;
        user.has_unverified_name = user.role != Role::Admin && user.origin == AccountOrigin::Local;
        require(
            user.role == Role::Admin || !user.name.eq_ignore_ascii_case(ADMIN),
            "the name admin is kept for an administrator",
        )?;
        if let Some(password) = password {
            user.password_hash = Some(passwords::hash(password).await?);
        }

        let mut detail = user.role.name().to_owned();
        if let Admission::Invited(secret) = &admission {
            let link = self.invitations.name_link(TokenPurpose::Invitation, secret);
            detail = format!("{detail}, by {}", link.await?);
        }

        let join = move |edit: &mut Edit<'_>| {
            if user.has_unverified_name && is_named_by_a_view(edit, &user.name) {
                return Err(name_taken(&user.name));
            }
            if offer.is_first && edit.has_administrator() {
                return Err(used_up());
            }
            if let Admission::Invited(secret) = &admission {
                edit.batch.guard(tokens::use_up(secret));
            }
            edit.audit_own_account(&user.name, "user.join", &detail);
            edit.add_user(user.clone())
        };
        match self.editor.change(join).await {
            Ok(user) => Ok(user.id),
            Err(error) if error.is(ErrorKind::Outdated) => Err(used_up()),
            Err(error) => Err(error),
        }
    }

    /// All the user's other sessions end.
    pub async fn change_password(
        &self,
        caller: &Caller,
        current: String,
        new: String,
    ) -> Result<String> {
        PASSWORD_CHANGES
            .count(&self.node, &format!("password {}", caller.id()))
            .await?;
        if let Some(hash) = &caller.user.password_hash {
            let is_right = passwords::verify(current, Some(hash.clone())).await?;
            require_setting("current", is_right, "the current password is wrong")?;
        }
        let how = "changed while signed in".into();
        self.set_password(caller.id(), new, how).await
    }

    pub async fn reset_password(&self, secret: &str, password: String) -> Result<String> {
        let user = self.invitations.read_reset(secret).await?;
        let link = self.invitations.name_link(TokenPurpose::Reset, secret);
        let how = format!("reset by {}", link.await?);
        self.set_password(user.id(), password, how).await
    }

    /// `how` is for the audit log.
    async fn set_password(&self, id: UserId, password: String, how: String) -> Result<String> {
        let hash = passwords::hash(password).await?;
        let set = move |edit: &mut Edit<'_>| {
            let mut user = User::clone(edit.user(id)?);
            require(
                !user.follows_directory() || edit.node.settings.directory.is_none(),
                "you sign in with your password of the site's directory, so change it there",
            )?;
            user.password_hash = Some(hash.clone());
            edit.batch.push(tokens::end_sessions_and_links(id));
            edit.audit_own_account(&user.name, "user.password", &how);
            edit.put(Entity::User(user))
        };
        self.editor.change(set).await?;
        self.sessions.start(id).await
    }

    /// Takes a user's name or one of their confirmed addresses, and sends a link to the first of
    /// those addresses. Whether there is such a user does not show.
    pub async fn request_reset(&self, name: &str, client: &str) -> Result {
        let name = name.trim();
        RESETS_FROM_CLIENT
            .count(&self.node, &format!("reset from {client}"))
            .await?;
        RESETS_OF_NAME
            .count(&self.node, &format!("reset {}", name.to_lowercase()))
            .await?;

        let catalog = self.catalog.current().await?;
        for channel in self.channels_for_reset(&catalog, name) {
            send_account_email(&self.node, channel, DeliveryKind::Reset).await?;
        }
        Ok(())
    }

    /// Gives one channel of each user who has this name or this address. An address only finds its
    /// user, since a later one may be a list's, whose readers must not get the account.
    fn channels_for_reset<'c>(&self, catalog: &'c Catalog, typed: &str) -> Vec<&'c Arc<Channel>> {
        let is_suitable = |channel: &&Arc<Channel>| self.takes_resets(catalog, channel);
        let mut users: BTreeSet<UserId> = catalog
            .channels
            .values()
            .filter(|channel| channel.spec.address.eq_ignore_ascii_case(typed))
            .filter(is_suitable)
            .filter_map(|channel| channel.user())
            .collect();
        users.extend(catalog.user_named(typed).map(|user| user.id));

        let first_of = |user| {
            let suitable = catalog.channels_of(user).filter(is_suitable);
            // Unsubscribing stops reports, and must not lock anyone out.
            suitable.min_by_key(|channel| channel.spec.disabled)
        };
        users.into_iter().filter_map(first_of).collect()
    }

    fn takes_resets(&self, catalog: &Catalog, channel: &Channel) -> bool {
        let Some(user) = channel.user().and_then(|id| catalog.active_user(id)) else {
            return false;
        };
        let is_in_directory = user.follows_directory() && self.node.settings.directory.is_some();
        if user.identity.is_some() || is_in_directory {
            return false;
        }
        // Nobody has shown that the address which the site gives an administrator is theirs.
        if !channel.confirmed || (channel.is_site_address && user.role == Role::Admin) {
            return false;
        }
        let carrier = self.kinds.find(channel);
        carrier.is_some_and(|carrier| carrier.capabilities().takes_password_resets)
    }
}

/// Whoever gave themselves such a name would gain access to the view.
fn is_named_by_a_view(catalog: &Catalog, name: &str) -> bool {
    let name = name.to_lowercase();
    catalog.views.values().any(|view| {
        let readers = view.spec().readers.iter().flatten();
        let mut listed = readers.chain(&view.spec().writers);
        listed.any(|listed| listed.to_lowercase() == name)
    })
}
