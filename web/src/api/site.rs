//! The state of the installation, for administrators.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{AuditEntry, Health, LinkInfo, NodeInfo, Page, Paging};

use super::{Reply, ok, whole};
use crate::App;
use crate::extract::{Path, Query, User};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(list_nodes))
        .routes(routes!(list_links))
        .routes(routes!(cut_link))
        .routes(routes!(join_link))
        .routes(routes!(audit_log))
}

/// The state of every source, scope and channel
#[utoipa::path(
    get, path = "/health", tag = "Views",
    responses((status = 200, description = "Done", body = Page<Health>)),
)]
async fn health(State(app): State<App>, User(caller): User) -> Reply<Page<Health>> {
    ok(app.broker.health(&caller).await.map(whole))
}

/// The running brokers
#[utoipa::path(
    get, path = "/nodes", tag = "Administration",
    responses((status = 200, description = "Done", body = Page<NodeInfo>)),
)]
async fn list_nodes(State(app): State<App>, User(caller): User) -> Reply<Page<NodeInfo>> {
    ok(app.broker.nodes(&caller).await.map(whole))
}

/// The exports to other sites, and the imports from them
#[utoipa::path(
    get, path = "/links", tag = "Administration",
    responses((status = 200, description = "Done", body = Page<LinkInfo>)),
)]
async fn list_links(State(app): State<App>, User(caller): User) -> Reply<Page<LinkInfo>> {
    ok(app.broker.links(&caller).await.map(whole))
}

/// Let nothing more cross a link
#[utoipa::path(
    post, path = "/links/{name}/cut", tag = "Administration",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = LinkInfo)),
)]
async fn cut_link(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<LinkInfo> {
    ok(app.broker.cut_link(&caller, &name, true).await)
}

/// Let a link that was cut catch up
#[utoipa::path(
    post, path = "/links/{name}/join", tag = "Administration",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = LinkInfo)),
)]
async fn join_link(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<LinkInfo> {
    ok(app.broker.cut_link(&caller, &name, false).await)
}

/// Administrative acts, newest first
#[utoipa::path(
    get, path = "/audit", tag = "Administration",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<AuditEntry>)),
)]
async fn audit_log(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<AuditEntry>> {
    ok(app.broker.audit_log(&caller, &paging).await)
}
