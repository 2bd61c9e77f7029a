//! Keeping accounts in step with the site's directory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use xsieve_engine::catalog::{AccountOrigin, Catalog, GroupRules, User};
use xsieve_engine::{Disabled, Error, Result, Span, UserId};

use super::ADMIN;
use super::vouched::{follow_person, put_person};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::site_directory::{Person, SiteDirectory};
use crate::editing::{Edit, Editor};

/// More than these, and more than half of everybody, do not leave at once.
const MOST_LEAVERS_TAKEN_ON_TRUST: usize = 4;

pub struct DirectoryAccounts {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    editor: Arc<Editor>,
    /// This says why this node could not follow the directory the last time.
    failure: Mutex<Option<String>>,
}

/// What the directory says of the accounts.
#[derive(Default)]
struct RollCall {
    present: Vec<(UserId, Person)>,
    /// These are still active.
    absent: Vec<UserId>,
}

impl DirectoryAccounts {
    pub(crate) fn new(node: Arc<Node>, catalog: Arc<CatalogCache>, editor: Arc<Editor>) -> Self {
        Self {
            node,
            catalog,
            editor,
            failure: Mutex::default(),
        }
    }

    fn directory(&self) -> Option<Arc<dyn SiteDirectory>> {
        self.node.settings.directory.clone()
    }

    /// The way in for emergencies must not wait for the directory.
    pub(super) fn may_know(&self, name: &str) -> bool {
        self.directory().is_some() && name != ADMIN
    }

    /// Gives `None` if the directory does not know the name with this password.
    pub(super) async fn sign_in(&self, name: &str, password: &str) -> Result<Option<Caller>> {
        let Some(directory) = self.directory() else {
            return Ok(None);
        };
        let checked = directory
            .check_password(name, password)
            .await
            .map_err(|cause| {
                tracing::error!("cannot check a password: {cause}");
                Error::unavailable(
                    "the site's directory cannot check your password now; \
                     try later, or sign in another way",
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

    pub(crate) fn failure(&self) -> Option<String> {
        self.failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Gives accounts the names, teams and roles that the directory has, and disables those who
    /// have left. If it cannot be asked, nothing changes.
    pub async fn follow(&self) -> Result {
        let Some(directory) = self.directory() else {
            return Ok(());
        };
        let outcome = self.compare_with(directory).await;
        let failure = outcome.as_ref().err().map(Error::to_string);
        *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = failure;
        outcome
    }

    async fn compare_with(&self, directory: Arc<dyn SiteDirectory>) -> Result {
        directory.check_works().await?;
        let catalog = self.catalog.current().await?;
        let roll_call = RollCall::take(&catalog, directory.as_ref()).await?;
        roll_call.check_is_credible()?;

        let leavers = roll_call.absent.clone();
        let apply = move |edit: &mut Edit<'_>| roll_call.apply(edit, directory.group_rules());
        self.editor.change(apply).await?;
        for leaver in leavers {
            let name = &catalog.user(leaver)?.name;
            tracing::info!("the user {name} is not in the directory, and is disabled");
            self.node.wakeups.users.announce(leaver);
        }
        Ok(())
    }
}

impl RollCall {
    async fn take(catalog: &Catalog, directory: &dyn SiteDirectory) -> Result<Self> {
        let users: Vec<&Arc<User>> = catalog.users.values().collect();
        let ids: Vec<String> = users
            .iter()
            .filter_map(|user| user.directory_id.clone())
            .collect();
        let unknown = users.iter().filter(|user| is_sought_by_name(user));
        let names: Vec<String> = unknown.map(|user| user.name.clone()).collect();

        let mut by_id = HashMap::new();
        for person in directory.people_with_ids(&ids).await? {
            by_id.insert(person.id.clone(), person);
        }
        let mut by_name = HashMap::new();
        for person in directory.people_named(&names).await? {
            if !by_id.contains_key(&person.id) {
                by_name.insert(person.name.to_lowercase(), person);
            }
        }

        let mut roll_call = Self::default();
        for user in users {
            let person = match &user.directory_id {
                Some(id) => by_id.get(id),
                None => by_name.get(&user.name.to_lowercase()),
            };

            match person {
                Some(person) => roll_call.present.push((user.id, person.clone())),
                None if user.must_be_in_directory() && user.is_active() => {
                    roll_call.absent.push(user.id)
                }
                None => {}
            }
        }
        Ok(roll_call)
    }

    fn check_is_credible(&self) -> Result {
        let absent = self.absent.len();
        if absent <= MOST_LEAVERS_TAKEN_ON_TRUST.max(self.present.len()) {
            return Ok(());
        }
        Err(Error::conflict(format!(
            "it lacks {absent} users and has only {}, so nothing was changed; check base, filter \
             and id_attribute, or disable or unlink those users yourself",
            self.present.len()
        )))
    }

    /// An account may have been deleted or disabled while the directory was being asked.
    fn apply(&self, edit: &mut Edit<'_>, rules: &GroupRules) -> Result {
        for (id, person) in &self.present {
            if edit.users.contains_key(id) {
                follow_person(edit, *id, person, rules)?;
            }
        }
        for &id in &self.absent {
            if let Some(user) = edit.active_user(id) {
                let mut user = User::clone(user);
                user.disabled = Some(Disabled::LeftTheDirectory);
                edit.audit(None, "user.disable", &user.name, "is not in the directory");
                edit.replace_user(user)?;
            }
        }
        Ok(())
    }
}

fn is_sought_by_name(user: &User) -> bool {
    user.directory_id.is_none() && !user.has_unverified_name && user.name != ADMIN
}
