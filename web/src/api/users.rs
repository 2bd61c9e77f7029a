//! Users, tokens and teams.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{
    Invitation, InvitationInfo, NewTeam, NewUser, Page, Paging, Patch, TeamInfo, TeamSpec, TokenId,
    TokenInfo, TokenSpec, UserChange, UserId, UserInfo,
};

use super::{Created, Done, Reply, created, done, ok};
use crate::App;
use crate::extract::{Json, Path, Query, User};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(me, change_me))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(list_users, create_user))
        .routes(routes!(read_user, change_user, delete_user))
        .routes(routes!(reset_password))
        .routes(routes!(list_invitations, invite))
        .routes(routes!(withdraw_invitation))
        .routes(routes!(list_teams, create_team))
        .routes(routes!(read_team, put_team, delete_team))
}

/// Your account and profile
#[utoipa::path(get, path = "/me", tag = "Users", responses((status = 200, description = "Done", body = UserInfo)))]
async fn me(User(caller): User) -> Reply<UserInfo> {
    ok(Ok(caller.info()))
}

/// Change your `interval`, `schedule`, `timezone`, `quiet_hours` or `list_open`
#[utoipa::path(
    patch, path = "/me", tag = "Users",
    request_body = Object,
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn change_me(
    State(app): State<App>,
    User(caller): User,
    Json(patch): Json<Patch>,
) -> Reply<UserInfo> {
    ok(app.broker.change_profile(&caller, patch).await)
}

/// Your API tokens
#[utoipa::path(
    get, path = "/tokens", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<TokenInfo>)),
)]
async fn list_tokens(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<TokenInfo>> {
    ok(app.broker.tokens(&caller, &paging).await)
}

/// Make an API token; with `view` or `scope`, one that can only publish there
#[utoipa::path(
    post, path = "/tokens", tag = "Users",
    request_body = TokenSpec,
    responses((status = 201, description = "Made", body = TokenInfo)),
)]
async fn create_token(
    State(app): State<App>,
    User(caller): User,
    Json(spec): Json<TokenSpec>,
) -> Created<TokenInfo> {
    created(app.broker.create_token(&caller, spec).await)
}

/// Revoke a token
#[utoipa::path(
    delete, path = "/tokens/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn revoke_token(State(app): State<App>, User(caller): User, Path(id): Path<TokenId>) -> Done {
    done(app.broker.revoke_token(&caller, id).await)
}

/// All users (administrators)
#[utoipa::path(
    get, path = "/users", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<UserInfo>)),
)]
async fn list_users(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<UserInfo>> {
    ok(app.broker.users(&caller, &paging).await)
}

/// Make a user, with a first token (administrators)
#[utoipa::path(
    post, path = "/users", tag = "Users",
    request_body = NewUser,
    responses((status = 201, description = "Made", body = UserInfo)),
)]
async fn create_user(
    State(app): State<App>,
    User(caller): User,
    Json(user): Json<NewUser>,
) -> Created<UserInfo> {
    created(app.broker.create_user(&caller, user).await)
}

/// One user (administrators)
#[utoipa::path(
    get, path = "/users/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 200, description = "Done", body = UserInfo)),
)]
async fn read_user(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<UserId>,
) -> Reply<UserInfo> {
    ok(app.broker.user(&caller, id).await)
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
    User(caller): User,
    Path(id): Path<UserId>,
    Json(change): Json<UserChange>,
) -> Reply<UserInfo> {
    ok(app.broker.change_user(&caller, id, change).await)
}

/// Delete a user, with their subscriptions and channels (administrators)
#[utoipa::path(
    delete, path = "/users/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_user(State(app): State<App>, User(caller): User, Path(id): Path<UserId>) -> Done {
    done(app.broker.delete_user(&caller, id).await)
}

/// A link with which a user chooses a password (administrators)
#[utoipa::path(
    post, path = "/users/{id}/reset", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 201, description = "Made", body = Invitation)),
)]
async fn reset_password(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<UserId>,
) -> Created<Invitation> {
    created(app.broker.reset_link(&caller, id).await)
}

/// A link with which someone makes an account with this role (administrators)
#[utoipa::path(
    post, path = "/invitations", tag = "Users",
    request_body = UserChange,
    responses((status = 201, description = "Made", body = Invitation)),
)]
async fn invite(
    State(app): State<App>,
    User(caller): User,
    Json(change): Json<UserChange>,
) -> Created<Invitation> {
    created(app.broker.invite(&caller, change.role).await)
}

/// The invitations and password links that still work (administrators)
#[utoipa::path(
    get, path = "/invitations", tag = "Users",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<InvitationInfo>)),
)]
async fn list_invitations(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<InvitationInfo>> {
    ok(app.broker.invitations(&caller, &paging).await)
}

/// Withdraw an invitation or a password link (administrators)
#[utoipa::path(
    delete, path = "/invitations/{id}", tag = "Users",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn withdraw_invitation(
    State(app): State<App>,
    User(caller): User,
    Path(id): Path<TokenId>,
) -> Done {
    done(app.broker.withdraw_invitation(&caller, id).await)
}

/// Your teams; for an administrator, all
#[utoipa::path(
    get, path = "/teams", tag = "Teams",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<TeamInfo>)),
)]
async fn list_teams(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<TeamInfo>> {
    ok(app.broker.teams(&caller, &paging).await)
}

/// Make a team, unless its name is in use (administrators)
#[utoipa::path(
    post, path = "/teams", tag = "Teams",
    request_body = NewTeam,
    responses((status = 201, description = "Made", body = TeamInfo)),
)]
async fn create_team(
    State(app): State<App>,
    User(caller): User,
    Json(team): Json<NewTeam>,
) -> Created<TeamInfo> {
    created(app.broker.create_team(&caller, team).await)
}

/// One team
#[utoipa::path(
    get, path = "/teams/{name}", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = TeamInfo)),
)]
async fn read_team(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<TeamInfo> {
    ok(app.broker.team(&caller, &name).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(spec): Json<TeamSpec>,
) -> Reply<TeamInfo> {
    ok(app.broker.put_team(&caller, &name, spec).await)
}

/// Delete a team, with its subscriptions (administrators)
#[utoipa::path(
    delete, path = "/teams/{name}", tag = "Teams",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_team(State(app): State<App>, User(caller): User, Path(name): Path<String>) -> Done {
    done(app.broker.delete_team(&caller, &name).await)
}
