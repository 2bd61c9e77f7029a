//! The form that makes and edits a subscription, with its preview and back-test.
//!
//! Every change posts the whole form; `do` says what was asked for. The script only spares the page a reload.

use std::collections::BTreeMap;

use axum::Router;
use axum::routing::get;
use serde::Deserialize;
use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, ChannelSpec, Error, Mode, SubscriptionId, SubscriptionInfo, ViewInfo, from_json};
use xsieve_filter::XPath;
use xsieve_sources::inspect::{FieldType, Group};

use super::builder::{Conditions, Row};
use super::views::Records;
use super::{Form, Member, Page, Visit, everything};
use crate::App;
use crate::extract::{Path, Query};

/// The options that are plain text both in the form and in the API.
const TEXT_OPTIONS: [&str; 9] =
    ["team", "scopes", "key", "watch", "message", "for", "remind_after", "interval", "schedule"];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/subscriptions/new", get(new).post(async |member, form| submit(member, None, form).await))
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
    /// The subscription's fields as they stand in the form, valid or not.
    spec: Value,
    /// `None` while XPath is typed instead.
    conditions: Option<Conditions>,
    /// `None` for a glob.
    view: Option<ViewInfo>,
    records: Records,
    before: Option<SubscriptionInfo>,
}

impl Editor {
    async fn open(broker: &Broker, me: &Caller, spec: Value, before: Option<SubscriptionInfo>) -> Result<Self, Error> {
        let name = spec["view"].as_str().unwrap_or_default();
        let (view, records) = match broker.view(me, name).await {
            Ok(view) => (Some(view), Records::of(broker, me, name).await?),
            Err(Error::NotFound(_)) => (None, Records::default()),
            Err(error) => return Err(error),
        };
        Ok(Self { spec, conditions: None, view, records, before })
    }

    fn group(&self) -> Option<&Group> {
        let groups = &self.records.groups;
        groups
            .iter()
            .find(|group| self.conditions.as_ref().is_some_and(|own| own.element == group.element))
            .or(groups.first())
    }

    fn saved_conditions(&self) -> Option<Conditions> {
        serde_json::from_value(*self.before.as_ref()?.spec.builder.clone()?).ok()
    }

    /// A row for a field that is likely to be of interest.
    fn add_row(&mut self) {
        let fields = self.group().map_or(&[][..], |group| &group.fields);
        let is_measurement = |field: &&xsieve_sources::inspect::Field| {
            field.kind != FieldType::Text && field.samples.iter().any(|sample| sample.contains('.'))
        };
        if let Some(field) =
            fields.iter().find(is_measurement).or(fields.iter().find(|field| field.range.is_some())).or(fields.first())
        {
            let mut row = Row::default();
            row.describe(field);
            self.conditions.get_or_insert_default().rows.push(row);
        }
    }

    fn start_building(&mut self, element: &str) {
        self.conditions = Some(Conditions { element: element.into(), combine: "all".into(), rows: Vec::new() });
        let element = self.group().filter(|_| self.records.groups.len() > 1).map(|group| group.element.clone());
        self.conditions.get_or_insert_default().element = element.unwrap_or_default();
        self.add_row();
    }

    fn read_conditions(&mut self, form: &Form) {
        if form.text("element") != form.text("shown_element") {
            return self.start_building(form.text("element"));
        }
        self.conditions = Some(Conditions {
            element: form.text("element").into(),
            combine: form.text("combine").into(),
            rows: Vec::new(),
        });
        let saved = self.saved_conditions().unwrap_or_default().rows;
        let columns = form.all("path").zip(form.all("comparison")).zip(form.all("value").zip(form.all("level")));
        let read = |((path, comparison), (value, level)): ((&str, &str), (&str, &str))| {
            // A field that the data no longer shows keeps what was known of it.
            let known = saved
                .iter()
                .find(|row| row.path == path)
                .cloned()
                .unwrap_or_else(|| Row { label: path.into(), ..Row::default() });
            let mut row = Row {
                path: path.into(),
                comparison: comparison.into(),
                value: value.into(),
                level: level.into(),
                ..known
            };
            self.group()
                .and_then(|group| group.fields.iter().find(|field| field.path == path))
                .into_iter()
                .for_each(|field| row.describe(field));
            row
        };
        let rows = columns.map(read).collect();
        self.conditions.get_or_insert_default().rows = rows;
    }

    /// Writes what the conditions mean into the fields.
    fn translate(&mut self) -> Result<(), Error> {
        self.spec["builder"] = json!(self.conditions);
        let Some((conditions, view)) = self.conditions.as_ref().zip(self.view.as_ref()) else { return Ok(()) };
        let (xpath, clear) = conditions.xpath(view.spec.split.as_deref()).map_err(Error::Invalid)?;
        (self.spec["xpath"], self.spec["clear"]) =
            (xpath.into(), clear.filter(|_| view.spec.mode != Mode::Stream).into());
        self.spec["namespaces"] = json!(view.spec.namespaces);
        Ok(())
    }

    async fn trial(&mut self, broker: &Broker, me: &Caller) -> Value {
        let outcome = async {
            self.translate()?;
            let Some(view) = &self.view else { return Ok(json!({"hint": "A preview needs one view that exists."})) };
            let given = ["xpath", "namespaces", "strict", "scopes", "key", "clear", "message", "for"]
                .into_iter()
                .filter(|name| !self.spec[name].is_null());
            let draft: xsieve_broker::Draft = from_json(given.map(|name| (name, self.spec[name].clone())).collect())?;
            let (preview, backtest) = tokio::try_join!(
                broker.preview(me, &view.name, draft.clone()),
                broker.backtest(me, &view.name, draft)
            )?;
            Result::<_, Error>::Ok(json!({"preview": preview, "backtest": backtest}))
        };
        match outcome.await {
            Ok(trial) => trial,
            Err(error) if self.conditions.is_some() => json!({"hint": error.to_string()}),
            Err(error) => json!({"fault": error.to_string(), "place": place_of_fault(&self.spec, &error)}),
        }
    }

    async fn show(mut self, visit: Visit, me: &Caller, template: &str, error: Option<Error>) -> Page {
        let broker = visit.broker();
        let trial = self.trial(broker, me).await;
        let describe = |row: &Row| {
            let field = self.group().and_then(|group| group.fields.iter().find(|field| field.path == row.path));
            json!({"row": row, "field": field, "comparisons": row.comparisons(), "takes_a_value": row.takes_a_value(),
                "is_threshold": row.is_threshold(), "usual_level": row.usual_level().map(|level| level.to_string())})
        };
        let teams = broker.teams(me, &everything()).await?.items;
        let suggestions = match (&self.before, self.spec["view"].as_str()) {
            (None, Some(view)) => visit.broker().suggestions(me, view).await.unwrap_or_default(),
            _ => Vec::new(),
        };
        let context = json!({
            "suggestions": suggestions,
            "spec": self.spec, "view": self.view, "trial": trial, "id": self.before.as_ref().map(|before| before.id),
            "conditions": self.conditions, "words": self.conditions.as_ref().map(Conditions::in_words),
            "rows": self.conditions.iter().flat_map(|conditions| &conditions.rows).map(describe).collect::<Vec<_>>(),
            "elements": self.records.groups.iter().map(|group| (&group.element, group.records)).collect::<Vec<_>>(),
            "group": self.group(), "table": self.group().map(|group| self.records.table(group, self.conditions.iter().flat_map(|own| &own.rows).map(|row| &*row.path))),
            "channels": broker.channels(me, &everything()).await?.items,
            "teams": teams.iter().filter(|team| team.members.contains(&me.info().name)).collect::<Vec<_>>(),
            "others": broker.subscriptions(me, &everything()).await?.items.iter().map(|other| (other.id, &other.spec.name)).collect::<Vec<_>>(),
        });
        match error {
            Some(error) => visit.refused(template, error, context),
            None => visit.page(template, context),
        }
    }

    async fn save(&mut self, broker: &Broker, me: &Caller, wants_feed: bool) -> Result<SubscriptionInfo, Error> {
        self.translate()?;
        let mut spec = self.spec.clone();
        if spec["name"].is_null() {
            spec["name"] = self.conditions.as_ref().map(Conditions::in_words).unwrap_or_default().into();
        }
        let feed = if wants_feed {
            Some(broker.create_channel(me, ChannelSpec { kind: "feed".into(), ..ChannelSpec::default() }).await?.id)
        } else {
            None
        };
        spec["channels"].as_array_mut().into_iter().for_each(|channels| channels.extend(feed.map(|id| json!(id))));
        let saved = match &self.before {
            Some(before) => broker.change_subscription(me, before.id, from_json(spec)?).await,
            None => async { broker.create_subscription(me, from_json(spec)?).await }.await,
        };
        if let Some(feed) = feed.filter(|_| saved.is_err()) {
            broker.delete_channel(me, feed).await?;
        }
        saved
    }
}

/// The expression at fault, cut at the place.
fn place_of_fault(spec: &Value, error: &Error) -> Option<[String; 2]> {
    let text = spec[error.to_string().split_once(':')?.0].as_str()?;
    let before = XPath::new(text).err().filter(|own| error.to_string().ends_with(&own.to_string()))?.column() - 1;
    Some([text.chars().take(before).collect(), text.chars().skip(before).collect()])
}

async fn new(Member(visit, me): Member, Query(Start { view }): Query<Start>) -> Page {
    let Some(view) = view else {
        let views = visit.broker().views(&me, &everything()).await?.items;
        return visit.page("choose-view", json!({"views": views}));
    };
    let channels: Vec<_> =
        visit.broker().channels(&me, &everything()).await?.items.iter().map(|channel| channel.id).take(1).collect();
    let usual: xsieve_broker::SubscriptionSpec =
        from_json(json!({"name": "", "view": view, "xpath": "", "channels": channels}))?;
    let mut editor = Editor::open(visit.broker(), &me, json!(usual), None).await?;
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
    let mut editor = Editor::open(visit.broker(), &me, json!(before.spec), Some(before)).await?;
    editor.conditions = editor.saved_conditions().filter(|_| editor.view.is_some());
    editor.show(visit, &me, "editor", None).await
}

fn read_spec(form: &Form, before: Option<&SubscriptionInfo>) -> Value {
    let mut spec = form.object(&[&TEXT_OPTIONS[..], &["name", "view", "clear"]].concat());
    let list = |name| form.all(name).collect::<Vec<_>>();
    (spec["xpath"], spec["channels"], spec["notify"]) =
        (form.text("xpath").trim().into(), list("channels").into(), list("notify").into());
    (spec["strict"], spec["list_open"]) =
        (form.filled("strict").is_some().into(), form.filled("list_open").is_some().into());
    spec["namespaces"] = json!(
        form.text("namespaces")
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .collect::<BTreeMap<_, _>>()
    );
    spec["flapping"] =
        json!(form.filled("flapping").map(|_| before.and_then(|before| before.spec.flapping).unwrap_or_default()));
    spec["unless"] = json!(form.filled("unless").map(|other| json!({"subscription": other, "same": list("same")})));
    let level = |(number, after): (usize, &str)| {
        let channels: Vec<String> = form.all(&format!("escalate_{number}")).map(Into::into).collect();
        (!after.trim().is_empty() || !channels.is_empty()).then(|| json!({"after": after, "channels": channels}))
    };
    spec["escalate"] = form.all("escalate_after").enumerate().filter_map(level).collect();
    spec
}

async fn submit(Member(visit, me): Member, id: Option<SubscriptionId>, form: Form) -> Page {
    let broker = visit.broker().clone();
    let before = if let Some(id) = id { Some(broker.subscription(&me, id).await?) } else { None };
    let mut editor = Editor::open(&broker, &me, read_spec(&form, before.as_ref()), before).await?;
    if form.text("mode") == "builder" {
        editor.read_conditions(&form);
    }
    match form.text("do").split_once(':').unwrap_or((form.text("do"), "")) {
        ("preview", _) => return editor.show(visit, &me, "trial", None).await,
        ("add", _) => editor.add_row(),
        ("remove", number) => {
            let rows = &mut editor.conditions.get_or_insert_default().rows;
            number.parse::<usize>().ok().filter(|&at| at < rows.len()).map(|at| rows.remove(at));
        }
        ("xpath", _) => {
            // Unfinished conditions leave the expression as it was.
            let _ = editor.translate();
            editor.conditions = None;
        }
        ("builder", _) => match editor.saved_conditions() {
            Some(saved) => editor.conditions = Some(saved),
            None => editor.start_building(""),
        },
        ("save", _) => {
            return match editor.save(&broker, &me, form.filled("new_feed").is_some()).await {
                Ok(saved) => visit.report(&format!("/subscriptions/{}", saved.id), Ok("The subscription is saved.")),
                Err(error) => editor.show(visit, &me, "editor", Some(error)).await,
            };
        }
        _ => {}
    }
    editor.show(visit, &me, "editor", None).await
}
