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
use xsieve_broker::{Caller, Credential, Error};

use crate::{App, Problem};

const MAX_JSON_BYTES: usize = 1 << 20;

/// Any valid bearer token, even one that can only publish.
pub(crate) struct Bearer(pub Credential);

impl FromRequestParts<App> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self(app.broker.authenticate(bearer(&parts.headers)?).await?))
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Error> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    token.ok_or(Error::Unauthenticated("send the header `Authorization: Bearer TOKEN`"))
}

pub(crate) struct User(pub Caller);

impl FromRequestParts<App> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(Self(Bearer::from_request_parts(parts, app).await?.0.try_into()?))
    }
}

pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|_| Problem::new(StatusCode::NOT_FOUND, "there is nothing with that id"))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|refusal| Problem::new(StatusCode::BAD_REQUEST, refusal.body_text()))
    }
}

/// JSON whatever the content type says, as `curl -d` sends another. No body at all is an empty object.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        let bytes = read_body(request.into_body(), MAX_JSON_BYTES).await?;
        let text =
            Some(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).trim_ascii()).filter(|text| !text.is_empty());
        let value = serde_json::from_slice(text.unwrap_or(b"{}"))
            .map_err(|error| Error::Malformed(format!("the body is not JSON: {error}")))?;
        Ok(Self(xsieve_broker::from_json(value)?))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, Error> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(
            &chunk.map_err(|error| Error::Malformed(format!("the body did not arrive whole: {error}")))?,
        );
        if bytes.len() > limit {
            discard(Body::from_stream(chunks)).await;
            return Err(Error::TooLarge(format!("the body is larger than the size limit of {limit} bytes")));
        }
    }
    Ok(bytes)
}

/// A client that is still sending would see a broken connection instead of why it was refused.
pub(crate) async fn discard(body: Body) {
    let rest = body.into_data_stream().take_while(|chunk| std::future::ready(chunk.is_ok())).count();
    let _ = tokio::time::timeout(std::time::Duration::from_secs(5), rest).await;
}
