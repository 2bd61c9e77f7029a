//! Downloading a site file, and applying one that is pasted in.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_DISPOSITION;
use serde::Serialize;
use serde_json::json;
use xsieve_broker::{Applied, ApplyRequest, Broker, Caller, Error, SiteFile, digest};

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
    text: String,
    prune: bool,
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
    let mut page = SiteFilesPage {
        text: form.text("text").into(),
        prune: form.has("prune"),
        ..SiteFilesPage::default()
    };
    let refusal = fill_in(&mut page, &request.broker, &me, &form).await.err();
    request.show_form("site-files", &page, refusal)
}

async fn fill_in(
    page: &mut SiteFilesPage,
    broker: &Broker,
    me: &Caller,
    form: &Form,
) -> Result<(), Error> {
    let file = SiteFile {
        name: "the file".into(),
        text: page.text.clone(),
        ..SiteFile::default()
    };
    let mut wanted = ApplyRequest {
        files: vec![file],
        dry_run: true,
        prune: page.prune,
    };
    let difference = broker.site_files.apply(me, wanted.clone()).await?;
    page.seen = fingerprint(&page.text, &difference);
    page.outcome = Some(difference);
    if form.text("do") != "apply" {
        return Ok(());
    }

    if form.text("seen") != page.seen {
        return Err(Error::conflict(
            "the difference is no longer the one that you saw, so nothing was applied; check it again",
        ));
    }
    wanted.dry_run = false;
    page.outcome = Some(broker.site_files.apply(me, wanted).await?);
    Ok(())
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
