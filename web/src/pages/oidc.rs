//! Signing in through an OpenID Connect provider.

use axum::Router;
use serde::{Deserialize, Serialize};
use xsieve_broker::{Admission, Error};

use super::accounts::check_admission;
use super::cookies::PENDING_SIGN_IN;
use super::entering::{Entry, enter};
use super::request::{PageRequest, PageResponse};
use crate::endpoint::get;
use crate::extract::Query;
use crate::openid::{self, OidcSettings, SignInSecrets};
use crate::site::App;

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

/// Where someone wants to go once they are signed in, what invited them, and their browser's zone.
#[derive(Serialize, Deserialize)]
struct SignInWish {
    next: Option<String>,
    invitation: Option<String>,
    timezone: Option<String>,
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
    format!("{}/oidc/callback", app.broker.node.settings().public_url)
}

async fn start(mut request: PageRequest, Query(wish): Query<SignInWish>) -> PageResponse {
    let app = &request.app;
    let started = openid::start_sign_in(provider(app)?, callback_url(app)).await?;

    let pending = PendingSignIn {
        secrets: started.secrets,
        wish,
    };
    request.set_cookie(PENDING_SIGN_IN.with_json(app, &pending));
    request.redirect_to_url(&started.url)
}

async fn callback(mut request: PageRequest, Query(answer): Query<ProviderAnswer>) -> PageResponse {
    let PendingSignIn { secrets, wish } = pending_sign_in(&request, &answer)?;
    let Some(code) = answer.code else {
        let cause = answer.error.unwrap_or_default();
        return Err(Error::forbidden(format!("the provider refused: {cause}")).into());
    };
    request.set_cookie(PENDING_SIGN_IN.removal(&request.app));

    let app = &request.app;
    let provider = provider(app)?;
    let person = openid::finish_sign_in(provider, callback_url(app), code, secrets).await?;

    let admission = admission_of_newcomer(app, provider, wish.invitation).await;

    let session = app.broker.accounts.log_in_as(person, admission).await?;
    let entry = Entry {
        session,
        zone: wish.timezone.as_deref(),
        next: wish.next.as_deref().unwrap_or_default(),
        news: None,
    };
    enter(request, entry).await
}

/// The sign-in that this browser started, if that is the one which the provider answers.
fn pending_sign_in(request: &PageRequest, answer: &ProviderAnswer) -> Result<PendingSignIn, Error> {
    match request.cookies.get_json::<PendingSignIn>(PENDING_SIGN_IN) {
        Some(pending) if answer.state.as_ref() == Some(&pending.secrets.state) => Ok(pending),
        _ => Err(Error::forbidden(
            "this sign-in did not start here, or took too long; try again",
        )),
    }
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
