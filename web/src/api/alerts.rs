//! Alerts.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{
    AckRequest, AlertFilter, AlertId, AlertInfo, Explanation, Page, Paging, Span, SubscriptionId,
};

use super::{Reply, ok};
use crate::App;
use crate::extract::{Json, Path, Query, User};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_alerts))
        .routes(routes!(read_alert))
        .routes(routes!(explain_alert))
        .routes(routes!(acknowledge, unacknowledge))
        .routes(routes!(acknowledge_all))
}

/// Your alerts, newest first
#[utoipa::path(
    get, path = "/alerts", tag = "Alerts",
    params(AlertFilter, Paging),
    responses((status = 200, description = "Done", body = Page<AlertInfo>)),
)]
async fn list_alerts(
    State(app): State<App>,
    User(caller): User,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<AlertInfo>> {
    ok(app.broker.alerts(&caller, &filter, &paging).await)
}

/// One alert, with its event
#[utoipa::path(
    get, path = "/alerts/{id}", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = AlertInfo)),
)]
async fn read_alert(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<AlertId>,
) -> Reply<AlertInfo> {
    ok(app.broker.alert(&caller, id).await)
}

/// Why you were or were not told, and every delivery
#[utoipa::path(
    get, path = "/alerts/{id}/why", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = Explanation)),
)]
async fn explain_alert(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<AlertId>,
) -> Reply<Explanation> {
    ok(app.broker.explain_alert(&caller, id).await)
}

/// Acknowledge an alert, which stops its reminders and escalation
#[utoipa::path(
    post, path = "/alerts/{id}/ack", tag = "Alerts",
    params(("id" = String, Path)),
    request_body = AckRequest,
    responses((status = 200, description = "Done", body = AlertInfo)),
)]
async fn acknowledge(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<AlertId>,
    Json(request): Json<AckRequest>,
) -> Reply<AlertInfo> {
    ok(app.broker.acknowledge(&caller, id, Some(&request)).await)
}

/// Take an acknowledgement back
#[utoipa::path(
    delete, path = "/alerts/{id}/ack", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = AlertInfo)),
)]
async fn unacknowledge(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<AlertId>,
) -> Reply<AlertInfo> {
    ok(app.broker.acknowledge(&caller, id, None).await)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AckAll {
    subscription: Option<SubscriptionId>,
    view: Option<String>,
    scope: Option<String>,
    key: Option<String>,
    comment: Option<String>,
    expire_after: Option<Span>,
}

#[derive(Serialize, ToSchema)]
struct Acknowledged {
    acknowledged: u64,
}

/// Acknowledge all open alerts that fit a filter, given in the query as for the list, or in the body
#[utoipa::path(
    post, path = "/alerts/ack", tag = "Alerts", params(AlertFilter), request_body = AckAll,
    responses((status = 200, description = "Done", body = Acknowledged)),
)]
async fn acknowledge_all(
    State(app): State<App>,
    User(caller): User,
    Query(query): Query<AlertFilter>,
    Query(paging): Query<Paging>,
    Json(body): Json<AckAll>,
) -> Reply<Acknowledged> {
    let filter = AlertFilter {
        subscription: body.subscription.or(query.subscription),
        view: body.view.or(query.view),
        scope: body.scope.or(query.scope),
        key: body.key.or(query.key),
        ..query
    };
    let request = AckRequest {
        comment: body.comment,
        expire_after: body.expire_after,
    };
    ok(app
        .broker
        .acknowledge_all(&caller, filter, paging.search, &request)
        .await
        .map(|acknowledged| Acknowledged { acknowledged }))
}
