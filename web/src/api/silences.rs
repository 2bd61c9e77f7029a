//! Silences.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    Caller, Error, Page, Paging, Patch, SilenceId, SilenceInfo, SilencePreview, SilenceSpec,
    from_json,
};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_silences,
        create_silence,
        preview_silence,
        read_silence,
        change_silence,
        delete_silence
    ]
}

/// Your silences that have not ended, and those for everyone
#[utoipa::path(
    get, path = "/silences", tag = "Silences",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<SilenceInfo>)),
)]
async fn list_silences(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<SilenceInfo>> {
    let silences = app.broker.silences.list(&caller, &paging).await?;
    Ok(Json(silences))
}

/// Silence some of your alerts for a period
#[utoipa::path(
    post, path = "/silences", tag = "Silences",
    request_body = SilenceSpec,
    responses((status = 201, description = "Made", body = SilenceInfo)),
)]
async fn create_silence(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(fields): Json<Patch>,
) -> CreatedReply<SilenceInfo> {
    let spec = spec_of(&app, &caller, fields).await?;
    let mut silences = app.broker.silences.create_all(&caller, vec![spec]).await?;
    let silence = silences
        .pop()
        .ok_or_else(|| Error::internal("no silence was made"))?;
    Ok((StatusCode::CREATED, Json(silence)))
}

/// What a silence would cover, without making it
#[utoipa::path(
    post, path = "/silences/preview", tag = "Silences",
    request_body = SilenceSpec,
    responses((status = 200, description = "Done", body = SilencePreview)),
)]
async fn preview_silence(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(fields): Json<Patch>,
) -> JsonReply<SilencePreview> {
    let spec = spec_of(&app, &caller, fields).await?;
    let preview = app.broker.silence_previews.preview(&caller, spec).await?;
    Ok(Json(preview))
}

/// One silence
#[utoipa::path(
    get, path = "/silences/{id}", tag = "Silences",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = SilenceInfo)),
)]
async fn read_silence(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SilenceId>,
) -> JsonReply<SilenceInfo> {
    let silence = app.broker.silences.get(&caller, id).await?;
    Ok(Json(silence))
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
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SilenceId>,
    Json(patch): Json<Patch>,
) -> JsonReply<SilenceInfo> {
    let patch = app.broker.subscriptions.with_ids(&caller, patch).await?;
    let silence = app.broker.silences.change(&caller, id, patch).await?;
    Ok(Json(silence))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ending {
    /// Also end the other silences of its `group`.
    #[serde(default)]
    group: bool,
}

/// End a silence now
#[utoipa::path(
    delete, path = "/silences/{id}", tag = "Silences",
    params(("id" = String, Path), Ending),
    responses((status = 204, description = "Done")),
)]
async fn delete_silence(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<SilenceId>,
    Query(ending): Query<Ending>,
) -> EmptyReply {
    if ending.group {
        app.broker.silences.delete_with_group(&caller, id).await?;
    } else {
        app.broker.silences.delete(&caller, id).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn spec_of(app: &App, caller: &Caller, fields: Patch) -> Result<SilenceSpec, Error> {
    let fields = app.broker.subscriptions.with_ids(caller, fields).await?;
    from_json(fields.into())
}
