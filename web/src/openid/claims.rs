//! Reading a person's name and groups from what a provider claims of them.

use serde::Serialize;
use serde_json::{Value, json};

use super::OidcSettings;

const USUAL_NAME_CLAIM: &str = "preferred_username";

pub(super) struct Claims {
    /// The ID token's come first, and then those of the UserInfo endpoint.
    sets: Vec<Value>,
}

impl Claims {
    pub fn of(claims: &impl Serialize) -> Self {
        Self {
            sets: vec![json!(claims)],
        }
    }

    pub fn add(&mut self, more: Self) {
        self.sets.extend(more.sets);
    }

    pub fn lack_something_for(&self, settings: &OidcSettings) -> bool {
        let name_claim = settings.name_claim.as_deref().unwrap_or(USUAL_NAME_CLAIM);
        let mut wanted = vec![name_claim];
        wanted.extend(settings.groups_claim.as_deref());
        if needs_verified_email(settings) {
            wanted.push("email_verified");
        }
        wanted.into_iter().any(|claim| self.get(claim).is_none())
    }

    pub fn name(&self, settings: &OidcSettings) -> Result<String, String> {
        let text_of = |claim| self.get(claim)?.as_str().map(String::from);
        let Some(claim) = &settings.name_claim else {
            let name = [USUAL_NAME_CLAIM, "email", "sub"]
                .into_iter()
                .find_map(text_of);
            return Ok(name.unwrap_or_default());
        };
        if needs_verified_email(settings) {
            let verified = self.sets.iter().find(|set| set["email_verified"] == true);
            let address = verified.and_then(|set| set["email"].as_str());
            return address
                .map(String::from)
                .ok_or("it has not verified your email address".into());
        }
        text_of(claim).ok_or(format!(
            "it gives no claim {claim:?}, which oidc.name_claim names"
        ))
    }

    /// Providers leave the claim out for somebody who is in no group.
    pub fn groups(&self, settings: &OidcSettings) -> Vec<String> {
        let claimed = settings
            .groups_claim
            .as_ref()
            .and_then(|claim| self.get(claim));
        let names: Vec<&str> = match claimed {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
            Some(Value::String(group)) => vec![group],
            // Zitadel gives roles as the keys of an object.
            Some(Value::Object(roles)) => roles.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        };
        // Keycloak gives a group's path.
        names
            .into_iter()
            .map(|name| name.trim_start_matches('/').into())
            .collect()
    }

    /// A name with dots may lead into an object, as `realm_access.roles` does.
    fn get(&self, claim: &str) -> Option<&Value> {
        self.sets.iter().find_map(|set| {
            let nested = || {
                claim
                    .split('.')
                    .try_fold(set, |object, key| object.get(key))
            };
            set.get(claim).or_else(nested)
        })
    }
}

/// At many providers, anybody can type in any address.
fn needs_verified_email(settings: &OidcSettings) -> bool {
    settings.trust_names && settings.name_claim.as_deref() == Some("email")
}
