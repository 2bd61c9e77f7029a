//! The list of subscriptions, and each one's state and timeline.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use serde::Serialize;
use serde_json::json;
use xsieve_broker::{
    AlertFilter, AlertInfo, Broker, Caller, ChannelInfo, Error, Page, Paging, Span, SubscriptionId,
    SubscriptionInfo, Time, from_json,
};

use super::form::Form;
use super::paging::{paged, unpaged};
use super::patterns;
use super::request::{PageResponse, SignedIn};
use crate::body::text_of;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::http::respond_with;
use crate::site::App;

const TIMELINE_ALERTS: usize = 300;
const TIMELINE_KEYS: usize = 12;
/// An episode is at least this many percent wide, so that it can be seen.
const MIN_EPISODE_WIDTH: f64 = 0.6;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/subscriptions", get(list_subscriptions))
        .route("/subscriptions/file", get(export))
        .route("/subscriptions/file", post(import))
        .route("/subscriptions/{id}", get(show_subscription))
        .route("/subscriptions/{id}/mine", post(choose))
        .route("/subscriptions/{id}/delete", post(delete_subscription))
}

#[derive(Serialize)]
struct SubscriptionsPage {
    subscriptions: Page<SubscriptionInfo>,
}

async fn list_subscriptions(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let subscriptions = request
        .broker
        .subscriptions
        .list(&me, &paged(paging))
        .await?;
    request.show("subscriptions", &SubscriptionsPage { subscriptions })
}

#[derive(Serialize)]
struct SubscriptionPage<'a> {
    subscription: SubscriptionInfo,
    /// The names of the subscriptions that its pattern or its `unless` uses, by their ids.
    used: BTreeMap<String, String>,
    /// Its pattern's expression in words, if a sentence gives it.
    sentence: Option<String>,
    timeline: Timeline<'a>,
    alerts: Page<AlertInfo>,
    channels: Vec<ChannelInfo>,
}

async fn show_subscription(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let broker = &request.broker;
    let subscription = broker.subscriptions.get(&me, id).await?;
    let used = names_used_by(broker, &me, &subscription).await;

    let filter = AlertFilter {
        subscription: Some(id),
        ..AlertFilter::default()
    };
    let recent = broker
        .alerts
        .list(&me, &filter, &Paging::first(TIMELINE_ALERTS))
        .await?;

    let pattern = subscription.spec.pattern.as_ref();
    let page = SubscriptionPage {
        sentence: pattern.and_then(|pattern| patterns::in_words(&pattern.detect)),
        subscription,
        used,
        timeline: Timeline::of(&recent, broker.node.now()),
        alerts: broker.alerts.list(&me, &filter, &paged(paging)).await?,
        channels: broker.channels.list(&me, &unpaged()).await?.items,
    };
    request.show("subscription", &page)
}

async fn names_used_by(
    broker: &Broker,
    me: &Caller,
    subscription: &SubscriptionInfo,
) -> BTreeMap<String, String> {
    let spec = &subscription.spec;
    let mut ids = Vec::from_iter(spec.unless.as_ref().map(|unless| unless.subscription));
    if let Some(pattern) = &spec.pattern {
        ids.extend(pattern.events.values().map(|event| event.subscription));
    }

    let mut names = BTreeMap::new();
    for id in ids {
        // The page shows the id of one that this user cannot read.
        if let Ok(used) = broker.subscriptions.get(me, id).await {
            names.insert(used.id.to_string(), used.spec.name);
        }
    }
    names
}

/// A row of episodes for each of the most recent keys.
#[derive(Serialize)]
struct Timeline<'a> {
    from: Time,
    rows: BTreeMap<String, Vec<TimelineEpisode<'a>>>,
    /// How many other keys the recent alerts have.
    omitted_keys: usize,
    /// There are older alerts than the ones that were read.
    has_older_alerts: bool,
}

/// An alert's place, in percent of the timeline's width.
#[derive(Serialize)]
struct TimelineEpisode<'a> {
    x: f64,
    width: f64,
    alert: &'a AlertInfo,
}

impl<'a> Timeline<'a> {
    fn of(recent: &'a Page<AlertInfo>, now: Time) -> Self {
        let newest_first = &recent.items;
        let openings = newest_first.iter().map(|alert| alert.opened_at);
        let from = openings.fold(now - Span::minutes(10), Time::min);
        let period = Duration::from(now - from);
        let percent = |time: Time| 100.0 * Duration::from(time - from).div_duration_f64(period);

        let mut rows: BTreeMap<String, Vec<TimelineEpisode>> = BTreeMap::new();
        let mut omitted = BTreeSet::new();
        for alert in newest_first {
            let key = alert.key.as_ref().unwrap_or(&alert.view);
            let label = format!("{} {key}", alert.scope);
            if rows.len() >= TIMELINE_KEYS && !rows.contains_key(&label) {
                omitted.insert(label);
                continue;
            }

            let start = percent(alert.opened_at);
            let end = percent(alert.ended_at.unwrap_or(now));
            let width = (end - start).max(MIN_EPISODE_WIDTH);
            let x = start.min(100.0 - width);
            rows.entry(label)
                .or_default()
                .push(TimelineEpisode { x, width, alert });
        }
        Self {
            from,
            rows,
            omitted_keys: omitted.len(),
            has_older_alerts: recent.next.is_some(),
        }
    }
}

async fn choose(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
    form: Form,
) -> PageResponse {
    let (choice, success) = match form.text("do") {
        "opt-out" => (json!({"opted_out": true}), "You have opted out."),
        "opt-in" => (json!({"opted_out": false}), "You will be told again."),
        _ => (
            json!({"channels": form.all("channels")}),
            "Your channels are saved.",
        ),
    };
    let chosen = request
        .broker
        .subscriptions
        .choose(&me, id, from_json(choice)?)
        .await;
    request.report(&format!("/subscriptions/{id}"), chosen, success)
}

async fn delete_subscription(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
    _: Form,
) -> PageResponse {
    let deleted = request.broker.subscriptions.delete(&me, id).await;
    request.report("/subscriptions", deleted, "The subscription is deleted.")
}

async fn export(SignedIn(request, me): SignedIn) -> PageResponse {
    let lines = request.broker.subscriptions.export(&me).await?;
    let download = HeaderValue::from_static("attachment; filename=subscriptions.jsonl");

    let mut response = respond_with("application/jsonl", lines.into());
    response.headers_mut().insert(CONTENT_DISPOSITION, download);
    Ok(response)
}

async fn import(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let outcome = import_file(&request.broker, &me, &form.upload).await;
    request.report_text("/subscriptions", outcome)
}

async fn import_file(broker: &Broker, me: &Caller, file: &[u8]) -> Result<String, Error> {
    let lines = text_of(file)?;
    let imported = broker.subscriptions.import(me, lines).await?;

    let mut outcome = format!("Imported: {}.", imported.created);
    if imported.unchanged > 0 {
        outcome += &format!(
            " Skipped, as you have them already: {}.",
            imported.unchanged
        );
    }
    if imported.namesakes > 0 {
        outcome += &format!(
            " Imported beside another of the same name: {}.",
            imported.namesakes
        );
    }
    Ok(outcome)
}
