//! Listing, importing and deleting traces, and the page on which a script draws one.

use axum::Router;
use serde::Serialize;
use xsieve_broker::{Caller, Error, Paging, Role};
use xsieve_rgma::Listing;
use xsieve_rgma::traces::{ImportedTrace, TraceInfo, TraceSpec, name_from_file};

use crate::body::unpacked_text_of;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::pages::form::{Form, names_in};
use crate::pages::request::{PageRequest, PageResponse, SignedIn, url_encoded};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/traces", get(traces_page))
        .route("/traces", post(import_trace))
        .route("/traces/{name}", get(trace_page))
        .route("/traces/{name}", post(delete_trace))
}

#[derive(Serialize)]
struct TracesPage {
    traces: Listing<TraceInfo>,
}

#[derive(Serialize)]
struct TracePage {
    name: String,
}

async fn traces_page(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let page = TracesPage {
        traces: request.app.rgma.traces(&me, &paging).await?,
    };
    request.show("traces", &page)
}

/// The page can be opened before the program has published anything, and then waits for it.
async fn trace_page(SignedIn(request, _): SignedIn, Path(name): Path<String>) -> PageResponse {
    request.show("trace", &TracePage { name })
}

async fn import_trace(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let trace = import_from_form(&request, &me, form).await?;
    let path = format!("/traces/{}", url_encoded(&trace.name));
    request.report_done(&path, &describe(&trace))
}

async fn import_from_form(
    request: &PageRequest,
    me: &Caller,
    form: Form,
) -> Result<ImportedTrace, Error> {
    me.require(Role::Publisher)?;
    let name = match form.filled("name") {
        Some(name) => name.to_owned(),
        None => name_from_file(form.upload_name.as_ref()),
    };
    let spec = TraceSpec {
        name,
        keep: form.parse("keep")?,
        visible_to: form.filled("visible_to").map(names_in),
    };

    let json = match form.filled("pasted") {
        Some(pasted) if form.upload.is_empty() => pasted.to_owned(),
        None if form.upload.is_empty() => {
            return Err(Error::invalid_field("file", "choose one that is not empty"));
        }
        _ => unpacked_text_of(&request.broker, form.upload.into()).await?,
    };
    request.app.rgma.import_trace(me, spec, json).await
}

fn describe(trace: &ImportedTrace) -> String {
    let mut parts = vec![format!(
        "the trace is imported, and kept for {}",
        trace.keep
    )];
    parts.extend(trace.warnings.iter().cloned());
    for skipped in &trace.skipped {
        parts.push(format!("skipped {}: {}", skipped.what, skipped.count));
    }
    parts.join("; ")
}

async fn delete_trace(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    _: Form,
) -> PageResponse {
    let outcome = request.app.rgma.delete_trace(&me, &name).await;
    request.report("/traces", outcome, "The trace is deleted.")
}
