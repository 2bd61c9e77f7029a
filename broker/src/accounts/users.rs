//! Users and their profiles.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{AccountOrigin, Catalog, User};
use xsieve_engine::{Disabled, Error, Patch, Result, Role, UserId, Zone, require};

use super::ADMIN;
use super::directory::Directory;
use super::tokens::{TokenSpec, mint_api_token};
use crate::base::caller::{Caller, UserInfo};
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::editing::{Edit, Editor};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    #[serde(default)]
    pub role: Role,
    /// Whether they get a first API token, which the reply shows. They do by default.
    pub token: Option<bool>,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Option<Role>,
    /// A name that an administrator gives is verified.
    pub name: Option<String>,
    pub verified: Option<bool>,
    pub disabled: Option<bool>,
    /// Only false, which unties the account from the directory's entry and the provider's identity.
    pub linked: Option<bool>,
}

pub struct Users {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
}

impl Users {
    pub async fn directory(&self) -> Result<Directory> {
        self.catalog.current().await.map(Directory)
    }

    pub async fn has_administrator(&self) -> Result<bool> {
        Ok(self.catalog.current().await?.has_administrator())
    }

    /// Makes the user `admin`, if a token was given for it.
    pub(crate) async fn add_user_of_admin_token(&self) -> Result {
        if self.node.settings.admin_token.is_none() {
            return Ok(());
        }
        let add = |edit: &mut Edit<'_>| {
            if let Some(user) = edit.user_named(ADMIN) {
                let refusal = "XSIEVE_ADMIN_TOKEN is set, but the user admin is no administrator";
                return require(user.role == Role::Admin, refusal);
            }
            edit.audit(None, "user.create", ADMIN, Role::Admin.name());
            edit.add_user(User {
                name: ADMIN.into(),
                role: Role::Admin,
                ..User::fresh()
            })?;
            Ok(())
        };
        self.editor.change(add).await
    }

    pub(crate) async fn give_site_addresses(&self) -> Result {
        self.editor
            .change(|edit| edit.follow_setting_of_site_addresses())
            .await
    }

    pub async fn create(&self, caller: &Caller, new: NewUser) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let user = edit.add_user(User {
                name: new.name.clone(),
                role: new.role,
                ..User::fresh()
            })?;
            edit.audit(Some(&caller), "user.create", &user.name, user.role.name());
            if new.token == Some(false) {
                return Ok(UserInfo::of(&user));
            }

            let spec = TokenSpec {
                name: "first".into(),
                ..TokenSpec::default()
            };
            let (first, insert) = mint_api_token(edit.node, user.id, spec);
            edit.batch.push(insert);
            Ok(UserInfo {
                token: first.token,
                ..UserInfo::of(&user)
            })
        };
        self.editor.change(create).await
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<UserInfo>> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog.current().await?;
        let found = catalog
            .users
            .values()
            .filter(|user| paging.finds(&user.name));
        let page = paging.of(found, |user| user.id)?;
        Ok(page.map(|user| UserInfo::of(user)))
    }

    pub async fn get(&self, caller: &Caller, id: UserId) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog.current().await?;
        Ok(UserInfo::of(catalog.user(id)?))
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: UserId,
        change: UserChange,
    ) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let apply = move |edit: &mut Edit<'_>| change.apply(edit, &caller, id);
        let changed = self.editor.change(apply).await?;
        self.node.wakeups.users.announce(id);
        Ok(changed)
    }

    pub async fn delete(&self, caller: &Caller, id: UserId) -> Result {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            let name = edit.user(id)?.name.clone();
            edit.audit(Some(&caller), "user.delete", &name, "");
            if let Some(heir) = heir_of(edit, id, &caller) {
                edit.pass_on_subscriptions_for_owners(id, heir)?;
            }
            edit.remove_user(id)?;
            require_an_administrator(edit)
        };
        self.editor.change(delete).await?;
        self.node.wakeups.users.announce(id);
        Ok(())
    }

    pub async fn change_profile(&self, caller: &Caller, patch: Patch) -> Result<UserInfo> {
        let caller = caller.clone();
        let change = move |edit: &mut Edit<'_>| {
            edit.patch_profile(&caller, caller.id(), &patch)?;
            Ok(UserInfo::of(edit.user(caller.id())?))
        };
        // A new frequency can make a report due at once, which must have all the news so far.
        self.node.store_up_to_date().await?;
        self.editor.change(change).await
    }

    /// Gives a user their browser's time zone, unless one was ever chosen for them. Says whether
    /// their zone has changed.
    pub async fn adopt_zone(&self, caller: &Caller, name: &str) -> Result<bool> {
        if !caller.user.awaits_zone || Zone(name.into()).check().is_err() {
            return Ok(false);
        }
        let caller = caller.clone();
        let name = name.to_owned();
        let adopt = move |edit: &mut Edit<'_>| {
            let user = edit.user(caller.id())?.clone();
            if !user.awaits_zone {
                return Ok(false);
            }
            let former = &user.profile.timezone.0;
            let zone = if has_scheduled_subscription(edit, user.id) {
                former
            } else {
                &name
            };
            let patch = Patch::from_iter([("timezone".into(), zone.as_str().into())]);
            edit.patch_profile(&caller, user.id, &patch)?;
            Ok(zone != former)
        };
        self.editor.change(adopt).await
    }
}

impl UserChange {
    fn apply(&self, edit: &mut Edit<'_>, caller: &Caller, id: UserId) -> Result<UserInfo> {
        let mut user = User::clone(edit.user(id)?);
        let is_of_admin_token = user.name == ADMIN && edit.node.settings.admin_token.is_some();
        if self.linked == Some(false) {
            edit.audit(Some(caller), "user.unlink", &user.name, "");
            user.directory_id = None;
            user.identity = None;
            user.origin = AccountOrigin::Local;
        }
        require(
            self.linked != Some(true),
            "an account is linked when its user signs in",
        )?;
        if edit.node.settings.directory.is_some() {
            self.check_directory_will_not_undo(&user)?;
        }

        let mut note = |act: &str, detail: &str| edit.audit(Some(caller), act, &user.name, detail);

        if let Some(role) = self.role {
            note("user.change", role.name());
            user.role = role;
            user.own_role = None;
        }
        if let Some(disabled) = self.disabled {
            let act = if disabled {
                "user.disable"
            } else {
                "user.enable"
            };
            note(act, "");
            user.disabled = disabled.then_some(Disabled::ByAdministrator);
        }
        if let Some(verified) = self.verified {
            note("user.verify", if verified { "yes" } else { "no" });
            user.has_unverified_name = !verified;
        }
        if let Some(name) = &self.name
            && *name != user.name
        {
            note("user.rename", name);
            user.name.clone_from(name);
            user.has_unverified_name = self.verified == Some(false);
        }

        require(
            !is_of_admin_token || (user.name == ADMIN && user.is_active()),
            "XSIEVE_ADMIN_TOKEN is set, so the user admin cannot be renamed or disabled",
        )?;
        edit.replace_user(user.clone())?;
        require_an_administrator(edit)?;
        Ok(UserInfo::of(&user))
    }

    fn check_directory_will_not_undo(&self, user: &User) -> Result {
        let has_left = user.disabled == Some(Disabled::LeftTheDirectory);
        let enables_leaver =
            has_left && user.must_be_in_directory() && self.disabled == Some(false);
        require(
            !enables_leaver,
            "this user is not in the directory; add them there, or unlink the account first",
        )?;
        let renames = self.name.as_ref().is_some_and(|name| *name != user.name);
        let changes_name = renames || self.verified == Some(false);
        let has_name_of_directory = user.follows_directory() && !has_left;
        require(
            !(changes_name && has_name_of_directory),
            "the directory gives this user's name; change it there, or unlink the account first",
        )
    }
}

/// Its reports would move to other times with the user's zone.
fn has_scheduled_subscription(catalog: &Catalog, user: UserId) -> bool {
    let mut subscriptions = catalog.subscriptions_for(user);
    subscriptions.any(|subscription| subscription.policy().schedule.is_some())
}

/// Gives the administrator who deletes a user, or another one if they delete themselves.
fn heir_of(catalog: &Catalog, user: UserId, caller: &Caller) -> Option<UserId> {
    if caller.id() != user {
        return Some(caller.id());
    }
    let mut others = catalog.users.values().filter(|other| other.id != user);
    let heir = others.find(|other| other.role == Role::Admin && other.is_active())?;
    Some(heir.id)
}

fn require_an_administrator(catalog: &Catalog) -> Result {
    if !catalog.has_administrator() {
        return Err(Error::conflict("that would leave no administrator"));
    }
    Ok(())
}
