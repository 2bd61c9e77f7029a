//! R-GMA's tables, producers, queries and traces.

mod access;
mod producers;
mod query;
mod tables;
mod traces;

use axum::Router;

use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .merge(tables::routes())
        .merge(producers::routes())
        .merge(query::routes())
        .merge(traces::routes())
}
