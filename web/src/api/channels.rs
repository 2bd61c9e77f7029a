//! Channels.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{ChannelId, ChannelInfo, ChannelSpec, DeliveryInfo, Page, Paging, Patch};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_channels,
        create_channel,
        read_channel,
        change_channel,
        delete_channel,
        test_channel,
        resend_confirmation,
        rotate_secret
    ]
}

/// Your channels
#[utoipa::path(
    get, path = "/channels", tag = "Channels",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ChannelInfo>)),
)]
async fn list_channels(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<ChannelInfo>> {
    let channels = app.broker.channels.list(&caller, &paging).await?;
    Ok(Json(channels))
}

/// Make a channel; an email or Jabber address is sent a link to confirm it
#[utoipa::path(
    post, path = "/channels", tag = "Channels",
    request_body = ChannelSpec,
    responses((status = 201, description = "Made", body = ChannelInfo)),
)]
async fn create_channel(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<ChannelSpec>,
) -> CreatedReply<ChannelInfo> {
    let channel = app.broker.channels.create(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(channel)))
}

/// One channel
#[utoipa::path(
    get, path = "/channels/{id}", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ChannelInfo)),
)]
async fn read_channel(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
) -> JsonReply<ChannelInfo> {
    let channel = app.broker.channels.get(&caller, id).await?;
    Ok(Json(channel))
}

/// Change a channel, disable it or enable it
#[utoipa::path(
    patch, path = "/channels/{id}", tag = "Channels",
    params(("id" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = ChannelInfo)),
)]
async fn change_channel(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
    Json(patch): Json<Patch>,
) -> JsonReply<ChannelInfo> {
    let channel = app.broker.channels.change(&caller, id, patch).await?;
    Ok(Json(channel))
}

/// Delete a channel
#[utoipa::path(
    delete, path = "/channels/{id}", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_channel(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
) -> EmptyReply {
    app.broker.channels.delete(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test now, and say what came of it
#[utoipa::path(
    post, path = "/channels/{id}/test", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn test_channel(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
) -> JsonReply<DeliveryInfo> {
    let delivery = app.broker.channels.test(&caller, id).await?;
    Ok(Json(delivery))
}

/// Send the confirmation link again
#[utoipa::path(
    post, path = "/channels/{id}/confirmation", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn resend_confirmation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
) -> EmptyReply {
    app.broker.channels.resend_confirmation(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace a feed's link, or a webhook's secret; the old secret signs too for a day
#[utoipa::path(
    post, path = "/channels/{id}/rotate", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ChannelInfo)),
)]
async fn rotate_secret(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<ChannelId>,
) -> JsonReply<ChannelInfo> {
    let channel = app.broker.channels.rotate_secret(&caller, id).await?;
    Ok(Json(channel))
}
