//! WS-Notification's topics and publishers, and any view's message log.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{HistoryItem, Page, Paging, ViewPathInfo};
use xsieve_wsn::{PublisherInfo, PublisherSpec};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_topics,
        list_history,
        list_publishers,
        create_publisher,
        read_publisher,
        delete_publisher
    ]
}

/// The views that you can read or write, as topics
#[utoipa::path(
    get, path = "/topics", tag = "WS-Notification",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ViewPathInfo>)),
)]
async fn list_topics(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<ViewPathInfo>> {
    let topics = app.broker.consumers.view_paths(&caller, &paging).await?;
    Ok(Json(topics))
}

/// A view's publications, newest first
#[utoipa::path(
    get, path = "/views/{name}/history", tag = "WS-Notification",
    params(("name" = String, Path), Paging),
    responses((status = 200, description = "Done", body = Page<HistoryItem>)),
)]
async fn list_history(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<HistoryItem>> {
    let history = app.broker.history.list(&caller, &name, &paging).await?;
    Ok(Json(history))
}

/// The registered publishers of the topics that you can read
#[utoipa::path(
    get, path = "/publishers", tag = "WS-Notification",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<PublisherInfo>)),
)]
async fn list_publishers(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<PublisherInfo>> {
    let publishers = app.wsn.publishers(&caller, &paging).await?;
    Ok(Json(publishers))
}

/// Register a publisher
#[utoipa::path(
    post, path = "/publishers", tag = "WS-Notification",
    request_body = PublisherSpec,
    responses((status = 201, description = "Done", body = PublisherInfo)),
)]
async fn create_publisher(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<PublisherSpec>,
) -> CreatedReply<PublisherInfo> {
    let publisher = app.wsn.create_publisher(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(publisher)))
}

/// One registration
#[utoipa::path(
    get, path = "/publishers/{id}", tag = "WS-Notification",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = PublisherInfo)),
)]
async fn read_publisher(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
) -> JsonReply<PublisherInfo> {
    let publisher = app.wsn.publisher(&caller, &id).await?;
    Ok(Json(publisher))
}

/// End a registration
#[utoipa::path(
    delete, path = "/publishers/{id}", tag = "WS-Notification",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_publisher(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
) -> EmptyReply {
    app.wsn.delete_publisher(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
