//! Making and changing a pattern, as a sentence or in Snoop's notation.

use std::collections::BTreeSet;

use axum::Router;
use axum::routing::get;
use serde_json::{Map, Value, json};
use xsieve_broker::{Caller, Error, Span, SubscriptionId, from_json, require};

use super::revision::{Revision, opened_with};
use super::visit::Visit;
use super::{Form, Member, Page, everything};
use crate::extract::Path;
use crate::site::App;

/// Each sentence's expression, in which `T` is its time, and its words.
const SENTENCES: [(&str, &str); 6] = [
    (
        "SEQ(first, second)",
        "the first happens, and then the second",
    ),
    (
        "NOT(second)[first, PLUS(first, T)]",
        "the first happens, and the second does not follow in time",
    ),
    ("AND(first, second)", "both happen, in either order"),
    ("OR(first, second)", "either happens"),
    (
        "P(first, T, second)",
        "the first has happened, again and again until the second does",
    ),
    ("", "my own expression is met"),
];

/// What the form shows.
struct Shown {
    spec: Value,
    /// The pattern's fields when the form was opened; null for a new one.
    opened: Value,
    /// The sentence's expression; empty for one's own.
    shape: String,
    time: String,
    own_expression: String,
}

impl Shown {
    fn of(spec: Value, opened: Value) -> Self {
        let detect = spec["pattern"]["detect"].as_str().unwrap_or(SENTENCES[0].0);
        let (shape, time) = sentence_of(detect).unwrap_or_default();
        let own_expression = if shape.is_empty() { detect } else { "" };
        Self {
            shape: shape.into(),
            time: time.into(),
            own_expression: own_expression.into(),
            spec,
            opened,
        }
    }
}

pub(super) fn routes() -> Router<App> {
    let new = get(async |Member(visit, me): Member| {
        show(
            visit,
            &me,
            None,
            Shown::of(json!({"pattern": {"same": ["key"]}}), Value::Null),
            None,
        )
        .await
    });
    let edit = get(
        async |Member(visit, me): Member, Path(id): Path<SubscriptionId>| {
            let spec = json!(visit.broker().subscription(&me, id).await?.spec);
            show(visit, &me, Some(id), Shown::of(spec.clone(), spec), None).await
        },
    );
    Router::new()
        .route(
            "/patterns/new",
            new.post(async |member, form| save(member, None, form).await),
        )
        .route(
            "/patterns/{id}",
            edit.post(async |member, Path(id), form| save(member, Some(id), form).await),
        )
}

/// The sentence that an expression is, and its time. The sentence must give back the very same
/// text.
fn sentence_of(detect: &str) -> Option<(&'static str, &str)> {
    SENTENCES
        .iter()
        .find_map(|&(shape, _)| match shape.split_once(" T") {
            Some((before, after)) => {
                let time = detect
                    .strip_prefix(before)?
                    .strip_prefix(' ')?
                    .strip_suffix(after)?;
                let is_only_a_time = time == time.trim() && time.parse::<Span>().is_ok();
                is_only_a_time.then_some((shape, time))
            }
            None => (shape == detect).then_some((shape, "")),
        })
}

async fn show(
    visit: Visit,
    me: &Caller,
    id: Option<SubscriptionId>,
    shown: Shown,
    refusal: Option<Error>,
) -> Page {
    let context = json!({
        "id": id,
        "spec": shown.spec,
        "opened": shown.opened.to_string(),
        "sentences": SENTENCES,
        "shape": shown.shape,
        "time": shown.time,
        "own_expression": shown.own_expression,
        "subscriptions": visit.broker().subscriptions(me, &everything()).await?.items,
        "channels": visit.broker().channels(me, &everything()).await?.items,
    });
    match refusal {
        Some(error) => visit.refused("pattern", error, context),
        None => visit.page("pattern", context),
    }
}

fn draft(form: &Form) -> Value {
    let rows = form
        .all("event")
        .zip(form.all("subscription"))
        .zip(form.all("on").zip(form.all("key")));
    let event = |((name, subscription), (on, key)): ((&str, &str), (&str, &str))| {
        let key = Some(key.trim()).filter(|key| !key.is_empty());
        (
            name.trim().to_owned(),
            json!({"subscription": subscription, "on": on, "key": key}),
        )
    };
    let events: Map<_, _> = rows.filter(|row| !row.0.1.is_empty()).map(event).collect();
    let detect = form
        .filled("shape")
        .map(|shape| shape.replace(" T", &format!(" {}", form.text("time").trim())));
    let pattern = json!({
        "detect": detect.as_deref().unwrap_or(form.text("detect")), "events": events, "context": form.text("context"),
        "same": form.all("same").collect::<Vec<_>>(), "within": form.filled("within"),
    });
    json!({"name": form.text("name"), "channels": form.all("channels").collect::<Vec<_>>(), "pattern": pattern})
}

/// Refuses what was typed and would have no effect.
fn check_all_is_used(form: &Form) -> Result<(), Error> {
    let has_time = form.filled("time").is_some();
    if form.text("shape").contains(" T") {
        require(
            has_time,
            "this sentence needs a time of at least 1s, such as 2h",
        )?;
    } else {
        require(
            !has_time,
            "this sentence does not use “In time means”; empty it, and for a limit use “All within”",
        )?;
    }
    require(
        form.filled("shape").is_none() || form.filled("detect").is_none(),
        "this sentence does not use “My own expression”; empty it, or choose “my own expression is met”",
    )?;
    let mut names = BTreeSet::new();
    for (name, _) in form
        .all("event")
        .zip(form.all("subscription"))
        .filter(|row| !row.1.is_empty())
    {
        require(
            names.insert(name.trim()),
            format!("two events are called {name:?}"),
        )?;
    }
    Ok(())
}

async fn save(Member(visit, me): Member, id: Option<SubscriptionId>, form: Form) -> Page {
    let broker = visit.broker();
    let spec = draft(&form);
    let opened = match id {
        Some(id) => opened_with(&form, json!(broker.subscription(&me, id).await?.spec))?,
        None => Value::Null,
    };
    let saved = async {
        check_all_is_used(&form)?;
        let Some(id) = id else {
            return broker
                .create_subscription(&me, from_json(spec.clone())?)
                .await;
        };
        let revision = Revision::new(opened.clone(), spec.clone());
        broker
            .revise_subscription(&me, id, move |current| revision.patch_for(&json!(current)))
            .await
    };
    match saved.await {
        Ok(made) => visit.report(
            &format!("/subscriptions/{}", made.id),
            Ok("The pattern is saved."),
        ),
        Err(error) => {
            let [shape, time, own_expression] =
                ["shape", "time", "detect"].map(|name| form.text(name).into());
            show(
                visit,
                &me,
                id,
                Shown {
                    spec,
                    opened,
                    shape,
                    time,
                    own_expression,
                },
                Some(error),
            )
            .await
        }
    }
}
