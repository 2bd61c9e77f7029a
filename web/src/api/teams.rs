//! Teams.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{NewTeam, Page, Paging, TeamInfo, TeamSpec};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![list_teams, create_team, read_team, put_team, delete_team]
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
    let teams = app.broker.teams.list(&caller, &paging).await?;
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
    let team = app.broker.teams.create(&caller, team).await?;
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
    let team = app.broker.teams.get(&caller, &name).await?;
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
    let team = app.broker.teams.put(&caller, &name, spec).await?;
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
    app.broker.teams.delete(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
