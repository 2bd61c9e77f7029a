//! Listing, setting and ending silences.

use axum::Router;
use jiff::civil::DateTime;
use serde::Serialize;
use xsieve_broker::{
    Broker, Caller, Error, Page, Paging, SilenceGroup, SilenceId, SilencePreview, SilenceSpec,
    SubscriptionInfo, TeamInfo, Time, ViewInfo,
};
use xsieve_templates::thousands;

use super::form::Form;
use super::on_call::own_teams;
use super::paging::{paged, unpaged};
use super::request::{PageResponse, SignedIn};
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

/// These are plain text both in the form and in the API.
const TEXT_FIELDS: [&str; 9] = [
    "subscription",
    "view",
    "scope",
    "key",
    "host",
    "xpath",
    "for",
    "schedule",
    "comment",
];

const ADVICE_ON_HOSTS: &str = "If you expected some: a record's host is what its view's setting Host \
    gives, or else its scope. Without that setting, silence by Key.";

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/silences", get(list_silences))
        .route("/silences", post(add_silence))
        .route("/silences/{id}/end", post(end_silence))
}

#[derive(Serialize)]
struct SilencesPage {
    silences: Page<SilenceGroup>,
    subscriptions: Vec<SubscriptionInfo>,
    views: Vec<ViewInfo>,
    teams: Vec<TeamInfo>,
    preview: Option<SilencePreview>,
    /// Why the preview may be empty.
    advice: Option<&'static str>,
}

impl SilencesPage {
    async fn load(broker: &Broker, me: &Caller, paging: Paging) -> Result<Self, Error> {
        Ok(Self {
            silences: broker.silences.list_groups(me, &paged(paging)).await?,
            subscriptions: broker.subscriptions.list(me, &unpaged()).await?.items,
            views: broker.views.list(me, &unpaged()).await?.items,
            teams: own_teams(broker, me).await?,
            preview: None,
            advice: None,
        })
    }
}

async fn list_silences(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let page = SilencesPage::load(&request.broker, &me, paging).await?;
    request.show("silences", &page)
}

async fn add_silence(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let broker = &request.broker;
    let spec = read_spec(&me, &form)?;
    let preview = broker.silence_previews.preview(&me, spec.clone()).await?;
    let advice = (preview.covered == 0 && spec.host.is_some()).then_some(ADVICE_ON_HOSTS);
    if form.text("do") == "preview" {
        let mut page = SilencesPage::load(broker, &me, Paging::default()).await?;
        page.preview = Some(preview);
        page.advice = advice;
        return request.show_as_sent("silences", &page, None);
    }

    let mut made = broker.silences.create_all(&me, vec![spec]).await?;
    let warning = made.pop().and_then(|silence| silence.warning);
    let mut sentences = vec!["The silence is set.".into(), reach_in_words(&preview)];
    sentences.extend(warning);
    sentences.extend(advice.map(String::from));
    request.report_done("/silences", &sentences.join(" "))
}

/// A slip makes a silence cover nothing, or everything, and either must show at once.
fn reach_in_words(preview: &SilencePreview) -> String {
    let at_least = if preview.is_partial { "at least " } else { "" };
    match preview.covered {
        0 => "It fits no alert that is open now.".into(),
        1 => format!("It fits {at_least}1 open alert."),
        count => format!("It fits {at_least}{} open alerts.", thousands(count)),
    }
}

fn read_spec(me: &Caller, form: &Form) -> Result<SilenceSpec, Error> {
    let mut spec: SilenceSpec = form.read(&TEXT_FIELDS)?;
    match form.choice("whose") {
        ("everyone", _) => spec.everyone = true,
        ("team", name) => spec.team = name.map(String::from),
        _ => {}
    }
    if let Some(start) = form.filled("starts_at") {
        let start = in_own_zone(me, start)
            .map_err(|error| Error::invalid_field("starts_at", &error).with_source(error))?;
        spec.starts_at = Some(start);
    }
    Ok(spec)
}

/// A browser sends a date and time without a zone.
fn in_own_zone(me: &Caller, text: &str) -> Result<Time, jiff::Error> {
    let local: DateTime = text.parse()?;
    let zoned = local.in_tz(&me.info().profile.timezone.0)?;
    Ok(zoned.timestamp().into())
}

async fn end_silence(
    SignedIn(request, me): SignedIn,
    Path(id): Path<SilenceId>,
    form: Form,
) -> PageResponse {
    if form.text("do") == "group" {
        let ended = request.broker.silences.delete_with_group(&me, id).await;
        return request.report("/silences", ended, "The silences have ended.");
    }
    let ended = request.broker.silences.delete(&me, id).await;
    request.report("/silences", ended, "The silence has ended.")
}
