//! `[accounts]`, `[ldap]` and `[oidc]`: how people get an account, and show who they are.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use xsieve_broker::{GroupRules, SignUp, SiteDirectory, Span};
use xsieve_sources::LdapDirectory;
use xsieve_web::OidcSettings;

use super::Config;
use super::place::invalid_key;
use super::secret::Secret;

const USUAL_GROUP_FILTER: &str = "(|(member={dn})(uniqueMember={dn})(memberUid={name}))";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LdapSection {
    url: String,
    starttls: Option<bool>,
    username: Option<String>,
    password: Option<Secret>,
    base: String,
    filter: Option<String>,
    name_attribute: Option<String>,
    id_attribute: Option<String>,
    group_base: Option<String>,
    group_filter: Option<String>,
    #[serde(default)]
    teams: Vec<String>,
    #[serde(default)]
    admins: Vec<String>,
    #[serde(default)]
    publishers: Vec<String>,
    interval: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcSection {
    issuer: String,
    client_id: String,
    client_secret: Option<Secret>,
    name: Option<String>,
    #[serde(default)]
    auto_register: bool,
    #[serde(default)]
    scopes: Vec<String>,
    name_claim: Option<String>,
    #[serde(default)]
    trust_names: bool,
    groups_claim: Option<String>,
    #[serde(default)]
    teams: Vec<String>,
    #[serde(default)]
    admins: Vec<String>,
    #[serde(default)]
    publishers: Vec<String>,
}

impl LdapSection {
    fn group_rules(&self) -> GroupRules {
        GroupRules {
            teams: self.teams.clone(),
            admins: self.admins.clone(),
            publishers: self.publishers.clone(),
        }
    }
}

impl Config {
    pub(super) fn sign_up(&self) -> Result<SignUp> {
        let mut sign_up = self.accounts.clone();
        sign_up.check()?;
        if sign_up.email.is_none() {
            return Ok(sign_up);
        }
        if self.smtp.is_none() {
            return Err(invalid_key(
                "email",
                "email needs a mail server, in the section [smtp]",
            ));
        }
        // With no directory to ask, a team that no member has made yet would be taken for a person.
        if let Some(oidc) = &self.oidc
            && self.ldap.is_none()
        {
            if oidc.teams.iter().any(|glob| glob == "*") {
                return Err(invalid_key(
                    "email",
                    "email needs to tell people from teams, so oidc.teams cannot be *",
                ));
            }
            sign_up.exclude.extend(oidc.teams.iter().cloned());
        }
        Ok(sign_up)
    }

    pub(super) fn directory(&self) -> Result<Option<Arc<dyn SiteDirectory>>> {
        let Some(section) = &self.ldap else {
            return Ok(None);
        };
        let password = Secret::reveal_if_given(section.password.as_ref(), &self.folder)?;
        let has_password = password
            .as_ref()
            .is_some_and(|password| !password.is_empty());
        if section.username.is_some() != has_password {
            return Err(invalid_key(
                "username",
                "give both username and a password, or neither",
            ));
        }
        let interval = section.interval.unwrap_or(Span::minutes(15));
        if interval < Span::seconds(1) {
            return Err(invalid_key("interval", "interval must be at least 1s"));
        }
        let or = |given: &Option<String>, usual: &str| given.clone().unwrap_or(usual.into());
        let directory = LdapDirectory {
            url: section.url.clone(),
            // People's passwords cross this connection.
            starttls: section
                .starttls
                .unwrap_or(!section.url.starts_with("ldaps:")),
            login: section.username.clone().zip(password),
            base: section.base.clone(),
            filter: or(&section.filter, "(objectClass=*)"),
            name_attribute: or(&section.name_attribute, "uid"),
            id_attribute: or(&section.id_attribute, "entryUUID"),
            group_base: or(&section.group_base, &section.base),
            group_filter: or(&section.group_filter, USUAL_GROUP_FILTER),
            group_rules: section.group_rules(),
            interval,
        };
        directory.check()?;
        Ok(Some(Arc::new(directory)))
    }

    pub(super) fn oidc(&self) -> Result<Option<OidcSettings>> {
        let Some(section) = &self.oidc else {
            return Ok(None);
        };
        let group_rules = GroupRules {
            teams: section.teams.clone(),
            admins: section.admins.clone(),
            publishers: section.publishers.clone(),
        };
        let ldap_gives_roles = self
            .ldap
            .as_ref()
            .is_some_and(|ldap| ldap.group_rules().gives_roles());
        if group_rules.gives_roles() && ldap_gives_roles {
            return Err(invalid_key(
                "admins",
                "give admins and publishers in [ldap] or in [oidc], as each would undo the other's",
            ));
        }
        let uses_groups = !group_rules.is_empty();
        if section.groups_claim.is_some() != uses_groups {
            let message = "give groups_claim together with teams, admins or publishers, \
                which say what groups are for";
            return Err(invalid_key("groups_claim", message));
        }
        if section.trust_names && section.name_claim.is_none() {
            let message =
                "trust_names needs name_claim: a claim that nobody can choose for themselves";
            return Err(invalid_key("trust_names", message));
        }
        Ok(Some(OidcSettings {
            issuer: section.issuer.clone(),
            client_id: section.client_id.clone(),
            client_secret: Secret::reveal_if_given(section.client_secret.as_ref(), &self.folder)?,
            name: section.name.clone().unwrap_or("single sign-on".into()),
            auto_register: section.auto_register,
            scopes: section.scopes.clone(),
            name_claim: section.name_claim.clone(),
            trust_names: section.trust_names,
            groups_claim: section.groups_claim.clone(),
            group_rules,
        }))
    }
}
