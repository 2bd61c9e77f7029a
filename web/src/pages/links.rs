//! The pages behind the signed links in messages. Opening one only asks; a POST acts, as RFC 8058
//! has it.

use axum::Router;
use axum::extract::Request;
use axum::routing::get;
use serde_json::json;

use super::{Form, PAGE_ROWS, Page, Visit};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new().route(
        "/links/{verb}/{token}",
        get(async |visit, Path((_, token)): Path<(String, String)>| {
            show(visit, &token, None).await
        })
        .post(act),
    )
}

async fn show(visit: Visit, token: &str, changed: Option<u64>) -> Page {
    let (action, subject) = visit.broker().read_link(token).await?;
    let open = visit.broker().open_alerts_of_link(token).await?;
    let acknowledged: Vec<_> = open.iter().filter(|alert| alert.acknowledged).collect();
    let shown: Vec<_> = acknowledged.iter().take(PAGE_ROWS).collect();
    let context = json!({
        "action": action.verb(),
        "subject": subject,
        "changed": changed,
        "open": open.len(),
        "acknowledged": acknowledged.len(),
        "shown": shown,
    });
    visit.page("link", context)
}

async fn act(visit: Visit, Path((_, token)): Path<(String, String)>, request: Request) -> Page {
    let changed = visit
        .broker()
        .follow_link(
            &token,
            Form::unchecked(request)
                .await?
                .filled("comment")
                .map(Into::into),
        )
        .await?;
    show(visit, &token, Some(changed)).await
}
