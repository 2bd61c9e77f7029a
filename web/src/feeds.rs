//! Feeds at their secret links.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use xsieve_broker::ChannelId;
use xsieve_notifiers::{Feed, FeedFormat};

use crate::endpoint::get;
use crate::extract::Path;
use crate::http::Cacheable;
use crate::problem::Problem;
use crate::site::App;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/feeds/{id}/{secret}/{format}", get(feed))
}

#[derive(Deserialize)]
struct FeedLink {
    id: ChannelId,
    secret: String,
    format: String,
}

async fn feed(
    State(app): State<App>,
    Path(link): Path<FeedLink>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (format, content_type) = match link.format.as_str() {
        "rss" => (FeedFormat::Rss, "application/rss+xml; charset=utf-8"),
        "atom" => (FeedFormat::Atom, "application/atom+xml; charset=utf-8"),
        _ => return Err(Problem::not_found("a feed's link ends in /rss or /atom")),
    };
    let (head, reports) = app
        .broker
        .reports
        .feed(link.id, &link.secret, &link.format)
        .await?;

    // Reports never change, so the newest and their number stand for the whole feed.
    let newest = reports.first().map_or("none", |report| &report.id);
    let cacheable = Cacheable {
        version: &format!("{newest}-{}", reports.len()),
        cache_control: "private, no-cache",
        content_type,
    };
    cacheable.respond(&headers, &|| {
        let xml = Feed(app.templates.clone()).render(format, &head, &reports)?;
        Ok(xml.into())
    })
}
