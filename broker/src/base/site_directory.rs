//! What the broker needs of a site's directory, such as an LDAP server.

use std::fmt::Debug;

use async_trait::async_trait;
use xsieve_engine::catalog::{GroupRules, Membership};
use xsieve_engine::{Result, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    /// It stays when they are renamed, and never passes to somebody else.
    pub id: String,
    pub name: String,
    /// It has no team that is named like a person, as that would get their records.
    pub membership: Membership,
}

/// Whoever is missing from an answer counts as having left, so a method that is in doubt must fail.
#[async_trait]
pub trait SiteDirectory: Debug + Send + Sync {
    /// Gives `None` if the name or the password is wrong.
    async fn check_password(&self, name: &str, password: &str) -> Result<Option<Person>>;

    /// Fails unless it shows some people, and some groups if those matter.
    async fn check_works(&self) -> Result;

    /// A name that several people have gives none of them.
    async fn people_named(&self, names: &[String]) -> Result<Vec<Person>>;

    async fn people_with_ids(&self, ids: &[String]) -> Result<Vec<Person>>;

    fn group_rules(&self) -> &GroupRules;

    /// How often accounts are compared with it.
    fn interval(&self) -> Span;
}
