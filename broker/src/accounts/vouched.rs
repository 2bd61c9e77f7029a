//! The accounts of people whom the site vouches for, by its directory or a trusted provider.

use xsieve_engine::catalog::{AccountOrigin, Catalog, GroupRules, User};
use xsieve_engine::{Disabled, Error, Result, UserId, check_name};
use xsieve_store::tables::tokens;

use super::ADMIN;
use crate::base::site_directory::Person;
use crate::editing::Edit;

/// Finds the account that the site's name for somebody leads to. It fails if the name is taken, but
/// not known to be theirs.
pub(super) fn account_to_join<'c>(catalog: &'c Catalog, name: &str) -> Result<Option<&'c User>> {
    let user = catalog.user_named(name);
    let holder = match user {
        _ if name.eq_ignore_ascii_case(ADMIN) => "is kept for an administrator",
        Some(user) if user.has_unverified_name => {
            "belongs to somebody who chose it when they registered"
        }
        None if catalog.named(name).is_some() => "is a team's",
        _ => return Ok(user.map(AsRef::as_ref)),
    };
    Err(name_is_not_theirs(name, holder))
}

pub(super) fn name_is_not_theirs(name: &str, holder: &str) -> Error {
    Error::forbidden(format!("the name {name:?} {holder}; ask an administrator"))
}

/// From now on the site alone decides who gets into the account.
pub(super) fn join(edit: &mut Edit<'_>, mut user: User, how: &str) -> Result {
    if user.password_hash.take().is_some() {
        edit.batch.push(tokens::end_sessions_and_links(user.id));
    }
    edit.audit(None, "user.link", &user.name, how);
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

/// Finds, joins or makes the account of somebody in the directory, and brings it up to date.
pub(super) fn put_person(
    edit: &mut Edit<'_>,
    person: &Person,
    rules: &GroupRules,
    origin: AccountOrigin,
) -> Result<UserId> {
    let id = account_of(edit, person, origin)?;
    follow_name(edit, id, &person.name)?;
    let mut user = User::clone(edit.user(id)?);
    if user.disabled == Some(Disabled::LeftTheDirectory) {
        user.disabled = None;
        edit.audit(None, "user.enable", &user.name, "is back in the directory");
        edit.replace_user(user)?;
    }
    edit.follow_groups(id, &person.membership, rules)?;
    Ok(id)
}

fn account_of(edit: &mut Edit<'_>, person: &Person, origin: AccountOrigin) -> Result<UserId> {
    let directory_id = Some(person.id.clone());
    if let Some(known) = edit
        .users
        .values()
        .find(|user| user.directory_id == directory_id)
    {
        return Ok(known.id);
    }
    let Some(namesake) = account_to_join(edit, &person.name)? else {
        edit.audit(None, "user.create", &person.name, "is in the directory");
        let user = edit.add_user(User {
            name: person.name.clone(),
            origin,
            directory_id,
            ..User::default()
        })?;
        return Ok(user.id);
    };
    if namesake.directory_id.is_some() {
        let holder = "belongs to somebody who had it in the directory before you";
        return Err(name_is_not_theirs(&person.name, holder));
    }
    let id = namesake.id;
    let joined = User {
        directory_id,
        ..namesake.clone()
    };
    join(edit, joined, "the directory")?;
    Ok(id)
}
