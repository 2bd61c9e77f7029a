//! Signing in through an OpenID Connect provider.

use axum::Router;
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use xsieve_broker::{Admission, Error};

use super::accounts::check_admission;
use super::{Page, Visit};
use crate::extract::Query;
use crate::openid::{self, OidcSettings, SignInSecrets};
use crate::site::App;

const PENDING_COOKIE: &str = "xsieve_oidc";
const PENDING_SECONDS: u32 = 600;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/oidc/start", get(start))
        .route("/oidc/callback", get(callback))
}

/// What the browser keeps while it is away at the provider.
#[derive(Serialize, Deserialize)]
struct PendingSignIn {
    #[serde(flatten)]
    secrets: SignInSecrets,
    wish: SignInWish,
}

/// Where someone wants to go once they are signed in, and what invited them.
#[derive(Serialize, Deserialize)]
struct SignInWish {
    next: Option<String>,
    invitation: Option<String>,
}

#[derive(Deserialize)]
struct ProviderAnswer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

fn provider(app: &App) -> Result<&OidcSettings, Error> {
    app.oidc
        .as_ref()
        .ok_or_else(|| Error::not_found("OpenID Connect provider here"))
}

fn callback_url(app: &App) -> String {
    format!("{}/oidc/callback", app.broker.settings().public_url)
}

async fn start(mut visit: Visit, Query(wish): Query<SignInWish>) -> Page {
    let app = &visit.app;
    let started = openid::start_sign_in(provider(app)?, callback_url(app)).await?;

    let pending = PendingSignIn {
        secrets: started.secrets,
        wish,
    };
    visit.set_cookie(
        PENDING_COOKIE,
        &BASE64.encode(serde_json::json!(pending).to_string()),
        PENDING_SECONDS,
    );
    visit.leave_for(&started.url)
}

async fn callback(mut visit: Visit, Query(answer): Query<ProviderAnswer>) -> Page {
    let pending = visit
        .cookie(PENDING_COOKIE)
        .and_then(|text| serde_json::from_slice::<PendingSignIn>(&BASE64.decode(text).ok()?).ok());
    let pending = pending.filter(|pending| answer.state.as_ref() == Some(&pending.secrets.state));
    let Some(PendingSignIn { secrets, wish }) = pending else {
        let cause = "this sign-in did not start here, or took too long; try again";
        return Err(Error::forbidden(cause).into());
    };
    let Some(code) = answer.code else {
        let cause = answer.error.unwrap_or_default();
        return Err(Error::forbidden(format!("the provider refused: {cause}")).into());
    };
    visit.set_cookie(PENDING_COOKIE, "", 0);

    let app = &visit.app;
    let provider = provider(app)?;
    let proven = openid::finish_sign_in(provider, callback_url(app), code, secrets).await?;

    let admission = admission_of_newcomer(app, provider, wish.invitation).await;
    let identity = (proven.issuer, proven.subject);
    let session = app
        .broker
        .log_in_as(identity, &proven.name, admission)
        .await?;
    visit.signed_in(&session).go(&wish.next.unwrap_or_default())
}

/// The grounds on which someone who has no account yet would get one.
async fn admission_of_newcomer(
    app: &App,
    provider: &OidcSettings,
    invitation: Option<String>,
) -> Option<Admission> {
    if provider.auto_register && invitation.is_none() {
        return Some(Admission::Open);
    }
    let admission = invitation.map_or(Admission::Open, Admission::Invited);
    check_admission(app, &admission).await.ok()?;
    Some(admission)
}
