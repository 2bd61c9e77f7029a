//! Asking for a link that signs one in, and following it. Opening it only asks; a POST acts.

use axum::Router;
use serde::Serialize;
use xsieve_broker::{Error, ErrorKind};

use super::entering::{Entry, enter};
use super::form::Form;
use super::request::{PageRequest, PageResponse};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in", post(request_link))
        .route("/sign-in/{secret}", get(ask))
        .route("/sign-in/{secret}", post(follow))
}

async fn request_link(request: PageRequest, form: Form) -> PageResponse {
    let asked = request
        .broker
        .sign_in_links
        .request(form.text("name"), &request.client)
        .await;
    let success = "If that name has an account here, a link is on its way to its address.";
    request.report("/login", asked, success)
}

#[derive(Serialize)]
struct SignInPage {
    name: String,
}

async fn ask(request: PageRequest, Path(secret): Path<String>) -> PageResponse {
    let user = match request.broker.sign_in_links.read(&secret).await {
        Ok(user) => user,
        Err(error) => return offer_new_link(&request, error),
    };
    let name = user.info().name;
    request.show("sign-in", &SignInPage { name })
}

async fn follow(request: PageRequest, Path(secret): Path<String>, form: Form) -> PageResponse {
    let session = match request.broker.sign_in_links.follow(&secret).await {
        Ok(session) => session,
        Err(error) => return offer_new_link(&request, error),
    };
    let entry = Entry {
        session,
        zone: form.filled("timezone"),
        next: "/",
        news: None,
    };
    enter(request, entry).await
}

#[derive(Serialize)]
struct DeadLinkPage {
    offers_links: bool,
}

fn offer_new_link(request: &PageRequest, error: Error) -> PageResponse {
    if !error.is(ErrorKind::NotFound) {
        return Err(error.into());
    }
    let offers_links = request.broker.sign_in_links.are_offered();
    request.show_form("sign-in-again", &DeadLinkPage { offers_links }, Some(error))
}
