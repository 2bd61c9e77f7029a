//! The state of the installation, for administrators.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{AuditEntry, Health, LinkInfo, NodeInfo, OwnerUsage, Page, Paging};

use super::operation::{JsonReply, operations, single_page};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        health, list_nodes, list_links, cut_link, join_link, audit_log, list_usage
    ]
}

/// The state of every source, scope and channel
#[utoipa::path(
    get, path = "/health", tag = "Views",
    responses((status = 200, description = "Done", body = Page<Health>)),
)]
async fn health(State(app): State<App>, ApiCaller(caller): ApiCaller) -> JsonReply<Page<Health>> {
    let health = app.broker.health.list(&caller).await?;
    Ok(Json(single_page(health)))
}

/// The running brokers
#[utoipa::path(
    get, path = "/nodes", tag = "Administration",
    responses((status = 200, description = "Done", body = Page<NodeInfo>)),
)]
async fn list_nodes(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
) -> JsonReply<Page<NodeInfo>> {
    let nodes = app.broker.cluster.nodes(&caller).await?;
    Ok(Json(single_page(nodes)))
}

/// The exports to other sites, and the imports from them
#[utoipa::path(
    get, path = "/links", tag = "Administration",
    responses((status = 200, description = "Done", body = Page<LinkInfo>)),
)]
async fn list_links(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
) -> JsonReply<Page<LinkInfo>> {
    let links = app.broker.site_links.list(&caller).await?;
    Ok(Json(single_page(links)))
}

/// Let nothing more cross a link
#[utoipa::path(
    post, path = "/links/{name}/cut", tag = "Administration",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = LinkInfo)),
)]
async fn cut_link(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<LinkInfo> {
    let link = app.broker.site_links.set_cut(&caller, &name, true).await?;
    Ok(Json(link))
}

/// Let a link that was cut catch up
#[utoipa::path(
    post, path = "/links/{name}/join", tag = "Administration",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = LinkInfo)),
)]
async fn join_link(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<LinkInfo> {
    let link = app.broker.site_links.set_cut(&caller, &name, false).await?;
    Ok(Json(link))
}

/// Administrative acts, newest first
#[utoipa::path(
    get, path = "/audit", tag = "Administration",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<AuditEntry>)),
)]
async fn audit_log(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<AuditEntry>> {
    let entries = app.broker.audit_log.list(&caller, &paging).await?;
    Ok(Json(entries))
}

/// What each user's and team's subscriptions cost, the costliest first
#[utoipa::path(
    get, path = "/usage", tag = "Administration",
    responses((status = 200, description = "Done", body = Page<OwnerUsage>)),
)]
async fn list_usage(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
) -> JsonReply<Page<OwnerUsage>> {
    let usage = app.broker.usage.list(&caller).await?;
    Ok(Json(single_page(usage)))
}
