//! The REST API, and the OpenAPI document that is made from its handlers.
//!
//! The doc comments of handlers, parameters and bodies are that document's text.

mod account;
mod administration;
mod alerts;
mod boards;
mod channels;
mod deliveries;
mod history;
mod operation;
mod publications;
mod records;
mod report_stream;
mod rgma;
mod rotations;
mod silences;
mod site_files;
mod subscriptions;
mod teams;
mod topics;
mod traces;
mod users;
mod views;

use std::sync::LazyLock;

use axum::Router;
use axum::http::StatusCode;
use serde_json::Value;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Paths, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

use crate::endpoint::{Endpoint, get};
use crate::extract::Json;
use crate::problem::Problem;
use crate::site::App;

#[derive(OpenApi)]
#[openapi(
    info(title = "xsieve", description = "XPath subscriptions over monitoring data."),
    // The server is relative to the document, so that it holds under any prefix.
    servers((url = ".")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct DocumentHead;

pub(crate) fn routes() -> Router<App> {
    Router::from(documented_routes())
        .route("/openapi.json", get(serve_document))
        .fallback(Endpoint::new(no_such_route))
        .method_not_allowed_fallback(Endpoint::new(no_such_method))
}

pub(crate) fn openapi_document() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(make_document);
    &DOCUMENT
}

fn documented_routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(DocumentHead::openapi())
        .merge(account::routes())
        .merge(users::routes())
        .merge(teams::routes())
        .merge(rotations::routes())
        .merge(views::routes())
        .merge(records::routes())
        .merge(publications::routes())
        .merge(history::routes())
        .merge(channels::routes())
        .merge(subscriptions::routes())
        .merge(silences::routes())
        .merge(site_files::routes())
        .merge(alerts::routes())
        .merge(boards::routes())
        .merge(deliveries::routes())
        .merge(report_stream::routes())
        .merge(rgma::routes())
        .merge(traces::routes())
        .merge(topics::routes())
        .merge(administration::routes())
}

fn make_document() -> Value {
    let mut document = documented_routes().into_openapi();

    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer);

    describe_failures(&mut document.paths);
    serde_json::json!(document)
}

/// Any operation can answer with a problem document.
fn describe_failures(paths: &mut Paths) {
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("What went wrong")
        .content("application/problem+json", problem)
        .build();

    for path in paths.paths.values_mut() {
        let operations = [
            &mut path.get,
            &mut path.put,
            &mut path.post,
            &mut path.patch,
            &mut path.delete,
        ];
        for operation in operations.into_iter().flatten() {
            let responses = &mut operation.responses.responses;
            responses.insert("default".into(), failure.clone().into());
        }
    }
}

async fn serve_document() -> Json<&'static Value> {
    Json(openapi_document())
}

async fn no_such_route() -> Problem {
    Problem::not_found("there is no such route; openapi.json lists them")
}

async fn no_such_method() -> Problem {
    let cause = "this route does not take that method";
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, cause.into())
}
