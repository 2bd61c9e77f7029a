//! What the broker needs of a site's directory, such as an LDAP server.

use std::fmt::Debug;

use async_trait::async_trait;
use xsieve_engine::catalog::GroupRules;
use xsieve_engine::{Result, Span};

#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    /// It stays when they are renamed, and never passes to somebody else.
    pub id: String,
    pub name: String,
    pub groups: Vec<String>,
}

/// Whoever is missing from an answer counts as having left, so a method that is in doubt must fail.
#[async_trait]
pub trait SiteDirectory: Debug + Send + Sync {
    /// Gives `None` if the name or the password is wrong.
    async fn check_password(&self, name: &str, password: &str) -> Result<Option<Person>>;

    async fn people_named(&self, names: &[String]) -> Result<Vec<Person>>;

    async fn people_with_ids(&self, ids: &[String]) -> Result<Vec<Person>>;

    fn group_rules(&self) -> &GroupRules;

    /// How often accounts are compared with it.
    fn interval(&self) -> Span;
}
