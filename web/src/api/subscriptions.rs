//! Subscriptions, and their import and export.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    Choice, Explanation, Imported, Page, Paging, Patch, SubscriptionId, SubscriptionInfo,
    SubscriptionSpec, from_json,
};

use super::operation::{AnyFile, CreatedReply, EmptyReply, JsonReply, operations};
use crate::body::{read_body, text_of};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::http::respond_with;
use crate::problem::Problem;
use crate::site::App;

/// This leaves room for a million subscriptions.
const MAX_IMPORT_BYTES: usize = 512 << 20;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_subscriptions,
        create_subscription,
        read_subscription,
        change_subscription,
        choose_of_subscription,
        delete_subscription,
        explain_subscription,
        import_subscriptions,
        export_subscriptions
    ]
}

/// Your subscriptions, your teams', and those for all owners
#[utoipa::path(
    get, path = "/subscriptions", tag = "Subscriptions",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<SubscriptionInfo>)),
)]
async fn list_subscriptions(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<SubscriptionInfo>> {
    let subscriptions = app.broker.subscriptions.list(&caller, &paging).await?;
    Ok(Json(subscriptions))
}

/// Subscribe; it is evaluated at once on the current data
#[utoipa::path(
    post, path = "/subscriptions", tag = "Subscriptions",
    request_body = SubscriptionSpec,
    responses((status = 201, description = "Made", body = SubscriptionInfo)),
)]
async fn create_subscription(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(fields): Json<Patch>,
) -> CreatedReply<SubscriptionInfo> {
    let fields = app.broker.subscriptions.with_ids(&caller, fields).await?;
    let spec = from_json(fields.into())?;
    let subscription = app.broker.subscriptions.create(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(subscription)))
}

/// One subscription
#[utoipa::path(
    get, path = "/subscriptions/{id}", tag = "Subscriptions",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = SubscriptionInfo)),
)]
async fn read_subscription(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SubscriptionId>,
) -> JsonReply<SubscriptionInfo> {
    let subscription = app.broker.subscriptions.get(&caller, id).await?;
    Ok(Json(subscription))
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
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SubscriptionId>,
    Json(patch): Json<Patch>,
) -> JsonReply<SubscriptionInfo> {
    let subscriptions = &app.broker.subscriptions;
    let patch = subscriptions
        .with_ids_in_edit(&caller, Some(id), patch)
        .await?;
    let subscription = subscriptions.change(&caller, id, patch).await?;
    Ok(Json(subscription))
}

/// Choose your channels for a subscription for all owners, or opt out of it
#[utoipa::path(
    patch, path = "/subscriptions/{id}/mine", tag = "Subscriptions",
    params(("id" = String, Path)),
    request_body = Choice,
    responses((status = 200, description = "Done", body = SubscriptionInfo)),
)]
async fn choose_of_subscription(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SubscriptionId>,
    Json(patch): Json<Patch>,
) -> JsonReply<SubscriptionInfo> {
    let patch = app.broker.subscriptions.with_ids(&caller, patch).await?;
    let subscription = app.broker.subscriptions.choose(&caller, id, patch).await?;
    Ok(Json(subscription))
}

/// Delete a subscription; its alerts are cancelled
#[utoipa::path(
    delete, path = "/subscriptions/{id}", tag = "Subscriptions",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_subscription(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SubscriptionId>,
) -> EmptyReply {
    app.broker.subscriptions.delete(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct KeyQuery {
    key: Option<String>,
}

/// Why you were or were not told of its newest alert
#[utoipa::path(
    get, path = "/subscriptions/{id}/why", tag = "Subscriptions",
    params(("id" = String, Path), KeyQuery),
    responses((status = 200, description = "Done", body = Explanation)),
)]
async fn explain_subscription(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SubscriptionId>,
    Query(KeyQuery { key }): Query<KeyQuery>,
) -> JsonReply<Explanation> {
    let explanation = app
        .broker
        .explanations
        .of_subscription(&caller, id, key)
        .await?;
    Ok(Json(explanation))
}

/// Make many subscriptions, one a line, all or nothing; those that you have already are skipped
#[utoipa::path(
    post, path = "/subscriptions/import", tag = "Subscriptions",
    request_body(content(
        (inline(AnyFile) = "application/octet-stream"),
        (String = "application/jsonl")
    )),
    responses((status = 200, description = "Done", body = Imported)),
)]
async fn import_subscriptions(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    body: Body,
) -> JsonReply<Imported> {
    let bytes = read_body(body, MAX_IMPORT_BYTES).await?;
    let lines = text_of(&bytes)?;
    let imported = app.broker.subscriptions.import(&caller, lines).await?;
    Ok(Json(imported))
}

/// Your subscriptions as JSON Lines, which an import takes here or on another broker
#[utoipa::path(
    get, path = "/subscriptions/export", tag = "Subscriptions",
    responses(
        (status = 200, description = "Done", body = String, content_type = "application/jsonl")
    ),
)]
async fn export_subscriptions(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
) -> Result<Response, Problem> {
    let lines = app.broker.subscriptions.export(&caller).await?;
    Ok(respond_with("application/jsonl", lines.into()))
}
