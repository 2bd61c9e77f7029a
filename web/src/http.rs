//! Media types, and responses that a client may have in its cache.

use axum::body::Body;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use headers::{ETag, HeaderMapExt, IfNoneMatch};
use mime::Mime;

use crate::problem::Problem;

pub(crate) const CSV: &str = "text/csv; charset=utf-8";

/// A header's first value, if that is text.
pub(crate) fn header_text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// The media type of a request's body, without its parameters.
pub(crate) fn content_type(headers: &HeaderMap) -> Option<Mime> {
    media_type(header_text(headers, CONTENT_TYPE.as_str())?)
}

/// Whether `Accept` names a media type, such as `text/plain`.
pub(crate) fn accepts(headers: &HeaderMap, essence: &str) -> bool {
    let accept = header_text(headers, ACCEPT.as_str()).unwrap_or_default();
    accept
        .split(',')
        .filter_map(media_type)
        .any(|accepted| accepted.essence_str() == essence)
}

/// Parameters are cut off first, since `mime` refuses SOAP's `action` if it is not quoted.
fn media_type(text: &str) -> Option<Mime> {
    let essence = text.split(';').next()?;
    essence.trim().parse().ok()
}

/// A successful response with a body of this type.
pub(crate) fn respond_with(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Something that a client may keep, as long as it asks whether it has changed.
pub(crate) struct Cacheable<'a> {
    /// This text changes whenever the content does.
    pub version: &'a str,
    pub cache_control: &'static str,
    pub content_type: &'static str,
}

impl Cacheable<'_> {
    /// The body is made only if the client does not have this version.
    pub fn respond(
        &self,
        request_headers: &HeaderMap,
        make_body: &dyn Fn() -> Result<Body, Problem>,
    ) -> Result<Response, Problem> {
        let tag: ETag = format!("\"{}\"", self.version)
            .parse()
            .map_err(xsieve_broker::Error::internal_from)?;
        let known = request_headers.typed_get::<IfNoneMatch>();
        let is_known = known.is_some_and(|known| !known.precondition_passes(&tag));

        let mut response = if is_known {
            StatusCode::NOT_MODIFIED.into_response()
        } else {
            respond_with(self.content_type, make_body()?)
        };
        let headers = response.headers_mut();
        headers.typed_insert(tag);
        headers.insert(CACHE_CONTROL, HeaderValue::from_static(self.cache_control));
        Ok(response)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderName;
    use axum::http::header::IF_NONE_MATCH;

    use super::*;

    fn headers(name: HeaderName, value: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(name, HeaderValue::from_static(value))])
    }

    #[test]
    fn a_media_type_is_read_whatever_its_case_and_parameters() {
        let soap = headers(CONTENT_TYPE, "Application/SOAP+xml ; action=http://a/b");
        assert_eq!(content_type(&soap).unwrap(), "application/soap+xml");

        let scrape = headers(
            ACCEPT,
            "text/plain;q=0.3, application/openmetrics-text;version=1.0.0",
        );
        assert!(accepts(&scrape, "application/openmetrics-text"));
        assert!(!accepts(&scrape, "text/html"));
    }

    #[test]
    fn only_a_known_version_is_not_sent_again() {
        let file = Cacheable {
            version: "2",
            cache_control: "no-cache",
            content_type: "text/plain",
        };
        let status =
            |known: &HeaderMap| file.respond(known, &|| Ok(Body::empty())).unwrap().status();
        assert_eq!(status(&HeaderMap::new()), 200);
        assert_eq!(status(&headers(IF_NONE_MATCH, r#""1""#)), 200);
        assert_eq!(status(&headers(IF_NONE_MATCH, r#""1", W/"2""#)), 304);
    }
}
