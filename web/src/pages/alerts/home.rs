//! The home page, which lists the open alerts.

use serde::Serialize;
use xsieve_broker::{
    AlertFilter, AlertInfo, AlertState, Broker, Caller, DeliveryFilter, DeliveryInfo, Error, Page,
    Paging, Severity, SharedWarning, Span, SubscriptionInfo, ViewInfo,
};

use crate::extract::Query;
use crate::pages::form::non_blank;
use crate::pages::paging::paged;
use crate::pages::request::{PageResponse, SignedIn};

const SHOWN_WARNINGS: usize = 5;
const SHOWN_OCCURRENCES: usize = 5;
const SHOWN_SUBSCRIPTIONS: usize = 8;
const SHOWN_DELIVERIES: usize = 5;
const SHOWN_VIEWS: usize = 6;

#[derive(Serialize)]
struct HomePage {
    /// The subscriptions that cannot see, or cannot tell.
    blind: Vec<SharedWarning>,
    has_more_blind: bool,
    /// A phrase for each way in which the list is narrowed.
    filter: Vec<String>,
    alerts: Page<AlertInfo>,
    open: u64,
    /// How many of the open alerts are not acknowledged.
    unanswered: u64,
    critical: u64,
    /// The newest detections and matches in streams, which are never open.
    occurrences: Vec<AlertInfo>,
    has_more_occurrences: bool,
    subscriptions: Page<SubscriptionInfo>,
    deliveries: Vec<DeliveryInfo>,
    views: Vec<ViewInfo>,
}

pub(super) async fn home(
    SignedIn(request, me): SignedIn,
    Query(mut filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let broker = &request.broker;
    filter.state = Some(AlertState::Open);

    let paging = paged(paging);
    let search = paging.search.as_deref();
    let unanswered = count_unanswered(broker, &me, &filter, search).await?;
    let mut blind = broker.subscriptions.warnings(&me).await?;
    let has_more_blind = blind.len() > SHOWN_WARNINGS;
    blind.truncate(SHOWN_WARNINGS);
    let phrases = filter_in_words(broker, &me, &filter).await?;
    let alerts = broker.alerts.list(&me, &filter, &paging).await?;
    let open = broker.alerts.count_found(&me, &filter, search).await?;
    let only_critical = AlertFilter {
        severity: Some(Severity::Critical),
        ..filter.clone()
    };
    let critical = broker
        .alerts
        .count_found(&me, &only_critical, search)
        .await?;

    let newest = Paging {
        search: paging.search.clone(),
        ..Paging::first(SHOWN_OCCURRENCES + 1)
    };
    let mut occurrences = broker
        .alerts
        .recent_occurrences(&me, &filter, &newest)
        .await?;
    let has_more_occurrences = occurrences.len() > SHOWN_OCCURRENCES;
    occurrences.truncate(SHOWN_OCCURRENCES);

    let subscriptions = broker
        .subscriptions
        .list(&me, &Paging::first(SHOWN_SUBSCRIPTIONS))
        .await?;
    let any = DeliveryFilter::default();
    let deliveries = broker
        .deliveries
        .list(&me, &any, &Paging::first(SHOWN_DELIVERIES))
        .await?;
    // Counting their records is work, and they show only to somebody who has no subscription.
    let mut views = Vec::new();
    if subscriptions.items.is_empty() {
        let first = Paging::first(SHOWN_VIEWS);
        views = broker.views.list(&me, &first).await?.items;
    }

    let page = HomePage {
        blind,
        has_more_blind,
        filter: phrases,
        alerts,
        open,
        unanswered,
        critical,
        occurrences,
        has_more_occurrences,
        subscriptions,
        deliveries: deliveries.items,
        views,
    };
    request.show("home", &page)
}

async fn count_unanswered(
    broker: &Broker,
    me: &Caller,
    filter: &AlertFilter,
    search: Option<&str>,
) -> Result<u64, Error> {
    if filter.acknowledged == Some(true) {
        return Ok(0);
    }
    let unanswered = AlertFilter {
        acknowledged: Some(false),
        ..filter.clone()
    };
    broker.alerts.count_found(me, &unanswered, search).await
}

async fn filter_in_words(
    broker: &Broker,
    me: &Caller,
    filter: &AlertFilter,
) -> Result<Vec<String>, Error> {
    let mut phrases = Vec::new();
    if let Some(id) = filter.subscription {
        let subscription = broker.subscriptions.get(me, id).await?;
        phrases.push(format!("of the subscription “{}”", subscription.spec.name));
    }
    if let Some(view) = &filter.view {
        phrases.push(format!("in the view “{view}”"));
    }
    if let Some(scope) = &filter.scope {
        phrases.push(format!("in the scope “{scope}”"));
    }
    if let Some(key) = &filter.key {
        phrases.push(format!("with the key “{key}”"));
    }
    if let Some(host) = &filter.host {
        phrases.push(format!("of the host “{host}”"));
    }
    if let Some(severity) = filter.severity {
        phrases.push(format!("with the severity {}", severity.name()));
    }
    if let Some(until) = filter.until.as_deref().and_then(non_blank) {
        // `since` needs no phrase, as it leaves out no alert that is still open.
        let is_duration = until.parse::<Span>().is_ok();
        let suffix = if is_duration { " ago" } else { "" };
        phrases.push(format!("that opened before {until}{suffix}"));
    }
    match filter.acknowledged {
        Some(true) => phrases.push("that are acknowledged".into()),
        Some(false) => phrases.push("that are not acknowledged".into()),
        None => {}
    }
    Ok(phrases)
}
