//! R-GMA's tables, producers and queries.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Paging, Patch};
use xsieve_rgma::{
    Answer, Listing, ProducerFilter, ProducerInfo, ProducerSpec, Rows, Share, ShareRequest,
    SqlRequest, TableInfo, TableSpec,
};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, LargeJson, Path, Query, read_large_json};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        run_sql,
        list_tables,
        create_table,
        read_table,
        change_table,
        drop_table,
        share_table,
        list_producers,
        create_producer,
        read_producer,
        change_producer,
        delete_producer,
        insert_rows,
        close_producer
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PeersQuery {
    /// Leave out those of peers.
    #[serde(default)]
    local: bool,
}

#[derive(Serialize, ToSchema)]
struct Stored {
    rows: u64,
}

/// Run one statement: SELECT, INSERT, CREATE TABLE or DROP TABLE
#[utoipa::path(
    post, path = "/sql", tag = "R-GMA",
    request_body = SqlRequest,
    responses((status = 200, description = "Done", body = Answer)),
)]
async fn run_sql(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    LargeJson(request): LargeJson<SqlRequest>,
) -> JsonReply<Answer> {
    let answer = app.rgma.run_sql(&caller, request).await?;
    Ok(Json(answer))
}

/// The tables that you can read or write, here and on peers
#[utoipa::path(
    get, path = "/tables", tag = "R-GMA",
    params(PeersQuery, Paging),
    responses((status = 200, description = "Done", body = Listing<TableInfo>)),
)]
async fn list_tables(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(PeersQuery { local }): Query<PeersQuery>,
    Query(paging): Query<Paging>,
) -> JsonReply<Listing<TableInfo>> {
    let tables = app.rgma.tables(&caller, local, &paging).await?;
    Ok(Json(tables))
}

/// Make a table (publishers)
#[utoipa::path(
    post, path = "/tables", tag = "R-GMA",
    request_body = TableSpec,
    responses((status = 201, description = "Done", body = TableInfo)),
)]
async fn create_table(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<TableSpec>,
) -> CreatedReply<TableInfo> {
    let table = app.rgma.create_table(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(table)))
}

/// One table
#[utoipa::path(
    get, path = "/tables/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = TableInfo)),
)]
async fn read_table(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<TableInfo> {
    let table = app.rgma.table(&caller, &name).await?;
    Ok(Json(table))
}

/// Change a table's readers or writers
#[utoipa::path(
    patch, path = "/tables/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = TableInfo)),
)]
async fn change_table(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(patch): Json<Patch>,
) -> JsonReply<TableInfo> {
    let table = app.rgma.change_table(&caller, &name, patch).await?;
    Ok(Json(table))
}

/// Drop a table, with every producer's rows in it
#[utoipa::path(
    delete, path = "/tables/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn drop_table(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> EmptyReply {
    app.rgma.drop_table(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// This server's rows of a table, as another xsieve's mediator asks for them
#[utoipa::path(
    post, path = "/tables/{name}/share", tag = "R-GMA",
    params(("name" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = Object)),
)]
async fn share_table(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    LargeJson(request): LargeJson<ShareRequest>,
) -> JsonReply<Share> {
    let share = app.rgma.share(&caller, &name, request).await?;
    Ok(Json(share))
}

/// The registry: the producers that you may know of, here and on peers
#[utoipa::path(
    get, path = "/producers", tag = "R-GMA",
    params(ProducerFilter, Paging),
    responses((status = 200, description = "Done", body = Listing<ProducerInfo>)),
)]
async fn list_producers(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(filter): Query<ProducerFilter>,
    Query(paging): Query<Paging>,
) -> JsonReply<Listing<ProducerInfo>> {
    let producers = app.rgma.producers(&caller, &filter, &paging).await?;
    Ok(Json(producers))
}

/// Register a producer or an archiver
#[utoipa::path(
    post, path = "/producers", tag = "R-GMA",
    request_body = ProducerSpec,
    responses((status = 201, description = "Done", body = ProducerInfo)),
)]
async fn create_producer(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<ProducerSpec>,
) -> CreatedReply<ProducerInfo> {
    let producer = app.rgma.create_producer(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(producer)))
}

/// One producer
#[utoipa::path(
    get, path = "/producers/{id}", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ProducerInfo)),
)]
async fn read_producer(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
) -> JsonReply<ProducerInfo> {
    let producer = app.rgma.producer(&caller, &id).await?;
    Ok(Json(producer))
}

/// Renew a producer's registration, and change its buffer, ttl, visible_to or readers
#[utoipa::path(
    patch, path = "/producers/{id}", tag = "R-GMA",
    params(("id" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = ProducerInfo)),
)]
async fn change_producer(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
    Json(patch): Json<Patch>,
) -> JsonReply<ProducerInfo> {
    let producer = app.rgma.change_producer(&caller, &id, patch).await?;
    Ok(Json(producer))
}

/// Delete a producer and its rows
#[utoipa::path(
    delete, path = "/producers/{id}", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_producer(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
) -> EmptyReply {
    app.rgma.delete_producer(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Publish rows, all or none; the reply comes once they are on disk
#[utoipa::path(
    post, path = "/producers/{id}/rows", tag = "R-GMA",
    params(("id" = String, Path)),
    request_body = Rows,
    responses((status = 200, description = "Done", body = Stored)),
)]
async fn insert_rows(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
    request: Request,
) -> JsonReply<Stored> {
    let rows = read_large_json(request, Rows::from_json).await?;
    let rows = app.rgma.insert(&caller, &id, rows).await?;
    Ok(Json(Stored { rows }))
}

/// Close a producer; its rows stay for as long as it asked
#[utoipa::path(
    post, path = "/producers/{id}/close", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn close_producer(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<String>,
) -> EmptyReply {
    app.rgma.close_producer(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
