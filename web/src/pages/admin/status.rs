//! The state of the installation: its health, its nodes and links, usage, and the audit log.

use axum::Router;
use serde::Serialize;
use xsieve_broker::{AuditEntry, Health, LinkInfo, NodeInfo, OwnerUsage, Page, Paging};

use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::pages::form::Form;
use crate::pages::paging::paged;
use crate::pages::request::{PageResponse, SignedIn};
use crate::site::App;

const MOST_ROWS: usize = 200;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/admin/health", get(health))
        .route("/admin/links", get(list_links))
        .route("/admin/links/{name}", post(change_link))
        .route("/admin/usage", get(usage))
        .route("/admin/audit", get(audit_log))
}

#[derive(Serialize)]
struct HealthPage {
    items: Vec<Health>,
    /// How many items were left out.
    more: usize,
}

async fn health(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    let search = paging.search.unwrap_or_default().to_lowercase();
    let mut items = request.broker.health.list(&me).await?;
    items.retain(|item| is_found(item, &search));

    // What is wrong comes first.
    items.sort_by_key(|item| item.state == "ok");
    let more = items.len().saturating_sub(MOST_ROWS);
    items.truncate(MOST_ROWS);
    request.show("health", &HealthPage { items, more })
}

fn is_found(item: &Health, search: &str) -> bool {
    let names = [Some(&item.name), item.user.as_ref(), item.label.as_ref()];
    let mut names = names.into_iter().flatten();
    names.any(|name| name.to_lowercase().contains(search))
}

#[derive(Serialize)]
struct LinksPage {
    nodes: Vec<NodeInfo>,
    links: Vec<LinkInfo>,
}

async fn list_links(SignedIn(request, me): SignedIn) -> PageResponse {
    let nodes = request.broker.cluster.nodes(&me).await?;
    let links = request.broker.site_links.list(&me).await?;
    request.show("links", &LinksPage { nodes, links })
}

async fn change_link(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    let is_cut = form.text("do") != "join";
    let changed = request.broker.site_links.set_cut(&me, &name, is_cut).await;
    let success = if is_cut {
        "The link is cut."
    } else {
        "The link is catching up."
    };
    request.report("/admin/links", changed, success)
}

#[derive(Serialize)]
struct UsagePage {
    owners: Vec<OwnerUsage>,
    /// How many owners were left out.
    more: usize,
}

async fn usage(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    let search = paging.search.unwrap_or_default().to_lowercase();
    let mut owners = request.broker.usage.list(&me).await?;
    owners.retain(|owner| owner.name.to_lowercase().contains(&search));

    let more = owners.len().saturating_sub(MOST_ROWS);
    owners.truncate(MOST_ROWS);
    request.show("usage", &UsagePage { owners, more })
}

#[derive(Serialize)]
struct AuditPage {
    entries: Page<AuditEntry>,
}

async fn audit_log(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    let entries = request.broker.audit_log.list(&me, &paged(paging)).await?;
    request.show("audit", &AuditPage { entries })
}
