//! What a receiver's answer, or the lack of one, means for a delivery.

use std::error::Error;
use std::iter;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use xsieve_engine::explain;

use super::guard::ForbiddenAddress;
use crate::Outcome;
use crate::secrets::Secrets;
use crate::text::short_reply;

/// This is far more than the log keeps, so that a secret is still whole when it is looked for.
pub(crate) const USUAL_BODY_BYTES: usize = 16 << 10;

/// What came of a request, with as much as the receiver said.
pub(crate) struct Answer {
    pub outcome: Outcome,
    pub status: Option<StatusCode>,
    /// This may hold secrets, unlike the outcome.
    pub body: Vec<u8>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            status: None,
            body: Vec::new(),
        }
    }
}

/// As Standard Webhooks asks, every failure but 410 is tried again: a 404 or 401 is often a
/// receiver being deployed. 400, 413 and 422 speak of the body, so other reports may pass.
pub(super) async fn of_response(
    response: Response,
    now: Timestamp,
    secrets: &Secrets,
    max_bytes: usize,
) -> Answer {
    let status = response.status();
    let wait = requested_wait(&response, now);
    let body = read_body(response, max_bytes).await;
    let start = String::from_utf8_lossy(&body[..body.len().min(USUAL_BODY_BYTES)]);
    let reply = short_reply(&format!("{status} {}", secrets.hide_in(&start)));

    let outcome = match status.as_u16() {
        200..300 => Outcome::Delivered(reply),
        300..400 => Outcome::Retry(format!("{reply} (redirects are not followed)"), wait),
        400 | 422 => Outcome::Refused(reply),
        410 => Outcome::Gone(reply),
        413 => Outcome::TooLarge(reply),
        _ => Outcome::Retry(reply, wait),
    };
    Answer {
        outcome,
        status: Some(status),
        body,
    }
}

pub(super) fn of_error(error: &reqwest::Error) -> Outcome {
    if error.is_timeout() {
        return Outcome::Retry("the receiver did not answer in time".into(), None);
    }

    let mut causes = iter::successors(error.source(), |&cause| cause.source());
    match causes.find(|cause| cause.is::<ForbiddenAddress>()) {
        Some(forbidden) => Outcome::Rejected(forbidden.to_string()),
        None => Outcome::Retry(explain(error), None),
    }
}

/// Stops soon after `max_bytes`, or where the body breaks off.
pub(crate) async fn read_body(mut response: Response, max_bytes: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

fn requested_wait(response: &Response, now: Timestamp) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    parse_retry_after(value, now)
}

fn parse_retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let time = DateTimeParser::new().parse_timestamp(value).ok()?;
    // A date in the past asks for no wait.
    Duration::try_from(time.duration_since(now)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_to_wait(value: &str) -> Option<u64> {
        let now = Timestamp::from_second(60).unwrap();
        parse_retry_after(value, now).map(|wait| wait.as_secs())
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(seconds_to_wait("120"), Some(120));
        assert_eq!(seconds_to_wait("Thu, 01 Jan 1970 00:03:00 GMT"), Some(120));
        assert_eq!(seconds_to_wait("Thu, 01 Jan 1970 00:00:00 GMT"), None);
        assert_eq!(seconds_to_wait("soon"), None);
    }
}
