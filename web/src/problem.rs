//! The one place where errors become responses, as RFC 9457 problem documents.

use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use xsieve_broker::{Error, ErrorKind};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    pub title: &'static str,
    pub status: u16,
    /// The cause.
    pub detail: String,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            kind: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            retry_after: None,
        }
    }

    /// Not logged, as there would be a line for each request.
    pub fn overloaded(cause: &str) -> Self {
        Self {
            retry_after: Some(Duration::from_secs(1)),
            ..Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("{cause}; try again"),
            )
        }
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, retry_after) = match error.kind() {
            ErrorKind::Malformed => (StatusCode::BAD_REQUEST, None),
            ErrorKind::Invalid => (StatusCode::UNPROCESSABLE_ENTITY, None),
            ErrorKind::Unauthenticated => (StatusCode::UNAUTHORIZED, None),
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, None),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, None),
            ErrorKind::Conflict => (StatusCode::CONFLICT, None),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
            ErrorKind::Throttled => (
                StatusCode::TOO_MANY_REQUESTS,
                error.retry_after().map(Duration::from),
            ),
            ErrorKind::Outdated | ErrorKind::Unavailable | ErrorKind::Store => (
                StatusCode::SERVICE_UNAVAILABLE,
                Some(Duration::from_secs(2)),
            ),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        if status.is_server_error() {
            tracing::error!("{error}");
        }
        let detail = if error.is(ErrorKind::Internal) {
            "the broker failed; its log has the cause".into()
        } else {
            error.to_string()
        };
        Self {
            retry_after,
            ..Self::new(status, detail)
        }
    }
}

impl From<xsieve_templates::TemplateError> for Problem {
    fn from(error: xsieve_templates::TemplateError) -> Self {
        Error::internal(format!("{error:#}")).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status(), axum::Json(&self)).into_response();
        let headers = response.headers_mut();
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static("application/problem+json"),
        );
        headers.extend(
            self.retry_after
                .map(|wait| (RETRY_AFTER, wait.as_secs().max(1).into())),
        );
        headers.extend(
            (self.status == 401).then(|| (WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        );
        response.extensions_mut().insert(self);
        response
    }
}
