//! Users and their profiles.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging, Patch, TokenSpec, check_name, patched};
use crate::catalog::{Entity, Owner, Team, User, ViewRecord};
use crate::change::Edit;
use crate::require;
use crate::store::sql;
use crate::{Broker, Error, Profile, Result, Role, Time, UserId};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    #[serde(default)]
    pub role: Role,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Role,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UserInfo {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    #[serde(flatten)]
    pub profile: Profile,
    pub has_password: bool,
    pub created_at: Time,
    /// A first API token, shown only when the user is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl UserInfo {
    pub(super) fn of(user: &User) -> Self {
        let User {
            id,
            name,
            role,
            profile,
            created_at,
            ..
        } = user.clone();
        Self {
            id,
            name,
            role,
            profile,
            has_password: user.password_hash.is_some(),
            created_at,
            token: None,
        }
    }
}

impl Edit<'_> {
    pub(super) fn claim_name(&self, what: &str, name: &str) -> Result {
        check_name(what, name)?;
        self.named(name).map_or(Ok(()), |_| {
            Err(Error::conflict(format!("the name {name:?} is taken")))
        })
    }

    /// Adds a user, filling in the id and the time.
    pub(super) fn add_user(&mut self, user: User) -> Result<User> {
        self.claim_name("a user's name", &user.name)?;
        let user = User {
            id: UserId(self.new_id()),
            created_at: self.now,
            ..user
        };
        self.put(Entity::User(user.clone())).map(|()| user)
    }

    pub(super) fn user(&self, id: UserId) -> Result<User> {
        self.users
            .get(&id)
            .map(|user| User::clone(user))
            .ok_or_else(|| id.not_found())
    }

    fn require_an_administrator(&self) -> Result {
        let is_left = self.users.values().any(|user| user.role == Role::Admin);
        if is_left {
            Ok(())
        } else {
            Err(Error::conflict("that would leave no administrator"))
        }
    }

    /// Removes what an owner has, and their name from views, so that whoever takes the name
    /// inherits nothing.
    pub(super) fn remove_owner(&mut self, owner: Owner) -> Result {
        let subscriptions = self
            .subscriptions_of(owner, Default::default())
            .map(|own| own.id().0);
        let silences = self
            .silences
            .values()
            .filter(|own| own.owner == owner)
            .map(|own| own.id.0);
        subscriptions
            .chain(silences)
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|id| self.remove(id))?;
        for view in self
            .views
            .clone()
            .values()
            .filter(|view| !view.record.configured)
        {
            let mut record = view.record.clone();
            let lists = record
                .spec
                .readers
                .iter_mut()
                .chain([&mut record.spec.writers]);
            lists.for_each(|names| names.retain(|name| self.named(name) != Some(owner)));
            record.owner = record.owner.filter(|&user| Owner::User(user) != owner);
            if (&record.spec, record.owner) != (view.spec(), view.record.owner) {
                self.put(Entity::View(ViewRecord {
                    since: self.version,
                    ..record
                }))?;
            }
        }
        self.drop_blind_unless(self.users_of(owner), owner)?;
        self.remove(owner.number())
    }
}

impl Broker {
    /// Makes the user `admin`, if a token was given for it.
    pub(crate) async fn ensure_token_user(&self) -> Result {
        if self.settings.admin_token.is_none() {
            return Ok(());
        }
        self.change(|edit| match edit.user_named("admin") {
            Some(user) => require(
                user.role == Role::Admin,
                "XSIEVE_ADMIN_TOKEN is set, but the user admin is no administrator",
            ),
            None => {
                edit.audit(None, "user.create", "admin", Role::Admin.name());
                edit.add_user(User {
                    name: "admin".into(),
                    role: Role::Admin,
                    ..User::default()
                })
                .map(drop)
            }
        })
        .await
    }

    pub async fn create_user(
        &self,
        caller: &Caller,
        NewUser { name, role }: NewUser,
    ) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let (broker, caller) = (self.clone(), caller.clone());
        self.change(move |edit| {
            let user = edit.add_user(User {
                name: name.clone(),
                role,
                ..User::default()
            })?;
            edit.audit(Some(&caller), "user.create", &name, role.name());
            let (token, insert) = broker.mint_api_token(
                user.id,
                TokenSpec {
                    name: "first".into(),
                    ..TokenSpec::default()
                },
            );
            edit.batch.push(insert);
            Ok(UserInfo {
                token: token.token,
                ..UserInfo::of(&user)
            })
        })
        .await
    }

    pub async fn users(&self, caller: &Caller, paging: &Paging) -> Result<Page<UserInfo>> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog().await?;
        Ok(paging
            .of(
                catalog
                    .users
                    .values()
                    .filter(|user| paging.finds(&user.name)),
                |user| user.id,
            )?
            .map(|user| UserInfo::of(user)))
    }

    pub async fn user(&self, caller: &Caller, id: UserId) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        self.caller(id).await.map(|user| user.info())
    }

    pub async fn change_user(
        &self,
        caller: &Caller,
        id: UserId,
        UserChange { role }: UserChange,
    ) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        self.change(move |edit| {
            let before = edit.user(id)?;
            // An older store may hold links of someone who was demoted before, and a promotion must
            // not revive them.
            if before.role != role {
                edit.withdraw_links_made_by(id);
            }
            let user = User { role, ..before };
            edit.audit(Some(&caller), "user.change", &user.name, role.name());
            edit.put(Entity::User(user.clone()))?;
            edit.require_an_administrator()
                .map(|()| UserInfo::of(&user))
        })
        .await
    }

    /// Their views pass to the administrators.
    pub async fn delete_user(&self, caller: &Caller, id: UserId) -> Result {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        self.change(move |edit| {
            let user = edit.user(id)?;
            edit.audit(Some(&caller), "user.delete", &user.name, "");
            for team in edit.teams_of(id).cloned().collect::<Vec<_>>() {
                let members = team
                    .members
                    .iter()
                    .copied()
                    .filter(|&member| member != id)
                    .collect();
                edit.put_team(Team {
                    members,
                    ..Team::clone(&team)
                })?;
            }
            edit.channels_of(id)
                .map(|own| own.id)
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|own| edit.remove_channel(own))?;
            edit.withdraw_links_made_by(id);
            edit.batch
                .push(sql!("DELETE FROM tokens WHERE owner = ?", id));
            edit.remove_owner(Owner::User(id))?;
            edit.require_an_administrator()
        })
        .await
    }

    pub async fn change_profile(&self, caller: &Caller, patch: Patch) -> Result<UserInfo> {
        let id = caller.id();
        self.change(move |edit| {
            let mut user = edit.user(id)?;
            user.profile = patched(&user.profile, &patch)?;
            user.profile.timezone.check().map_err(Error::invalid)?;
            for channel in edit.channels_of(id).map(|own| own.id).collect::<Vec<_>>() {
                crate::reports::reschedule(channel, edit.now, &mut edit.batch);
            }
            edit.put(Entity::User(user.clone()))
                .map(|()| UserInfo::of(&user))
        })
        .await
    }
}
