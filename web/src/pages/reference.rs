//! The reference of the API, as a page.

use axum::Router;
use serde::Serialize;
use serde_json::Value;

use super::request::{PageResponse, SignedIn};
use crate::api::openapi_document;
use crate::endpoint::get;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/reference", get(reference))
}

#[derive(Serialize)]
struct ReferencePage {
    api: &'static Value,
}

async fn reference(SignedIn(request, _): SignedIn) -> PageResponse {
    let api = openapi_document();
    request.show("reference", &ReferencePage { api })
}
