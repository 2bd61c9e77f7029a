//! The web UI: pages rendered on the server, which work without script.
//!
//! A handler takes a `PageRequest` (or `SignedIn`) and perhaps a `Form`, calls the broker, and
//! fills in the context struct of a template in `templates/files/pages`. It refuses a form by
//! returning an error, and `posting` then shows that form again.

mod accounts;
mod admin;
mod alerts;
mod assets;
mod boards;
mod builder;
mod channel_options;
mod channels;
mod chart;
mod cookies;
mod deliveries;
mod editor;
mod entering;
mod form;
mod oidc;
mod on_call;
mod paging;
mod patterns;
mod posting;
mod records;
mod reference;
mod request;
mod revision;
mod rgma;
mod settings;
mod sign_in_links;
mod signed_links;
mod silences;
mod site_files;
mod subscriptions;
mod topics;
mod views;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use headers::{ContentType, HeaderMapExt};
use serde::Serialize;

pub(crate) use self::form::names_in;
use self::posting::{Posting, around_forms};
use crate::endpoint::Endpoint;
use crate::problem::Problem;
use crate::site::App;

pub(crate) fn routes(app: &App) -> Router<App> {
    let pages = pages();
    let posting = Posting::new(app, pages.clone().with_state(app.clone()));
    pages
        .layer(from_fn_with_state(posting, around_forms))
        .layer(from_fn_with_state(app.clone(), around_every_page))
}

fn pages() -> Router<App> {
    Router::new()
        .merge(accounts::routes())
        .merge(oidc::routes())
        .merge(sign_in_links::routes())
        .merge(signed_links::routes())
        .merge(alerts::routes())
        .merge(boards::routes())
        .merge(on_call::routes())
        .merge(silences::routes())
        .merge(subscriptions::routes())
        .merge(editor::routes())
        .merge(patterns::routes())
        .merge(views::routes())
        .merge(records::routes())
        .merge(rgma::routes())
        .merge(topics::routes())
        .merge(channels::routes())
        .merge(deliveries::routes())
        .merge(settings::routes())
        .merge(site_files::routes())
        .merge(reference::routes())
        .merge(admin::routes())
        .merge(assets::routes())
        .fallback(Endpoint::new(no_such_page))
}

async fn no_such_page() -> Problem {
    Problem::not_found("there is no such page")
}

async fn around_every_page(State(app): State<App>, mut request: Request, next: Next) -> Response {
    DefaultBodyLimit::max(form::MAX_FORM_BYTES).apply(&mut request);

    let mut response = next.run(request).await;

    if let Some(problem) = response.extensions_mut().remove::<Problem>() {
        show_problem(&app, problem, &mut response);
    }
    response
}

#[derive(Serialize)]
struct ProblemPage<'a> {
    base: &'a str,
    problem: Problem,
}

/// People get a problem as a page. If that cannot be rendered, the problem document stays.
fn show_problem(app: &App, mut problem: Problem, response: &mut Response) {
    problem.detail = problem.in_words();
    let page = ProblemPage {
        base: &app.prefix,
        problem,
    };
    if let Ok(html) = app.templates.render("pages/problem.html", &page) {
        response
            .headers_mut()
            .typed_insert(ContentType::from(mime::TEXT_HTML_UTF_8));
        *response.body_mut() = html.into();
    }
}
