//! WS-Notification's topics and publishers, and any view's message log.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{HistoryItem, Page, Paging, ViewPathInfo};
use xsieve_wsn::{PublisherInfo, PublisherSpec};

use super::{Created, Done, Reply, created, done, ok};
use crate::App;
use crate::extract::{Json, Path, Query, User};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_topics))
        .routes(routes!(list_history))
        .routes(routes!(list_publishers, create_publisher))
        .routes(routes!(read_publisher, delete_publisher))
}

/// The views that you can read or write, as topics
#[utoipa::path(
    get, path = "/topics", tag = "WS-Notification",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ViewPathInfo>)),
)]
async fn list_topics(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<ViewPathInfo>> {
    ok(app.broker.view_paths(&caller, &paging).await)
}

/// A view's publications, newest first
#[utoipa::path(
    get, path = "/views/{name}/history", tag = "WS-Notification",
    params(("name" = String, Path), Paging),
    responses((status = 200, description = "Done", body = Page<HistoryItem>)),
)]
async fn list_history(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Reply<Page<HistoryItem>> {
    ok(app.broker.history(&caller, &name, &paging).await)
}

/// The registered publishers of the topics that you can read
#[utoipa::path(
    get, path = "/publishers", tag = "WS-Notification",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<PublisherInfo>)),
)]
async fn list_publishers(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<PublisherInfo>> {
    ok(app.wsn.publishers(&caller, &paging).await)
}

/// Register a publisher
#[utoipa::path(
    post, path = "/publishers", tag = "WS-Notification",
    request_body = PublisherSpec,
    responses((status = 201, description = "Done", body = PublisherInfo)),
)]
async fn create_publisher(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<PublisherSpec>,
) -> Created<PublisherInfo> {
    created(app.wsn.create_publisher(&caller, spec).await)
}

/// One registration
#[utoipa::path(
    get, path = "/publishers/{id}", tag = "WS-Notification",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = PublisherInfo)),
)]
async fn read_publisher(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<String>,
) -> Reply<PublisherInfo> {
    ok(app.wsn.publisher(&caller, &id).await)
}

/// End a registration
#[utoipa::path(
    delete, path = "/publishers/{id}", tag = "WS-Notification",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_publisher(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<String>,
) -> Done {
    done(app.wsn.delete_publisher(&caller, &id).await)
}
