//! Users, and the links that invite them or set their passwords.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    Invitation, InvitationInfo, NewUser, Page, Paging, Role, TokenId, UserChange, UserId, UserInfo,
};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_users,
        create_user,
        read_user,
        change_user,
        delete_user,
        reset_password,
        list_invitations,
        invite,
        withdraw_invitation
    ]
}

/// All users (administrators)
#[utoipa::path(
    get, path = "/users", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<UserInfo>)),
)]
async fn list_users(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<UserInfo>> {
    let users = app.broker.users.list(&caller, &paging).await?;
    Ok(Json(users))
}

/// Make a user, with a first token unless `token` is false (administrators)
#[utoipa::path(
    post, path = "/users", tag = "Users",
    request_body = NewUser,
    responses((status = 201, description = "Made", body = UserInfo)),
)]
async fn create_user(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(user): Json<NewUser>,
) -> CreatedReply<UserInfo> {
    let user = app.broker.users.create(&caller, user).await?;
    Ok((StatusCode::CREATED, Json(user)))
}

/// One user (administrators)
#[utoipa::path(
    get, path = "/users/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn read_user(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<UserId>,
) -> JsonReply<UserInfo> {
    let user = app.broker.users.get(&caller, id).await?;
    Ok(Json(user))
}

/// Change a user's role or name, verify the name, or disable the user (administrators)
#[utoipa::path(
    patch, path = "/users/{id}", tag = "Users",
    params(("id" = String, Path)),
    request_body = UserChange,
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn change_user(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<UserId>,
    Json(change): Json<UserChange>,
) -> JsonReply<UserInfo> {
    let user = app.broker.users.change(&caller, id, change).await?;
    Ok(Json(user))
}

/// Delete a user, with their subscriptions and channels (administrators)
#[utoipa::path(
    delete, path = "/users/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_user(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<UserId>,
) -> EmptyReply {
    app.broker.users.delete(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A link with which a user chooses a password (administrators)
#[utoipa::path(
    post, path = "/users/{id}/reset", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 201, description = "Made", body = Invitation)),
)]
async fn reset_password(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<UserId>,
) -> CreatedReply<Invitation> {
    let invitation = app.broker.invitations.reset_link(&caller, id).await?;
    Ok((StatusCode::CREATED, Json(invitation)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewInvitation {
    role: Role,
}

/// A link with which someone makes an account with this role (administrators)
#[utoipa::path(
    post, path = "/invitations", tag = "Users",
    request_body = NewInvitation,
    responses((status = 201, description = "Made", body = Invitation)),
)]
async fn invite(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(NewInvitation { role }): Json<NewInvitation>,
) -> CreatedReply<Invitation> {
    let invitation = app.broker.invitations.invite(&caller, role).await?;
    Ok((StatusCode::CREATED, Json(invitation)))
}

/// The invitations and password links that still work (administrators)
#[utoipa::path(
    get, path = "/invitations", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<InvitationInfo>)),
)]
async fn list_invitations(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<InvitationInfo>> {
    let invitations = app.broker.invitations.list(&caller, &paging).await?;
    Ok(Json(invitations))
}

/// Withdraw an invitation or a password link (administrators)
#[utoipa::path(
    delete, path = "/invitations/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn withdraw_invitation(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<TokenId>,
) -> EmptyReply {
    app.broker.invitations.withdraw(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
