//! R-GMA's tables, producers and queries.

mod access;
mod producers;
mod query;
mod tables;

use axum::Router;

use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .merge(tables::routes())
        .merge(producers::routes())
        .merge(query::routes())
}
