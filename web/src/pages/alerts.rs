//! Home, an alert's page, and silences.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{
    AckRequest, AlertFilter, AlertId, AlertInfo, AlertState, Broker, Caller, Error, Paging,
    SilenceId, SilenceSpec,
};
use xsieve_filter::{Document, Node, XPath};

use super::{Form, Member, Page, everything, paged};
use crate::extract::{Path, Query};
use crate::site::App;

const WARNINGS_AT_HOME: usize = 5;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home))
        .route("/alerts", get(history).post(act))
        .route("/alerts/{id}", get(alert))
        .route("/silences", get(silences).post(add_silence))
        .route("/silences/{id}/end", post(end_silence))
}

async fn home(
    Member(visit, me): Member,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> Page {
    let broker = visit.broker();
    let open = AlertFilter {
        state: Some(AlertState::Open),
        ..filter
    };
    let unanswered = match open.acknowledged {
        Some(true) => 0,
        _ => {
            broker
                .count_alerts(
                    &me,
                    &AlertFilter {
                        acknowledged: Some(false),
                        ..open.clone()
                    },
                )
                .await?
        }
    };
    let (blind, has_more_blind) = broker.blind_subscriptions(&me, WARNINGS_AT_HOME).await?;
    let context = json!({
        "blind": blind,
        "has_more_blind": has_more_blind,
        "filter": filter_in_words(broker, &me, &open).await?,
        "alerts": broker.alerts(&me, &open, &paged(paging)).await?,
        "open": broker.count_alerts(&me, &open).await?,
        "unanswered": unanswered,
        "subscriptions": broker.subscriptions(&me, &Paging::first(8)).await?,
        "deliveries": broker.deliveries(&me, &Default::default(), &Paging::first(5)).await?.items,
        "views": broker.views(&me, &Paging::first(6)).await?.items,
    });
    visit.page("home", context)
}

/// A phrase for each way in which a filter narrows the open alerts.
async fn filter_in_words(
    broker: &Broker,
    me: &Caller,
    filter: &AlertFilter,
) -> Result<Vec<String>, Error> {
    let mut phrases = Vec::new();
    if let Some(id) = filter.subscription {
        let subscription = broker.subscription(me, id).await?;
        phrases.push(format!("of the subscription “{}”", subscription.spec.name));
    }
    for (words, name) in [
        ("in the view", &filter.view),
        ("in the scope", &filter.scope),
        ("with the key", &filter.key),
    ] {
        if let Some(name) = name {
            phrases.push(format!("{words} “{name}”"));
        }
    }
    match filter.acknowledged {
        Some(true) => phrases.push("that are acknowledged".into()),
        Some(false) => phrases.push("that are not acknowledged".into()),
        None => {}
    }
    Ok(phrases)
}

async fn history(
    Member(visit, me): Member,
    Query(filter): Query<AlertFilter>,
    Query(paging): Query<Paging>,
) -> Page {
    let alerts = visit.broker().alerts(&me, &filter, &paged(paging)).await?;
    visit.page("history", json!({"alerts": alerts}))
}

/// The values of the event's record, which is the last that the view's split finds in it.
async fn readable(broker: &Broker, me: &Caller, alert: &AlertInfo) -> Option<Vec<Value>> {
    let (event, split) = (
        alert.event.clone()?,
        broker
            .view(me, &alert.view)
            .await
            .ok()?
            .spec
            .split
            .filter(|_| alert.key.is_some()),
    );
    let read = move || {
        let doc = Document::parse(event).ok()?;
        let record = split.and_then(|split| {
            XPath::new(&split)
                .ok()?
                .on(&doc)
                .select(Node::ROOT)
                .ok()?
                .pop()
        });
        let values = xsieve_formats::inspect::values(&doc, record.unwrap_or(doc.root_element()));
        Some(
            values
                .into_iter()
                .map(|value| json!({"label": value.label, "text": value.text}))
                .collect(),
        )
    };
    xsieve_broker::off_thread(read).await.ok()?
}

async fn alert(Member(visit, me): Member, Path(id): Path<AlertId>) -> Page {
    let (alert, why) = (
        visit.broker().alert(&me, id).await?,
        visit.broker().explain_alert(&me, id).await?,
    );
    let fields = readable(visit.broker(), &me, &alert).await;
    visit.page(
        "alert",
        json!({"alert": alert, "why": why, "fields": fields}),
    )
}

async fn act(Member(visit, me): Member, form: Form) -> Page {
    let outcome = apply(visit.broker(), &me, &form).await;
    visit.report(form.text("back"), outcome)
}

/// The filter of the list that a form was sent from. An empty scope is a scope like any other.
fn shown_filter(form: &Form) -> Result<AlertFilter, Error> {
    let given = |name| form.all(name).next().map(String::from);
    let subscription = form.one("subscription")?;
    Ok(AlertFilter {
        subscription,
        view: given("view"),
        scope: given("scope"),
        key: given("key"),
        ..Default::default()
    })
}

/// `do` is an action; with a colon and an id it is for that alert, and otherwise for those that are
/// ticked.
async fn apply(broker: &Broker, me: &Caller, form: &Form) -> Result<String, Error> {
    let (action, one) = form
        .text("do")
        .split_once(':')
        .map_or((form.text("do"), None), |(action, id)| (action, Some(id)));
    let ids: Vec<AlertId> = one
        .map_or_else(|| form.all("alert").collect(), |id| vec![id])
        .into_iter()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let request: AckRequest = form.read(&["comment", "expire_after"])?;
    let counted = |count: u64, done: &str| {
        format!(
            "{count} {} {done}.",
            if count == 1 { "alert" } else { "alerts" }
        )
    };
    match (action, &ids[..]) {
        ("acknowledge-all", _) => {
            let search = form.filled("search").map(Into::into);
            let count = broker
                .acknowledge_all(me, shown_filter(form)?, search, &request)
                .await?;
            Ok(counted(count, "acknowledged"))
        }
        (_, []) => Err(Error::invalid("Tick some alerts first.")),
        ("unacknowledge", [id]) => broker
            .acknowledge(me, *id, None)
            .await
            .map(|_| "The acknowledgement is taken back.".into()),
        ("silence", _) => {
            let (mut silences, lasting) = (Vec::new(), form.one("for")?);
            for id in ids {
                let AlertInfo {
                    subscription,
                    view,
                    scope,
                    key,
                    ..
                } = broker.alert(me, id).await?;
                let (subscription, view, scope, comment) = (
                    Some(subscription.id),
                    Some(view),
                    Some(scope),
                    request.comment.clone(),
                );
                silences.push(SilenceSpec {
                    subscription,
                    view,
                    scope,
                    key,
                    lasting,
                    comment,
                    ..SilenceSpec::default()
                });
            }
            Ok(counted(
                broker.create_silences(me, silences).await?.len() as u64,
                &format!("silenced for {}", form.text("for")),
            ))
        }
        _ => {
            let count = broker.acknowledge_these(me, &ids, &request).await?;
            let mut outcome = counted(count, "acknowledged");
            let left = (ids.len() as u64).saturating_sub(count);
            if left > 0 {
                outcome = format!(
                    "{outcome} {}",
                    counted(left, "had ended or been acknowledged already")
                );
            }
            Ok(outcome)
        }
    }
}

async fn silences(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let broker = visit.broker();
    let context = json!({
        "silences": broker.silences(&me, &paged(paging)).await?,
        "subscriptions": broker.subscriptions(&me, &everything()).await?.items,
        "views": broker.views(&me, &everything()).await?.items,
    });
    visit.page("silences", context)
}

async fn add_silence(Member(visit, me): Member, form: Form) -> Page {
    let add = async {
        let mut spec: SilenceSpec =
            form.read(&["subscription", "view", "scope", "key", "for", "comment"])?;
        let local = |text: &str| {
            text.parse::<jiff::civil::DateTime>()?
                .in_tz(&me.info().profile.timezone.0)
        };
        let start = form
            .filled("starts_at")
            .map(local)
            .transpose()
            .map_err(|error| Error::invalid(format!("the start: {error}")))?;
        spec.starts_at = start.map(|start| start.timestamp().into());
        visit.broker().create_silences(&me, vec![spec]).await
    };
    let added = add.await;
    visit.report("/silences", added.map(|_| "The silence is set."))
}

async fn end_silence(Member(visit, me): Member, Path(id): Path<SilenceId>, _: Form) -> Page {
    let ended = visit.broker().delete_silence(&me, id).await;
    visit.report("/silences", ended.map(|()| "The silence has ended."))
}
