//! The style sheet, the script and the icon.

use axum::Router;
use axum::http::HeaderMap;
use axum::response::Response;
use xsieve_broker::digest;

use crate::endpoint::get;
use crate::extract::Path;
use crate::http::Cacheable;
use crate::problem::Problem;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/assets/{name}", get(asset))
}

async fn asset(Path(name): Path<String>, headers: HeaderMap) -> Result<Response, Problem> {
    let Some(bytes) = xsieve_templates::asset(&name) else {
        return Err(Problem::not_found("there is no such file"));
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };

    let cacheable = Cacheable {
        version: &digest(bytes),
        cache_control: "no-cache",
        content_type,
    };
    cacheable.respond(&headers, &|| Ok(bytes.into()))
}
