//! WS-Notification's topics and publishers, and any view's message log.

use std::collections::BTreeMap;

use axum::Router;
use axum::response::IntoResponse;
use serde::Serialize;
use xsieve_broker::{Coverage, HistoryItem, Page, Paging, ViewPathInfo};
use xsieve_wsn::{PublisherInfo, PublisherSpec};

use super::form::Form;
use super::paging::paged;
use super::request::{PageResponse, SignedIn};
use crate::download::PublicationFile;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

const SHOWN_PUBLISHERS: usize = 200;
const SHOWN_MESSAGES: usize = 20;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/topics", get(list_topics))
        .route("/topics", post(register_publisher))
        .route("/publishers/{id}", post(delete_publisher))
        .route("/views/{name}/history", get(list_messages))
        .route("/views/{name}/history/{id}", get(download_message))
}

#[derive(Serialize)]
struct TopicsPage {
    topics: Page<ViewPathInfo>,
    publishers: Page<PublisherInfo>,
}

async fn list_topics(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    // The search is for both lists, but the cursor is only for the topics.
    let first_publishers = Paging {
        search: paging.search.clone(),
        ..Paging::first(SHOWN_PUBLISHERS)
    };
    let page = TopicsPage {
        publishers: request.app.wsn.publishers(&me, &first_publishers).await?,
        topics: request
            .broker
            .consumers
            .view_paths(&me, &paged(paging))
            .await?,
    };
    request.show("topics", &page)
}

async fn register_publisher(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let spec = read_publisher(&form);
    request.app.wsn.create_publisher(&me, spec).await?;
    request.report_done("/topics", "The publisher is registered.")
}

fn read_publisher(form: &Form) -> PublisherSpec {
    let mut namespaces = BTreeMap::new();
    if let Some(default_namespace) = form.filled("namespace") {
        namespaces.insert(String::new(), default_namespace.into());
    }
    PublisherSpec {
        name: form.filled("name").map(String::from),
        address: form.filled("address").map(String::from),
        topics: form.names("topics"),
        namespaces,
        demand: form.has("demand"),
        ends_at: None,
    }
}

async fn delete_publisher(
    SignedIn(request, me): SignedIn,
    Path(id): Path<String>,
    _: Form,
) -> PageResponse {
    let deleted = request.app.wsn.delete_publisher(&me, &id).await;
    request.report("/topics", deleted, "The registration is ended.")
}

#[derive(Serialize)]
struct MessagesPage {
    view: String,
    messages: Page<HistoryItem>,
    coverage: Coverage,
}

async fn list_messages(
    SignedIn(request, me): SignedIn,
    Path(view): Path<String>,
    Query(mut paging): Query<Paging>,
) -> PageResponse {
    paging.limit = Some(SHOWN_MESSAGES);
    let messages = request.broker.history.list(&me, &view, &paging).await?;
    let coverage = request.broker.history.coverage(&me, &view, None).await?;
    let page = MessagesPage {
        view,
        messages,
        coverage,
    };
    request.show("messages", &page)
}

async fn download_message(
    SignedIn(request, me): SignedIn,
    Path((view, id)): Path<(String, String)>,
) -> PageResponse {
    let xml = request.broker.history.download(&me, &view, &id).await?;
    Ok(PublicationFile { id, xml }.into_response())
}
