//! The pages behind the signed links in messages. Opening one only asks; a POST acts, as RFC 8058
//! has it.

use axum::{Extension, Router};
use serde::{Deserialize, Serialize};
use xsieve_broker::{AlertInfo, Error};

use super::form::Form;
use super::paging::PAGE_ROWS;
use super::request::{PageRequest, PageResponse};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/links/{verb}/{token}", get(ask))
        .route("/links/{verb}/{token}", post(follow))
}

/// The verb in the path is only for people to read, since the token says what the link does.
#[derive(Deserialize)]
struct LinkPath {
    token: String,
}

#[derive(Serialize)]
struct LinkPage<'a> {
    action: &'static str,
    subject: String,
    /// Whoever follows a team's link must say which of these they are.
    members: Vec<String>,
    /// How many things the link has changed. It is `None` while the page only asks.
    changed: Option<u64>,
    open: usize,
    acknowledged: usize,
    /// The first of the acknowledged alerts.
    shown: Vec<&'a AlertInfo>,
}

async fn ask(request: PageRequest, Path(link): Path<LinkPath>) -> PageResponse {
    show_link(&request, &link.token, None, None).await
}

/// The form needs no CSRF token, as the link is a secret itself. It is answered in place, since
/// RFC 8058 allows no redirect, and following a link twice changes nothing more.
async fn follow(
    request: PageRequest,
    Path(link): Path<LinkPath>,
    Extension(form): Extension<Form>,
) -> PageResponse {
    let comment = form.filled("comment").map(String::from);
    let links = &request.broker.signed_links;
    match links
        .follow(&link.token, comment, form.filled("member"))
        .await
    {
        Ok(changed) => show_link(&request, &link.token, Some(changed), None).await,
        Err(error) => show_link(&request, &link.token, None, Some(error)).await,
    }
}

async fn show_link(
    request: &PageRequest,
    token: &str,
    changed: Option<u64>,
    refusal: Option<Error>,
) -> PageResponse {
    let (action, subject) = request.broker.signed_links.read(token).await?;
    let open = request.broker.signed_links.open_alerts(token).await?;
    let acknowledged = open.iter().filter(|alert| alert.acknowledged);

    let page = LinkPage {
        action: action.verb(),
        subject,
        members: request.broker.signed_links.members_for(action).await?,
        changed,
        open: open.len(),
        acknowledged: acknowledged.clone().count(),
        shown: acknowledged.take(PAGE_ROWS).collect(),
    };
    request.show_as_sent("link", &page, refusal)
}
