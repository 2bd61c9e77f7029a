//! What happens to every form that is posted, so that no handler has to see to it.
//!
//! - A form that changes something acts once, however often it arrives, and ends in a redirect.
//! - When a handler returns an error, the page that the form came from is shown again. The form has
//!   what was typed, and the field at fault is marked.
//!
//! Both rely on the hidden fields that the template `parts.token` puts into a form.

mod markup;
mod refill;
mod repeats;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use tower_service::Service;

pub(super) use self::refill::PageWithForm;
use self::repeats::RecentForms;
use super::form::Form;
use crate::client::RemoteClient;
use crate::problem::Problem;
use crate::site::App;

pub(super) struct Posting {
    app: App,
    /// The pages are asked through this router for the one that a refused form came from.
    pages: Router,
    recent: RecentForms,
}

impl Posting {
    pub fn new(app: &App, pages: Router) -> Arc<Self> {
        Arc::new(Self {
            app: app.clone(),
            pages,
            recent: RecentForms::new(),
        })
    }

    async fn answer(&self, request: Request, next: Next) -> Result<Response, Problem> {
        let (mut head, body) = request.into_parts();
        let form = Form::receive(&head, body).await?;
        head.extensions.insert(form.clone());
        if !form.is_genuine() {
            return Ok(next.run(Request::from_parts(head, Body::empty())).await);
        }

        let handling = next.run(Request::from_parts(head.clone(), Body::empty()));
        let acted = self.recent.act_once(&self.app, &head, &form, handling);
        let response = acted.await.into_response();

        let Some(problem) = response.extensions().get::<Problem>() else {
            return Ok(response);
        };
        let page = self.page_with_refusal(head, form, problem).await;
        Ok(page.unwrap_or(response))
    }

    /// This is `None` if the form names no page, or if that page can no longer be shown.
    async fn page_with_refusal(
        &self,
        posted: Parts,
        form: Form,
        problem: &Problem,
    ) -> Option<Response> {
        let mut request = Request::get(form.origin()?).body(Body::empty()).ok()?;
        *request.headers_mut() = posted.headers;

        // The other extensions belong to the route that was posted to.
        let extensions = request.extensions_mut();
        if let Some(client) = posted.extensions.get::<RemoteClient>() {
            extensions.insert(client.clone());
        }
        extensions.insert(form);
        extensions.insert(problem.clone());

        let Ok(page) = self.pages.clone().call(request).await;
        let is_a_problem = page.extensions().get::<Problem>().is_some();
        let shows_the_refusal = page.status() == problem.status() && !is_a_problem;
        shows_the_refusal.then_some(page)
    }
}

/// This is the middleware around all pages.
pub(super) async fn around_forms(
    State(posting): State<Arc<Posting>>,
    request: Request,
    next: Next,
) -> Response {
    if request.method() == Method::POST {
        return posting.answer(request, next).await.into_response();
    }

    let is_get = request.method() == Method::GET;
    let address = request.uri().clone();
    let response = next.run(request).await;
    if !is_get || response.status() != StatusCode::METHOD_NOT_ALLOWED {
        return response;
    }

    // Without script, a refused form leaves its own address in the browser, though only forms go
    // there. The page that has the form is above it.
    let (above, _) = address.path().rsplit_once('/').unwrap_or_default();
    let above = if above.is_empty() { "/" } else { above };
    let query = address.query().map(|query| format!("?{query}"));
    let target = format!("{}{above}{}", posting.app.prefix, query.unwrap_or_default());
    Redirect::to(&target).into_response()
}
