//! A browser's request for a page, and the page or redirect that answers it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use cookie::Cookie;
use futures_util::future::BoxFuture;
use headers::{CacheControl, HeaderMapExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded;
use xsieve_broker::{Broker, Caller, Error, Time, UserInfo};

use super::cookies::{self, GUEST, NOTICE, SESSION, SentCookies};
use crate::client::client_address;
use crate::problem::Problem;
use crate::site::App;

/// A notice travels in a cookie, whose size browsers limit.
const MAX_NOTICE_CHARACTERS: usize = 600;

pub(super) type PageResponse = Result<Response, Problem>;

pub(super) struct PageRequest {
    pub app: App,
    pub broker: Broker,
    /// The address that the request came from.
    pub client: String,
    pub cookies: SentCookies,
    caller: Option<Caller>,
    uri: Uri,
    /// The secret of the session or the guest, from which the CSRF token is made.
    secret: String,
    new_cookies: Vec<Cookie<'static>>,
}

/// What every page's template is given, beside its own context.
#[derive(Serialize)]
struct Layout<'a> {
    /// The prefix of every link.
    base: &'a str,
    public_url: &'a str,
    path: &'a str,
    /// The path with its query, for a form to come back to.
    here: Option<&'a str>,
    query: BTreeMap<Cow<'a, str>, Cow<'a, str>>,
    me: Option<UserInfo>,
    csrf: String,
    notice: Option<PageNotice>,
    /// Why the form on this page was refused.
    error: Option<String>,
    now: Time,
    #[serde(flatten)]
    context: Value,
}

/// How an action went, as the page after it says.
#[derive(Serialize, Deserialize)]
struct PageNotice {
    kind: PageNoticeKind,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageNoticeKind {
    Done,
    Error,
}

impl FromRequestParts<App> for PageRequest {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self::read(head, app).await?)
    }
}

impl PageRequest {
    /// The future is boxed, as it would otherwise be part of every handler's.
    fn read<'a>(head: &'a Parts, app: &'a App) -> BoxFuture<'a, Result<Self, Error>> {
        Box::pin(async move {
            let cookies = SentCookies::of(&head.headers);
            let caller = match cookies.get(SESSION) {
                Some(session) => app.broker.sessions.caller(session).await?,
                None => None,
            };

            let mut new_cookies = Vec::new();
            let secret = match cookies.secret() {
                Some(secret) => secret.to_owned(),
                None => {
                    let secret = cookies::new_guest_secret();
                    new_cookies.push(GUEST.with_value(app, secret.clone()));
                    secret
                }
            };

            Ok(Self {
                app: app.clone(),
                broker: app.broker.clone(),
                client: client_address(head, app.behind_proxy),
                cookies,
                caller,
                uri: head.uri.clone(),
                secret,
                new_cookies,
            })
        })
    }

    pub fn set_cookie(&mut self, cookie: Cookie<'static>) {
        self.new_cookies.push(cookie);
    }

    pub fn start_session(&mut self, session: String) {
        self.set_cookie(SESSION.with_value(&self.app, session));
    }

    pub async fn end_session(&mut self) -> Result<(), Error> {
        self.broker.sessions.log_out(&self.secret).await?;
        self.set_cookie(SESSION.removal(&self.app));
        Ok(())
    }

    /// Renders `pages/{template}.html`.
    pub fn show(&self, template: &str, context: &impl Serialize) -> PageResponse {
        self.show_form(template, context, None)
    }

    /// With a refusal, shows a form again with its cause, so that nothing typed is lost.
    pub fn show_form(
        &self,
        template: &str,
        context: &impl Serialize,
        refusal: Option<Error>,
    ) -> PageResponse {
        // The context passes through JSON, so that templates see what the API's clients do.
        self.render(template, serde_json::to_value(context), refusal)
    }

    fn render(
        &self,
        template: &str,
        context: serde_json::Result<Value>,
        refusal: Option<Error>,
    ) -> PageResponse {
        let problem = refusal.map(Problem::from);
        let status = problem.as_ref().map_or(StatusCode::OK, Problem::status);
        let query = self.uri.query().unwrap_or_default();
        let layout = Layout {
            base: &self.app.prefix,
            public_url: &self.broker.node.settings().public_url,
            path: self.uri.path(),
            here: self.uri.path_and_query().map(PathAndQuery::as_str),
            query: form_urlencoded::parse(query.as_bytes()).collect(),
            me: self.caller.as_ref().map(Caller::info),
            csrf: cookies::csrf_token(&self.secret),
            notice: self.cookies.get_json(NOTICE),
            error: problem.map(|problem| problem.detail),
            now: self.broker.node.now(),
            context: context.map_err(Error::internal_from)?,
        };
        let html = self
            .app
            .templates
            .render(&format!("pages/{template}.html"), &layout)?;

        let mut response = self.finish(Html(html).into_response())?;
        *response.status_mut() = status;
        if layout.notice.is_some() {
            add_cookie(&mut response, &NOTICE.removal(&self.app))?;
        }
        Ok(response)
    }

    /// Goes to one of our own pages, whatever `path` says.
    pub fn redirect(&self, path: &str) -> PageResponse {
        let path = if is_own_path(path) { path } else { "/" };
        self.redirect_to_url(&format!("{}{path}", self.app.prefix))
    }

    pub fn redirect_to_url(&self, url: &str) -> PageResponse {
        self.finish(Redirect::to(url).into_response())
    }

    /// Goes to a page that then says `success`, or why the action failed.
    pub fn report<T>(&self, path: &str, outcome: Result<T, Error>, success: &str) -> PageResponse {
        match outcome {
            Ok(_) => self.report_done(path, success),
            Err(error) => self.report_error(path, error),
        }
    }

    /// Goes to a page that then says what the action said, or why it failed.
    pub fn report_text(&self, path: &str, outcome: Result<String, Error>) -> PageResponse {
        match outcome {
            Ok(text) => self.report_done(path, &text),
            Err(error) => self.report_error(path, error),
        }
    }

    pub fn report_done(&self, path: &str, text: &str) -> PageResponse {
        self.redirect_with_notice(path, PageNoticeKind::Done, text)
    }

    pub fn report_error(&self, path: &str, error: Error) -> PageResponse {
        let problem = Problem::from(error);
        self.redirect_with_notice(path, PageNoticeKind::Error, &problem.detail)
    }

    fn redirect_with_notice(&self, path: &str, kind: PageNoticeKind, text: &str) -> PageResponse {
        let text = text.chars().take(MAX_NOTICE_CHARACTERS).collect();
        let notice = NOTICE.with_json(&self.app, &PageNotice { kind, text });

        let mut response = self.redirect(path)?;
        add_cookie(&mut response, &notice)?;
        Ok(response)
    }

    fn finish(&self, mut response: Response) -> PageResponse {
        for cookie in &self.new_cookies {
            add_cookie(&mut response, cookie)?;
        }
        response
            .headers_mut()
            .typed_insert(CacheControl::new().with_no_store());
        Ok(response)
    }
}

fn add_cookie(response: &mut Response, cookie: &Cookie<'_>) -> Result<(), Error> {
    let value = HeaderValue::try_from(cookie.to_string()).map_err(Error::internal_from)?;
    response.headers_mut().append(SET_COOKIE, value);
    Ok(())
}

/// A browser takes `//host` and `/\host` for another site, and skips tabs and line breaks in them.
fn is_own_path(path: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_graphic() && character != '\\';
    path.starts_with('/') && !path.starts_with("//") && path.chars().all(is_plain)
}

/// A request by someone who is signed in. Anyone else is sent to do so.
pub(super) struct SignedIn(pub PageRequest, pub Caller);

impl FromRequestParts<App> for SignedIn {
    type Rejection = PageResponse;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, PageResponse> {
        let request = match PageRequest::read(head, app).await {
            Ok(request) => request,
            Err(error) => return Err(Err(error.into())),
        };
        match request.caller.clone() {
            Some(caller) => Ok(Self(request, caller)),
            None => Err(request.redirect(&login_path(head))),
        }
    }
}

/// Signing in leads back to the page that was asked for, but cannot send a form again.
fn login_path(head: &Parts) -> String {
    let next = match head.uri.path_and_query() {
        Some(asked_for) if head.method == Method::GET => asked_for.as_str(),
        _ => "/",
    };
    format!("/login?next={}", url_encoded(next))
}

pub(super) fn url_encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
