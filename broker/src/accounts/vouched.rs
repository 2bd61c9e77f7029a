//! The accounts of people whom the site vouches for, by its directory or a trusted provider.

use xsieve_engine::catalog::{AccountOrigin, Catalog, GroupRules, Membership, User};
use xsieve_engine::{Disabled, Error, Result, Role, UserId, check_name};
use xsieve_store::tables::tokens;

use super::ADMIN;
use crate::base::site_directory::Person;
use crate::editing::Edit;

/// Finds the account that the site's name for somebody leads to. It fails if the name is taken, but
/// not known to be theirs.
pub(super) fn account_of_name<'c>(
    catalog: &'c Catalog,
    name: &str,
    membership: &Membership,
) -> Result<Option<&'c User>> {
    if name.eq_ignore_ascii_case(ADMIN) {
        return Err(name_is_not_theirs(name, "is kept for an administrator"));
    }
    let Some(user) = catalog.user_named(name) else {
        return match catalog.named(name) {
            Some(_) => Err(name_is_not_theirs(name, "is a team's")),
            None => Ok(None),
        };
    };
    if user.has_unverified_name {
        return Err(name_is_not_theirs(
            name,
            "belongs to somebody who chose it when they registered",
        ));
    }
    // An administrator's name counts as verified, though they may have chosen it.
    let is_local_administrator = user.role == Role::Admin && user.origin == AccountOrigin::Local;
    if is_local_administrator && membership.role != Some(Role::Admin) {
        return Err(name_is_not_theirs(
            name,
            "belongs to an administrator, and your groups make you none",
        ));
    }
    Ok(Some(user))
}

pub(super) fn name_is_not_theirs(name: &str, why: &str) -> Error {
    Error::forbidden(format!("the name {name:?} {why}; ask an administrator"))
}

/// From now on the site signs the user in. Their API tokens stay, as programs rely on them.
pub(super) fn link(edit: &mut Edit<'_>, mut user: User, to_what: &str) -> Result {
    user.password_hash = None;
    if user.origin == AccountOrigin::Local {
        user.origin = AccountOrigin::Site;
        edit.batch.push(tokens::end_sessions_and_links(user.id));
    }
    edit.audit(None, "user.link", &user.name, to_what);
    edit.replace_user(user)
}

/// The account keeps its name if the new one is unfit or taken.
pub(super) fn follow_name(edit: &mut Edit<'_>, id: UserId, name: &str) -> Result {
    let mut user = User::clone(edit.user(id)?);
    let is_theirs = user.name.eq_ignore_ascii_case(name);
    if is_theirs && !user.has_unverified_name {
        return Ok(());
    }
    let is_free = edit.named(name).is_none() && !name.eq_ignore_ascii_case(ADMIN);
    if (is_theirs || is_free) && check_name("a user's name", name).is_ok() {
        edit.audit(None, "user.rename", &user.name, name);
        user.name = name.into();
        user.has_unverified_name = false;
    } else if user.has_unverified_name {
        return Ok(());
    } else {
        // The site may give the former name, and so its records and its address, to somebody else.
        edit.audit(
            None,
            "user.verify",
            &user.name,
            &format!("no: now called {name}"),
        );
        user.has_unverified_name = true;
    }
    edit.replace_user(user)
}

/// Finds, links or makes the account of somebody in the directory, and brings it up to date.
pub(super) fn put_person(
    edit: &mut Edit<'_>,
    person: &Person,
    rules: &GroupRules,
    origin: AccountOrigin,
) -> Result<UserId> {
    let id = match account_to_link(edit, person)? {
        Some(user) if user.follows_directory() => user.id,
        Some(user) => {
            let linked = User {
                directory_id: Some(person.id.clone()),
                ..user.clone()
            };
            let id = linked.id;
            link(edit, linked, "the directory")?;
            id
        }
        None => {
            edit.audit(None, "user.create", &person.name, "is in the directory");
            let user = User {
                name: person.name.clone(),
                origin,
                directory_id: Some(person.id.clone()),
                ..User::fresh()
            };
            edit.add_user(user)?.id
        }
    };
    follow_person(edit, id, person, rules)?;
    Ok(id)
}

fn account_to_link<'c>(catalog: &'c Catalog, person: &Person) -> Result<Option<&'c User>> {
    let has_the_id = |user: &User| user.directory_id.as_ref() == Some(&person.id);
    let mut users = catalog.users.values();
    if let Some(known) = users.find(|user| user.follows_directory() && has_the_id(user)) {
        return Ok(Some(known));
    }
    match account_of_name(catalog, &person.name, &person.membership)? {
        Some(namesake) if namesake.directory_id.is_some() && !has_the_id(namesake) => {
            let why = "belongs to somebody who had it in the directory before you";
            Err(name_is_not_theirs(&person.name, why))
        }
        namesake => Ok(namesake),
    }
}

/// Notes that the account's user is in the directory. A local account is otherwise left alone.
pub(super) fn follow_person(
    edit: &mut Edit<'_>,
    id: UserId,
    person: &Person,
    rules: &GroupRules,
) -> Result {
    let mut user = User::clone(edit.user(id)?);
    let is_back = user.disabled == Some(Disabled::LeftTheDirectory);
    if is_back {
        user.disabled = None;
        edit.audit(None, "user.enable", &user.name, "is back in the directory");
    }
    if is_back || user.directory_id.is_none() {
        user.directory_id = Some(person.id.clone());
        edit.replace_user(user)?;
    }
    if edit.user(id)?.follows_directory() {
        follow_name(edit, id, &person.name)?;
        edit.follow_groups(id, &person.membership, rules)?;
    }
    Ok(())
}
