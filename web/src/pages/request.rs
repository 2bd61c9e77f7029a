//! A browser's request for a page, and the page or redirect that answers it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use cookie::Cookie;
use futures_util::future::BoxFuture;
use headers::{CacheControl, HeaderMapExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded;
use xsieve_broker::{Broker, Caller, Error, Time, UserInfo};

use super::cookies::{self, GUEST, JUST_MADE, NOTICE, SESSION, SentCookies};
use super::form::{Form, MAX_FORM_BYTES, is_own_path};
use super::posting::PageWithForm;
use crate::client::client_address;
use crate::problem::Problem;
use crate::site::App;

/// A notice travels in a cookie, whose size browsers limit.
const MAX_NOTICE_CHARACTERS: usize = 600;

/// The script sends this header when it fetches a part of a page.
const FROM_SCRIPT: &str = "xsieve-script";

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
    /// The form that was posted, to this handler or to the one that refused it.
    sent: Option<Form>,
    /// Why another handler refused that form, which this page is to show again.
    refused: Option<Problem>,
    /// A script shows only a part of the page, so it must not use up what is shown once.
    is_from_script: bool,
}

/// What every page's template is given, beside its own context.
#[derive(Serialize)]
struct Layout<'a> {
    /// The prefix of every link.
    base: &'a str,
    public_url: &'a str,
    path: &'a str,
    /// The path with its query, for a form to come back to.
    here: &'a str,
    query: BTreeMap<Cow<'a, str>, Cow<'a, str>>,
    me: Option<UserInfo>,
    csrf: String,
    /// This differs at each showing, so that a form that is sent twice can be told from two forms.
    once: String,
    /// Whether the page answers a form, and so has an address that is not its own.
    answers_a_form: bool,
    most_form_mib: usize,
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

/// Where the fields of the form that was sent get their values.
#[derive(Clone, Copy, PartialEq)]
enum FieldValues {
    AsRendered,
    AsSent,
}

/// Something with a secret, on its way to the page at `path`.
#[derive(Serialize, Deserialize)]
struct JustMade {
    path: String,
    thing: Value,
}

impl FromRequestParts<App> for PageRequest {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self::read(head, app).await?)
    }
}

impl PageRequest {
    /// The future is boxed, as it would otherwise be part of every handler's.
    pub fn read<'a>(head: &'a Parts, app: &'a App) -> BoxFuture<'a, Result<Self, Error>> {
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
                    let secret = cookies::new_secret();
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
                sent: head.extensions.get().cloned(),
                refused: head.extensions.get().cloned(),
                is_from_script: head.headers.contains_key(FROM_SCRIPT),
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

    /// Shows a form whose context has all that was typed, such as one that has no address to come
    /// back to. Other handlers refuse a form by returning an error.
    pub fn show_form(
        &self,
        template: &str,
        context: &impl Serialize,
        refusal: Option<Error>,
    ) -> PageResponse {
        let values = match self.refused {
            Some(_) => FieldValues::AsSent,
            None => FieldValues::AsRendered,
        };
        // The context passes through JSON, so that templates see what the API's clients do.
        self.render(template, serde_json::to_value(context), refusal, values)
    }

    /// Shows a page in which the form that was just sent keeps its values.
    pub fn show_as_sent(
        &self,
        template: &str,
        context: &impl Serialize,
        refusal: Option<Error>,
    ) -> PageResponse {
        let context = serde_json::to_value(context);
        self.render(template, context, refusal, FieldValues::AsSent)
    }

    fn render(
        &self,
        template: &str,
        context: serde_json::Result<Value>,
        refusal: Option<Error>,
        values: FieldValues,
    ) -> PageResponse {
        let problem = refusal.map(Problem::from).or(self.refused.clone());
        let layout = self.layout(context.map_err(Error::internal_from)?, problem.as_ref());
        let name = format!("pages/{template}.html");
        let mut html = self.app.templates.render(&name, &layout)?;

        if let Some(sent) = &self.sent
            && (problem.is_some() || values == FieldValues::AsSent)
        {
            let mut page = PageWithForm::new(html, sent, &self.app.prefix);
            if values == FieldValues::AsSent {
                page.refill();
            }
            if let Some(problem) = &problem {
                page.mark(problem);
            }
            html = page.into_html();
        }

        let mut response = self.finish(Html(html).into_response())?;
        *response.status_mut() = problem.as_ref().map_or(StatusCode::OK, Problem::status);
        if layout.notice.is_some() {
            add_cookie(&mut response, &NOTICE.removal(&self.app))?;
        }
        if self.just_made().is_some() {
            add_cookie(&mut response, &JUST_MADE.removal(&self.app))?;
        }
        Ok(response)
    }

    fn layout(&self, context: Value, problem: Option<&Problem>) -> Layout<'_> {
        let query = self.uri.query().unwrap_or_default();
        Layout {
            base: &self.app.prefix,
            public_url: &self.broker.node.settings().public_url,
            path: self.uri.path(),
            here: self.here(),
            query: form_urlencoded::parse(query.as_bytes()).collect(),
            me: self.caller.as_ref().map(Caller::info),
            csrf: cookies::csrf_token(&self.secret),
            once: cookies::new_secret(),
            answers_a_form: self.sent.is_some(),
            most_form_mib: MAX_FORM_BYTES >> 20,
            notice: self.notice(),
            error: problem.map(Problem::in_words),
            now: self.broker.node.now(),
            context,
        }
    }

    fn notice(&self) -> Option<PageNotice> {
        if self.is_from_script {
            return None;
        }
        self.cookies.get_json(NOTICE)
    }

    /// The address at which a browser can get this page, or the one that its form was on.
    fn here(&self) -> &str {
        let asked_for = self.uri.path_and_query().map_or("/", PathAndQuery::as_str);
        let origin = self.sent.as_ref().and_then(Form::origin);
        origin.unwrap_or(asked_for)
    }

    /// Goes to a page that then gets `thing` from `just_made`, once. The store has only a digest of
    /// a secret, so the browser must carry it there.
    pub fn hand_over(&self, path: &str, thing: &impl Serialize) -> PageResponse {
        let made = JustMade {
            path: path.into(),
            thing: serde_json::to_value(thing).map_err(Error::internal_from)?,
        };
        let mut response = self.redirect(path)?;
        add_cookie(&mut response, &JUST_MADE.with_json(&self.app, &made))?;
        Ok(response)
    }

    pub fn just_made(&self) -> Option<Value> {
        let made: JustMade = self.cookies.get_json(JUST_MADE)?;
        let is_for_this_page = made.path == self.uri.path() && !self.is_from_script;
        is_for_this_page.then_some(made.thing)
    }

    /// Goes to one of our own pages, whatever `path` says.
    pub fn redirect(&self, path: &str) -> PageResponse {
        let path = if is_own_path(path) { path } else { "/" };
        self.redirect_to_url(&format!("{}{path}", self.app.prefix))
    }

    pub fn redirect_to_url(&self, url: &str) -> PageResponse {
        self.finish(Redirect::to(url).into_response())
    }

    /// Goes to a page that then says `success`. An error refuses the form.
    pub fn report<T>(&self, path: &str, outcome: Result<T, Error>, success: &str) -> PageResponse {
        outcome?;
        self.report_done(path, success)
    }

    /// Goes to a page that then says what the action said. An error refuses the form.
    pub fn report_text(&self, path: &str, outcome: Result<String, Error>) -> PageResponse {
        self.report_done(path, &outcome?)
    }

    pub fn report_done(&self, path: &str, text: &str) -> PageResponse {
        self.redirect_with_notice(path, PageNoticeKind::Done, text)
    }

    /// This is for what failed after something had changed, so that its form must not come back.
    pub fn report_error(&self, path: &str, error: Error) -> PageResponse {
        let problem = Problem::from(error);
        self.redirect_with_notice(path, PageNoticeKind::Error, &problem.in_words())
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
            None => {
                // Signing in leads back to the page, but must not send its form by itself.
                let login = format!("/login?next={}", url_encoded(request.here()));
                Err(request.redirect(&login))
            }
        }
    }
}

pub(super) fn url_encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
