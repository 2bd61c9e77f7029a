//! The one place where errors become responses, as RFC 9457 problem documents.

use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use headers::{HeaderMapExt, RetryAfter};
use serde::Serialize;
use utoipa::ToSchema;
use xsieve_broker::{Error, ErrorKind};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    /// The cause.
    pub detail: String,
    /// The field at fault, as the API names it.
    #[serde(skip)]
    field: Option<String>,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: String) -> Self {
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail,
            field: None,
            retry_after: None,
        }
    }

    pub fn not_found(detail: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail.into())
    }

    /// Overload is not logged, as there would be a line for each request.
    pub fn overloaded(cause: &str) -> Self {
        let mut problem = Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{cause}; try again"),
        );
        problem.retry_after = Some(Duration::from_secs(1));
        problem
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// The detail for people, who have never seen a name such as `quiet_hours`.
    pub fn in_words(&self) -> String {
        self.in_words_of(None)
    }

    /// Where the detail starts with its field's name, that gives way to the field's label.
    pub fn in_words_of(&self, label: Option<String>) -> String {
        let field = self.field().unwrap_or_default();
        let Some(cause) = self.detail.strip_prefix(&format!("{field}: ")) else {
            return self.detail.clone();
        };
        let spelled_out = || field.replace(['_', '.'], " ").replace("xpath", "XPath");
        format!("{}: {cause}", label.unwrap_or_else(spelled_out))
    }
}

fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::Malformed => StatusCode::BAD_REQUEST,
        ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Throttled => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Outdated | ErrorKind::Unavailable | ErrorKind::Store => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = status_of(error.kind());
        if status.is_server_error() {
            tracing::error!("{error}");
        }

        let detail = if error.is(ErrorKind::Internal) {
            "the broker failed; its log has the cause".into()
        } else {
            error.to_string()
        };
        let mut problem = Self::new(status, detail);
        problem.field = error.field().map(String::from);
        problem.retry_after = match status {
            StatusCode::TOO_MANY_REQUESTS => error.retry_after().map(Duration::from),
            StatusCode::SERVICE_UNAVAILABLE => Some(Duration::from_secs(2)),
            _ => None,
        };
        problem
    }
}

impl From<xsieve_templates::TemplateError> for Problem {
    fn from(error: xsieve_templates::TemplateError) -> Self {
        Error::internal(format!("{error:#}"))
            .with_source(error)
            .into()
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
        if let Some(wait) = self.retry_after {
            let whole_seconds = Duration::from_secs(wait.as_secs().max(1));
            headers.typed_insert(RetryAfter::delay(whole_seconds));
        }
        if self.status() == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }

        // The web UI looks for this extension, to show the problem as a page.
        response.extensions_mut().insert(self);
        response
    }
}
