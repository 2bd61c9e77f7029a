//! The delivery log.

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{DeliveryFilter, DeliveryId, DeliveryInfo, Page, Paging, ReplayFilter};
use xsieve_notifiers::Report;

use super::operation::{JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_deliveries,
        read_delivery,
        retry_delivery,
        retry_failed,
        read_report
    ]
}

/// The log of your deliveries and their attempts, newest first
#[utoipa::path(
    get, path = "/deliveries", tag = "Deliveries",
    params(DeliveryFilter, Paging),
    responses((status = 200, description = "Done", body = Page<DeliveryInfo>)),
)]
async fn list_deliveries(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(filter): Query<DeliveryFilter>,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<DeliveryInfo>> {
    let deliveries = app
        .broker
        .deliveries
        .list(&caller, &filter, &paging)
        .await?;
    Ok(Json(deliveries))
}

/// One delivery
#[utoipa::path(
    get, path = "/deliveries/{id}", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn read_delivery(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<DeliveryId>,
) -> JsonReply<DeliveryInfo> {
    let delivery = app.broker.deliveries.get(&caller, id).await?;
    Ok(Json(delivery))
}

/// Send it again, under the same id
#[utoipa::path(
    post, path = "/deliveries/{id}/retry", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn retry_delivery(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<DeliveryId>,
) -> JsonReply<DeliveryInfo> {
    let delivery = app.broker.deliveries.retry(&caller, id).await?;
    Ok(Json(delivery))
}

#[derive(Serialize, ToSchema)]
struct Replayed {
    replayed: u64,
}

/// Send your failed reports again, in their order
#[utoipa::path(
    post, path = "/deliveries/retry", tag = "Deliveries",
    params(ReplayFilter),
    responses((status = 200, description = "Done", body = Replayed)),
)]
async fn retry_failed(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(filter): Query<ReplayFilter>,
) -> JsonReply<Replayed> {
    let replayed = app.broker.deliveries.retry_failed(&caller, &filter).await?;
    Ok(Json(Replayed { replayed }))
}

/// What a delivery says, as a webhook gets it
#[utoipa::path(
    get, path = "/deliveries/{id}/report", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = Report)),
)]
async fn read_report(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<DeliveryId>,
) -> JsonReply<Report> {
    let report = app.broker.reports.get(&caller, id).await?;
    Ok(Json(report))
}
