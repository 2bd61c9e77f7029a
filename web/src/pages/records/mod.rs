//! A view's records: the list of all, each one's page, and the samples that other pages show.

mod list;
mod record;
mod samples;

use axum::Router;
pub(super) use samples::{RecordTable, SampledRecords};
use xsieve_broker::{Mode, ViewInfo};

use crate::endpoint::get;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/views/{name}/records", get(list::list_records))
        .route("/views/{name}/record", get(record::show_record))
}

/// In a stream without a `key`, nothing names a record.
pub(super) fn has_record_pages(view: &ViewInfo) -> bool {
    view.spec.mode != Mode::Stream || view.spec.key.is_some()
}
