//! One alert's page: what happened, who was told, and a chart of what opened it.

use serde::{Deserialize, Serialize};
use xsieve_broker::{
    AlertId, AlertInfo, Error, Explanation, Span, SubscriptionSpec, Time, ViewInfo, off_thread,
    with_namespaces,
};
use xsieve_filter::{Document, Node, Options, XPath};
use xsieve_formats::inspect;

use super::tested::OpeningRecord;
use crate::extract::{Path, Query};
use crate::pages::chart::{ChartRequest, FieldHistory, Period, Quantity};
use crate::pages::records::has_record_pages;
use crate::pages::request::{PageResponse, SignedIn};

/// The chart shows at least this much before and after the alert.
const SHORTEST_MARGIN: Span = Span::hours(1);

#[derive(Deserialize)]
pub(super) struct ChartChoice {
    /// The expression of one of the alert's quantities.
    field: Option<String>,
    since: Option<String>,
}

#[derive(Serialize)]
struct AlertPage {
    alert: AlertInfo,
    why: Explanation,
    fields: Vec<LabelledValue>,
    /// The record is shown as it last changed, and not as it first matched.
    has_changed: bool,
    /// Its deliveries go to several people.
    is_of_team: bool,
    has_record_page: bool,
    history: Option<FieldHistory>,
    /// The alert's quantities that the chart does not show, as expressions and labels.
    other_quantities: Vec<(String, String)>,
}

#[derive(Serialize)]
struct LabelledValue {
    label: String,
    text: String,
}

/// What an alert's event shows.
#[derive(Default)]
struct EventContent {
    fields: Vec<LabelledValue>,
    quantities: Vec<Quantity>,
}

pub(super) async fn show_alert(
    SignedIn(request, me): SignedIn,
    Path(id): Path<AlertId>,
    Query(choice): Query<ChartChoice>,
) -> PageResponse {
    let broker = &request.broker;
    let alert = broker.alerts.get(&me, id).await?;
    let why = broker.explanations.of_alert(&me, id).await?;

    // Either may have been deleted, and a pattern's alert has no view.
    let view = broker.views.get(&me, &alert.view).await.ok();
    let subscription = broker
        .subscriptions
        .get(&me, alert.subscription.id)
        .await
        .ok();
    let is_of_team = subscription
        .as_ref()
        .is_some_and(|subscription| subscription.spec.team.is_some());
    let has_record_page = view
        .as_ref()
        .is_some_and(|view| is_about_a_record(&alert, view));
    let mut content = EventContent::default();
    if let Some(view) = view {
        let alert = alert.clone();
        let spec = subscription.map(|subscription| subscription.spec);
        let read = off_thread(move || read_event(&alert, &view, spec.as_ref()));
        content = read.await?.unwrap_or_default();
    }

    let mut quantities = content.quantities;
    let mut history = None;
    if has_record_page && !quantities.is_empty() {
        let is_chosen = |quantity: &Quantity| Some(&quantity.expression) == choice.field.as_ref();
        let chosen = quantities.iter().position(is_chosen).unwrap_or(0);
        let chart = ChartRequest {
            view: &alert.view,
            scope: &alert.scope,
            key: alert.record_key.as_deref(),
            quantity: quantities.remove(chosen),
            period: period_of(&alert, choice.since.as_deref(), broker.node.now())?,
            alert: Some((alert.opened_at, alert.ended_at)),
        };
        history = Some(chart.load(broker, &me).await);
    }

    let others = quantities
        .into_iter()
        .map(|quantity| (quantity.expression, quantity.label));
    let page = AlertPage {
        has_changed: alert.has_changed || alert.value.is_some(),
        is_of_team,
        alert,
        why,
        fields: content.fields,
        has_record_page,
        history,
        other_quantities: others.collect(),
    };
    request.show("alert", &page)
}

/// In a view with keys, an alert that has none is about the document as a whole.
fn is_about_a_record(alert: &AlertInfo, view: &ViewInfo) -> bool {
    has_record_pages(view) && alert.record_key.is_some() == view.spec.key.is_some()
}

/// It ends soon after the alert did. Unless a length is chosen, it starts as long before it.
fn period_of(alert: &AlertInfo, length: Option<&str>, now: Time) -> Result<Period, Error> {
    let ended_at = alert.ended_at.unwrap_or(now);
    let mut margin = (ended_at - alert.opened_at).max(SHORTEST_MARGIN);
    let length = length.filter(|length| !length.is_empty());
    let chosen: Option<Span> = length.map(str::parse).transpose().map_err(Error::invalid)?;
    if let Some(chosen) = chosen {
        margin = Span(chosen.millis() / 4);
    }

    let until = now.min(ended_at + margin);
    let since = match chosen {
        Some(chosen) => until - chosen,
        None => alert.opened_at - margin,
    };
    Ok(Period {
        since: Some(since.to_string()),
        until: (until < now).then(|| until.to_string()),
        fits_the_data: chosen.is_none(),
    })
}

fn read_event(
    alert: &AlertInfo,
    view: &ViewInfo,
    subscription: Option<&SubscriptionSpec>,
) -> Option<EventContent> {
    let document = Document::parse(alert.event.as_ref()?).ok()?;
    let view_options = with_namespaces(&Options::new(), &view.spec.namespaces);
    // An alert without a key is about the whole document.
    let mut record = document.root_element();
    if alert.key.is_some()
        && let Some(split) = &view.spec.split
    {
        record = last_record(&document, split, &view_options).unwrap_or(record);
    }
    let fields = inspect::values(&document, record);

    let mut options = view_options.functions_of_time(true);
    if let Some(subscription) = subscription {
        options = with_namespaces(&options, &subscription.namespaces);
    }
    // Only the values that have changed since are among the opening ones.
    let readings = [&alert.opening_values[..], &alert.values[..]].concat();
    let opening = OpeningRecord {
        document: &document,
        record,
        fields: &fields,
        readings: &readings,
        options,
    };
    let quantities = opening.quantities(subscription);

    let labelled = fields.into_iter().map(|value| LabelledValue {
        label: value.label,
        text: value.text,
    });
    Some(EventContent {
        fields: labelled.collect(),
        quantities,
    })
}

/// An event's record is the last that the view's split finds in it.
fn last_record(document: &Document, split: &str, options: &Options) -> Option<Node> {
    let split = XPath::with_options(split, options).ok()?;
    let mut records = split.on(document).select(Node::ROOT).ok()?;
    records.pop()
}
