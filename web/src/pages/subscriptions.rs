//! The list of subscriptions, and each one's state and timeline.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{AlertFilter, AlertInfo, Paging, Span, SubscriptionId, Time};

use super::{Form, Member, Page, everything, paged};
use crate::extract::{Path, Query};
use crate::site::App;

const TIMELINE_KEYS: usize = 12;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/subscriptions", get(list))
        .route("/subscriptions/file", get(export).post(import))
        .route("/subscriptions/{id}", get(show))
        .route("/subscriptions/{id}/delete", post(delete))
}

async fn list(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let subscriptions = visit.broker().subscriptions(&me, &paged(paging)).await?;
    visit.page("subscriptions", json!({"subscriptions": subscriptions}))
}

/// A row for each of the most recent keys, with its episodes as percentages of the period that they
/// span.
fn timeline(alerts: &[AlertInfo], now: Time) -> Value {
    let from = alerts
        .iter()
        .map(|alert| alert.opened_at)
        .fold(now - Span::minutes(10), Time::min);
    let percent =
        |time: Time| 100.0 * Duration::from(time - from).div_duration_f64((now - from).into());
    let mut rows: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for alert in alerts {
        let label = format!(
            "{} {}",
            alert.scope,
            alert.key.as_ref().unwrap_or(&alert.view)
        );
        if rows.len() < TIMELINE_KEYS || rows.contains_key(&label) {
            let width =
                (percent(alert.ended_at.unwrap_or(now)) - percent(alert.opened_at)).max(0.6);
            rows.entry(label)
                .or_default()
                .push(json!({"x": percent(alert.opened_at).min(100.0 - width), "width": width, "alert": alert}));
        }
    }
    json!({"from": from, "rows": rows})
}

async fn show(
    Member(visit, me): Member,
    Path(id): Path<SubscriptionId>,
    Query(paging): Query<Paging>,
) -> Page {
    let (broker, own) = (
        visit.broker(),
        AlertFilter {
            subscription: Some(id),
            ..AlertFilter::default()
        },
    );
    let (subscription, mut used) = (broker.subscription(&me, id).await?, BTreeMap::new());
    for event in subscription
        .spec
        .pattern
        .iter()
        .flat_map(|pattern| pattern.events.values())
    {
        used.extend(
            broker
                .subscription(&me, event.subscription)
                .await
                .map(|own| (own.id.to_string(), own.spec.name)),
        );
    }
    let context = json!({
        "subscription": subscription,
        "used": used,
        "timeline": timeline(&broker.alerts(&me, &own, &Paging::first(300)).await?.items, broker.now()),
        "alerts": broker.alerts(&me, &own, &paged(paging)).await?,
        "channels": broker.channels(&me, &everything()).await?.items,
    });
    visit.page("subscription", context)
}

async fn delete(Member(visit, me): Member, Path(id): Path<SubscriptionId>, _: Form) -> Page {
    let deleted = visit.broker().delete_subscription(&me, id).await;
    visit.report(
        "/subscriptions",
        deleted.map(|()| "The subscription is deleted."),
    )
}

async fn export(Member(visit, me): Member) -> Page {
    let headers = [
        ("content-type", "application/jsonl"),
        (
            "content-disposition",
            "attachment; filename=subscriptions.jsonl",
        ),
    ];
    Ok(axum::response::IntoResponse::into_response((
        headers,
        visit.broker().export_subscriptions(&me).await?,
    )))
}

async fn import(Member(visit, me): Member, form: Form) -> Page {
    let made = async {
        visit
            .broker()
            .import_subscriptions(&me, crate::body::text_of(&form.upload)?)
            .await
    }
    .await;
    visit.report(
        "/subscriptions",
        made.map(|count| format!("{count} subscriptions are imported.")),
    )
}
