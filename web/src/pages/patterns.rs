//! Making and changing a pattern, as a sentence or in Snoop's notation.

use std::collections::BTreeSet;

use axum::Router;
use serde::Serialize;
use serde_json::{Map, Value, json};
use xsieve_broker::{
    Broker, Caller, ChannelInfo, Error, Span, SubscriptionId, SubscriptionInfo, SubscriptionSpec,
    from_json, require,
};

use super::form::{Form, non_blank};
use super::paging::unpaged;
use super::request::{PageRequest, PageResponse, SignedIn};
use super::revision::{Revision, opened_subscription};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

/// This stands for a sentence's time in its shape. The space keeps it from matching `NOT`.
const TIME: &str = " T";
/// This stands for a sentence's count.
const TIMES: &str = "(N,";
const DEFAULT_SHAPE: &str = "SEQ(first, second)";

/// Each sentence's shape, which is its expression with `T` for its time and `N` for its count,
/// and its words.
const SENTENCES: [(&str, &str); 7] = [
    (DEFAULT_SHAPE, "the first happens, and then the second"),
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
    ("COUNT(N, first)", "the first happens several times"),
    ("", "my own expression is met"),
];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/patterns/new", get(new_pattern))
        .route("/patterns/new", post(save_new_pattern))
        .route("/patterns/{id}", get(edit_pattern))
        .route("/patterns/{id}", post(save_edited_pattern))
}

/// A pattern's expression, as the form's fields show it.
#[derive(Default, Serialize)]
struct ExpressionFields {
    /// The sentence's shape. It is empty for an expression of one's own.
    shape: String,
    time: String,
    times: String,
    own_expression: String,
}

impl ExpressionFields {
    fn of_expression(expression: &str) -> Self {
        for (shape, _) in SENTENCES {
            if let Some(time) = time_in(expression, shape) {
                return Self {
                    shape: shape.into(),
                    time: time.into(),
                    ..Self::default()
                };
            }
            if let Some(times) = times_in(expression, shape) {
                return Self {
                    shape: shape.into(),
                    times: times.into(),
                    ..Self::default()
                };
            }
        }
        Self {
            own_expression: expression.into(),
            ..Self::default()
        }
    }

    fn of_form(form: &Form) -> Self {
        Self {
            shape: form.text("shape").into(),
            time: form.text("time").into(),
            times: form.text("times").into(),
            own_expression: form.text("detect").into(),
        }
    }

    fn expression(&self) -> String {
        match non_blank(&self.shape) {
            Some(shape) => shape
                .replace(TIME, &format!(" {}", self.time.trim()))
                .replace(TIMES, &format!("({},", self.times.trim())),
            None => self.own_expression.clone(),
        }
    }
}

/// The time with which a shape gives back the very text of an expression. It is empty if the shape
/// has no time, and `None` if the expression has another shape.
fn time_in<'e>(expression: &'e str, shape: &str) -> Option<&'e str> {
    let Some((before, after)) = shape.split_once(TIME) else {
        return (shape == expression).then_some("");
    };
    let time = expression
        .strip_prefix(before)?
        .strip_prefix(' ')?
        .strip_suffix(after)?;
    let is_only_a_time = time == time.trim() && time.parse::<Span>().is_ok();
    is_only_a_time.then_some(time)
}

/// The count with which a shape gives back the very text of an expression.
fn times_in<'e>(expression: &'e str, shape: &str) -> Option<&'e str> {
    let (before, after) = shape.split_once(TIMES)?;
    let inside = expression.strip_prefix(before)?.strip_suffix(after)?;
    let times = inside.strip_prefix('(')?.strip_suffix(',')?;
    times.parse::<usize>().is_ok().then_some(times)
}

/// What the form holds.
struct PatternForm {
    /// This is `None` for a new pattern.
    id: Option<SubscriptionId>,
    /// The subscription's fields as they stand in the form, valid or not.
    spec: Value,
    /// Its fields when the form was opened. They are null for a new pattern.
    opened: Value,
    expression: ExpressionFields,
}

#[derive(Serialize)]
struct PatternPage {
    id: Option<SubscriptionId>,
    spec: Value,
    /// The fields when the form was opened, as JSON.
    opened: String,
    sentences: &'static [(&'static str, &'static str)],
    #[serde(flatten)]
    expression: ExpressionFields,
    subscriptions: Vec<SubscriptionInfo>,
    channels: Vec<ChannelInfo>,
}

impl PatternForm {
    async fn show(
        self,
        request: &PageRequest,
        me: &Caller,
        refusal: Option<Error>,
    ) -> PageResponse {
        let page = PatternPage {
            id: self.id,
            spec: self.spec,
            opened: self.opened.to_string(),
            sentences: &SENTENCES,
            expression: self.expression,
            subscriptions: request
                .broker
                .subscriptions
                .list(me, &unpaged())
                .await?
                .items,
            channels: request.broker.channels.list(me, &unpaged()).await?.items,
        };
        request.show_form("pattern", &page, refusal)
    }

    async fn save(
        &self,
        broker: &Broker,
        me: &Caller,
        form: &Form,
    ) -> Result<SubscriptionInfo, Error> {
        check_all_is_used(form)?;
        check_event_names(form)?;

        let Some(id) = self.id else {
            let spec = from_json(self.spec.clone())?;
            return broker.subscriptions.create(me, spec).await;
        };
        let revision = Revision::new(self.opened.clone(), self.spec.clone());
        let patch_for = move |current: &SubscriptionSpec| revision.patch_for(&json!(current));
        broker.subscriptions.revise(me, id, patch_for).await
    }
}

async fn new_pattern(SignedIn(request, me): SignedIn) -> PageResponse {
    let pattern = PatternForm {
        id: None,
        spec: json!({"pattern": {"same": ["key"]}}),
        opened: Value::Null,
        expression: ExpressionFields::of_expression(DEFAULT_SHAPE),
    };
    pattern.show(&request, &me, None).await
}

async fn edit_pattern(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
) -> PageResponse {
    let spec = json!(request.broker.subscriptions.get(&me, id).await?.spec);
    let expression = spec["pattern"]["detect"].as_str().unwrap_or(DEFAULT_SHAPE);
    let pattern = PatternForm {
        id: Some(id),
        expression: ExpressionFields::of_expression(expression),
        opened: spec.clone(),
        spec,
    };
    pattern.show(&request, &me, None).await
}

async fn save_new_pattern(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    submit(&request, &me, None, &form).await
}

async fn save_edited_pattern(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
    form: Form,
) -> PageResponse {
    submit(&request, &me, Some(id), &form).await
}

async fn submit(
    request: &PageRequest,
    me: &Caller,
    id: Option<SubscriptionId>,
    form: &Form,
) -> PageResponse {
    let opened = opened_subscription(&request.broker, me, id, form).await?;
    let expression = ExpressionFields::of_form(form);
    let pattern = PatternForm {
        id,
        spec: read_spec(form, &expression),
        opened,
        expression,
    };

    match pattern.save(&request.broker, me, form).await {
        Ok(saved) => {
            let path = format!("/subscriptions/{}", saved.id);
            request.report_done(&path, "The pattern is saved.")
        }
        Err(error) => pattern.show(request, me, Some(error)).await,
    }
}

fn read_spec(form: &Form, expression: &ExpressionFields) -> Value {
    let mut events = Map::new();
    for [name, subscription, on, key] in form.rows(["event", "subscription", "on", "key"]) {
        if !subscription.is_empty() {
            let event = json!({"subscription": subscription, "on": on, "key": non_blank(key)});
            events.insert(name.trim().into(), event);
        }
    }

    json!({
        "name": form.text("name"),
        "severity": form.filled("severity"),
        "runbook": form.filled("runbook"),
        "channels": form.all("channels"),
        "pattern": {
            "detect": expression.expression(),
            "events": events,
            "context": form.text("context"),
            "same": form.all("same"),
            "within": form.filled("within"),
        },
    })
}

/// Refuses what was typed and would have no effect.
fn check_all_is_used(form: &Form) -> Result<(), Error> {
    if form.text("shape").contains(TIME) {
        require(
            form.has("time"),
            "this sentence needs a time of at least 1s, such as 2h",
        )?;
    } else {
        require(
            !form.has("time"),
            "this sentence does not use “In time means”; \
                empty it, and for a limit use “All within”",
        )?;
    }
    if form.text("shape").contains(TIMES) {
        require(
            form.has("times"),
            "this sentence needs “Several times means”, such as 5",
        )?;
    } else {
        require(
            !form.has("times"),
            "this sentence does not use “Several times means”; empty it",
        )?;
    }
    require(
        !(form.has("shape") && form.has("detect")),
        "this sentence does not use “My own expression”; \
            empty it, or choose “my own expression is met”",
    )
}

fn check_event_names(form: &Form) -> Result<(), Error> {
    let mut names = BTreeSet::new();
    for [name, subscription] in form.rows(["event", "subscription"]) {
        if subscription.is_empty() {
            continue;
        }
        let is_new = names.insert(name.trim());
        require(is_new, format!("two events are called {name:?}"))?;
    }
    Ok(())
}
