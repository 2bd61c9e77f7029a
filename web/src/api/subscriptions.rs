//! Subscriptions and silences.

use axum::body::Body;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{
    Explanation, Page, Paging, Patch, SilenceId, SilenceInfo, SilenceSpec, SubscriptionId,
    SubscriptionInfo, SubscriptionSpec,
};

use super::{Created, Done, Reply, created, done, ok};
use crate::App;
use crate::extract::{Json, Path, Query, User, read_body};

/// Room for a million subscriptions.
const MAX_IMPORT_BYTES: usize = 512 << 20;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_subscriptions, create_subscription))
        .routes(routes!(
            read_subscription,
            change_subscription,
            delete_subscription
        ))
        .routes(routes!(explain_subscription))
        .routes(routes!(list_silences, create_silence))
        .routes(routes!(read_silence, change_silence, delete_silence))
        .routes(routes!(import_subscriptions))
        .routes(routes!(export_subscriptions))
}

/// Your subscriptions and your teams'
#[utoipa::path(
    get, path = "/subscriptions", tag = "Subscriptions",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<SubscriptionInfo>)),
)]
async fn list_subscriptions(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<SubscriptionInfo>> {
    ok(app.broker.subscriptions(&caller, &paging).await)
}

/// Subscribe; it is evaluated at once on the current data
#[utoipa::path(
    post, path = "/subscriptions", tag = "Subscriptions",
    request_body = SubscriptionSpec,
    responses((status = 201, description = "Made", body = SubscriptionInfo)),
)]
async fn create_subscription(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<SubscriptionSpec>,
) -> Created<SubscriptionInfo> {
    created(app.broker.create_subscription(&caller, spec).await)
}

/// One subscription
#[utoipa::path(
    get, path = "/subscriptions/{id}", tag = "Subscriptions",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = SubscriptionInfo)),
)]
async fn read_subscription(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SubscriptionId>,
) -> Reply<SubscriptionInfo> {
    ok(app.broker.subscription(&caller, id).await)
}

/// Change some fields; alerts that still match stay open
#[utoipa::path(
    patch, path = "/subscriptions/{id}", tag = "Subscriptions",
    params(("id" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = SubscriptionInfo)),
)]
async fn change_subscription(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SubscriptionId>,
    Json(patch): Json<Patch>,
) -> Reply<SubscriptionInfo> {
    ok(app.broker.change_subscription(&caller, id, patch).await)
}

/// Delete a subscription; its alerts are cancelled
#[utoipa::path(
    delete, path = "/subscriptions/{id}", tag = "Subscriptions",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_subscription(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SubscriptionId>,
) -> Done {
    done(app.broker.delete_subscription(&caller, id).await)
}

/// Why you were or were not told of its newest alert
#[utoipa::path(
    get, path = "/subscriptions/{id}/why", tag = "Subscriptions",
    params(("id" = String, Path), OfKey),
    responses((status = 200, description = "Done", body = Explanation)),
)]
async fn explain_subscription(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SubscriptionId>,
    Query(of): Query<OfKey>,
) -> Reply<Explanation> {
    ok(app.broker.explain_subscription(&caller, id, of.key).await)
}

/// Your silences that have not ended
#[utoipa::path(
    get, path = "/silences", tag = "Silences",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<SilenceInfo>)),
)]
async fn list_silences(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<SilenceInfo>> {
    ok(app.broker.silences(&caller, &paging).await)
}

/// Silence some of your alerts for a period
#[utoipa::path(
    post, path = "/silences", tag = "Silences",
    request_body = SilenceSpec,
    responses((status = 201, description = "Made", body = SilenceInfo)),
)]
async fn create_silence(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<SilenceSpec>,
) -> Created<SilenceInfo> {
    created(
        app.broker
            .create_silences(&caller, vec![spec])
            .await
            .map(|mut made| made.remove(0)),
    )
}

/// One silence
#[utoipa::path(
    get, path = "/silences/{id}", tag = "Silences",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = SilenceInfo)),
)]
async fn read_silence(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SilenceId>,
) -> Reply<SilenceInfo> {
    ok(app.broker.silence(&caller, id).await)
}

/// Change a silence
#[utoipa::path(
    patch, path = "/silences/{id}", tag = "Silences",
    params(("id" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = SilenceInfo)),
)]
async fn change_silence(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SilenceId>,
    Json(patch): Json<Patch>,
) -> Reply<SilenceInfo> {
    ok(app.broker.change_silence(&caller, id, patch).await)
}

/// End a silence now
#[utoipa::path(
    delete, path = "/silences/{id}", tag = "Silences",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_silence(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<SilenceId>,
) -> Done {
    done(app.broker.delete_silence(&caller, id).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfKey {
    key: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Imported {
    created: u64,
}

/// Make many subscriptions, one a line, all or nothing
#[utoipa::path(
    post, path = "/subscriptions/import", tag = "Subscriptions",
    request_body(content((inline(super::File) = "application/octet-stream"), (String = "application/jsonl"))),
    responses((status = 200, description = "Done", body = Imported)),
)]
async fn import_subscriptions(
    State(app): State<App>,
    User(caller): User,
    body: Body,
) -> Reply<Imported> {
    let lines = crate::extract::text_of(&read_body(body, MAX_IMPORT_BYTES).await?)?;
    ok(app
        .broker
        .import_subscriptions(&caller, lines)
        .await
        .map(|created| Imported { created }))
}

/// Your subscriptions as JSON Lines, which an import takes here or on another broker
#[utoipa::path(
    get, path = "/subscriptions/export", tag = "Subscriptions",
    responses((status = 200, description = "Done", body = String, content_type = "application/jsonl")),
)]
async fn export_subscriptions(
    State(app): State<App>,
    User(caller): User,
) -> Result<impl axum::response::IntoResponse, crate::Problem> {
    Ok((
        [("content-type", "application/jsonl")],
        app.broker.export_subscriptions(&caller).await?,
    ))
}
