//! Views: their freshness, their records, and making one from a sample.

mod settings;

use std::collections::HashMap;

use axum::Router;
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde_json::{Value, json};
use xsieve_broker::{
    Broker, Caller, Error, ErrorKind, Paging, Publication, Recipe, Role, ViewSpec, from_json,
};
use xsieve_formats::inspect::{self, Group};
use xsieve_formats::{Converted, Format, Origin};

use super::revision::{Revision, opened_with};
use super::visit::escaped;
use super::{Form, Member, Page, paged};
use crate::body::convert_to_xml;
use crate::extract::{Path, Query};
use crate::site::App;

const SAMPLED_RECORDS: usize = 300;
const TABLE_ROWS: usize = 50;
const TABLE_COLUMNS: usize = 24;
/// It comes back in the next form, a third longer.
const MAX_SAMPLE_BYTES: usize = 10 << 20;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/views", get(list).post(create))
        .route("/new-view", get(new).post(propose))
        .route("/views/{name}", get(show).post(change))
        .route("/views/{name}/publish", post(publish))
        .route("/views/{name}/subscribe", post(take_suggestion))
        .route("/views/{name}/delete", post(delete))
}

/// A sample of a view's current records.
#[derive(Default)]
pub(super) struct Records {
    pub groups: Vec<Group>,
    /// Each record's element, what it is called, and its values by path.
    rows: Vec<(String, String, HashMap<String, String>)>,
}

impl Records {
    pub async fn of(broker: &Broker, me: &Caller, view: &str) -> Result<Self, Error> {
        let samples = broker.samples(me, view, SAMPLED_RECORDS).await?;
        let describe = move || {
            let row = |sample: &xsieve_broker::Sample| {
                let values = inspect::values(&sample.doc, sample.node)
                    .into_iter()
                    .rev()
                    .map(|value| (value.path, value.text));
                let name = format!(
                    "{} {}",
                    sample.scope,
                    sample.key.as_deref().unwrap_or_default()
                );
                (
                    sample.doc.local_name(sample.node).to_owned(),
                    name,
                    values.collect(),
                )
            };
            Self {
                groups: inspect::groups(samples.iter().map(|sample| (&sample.doc, sample.node))),
                rows: samples.iter().map(row).collect(),
            }
        };
        Ok(xsieve_broker::off_thread(describe).await?)
    }

    /// A group's first records, with the fields at `first` in front and then those that differ
    /// between records.
    pub fn table<'p>(&self, group: &Group, first: impl Iterator<Item = &'p str>) -> Value {
        let (first, own): (Vec<&str>, Vec<_>) = (
            first.collect(),
            self.rows
                .iter()
                .filter(|row| row.0 == group.element)
                .take(TABLE_ROWS)
                .collect(),
        );
        let repeats_the_key = |path: &String| {
            own.iter().all(|row| {
                row.2
                    .get(path)
                    .is_some_and(|value| !value.is_empty() && row.1.ends_with(&format!(" {value}")))
            })
        };
        let mut fields: Vec<_> = group
            .fields
            .iter()
            .filter(|field| !repeats_the_key(&field.path))
            .collect();
        fields.sort_by_key(|field| {
            (
                !first.contains(&&*field.path),
                field.distinct == 1 && group.records > 1,
            )
        });
        fields.truncate(TABLE_COLUMNS);
        let rows: Vec<_> = own
            .iter()
            .map(|(_, name, values)| {
                (
                    name,
                    fields
                        .iter()
                        .map(|field| values.get(&field.path))
                        .collect::<Vec<_>>(),
                )
            })
            .collect();
        json!({"element": group.element, "fields": fields, "rows": rows, "is_partial": rows.len() < group.records || fields.len() == TABLE_COLUMNS})
    }
}

async fn list(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let views = visit.broker().views(&me, &paged(paging)).await?;
    visit.page("views", json!({"views": views}))
}

async fn describe(
    broker: &Broker,
    me: &Caller,
    name: &str,
    paging: Paging,
) -> Result<Value, Error> {
    let view = broker.view(me, name).await?;
    let (scopes, records) = match broker.scopes(me, name, &paged(paging)).await {
        Ok(scopes) => (Some(scopes), Records::of(broker, me, name).await?),
        // A writer who is no reader.
        Err(error) if error.is(ErrorKind::NotFound) => (None, Records::default()),
        Err(error) => return Err(error),
    };
    let tables: Vec<Value> = records
        .groups
        .iter()
        .take(8)
        .map(|group| records.table(group, std::iter::empty()))
        .collect();
    let suggestions = broker.suggestions(me, name).await.unwrap_or_default();
    Ok(json!({
        "suggestions": suggestions,
        "spec": view,
        "opened": view.spec,
        "view": view,
        "scopes": scopes,
        "tables": tables,
    }))
}

async fn show(
    Member(visit, me): Member,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Page {
    let context = describe(visit.broker(), &me, &name, paging).await?;
    visit.page("view", context)
}

async fn new(Member(visit, me): Member) -> Page {
    me.require(Role::Publisher)?;
    visit.page("new-view", json!({}))
}

async fn sample_in(broker: &Broker, form: &Form) -> Result<Converted, Error> {
    let bytes = if form.upload.is_empty() {
        form.text("sample").into()
    } else {
        form.upload.clone()
    };
    convert_to_xml(
        broker,
        bytes,
        form.read(&["format", "decimal"])?,
        Origin::new(None, &form.upload_name),
    )
    .await
}

async fn proposals(
    broker: &Broker,
    sample: Vec<u8>,
    format: Format,
) -> Result<Vec<inspect::Proposal>, Error> {
    if sample.len() > MAX_SAMPLE_BYTES {
        return Err(Error::too_large("a sample may be 10 MiB at most, as XML"));
    }
    let reader = broker.settings().limits.reader();
    let examine = move || {
        reader
            .documents(&sample)
            .collect::<Result<Vec<_>, _>>()
            .map(|docs| inspect::examine(&docs, format, Recipe::layout_for(&docs)))
    };
    let findings = xsieve_broker::off_thread(examine).await?;
    Ok(findings
        .map_err(|error| Error::malformed(format!("The sample is not well-formed XML: {error}")))?
        .proposals)
}

async fn propose(Member(visit, me): Member, form: Form) -> Page {
    me.require(Role::Publisher)?;
    let examine = async {
        let Converted {
            xml,
            format,
            conversion,
        } = sample_in(visit.broker(), &form).await?;
        let proposals = proposals(visit.broker(), xml.clone(), format).await?;
        let (spec, warnings) = (
            proposals
                .first()
                .map_or(json!({"mode": "snapshot"}), |best| json!(best)),
            conversion.map(|own| own.warnings),
        );
        Ok(
            json!({"proposals": proposals, "spec": spec, "sample": BASE64.encode(xml), "format": format, "warnings": warnings, "publish": true}),
        )
    };
    match examine.await {
        Ok(context) => visit.page("view-proposal", context),
        Err(error) => visit.refused("new-view", error, json!({"sample": form.text("sample")})),
    }
}

async fn create(Member(visit, me): Member, form: Form) -> Page {
    me.require(Role::Publisher)?;
    let broker = visit.broker();
    let name = form.text("name").trim();
    let spec = settings::read(&form, None);
    let sample = BASE64.decode(form.text("sample")).unwrap_or_default();
    let make = async {
        if broker.view(&me, name).await.is_ok() {
            return Err(Error::conflict(format!(
                "There already is a view called {name}."
            )));
        }
        settings::check_access(broker, &form, None).await?;
        let mut view: ViewSpec = from_json(spec.clone())?;
        // The form shows a recipe's split and key, but not all that goes with them.
        if let Some(recipe) = view.recipe.as_deref().map(Recipe::named).transpose()? {
            view.split.take_if(|split| {
                recipe.view.split.as_ref() == Some(split) && recipe.view.mode == view.mode
            });
        }
        broker.put_view(&me, name, view).await
    };
    if let Err(error) = make.await {
        let proposals = proposals(broker, sample, form.one("format").unwrap_or(Format::Xml))
            .await
            .unwrap_or_default();
        let context = json!({"proposals": proposals, "spec": spec, "name": name, "format": form.text("format"), "sample": form.text("sample"), "publish": form.filled("publish")});
        return visit.refused("view-proposal", error, context);
    }
    let outcome = if form.filled("publish").is_some() {
        send(
            broker,
            &me,
            Publication {
                view: name.into(),
                body: sample,
                ..Publication::default()
            },
        )
        .await
    } else {
        Ok("The view is made.".into())
    };
    visit.report(&format!("/views/{}", escaped(name)), outcome)
}

async fn send(broker: &Broker, me: &Caller, publication: Publication) -> Result<String, Error> {
    let receipt = broker.publish(&me.clone().into(), publication).await?;
    Ok(format!(
        "Published {} records. {}",
        receipt.records,
        receipt.warnings.join("; ")
    ))
}

async fn publish(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    let publish = async {
        let Converted {
            xml, conversion, ..
        } = sample_in(visit.broker(), &form).await?;
        let (view, scope) = (name.clone(), form.filled("scope").map(Into::into));
        send(
            visit.broker(),
            &me,
            Publication {
                view,
                scope,
                body: xml,
                conversion,
                idempotency_key: None,
            },
        )
        .await
    };
    let outcome = publish.await;
    visit.report(&format!("/views/{}", escaped(&name)), outcome)
}

async fn change(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    let broker = visit.broker();
    let current = json!(broker.view(&me, &name).await?.spec);
    let opened = opened_with(&form, current.clone())?;
    let before: ViewSpec = from_json(opened.clone())?;
    let spec = settings::read(&form, Some(&before));
    let save = async {
        let patch = Revision::new(opened.clone(), spec.clone()).patch_for(&current)?;
        // This comes first, as it refuses whoever may not change the view.
        let loss = broker.loss_by_change(&me, &name, &patch).await?;
        settings::check_access(broker, &form, Some(&before)).await?;
        if loss.is_some() && form.filled("confirmed").is_none() {
            return Ok(loss);
        }
        broker.change_view(&me, &name, patch).await.map(|_| None)
    };
    match save.await {
        Ok(None) => visit.report(
            &format!("/views/{}", escaped(&name)),
            Ok("The view is saved."),
        ),
        Ok(Some(loss)) => visit.page(
            "view-change",
            json!({"name": name, "loss": loss, "fields": settings::typed(&form)}),
        ),
        Err(error) => {
            let mut context = describe(broker, &me, &name, Paging::default()).await?;
            context["spec"] = spec;
            context["opened"] = opened;
            visit.refused("view", error, context)
        }
    }
}

/// With a scope in the form, deletes that alone.
async fn delete(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    let (back, outcome) = match form.all("scope").next() {
        Some(scope) => (
            format!("/views/{}", escaped(&name)),
            visit
                .broker()
                .delete_scope(&me, &name, scope)
                .await
                .map(|()| "The scope is deleted."),
        ),
        None => (
            "/views".into(),
            visit
                .broker()
                .delete_view(&me, &name)
                .await
                .map(|()| "The view is deleted."),
        ),
    };
    visit.report(&back, outcome)
}

/// Someone who has no channel yet gets a feed.
async fn take_suggestion(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    let broker = visit.broker();
    let found = broker
        .suggestions(&me, &name)
        .await?
        .into_iter()
        .find(|own| own.name == form.text("do"));
    let mut spec = found.ok_or(Error::not_found("such suggestion"))?;
    if spec.channels.is_empty() {
        spec.channels.push(
            broker
                .create_channel(&me, from_json(json!({"kind": "feed"}))?)
                .await?
                .id,
        );
    }
    let made = broker.create_subscription(&me, spec).await?;
    visit.report(
        &format!("/subscriptions/{}", made.id),
        Ok("You are subscribed."),
    )
}
