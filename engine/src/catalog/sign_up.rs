//! The section `[accounts]`: which names have an address at the site, and so can get an account
//! from the data.

use serde::Deserialize;

use super::glob::matches_any_ignoring_case;
use super::{AccountOrigin, Catalog, User};
use crate::error::require_setting;
use crate::{Result, Span, Time};

const PLACEHOLDER: &str = "{name}";
/// This also bounds the part of an address before the @.
const LONGEST_NAME: usize = 64;
/// These are a system's or a service's, or reach many people.
const ALWAYS_EXCLUDED: [&str; 14] = [
    "abuse",
    "admin",
    "all",
    "condor",
    "daemon",
    "everyone",
    "hostmaster",
    "munge",
    "nobody",
    "postmaster",
    "root",
    "security",
    "slurm",
    "webmaster",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignUp {
    /// Such as `{name}@example.org`. Without it, the data makes no account.
    pub email: Option<String>,
    /// Names and globs.
    pub exclude: Vec<String>,
    /// The data makes at most this many accounts in an hour.
    pub new_per_hour: usize,
}

impl Default for SignUp {
    fn default() -> Self {
        Self {
            email: None,
            exclude: Vec::new(),
            new_per_hour: 100,
        }
    }
}

/// Why a name has no address at the site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoAddress {
    NotSetUp,
    Malformed,
    Excluded,
}

impl SignUp {
    pub fn check(&self) -> Result {
        let Some(pattern) = &self.email else {
            return Ok(());
        };
        // In the domain, a name would let the data choose where mail goes.
        let is_fit = pattern.rsplit_once('@').is_some_and(|(mailbox, domain)| {
            mailbox.matches(PLACEHOLDER).count() == 1 && !domain.contains(['{', '}'])
        });
        require_setting(
            "email",
            is_fit,
            "email must have {name} once, before the @, as in {name}@example.org",
        )
    }

    pub fn address_of(&self, name: &str) -> Result<String, NoAddress> {
        let pattern = self.email.as_ref().ok_or(NoAddress::NotSetUp)?;
        if !is_a_login(name) {
            return Err(NoAddress::Malformed);
        }

        let name = name.to_lowercase();
        let is_excluded_by_site = matches_any_ignoring_case(&name, &self.exclude);
        if ALWAYS_EXCLUDED.contains(&name.as_str()) || is_excluded_by_site {
            return Err(NoAddress::Excluded);
        }
        let address = pattern.replace(PLACEHOLDER, &name);
        match address.rsplit_once('@') {
            Some((mailbox, _)) if mailbox.len() <= LONGEST_NAME => Ok(address),
            _ => Err(NoAddress::Malformed),
        }
    }

    /// The name that has this address at the site, if it is one of the site's.
    pub fn name_in(&self, address: &str) -> Option<String> {
        let pattern = self.email.as_ref()?.to_lowercase();
        let (before, after) = pattern.split_once(PLACEHOLDER)?;
        let address = address.to_lowercase();
        let name = address.strip_prefix(before)?.strip_suffix(after)?;
        is_a_login(name).then(|| name.into())
    }
}

impl Catalog {
    /// Whether the name is free, and has an address at the site.
    pub fn can_get_account(&self, name: &str) -> bool {
        self.named(name).is_none() && self.sign_up.address_of(name).is_ok()
    }

    /// The accounts themselves are the count, so the cap holds over all nodes and restarts.
    pub fn room_for_accounts(&self, now: Time) -> usize {
        let since = now - Span::hours(1);
        let is_recent = |user: &User| user.origin == AccountOrigin::Data && user.created_at > since;
        let recent = self.users.values().filter(|user| is_recent(user)).count();
        self.sign_up.new_per_hour.saturating_sub(recent)
    }
}

/// It leaves out a bare user id, and every sign that routes mail, such as `%`, `!` and `+`.
fn is_a_login(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(fits)
        && name.len() <= LONGEST_NAME
        && name.split('.').all(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{NoAddress, SignUp};

    fn site(email: &str) -> SignUp {
        SignUp {
            email: Some(email.into()),
            exclude: vec!["SVC-*".into()],
            ..SignUp::default()
        }
    }

    #[test]
    fn only_a_login_that_is_not_excluded_has_an_address() {
        let site = site("{name}@example.org");
        let address = site.address_of("Ada.L-1");
        assert_eq!(address.as_deref(), Ok("ada.l-1@example.org"));

        for name in ["Root", "svc-backup"] {
            assert_eq!(site.address_of(name), Err(NoAddress::Excluded), "{name}");
        }
        let long = "a".repeat(65);
        for name in [
            "", "1001", "#7", "a@b.org", "a%b", "a+b", "a b", "a..b", "a.", "jürgen", &long,
        ] {
            assert_eq!(site.address_of(name), Err(NoAddress::Malformed), "{name}");
        }
    }

    #[test]
    fn the_name_must_not_choose_the_domain() {
        assert!(site("hpc-{name}@example.org").check().is_ok());
        for pattern in ["{name}", "me@{name}.org", "{name}@{name}", "{user}@a.org"] {
            assert!(site(pattern).check().is_err(), "{pattern}");
        }
    }

    #[test]
    fn an_address_at_the_site_gives_its_name_back() {
        let site = site("{name}@example.org");
        assert_eq!(site.name_in("Ada@Example.org").as_deref(), Some("ada"));
        assert_eq!(site.name_in("ada@example.org.evil.test"), None);
        assert_eq!(site.name_in("ada@evil.test@example.org"), None);
    }

    #[test]
    fn a_name_must_leave_its_address_short_enough() {
        let sign_up = SignUp {
            email: Some("hpc-{name}@example.org".into()),
            ..SignUp::default()
        };
        assert!(sign_up.address_of(&"a".repeat(60)).is_ok());
        assert_eq!(
            sign_up.address_of(&"a".repeat(61)),
            Err(NoAddress::Malformed)
        );
    }
}
