//! A browser's request: its session, its forms and their CSRF token, and the page or redirect that
//! answers it.

use std::collections::BTreeMap;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::{CACHE_CONTROL, COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::form_urlencoded;
use xsieve_broker::{Broker, Caller, Error};

use super::{MAX_FORM_BYTES, Page};
use crate::body::read_body;
use crate::client::client_address;
use crate::problem::Problem;
use crate::site::App;

const SESSION: &str = "xsieve_session";
/// Stands in for a session in forms that come before one.
const GUEST: &str = "xsieve_guest";
const NOTICE: &str = "xsieve_notice";
const SESSION_SECONDS: u32 = 30 * 86_400;

pub(super) fn digest(data: impl AsRef<[u8]>) -> String {
    BASE64.encode(Sha256::digest(data))
}

fn cookie<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    let pairs = headers
        .get_all(COOKIE)
        .iter()
        .filter_map(|header| header.to_str().ok())
        .flat_map(|header| header.split(';'));
    pairs
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|pair| pair.0 == name)
        .map(|pair| pair.1)
}

/// Another site can make a browser send its cookies, but cannot read them, and so cannot know this.
fn csrf_token(secret: &str) -> String {
    digest(format!("csrf {secret}"))
}

pub(super) struct Visit {
    pub app: App,
    pub caller: Option<Caller>,
    /// The address that the request came from.
    pub client: String,
    headers: HeaderMap,
    uri: Uri,
    secret: String,
    cookies: Vec<String>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let headers = parts.headers.clone();
        let session = cookie(&headers, SESSION);
        let caller = if let Some(secret) = session {
            app.broker.session(secret).await?
        } else {
            None
        };
        let client = client_address(parts, app.behind_proxy);
        let secret = session.or(cookie(&headers, GUEST)).map(String::from);
        let mut visit = Self {
            app: app.clone(),
            caller,
            client,
            headers,
            uri: parts.uri.clone(),
            secret: String::new(),
            cookies: Vec::new(),
        };
        visit.secret = secret.unwrap_or_else(|| {
            let fresh = BASE64.encode(rand::random::<[u8; 24]>());
            visit.set_cookie(GUEST, &fresh, SESSION_SECONDS);
            fresh
        });
        Ok(visit)
    }
}

impl Visit {
    pub fn broker(&self) -> &Broker {
        &self.app.broker
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        cookie(&self.headers, name)
    }

    /// Lax, so that a link in a report opens signed in.
    pub fn set_cookie(&mut self, name: &str, value: &str, seconds: u32) {
        let secure = if self.broker().settings().public_url.starts_with("https:") {
            "; Secure"
        } else {
            ""
        };
        let path = Some(self.app.prefix.as_str())
            .filter(|prefix| !prefix.is_empty())
            .unwrap_or("/");
        self.cookies.push(format!(
            "{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        ));
    }

    pub fn signed_in(mut self, session: &str) -> Self {
        self.set_cookie(SESSION, session, SESSION_SECONDS);
        self
    }

    pub async fn signed_out(mut self) -> Result<Self, Error> {
        self.broker().log_out(&self.secret).await?;
        self.set_cookie(SESSION, "", 0);
        Ok(self)
    }

    fn finish(self, response: impl IntoResponse) -> Page {
        let cookies = AppendHeaders(self.cookies.into_iter().map(|cookie| (SET_COOKIE, cookie)));
        Ok((cookies, [(CACHE_CONTROL, "no-store")], response).into_response())
    }

    pub fn page(self, name: &str, context: Value) -> Page {
        self.render(StatusCode::OK, name, context)
    }

    /// Shows a form again with why it was refused, so that nothing typed is lost.
    pub fn refused(self, name: &str, error: Error, mut context: Value) -> Page {
        let problem = Problem::from(error);
        context["error"] = problem.detail.as_str().into();
        self.render(problem.status(), name, context)
    }

    fn render(mut self, status: StatusCode, name: &str, mut context: Value) -> Page {
        let notice = self
            .cookie(NOTICE)
            .and_then(|text| serde_json::from_slice::<Value>(&BASE64.decode(text).ok()?).ok());
        if notice.is_some() {
            self.set_cookie(NOTICE, "", 0);
        }
        let query: BTreeMap<_, _> =
            form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes()).collect();
        let common = json!({
            "base": self.app.prefix.as_str(),
            "public_url": self.broker().settings().public_url,
            "path": self.uri.path(),
            "here": self.uri.path_and_query().map(|whole| whole.as_str()),
            "query": query,
            "me": self.caller.as_ref().map(Caller::info),
            "csrf": csrf_token(&self.secret),
            "notice": notice,
            "now": self.broker().now(),
        });
        common
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| context[name] = value.clone());
        let html = self
            .app
            .templates
            .render(&format!("pages/{name}.html"), &context)?;
        self.finish((status, Html(html)))
    }

    /// Goes to one of our own pages, whatever `path` says.
    pub fn go(self, path: &str) -> Page {
        let is_ours = path.starts_with('/')
            && !path.starts_with("//")
            && !path.contains(|c: char| c == '\\' || !c.is_ascii_graphic());
        let target = format!(
            "{}{}",
            self.app.prefix.as_str(),
            if is_ours { path } else { "/" }
        );
        self.finish(Redirect::to(&target))
    }

    pub fn leave_for(self, url: &str) -> Page {
        self.finish(Redirect::to(url))
    }

    /// Goes to a page that then says how an action went.
    pub fn report(mut self, path: &str, outcome: Result<impl Into<String>, Error>) -> Page {
        let (kind, text) = outcome.map_or_else(
            |error| ("error", Problem::from(error).detail),
            |text| ("done", text.into()),
        );
        let notice = json!({"kind": kind, "text": text.chars().take(600).collect::<String>()});
        self.set_cookie(NOTICE, &BASE64.encode(notice.to_string()), 60);
        self.go(path)
    }
}

/// A visit by someone who is signed in; anyone else is sent to do so.
pub(super) struct Member(pub Visit, pub Caller);

impl FromRequestParts<App> for Member {
    type Rejection = Page;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Page> {
        let visit = Visit::from_request_parts(parts, app).await.map_err(Err)?;
        let Some(caller) = visit.caller.clone() else {
            let wanted = parts
                .uri
                .path_and_query()
                .filter(|_| parts.method == Method::GET)
                .map_or("/", |whole| whole.as_str());
            return Err(visit.go(&format!("/login?next={}", escaped(wanted))));
        };
        Ok(Self(visit, caller))
    }
}

pub(super) fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// However they are separated.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty())
}

/// A form whose CSRF token is right.
#[derive(Default)]
pub(super) struct Form {
    fields: Vec<(String, String)>,
    pub upload: Vec<u8>,
    pub upload_name: String,
}

impl FromRequest<App> for Form {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let expected = cookie(request.headers(), SESSION)
            .or(cookie(request.headers(), GUEST))
            .map(csrf_token);
        let is_multipart = request
            .headers()
            .get("content-type")
            .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
        let form = if is_multipart {
            Self::multipart(request, app).await?
        } else {
            Self::unchecked(request).await?
        };
        if expected.map(digest) != Some(digest(form.text("csrf"))) {
            return Err(Error::forbidden(
                "this form has expired, or cookies are off; go back, reload the page and try again",
            )
            .into());
        }
        Ok(form)
    }
}

impl Form {
    /// For links whose secret is in the link itself.
    pub async fn unchecked(request: Request) -> Result<Self, Error> {
        Ok(
            form_urlencoded::parse(&read_body(request.into_body(), MAX_FORM_BYTES).await?)
                .into_owned()
                .collect(),
        )
    }

    async fn multipart(request: Request, app: &App) -> Result<Self, Problem> {
        let faulty = |error: axum::extract::multipart::MultipartError| {
            Problem::new(error.status(), error.body_text())
        };
        let parts = axum::extract::Multipart::from_request(request, app).await;
        let (mut parts, mut form) = (
            parts.map_err(|refusal| Error::malformed(refusal.body_text()))?,
            Self::default(),
        );
        while let Some(part) = parts.next_field().await.map_err(faulty)? {
            match (
                part.name().unwrap_or_default().to_owned(),
                part.file_name().map(String::from),
            ) {
                (_, Some(file)) => {
                    (form.upload_name, form.upload) =
                        (file, part.bytes().await.map_err(faulty)?.into())
                }
                (name, None) => form.fields.push((name, part.text().await.map_err(faulty)?)),
            }
        }
        Ok(form)
    }

    pub fn all<'f>(&'f self, name: &'f str) -> impl Iterator<Item = &'f str> {
        self.fields
            .iter()
            .filter(move |field| field.0 == name)
            .map(|field| field.1.as_str())
    }

    /// As typed; empty if it is missing.
    pub fn text(&self, name: &str) -> &str {
        self.fields
            .iter()
            .find(|field| field.0 == name)
            .map_or("", |field| &field.1)
    }

    /// Trimmed; `None` if it is blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty())
    }

    pub fn names(&self, name: &str) -> Vec<&str> {
        names_in(self.text(name)).collect()
    }

    /// These fields as an object, in which a blank is null.
    pub fn object(&self, names: &[&str]) -> Value {
        names
            .iter()
            .map(|&name| (name, self.filled(name)))
            .collect()
    }

    pub fn read<T: DeserializeOwned>(&self, names: &[&str]) -> Result<T, Error> {
        xsieve_broker::from_json(self.object(names))
    }

    /// What a page put into a hidden field as JSON, to get it back.
    pub fn carried<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        serde_json::from_str(self.filled(name).unwrap_or("null")).map_err(|error| {
            Error::malformed(format!("the form's field {name} is damaged: {error}"))
        })
    }

    pub fn one<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        xsieve_broker::from_json(self.filled(name).into())
    }
}

impl FromIterator<(String, String)> for Form {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(fields: I) -> Self {
        Self {
            fields: fields.into_iter().collect(),
            ..Self::default()
        }
    }
}
