//! The records of a view's current data.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Paging, RecordList, RecordQuery};

use super::operation::{JsonReply, operations};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query, QueryPairs};
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![list_records]
}

/// A view's current records; each word of `search` must be in the scope, the key or a value
#[utoipa::path(
    get, path = "/views/{name}/records", tag = "Views",
    params(
        ("name" = String, Path),
        RecordQuery,
        ("field" = Option<Vec<String>>, Query,
            description = "Only the values of the field with this name or path. It can repeat."),
        Paging,
    ),
    responses((status = 200, description = "Done", body = RecordList)),
)]
async fn list_records(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(mut query): Query<RecordQuery>,
    Query(paging): Query<Paging>,
    Query(pairs): Query<QueryPairs>,
) -> JsonReply<RecordList> {
    query.fields = pairs.all("field");
    let list = app.broker.records.list(&caller, &name, &query, &paging);
    Ok(Json(list.await?))
}
