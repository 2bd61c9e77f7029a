//! Teams' rotations.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{OverrideSpec, Patch, RotationInfo, RotationSpec};

use super::operation::{EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        read_rotation,
        put_rotation,
        change_rotation,
        delete_rotation,
        add_override,
        remove_override
    ]
}

/// A team's rotation, who is on call, and the next shifts
#[utoipa::path(
    get, path = "/teams/{name}/rotation", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = RotationInfo)),
)]
async fn read_rotation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<RotationInfo> {
    let rotation = app.broker.rotations.get(&caller, &name).await?;
    Ok(Json(rotation))
}

/// Give a team a rotation, or replace it (members and administrators)
#[utoipa::path(
    put, path = "/teams/{name}/rotation", tag = "Teams",
    params(("name" = String, Path)),
    request_body = RotationSpec,
    responses((status = 200, description = "Done", body = RotationInfo)),
)]
async fn put_rotation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(spec): Json<RotationSpec>,
) -> JsonReply<RotationInfo> {
    let rotation = app.broker.rotations.put(&caller, &name, spec).await?;
    Ok(Json(rotation))
}

/// Change a rotation
#[utoipa::path(
    patch, path = "/teams/{name}/rotation", tag = "Teams",
    params(("name" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = RotationInfo)),
)]
async fn change_rotation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(patch): Json<Patch>,
) -> JsonReply<RotationInfo> {
    let rotation = app.broker.rotations.change(&caller, &name, patch).await?;
    Ok(Json(rotation))
}

/// Delete a rotation that no subscription uses
#[utoipa::path(
    delete, path = "/teams/{name}/rotation", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_rotation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> EmptyReply {
    app.broker.rotations.delete(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Have a member stand in for a period
#[utoipa::path(
    post, path = "/teams/{name}/rotation/overrides", tag = "Teams",
    params(("name" = String, Path)),
    request_body = OverrideSpec,
    responses((status = 200, description = "Done", body = RotationInfo)),
)]
async fn add_override(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(new): Json<OverrideSpec>,
) -> JsonReply<RotationInfo> {
    let rotation = app
        .broker
        .rotations
        .add_override(&caller, &name, new)
        .await?;
    Ok(Json(rotation))
}

/// Take an override back
#[utoipa::path(
    post, path = "/teams/{name}/rotation/overrides/remove", tag = "Teams",
    params(("name" = String, Path)),
    request_body = OverrideSpec,
    responses((status = 200, description = "Done", body = RotationInfo)),
)]
async fn remove_override(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(old): Json<OverrideSpec>,
) -> JsonReply<RotationInfo> {
    let rotation = app
        .broker
        .rotations
        .remove_override(&caller, &name, old)
        .await?;
    Ok(Json(rotation))
}
