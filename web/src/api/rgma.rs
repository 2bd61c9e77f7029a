//! R-GMA's tables, producers and queries.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{Paging, Patch};
use xsieve_rgma::{
    Answer, Listing, ProducerFilter, ProducerInfo, ProducerSpec, Rows, Share, ShareRequest,
    SqlRequest, TableInfo, TableSpec,
};

use super::{Created, Done, Reply, created, done, ok};
use crate::App;
use crate::extract::{Json, LargeJson, Path, Query, User};

pub(crate) const MAX_SQL_BYTES: usize = 16 << 20;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(run_sql))
        .routes(routes!(list_tables, create_table))
        .routes(routes!(read_table, change_table, drop_table))
        .routes(routes!(share_table))
        .routes(routes!(list_producers, create_producer))
        .routes(routes!(read_producer, change_producer, delete_producer))
        .routes(routes!(insert_rows))
        .routes(routes!(close_producer))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Reach {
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
    User(caller): User,
    LargeJson(request): LargeJson<SqlRequest>,
) -> Reply<Answer> {
    ok(app.rgma.run_sql(&caller, request).await)
}

/// The tables that you can read or write, here and on peers
#[utoipa::path(
    get, path = "/tables", tag = "R-GMA",
    params(Reach, Paging),
    responses((status = 200, description = "Done", body = Listing<TableInfo>)),
)]
async fn list_tables(
    State(app): State<App>,
    User(caller): User,
    Query(reach): Query<Reach>,
    Query(paging): Query<Paging>,
) -> Reply<Listing<TableInfo>> {
    ok(app.rgma.tables(&caller, reach.local, &paging).await)
}

/// Make a table (publishers)
#[utoipa::path(
    post, path = "/tables", tag = "R-GMA",
    request_body = TableSpec,
    responses((status = 201, description = "Done", body = TableInfo)),
)]
async fn create_table(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<TableSpec>,
) -> Created<TableInfo> {
    created(app.rgma.create_table(&caller, spec).await)
}

/// One table
#[utoipa::path(
    get, path = "/tables/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = TableInfo)),
)]
async fn read_table(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<TableInfo> {
    ok(app.rgma.table(&caller, &name).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(patch): Json<Patch>,
) -> Reply<TableInfo> {
    ok(app.rgma.change_table(&caller, &name, patch).await)
}

/// Drop a table, with every producer's rows in it
#[utoipa::path(
    delete, path = "/tables/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn drop_table(State(app): State<App>, User(caller): User, Path(name): Path<String>) -> Done {
    done(app.rgma.drop_table(&caller, &name).await)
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
    User(caller): User,
    Path(name): Path<String>,
    LargeJson(request): LargeJson<ShareRequest>,
) -> Reply<Share> {
    ok(app.rgma.share(&caller, &name, request).await)
}

/// The registry: the producers that you may know of, here and on peers
#[utoipa::path(
    get, path = "/producers", tag = "R-GMA",
    params(ProducerFilter, Paging),
    responses((status = 200, description = "Done", body = Listing<ProducerInfo>)),
)]
async fn list_producers(
    State(app): State<App>,
    User(caller): User,
    Query(filter): Query<ProducerFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Listing<ProducerInfo>> {
    ok(app.rgma.producers(&caller, &filter, &paging).await)
}

/// Register a producer or an archiver
#[utoipa::path(
    post, path = "/producers", tag = "R-GMA",
    request_body = ProducerSpec,
    responses((status = 201, description = "Done", body = ProducerInfo)),
)]
async fn create_producer(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<ProducerSpec>,
) -> Created<ProducerInfo> {
    created(app.rgma.create_producer(&caller, spec).await)
}

/// One producer
#[utoipa::path(
    get, path = "/producers/{id}", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ProducerInfo)),
)]
async fn read_producer(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<String>,
) -> Reply<ProducerInfo> {
    ok(app.rgma.producer(&caller, &id).await)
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
    User(caller): User,
    Path(id): Path<String>,
    Json(patch): Json<Patch>,
) -> Reply<ProducerInfo> {
    ok(app.rgma.change_producer(&caller, &id, patch).await)
}

/// Delete a producer and its rows
#[utoipa::path(
    delete, path = "/producers/{id}", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_producer(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<String>,
) -> Done {
    done(app.rgma.delete_producer(&caller, &id).await)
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
    User(caller): User,
    Path(id): Path<String>,
    LargeJson(rows): LargeJson<Rows>,
) -> Reply<Stored> {
    ok(app
        .rgma
        .insert(&caller, &id, rows)
        .await
        .map(|rows| Stored { rows }))
}

/// Close a producer; its rows stay for as long as it asked
#[utoipa::path(
    post, path = "/producers/{id}/close", tag = "R-GMA",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn close_producer(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<String>,
) -> Done {
    done(app.rgma.close_producer(&caller, &id).await)
}
