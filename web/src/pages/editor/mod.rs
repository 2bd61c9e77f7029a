//! The form that makes and edits a subscription, with its preview and back-test.
//!
//! Every change posts the whole form; `do` says what was asked for. The script only spares the page
//! a reload.

mod draft;

use axum::Router;
use axum::routing::get;
use draft::{Draft, automatic_name};
use serde::Deserialize;
use serde_json::{Value, json};
use xsieve_broker::{
    Broker, Caller, ChannelSpec, Error, ErrorKind, SubscriptionId, SubscriptionInfo,
    SubscriptionSpec, ViewInfo, from_json,
};
use xsieve_formats::inspect::{Field, FieldType, Group};

use super::builder::{Conditions, Row};
use super::revision::opened_with;
use super::views::Records;
use super::{Form, Member, Page, Visit, everything};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/subscriptions/new",
            get(new).post(async |member, form| submit(member, None, form).await),
        )
        .route(
            "/subscriptions/{id}/edit",
            get(edit).post(async |member, Path(id), form| submit(member, Some(id), form).await),
        )
}

#[derive(Deserialize)]
struct Start {
    view: Option<String>,
}

struct Editor {
    /// `None` for a new subscription.
    id: Option<SubscriptionId>,
    draft: Draft,
    /// `None` while XPath is typed instead.
    conditions: Option<Conditions>,
    /// `None` for a glob.
    view: Option<ViewInfo>,
    records: Records,
    /// Someone who has no channel is offered a feed.
    wants_feed: bool,
}

impl Editor {
    async fn open(
        broker: &Broker,
        me: &Caller,
        id: Option<SubscriptionId>,
        draft: Draft,
    ) -> Result<Self, Error> {
        let name = draft.spec["view"].as_str().unwrap_or_default();
        let (view, records) = match broker.view(me, name).await {
            Ok(view) => (Some(view), Records::of(broker, me, name).await?),
            Err(error) if error.is(ErrorKind::NotFound) => (None, Records::default()),
            Err(error) => return Err(error),
        };
        Ok(Self {
            id,
            draft,
            conditions: None,
            view,
            records,
            wants_feed: id.is_none(),
        })
    }

    fn group(&self) -> Option<&Group> {
        let groups = &self.records.groups;
        groups
            .iter()
            .find(|group| {
                self.conditions
                    .as_ref()
                    .is_some_and(|own| own.element == group.element)
            })
            .or(groups.first())
    }

    fn field(&self, path: &str) -> Option<&Field> {
        self.group()?.fields.iter().find(|field| field.path == path)
    }

    /// A row for a field that is likely to be of interest.
    fn add_row(&mut self) {
        let fields = self.group().map_or(&[][..], |group| &group.fields);
        let is_measurement = |field: &&Field| {
            field.kind != FieldType::Text && field.samples.iter().any(|sample| sample.contains('.'))
        };
        if let Some(field) = fields
            .iter()
            .find(is_measurement)
            .or(fields.iter().find(|field| field.range.is_some()))
            .or(fields.first())
        {
            let row = Row::of(field);
            self.conditions.get_or_insert_default().rows.push(row);
        }
    }

    fn start_building(&mut self, element: &str) {
        self.conditions = Some(Conditions {
            element: element.into(),
            combine: "all".into(),
            rows: Vec::new(),
        });
        let element = self
            .group()
            .filter(|_| self.records.groups.len() > 1)
            .map(|group| group.element.clone());
        self.conditions.get_or_insert_default().element = element.unwrap_or_default();
        self.add_row();
    }

    /// Returns the label of a field whose comparison had to be replaced, as it does not suit that
    /// field.
    fn read_conditions(&mut self, form: &Form) -> Result<Option<String>, Error> {
        if form.text("element") != form.text("shown_element") {
            self.start_building(form.text("element"));
            return Ok(None);
        }
        let element = form.text("element").into();
        self.conditions = Some(Conditions {
            element,
            combine: form.text("combine").into(),
            rows: Vec::new(),
        });
        let shown: Option<Vec<Row>> = form.carried("shown_rows")?;
        let shown = shown.unwrap_or_else(|| self.draft.last_conditions().unwrap_or_default().rows);

        let mut rows = Vec::new();
        let mut unsuited = None;
        let columns = form
            .all("path")
            .zip(form.all("comparison"))
            .zip(form.all("value").zip(form.all("level")));
        for (number, ((path, comparison), (value, level))) in columns.enumerate() {
            let field = self.field(path);
            // The data describes a row only when its field is chosen.
            let kept = shown.get(number).filter(|row| row.path == path).cloned();
            let unknown = || Row {
                path: path.into(),
                label: path.into(),
                ..Row::default()
            };
            let mut row = kept.or_else(|| field.map(Row::of)).unwrap_or_else(unknown);
            if !row.choose(comparison, field) {
                unsuited = Some(row.label.clone());
            }
            rows.push(Row {
                value: value.into(),
                level: level.into(),
                ..row
            });
        }
        self.conditions.get_or_insert_default().rows = rows;
        Ok(unsuited)
    }

    /// Brings the draft's condition in line with the builder's rows, or with the typed expression.
    fn translate(&mut self) -> Result<(), Error> {
        match (&self.conditions, &self.view) {
            (Some(conditions), Some(view)) => self.draft.build(conditions, view),
            (Some(_), None) => Err(Error::not_found(format!(
                "view {}",
                self.draft.spec["view"]
            ))),
            (None, _) => {
                self.draft.drop_leftovers();
                Ok(())
            }
        }
    }

    async fn trial(&mut self, broker: &Broker, me: &Caller) -> Value {
        let outcome = async {
            self.translate()?;
            let Some(view) = &self.view else {
                return Ok(json!({"hint": "A preview needs one view that exists."}));
            };
            let given = [
                "xpath",
                "namespaces",
                "strict",
                "scopes",
                "key",
                "clear",
                "message",
                "for",
            ]
            .into_iter()
            .filter(|name| !self.draft.spec[name].is_null());
            let draft: xsieve_broker::Draft = from_json(
                given
                    .map(|name| (name, self.draft.spec[name].clone()))
                    .collect(),
            )?;
            let (preview, backtest) = tokio::try_join!(
                broker.preview(me, &view.name, draft.clone()),
                broker.backtest(me, &view.name, draft)
            )?;
            Result::<_, Error>::Ok(json!({"preview": preview, "backtest": backtest}))
        };
        match outcome.await {
            Ok(trial) => trial,
            Err(error) if self.conditions.is_some() => json!({"hint": error.to_string()}),
            Err(error) => {
                json!({"fault": error.to_string(), "place": place_of_fault(&self.draft.spec, &error)})
            }
        }
    }

    async fn show(
        mut self,
        visit: Visit,
        me: &Caller,
        template: &str,
        error: Option<Error>,
    ) -> Page {
        let broker = visit.broker();
        let trial = self.trial(broker, me).await;
        let rows = self
            .conditions
            .as_ref()
            .map_or(&[][..], |conditions| &conditions.rows);
        let describe = |row: &Row| {
            let field = self.field(&row.path);
            json!({
                "row": row,
                "field": field,
                "comparisons": row.offered_comparisons(field),
                "takes_a_value": row.takes_a_value(),
                "is_threshold": row.is_threshold(),
                "usual_level": row.usual_level().map(|level| level.to_string()),
            })
        };
        let teams = broker.teams(me, &everything()).await?.items;
        let suggestions = match (self.id, self.draft.spec["view"].as_str()) {
            (None, Some(view)) => visit
                .broker()
                .suggestions(me, view)
                .await
                .unwrap_or_default(),
            _ => Vec::new(),
        };
        let context = json!({
            "suggestions": suggestions,
            "id": self.id,
            "spec": self.draft.spec,
            "view": self.view,
            "trial": trial,
            "carried": {
                "opened": self.draft.opened.to_string(),
                "built": json!(self.draft.built).to_string(),
                "shown_rows": json!(rows).to_string(),
            },
            "has_built_clear": self.draft.has_built_clear(),
            "wants_feed": self.wants_feed,
            "conditions": self.conditions,
            "words": self.conditions.as_ref().map_or_else(|| automatic_name(&self.draft.spec), Conditions::in_words),
            "rows": rows.iter().map(describe).collect::<Vec<_>>(),
            "elements": self.records.groups.iter().map(|group| (&group.element, group.records)).collect::<Vec<_>>(),
            "group": self.group(),
            "table": self.group().map(|group| self.records.table(group, rows.iter().map(|row| &*row.path))),
            "channels": broker.channels(me, &everything()).await?.items,
            "teams": teams.iter().filter(|team| team.members.contains(&me.info().name)).collect::<Vec<_>>(),
            "others": broker.subscriptions(me, &everything()).await?.items.iter().map(|other| (other.id, &other.spec.name)).collect::<Vec<_>>(),
        });
        match error {
            Some(error) => visit.refused(template, error, context),
            None => visit.page(template, context),
        }
    }

    async fn save(&mut self, broker: &Broker, me: &Caller) -> Result<SubscriptionInfo, Error> {
        self.translate()?;
        let mut draft = self.draft.clone();
        let feed = if self.wants_feed {
            Some(
                broker
                    .create_channel(
                        me,
                        ChannelSpec {
                            kind: "feed".into(),
                            ..ChannelSpec::default()
                        },
                    )
                    .await?
                    .id,
            )
        } else {
            None
        };
        if let Some(channels) = draft.spec["channels"].as_array_mut() {
            channels.extend(feed.map(|id| json!(id)));
        }
        let saved = match self.id {
            Some(id) => {
                broker
                    .revise_subscription(me, id, move |current| draft.patch_for(current))
                    .await
            }
            None => {
                async {
                    broker
                        .create_subscription(me, from_json(draft.named())?)
                        .await
                }
                .await
            }
        };
        if let Some(feed) = feed.filter(|_| saved.is_err()) {
            broker.delete_channel(me, feed).await?;
        }
        saved
    }
}

/// The expression at fault, cut at the place.
fn place_of_fault(spec: &Value, error: &Error) -> Option<[String; 2]> {
    let text = spec[error.field()?].as_str()?;
    let before = error.position()?.column? - 1;
    Some([
        text.chars().take(before).collect(),
        text.chars().skip(before).collect(),
    ])
}

async fn new(Member(visit, me): Member, Query(Start { view }): Query<Start>) -> Page {
    let Some(view) = view else {
        let views = visit.broker().views(&me, &everything()).await?.items;
        return visit.page("choose-view", json!({"views": views}));
    };
    let channels: Vec<_> = visit
        .broker()
        .channels(&me, &everything())
        .await?
        .items
        .iter()
        .map(|channel| channel.id)
        .take(1)
        .collect();
    let usual: SubscriptionSpec =
        from_json(json!({"name": "", "view": view, "xpath": "", "channels": channels}))?;
    let mut editor = Editor::open(visit.broker(), &me, None, Draft::fresh(&usual)).await?;
    if editor.group().is_some() {
        editor.start_building("");
    }
    editor.show(visit, &me, "editor", None).await
}

async fn edit(Member(visit, me): Member, Path(id): Path<SubscriptionId>) -> Page {
    let before = visit.broker().subscription(&me, id).await?;
    if before.spec.pattern.is_some() {
        return visit.go(&format!("/patterns/{id}"));
    }
    let mut editor = Editor::open(visit.broker(), &me, Some(id), Draft::open(&before.spec)).await?;
    editor.conditions = editor
        .view
        .as_ref()
        .and_then(|view| editor.draft.opened_conditions(view));
    editor.show(visit, &me, "editor", None).await
}

async fn submit(Member(visit, me): Member, id: Option<SubscriptionId>, form: Form) -> Page {
    let broker = visit.broker().clone();
    let opened = match id {
        Some(id) => opened_with(&form, json!(broker.subscription(&me, id).await?.spec))?,
        None => Value::Null,
    };
    let mut editor = Editor::open(&broker, &me, id, Draft::read(&form, opened)?).await?;
    editor.wants_feed = form.filled("new_feed").is_some();
    let unsuited = if form.text("mode") == "builder" {
        editor.read_conditions(&form)?
    } else {
        None
    };
    match form
        .text("do")
        .split_once(':')
        .unwrap_or((form.text("do"), ""))
    {
        ("preview", _) => return editor.show(visit, &me, "trial", None).await,
        ("add", _) => editor.add_row(),
        ("remove", number) => {
            let rows = &mut editor.conditions.get_or_insert_default().rows;
            number
                .parse::<usize>()
                .ok()
                .filter(|&at| at < rows.len())
                .map(|at| rows.remove(at));
        }
        ("xpath", _) => {
            // Unfinished conditions leave the expression as it was.
            let _ = editor.translate();
            editor.conditions = None;
        }
        ("builder", _) => match editor.draft.last_conditions() {
            Some(saved) => editor.conditions = Some(saved),
            None => editor.start_building(""),
        },
        ("save", _) => {
            let saved = match unsuited {
                Some(label) => Err(Error::invalid(format!(
                    "that comparison does not suit {label}; choose another"
                ))),
                None => editor.save(&broker, &me).await,
            };
            let notice = match editor.draft.has_dropped_clear {
                true => {
                    "The subscription is saved, without the clearing level that the builder had written."
                }
                false => "The subscription is saved.",
            };
            return match saved {
                Ok(saved) => visit.report(&format!("/subscriptions/{}", saved.id), Ok(notice)),
                Err(error) => editor.show(visit, &me, "editor", Some(error)).await,
            };
        }
        _ => {}
    }
    editor.show(visit, &me, "editor", None).await
}
