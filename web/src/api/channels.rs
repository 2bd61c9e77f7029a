//! Channels.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{ChannelId, ChannelInfo, ChannelSpec, DeliveryInfo, Page, Paging, Patch};

use super::{Created, Done, Reply, created, done, ok};
use crate::App;
use crate::extract::{Json, Path, Query, User};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_channels, create_channel))
        .routes(routes!(read_channel, change_channel, delete_channel))
        .routes(routes!(test_channel))
        .routes(routes!(resend_confirmation))
        .routes(routes!(rotate_secret))
}

/// Your channels
#[utoipa::path(
    get, path = "/channels", tag = "Channels",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ChannelInfo>)),
)]
async fn list_channels(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<ChannelInfo>> {
    ok(app.broker.channels(&caller, &paging).await)
}

/// Make a channel; an email or Jabber address is sent a link to confirm it
#[utoipa::path(
    post, path = "/channels", tag = "Channels",
    request_body = ChannelSpec,
    responses((status = 201, description = "Made", body = ChannelInfo)),
)]
async fn create_channel(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<ChannelSpec>,
) -> Created<ChannelInfo> {
    created(app.broker.create_channel(&caller, spec).await)
}

/// One channel
#[utoipa::path(
    get, path = "/channels/{id}", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ChannelInfo)),
)]
async fn read_channel(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<ChannelId>,
) -> Reply<ChannelInfo> {
    ok(app.broker.channel(&caller, id).await)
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
    User(caller): User,
    Path(id): Path<ChannelId>,
    Json(patch): Json<Patch>,
) -> Reply<ChannelInfo> {
    ok(app.broker.change_channel(&caller, id, patch).await)
}

/// Delete a channel
#[utoipa::path(
    delete, path = "/channels/{id}", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_channel(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<ChannelId>,
) -> Done {
    done(app.broker.delete_channel(&caller, id).await)
}

/// Send a test now, and say what came of it
#[utoipa::path(
    post, path = "/channels/{id}/test", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = DeliveryInfo)),
)]
async fn test_channel(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<ChannelId>,
) -> Reply<DeliveryInfo> {
    ok(app.broker.test_channel(&caller, id).await)
}

/// Send the confirmation link again
#[utoipa::path(
    post, path = "/channels/{id}/confirmation", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn resend_confirmation(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<ChannelId>,
) -> Done {
    done(app.broker.resend_confirmation(&caller, id).await)
}

/// Replace a feed's link, or a webhook's secret; the old secret signs too for a day
#[utoipa::path(
    post, path = "/channels/{id}/rotate", tag = "Channels",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = ChannelInfo)),
)]
async fn rotate_secret(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<ChannelId>,
) -> Reply<ChannelInfo> {
    ok(app.broker.rotate_secret(&caller, id).await)
}
