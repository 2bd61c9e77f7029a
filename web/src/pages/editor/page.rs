//! What the editor's templates are given.

use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Error, SubscriptionId, SubscriptionSpec, TeamInfo, ViewInfo};
use xsieve_formats::inspect::{Field, Group};

use super::charts::{ConditionChart, charts};
use super::draft::automatic_name;
use super::preview::{PreviewOutcome, preview};
use super::state::Editor;
use crate::pages::builder::{Comparison, Condition, Conditions};
use crate::pages::channel_options::{ChannelOption, channel_options};
use crate::pages::on_call::own_teams;
use crate::pages::paging::unpaged;
use crate::pages::records::{RecordTable, has_record_pages};
use crate::pages::request::{PageRequest, PageResponse};

/// The parts of the page that the script replaces while someone types.
#[derive(Serialize)]
struct PreviewPanel<'a> {
    trial: PreviewOutcome,
    charts: Vec<ConditionChart>,
    has_record_pages: bool,
    /// The subscription's fields as they stand in the form, valid or not.
    spec: &'a Value,
    /// The name that the subscription gets unless one is typed.
    words: String,
    /// Likewise the message.
    built_message: Option<String>,
    rows: Vec<ConditionFields<'a>>,
    table: Option<RecordTable<'a>>,
    /// The rows' ranges are those of only some of the view's records.
    is_sampled: bool,
}

/// One row of the builder.
#[derive(Serialize)]
struct ConditionFields<'a> {
    row: &'a Condition,
    /// This is `None` if the row's field is not in the data now.
    field: Option<&'a Field>,
    comparisons: Vec<Comparison>,
    takes_a_value: bool,
    has_level: bool,
    is_threshold: bool,
    /// Only a trend has these.
    variants: &'static [Comparison],
    usual_level: Option<String>,
}

#[derive(Serialize)]
struct EditorPage<'a> {
    #[serde(flatten)]
    panel: PreviewPanel<'a>,
    id: Option<SubscriptionId>,
    view: Option<&'a ViewInfo>,
    conditions: Option<&'a Conditions>,
    carried: CarriedFields,
    has_built_clear: bool,
    has_typed_xpath: bool,
    wants_feed: bool,
    /// The element names of the view's kinds of record.
    elements: Vec<&'a str>,
    group: Option<&'a Group>,
    suggestions: Vec<SubscriptionSpec>,
    channels: Vec<ChannelOption>,
    /// The teams that the user is a member of.
    teams: Vec<TeamInfo>,
    /// The ids and names of the subscriptions that could hold this one back.
    others: Vec<(SubscriptionId, String)>,
}

/// The hidden fields that bring the editor's state back with the next request, each as JSON.
#[derive(Serialize)]
struct CarriedFields {
    opened: String,
    built: String,
    shown_rows: String,
    set_aside: String,
}

impl<'a> PreviewPanel<'a> {
    async fn new(
        broker: &Broker,
        me: &Caller,
        editor: &'a Editor,
        outcome: PreviewOutcome,
    ) -> Self {
        let charts = charts(broker, me, editor, &outcome).await;
        let words = match &editor.conditions {
            Some(conditions) => conditions.in_words(),
            None => automatic_name(&editor.draft.spec),
        };
        let rows = editor
            .rows()
            .iter()
            .map(|row| ConditionFields::new(row, editor.field(&row.path)));
        let tested_paths: Vec<&str> = editor.rows().iter().map(|row| row.path.as_str()).collect();
        let table_of = |group| editor.records.table(group, &tested_paths);
        Self {
            trial: outcome,
            charts,
            has_record_pages: editor.view.as_ref().is_some_and(has_record_pages),
            built_message: editor.conditions.as_ref().and_then(Conditions::message),
            spec: &editor.draft.spec,
            words,
            rows: rows.collect(),
            table: editor.group().map(table_of),
            is_sampled: editor.records.is_partial,
        }
    }
}

impl<'a> ConditionFields<'a> {
    fn new(row: &'a Condition, field: Option<&'a Field>) -> Self {
        Self {
            row,
            field,
            comparisons: row.offered_comparisons(field),
            takes_a_value: row.takes_a_value(),
            has_level: row.has_level(),
            is_threshold: row.is_threshold(),
            variants: row.variants(),
            usual_level: row.usual_level(),
        }
    }
}

pub(super) async fn show_preview(
    request: &PageRequest,
    me: &Caller,
    mut editor: Editor,
) -> PageResponse {
    let outcome = preview(&request.broker, me, &mut editor).await;
    let panel = PreviewPanel::new(&request.broker, me, &editor, outcome).await;
    request.show("editor-preview", &panel)
}

pub(super) async fn show_editor(
    request: &PageRequest,
    me: &Caller,
    mut editor: Editor,
    refusal: Option<Error>,
) -> PageResponse {
    let broker = &request.broker;
    let outcome = preview(broker, me, &mut editor).await;

    let records = &editor.records;
    let carried = CarriedFields {
        opened: editor.draft.opened.to_string(),
        built: json!(editor.draft.built).to_string(),
        shown_rows: json!(editor.rows()).to_string(),
        set_aside: json!(editor.set_aside).to_string(),
    };

    let teams = own_teams(broker, me).await?;
    let page = EditorPage {
        panel: PreviewPanel::new(broker, me, &editor, outcome).await,
        id: editor.id,
        view: editor.view.as_ref(),
        conditions: editor.conditions.as_ref(),
        carried,
        has_built_clear: editor.draft.has_built_clear(),
        has_typed_xpath: editor.draft.has_typed_xpath(),
        wants_feed: editor.wants_feed,
        elements: records
            .groups
            .iter()
            .map(|group| group.element.as_str())
            .collect(),
        group: editor.group(),
        suggestions: suggestions_for(broker, me, &editor).await,
        channels: channel_options(broker, me, &teams).await?,
        teams,
        others: subscription_names(broker, me).await?,
    };
    request.show_form("editor", &page, refusal)
}

/// Only a new subscription is offered those of the view's recipe.
async fn suggestions_for(broker: &Broker, me: &Caller, editor: &Editor) -> Vec<SubscriptionSpec> {
    if editor.id.is_none()
        && let Some(view) = editor.draft.spec["view"].as_str()
    {
        return broker
            .subscriptions
            .suggestions(me, view, None)
            .await
            .unwrap_or_default();
    }
    Vec::new()
}

async fn subscription_names(
    broker: &Broker,
    me: &Caller,
) -> Result<Vec<(SubscriptionId, String)>, Error> {
    let mut subscriptions = broker.subscriptions.list(me, &unpaged()).await?.items;
    subscriptions.retain(|subscription| subscription.for_owners.is_none());
    let names = subscriptions
        .into_iter()
        .map(|subscription| (subscription.id, subscription.spec.name));
    Ok(names.collect())
}
