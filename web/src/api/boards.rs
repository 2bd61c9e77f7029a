//! The secret links of boards.

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{BoardInfo, BoardSpec, Page, Paging, TokenId};

use super::operation::{CreatedReply, EmptyReply, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![list_boards, create_board, revoke_board]
}

/// Your boards, and your teams'
#[utoipa::path(
    get, path = "/boards", tag = "Alerts",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<BoardInfo>)),
)]
async fn list_boards(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<BoardInfo>> {
    let boards = app.broker.board_links.list(&caller, &paging).await?;
    Ok(Json(boards))
}

/// Make a secret link to a board of your open alerts, or of a team's
#[utoipa::path(
    post, path = "/boards", tag = "Alerts",
    request_body = BoardSpec,
    responses((status = 201, description = "Made", body = BoardInfo)),
)]
async fn create_board(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Json(spec): Json<BoardSpec>,
) -> CreatedReply<BoardInfo> {
    let board = app.broker.board_links.create(&caller, spec).await?;
    Ok((StatusCode::CREATED, Json(board)))
}

/// Revoke a board's link
#[utoipa::path(
    delete, path = "/boards/{id}", tag = "Alerts",
    params(("id" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn revoke_board(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(id): Path<TokenId>,
) -> EmptyReply {
    app.broker.board_links.revoke(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
