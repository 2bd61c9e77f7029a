//! The open alerts at home, their history, and each alert's page.

mod actions;
mod home;
mod page;
mod summary;
mod tested;

use axum::Router;
use serde::Serialize;
use xsieve_broker::{AlertFilter, AlertInfo, Page, Paging};

use super::paging::paged;
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::Query;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home::home))
        .route("/alerts", get(history))
        .route("/alerts", post(actions::act_on_alerts))
        .route("/alerts/summary", get(summary::show))
        .route("/alerts/summary.csv", get(summary::download))
        .route("/alerts/{id}", get(page::show_alert))
}

#[derive(Serialize)]
struct HistoryPage {
    /// There are none if the query was refused.
    alerts: Option<Page<AlertInfo>>,
}

async fn history(
    SignedIn(request, me): SignedIn,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let alerts = &request.broker.alerts;
    match alerts.list(&me, &filter, &paged(paging)).await {
        Ok(page) => request.show("history", &HistoryPage { alerts: Some(page) }),
        Err(error) => request.show_form("history", &HistoryPage { alerts: None }, Some(error)),
    }
}
