//! Making a form act once, though a double click or an impatient reload sends it twice.
//!
//! A repeat that reaches the same node waits for the first, and gets the very same answer. That
//! matters as the browser shows only the last answer, which may have to carry a new token or a
//! session. Other nodes know from the store only that the form has come before.

use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use moka::sync::Cache;
use tokio::sync::Mutex;
use xsieve_broker::SentForms;

use crate::pages::cookies::{SESSION, SentCookies};
use crate::pages::form::Form;
use crate::pages::request::{PageRequest, PageResponse};
use crate::site::App;

const MOST_FORMS: u64 = 10_000;

/// The headers of the redirect that a form ended in. There are none while it has not acted.
type Outcome = Arc<Mutex<Option<HeaderMap>>>;

pub(super) struct RecentForms {
    by_fingerprint: Cache<String, Outcome>,
}

impl RecentForms {
    pub fn new() -> Self {
        let by_fingerprint = Cache::builder()
            .max_capacity(MOST_FORMS)
            .time_to_live(SentForms::REMEMBERED_FOR.into())
            .build();
        Self { by_fingerprint }
    }

    /// Runs `handling`, unless this very form has acted already.
    pub async fn act_once(
        &self,
        app: &App,
        head: &Parts,
        form: &Form,
        handling: impl Future<Output = Response>,
    ) -> PageResponse {
        let Some(fingerprint) = form.fingerprint() else {
            return Ok(handling.await);
        };
        let outcome = self
            .by_fingerprint
            .get_with_by_ref(&fingerprint, Outcome::default);
        let mut outcome = outcome.lock().await;
        if let Some(headers) = &*outcome {
            return Ok(redirect_with(headers));
        }

        let cookies = SentCookies::of(&head.headers);
        let sent_forms = &app.broker.sent_forms;
        if !sent_forms.claim(cookies.get(SESSION), &fingerprint).await? {
            let request = PageRequest::read(head, app).await?;
            let text = "That form arrived twice, and the second was ignored.";
            return request.report_done(form.origin().unwrap_or("/"), text);
        }

        let response = handling.await;
        if response.status() == StatusCode::SEE_OTHER {
            *outcome = Some(response.headers().clone());
        } else if let Err(error) = sent_forms.release(cookies.get(SESSION), &fingerprint).await {
            // The form changed nothing, and its answer is worth more to its sender than this error.
            tracing::warn!("cannot forget a form that was not carried out: {error}");
        }
        Ok(response)
    }
}

fn redirect_with(headers: &HeaderMap) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::SEE_OTHER;
    *response.headers_mut() = headers.clone();
    response
}
