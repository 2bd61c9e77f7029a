//! Views, their scopes, and publishing to them.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use xsieve_broker::{
    Backtest, Draft, Error, ErrorKind, Page, Paging, Patch, Preview, Publication, Receipt, Recipe,
    ScopeInfo, SubscriptionSpec, ViewInfo, ViewSpec,
};
use xsieve_formats::{Origin, Reading};

use super::{Done, Reply, done, ok, whole};
use crate::App;
use crate::admission::Share;
use crate::extract::{Bearer, Json, Path, Query, User, converted, discard, read_body};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_views))
        .routes(routes!(read_view, put_view, change_view, delete_view))
        .routes(routes!(preview))
        .routes(routes!(backtest))
        .routes(routes!(list_scopes, delete_scope))
        .routes(routes!(publish))
        .routes(routes!(list_recipes))
        .routes(routes!(list_suggestions))
        .routes(routes!(note_heartbeat, forget_heartbeat))
}

/// The views that you can read or write
#[utoipa::path(
    get, path = "/views", tag = "Views",
    params(Paging),
    responses((status = 200, description = "Done", body = Page<ViewInfo>)),
)]
async fn list_views(
    State(app): State<App>,
    User(caller): User,
    Query(paging): Query<Paging>,
) -> Reply<Page<ViewInfo>> {
    ok(app.broker.views(&caller, &paging).await)
}

/// One view
#[utoipa::path(
    get, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = ViewInfo)),
)]
async fn read_view(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<ViewInfo> {
    ok(app.broker.view(&caller, &name).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(fields): Json<Patch>,
) -> Reply<ViewInfo> {
    ok(app.broker.put_view_fields(&caller, &name, fields).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(patch): Json<Patch>,
) -> Reply<ViewInfo> {
    ok(app.broker.change_view(&caller, &name, patch).await)
}

/// Delete a view and its data; its alerts are cancelled
#[utoipa::path(
    delete, path = "/views/{name}", tag = "Views",
    params(("name" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn delete_view(State(app): State<App>, User(caller): User, Path(name): Path<String>) -> Done {
    done(app.broker.delete_view(&caller, &name).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(draft): Json<Draft>,
) -> Reply<Preview> {
    ok(app.broker.preview(&caller, &name, draft).await)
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
    User(caller): User,
    Path(name): Path<String>,
    Json(draft): Json<Draft>,
) -> Reply<Backtest> {
    ok(app.broker.backtest(&caller, &name, draft).await)
}

/// A view's scopes
#[utoipa::path(
    get, path = "/views/{name}/scopes", tag = "Views",
    params(("name" = String, Path), Paging),
    responses((status = 200, description = "Done", body = Page<ScopeInfo>)),
)]
async fn list_scopes(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Reply<Page<ScopeInfo>> {
    ok(app.broker.scopes(&caller, &name, &paging).await)
}

/// Delete a scope; its alerts are cancelled
#[utoipa::path(
    delete, path = "/views/{name}/scopes", tag = "Views",
    params(("name" = String, Path), NamedScope),
    responses((status = 204, description = "Done")),
)]
async fn delete_scope(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
    Query(named): Query<NamedScope>,
) -> Done {
    done(app.broker.delete_scope(&caller, &name, &named.scope).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct NamedScope {
    /// May be empty, as the default scope's name is.
    scope: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AnyScope {
    /// By default the token's own, or the empty one.
    scope: Option<String>,
}

/// Publish data; the reply comes once all that follows from it is on disk
#[utoipa::path(
    post, path = "/views/{name}/publications", tag = "Views",
    params(
        ("name" = String, Path), AnyScope,
        ("format" = Option<String>, Query, description = "xml, json, jsonl, csv, tsv, ldif, prometheus, netlogger or lines; by default by the content type, or the first bytes"),
        ("encoding" = Option<String>, Query, description = "Of anything but XML"),
        ("delimiter" = Option<String>, Query, description = "What parts a table's cells"),
        ("decimal" = Option<String>, Query, description = "How a table writes fractions: point, comma or keep"),
        ("header" = Option<u32>, Query, description = "The line that names a table's columns"),
        ("Idempotency-Key" = Option<String>, Header, description = "Repeats the first reply for 24 hours"),
    ),
    request_body(content((inline(super::File) = "application/octet-stream"), (String = "application/xml"))),
    responses((status = 200, description = "Accepted", body = Receipt)),
)]
async fn publish(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path(view): Path<String>,
    Query(AnyScope { scope }): Query<AnyScope>,
    Query(reading): Query<Reading>,
    request: Request,
) -> Reply<Receipt> {
    let (
        Parts {
            headers,
            extensions,
            ..
        },
        body,
    ) = request.into_parts();
    let limits = &app.broker.settings().limits;
    if let Err(refusal) = app
        .broker
        .check_may_publish(&credential, &view, scope.as_deref())
        .await
    {
        discard(body).await;
        return Err(refusal.into());
    }
    let named = |error: Error| {
        if error.is(ErrorKind::TooLarge) {
            limits.publication_too_large()
        } else {
            error
        }
    };
    let body = read_body(body, limits.publication_bytes)
        .await
        .map_err(named);
    let arrival = app
        .broker
        .note_arrival(&credential, &view, scope.as_deref());
    let content_type = headers
        .get("content-type")
        .and_then(|value| value.to_str().ok());
    let sent = body.as_ref().map_or(0, Vec::len);
    let convert =
        async { converted(&app.broker, body?, reading, Origin::new(content_type, "")).await };
    let data = match convert.await {
        Ok(data) => data,
        Err(refusal) => {
            app.broker
                .note_refusal(&credential, &view, scope.as_deref(), &refusal)
                .await;
            return Err(refusal.into());
        }
    };
    extensions.get::<Arc<Share>>().map_or(Ok(()), |share| {
        share.grow(data.xml.len().saturating_sub(sent))
    })?;
    let idempotency_key = headers
        .get("idempotency-key")
        .map(|key| key.as_bytes().escape_ascii().to_string());
    let publication = Publication {
        view,
        scope,
        body: data.xml,
        idempotency_key,
        conversion: data.conversion,
    };
    ok(app
        .broker
        .publish_arrived(arrival, &credential, publication)
        .await)
}

/// The recipes that a view can name
#[utoipa::path(
    get, path = "/recipes", tag = "Views",
    responses((status = 200, description = "Done", body = Page<Recipe>)),
)]
async fn list_recipes(_: User) -> Json<Page<Recipe>> {
    Json(whole(Recipe::all().to_vec()))
}

/// The subscriptions that a view's recipe suggests to you, each ready to be posted
#[utoipa::path(
    get, path = "/views/{name}/suggestions", tag = "Views",
    params(("name" = String, Path)),
    responses((status = 200, description = "Done", body = Page<SubscriptionSpec>)),
)]
async fn list_suggestions(
    State(app): State<App>,
    User(caller): User,
    Path(name): Path<String>,
) -> Reply<Page<SubscriptionSpec>> {
    ok(app.broker.suggestions(&caller, &name).await.map(whole))
}

/// Say that a service is alive, to the heartbeat source of this view
#[utoipa::path(
    post, path = "/views/{name}/heartbeats/{service}", tag = "Views",
    params(("name" = String, Path), ("service" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn note_heartbeat(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path((view, service)): Path<(String, String)>,
) -> Done {
    done(
        app.broker
            .note_heartbeat(&credential, &view, &service)
            .await,
    )
}

/// Stop waiting for a service to call in
#[utoipa::path(
    delete, path = "/views/{name}/heartbeats/{service}", tag = "Views",
    params(("name" = String, Path), ("service" = String, Path)),
    responses((status = 204, description = "Done")),
)]
async fn forget_heartbeat(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path((view, service)): Path<(String, String)>,
) -> Done {
    done(
        app.broker
            .forget_heartbeat(&credential, &view, &service)
            .await,
    )
}
