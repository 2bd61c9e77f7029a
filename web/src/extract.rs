//! Reading requests, such that every refusal is a problem document that names its cause.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xsieve_broker::{Broker, Caller, Credential, Error};
use xsieve_formats::{Converted, Origin, Reading};

use crate::{App, Problem};

const MAX_JSON_BYTES: usize = 1 << 20;

/// Any valid bearer token, even one that can only publish.
pub(crate) struct Bearer(pub Credential);

impl FromRequestParts<App> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self(
            app.broker.authenticate(bearer(&parts.headers)?).await?,
        ))
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Error> {
    let header = headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    token.ok_or(Error::unauthenticated(
        "send the header `Authorization: Bearer TOKEN`",
    ))
}

/// Where a request came from.
pub(crate) fn client_address(app: &App, parts: &Parts) -> String {
    let forwarded = parts
        .headers
        .get_all("x-forwarded-for")
        .iter()
        .next_back()
        .and_then(|value| value.to_str().ok()?.rsplit(',').next());
    let peer = parts
        .extensions
        .get::<crate::connections::Client>()
        .map(|client| client.address.ip().to_string());
    forwarded
        .filter(|_| app.behind_proxy)
        .map(|address| address.trim().into())
        .or(peer)
        .unwrap_or_default()
}

pub(crate) struct User(pub Caller);

impl FromRequestParts<App> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self(
            Bearer::from_request_parts(parts, app).await?.0.try_into()?,
        ))
    }
}

pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0))
            .map_err(|_| Problem::new(StatusCode::NOT_FOUND, "there is nothing with that id"))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|refusal| Problem::new(StatusCode::BAD_REQUEST, refusal.body_text()))
    }
}

/// JSON whatever the content type says, as `curl -d` sends another. No body at all is an empty
/// object.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        Ok(Self(read_json(
            &read_body(request.into_body(), MAX_JSON_BYTES).await?,
        )?))
    }
}

/// The same, for SQL and batches of rows.
pub(crate) struct LargeJson<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for LargeJson<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        let bytes = read_body(request.into_body(), crate::api::MAX_SQL_BYTES).await?;
        Ok(Self(
            xsieve_broker::off_thread(move || read_json(&bytes))
                .await
                .map_err(Error::from)??,
        ))
    }
}

fn read_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let text = Some(
        bytes
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(bytes)
            .trim_ascii(),
    )
    .filter(|text| !text.is_empty());
    let value = serde_json::from_slice(text.unwrap_or(b"{}"));
    xsieve_broker::from_json(
        value.map_err(|error| Error::malformed(format!("the body is not JSON: {error}")))?,
    )
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, Error> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(|error| {
            Error::malformed(format!("the body did not arrive whole: {error}"))
        })?);
        if bytes.len() > limit {
            discard(Body::from_stream(chunks)).await;
            return Err(Error::too_large(format!(
                "the body is larger than the size limit of {limit} bytes"
            )));
        }
    }
    Ok(bytes)
}

/// Data in any format, as XML.
pub(crate) async fn converted(
    broker: &Broker,
    bytes: Vec<u8>,
    reading: Reading,
    origin: Origin,
) -> Result<Converted, Error> {
    let limit = broker.settings().limits.publication_bytes;
    // Each may grow to the limit before anything can count it. Plain XML stays as it is.
    static AT_ONCE: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(8);
    let is_plain = bytes.starts_with(b"<") && reading.format.is_none();
    let _turn = if is_plain {
        None
    } else {
        AT_ONCE.acquire().await.ok()
    };
    let convert = move || reading.convert(bytes, origin, limit);
    Ok(xsieve_broker::off_thread(convert).await??)
}

/// A client that is still sending would see a broken connection instead of why it was refused.
pub(crate) async fn discard(body: Body) {
    let rest = body
        .into_data_stream()
        .take_while(|chunk| std::future::ready(chunk.is_ok()))
        .count();
    let _ = tokio::time::timeout(std::time::Duration::from_secs(5), rest).await;
}

/// A file as an editor saved it.
pub(crate) fn text_of(bytes: &[u8]) -> Result<String, Error> {
    xsieve_formats::text::decode_strictly(bytes)
        .map_err(|(line, cause)| Error::malformed(format!("line {line}: {cause}")))
}
