//! What was delivered, and sending it again.

use axum::Router;
use serde::Serialize;
use xsieve_broker::{
    Broker, Caller, DeliveryFilter, DeliveryId, DeliveryInfo, Error, Page, Paging, ReplayFilter,
};
use xsieve_notifiers::Report;

use super::form::Form;
use super::paging::paged;
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/deliveries", get(list_deliveries))
        .route("/deliveries", post(replay_failed))
        .route("/deliveries/{id}", get(show_delivery))
        .route("/deliveries/{id}", post(replay))
}

#[derive(Serialize)]
struct DeliveriesPage {
    deliveries: Page<DeliveryInfo>,
}

async fn list_deliveries(
    SignedIn(request, me): SignedIn,
    Query(filter): Query<DeliveryFilter>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let broker = &request.broker;
    let deliveries = broker.deliveries.list(&me, &filter, &paged(paging)).await?;
    request.show("deliveries", &DeliveriesPage { deliveries })
}

#[derive(Serialize)]
struct DeliveryPage {
    delivery: DeliveryInfo,
    /// This is `None` if the delivery has no report that this user can read.
    report: Option<Report>,
}

async fn show_delivery(
    SignedIn(request, me): SignedIn,
    Path(id): Path<DeliveryId>,
) -> PageResponse {
    let delivery = request.broker.deliveries.get(&me, id).await?;
    let report = request.broker.reports.get(&me, id).await.ok();
    request.show("delivery", &DeliveryPage { delivery, report })
}

async fn replay(
    SignedIn(request, me): SignedIn,
    Path(id): Path<DeliveryId>,
    form: Form,
) -> PageResponse {
    let replayed = request.broker.deliveries.retry(&me, id).await;
    request.report(form.text("back"), replayed, "It is being sent again.")
}

async fn replay_failed(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let outcome = replay_chosen(&request.broker, &me, &form).await;
    request.report_text(form.text("back"), outcome)
}

async fn replay_chosen(broker: &Broker, me: &Caller, form: &Form) -> Result<String, Error> {
    let filter = ReplayFilter {
        channel: form.parse("channel")?,
        since: form.parse("since")?,
        all: form.has("all"),
    };
    let text = match broker.deliveries.retry_failed(me, &filter).await? {
        0 => "No report of that time has failed on a channel that is enabled.".into(),
        1 => "1 report is being sent again.".into(),
        count => format!("{count} reports are being sent again."),
    };
    Ok(text)
}
