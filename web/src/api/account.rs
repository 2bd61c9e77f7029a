//! The caller's own profile and API tokens.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{NextReport, Page, Paging, Patch, TokenId, TokenInfo, TokenSpec, UserInfo};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![me, change_me, list_tokens, create_token, revoke_token]
}

#[derive(Serialize, ToSchema)]
struct OwnAccount {
    #[serde(flatten)]
    user: UserInfo,
    #[serde(flatten)]
    next: NextReport,
}

/// Your account and profile, and when your next report comes
#[utoipa::path(
    get, path = "/me", tag = "Users",
    responses((status = 200, description = "Done", body = OwnAccount)),
)]
async fn me(State(app): State<App>, ApiCaller(caller): ApiCaller) -> JsonReply<OwnAccount> {
    let user = caller.info();
    let next = app.broker.next_reports.of(&caller).await?;
    Ok(Json(OwnAccount { user, next }))
}

/// Change your `interval`, `schedule`, `timezone`, `quiet_hours` or `list_open`
#[utoipa::path(
    patch, path = "/me", tag = "Users",
    request_body = Object,
    responses((status = 200, description = "Done", body = OwnAccount)),
)]
async fn change_me(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(patch): Json<Patch>,
) -> JsonReply<OwnAccount> {
    let user = app.broker.users.change_profile(&caller, patch).await?;
    let next = app.broker.next_reports.of(&caller).await?;
    Ok(Json(OwnAccount { user, next }))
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
    let tokens = app.broker.tokens.list(&caller, &paging).await?;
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
    let token = app.broker.tokens.create(&caller, spec).await?;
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
    app.broker.tokens.revoke(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
