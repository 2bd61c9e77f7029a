//! Application traces. Their rows go in through producers, and come out through queries.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Paging, Role, Span};
use xsieve_rgma::Listing;
use xsieve_rgma::traces::{ImportedTrace, StartedTrace, TraceInfo, TraceSpec, TraceSummary};

use super::operation::{AnyFile, CreatedReply, EmptyReply, JsonReply, operations};
use crate::body::{discard, read_body, unpacked_text_of};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::pages::names_in;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_traces,
        start_trace,
        read_trace,
        delete_trace,
        import_trace
    ]
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TraceImportQuery {
    /// How long its rows are kept: 7d.
    keep: Option<Span>,
    /// Who may see it besides you and administrators, with commas; by default all who can read the
    /// tables.
    visible_to: Option<String>,
}

/// The traces that you can read, here and on peers
#[utoipa::path(
    get, path = "/traces", tag = "R-GMA",
    params(Paging),
    responses((status = 200, description = "Done", body = Listing<TraceInfo>)),
)]
async fn list_traces(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Listing<TraceInfo>> {
    let traces = app.rgma.traces(&caller, &paging).await?;
    Ok(Json(traces))
}

/// Register the producer of a new trace, and make the standard tables if need be (publishers)
#[utoipa::path(
    post, path = "/traces", tag = "R-GMA",
    request_body = TraceSpec,
    responses((status = 201, description = "Done", body = StartedTrace)),
)]
async fn start_trace(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<TraceSpec>,
) -> CreatedReply<StartedTrace> {
    let trace = app.rgma.start_trace(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(trace)))
}

/// One trace, with the time spent in each region
#[utoipa::path(
    get, path = "/traces/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = TraceSummary)),
)]
async fn read_trace(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<TraceSummary> {
    let trace = app.rgma.trace(&caller, &name).await?;
    Ok(Json(trace))
}

/// Delete a trace's producers, and so its rows
#[utoipa::path(
    delete, path = "/traces/{name}", tag = "R-GMA",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_trace(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> EmptyReply {
    app.rgma.delete_trace(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Make a new trace from Chrome's trace-event JSON, which may be gzipped (publishers)
#[utoipa::path(
    post, path = "/traces/{name}/import", tag = "R-GMA",
    params(("name" = String, Path), TraceImportQuery),
    request_body(content = inline(AnyFile), content_type = "application/octet-stream"),
    responses((status = 201, description = "Done", body = ImportedTrace)),
)]
async fn import_trace(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(query): Query<TraceImportQuery>,
    body: Body,
) -> CreatedReply<ImportedTrace> {
    if let Err(refusal) = caller.require(Role::Publisher) {
        discard(body).await;
        return Err(refusal.into());
    }
    let limit = app.broker.node.settings().limits.publication_bytes;
    let bytes = read_body(body, limit).await?;
    let json = unpacked_text_of(&app.broker, bytes).await?;

    let spec = TraceSpec {
        name,
        keep: query.keep,
        visible_to: query.visible_to.as_deref().map(names_in),
    };
    let trace = app.rgma.import_trace(&caller, spec, json).await?;
    Ok((StatusCode::CREATED, Json(trace)))
}
