//! Listing, setting and ending silences.

use axum::Router;
use jiff::civil::DateTime;
use serde::Serialize;
use xsieve_broker::{
    Broker, Caller, Error, Page, Paging, SilenceId, SilenceInfo, SilenceSpec, SubscriptionInfo,
    Time, ViewInfo,
};

use super::form::Form;
use super::paging::{paged, unpaged};
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/silences", get(list_silences))
        .route("/silences", post(add_silence))
        .route("/silences/{id}/end", post(end_silence))
}

#[derive(Serialize)]
struct SilencesPage {
    silences: Page<SilenceInfo>,
    subscriptions: Vec<SubscriptionInfo>,
    views: Vec<ViewInfo>,
}

async fn list_silences(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let broker = &request.broker;
    let page = SilencesPage {
        silences: broker.silences.list(&me, &paged(paging)).await?,
        subscriptions: broker.subscriptions.list(&me, &unpaged()).await?.items,
        views: broker.views.list(&me, &unpaged()).await?.items,
    };
    request.show("silences", &page)
}

async fn add_silence(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let added = create_from_form(&request.broker, &me, &form).await;
    request.report("/silences", added, "The silence is set.")
}

async fn create_from_form(broker: &Broker, me: &Caller, form: &Form) -> Result<(), Error> {
    let mut spec: SilenceSpec =
        form.read(&["subscription", "view", "scope", "key", "for", "comment"])?;
    if let Some(start) = form.filled("starts_at") {
        let start = in_own_zone(me, start)
            .map_err(|error| Error::invalid(format!("the start: {error}")).with_source(error))?;
        spec.starts_at = Some(start);
    }
    broker.silences.create_all(me, vec![spec]).await?;
    Ok(())
}

/// A browser sends a date and time without a zone.
fn in_own_zone(me: &Caller, text: &str) -> Result<Time, jiff::Error> {
    let local: DateTime = text.parse()?;
    let zoned = local.in_tz(&me.info().profile.timezone.0)?;
    Ok(zoned.timestamp().into())
}

async fn end_silence(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SilenceId>,
    _: Form,
) -> PageResponse {
    let ended = request.broker.silences.delete(&me, id).await;
    request.report("/silences", ended, "The silence has ended.")
}
