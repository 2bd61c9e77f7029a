//! Views: their freshness, their records and their settings.

mod creation;
mod publishing;
mod settings;

use axum::Router;
use publishing::view_path;
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{
    Broker, Caller, Error, ErrorKind, Loss, Page, Paging, Role, ScopeInfo, SubscriptionAudience,
    SubscriptionSpec, ViewInfo, ViewSpec, from_json,
};

use super::channels::create_feed;
use super::form::Form;
use super::paging::paged;
use super::records::{RecordTable, SampledRecords};
use super::request::{PageResponse, SignedIn};
use super::revision::{Revision, opened_with};
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

/// A view's page shows this many kinds of record.
const SHOWN_GROUPS: usize = 8;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/views", get(list_views))
        .route("/views", post(creation::create_view))
        .route("/new-view", get(creation::ask_for_sample))
        .route("/new-view", post(creation::propose_view))
        .route("/views/{name}", get(show_view))
        .route("/views/{name}", post(change_view))
        .route("/views/{name}/publish", post(publishing::publish))
        .route("/views/{name}/subscribe", post(take_suggestion))
        .route("/views/{name}/subscribe-to-all", post(take_all_suggestions))
        .route("/views/{name}/subscribe-owners", post(subscribe_owners))
        .route("/views/{name}/delete", post(delete_view_or_scope))
}

#[derive(Serialize)]
struct ViewsPage {
    views: Page<ViewInfo>,
}

async fn list_views(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    let views = request.broker.views.list(&me, &paged(paging)).await?;
    request.show("views", &ViewsPage { views })
}

#[derive(Serialize)]
struct ViewPage<'a> {
    view: ViewInfo,
    /// The settings as the form shows them.
    spec: Value,
    /// The settings when the form was opened.
    opened: Value,
    /// This is `None` for a writer who is no reader.
    scopes: Option<Page<ScopeInfo>>,
    tables: Vec<RecordTable<'a>>,
    suggestions: Vec<SubscriptionSpec>,
    /// Only those who may subscribe everybody get these.
    suggestions_for_owners: Vec<SubscriptionSpec>,
}

async fn show_view(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let broker = &request.broker;
    let view = broker.views.get(&me, &name).await?;
    let scopes = match broker.views.list_scopes(&me, &name, &paged(paging)).await {
        Ok(scopes) => Some(scopes),
        Err(error) if error.is(ErrorKind::NotFound) => None,
        Err(error) => return Err(error.into()),
    };
    let records = if scopes.is_some() {
        SampledRecords::load(broker, &me, &view, SampledRecords::TO_SHOW).await?
    } else {
        SampledRecords::default()
    };
    let suggestions = broker
        .subscriptions
        .suggestions(&me, &name, None)
        .await
        .unwrap_or_default();
    let mut suggestions_for_owners = Vec::new();
    if view.spec.has_owners() && (view.can_change || me.role() == Role::Admin) {
        let owners = Some(SubscriptionAudience::Owners);
        suggestions_for_owners = broker.subscriptions.suggestions(&me, &name, owners).await?;
    }

    let groups = records.groups.iter().take(SHOWN_GROUPS);
    let page = ViewPage {
        spec: settings::shown(&view.spec),
        opened: settings::shown(&view.spec),
        view,
        scopes,
        tables: groups.map(|group| records.table(group, &[])).collect(),
        suggestions,
        suggestions_for_owners,
    };
    request.show("view", &page)
}

/// The page that asks before a change which loses something.
#[derive(Serialize)]
struct ViewChangePage<'a> {
    name: &'a str,
    loss: Loss,
    /// The names and values of the form, to send it again.
    fields: Vec<(&'a str, &'a str)>,
}

async fn change_view(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    let broker = &request.broker;
    let current = settings::shown(&broker.views.get(&me, &name).await?.spec);
    let opened = opened_with(&form, current.clone())?;
    let before: ViewSpec = from_json(opened.clone())?;
    let spec = settings::read(&form, Some(&before));

    let change = SettingsChange {
        view: &name,
        form: &form,
        before,
        current,
        revision: Revision::new(opened, spec),
    };
    match change.save(broker, &me).await? {
        SaveOutcome::Saved => request.report_done(&view_path(&name), "The view is saved."),
        SaveOutcome::NeedsConfirmation(loss) => {
            let page = ViewChangePage {
                name: &name,
                loss,
                fields: settings::as_typed(&form),
            };
            request.show("view-change", &page)
        }
    }
}

/// What someone changed in the form with a view's settings.
struct SettingsChange<'a> {
    view: &'a str,
    form: &'a Form,
    /// The settings when the form was opened.
    before: ViewSpec,
    /// The settings by now, which someone else may have changed.
    current: Value,
    revision: Revision,
}

enum SaveOutcome {
    Saved,
    NeedsConfirmation(Loss),
}

impl SettingsChange<'_> {
    async fn save(self, broker: &Broker, me: &Caller) -> Result<SaveOutcome, Error> {
        let patch = self.revision.patch_for(&self.current)?;
        // This comes first, as it refuses whoever may not change the view.
        let loss = broker.views.loss_by_change(me, self.view, &patch).await?;
        settings::check_access(broker, self.form, Some(&self.before)).await?;
        settings::check_fields(self.form)?;

        if let Some(loss) = loss
            && !self.form.has("confirmed")
        {
            return Ok(SaveOutcome::NeedsConfirmation(loss));
        }
        broker.views.change(me, self.view, patch).await?;
        Ok(SaveOutcome::Saved)
    }
}

async fn delete_view_or_scope(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    if let Some(scope) = form.get("scope") {
        let deleted = request.broker.views.delete_scope(&me, &name, scope).await;
        request.report(&view_path(&name), deleted, "The scope is deleted.")
    } else {
        let deleted = request.broker.views.delete(&me, &name).await;
        request.report("/views", deleted, "The view is deleted.")
    }
}

async fn take_suggestion(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    let broker = &request.broker;
    let suggestions = broker.subscriptions.suggestions(&me, &name, None).await?;
    let chosen = suggestions
        .into_iter()
        .find(|suggestion| suggestion.name == form.text("do"));
    let mut spec = chosen.ok_or_else(|| Error::not_found("such suggestion"))?;

    // Someone who has no channel yet gets a feed.
    if spec.channels.is_empty() {
        let feed = create_feed(broker, &me).await?;
        spec.channels.push(feed);
    }

    let subscription = broker.subscriptions.create(&me, spec).await?;
    let path = format!("/subscriptions/{}", subscription.id);
    request.report_done(&path, "You are subscribed.")
}

async fn take_all_suggestions(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    _: Form,
) -> PageResponse {
    let broker = &request.broker;
    let suggestions = broker.subscriptions.suggestions(&me, &name, None).await?;
    if suggestions.iter().any(|spec| spec.channels.is_empty()) {
        create_feed(broker, &me).await?;
    }

    let taken = broker
        .subscriptions
        .take_suggestions(&me, &name, None)
        .await;
    let outcome = taken.map(|taken| match taken.len() {
        0 => "You have all of these already.".into(),
        1 => "You have one more subscription.".into(),
        count => format!("You have {count} more subscriptions."),
    });
    request.report_text("/subscriptions", outcome)
}

async fn subscribe_owners(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    _: Form,
) -> PageResponse {
    let owners = Some(SubscriptionAudience::Owners);
    let taken = request
        .broker
        .subscriptions
        .take_suggestions(&me, &name, owners)
        .await?;
    match taken.first() {
        Some(subscription) => {
            let path = format!("/subscriptions/{}", subscription.id);
            request.report_done(&path, "All owners are subscribed.")
        }
        None => request.report_done("/subscriptions", "All owners have this already."),
    }
}
