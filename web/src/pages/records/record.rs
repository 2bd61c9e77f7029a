//! One record's page: its fields, the history of one of them, and its alerts.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use xsieve_broker::{
    AlertFilter, AlertInfo, AlertState, Broker, Caller, Error, Paging, RecordInfo, RecordQuery,
    RecordValue,
};
use xsieve_formats::inspect::Notation;

use crate::extract::{Path, Query};
use crate::pages::chart::{ChartRequest, FieldHistory, Period, Quantity};
use crate::pages::request::{PageResponse, SignedIn};

const SHOWN_ALERTS: usize = 25;
/// A record's alerts are looked for among this many whose keys are like its own.
const SEARCHED_ALERTS: usize = 200;

#[derive(Deserialize)]
pub(super) struct RecordChoice {
    #[serde(default)]
    scope: String,
    key: Option<String>,
    /// A field's name or path, or any XPath on the record.
    field: Option<String>,
    since: Option<String>,
}

#[derive(Serialize)]
struct RecordPage<'a> {
    view: &'a str,
    scope: &'a str,
    key: Option<&'a str>,
    /// This is `None` if the current data does not have it.
    record: Option<&'a RecordInfo>,
    /// The path of the field whose history is shown.
    shown_path: Option<&'a str>,
    history: Option<FieldHistory>,
    alerts: Vec<AlertInfo>,
    has_more_alerts: bool,
}

pub(super) async fn show_record(
    SignedIn(request, me): SignedIn,
    Path(view): Path<String>,
    Query(choice): Query<RecordChoice>,
) -> PageResponse {
    let broker = &request.broker;
    let record = current_record(broker, &me, &view, &choice).await?;
    let mut alerts = alerts_of(broker, &me, &view, &choice).await?;
    let has_more_alerts = alerts.len() > SHOWN_ALERTS;
    alerts.truncate(SHOWN_ALERTS);

    let values = record.as_ref().map_or(&[][..], |record| &record.values);
    let asked_for = choice
        .field
        .as_deref()
        .filter(|field| !field.trim().is_empty());
    let shown = match asked_for {
        Some(field) => values.iter().find(|value| value.field.is_called(field)),
        None => most_interesting(values, &alerts, choice.key.as_deref()),
    };

    let mut history = None;
    if let Some(quantity) = shown
        .map(quantity_of)
        .or(asked_for.map(Quantity::of_expression))
    {
        let chart = ChartRequest {
            view: &view,
            scope: &choice.scope,
            key: choice.key.as_deref(),
            quantity,
            period: Period::since(choice.since.as_deref()),
            alert: None,
        };
        history = Some(chart.load(broker, &me).await);
    }

    let page = RecordPage {
        view: &view,
        scope: &choice.scope,
        key: choice.key.as_deref(),
        record: record.as_ref(),
        shown_path: shown.map(|value| value.field.path.as_str()),
        history,
        alerts,
        has_more_alerts,
    };
    request.show("record", &page)
}

async fn current_record(
    broker: &Broker,
    me: &Caller,
    view: &str,
    choice: &RecordChoice,
) -> Result<Option<RecordInfo>, Error> {
    let query = RecordQuery {
        scope: Some(choice.scope.clone()),
        key: choice.key.clone(),
        ..RecordQuery::default()
    };
    let mut found = broker
        .records
        .list(me, view, &query, &Paging::first(1))
        .await?;
    // Without a key, the query finds any record of the scope.
    Ok(found.items.pop().filter(|record| record.key == choice.key))
}

/// The open ones come first, and then the newest.
async fn alerts_of(
    broker: &Broker,
    me: &Caller,
    view: &str,
    choice: &RecordChoice,
) -> Result<Vec<AlertInfo>, Error> {
    let mut filter = AlertFilter {
        view: Some(view.into()),
        scope: Some(choice.scope.clone()),
        key: choice.key.clone(),
        ..AlertFilter::default()
    };
    let mut paging = Paging::first(SEARCHED_ALERTS);
    let mut alerts = broker.alerts.list(me, &filter, &paging).await?.items;

    // A subscription's own `key` adds a colon and a part to the record's.
    if let Some(key) = filter.key.take() {
        paging.search = Some(format!("{key}:"));
        alerts.extend(broker.alerts.list(me, &filter, &paging).await?.items);
    }
    alerts.retain(|alert| alert.record_key == choice.key);
    alerts.sort_by_key(|alert| Reverse((alert.state == AlertState::Open, alert.id)));
    Ok(alerts)
}

/// That is what its first alert is about, or else a number with a fraction, which is most likely a
/// measurement.
fn most_interesting<'a>(
    values: &'a [RecordValue],
    alerts: &[AlertInfo],
    key: Option<&str>,
) -> Option<&'a RecordValue> {
    let readings = alerts.first().map_or(&[][..], |alert| &alert.values);
    let others = values
        .iter()
        .filter(|value| Some(value.value.as_str()) != key);
    others.min_by_key(|value| {
        let is_tested = readings
            .iter()
            .any(|reading| reading.name == value.field.name);
        let is_number = Notation::read(&value.value).is_some();
        Reverse((is_tested, is_number, is_number && value.value.contains('.')))
    })
}

fn quantity_of(value: &RecordValue) -> Quantity {
    let field = &value.field;
    Quantity::of_field(
        &field.name,
        &field.path,
        &value.value,
        field.unit.as_deref(),
    )
}
