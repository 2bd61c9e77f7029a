//! Views and their scopes.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{
    Backtest, Draft, Page, Paging, Patch, Preview, Recipe, ScopeInfo, SubscriptionAudience,
    SubscriptionInfo, SubscriptionSpec, ViewInfo, ViewSpec,
};

use super::operation::{EmptyReply, JsonReply, operations, single_page};
use crate::credentials::ApiCaller;
use crate::extract::{Json, Path, Query};
use crate::presence::ClientPresence;
use crate::site::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![
        list_views,
        read_view,
        put_view,
        change_view,
        delete_view,
        preview,
        backtest,
        list_scopes,
        delete_scope,
        list_recipes,
        list_suggestions,
        take_suggestions
    ]
}

/// The views that you can read or write
#[utoipa::path(
    get, path = "/views", tag = "Views",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ViewInfo>)),
)]
async fn list_views(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<ViewInfo>> {
    let views = app.broker.views.list(&caller, &paging).await?;
    Ok(Json(views))
}

/// One view
#[utoipa::path(
    get, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = ViewInfo)),
)]
async fn read_view(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> JsonReply<ViewInfo> {
    let view = app.broker.views.get(&caller, &name).await?;
    Ok(Json(view))
}

/// Make a view, or replace its settings; its readers stay unless they are given (publishers)
#[utoipa::path(
    put, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    request_body = ViewSpec,
    responses((status = 200, description = "Done", body = ViewInfo)),
)]
async fn put_view(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(fields): Json<Patch>,
) -> JsonReply<ViewInfo> {
    let view = app.broker.views.put_fields(&caller, &name, fields).await?;
    Ok(Json(view))
}

/// Change some of a view's settings
#[utoipa::path(
    patch, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    request_body = Object,
    responses((status = 200, description = "Done", body = ViewInfo)),
)]
async fn change_view(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Json(patch): Json<Patch>,
) -> JsonReply<ViewInfo> {
    let view = app.broker.views.change(&caller, &name, patch).await?;
    Ok(Json(view))
}

/// Delete a view and its data; its alerts are cancelled
#[utoipa::path(
    delete, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_view(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
) -> EmptyReply {
    app.broker.views.delete(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What an expression would match now, and warnings
#[utoipa::path(
    post, path = "/views/{name}/preview", tag = "Views",
    params(("name" = String, Path)),
    request_body = Draft,
    responses((status = 200, description = "Done", body = Preview)),
)]
async fn preview(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    client: ClientPresence,
    Json(draft): Json<Draft>,
) -> JsonReply<Preview> {
    let preview = app.broker.previews.preview(&caller, &name, draft);
    Ok(Json(client.while_present(preview).await?))
}

/// How often an expression would have matched in the view's history
#[utoipa::path(
    post, path = "/views/{name}/backtest", tag = "Views",
    params(("name" = String, Path)),
    request_body = Draft,
    responses((status = 200, description = "Done", body = Backtest)),
)]
async fn backtest(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    client: ClientPresence,
    Json(draft): Json<Draft>,
) -> JsonReply<Backtest> {
    let backtest = app.broker.previews.backtest(&caller, &name, draft);
    Ok(Json(client.while_present(backtest).await?))
}

/// A view's scopes
#[utoipa::path(
    get, path = "/views/{name}/scopes", tag = "Views",
    params(("name" = String, Path), Paging),
    responses((status = 200, description = "Done", body = Page<ScopeInfo>)),
)]
async fn list_scopes(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> JsonReply<Page<ScopeInfo>> {
    let scopes = app
        .broker
        .views
        .list_scopes(&caller, &name, &paging)
        .await?;
    Ok(Json(scopes))
}

/// Delete a scope; its alerts are cancelled
#[utoipa::path(
    delete, path = "/views/{name}/scopes", tag = "Views",
    params(("name" = String, Path), ScopeQuery),
    responses((status = 204, description = "Done")),
)]
async fn delete_scope(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(ScopeQuery { scope }): Query<ScopeQuery>,
) -> EmptyReply {
    app.broker
        .views
        .delete_scope(&caller, &name, &scope)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ScopeQuery {
    /// May be empty, as the default scope's name is.
    scope: String,
}

/// The recipes that a view can name
#[utoipa::path(
    get, path = "/recipes", tag = "Views",
    responses((status = 200, description = "Done", body = Page<Recipe>)),
)]
async fn list_recipes(_: ApiCaller) -> Json<Page<Recipe>> {
    Json(single_page(Recipe::all().to_vec()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AudienceQuery {
    /// With `owners`, the suggestions are those to make once for everybody.
    #[param(inline)]
    audience: Option<SubscriptionAudience>,
}

/// The subscriptions that a view's recipe suggests to you, each ready to be posted
#[utoipa::path(
    get, path = "/views/{name}/suggestions", tag = "Views",
    params(("name" = String, Path), AudienceQuery),
    responses((status = 200, description = "Done", body = Page<SubscriptionSpec>)),
)]
async fn list_suggestions(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(AudienceQuery { audience }): Query<AudienceQuery>,
) -> JsonReply<Page<SubscriptionSpec>> {
    let subscriptions = app
        .broker
        .subscriptions
        .suggestions(&caller, &name, audience)
        .await?;
    Ok(Json(single_page(subscriptions)))
}

/// Subscribe to all of a view's suggestions that you do not have yet, on all your channels
#[utoipa::path(
    post, path = "/views/{name}/suggestions", tag = "Views",
    params(("name" = String, Path), AudienceQuery),
    responses((status = 200, description = "Done", body = Page<SubscriptionInfo>)),
)]
async fn take_suggestions(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Path(name): Path<String>,
    Query(AudienceQuery { audience }): Query<AudienceQuery>,
) -> JsonReply<Page<SubscriptionInfo>> {
    let subscriptions = &app.broker.subscriptions;
    let taken = subscriptions
        .take_suggestions(&caller, &name, audience)
        .await?;
    Ok(Json(single_page(taken)))
}
