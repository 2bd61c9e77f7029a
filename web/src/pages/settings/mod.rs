//! One's own profile, password and API tokens.

mod digest;

use axum::Router;
use digest::DigestTimes;
use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Error, TokenId, TokenInfo};

use super::form::Form;
use super::paging::unpaged;
use super::request::{PageResponse, SignedIn};
use super::revision::{Revision, opened_with};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/settings", get(show_settings))
        .route("/settings", post(save_profile))
        .route("/settings/password", post(change_password))
        .route("/settings/tokens", post(add_token))
        .route("/settings/tokens/{id}/revoke", post(revoke_token))
}

#[derive(Serialize)]
struct SettingsPage {
    profile: ProfileFields,
    /// The profile when the form was opened.
    opened: Value,
    next_report: String,
    zones: Vec<String>,
    tokens: Vec<TokenInfo>,
    /// A token that was just made, whose secret is shown this once.
    new_token: Option<Value>,
}

impl SettingsPage {
    async fn load(broker: &Broker, me: &Caller) -> Result<Self, Error> {
        let profile = json!(me.info().profile);
        let zones = jiff::tz::db().available().map(|name| name.to_string());
        Ok(Self {
            profile: ProfileFields::of_profile(&profile),
            opened: profile,
            next_report: broker.next_reports.of(me).await?.next_report,
            zones: zones.collect(),
            tokens: broker.tokens.list(me, &unpaged()).await?.items,
            new_token: None,
        })
    }
}

/// What the fields of the profile's form show.
#[derive(Serialize)]
struct ProfileFields {
    interval: String,
    times: String,
    weekdays: bool,
    list_open: bool,
    critical_waits: bool,
    timezone: String,
    quiet_from: String,
    quiet_to: String,
}

impl ProfileFields {
    /// The profile is given as the API writes it, since the form shows the same texts.
    fn of_profile(profile: &Value) -> Self {
        let text = |name| profile[name].as_str().unwrap_or_default();
        let digest = DigestTimes::from_schedule(text("schedule"));
        let (quiet_from, quiet_to) = text("quiet_hours").split_once('-').unwrap_or_default();
        Self {
            interval: text("interval").into(),
            times: digest.times,
            weekdays: digest.weekdays_only,
            list_open: profile["list_open"] == true,
            critical_waits: profile["critical_waits"] == true,
            timezone: text("timezone").into(),
            quiet_from: quiet_from.into(),
            quiet_to: quiet_to.into(),
        }
    }
}

async fn show_settings(SignedIn(request, me): SignedIn) -> PageResponse {
    let mut page = SettingsPage::load(&request.broker, &me).await?;
    page.new_token = request.just_made();
    request.show("settings", &page)
}

async fn save_profile(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let opened = opened_with(&form, json!(me.info().profile))?;
    revise_profile(&request.broker, &me, &form, &opened).await?;
    request.report_done("/settings", "Your profile is saved.")
}

async fn revise_profile(
    broker: &Broker,
    me: &Caller,
    form: &Form,
    opened: &Value,
) -> Result<(), Error> {
    let saved = json!({
        "interval": form.text("interval"),
        "schedule": read_schedule(form, opened)?,
        "timezone": form.text("timezone").trim(),
        "quiet_hours": read_quiet_hours(form),
        "list_open": form.has("list_open"),
        "critical_waits": form.has("critical_waits"),
    });
    let patch = Revision::new(opened.clone(), saved).patch();
    broker.users.change_profile(me, patch).await?;
    Ok(())
}

fn read_schedule(form: &Form, opened: &Value) -> Result<Option<String>, Error> {
    let digest = DigestTimes {
        times: form.text("times").trim().into(),
        weekdays_only: form.has("weekdays"),
    };
    digest.to_schedule(opened["schedule"].as_str())
}

fn read_quiet_hours(form: &Form) -> Option<String> {
    if !form.has("quiet_from") && !form.has("quiet_to") {
        return None;
    }
    let from = form.text("quiet_from");
    let to = form.text("quiet_to");
    Some(format!("{from}-{to}"))
}

async fn change_password(SignedIn(mut request, me): SignedIn, form: Form) -> PageResponse {
    let current = form.text("current").into();
    let new = form.text("password").into();
    let accounts = &request.broker.accounts;
    let session = accounts.change_password(&me, current, new).await?;
    request.start_session(session);
    let success = "Your password is changed, and other browsers are signed out.";
    request.report_done("/settings", success)
}

async fn add_token(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let spec = form.read(&["name", "view", "scope", "expire_after"])?;
    let token = request.broker.tokens.create_if_usable(&me, spec).await?;
    request.hand_over("/settings", &token)
}

async fn revoke_token(
    SignedIn(request, me): SignedIn,
    Path(id): Path<TokenId>,
    _: Form,
) -> PageResponse {
    let revoked = request.broker.tokens.revoke(&me, id).await;
    request.report("/settings", revoked, "The token is revoked.")
}
