//! Who is asking.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{AccountOrigin, Catalog, Owner, User};
use xsieve_engine::{Disabled, Error, Profile, Result, Role, Time, UserId};

/// A user who has shown who they are.
#[derive(Clone)]
pub struct Caller {
    pub(crate) user: Arc<User>,
}

impl Caller {
    pub(crate) fn new(user: &Arc<User>) -> Self {
        Self { user: user.clone() }
    }

    /// Acts for a user, or for whoever reads a team's channel. That sees what a member sees, and goes
    /// by the team's name.
    pub(crate) fn of_owner(catalog: &Catalog, owner: Owner) -> Result<Self> {
        let Some(user) = catalog.acting_user(owner) else {
            return Err(Error::unauthenticated(
                "this account is disabled or deleted; ask an administrator",
            ));
        };
        let named = User {
            name: catalog.name_of(owner).into(),
            ..User::clone(user)
        };
        Ok(Self::new(&Arc::new(named)))
    }

    pub(crate) fn unless_disabled(user: &Arc<User>) -> Result<Self> {
        if !user.is_active() {
            return Err(Error::unauthenticated(
                "this account is disabled; ask an administrator",
            ));
        }
        Ok(Self::new(user))
    }

    pub fn id(&self) -> UserId {
        self.user.id
    }

    pub fn name(&self) -> &str {
        &self.user.name
    }

    pub fn role(&self) -> Role {
        self.user.role
    }

    pub fn info(&self) -> UserInfo {
        UserInfo::of(&self.user)
    }

    pub fn require(&self, role: Role) -> Result {
        if self.role() >= role {
            return Ok(());
        }
        let needed = match role {
            Role::Admin => "an administrator",
            Role::Publisher | Role::Subscriber => "a publisher or an administrator",
        };
        Err(Error::forbidden(format!("only {needed} can do this")))
    }
}

/// What a bearer token proves: a user, perhaps only for publishing to one place.
#[derive(Clone)]
pub struct Credential {
    pub(crate) caller: Caller,
    pub(crate) view: Option<String>,
    pub(crate) scope: Option<String>,
    pub expires_at: Option<Time>,
}

impl Credential {
    /// A publication that names no scope goes to the token's own, or to the empty one.
    pub(crate) fn scope_for<'a>(&'a self, named: Option<&'a str>) -> &'a str {
        named.or(self.scope.as_deref()).unwrap_or_default()
    }
}

impl From<Caller> for Credential {
    fn from(caller: Caller) -> Self {
        Self {
            caller,
            view: None,
            scope: None,
            expires_at: None,
        }
    }
}

impl TryFrom<Credential> for Caller {
    type Error = Error;

    fn try_from(credential: Credential) -> Result<Self> {
        if credential.view.is_some() || credential.scope.is_some() {
            return Err(Error::forbidden("this token can only publish"));
        }
        Ok(credential.caller)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UserInfo {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    #[serde(flatten)]
    pub profile: Profile,
    pub has_password: bool,
    /// The site's directory checks their password, and gives their name.
    pub in_directory: bool,
    /// The account is tied to an entry of the directory, or to an identity at a provider.
    pub linked: bool,
    pub origin: AccountOrigin,
    /// The name is known to be theirs, so the records that name it belong to them.
    pub verified: bool,
    /// They cannot sign in, and are told nothing.
    pub disabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_because: Option<Disabled>,
    pub created_at: Time,
    /// A first API token, shown only when the user is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl UserInfo {
    pub(crate) fn of(user: &User) -> Self {
        Self {
            id: user.id,
            name: user.name.clone(),
            role: user.role,
            profile: user.profile.clone(),
            has_password: user.password_hash.is_some(),
            in_directory: user.follows_directory(),
            linked: user.directory_id.is_some() || user.identity.is_some(),
            origin: user.origin,
            verified: !user.has_unverified_name,
            disabled: !user.is_active(),
            disabled_because: user.disabled,
            created_at: user.created_at,
            token: None,
        }
    }
}
