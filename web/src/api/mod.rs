//! The REST API, and the OpenAPI document that is made from its handlers.

mod alerts;
mod channels;
mod deliveries;
mod rgma;
mod site;
mod subscriptions;
mod topics;
mod users;
mod views;

use std::sync::LazyLock;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
pub(crate) use rgma::MAX_SQL_BYTES;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::Page;

use crate::extract::Json;
use crate::{App, Problem};

type Reply<T> = Result<Json<T>, Problem>;
type Created<T> = Result<(StatusCode, Json<T>), Problem>;
type Done = Result<StatusCode, Problem>;

fn ok<T>(result: xsieve_broker::Result<T>) -> Reply<T> {
    Ok(Json(result?))
}

fn whole<T>(items: Vec<T>) -> Page<T> {
    Page { items, next: None }
}

fn created<T>(result: xsieve_broker::Result<T>) -> Created<T> {
    Ok((StatusCode::CREATED, Json(result?)))
}

fn done(result: xsieve_broker::Result) -> Done {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}

/// A body of any content type, for the client generators that know neither XML nor JSON Lines.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
struct File(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

#[derive(OpenApi)]
#[openapi(
    info(title = "xsieve", description = "XPath subscriptions over monitoring data."),
    // Relative to the document, so that it holds under any prefix.
    servers((url = ".")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct Description;

fn documented() -> (Router<App>, utoipa::openapi::OpenApi) {
    let resources = [
        users::routes(),
        views::routes(),
        channels::routes(),
        subscriptions::routes(),
        alerts::routes(),
        deliveries::routes(),
        rgma::routes(),
        topics::routes(),
        site::routes(),
    ];
    let (router, mut document) = resources
        .into_iter()
        .fold(
            OpenApiRouter::with_openapi(Description::openapi()),
            OpenApiRouter::merge,
        )
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("What went wrong")
        .content("application/problem+json", problem)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in [
            &mut item.get,
            &mut item.put,
            &mut item.post,
            &mut item.patch,
            &mut item.delete,
        ]
        .into_iter()
        .flatten()
        {
            operation
                .responses
                .responses
                .insert("default".into(), failure.clone().into());
        }
    }
    (router, document)
}

pub(crate) fn description() -> &'static serde_json::Value {
    static DOCUMENT: LazyLock<serde_json::Value> =
        LazyLock::new(|| serde_json::json!(documented().1));
    &DOCUMENT
}

pub(crate) fn routes() -> Router<App> {
    documented()
        .0
        .route("/openapi.json", get(async || Json(description())))
        .fallback(async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "there is no such route; openapi.json lists them",
            )
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this route does not take that method",
            )
        })
}
