//! The delivery log, and the live stream of reports.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{
    ChannelId, DeliveryFilter, DeliveryId, DeliveryInfo, Page, Paging, ReplayFilter,
};
use xsieve_notifiers::Report;

use super::{Reply, ok};
use crate::extract::{Path, Query, User, bearer};
use crate::{App, Problem};

/// Reports that another node made are not announced here.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(read_delivery))
        .routes(routes!(retry_delivery))
        .routes(routes!(retry_failed))
        .routes(routes!(read_report))
        .routes(routes!(stream_reports))
}

/// The log of your deliveries and their attempts, newest first
#[utoipa::path(
    get, path = "/deliveries", tag = "Deliveries",
    params(DeliveryFilter, Paging),
    responses((status = 200, description = "Done", body = Page<DeliveryInfo>)),
)]
async fn list_deliveries(
    State(app): State<App>,
    User(caller): User,
    Query(filter): Query<DeliveryFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<DeliveryInfo>> {
    ok(app.broker.deliveries(&caller, &filter, &paging).await)
}

/// One delivery
#[utoipa::path(
    get, path = "/deliveries/{id}", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn read_delivery(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<DeliveryId>,
) -> Reply<DeliveryInfo> {
    ok(app.broker.delivery(&caller, id).await)
}

/// Send it again, under the same id
#[utoipa::path(
    post, path = "/deliveries/{id}/retry", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn retry_delivery(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<DeliveryId>,
) -> Reply<DeliveryInfo> {
    ok(app.broker.retry_delivery(&caller, id).await)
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
    User(caller): User,
    Query(filter): Query<ReplayFilter>,
) -> Reply<Replayed> {
    let count = app.broker.retry_failed(&caller, &filter).await;
    ok(count.map(|replayed| Replayed { replayed }))
}

/// What a delivery says, as a webhook gets it
#[utoipa::path(
    get, path = "/deliveries/{id}/report", tag = "Deliveries",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = Report)),
)]
async fn read_report(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<DeliveryId>,
) -> Reply<Report> {
    ok(app.broker.report(&caller, id).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfChannel {
    /// Each channel has its own reports; without this, those of all come.
    #[param(value_type = Option<String>)]
    channel: Option<ChannelId>,
}

/// Your reports as they are made, as server-sent events
#[utoipa::path(
    get, path = "/reports/stream", tag = "Deliveries",
    params(OfChannel, ("Last-Event-ID" = Option<String>, Header, description = "Resume after this report")),
    responses((status = 200, description = "An event for each report", content_type = "text/event-stream", body = String)),
)]
async fn stream_reports(
    State(app): State<App>,
    User(caller): User,
    Query(OfChannel { channel }): Query<OfChannel>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let last = headers
        .get("last-event-id")
        .and_then(|id| id.to_str().ok())
        .map(str::parse)
        .transpose()?;
    let position = app.broker.report_position(&caller, last).await?;
    let (stop, token) = (app.stop.clone(), bearer(&headers)?.to_owned());
    let reports = stream::unfold(
        (app, token, position),
        move |(app, token, position)| async move {
            let mut news = app.broker.news();
            loop {
                // The stream ends when its token is revoked.
                let caller = app
                    .broker
                    .authenticate(&token)
                    .await
                    .ok()?
                    .try_into()
                    .ok()?;
                if let Some((position, report)) = app
                    .broker
                    .next_report(&caller, channel, position)
                    .await
                    .ok()?
                {
                    return Some((
                        Event::default().id(&report.id).json_data(&report),
                        (app, token, position),
                    ));
                }
                let _ = tokio::time::timeout(LOOK_AGAIN, news.changed()).await;
            }
        },
    );
    let opening = stream::iter([Ok(Event::default().comment("connected"))]);
    Ok(
        Sse::new(opening.chain(reports).take_until(stop.cancelled_owned()))
            .keep_alive(KeepAlive::default()),
    )
}
