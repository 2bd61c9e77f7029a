//! Signing in people whom an OpenID Connect provider knows.

use xsieve_engine::catalog::{AccountOrigin, Catalog, GroupRules, Membership, User};
use xsieve_engine::{Error, Result, UserId, check_name, fits_a_name};

use super::vouched::{account_of_name, follow_name, link, name_is_not_theirs};
use super::{ADMIN, Accounts, Admission};
use crate::editing::Edit;

/// A name that is not trusted is cut to this length, which leaves room for a number.
const LONGEST_PROVIDED_NAME: usize = 24;

/// What a provider says of somebody, and what the configuration makes of it.
#[derive(Clone, Debug, Default)]
pub struct ProvidedPerson {
    /// This is the issuer and the subject.
    pub identity: (String, String),
    pub name: String,
    /// Nobody can choose their own name at the provider, and its names are those in the data.
    pub is_name_trusted: bool,
    pub membership: Membership,
    pub group_rules: GroupRules,
}

impl Accounts {
    /// Signs them in if they have an account, or may get one.
    pub async fn log_in_as(
        &self,
        mut person: ProvidedPerson,
        admission: Option<Admission>,
    ) -> Result<String> {
        if person.is_name_trusted
            && let Some(name) = self.node.settings.sign_up.name_in(&person.name)
        {
            person.name = name;
        }
        let sought = person.clone();
        let found = self
            .editor
            .change(move |edit| find_or_link_account(edit, &sought))
            .await?;
        let user = match (found, admission) {
            (Some(user), _) => user,
            (None, Some(admission)) => {
                let catalog = self.catalog.current().await?;
                self.admit(admission, new_user(&catalog, &person)?, None)
                    .await?
            }
            (None, None) => {
                return Err(Error::forbidden(
                    "you have no account here; ask an administrator for an invitation",
                ));
            }
        };
        if !person.group_rules.is_empty() {
            let follow = move |edit: &mut Edit<'_>| {
                edit.follow_groups(user, &person.membership, &person.group_rules)
            };
            self.editor.change(follow).await?;
        }
        self.sessions.start(user).await
    }
}

fn find_or_link_account(edit: &mut Edit<'_>, person: &ProvidedPerson) -> Result<Option<UserId>> {
    let identity = Some(person.identity.clone());
    let known = edit.users.values().find(|user| user.identity == identity);
    if let Some(user) = known.cloned() {
        if person.is_name_trusted && !user.follows_directory() {
            follow_name(edit, user.id, &person.name)?;
        }
        return Ok(Some(user.id));
    }
    if !person.is_name_trusted {
        return Ok(None);
    }
    let Some(namesake) = account_of_name(edit, &person.name, &person.membership)? else {
        return Ok(None);
    };
    if namesake.identity.is_some() {
        return Err(name_is_not_theirs(
            &person.name,
            "belongs to somebody who had it at the provider before you",
        ));
    }
    // Its user may have left, and this be the next of that name.
    if !namesake.is_active() {
        return Err(name_is_not_theirs(
            &person.name,
            "belongs to an account that is disabled",
        ));
    }
    let id = namesake.id;
    let linked = User {
        identity,
        ..namesake.clone()
    };
    link(edit, linked, &person.identity.0)?;
    Ok(Some(id))
}

fn new_user(catalog: &Catalog, person: &ProvidedPerson) -> Result<User> {
    let mut user = User {
        identity: Some(person.identity.clone()),
        ..User::fresh()
    };
    if person.is_name_trusted {
        check_name("the name that the provider gives you", &person.name)?;
        user.name.clone_from(&person.name);
        user.origin = AccountOrigin::Site;
    } else {
        user.name = free_name_like(catalog, &person.name);
    }
    Ok(user)
}

/// The provider's name for someone must never lead to someone else's account.
fn free_name_like(catalog: &Catalog, provided: &str) -> String {
    let fitting = provided.chars().filter(|&c| fits_a_name(c));
    let cut: String = fitting.take(LONGEST_PROVIDED_NAME).collect();
    let stem = match cut.trim_start_matches(|c: char| !c.is_alphanumeric()) {
        "" => "user",
        stem => stem,
    };

    let mut name = stem.to_owned();
    let mut number = 1;
    while catalog.named(&name).is_some() || name.eq_ignore_ascii_case(ADMIN) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
