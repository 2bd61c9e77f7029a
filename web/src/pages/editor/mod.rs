//! The form that makes and edits a subscription, with its preview and back-test.
//!
//! Every change posts the whole form; `do` says what was asked for. The script only spares the page
//! a reload.

mod charts;
mod draft;
mod page;
mod preview;
mod state;

use axum::Router;
use draft::SubscriptionDraft;
use page::{show_editor, show_preview};
use serde::{Deserialize, Serialize};
use serde_json::json;
use state::Editor;
use xsieve_broker::{Caller, Error, SubscriptionId, SubscriptionSpec, ViewInfo, from_json};

use super::form::Form;
use super::paging::unpaged;
use super::request::{PageRequest, PageResponse, SignedIn};
use super::revision::opened_subscription;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::presence::ClientPresence;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/subscriptions/new", get(new_subscription))
        .route("/subscriptions/new", post(submit_new))
        .route("/subscriptions/{id}/edit", get(edit_subscription))
        .route("/subscriptions/{id}/edit", post(submit_edited))
}

#[derive(Deserialize)]
struct ChosenView {
    view: Option<String>,
}

#[derive(Serialize)]
struct ChooseViewPage {
    views: Vec<ViewInfo>,
}

async fn new_subscription(
    SignedIn(request, me): SignedIn,
    Query(chosen): Query<ChosenView>,
) -> PageResponse {
    let broker = &request.broker;
    let Some(view) = chosen.view else {
        let views = broker.views.list(&me, &unpaged()).await?.items;
        return request.show("choose-view", &ChooseViewPage { views });
    };

    // The first channel that is enabled is ticked, and all else is as the API has it by default.
    let channels = broker.channels.list(&me, &unpaged()).await?.items;
    let ticked: Vec<_> = channels
        .iter()
        .filter(|channel| channel.spec.team.is_none() && !channel.spec.disabled)
        .take(1)
        .map(|channel| channel.id)
        .collect();
    let fields = json!({"name": "", "view": view, "xpath": "", "channels": ticked});
    let defaults: SubscriptionSpec = from_json(fields)?;

    let mut editor = Editor::open(broker, &me, None, SubscriptionDraft::fresh(&defaults)).await?;
    if editor.group().is_some() {
        editor.start_building("");
    }
    show_editor(&request, &me, editor, None).await
}

async fn edit_subscription(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
) -> PageResponse {
    let saved = request.broker.subscriptions.get(&me, id).await?;
    if !saved.can_change {
        return request.redirect(&format!("/subscriptions/{id}"));
    }
    if saved.spec.pattern.is_some() {
        return request.redirect(&format!("/patterns/{id}"));
    }

    let draft = SubscriptionDraft::open(&saved.spec);
    let mut editor = Editor::open(&request.broker, &me, Some(id), draft).await?;
    if let Some(view) = &editor.view {
        editor.conditions = editor.draft.opened_conditions(view);
    }
    show_editor(&request, &me, editor, None).await
}

async fn submit_new(
    SignedIn(request, me): SignedIn,
    client: ClientPresence,
    form: Form,
) -> PageResponse {
    submit(&request, &me, None, &form, &client).await
}

async fn submit_edited(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SubscriptionId>,
    client: ClientPresence,
    form: Form,
) -> PageResponse {
    submit(&request, &me, Some(id), &form, &client).await
}

async fn submit(
    request: &PageRequest,
    me: &Caller,
    id: Option<SubscriptionId>,
    form: &Form,
    client: &ClientPresence,
) -> PageResponse {
    if let ("save", _) = form.choice("do") {
        let editor = editor_in(request, me, id, form).await?;
        return save(request, me, editor, client).await;
    }
    client.while_present(refresh(request, me, id, form)).await
}

async fn editor_in(
    request: &PageRequest,
    me: &Caller,
    id: Option<SubscriptionId>,
    form: &Form,
) -> Result<Editor, Error> {
    let broker = &request.broker;
    let opened = opened_subscription(broker, me, id, form).await?;
    let draft = SubscriptionDraft::read(form, opened)?;
    let mut editor = Editor::open(broker, me, id, draft).await?;
    editor.read_form(form)?;
    Ok(editor)
}

/// Answers every button but the one that saves.
async fn refresh(
    request: &PageRequest,
    me: &Caller,
    id: Option<SubscriptionId>,
    form: &Form,
) -> PageResponse {
    let mut editor = editor_in(request, me, id, form).await?;
    match form.choice("do") {
        ("preview", _) => return show_preview(request, me, editor).await,
        ("add", _) => editor.add_row(),
        ("remove", number) => editor.remove_row(number.unwrap_or_default()),
        ("xpath", _) => editor.switch_to_xpath(),
        ("builder", _) => editor.switch_to_builder(),
        _ => {}
    }
    show_editor(request, me, editor, None).await
}

async fn save(
    request: &PageRequest,
    me: &Caller,
    mut editor: Editor,
    client: &ClientPresence,
) -> PageResponse {
    let saved = match editor.save(&request.broker, me).await {
        Ok(saved) => saved,
        Err(error) => {
            let page = show_editor(request, me, editor, Some(error));
            return client.while_present(page).await;
        }
    };
    let success = if editor.draft.has_dropped_critical {
        "The subscription is saved, without the critical and clearing levels that the builder had \
         written."
    } else if editor.draft.has_dropped_clear {
        "The subscription is saved, without the clearing level that the builder had written."
    } else {
        "The subscription is saved."
    };
    request.report_done(&format!("/subscriptions/{}", saved.id), success)
}
