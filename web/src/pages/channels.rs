//! Channels, and what was delivered through them.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{
    Broker, Caller, ChannelId, DeliveryFilter, DeliveryId, DeliveryState, Error, Paging, Patch,
    ReplayFilter, from_json,
};

use super::revision::Revision;
use super::{Form, Member, Page, paged};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/channels", get(list).post(add))
        .route("/channels/{id}", post(act))
        .route("/deliveries", get(deliveries).post(replay_failed))
        .route("/deliveries/{id}", get(delivery).post(replay))
}

async fn describe(
    broker: &Broker,
    me: &Caller,
    paging: Paging,
    typed: Value,
) -> Result<Value, Error> {
    let kinds: Vec<_> = broker
        .channel_kinds()
        .iter()
        .map(|manner| manner.kind)
        .collect();
    Ok(
        json!({"channels": broker.channels(me, &paged(paging)).await?, "kinds": kinds, "typed": typed}),
    )
}

async fn list(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let context = describe(visit.broker(), &me, paging, json!({})).await?;
    visit.page("channels", context)
}

/// The form's `kind` is a kind, or a kind and a format with a colon between them.
async fn add(Member(visit, me): Member, form: Form) -> Page {
    let (kind, format) = form
        .text("kind")
        .split_once(':')
        .map_or((form.text("kind"), None), |(kind, format)| {
            (kind, Some(format))
        });
    let spec = json!({"kind": kind, "format": format, "address": form.text("address"), "name": form.filled("name")});
    match visit.broker().create_channel(&me, from_json(spec)?).await {
        Ok(made) if made.verified => visit.report(
            "/channels",
            Ok("The channel is added. Choose it in a subscription to be told there."),
        ),
        Ok(made) => visit.report(
            "/channels",
            Ok(format!(
                "A link to confirm it is on its way to {}.",
                made.spec.address
            )),
        ),
        Err(error) => {
            let context = describe(
                visit.broker(),
                &me,
                Paging::default(),
                form.object(&["kind", "address", "name"]),
            )
            .await?;
            visit.refused("channels", error, context)
        }
    }
}

fn touched_settings(form: &Form) -> Result<Patch, Error> {
    let max_items = form
        .filled("max_items")
        .map(|text| text.parse::<u32>().map_or(json!(text), Value::from));
    let mut saved = json!({"name": form.filled("name"), "address": form.text("address"), "max_items": max_items});
    // Only some kinds have this field.
    if let Some(choice) = form.filled("events") {
        saved["events"] = (choice == "yes").into();
    }
    let Some(opened) = form.carried::<Patch>("opened")? else {
        return from_json(saved);
    };
    Ok(Revision::new(opened.into(), saved).patch())
}

async fn act(Member(visit, me): Member, Path(id): Path<ChannelId>, form: Form) -> Page {
    let broker = visit.broker();
    let change = async |patch: Value| {
        broker
            .change_channel(&me, id, from_json(patch)?)
            .await
            .map(|_| "The channel is saved.".to_owned())
    };
    let outcome = match form.text("do") {
        "test" => broker.test_channel(&me, id).await.and_then(|test| {
            let reply = test.attempts.first().map_or("", |attempt| &attempt.reply);
            match test.state {
                DeliveryState::Delivered => Ok(format!("The test was delivered: {reply}")),
                _ => Err(Error::invalid(format!("The test failed: {reply}"))),
            }
        }),
        "confirm" => broker
            .resend_confirmation(&me, id)
            .await
            .map(|()| "The link is on its way again.".into()),
        "rotate" => broker
            .rotate_secret(&me, id)
            .await
            .map(|_| "The secret is replaced.".into()),
        "delete" => broker
            .delete_channel(&me, id)
            .await
            .map(|()| "The channel is deleted.".into()),
        "save" => change(touched_settings(&form)?.into()).await,
        other => change(json!({"disabled": other == "disable"})).await,
    };
    visit.report("/channels", outcome)
}

async fn deliveries(
    Member(visit, me): Member,
    Query(filter): Query<DeliveryFilter>,
    Query(paging): Query<Paging>,
) -> Page {
    let deliveries = visit
        .broker()
        .deliveries(&me, &filter, &paged(paging))
        .await?;
    visit.page("deliveries", json!({"deliveries": deliveries}))
}

async fn delivery(Member(visit, me): Member, Path(id): Path<DeliveryId>) -> Page {
    let (delivery, report) = (
        visit.broker().delivery(&me, id).await?,
        visit.broker().report(&me, id).await.ok(),
    );
    visit.page("delivery", json!({"delivery": delivery, "report": report}))
}

async fn replay_failed(Member(visit, me): Member, form: Form) -> Page {
    let replay = async {
        let channel = form.one("channel")?;
        let since = form.one("since")?;
        let filter = ReplayFilter {
            channel,
            since,
            all: form.filled("all").is_some(),
        };
        visit.broker().retry_failed(&me, &filter).await
    };
    let outcome = replay.await.map(|count| match count {
        0 => "No report of that time has failed on a channel that is enabled.".to_owned(),
        1 => "1 report is being sent again.".to_owned(),
        _ => format!("{count} reports are being sent again."),
    });
    visit.report(form.text("back"), outcome)
}

async fn replay(Member(visit, me): Member, Path(id): Path<DeliveryId>, form: Form) -> Page {
    let replayed = visit.broker().retry_delivery(&me, id).await;
    visit.report(
        form.text("back"),
        replayed.map(|_| "It is being sent again."),
    )
}
