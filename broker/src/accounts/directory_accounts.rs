//! Keeping accounts in step with the site's directory.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use xsieve_engine::catalog::{AccountOrigin, User};
use xsieve_engine::{Disabled, Error, ErrorKind, Result, Span, UserId};

use super::ADMIN;
use super::vouched::put_person;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::site_directory::{Person, SiteDirectory};
use crate::editing::{Edit, Editor};

pub struct DirectoryAccounts {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
}

impl DirectoryAccounts {
    fn directory(&self) -> Option<Arc<dyn SiteDirectory>> {
        self.node.settings.directory.clone()
    }

    /// Gives `None` if the directory does not know the name with this password, or there is none.
    pub(super) async fn sign_in(&self, name: &str, password: &str) -> Result<Option<Caller>> {
        let Some(directory) = self.directory() else {
            return Ok(None);
        };
        // The way in for emergencies must not wait for the directory.
        if name == ADMIN {
            return Ok(None);
        }
        let checked = directory
            .check_password(name, password)
            .await
            .map_err(|cause| {
                tracing::error!("cannot check a password: {cause}");
                Error::unavailable(
                    "the site's directory cannot check your password now; the log says why",
                )
            })?;
        let Some(person) = checked else {
            return Ok(None);
        };
        let put = move |edit: &mut Edit<'_>| {
            put_person(edit, &person, directory.group_rules(), AccountOrigin::Site)
        };
        let user = self.editor.change(put).await?;
        self.catalog.caller(user).await.map(Some)
    }

    pub(crate) fn pause(&self) -> Duration {
        let interval = self.directory().map(|directory| directory.interval());
        interval.unwrap_or(Span::days(1)).into()
    }

    /// Gives accounts the names, teams and roles that the directory has, and disables those who
    /// have left. If it cannot be asked, nothing changes.
    pub async fn follow(&self) -> Result {
        let Some(directory) = self.directory() else {
            return Ok(());
        };
        let catalog = self.catalog.current().await?;
        let mut ids = Vec::new();
        let mut names = Vec::new();
        for user in catalog.users.values() {
            match &user.directory_id {
                Some(id) => ids.push(id.clone()),
                None if is_joined_unasked(user) => names.push(user.name.clone()),
                None => {}
            }
        }
        let mut people = directory.people_with_ids(&ids).await?;
        people.extend(directory.people_named(&names).await?);

        // An account that was made meanwhile has not been asked for.
        let expected = catalog
            .users
            .values()
            .filter(|user| must_be_in_directory(user));
        let expected: Vec<UserId> = expected.map(|user| user.id).collect();
        let follow = move |edit: &mut Edit<'_>| {
            let found = put_people(edit, &people, directory.as_ref())?;
            let mut missing = expected.clone();
            missing.retain(|user| !found.contains(user));
            disable_leavers(edit, missing)
        };
        for leaver in self.editor.change(follow).await? {
            self.node.wakeups.users.announce(leaver);
        }
        Ok(())
    }
}

/// Somebody with a password of their own keeps it until they sign in with the directory's.
fn is_joined_unasked(user: &User) -> bool {
    let has_own_way_in = user.password_hash.is_some() && user.origin == AccountOrigin::Local;
    !has_own_way_in && !user.has_unverified_name && user.name != ADMIN
}

fn must_be_in_directory(user: &User) -> bool {
    user.directory_id.is_some() || user.origin == AccountOrigin::Data
}

fn put_people(
    edit: &mut Edit<'_>,
    people: &[Person],
    directory: &dyn SiteDirectory,
) -> Result<HashSet<UserId>> {
    let mut found = HashSet::new();
    for person in people {
        match put_person(edit, person, directory.group_rules(), AccountOrigin::Site) {
            Ok(user) => {
                found.insert(user);
            }
            // One name that is in doubt must not keep everybody else out of step.
            Err(error) if error.is(ErrorKind::Forbidden) => {
                tracing::warn!("cannot follow the directory for one person: {error}");
            }
            Err(error) => return Err(error),
        }
    }
    Ok(found)
}

/// Gives those who were still active.
fn disable_leavers(edit: &mut Edit<'_>, missing: Vec<UserId>) -> Result<Vec<UserId>> {
    let mut leavers = Vec::new();
    for id in missing {
        let Some(user) = edit.active_user(id) else {
            continue;
        };
        let mut user = User::clone(user);
        user.disabled = Some(Disabled::LeftTheDirectory);
        edit.audit(None, "user.disable", &user.name, "is not in the directory");
        edit.replace_user(user)?;
        leavers.push(id);
    }
    Ok(leavers)
}
