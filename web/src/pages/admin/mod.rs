//! The pages for administrators.

mod status;
mod teams;
mod users;

use axum::Router;

use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .merge(users::routes())
        .merge(teams::routes())
        .merge(status::routes())
}
