//! Alerts.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    AckRequest, AlertFilter, AlertId, AlertInfo, Explanation, Page, Paging, Severity, Span,
    SubscriptionId, Summary, SummaryQuery,
};

use super::operation::{JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::http::{CSV, respond_with};
use crate::problem::Problem;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_alerts,
        summarise_alerts,
        read_alert,
        explain_alert,
        acknowledge,
        unacknowledge,
        acknowledge_all
    ]
}

/// Your alerts, newest first
#[utoipa::path(
    get, path = "/alerts", tag = "Alerts",
    params(AlertFilter, Paging),
    responses((status = 200, description = "Done", body = Page<AlertInfo>)),
)]
async fn list_alerts(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<AlertInfo>> {
    let alerts = app.broker.alerts.list(&caller, &filter, &paging).await?;
    Ok(Json(alerts))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum SummaryFormat {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SummaryOutput {
    /// `json` by default.
    #[param(inline)]
    format: Option<SummaryFormat>,
}

/// Counts, time open and availability of your alerts in a period, the noisiest first
#[utoipa::path(
    get, path = "/alerts/summary", tag = "Alerts",
    params(SummaryQuery, SummaryOutput),
    responses((
        status = 200, description = "Done",
        content((Summary = "application/json"), (String = "text/csv")),
    )),
)]
async fn summarise_alerts(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(query): Query<SummaryQuery>,
    Query(output): Query<SummaryOutput>,
) -> Result<Response, Problem> {
    let summaries = &app.broker.summaries;
    match output.format {
        Some(SummaryFormat::Csv) => {
            let csv = summaries.as_csv(&caller, query).await?;
            Ok(respond_with(CSV, csv.into()))
        }
        Some(SummaryFormat::Json) | None => {
            let summary = summaries.of_alerts(&caller, &query).await?;
            Ok(Json(summary).into_response())
        }
    }
}

/// One alert, with its event
#[utoipa::path(
    get, path = "/alerts/{id}", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = AlertInfo)),
)]
async fn read_alert(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<AlertId>,
) -> JsonReply<AlertInfo> {
    let alert = app.broker.alerts.get(&caller, id).await?;
    Ok(Json(alert))
}

/// Why you were or were not told, and every delivery
#[utoipa::path(
    get, path = "/alerts/{id}/why", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = Explanation)),
)]
async fn explain_alert(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<AlertId>,
) -> JsonReply<Explanation> {
    let explanation = app.broker.explanations.of_alert(&caller, id).await?;
    Ok(Json(explanation))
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
    ApiCaller(caller): ApiCaller,
    Path(id): Path<AlertId>,
    Json(request): Json<AckRequest>,
) -> JsonReply<AlertInfo> {
    let alert = app
        .broker
        .acknowledgements
        .set(&caller, id, Some(&request))
        .await?;
    Ok(Json(alert))
}

/// Take an acknowledgement back
#[utoipa::path(
    delete, path = "/alerts/{id}/ack", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = AlertInfo)),
)]
async fn unacknowledge(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<AlertId>,
) -> JsonReply<AlertInfo> {
    let alert = app.broker.acknowledgements.set(&caller, id, None).await?;
    Ok(Json(alert))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AckAll {
    subscription: Option<SubscriptionId>,
    view: Option<String>,
    scope: Option<String>,
    key: Option<String>,
    host: Option<String>,
    severity: Option<Severity>,
    since: Option<String>,
    until: Option<String>,
    comment: Option<String>,
    expire_after: Option<Span>,
}

#[derive(Serialize, ToSchema)]
struct Acknowledged {
    acknowledged: u64,
}

/// Acknowledge all open alerts that fit a filter, given in the query as for the list,
/// or in the body
#[utoipa::path(
    post, path = "/alerts/ack", tag = "Alerts", params(AlertFilter), request_body = AckAll,
    responses((status = 200, description = "Done", body = Acknowledged)),
)]
async fn acknowledge_all(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(query): Query<AlertFilter>,
    Query(paging): Query<Paging>,
    Json(body): Json<AckAll>,
) -> JsonReply<Acknowledged> {
    let filter = AlertFilter {
        subscription: body.subscription.or(query.subscription),
        view: body.view.or(query.view),
        scope: body.scope.or(query.scope),
        key: body.key.or(query.key),
        host: body.host.or(query.host),
        severity: body.severity.or(query.severity),
        since: body.since.or(query.since),
        until: body.until.or(query.until),
        ..query
    };
    let request = AckRequest {
        comment: body.comment,
        expire_after: body.expire_after,
    };
    let acknowledged = app
        .broker
        .acknowledgements
        .add_to_all(&caller, filter, paging.search, &request)
        .await?;
    Ok(Json(Acknowledged { acknowledged }))
}
