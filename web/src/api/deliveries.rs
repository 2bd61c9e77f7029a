//! The delivery log, and the live stream of reports.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    ChannelId, DeliveryFilter, DeliveryId, DeliveryInfo, Page, Paging, ReplayFilter, ReportPosition,
};
use xsieve_notifiers::Report;

use super::operation::{JsonReply, operations};
use crate::credentials::{ApiCaller, authenticate, require_bearer_token};
use crate::extract::{Json, Path, Query};
use crate::http::header_text;
use crate::problem::Problem;
use crate::site::App;

/// Reports that another node made are not announced here, so a stream also polls.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_deliveries,
        read_delivery,
        retry_delivery,
        retry_failed,
        read_report,
        stream_reports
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChannelQuery {
    /// Each channel has its own reports; without this, those of all come.
    #[param(value_type = Option<String>)]
    channel: Option<ChannelId>,
}

/// Your reports as they are made, as server-sent events
#[utoipa::path(
    get, path = "/reports/stream", tag = "Deliveries",
    params(
        ChannelQuery,
        ("Last-Event-ID" = Option<String>, Header, description = "Resume after this report")
    ),
    responses((
        status = 200, description = "An event for each report",
        content_type = "text/event-stream", body = String
    )),
)]
async fn stream_reports(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(ChannelQuery { channel }): Query<ChannelQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let last_seen = header_text(&headers, "last-event-id")
        .map(str::parse)
        .transpose()?;
    let position = app
        .broker
        .reports
        .position_after(&caller, last_seen)
        .await?;
    let token = require_bearer_token(&headers)?;
    let stopped = app.stop.clone().cancelled_owned();

    let follower = ReportFollower {
        app,
        token,
        channel,
        position,
    };
    let opening = stream::iter([Ok(Event::default().comment("connected"))]);
    let reports = stream::unfold(follower, ReportFollower::next_event);
    let events = opening.chain(reports).take_until(stopped).boxed();
    Ok(Sse::new(events)
        .keep_alive(KeepAlive::default())
        .into_response())
}

/// How far a stream has come in its user's reports.
struct ReportFollower {
    app: App,
    token: String,
    channel: Option<ChannelId>,
    position: ReportPosition,
}

impl ReportFollower {
    /// Waits for the next report. Any failure ends the stream, and the client resumes it.
    async fn next_event(mut self) -> Option<(Result<Event, axum::Error>, Self)> {
        let broker = &self.app.broker;
        let mut news = broker.node.news();
        loop {
            // The token is checked each time, so that the stream ends when it is revoked.
            let credential = authenticate(&self.app, &self.token).await.ok()?;
            let caller = credential.try_into().ok()?;

            let next = broker
                .reports
                .next(&caller, self.channel, self.position)
                .await;
            if let Some((position, report)) = next.ok()? {
                self.position = position;
                let event = Event::default().id(&report.id).json_data(&report);
                return Some((event, self));
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, news.changed()).await;
        }
    }
}
