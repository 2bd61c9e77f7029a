//! What a view's history covers, its whole publications, and a record's values over time.

use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Coverage, Series, SeriesQuery};

use super::operation::{AnyFile, JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::download::PublicationFile;
use crate::extract::{Json, Path, Query};
use crate::problem::Problem;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![read_series, read_coverage, download_publication]
}

/// The values that a field of one record had over time
#[utoipa::path(
    get, path = "/views/{name}/series", tag = "Views",
    params(("name" = String, Path), SeriesQuery),
    responses((status = 200, description = "Done", body = Series)),
)]
async fn read_series(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(query): Query<SeriesQuery>,
) -> JsonReply<Series> {
    let series = app.broker.series.of_record(&caller, &name, &query).await?;
    Ok(Json(series))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CoverageQuery {
    /// By default, all of them.
    scope: Option<String>,
}

/// The period that a view's history covers, and at what resolution
#[utoipa::path(
    get, path = "/views/{name}/coverage", tag = "Views",
    params(("name" = String, Path), CoverageQuery),
    responses((status = 200, description = "Done", body = Coverage)),
)]
async fn read_coverage(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(CoverageQuery { scope }): Query<CoverageQuery>,
) -> JsonReply<Coverage> {
    let history = &app.broker.history;
    let coverage = history.coverage(&caller, &name, scope.as_deref()).await?;
    Ok(Json(coverage))
}

/// A whole publication from a view's history
#[utoipa::path(
    get, path = "/views/{name}/history/{id}", tag = "Views",
    params(("name" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Done", body = AnyFile, content_type = "application/xml")),
)]
async fn download_publication(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path((name, id)): Path<(String, String)>,
) -> Result<PublicationFile, Problem> {
    let xml = app.broker.history.download(&caller, &name, &id).await?;
    Ok(PublicationFile { id, xml })
}
