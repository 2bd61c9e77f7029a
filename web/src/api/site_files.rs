//! Applying site files, and exporting one.

use axum::extract::State;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Applied, ApplyRequest};

use super::operation::{JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, LargeJson};
use crate::http::respond_with;
use crate::problem::Problem;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![apply_site_files, export_site_file]
}

/// Make teams, views, channels, subscriptions and silences match TOML files, all or nothing
#[utoipa::path(
    post, path = "/site/apply", tag = "Site files",
    request_body = ApplyRequest,
    responses((status = 200, description = "Done", body = Applied)),
)]
async fn apply_site_files(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    LargeJson(request): LargeJson<ApplyRequest>,
) -> JsonReply<Applied> {
    let applied = app.broker.site_files.apply(&caller, request).await?;
    Ok(Json(applied))
}

/// What you could apply, as one TOML file with references in place of secrets
#[utoipa::path(
    get, path = "/site/export", tag = "Site files",
    responses(
        (status = 200, description = "Done", body = String, content_type = "text/plain")
    ),
)]
async fn export_site_file(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
) -> Result<Response, Problem> {
    let text = app.broker.site_files.export(&caller).await?;
    Ok(respond_with("text/plain; charset=utf-8", text.into()))
}
