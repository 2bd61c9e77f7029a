//! One request to a webhook, and making it with the channel's token, headers and signature.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;
use xsieve_engine::{Error, ErrorKind, Result};
use xsieve_templates::TemplateError;

use super::format::Format;
use super::headers;
use crate::callbacks::{Answer, USUAL_BODY_BYTES};
use crate::{Callbacks, Destination, Outcome};

/// PagerDuty names no time in its answer, and its manual advises this one.
const USUAL_RATE_LIMIT_WAIT: Duration = Duration::from_secs(30);

pub(super) struct Call {
    pub method: Method,
    pub url: Url,
    pub content_type: String,
    pub body: String,
    /// No more of the answer than this is read.
    pub max_answer_bytes: usize,
}

/// Makes the calls of one attempt to deliver a report.
pub(super) struct Caller<'a> {
    pub callbacks: &'a Callbacks,
    pub to: &'a Destination,
    pub report_id: &'a str,
}

pub(super) fn url_of(to: &Destination) -> Result<Url> {
    Url::parse(&to.address).map_err(|_| {
        Error::invalid_field(
            "address",
            "it must be a URL that starts with https:// or http://",
        )
    })
}

pub(super) fn with_segments(mut url: Url, segments: &[&str]) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(super) fn unwritten(error: TemplateError) -> Error {
    Error::caused_by(ErrorKind::Invalid, error)
}

pub(super) fn no_room() -> Error {
    Error::invalid("public_url is too long for a message to this service")
}

impl Call {
    pub fn post(url: Url, content_type: &str, body: String) -> Self {
        Self {
            method: Method::POST,
            url,
            content_type: content_type.into(),
            body,
            max_answer_bytes: USUAL_BODY_BYTES,
        }
    }

    pub fn json(url: Url, body: &Value) -> Self {
        Self::post(url, "application/json", body.to_string())
    }
}

impl Caller<'_> {
    pub async fn make(&self, call: Call) -> Answer {
        let max_bytes = call.max_answer_bytes;
        let request = match self.request(call) {
            Ok(request) => request,
            Err(cause) => return Outcome::Rejected(cause.to_string()).into(),
        };
        let mut answer = self.callbacks.exchange(request, self.to, max_bytes).await;

        if answer.status == Some(StatusCode::TOO_MANY_REQUESTS)
            && Format::named(&self.to.format).has_rate_limit()
            && let Outcome::Retry(reply, wait_in_header) = &answer.outcome
        {
            let wait = wait_in_body(&answer.body).or(*wait_in_header);
            let wait = wait.unwrap_or(USUAL_RATE_LIMIT_WAIT);
            answer.outcome = Outcome::Postponed(reply.clone(), wait);
        }
        answer
    }

    fn request(&self, call: Call) -> Result<RequestBuilder> {
        let mut request = self.callbacks.request(call.method, call.url.as_str())?;
        request = request.header(CONTENT_TYPE, call.content_type);
        for (name, value) in self.to.signing(self.report_id, call.body.as_bytes())? {
            request = request.header(name, value);
        }
        Ok(request.headers(headers::of(self.to)?).body(call.body))
    }
}

/// Discord, Telegram and Matrix each say in their own way how long to wait.
fn wait_in_body(body: &[u8]) -> Option<Duration> {
    let body: Value = serde_json::from_slice(body).ok()?;
    if let Some(milliseconds) = body["retry_after_ms"].as_u64() {
        return Some(Duration::from_millis(milliseconds));
    }
    let seconds = body["retry_after"].as_f64();
    let seconds = seconds.or(body["parameters"]["retry_after"].as_f64())?;
    Duration::try_from_secs_f64(seconds).ok()
}
