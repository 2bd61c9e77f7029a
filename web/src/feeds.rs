//! Feeds at their secret links.

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use xsieve_broker::ChannelId;
use xsieve_notifiers::{Feed, FeedFormat};

use crate::extract::Path;
use crate::{App, Problem};

pub(crate) async fn feed(
    State(app): State<App>,
    Path((id, secret, name)): Path<(ChannelId, String, String)>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (format, content_type) = match name.as_str() {
        "rss" => (FeedFormat::Rss, "application/rss+xml; charset=utf-8"),
        "atom" => (FeedFormat::Atom, "application/atom+xml; charset=utf-8"),
        _ => {
            return Err(Problem::new(
                StatusCode::NOT_FOUND,
                "a feed's link ends in /rss or /atom",
            ));
        }
    };
    let (head, reports) = app.broker.feed(id, &secret, &name).await?;
    // Reports never change, so the newest and their number stand for the whole feed.
    let tag = format!(
        "\"{}-{}\"",
        reports.first().map_or("none", |newest| &newest.id),
        reports.len()
    );
    let known = headers
        .get(IF_NONE_MATCH)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let caching = [(ETAG, tag.as_str()), (CACHE_CONTROL, "private, no-cache")];
    if known
        .split(',')
        .any(|known| known.trim().trim_start_matches("W/") == tag)
    {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let body = Feed(app.templates.clone()).render(format, &head, &reports)?;
    Ok((caching, [(CONTENT_TYPE, content_type)], body).into_response())
}
