//! Users and their profiles.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Entity, User};
use xsieve_engine::{Error, Patch, Result, Role, UserId, patched, require};
use xsieve_store::tables::{report_schedules, tokens};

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
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Role,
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
                ..User::default()
            })?;
            Ok(())
        };
        self.editor.change(add).await
    }

    pub async fn create(&self, caller: &Caller, new: NewUser) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let create = move |edit: &mut Edit<'_>| {
            let user = edit.add_user(User {
                name: new.name.clone(),
                role: new.role,
                ..User::default()
            })?;
            edit.audit(Some(&caller), "user.create", &user.name, user.role.name());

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
        Ok(self.catalog.caller(id).await?.info())
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: UserId,
        change: UserChange,
    ) -> Result<UserInfo> {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let set_role = move |edit: &mut Edit<'_>| {
            let mut user = User::clone(edit.user(id)?);
            // An older store may hold links of someone who was demoted before, and a promotion must
            // not revive them.
            if user.role != change.role {
                tokens::withdraw_links_made_by(&mut edit.batch, id);
            }
            user.role = change.role;
            edit.audit(Some(&caller), "user.change", &user.name, user.role.name());
            edit.put(Entity::User(user.clone()))?;
            require_an_administrator(edit)?;
            Ok(UserInfo::of(&user))
        };
        self.editor.change(set_role).await
    }

    pub async fn delete(&self, caller: &Caller, id: UserId) -> Result {
        caller.require(Role::Admin)?;
        let caller = caller.clone();
        let delete = move |edit: &mut Edit<'_>| {
            let name = edit.user(id)?.name.clone();
            edit.audit(Some(&caller), "user.delete", &name, "");
            edit.remove_user(id)?;
            require_an_administrator(edit)
        };
        self.editor.change(delete).await?;
        self.node.wakeups.users.announce(id);
        Ok(())
    }

    pub async fn change_profile(&self, caller: &Caller, patch: Patch) -> Result<UserInfo> {
        let id = caller.id();
        let change = move |edit: &mut Edit<'_>| {
            let mut user = User::clone(edit.user(id)?);
            user.profile = patched(&user.profile, &patch)?;
            user.profile.timezone.check().map_err(Error::invalid)?;
            for channel in edit.channel_ids_of(id) {
                edit.batch
                    .push(report_schedules::reschedule(channel, edit.now));
            }
            edit.put(Entity::User(user.clone()))?;
            Ok(UserInfo::of(&user))
        };
        // A new frequency can make a report due at once, which must have all the news so far.
        self.node.store_up_to_date().await?;
        self.editor.change(change).await
    }
}

fn require_an_administrator(catalog: &Catalog) -> Result {
    if !catalog.has_administrator() {
        return Err(Error::conflict("that would leave no administrator"));
    }
    Ok(())
}
