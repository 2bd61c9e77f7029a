//! Making and changing a pattern, as a sentence or in Snoop's notation.

mod sentences;

use std::collections::BTreeSet;

use axum::Router;
use serde::Serialize;
use serde_json::{Map, Value, json};
use xsieve_broker::{
    Broker, Caller, ChannelInfo, Error, SubscriptionId, SubscriptionInfo, SubscriptionSpec,
    from_json,
};

pub(super) use self::sentences::in_words;
use self::sentences::{DEFAULT_SHAPE, ExpressionFields, SENTENCES};
use super::form::{Form, non_blank};
use super::paging::unpaged;
use super::request::{PageRequest, PageResponse, SignedIn};
use super::revision::{Revision, opened_subscription};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/patterns/new", get(new_pattern))
        .route("/patterns/new", post(save_new_pattern))
        .route("/patterns/{id}", get(edit_pattern))
        .route("/patterns/{id}", post(save_edited_pattern))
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
    /// The names of the events' rows, if the form was sent. A row may have no subscription yet.
    sent_events: Option<Vec<String>>,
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
    sent_events: Option<Vec<String>>,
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
            sent_events: self.sent_events,
            subscriptions: request
                .broker
                .subscriptions
                .list(me, &unpaged())
                .await?
                .items,
            channels: request.broker.channels.list(me, &unpaged()).await?.items,
        };
        request.show_as_sent("pattern", &page, refusal)
    }

    async fn save(
        &self,
        broker: &Broker,
        me: &Caller,
        form: &Form,
    ) -> Result<SubscriptionInfo, Error> {
        sentences::check_fields(form)?;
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
        sent_events: None,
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
        sent_events: None,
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
        sent_events: Some(form.all("event").into_iter().map(String::from).collect()),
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

fn check_event_names(form: &Form) -> Result<(), Error> {
    let mut names = BTreeSet::new();
    for [name, subscription] in form.rows(["event", "subscription"]) {
        if subscription.is_empty() {
            continue;
        }
        if !names.insert(name.trim()) {
            let cause = format!("two events are called {name:?}");
            return Err(Error::invalid_field("event", cause));
        }
    }
    Ok(())
}
