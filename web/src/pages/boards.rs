//! Boards for wall displays, and the page on which their links are made and revoked.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use headers::{CacheControl, HeaderMapExt};
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{Board, BoardInfo, Broker, Caller, Error, TokenId};

use super::form::Form;
use super::paging::unpaged;
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::problem::Problem;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/board/{secret}", get(show_board))
        .route("/boards", get(list_boards))
        .route("/boards", post(add_board))
        .route("/boards/{id}/revoke", post(revoke_board))
}

#[derive(Serialize)]
struct BoardPage<'a> {
    base: &'a str,
    board: Option<Board>,
    /// Without a board, this tells a link that does not work from a broker in trouble.
    is_link_dead: bool,
}

/// This page knows nothing of sessions. It is also what a failure looks like, so that a display
/// that nobody attends goes on trying.
async fn show_board(State(app): State<App>, Path(secret): Path<String>) -> PageResponse {
    let (status, board) = match app.broker.board_reader.read(&secret).await {
        Ok(board) => (StatusCode::OK, Some(board)),
        Err(error) => (Problem::from(error).status(), None),
    };
    let page = BoardPage {
        base: &app.prefix,
        board,
        is_link_dead: status == StatusCode::NOT_FOUND,
    };
    let html = app.templates.render("pages/board.html", &page)?;

    let mut response = (status, Html(html)).into_response();
    let never_kept = CacheControl::new().with_no_store();
    response.headers_mut().typed_insert(never_kept);
    Ok(response)
}

#[derive(Serialize)]
struct BoardsPage {
    boards: Vec<BoardInfo>,
    /// The teams of which the user is a member.
    teams: Vec<String>,
    /// A board that was just made, whose link is shown this once.
    new_board: Option<Value>,
}

impl BoardsPage {
    async fn load(broker: &Broker, me: &Caller) -> Result<Self, Error> {
        let mut teams = broker.teams.list(me, &unpaged()).await?.items;
        teams.retain(|team| team.members.iter().any(|member| member == me.name()));
        Ok(Self {
            boards: broker.board_links.list(me, &unpaged()).await?.items,
            teams: teams.into_iter().map(|team| team.name).collect(),
            new_board: None,
        })
    }
}

async fn list_boards(SignedIn(request, me): SignedIn) -> PageResponse {
    let mut page = BoardsPage::load(&request.broker, &me).await?;
    page.new_board = request.just_made();
    request.show("boards", &page)
}

async fn add_board(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let spec = form.read(&["name", "team", "expire_after"])?;
    let board = request.broker.board_links.create(&me, spec).await?;
    request.hand_over("/boards", &board)
}

async fn revoke_board(
    SignedIn(request, me): SignedIn,
    Path(id): Path<TokenId>,
    _: Form,
) -> PageResponse {
    let revoked = request.broker.board_links.revoke(&me, id).await;
    request.report("/boards", revoked, "The link is revoked.")
}
