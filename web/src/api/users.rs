//! Users, tokens and teams.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    Invitation, InvitationInfo, NewTeam, NewUser, Page, Paging, Patch, TeamInfo, TeamSpec, TokenId,
    TokenInfo, TokenSpec, UserChange, UserId, UserInfo,
};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        me,
        change_me,
        list_tokens,
        create_token,
        revoke_token,
        list_users,
        create_user,
        read_user,
        change_user,
        delete_user,
        reset_password,
        list_invitations,
        invite,
        withdraw_invitation,
        list_teams,
        create_team,
        read_team,
        put_team,
        delete_team
    ]
}

/// Your account and profile
#[utoipa::path(
    get, path = "/me", tag = "Users",
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn me(ApiCaller(caller): ApiCaller) -> Json<UserInfo> {
    Json(caller.info())
}

/// Change your `interval`, `schedule`, `timezone`, `quiet_hours` or `list_open`
#[utoipa::path(
    patch, path = "/me", tag = "Users",
    request_body = Object,
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn change_me(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(patch): Json<Patch>,
) -> JsonReply<UserInfo> {
    let user = app.broker.change_profile(&caller, patch).await?;
    Ok(Json(user))
}

/// Your API tokens
#[utoipa::path(
    get, path = "/tokens", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<TokenInfo>)),
)]
async fn list_tokens(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<TokenInfo>> {
    let tokens = app.broker.tokens(&caller, &paging).await?;
    Ok(Json(tokens))
}

/// Make an API token; with `view` or `scope`, one that can only publish there
#[utoipa::path(
    post, path = "/tokens", tag = "Users",
    request_body = TokenSpec,
    responses((status = 201, description = "Made", body = TokenInfo)),
)]
async fn create_token(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<TokenSpec>,
) -> CreatedReply<TokenInfo> {
    let token = app.broker.create_token(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(token)))
}

/// Revoke a token
#[utoipa::path(
    delete, path = "/tokens/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn revoke_token(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<TokenId>,
) -> EmptyReply {
    app.broker.revoke_token(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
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
    let users = app.broker.users(&caller, &paging).await?;
    Ok(Json(users))
}

/// Make a user, with a first token (administrators)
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
    let user = app.broker.create_user(&caller, user).await?;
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
    let user = app.broker.user(&caller, id).await?;
    Ok(Json(user))
}

/// Change a user's role (administrators)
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
    let user = app.broker.change_user(&caller, id, change).await?;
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
    app.broker.delete_user(&caller, id).await?;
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
    let invitation = app.broker.reset_link(&caller, id).await?;
    Ok((StatusCode::CREATED, Json(invitation)))
}

/// A link with which someone makes an account with this role (administrators)
#[utoipa::path(
    post, path = "/invitations", tag = "Users",
    request_body = UserChange,
    responses((status = 201, description = "Made", body = Invitation)),
)]
async fn invite(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(change): Json<UserChange>,
) -> CreatedReply<Invitation> {
    let invitation = app.broker.invite(&caller, change.role).await?;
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
    let invitations = app.broker.invitations(&caller, &paging).await?;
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
    app.broker.withdraw_invitation(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Your teams; for an administrator, all
#[utoipa::path(
    get, path = "/teams", tag = "Teams",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<TeamInfo>)),
)]
async fn list_teams(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<TeamInfo>> {
    let teams = app.broker.teams(&caller, &paging).await?;
    Ok(Json(teams))
}

/// Make a team, unless its name is in use (administrators)
#[utoipa::path(
    post, path = "/teams", tag = "Teams",
    request_body = NewTeam,
    responses((status = 201, description = "Made", body = TeamInfo)),
)]
async fn create_team(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(team): Json<NewTeam>,
) -> CreatedReply<TeamInfo> {
    let team = app.broker.create_team(&caller, team).await?;
    Ok((StatusCode::CREATED, Json(team)))
}

/// One team
#[utoipa::path(
    get, path = "/teams/{name}", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = TeamInfo)),
)]
async fn read_team(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<TeamInfo> {
    let team = app.broker.team(&caller, &name).await?;
    Ok(Json(team))
}

/// Make a team, or replace its members (administrators)
#[utoipa::path(
    put, path = "/teams/{name}", tag = "Teams",
    params(("name" = String, Path)),
    request_body = TeamSpec,
    responses((status = 200, description = "Done", body = TeamInfo)),
)]
async fn put_team(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(spec): Json<TeamSpec>,
) -> JsonReply<TeamInfo> {
    let team = app.broker.put_team(&caller, &name, spec).await?;
    Ok(Json(team))
}

/// Delete a team, with its subscriptions (administrators)
#[utoipa::path(
    delete, path = "/teams/{name}", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_team(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> EmptyReply {
    app.broker.delete_team(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
