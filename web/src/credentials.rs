//! Bearer tokens, and the extractors that authenticate a call of the API.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use futures_util::future::BoxFuture;
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use xsieve_broker::{Caller, Credential, Error};

use crate::problem::Problem;
use crate::site::App;

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let authorization = headers.typed_get::<Authorization<Bearer>>()?;
    Some(authorization.token().into())
}

pub(crate) fn require_bearer_token(headers: &HeaderMap) -> Result<String, Error> {
    bearer_token(headers)
        .ok_or_else(|| Error::unauthenticated("send the header `Authorization: Bearer TOKEN`"))
}

/// The future is boxed, as it would otherwise be part of every handler's.
pub(crate) fn authenticate<'a>(
    app: &'a App,
    token: &'a str,
) -> BoxFuture<'a, Result<Credential, Error>> {
    Box::pin(app.broker.tokens.authenticate(token))
}

/// Any valid bearer token, even one that can only publish.
pub(crate) struct ApiCredential(pub Credential);

impl FromRequestParts<App> for ApiCredential {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Problem> {
        let token = require_bearer_token(&head.headers)?;
        let credential = authenticate(app, &token).await?;
        Ok(Self(credential))
    }
}

/// The user of a bearer token that can do more than publish.
pub(crate) struct ApiCaller(pub Caller);

impl FromRequestParts<App> for ApiCaller {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Problem> {
        let ApiCredential(credential) = ApiCredential::from_request_parts(head, app).await?;
        Ok(Self(credential.try_into()?))
    }
}
