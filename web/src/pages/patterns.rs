//! Making and changing a pattern, as a sentence or in Snoop's notation.

use axum::Router;
use axum::routing::get;
use serde_json::{Map, Value, json};
use xsieve_broker::{Caller, Error, SubscriptionId, from_json, require};

use super::visit::Visit;
use super::{Form, Member, Page, everything};
use crate::App;
use crate::extract::Path;

/// Each sentence's expression, in which `T` is its time, and its words.
const SENTENCES: [(&str, &str); 6] = [
    ("SEQ(first, second)", "the first happens, and then the second"),
    ("NOT(second)[first, PLUS(first, T)]", "the first happens, and the second does not follow in time"),
    ("AND(first, second)", "both happen, in either order"),
    ("OR(first, second)", "either happens"),
    ("P(first, T, second)", "the first has happened, again and again until the second does"),
    ("", "my own expression is met"),
];

pub(super) fn routes() -> Router<App> {
    let new = get(async |Member(visit, me): Member| {
        show(visit, &me, None, json!({"pattern": {"same": ["key"]}}), None).await
    });
    let edit = get(async |Member(visit, me): Member, Path(id): Path<SubscriptionId>| {
        let spec = json!(visit.broker().subscription(&me, id).await?.spec);
        show(visit, &me, Some(id), spec, None).await
    });
    Router::new()
        .route("/patterns/new", new.post(async |member, form| save(member, None, form).await))
        .route("/patterns/{id}", edit.post(async |member, Path(id), form| save(member, Some(id), form).await))
}

/// The sentence that an expression is, and its time.
fn sentence_of(detect: &str) -> Option<(&'static str, &str)> {
    SENTENCES.iter().find_map(|&(shape, _)| match shape.split_once(" T") {
        Some((before, after)) => Some((shape, detect.strip_prefix(before)?.strip_suffix(after)?.trim())),
        None => (shape == detect).then_some((shape, "")),
    })
}

async fn show(visit: Visit, me: &Caller, id: Option<SubscriptionId>, spec: Value, refusal: Option<Error>) -> Page {
    let (shape, time) = sentence_of(spec["pattern"]["detect"].as_str().unwrap_or(SENTENCES[0].0)).unwrap_or_default();
    let context = json!({
        "id": id, "spec": spec, "sentences": SENTENCES, "shape": shape, "time": time,
        "subscriptions": visit.broker().subscriptions(me, &everything()).await?.items,
        "channels": visit.broker().channels(me, &everything()).await?.items,
    });
    match refusal {
        Some(error) => visit.refused("pattern", error, context),
        None => visit.page("pattern", context),
    }
}

fn draft(form: &Form) -> Value {
    let rows = form.all("event").zip(form.all("subscription")).zip(form.all("on").zip(form.all("key")));
    let event = |((name, subscription), (on, key)): ((&str, &str), (&str, &str))| {
        let key = Some(key.trim()).filter(|key| !key.is_empty());
        (name.trim().to_owned(), json!({"subscription": subscription, "on": on, "key": key}))
    };
    let events: Map<_, _> = rows.filter(|row| !row.0.1.is_empty()).map(event).collect();
    let detect = form.filled("shape").map(|shape| shape.replace(" T", &format!(" {}", form.text("time").trim())));
    let pattern = json!({
        "detect": detect.as_deref().unwrap_or(form.text("detect")), "events": events, "context": form.text("context"),
        "same": form.all("same").collect::<Vec<_>>(), "within": form.filled("within"),
    });
    json!({"name": form.text("name"), "channels": form.all("channels").collect::<Vec<_>>(), "pattern": pattern})
}

async fn save(Member(visit, me): Member, id: Option<SubscriptionId>, form: Form) -> Page {
    let (broker, spec) = (visit.broker(), draft(&form));
    let saved = async {
        let lacks_time = form.text("shape").contains(" T") && form.filled("time").is_none();
        require(!lacks_time, "this sentence needs a time of at least 1s, such as 2h")?;
        match id {
            Some(id) => broker.change_subscription(&me, id, from_json(spec.clone())?).await,
            None => broker.create_subscription(&me, from_json(spec.clone())?).await,
        }
    };
    match saved.await {
        Ok(made) => visit.report(&format!("/subscriptions/{}", made.id), Ok("The pattern is saved.")),
        Err(error) => show(visit, &me, id, spec, Some(error)).await,
    }
}
