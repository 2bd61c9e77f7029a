//! Access tokens for logging in to the relay, from an OAuth 2.0 token endpoint.

use std::time::Duration;

use reqwest::redirect::Policy as RedirectPolicy;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::{Host, Url};
use xsieve_engine::{Error, Result, explain};

use crate::callbacks::read_body;
use crate::secrets::Secrets;
use crate::short_reply;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// A token is renewed this long before it expires, so that it outlasts the login.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
/// An endpoint need not say how long a token lasts.
const USUAL_LIFETIME_SECONDS: u64 = 600;
const LONGEST_LIFETIME_SECONDS: u64 = 24 * 3600;

#[derive(Clone)]
pub struct OAuthSettings {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Without this, the client's own credentials are the grant.
    pub refresh_token: Option<String>,
    pub scope: Option<String>,
}

pub(super) struct TokenSource {
    settings: OAuthSettings,
    url: Url,
    client: Client,
    tokens: Mutex<Tokens>,
}

struct Tokens {
    access: Option<AccessToken>,
    /// An endpoint may replace this at each use.
    refresh: Option<String>,
}

struct AccessToken {
    text: String,
    renew_at: Instant,
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn token_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if url.scheme() == "https" => Ok(url),
        Ok(url) if url.scheme() == "http" && is_loopback(&url) => Ok(url),
        _ => Err(Error::invalid_setting(
            "smtp.oauth.token_url",
            "smtp.oauth.token_url must be a URL that starts with https://",
        )),
    }
}

impl TokenSource {
    pub fn new(settings: OAuthSettings) -> Result<Self> {
        let url = token_url(&settings.token_url)?;
        if settings.refresh_token.is_none() && settings.client_secret.is_none() {
            let message = "smtp.oauth needs a refresh_token, a client_secret or both";
            return Err(Error::invalid_setting("smtp.oauth", message));
        }

        // A redirect, or a proxy of plain HTTP, would be handed the secrets.
        let mut client = Client::builder()
            .redirect(RedirectPolicy::none())
            .timeout(TIMEOUT);
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        let client = client
            .build()
            .map_err(|error| Error::invalid(explain(&error)))?;
        let tokens = Tokens {
            access: None,
            refresh: settings.refresh_token.clone(),
        };
        Ok(Self {
            settings,
            url,
            client,
            tokens: Mutex::new(tokens),
        })
    }

    /// The error holds no secret.
    pub async fn access_token(&self) -> Result<String> {
        let mut tokens = self.tokens.lock().await;
        let asked_at = Instant::now();
        if let Some(token) = &tokens.access
            && asked_at < token.renew_at
        {
            return Ok(token.text.clone());
        }

        let answer = self.ask(tokens.refresh.as_deref()).await?;
        if let (Some(old), Some(new)) = (&mut tokens.refresh, answer["refresh_token"].as_str()) {
            *old = new.into();
        }
        let Some(text) = answer["access_token"].as_str() else {
            return Err(Error::unavailable("the answer has no access_token"));
        };
        tokens.access = Some(AccessToken {
            text: text.into(),
            renew_at: asked_at + lifetime(&answer).saturating_sub(RENEWAL_MARGIN),
        });
        Ok(text.into())
    }

    /// A token that the relay refuses may have been revoked, and so is not used again.
    pub async fn forget_access_token(&self) {
        self.tokens.lock().await.access = None;
    }

    async fn ask(&self, refresh_token: Option<&str>) -> Result<Value> {
        let grant = match refresh_token {
            Some(_) => "refresh_token",
            None => "client_credentials",
        };
        let client_secret = self.settings.client_secret.as_deref();
        let mut form = vec![
            ("grant_type", Some(grant)),
            ("client_id", Some(&self.settings.client_id)),
            ("client_secret", client_secret),
            ("refresh_token", refresh_token),
            ("scope", self.settings.scope.as_deref()),
        ];
        form.retain(|(_, value)| value.is_some());

        let request = self.client.post(self.url.clone()).form(&form);
        let response = request.send().await;
        let response =
            response.map_err(|error| Error::unavailable(explain(&error.without_url())))?;
        let status = response.status();
        let body = read_body(response, MAX_ANSWER_BYTES).await;
        // An answer that is no JSON lacks every field, and is reported as such.
        let answer = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() {
            return Ok(answer);
        }

        let mut secrets = Secrets::default();
        for secret in client_secret.into_iter().chain(refresh_token) {
            secrets.add(secret);
        }
        Err(refusal(status, &answer, &secrets))
    }
}

/// Some endpoints give the number as a string.
fn lifetime(answer: &Value) -> Duration {
    let seconds = match &answer["expires_in"] {
        Value::String(text) => text.parse().ok(),
        number => number.as_u64(),
    };
    let seconds = seconds.unwrap_or(USUAL_LIFETIME_SECONDS);
    Duration::from_secs(seconds.min(LONGEST_LIFETIME_SECONDS))
}

fn refusal(status: StatusCode, answer: &Value, secrets: &Secrets) -> Error {
    let code = answer["error"].as_str().unwrap_or_default();
    let description = answer["error_description"].as_str().unwrap_or_default();
    let words = secrets.hide_in(&format!("{code} {description}"));
    Error::unavailable(short_reply(&format!("{status} {words}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_in_plain_http_only_to_this_machine() {
        assert!(token_url("https://login.example.org/token").is_ok());
        assert!(token_url("http://127.0.0.1:8000/token").is_ok());
        assert!(token_url("http://login.example.org/token").is_err());
    }

    #[test]
    fn any_lifetime_is_read_and_bounded() {
        let seconds = |given: Value| lifetime(&json!({"expires_in": given})).as_secs();
        assert_eq!(seconds(json!("3599")), 3599);
        assert_eq!(seconds(json!(u64::MAX)), 86_400);
        assert_eq!(seconds(json!(-1)), 600);
    }
}
