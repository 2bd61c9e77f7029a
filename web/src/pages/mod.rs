//! The web UI: pages rendered on the server, which work without script.

mod accounts;
mod admin;
mod alerts;
mod builder;
mod channels;
mod editor;
mod links;
mod oidc;
mod patterns;
mod revision;
mod rgma;
mod settings;
mod subscriptions;
mod topics;
mod views;
mod visit;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde_json::json;
use visit::{Form, Member, Visit};

use crate::extract::Path;
use crate::problem::Problem;
use crate::site::{App, Registration};

/// A sample of a view's data travels in a form.
const MAX_FORM_BYTES: usize = 16 << 20;
const PAGE_ROWS: usize = 50;

type Page = Result<Response, Problem>;

pub(crate) fn routes(app: &App) -> Router<App> {
    let parts = [
        accounts::routes(),
        oidc::routes(),
        links::routes(),
        alerts::routes(),
        subscriptions::routes(),
        editor::routes(),
        patterns::routes(),
        views::routes(),
        rgma::routes(),
        topics::routes(),
        channels::routes(),
        settings::routes(),
        admin::routes(),
    ];
    let router = parts
        .into_iter()
        .fold(Router::new(), Router::merge)
        .route("/assets/{name}", get(asset));
    router
        .fallback(async || Problem::not_found("there is no such page"))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(axum::middleware::map_response_with_state(
            app.clone(),
            as_page,
        ))
}

/// People get a problem as a page.
async fn as_page(State(app): State<App>, mut response: Response) -> Response {
    let Some(problem) = response.extensions_mut().remove::<Problem>() else {
        return response;
    };
    let Ok(page) = app.templates.render(
        "pages/problem.html",
        &json!({"base": app.prefix.as_str(), "problem": problem}),
    ) else {
        return response;
    };
    let (mut head, _) = response.into_parts();
    head.headers.remove(CONTENT_TYPE);
    (head, Html(page)).into_response()
}

async fn asset(Path(name): Path<String>, headers: HeaderMap) -> Page {
    let bytes = xsieve_templates::asset(&name)
        .ok_or_else(|| Problem::not_found("there is no such file"))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    let tag = format!("\"{}\"", visit::digest(bytes));
    let caching = [(ETAG, tag.as_str()), (CACHE_CONTROL, "no-cache")];
    if headers
        .get(IF_NONE_MATCH)
        .is_some_and(|known| known == tag.as_str())
    {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok((caching, [(CONTENT_TYPE, content_type)], bytes).into_response())
}

fn paged(paging: xsieve_broker::Paging) -> xsieve_broker::Paging {
    xsieve_broker::Paging {
        limit: Some(PAGE_ROWS),
        ..paging
    }
}

fn everything() -> xsieve_broker::Paging {
    xsieve_broker::Paging::first(1000)
}
