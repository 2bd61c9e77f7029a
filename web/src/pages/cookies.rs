//! The cookies of the web UI, and the CSRF token that follows from them.

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xsieve_broker::digest;

use crate::site::App;

/// A cookie's name, and how long a browser keeps it.
#[derive(Clone, Copy)]
pub(super) struct CookieKind {
    name: &'static str,
    lifetime: Duration,
}

pub(super) const SESSION: CookieKind = CookieKind {
    name: "xsieve_session",
    lifetime: Duration::days(30),
};

/// This stands in for a session in the forms that come before one.
pub(super) const GUEST: CookieKind = CookieKind {
    name: "xsieve_guest",
    lifetime: Duration::days(30),
};

/// This tells the page after a redirect how an action went.
pub(super) const NOTICE: CookieKind = CookieKind {
    name: "xsieve_notice",
    lifetime: Duration::minutes(1),
};

/// This brings a secret that was just made to the page after a redirect, which shows it once.
pub(super) const JUST_MADE: CookieKind = CookieKind {
    name: "xsieve_made",
    lifetime: Duration::minutes(1),
};

/// The browser keeps this while it is away at an OpenID Connect provider.
pub(super) const PENDING_SIGN_IN: CookieKind = CookieKind {
    name: "xsieve_oidc",
    lifetime: Duration::minutes(10),
};

impl CookieKind {
    pub fn with_value(self, app: &App, value: String) -> Cookie<'static> {
        let path = if app.prefix.is_empty() {
            "/"
        } else {
            &app.prefix
        };
        Cookie::build((self.name, value))
            .path(path.to_owned())
            .max_age(self.lifetime)
            .http_only(true)
            // Lax lets a link in a report open signed in.
            .same_site(SameSite::Lax)
            .secure(app.is_https)
            .build()
    }

    pub fn with_json(self, app: &App, value: &impl Serialize) -> Cookie<'static> {
        let json = serde_json::to_vec(value).unwrap_or_default();
        self.with_value(app, BASE64.encode(json))
    }

    /// The cookie that makes a browser forget this one.
    pub fn removal(self, app: &App) -> Cookie<'static> {
        let mut cookie = self.with_value(app, String::new());
        cookie.set_max_age(Duration::ZERO);
        cookie
    }
}

/// The cookies that a browser sent.
pub(super) struct SentCookies(Vec<Cookie<'static>>);

impl SentCookies {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut cookies = Vec::new();
        for header in headers.get_all(COOKIE) {
            let text = header.to_str().unwrap_or_default();
            cookies.extend(Cookie::split_parse(text.to_owned()).flatten());
        }
        Self(cookies)
    }

    /// If two have one name, the first is the one whose path is closest.
    pub fn get(&self, kind: CookieKind) -> Option<&str> {
        let cookie = self.0.iter().find(|cookie| cookie.name() == kind.name)?;
        Some(cookie.value())
    }

    pub fn get_json<T: DeserializeOwned>(&self, kind: CookieKind) -> Option<T> {
        let json = BASE64.decode(self.get(kind)?).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// What only this browser knows: the secret of its session, or else its secret as a guest.
    pub fn secret(&self) -> Option<&str> {
        self.get(SESSION).or(self.get(GUEST))
    }
}

pub(super) fn new_secret() -> String {
    BASE64.encode(rand::random::<[u8; 24]>())
}

/// Another site can make a browser send its cookies, but cannot read them, and so cannot know this.
pub(super) fn csrf_token(secret: &str) -> String {
    digest(format!("csrf {secret}").as_bytes())
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn a_session_is_found_among_the_cookies_of_other_programs() {
        let mut headers = HeaderMap::new();
        for text in [
            "broken; =x; xsieve_guest=g",
            "a=\"; xsieve_session=near; xsieve_session=far",
        ] {
            headers.append(COOKIE, HeaderValue::from_static(text));
        }
        let cookies = SentCookies::of(&headers);
        assert_eq!(cookies.get(GUEST), Some("g"));
        assert_eq!(cookies.secret(), Some("near"));
    }
}
