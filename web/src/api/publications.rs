//! Publishing data and heartbeats, which a token that can only publish may do too.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Broker, Credential, Error, ErrorKind, JobRun, Publication, Receipt};
use xsieve_formats::{Converted, Format, Origin, ReadOptions};

use super::operation::{AnyFile, EmptyReply, JsonReply, operations};
use crate::admission::Reservation;
use crate::body::{convert_to_xml, discard, read_body};
use crate::credentials::ApiCredential;
use crate::extract::{Json, Path, Query};
use crate::http::header_text;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        publish,
        take_alerts,
        note_heartbeat,
        note_run,
        forget_heartbeat
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OptionalScopeQuery {
    /// By default the token's own, or the empty one.
    scope: Option<String>,
}

/// Publish data; the reply comes once all that follows from it is on disk
#[utoipa::path(
    post, path = "/views/{name}/publications", tag = "Views",
    params(
        ("name" = String, Path),
        OptionalScopeQuery,
        (
            "format" = Option<String>, Query,
            description = "xml, json, jsonl, csv, tsv, aligned, ldif, prometheus, alerts, \
                netlogger, syslog or lines; by default the view's, or else by the content type or \
                the first bytes"
        ),
        ("encoding" = Option<String>, Query, description = "Of anything but XML"),
        ("delimiter" = Option<String>, Query, description = "What parts a table's cells"),
        (
            "decimal" = Option<String>, Query,
            description = "How a table writes fractions: point, comma or keep"
        ),
        ("header" = Option<u32>, Query, description = "The line that names a table's columns"),
        (
            "columns" = Option<String>, Query,
            description = "The names of a table's columns, parted by commas, if it has no header"
        ),
        (
            "quoting" = Option<String>, Query,
            description = "What may stand around a table's cells: double or none. Also called quote"
        ),
        (
            "dialect" = Option<String>, Query,
            description = "For JSON: plain, loose, journal or slurm. For metrics: plain or grouped"
        ),
        (
            "Idempotency-Key" = Option<String>, Header,
            description = "Repeats the first reply for 24 hours"
        ),
    ),
    request_body(content(
        (inline(AnyFile) = "application/octet-stream"),
        (String = "application/xml")
    )),
    responses((status = 200, description = "Accepted", body = Receipt)),
)]
async fn publish(
    State(app): State<App>,
    ApiCredential(credential): ApiCredential,
    Path(view): Path<String>,
    Query(OptionalScopeQuery { scope }): Query<OptionalScopeQuery>,
    Query(reading): Query<ReadOptions>,
    request: Request,
) -> JsonReply<Receipt> {
    let destination = Destination {
        credential,
        view,
        scope,
    };
    receive(
        &app.broker,
        destination,
        |usual| Ok(reading.or(usual)),
        request,
    )
    .await
}

/// Take alerts as Alertmanager does, for a Prometheus whose `path_prefix` is this view's path
#[utoipa::path(
    post, path = "/views/{name}/api/v2/alerts", tag = "Views",
    params(("name" = String, Path)),
    request_body(content = Vec<Object>),
    responses((status = 200, description = "Accepted", body = Receipt)),
)]
async fn take_alerts(
    State(app): State<App>,
    ApiCredential(credential): ApiCredential,
    Path(view): Path<String>,
    request: Request,
) -> JsonReply<Receipt> {
    let only_alerts = |usual: ReadOptions| match usual.format {
        Some(Format::Alerts) => Ok(usual),
        _ => Err(Error::conflict(
            "this view takes no alerts; make one with the recipe prometheus-alerts",
        )),
    };
    let destination = Destination {
        credential,
        view,
        scope: None,
    };
    receive(&app.broker, destination, only_alerts, request).await
}

struct Destination {
    credential: Credential,
    view: String,
    scope: Option<String>,
}

/// `choose_reading` is given the view's own settings.
async fn receive(
    broker: &Broker,
    Destination {
        credential,
        view,
        scope,
    }: Destination,
    choose_reading: impl FnOnce(ReadOptions) -> Result<ReadOptions, Error>,
    request: Request,
) -> JsonReply<Receipt> {
    let (head, body) = request.into_parts();

    let permission = broker
        .publishing
        .check_allowed(&credential, &view, scope.as_deref())
        .await;
    let reading = match permission.and_then(choose_reading) {
        Ok(reading) => reading,
        Err(refusal) => {
            discard(body).await;
            return Err(refusal.into());
        }
    };

    let bytes = read_publication(broker, body).await;
    let sent_bytes = bytes.as_ref().map_or(0, Vec::len);
    // Conversions take different times, so the publication takes its place in the order first.
    let arrival = broker
        .publishing
        .note_arrival(&credential, &view, scope.as_deref());

    let converted = match convert(broker, bytes, reading, &head.headers).await {
        Ok(converted) => converted,
        Err(refusal) => {
            broker
                .publishing
                .note_refusal(&credential, &view, scope.as_deref(), &refusal)
                .await;
            return Err(refusal.into());
        }
    };
    if let Some(reservation) = head.extensions.get::<Arc<Reservation>>() {
        // XML beyond the size limit could otherwise get in only while no other body is under way.
        let most_counted = broker.node.settings().limits.publication_bytes;
        let counted = converted.xml.len().min(most_counted);
        reservation.grow(counted.saturating_sub(sent_bytes))?;
    }

    let publication = Publication {
        view,
        scope,
        body: converted.xml,
        idempotency_key: idempotency_key(&head.headers),
        conversion: converted.conversion,
    };
    let receipt = broker
        .publishing
        .publish_arrived(arrival, &credential, publication)
        .await?;
    Ok(Json(receipt))
}

/// A body that is too large is refused with the name of the setting that limits it.
async fn read_publication(broker: &Broker, body: Body) -> Result<Vec<u8>, Error> {
    let limits = &broker.node.settings().limits;
    match read_body(body, limits.publication_bytes).await {
        Err(error) if error.is(ErrorKind::TooLarge) => Err(limits.publication_too_large()),
        outcome => outcome,
    }
}

/// A body that could not be read is refused like one that cannot be converted.
async fn convert(
    broker: &Broker,
    bytes: Result<Vec<u8>, Error>,
    reading: ReadOptions,
    headers: &HeaderMap,
) -> Result<Converted, Error> {
    let origin = Origin::new(header_text(headers, "content-type"), "");
    convert_to_xml(broker, bytes?, reading, origin).await
}

fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    let key = headers.get("idempotency-key")?;
    Some(key.as_bytes().escape_ascii().to_string())
}

/// Say that a service is alive, to the heartbeat source of this view
#[utoipa::path(
    post, path = "/views/{name}/heartbeats/{service}", tag = "Views",
    params(("name" = String, Path), ("service" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn note_heartbeat(
    State(app): State<App>,
    ApiCredential(credential): ApiCredential,
    Path((view, service)): Path<(String, String)>,
) -> EmptyReply {
    app.broker
        .heartbeats
        .note(&credential, &view, &service, None)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Say how a job's run went, which also says that it is alive
#[utoipa::path(
    post, path = "/views/{name}/heartbeats/{service}/runs", tag = "Views",
    params(("name" = String, Path), ("service" = String, Path)),
    request_body = JobRun,
    responses((status = 204, description = "Done")),
)]
async fn note_run(
    State(app): State<App>,
    ApiCredential(credential): ApiCredential,
    Path((view, service)): Path<(String, String)>,
    Json(run): Json<JobRun>,
) -> EmptyReply {
    let heartbeats = &app.broker.heartbeats;
    heartbeats
        .note(&credential, &view, &service, Some(run))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stop waiting for a service to call in
#[utoipa::path(
    delete, path = "/views/{name}/heartbeats/{service}", tag = "Views",
    params(("name" = String, Path), ("service" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn forget_heartbeat(
    State(app): State<App>,
    ApiCredential(credential): ApiCredential,
    Path((view, service)): Path<(String, String)>,
) -> EmptyReply {
    app.broker
        .heartbeats
        .forget(&credential, &view, &service)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
