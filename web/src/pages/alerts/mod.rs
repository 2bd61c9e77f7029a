//! The open alerts at home, their history, and each alert's page.

mod actions;
mod home;
mod summary;

use axum::Router;
use serde::Serialize;
use xsieve_broker::{
    AlertFilter, AlertId, AlertInfo, Broker, Caller, Explanation, Page, Paging, off_thread,
};
use xsieve_filter::{Document, Node, XPath};
use xsieve_formats::inspect;

use super::paging::paged;
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home::home))
        .route("/alerts", get(history))
        .route("/alerts", post(actions::act_on_alerts))
        .route("/alerts/summary", get(summary::show))
        .route("/alerts/summary.csv", get(summary::download))
        .route("/alerts/{id}", get(show_alert))
}

#[derive(Serialize)]
struct HistoryPage {
    alerts: Page<AlertInfo>,
}

async fn history(
    SignedIn(request, me): SignedIn,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let alerts = request
        .broker
        .alerts
        .list(&me, &filter, &paged(paging))
        .await?;
    request.show("history", &HistoryPage { alerts })
}

#[derive(Serialize)]
struct AlertPage {
    alert: AlertInfo,
    why: Explanation,
    fields: Vec<LabelledValue>,
}

#[derive(Serialize)]
struct LabelledValue {
    label: String,
    text: String,
}

async fn show_alert(SignedIn(request, me): SignedIn, Path(id): Path<AlertId>) -> PageResponse {
    let broker = &request.broker;
    let alert = broker.alerts.get(&me, id).await?;
    let why = broker.explanations.of_alert(&me, id).await?;
    let fields = record_fields(broker, &me, &alert).await.unwrap_or_default();
    request.show("alert", &AlertPage { alert, why, fields })
}

/// The values of the record in an alert's event, if they can be read.
async fn record_fields(
    broker: &Broker,
    me: &Caller,
    alert: &AlertInfo,
) -> Option<Vec<LabelledValue>> {
    let event = alert.event.clone()?;
    let view = broker.views.get(me, &alert.view).await.ok()?;
    // An alert without a key is about the whole document.
    let split = if alert.key.is_some() {
        view.spec.split
    } else {
        None
    };
    off_thread(move || read_fields(event, split)).await.ok()?
}

fn read_fields(event: String, split: Option<String>) -> Option<Vec<LabelledValue>> {
    let document = Document::parse(event).ok()?;
    let record = split.and_then(|split| last_record(&document, &split));
    let record = record.unwrap_or(document.root_element());

    let values = inspect::values(&document, record).into_iter();
    let fields = values.map(|value| LabelledValue {
        label: value.label,
        text: value.text,
    });
    Some(fields.collect())
}

/// An event's record is the last that the view's split finds in it.
fn last_record(document: &Document, split: &str) -> Option<Node> {
    let split = XPath::new(split).ok()?;
    let mut records = split.on(document).select(Node::ROOT).ok()?;
    records.pop()
}
