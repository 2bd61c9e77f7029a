//! Extractors like axum's, whose every refusal is a problem document that names its cause.
//!
//! They are compiled once for each type that they read, so all else is in plain functions.

use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xsieve_broker::{Error, from_json, off_thread, parse_json};

use crate::body::{MAX_SQL_BYTES, read_body};
use crate::http::respond_with;
use crate::problem::Problem;
use crate::site::App;

const MAX_JSON_BYTES: usize = 1 << 20;

/// The variables of a route's path.
pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Problem> {
        match axum::extract::Path::from_request_parts(head, app).await {
            Ok(path) => Ok(Self(path.0)),
            Err(_) => Err(Problem::not_found("there is nothing with that id")),
        }
    }
}

/// The parameters of a query string.
pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &App) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&head.uri).map_err(unreadable_query)?;
        Ok(Self(query.0))
    }
}

/// A query's names and values, for the parameters that can repeat.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct QueryPairs(Vec<(String, String)>);

impl QueryPairs {
    pub fn all(&self, wanted: &str) -> Vec<String> {
        let named = self.0.iter().filter(|(name, _)| name == wanted);
        named.map(|(_, value)| value.clone()).collect()
    }
}

fn unreadable_query(rejection: QueryRejection) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, rejection.body_text())
}

/// A body of JSON. A request's content type is ignored, since `curl -d` sends another.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        let value = read_json(request).await?;
        Ok(Self(from_json(value)?))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        json_response(serde_json::to_vec(&self.0))
    }
}

/// A body of JSON that holds SQL, and is parsed off the executor's threads.
pub(crate) struct LargeJson<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for LargeJson<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self, Problem> {
        Ok(Self(read_large_json(request, from_json).await?))
    }
}

pub(crate) async fn read_large_json<T: Send + 'static>(
    request: Request,
    read: fn(Value) -> Result<T, Error>,
) -> Result<T, Error> {
    let bytes = read_body(request.into_body(), MAX_SQL_BYTES).await?;
    off_thread(move || read(parse_json(&bytes)?)).await?
}

async fn read_json(request: Request) -> Result<Value, Error> {
    let bytes = read_body(request.into_body(), MAX_JSON_BYTES).await?;
    parse_json(&bytes)
}

fn json_response(json: serde_json::Result<Vec<u8>>) -> Response {
    match json {
        Ok(bytes) => respond_with("application/json", bytes.into()),
        Err(error) => Problem::from(Error::internal_from(error)).into_response(),
    }
}
