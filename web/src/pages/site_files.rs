//! Downloading a site file, and applying one that is pasted in.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use serde::Serialize;
use serde_json::json;
use xsieve_broker::{Applied, ApplyRequest, Error, SiteFile, digest};

use super::form::Form;
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::http::respond_with;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/site-files", get(show))
        .route("/site-files", post(compare_or_apply))
        .route("/site-files/export", get(export))
}

#[derive(Default, Serialize)]
struct SiteFilesPage {
    /// This is what applying the file would change.
    outcome: Option<Applied>,
    /// The form sends this back, to say which difference its user has seen.
    seen: String,
}

async fn show(SignedIn(request, _): SignedIn) -> PageResponse {
    request.show("site-files", &SiteFilesPage::default())
}

async fn export(SignedIn(request, me): SignedIn) -> PageResponse {
    let text = request.broker.site_files.export(&me).await?;
    let download = HeaderValue::from_static("attachment; filename=site.toml");

    let mut response = respond_with("text/plain; charset=utf-8", text.into());
    response.headers_mut().insert(CONTENT_DISPOSITION, download);
    Ok(response)
}

async fn compare_or_apply(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let text = form.text("text");
    let file = SiteFile {
        name: "the file".into(),
        text: text.into(),
        ..SiteFile::default()
    };
    let mut wanted = ApplyRequest {
        files: vec![file],
        dry_run: true,
        prune: form.has("prune"),
    };
    let site_files = &request.broker.site_files;
    let compared = site_files.apply(&me, wanted.clone()).await;
    let difference = compared.map_err(|error| error.with_field("text"))?;
    let seen = fingerprint(text, &difference);

    let wants_it_applied = form.text("do") == "apply";
    if wants_it_applied && form.text("seen") == seen {
        wanted.dry_run = false;
        let applied = site_files.apply(&me, wanted).await?;
        return request.report_done("/site-files", &describe(&applied));
    }

    let refusal = wants_it_applied.then(|| {
        Error::conflict(
            "the difference is no longer the one that you saw, so nothing was applied; check it again",
        )
    });
    let page = SiteFilesPage {
        outcome: Some(difference),
        seen,
    };
    request.show_as_sent("site-files", &page, refusal)
}

fn describe(applied: &Applied) -> String {
    let count = applied.changes.len();
    let noun = if count == 1 { "change" } else { "changes" };
    let mut parts = vec![format!("the file is applied, with {count} {noun}")];
    parts.extend(applied.warnings.iter().cloned());
    parts.join("; ")
}

/// It leaves out the new values, as a silence's start moves with the clock.
fn fingerprint(text: &str, difference: &Applied) -> String {
    let outline = difference.changes.iter().map(|change| {
        let fields: Vec<_> = change
            .fields
            .iter()
            .map(|field| (&field.field, &field.before))
            .collect();
        json!([
            change.action,
            change.kind,
            change.owner,
            change.name,
            fields
        ])
    });
    digest(json!([text.trim(), outline.collect::<Vec<_>>()]).to_string())
}
