//! Asking for a link that signs one in, and following it. Opening it only asks; a POST acts.

use axum::Router;
use serde::Serialize;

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
    let user = request.broker.sign_in_links.read(&secret).await?;
    let name = user.info().name;
    request.show("sign-in", &SignInPage { name })
}

async fn follow(mut request: PageRequest, Path(secret): Path<String>, _: Form) -> PageResponse {
    let session = request.broker.sign_in_links.follow(&secret).await?;
    request.start_session(session);
    request.redirect("/")
}
