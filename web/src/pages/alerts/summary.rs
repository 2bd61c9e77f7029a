//! The summary of a period's alerts, as a page and as a file.

use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use serde::Serialize;
use xsieve_broker::{Summary, SummaryQuery};

use crate::extract::Query;
use crate::http::{CSV, respond_with};
use crate::pages::request::{PageResponse, SignedIn};

#[derive(Default, Serialize)]
struct SummaryPage {
    /// There is none if the query was refused.
    summary: Option<Summary>,
    /// The name of the subscription that the query names.
    subscription: Option<String>,
}

pub(super) async fn show(
    SignedIn(request, me): SignedIn,
    Query(mut query): Query<SummaryQuery>,
) -> PageResponse {
    let broker = &request.broker;
    let mut page = SummaryPage::default();
    if let Some(id) = query.subscription {
        let subscription = broker.subscriptions.get(&me, id).await.ok();
        page.subscription = subscription.map(|subscription| subscription.spec.name);
    }

    query.limit = None;
    match broker.summaries.of_alerts(&me, &query).await {
        Ok(summary) => {
            page.summary = Some(summary);
            request.show("summary", &page)
        }
        Err(error) => request.show_form("summary", &page, Some(error)),
    }
}

pub(super) async fn download(
    SignedIn(request, me): SignedIn,
    Query(query): Query<SummaryQuery>,
) -> PageResponse {
    let csv = request.broker.summaries.as_csv(&me, query).await?;
    let download = HeaderValue::from_static("attachment; filename=alerts-summary.csv");

    let mut response = respond_with(CSV, csv.into());
    response.headers_mut().insert(CONTENT_DISPOSITION, download);
    Ok(response)
}
