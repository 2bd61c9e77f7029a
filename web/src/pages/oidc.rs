//! Signing in through an OpenID Connect provider: the authorization code flow, with PKCE.

use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet,
};
use openidconnect::{
    HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};
use xsieve_broker::{Admission, Error};

use super::{Page, Visit};
use crate::extract::Query;
use crate::{App, Problem};

const PENDING: &str = "xsieve_oidc";

pub struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// What the button calls the provider.
    pub name: String,
    /// Whoever the provider knows gets an account, without an invitation.
    pub auto_register: bool,
}

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// What the browser keeps while it is away at the provider.
#[derive(Serialize, Deserialize)]
struct Pending {
    state: String,
    nonce: String,
    verifier: String,
    wish: Wish,
}

#[derive(Serialize, Deserialize)]
struct Wish {
    next: Option<String>,
    invitation: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/oidc/start", get(start))
        .route("/oidc/callback", get(callback))
}

fn failed(error: impl std::error::Error) -> Problem {
    let cause = xsieve_notifiers::explain(&error);
    tracing::warn!("OpenID Connect failed: {cause}");
    Problem::new(
        StatusCode::BAD_GATEWAY,
        format!("signing in through the provider failed: {cause}"),
    )
}

async fn fetch(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(15))
        .build()?;
    let response = client.execute(request.try_into()?).await?;
    let mut answer = HttpResponse::default();
    (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
    *answer.body_mut() = response.bytes().await?.into();
    Ok(answer)
}

/// Discovered at each sign-in, so that the provider's keys are always current.
async fn client(app: &App) -> Result<(Client, &OidcSettings), Problem> {
    let settings = app
        .oidc
        .as_ref()
        .ok_or(Error::not_found("OpenID Connect provider here"))?;
    let provider = CoreProviderMetadata::discover_async(
        IssuerUrl::new(settings.issuer.clone()).map_err(failed)?,
        &fetch,
    )
    .await
    .map_err(failed)?;
    let back = RedirectUrl::new(format!(
        "{}/oidc/callback",
        app.broker.settings().public_url
    ))
    .map_err(failed)?;
    let (id, secret) = (
        ClientId::new(settings.client_id.clone()),
        settings.client_secret.clone().map(ClientSecret::new),
    );
    Ok((
        CoreClient::from_provider_metadata(provider, id, secret).set_redirect_uri(back),
        settings,
    ))
}

async fn start(mut visit: Visit, Query(wish): Query<Wish>) -> Page {
    let ((client, _), (challenge, verifier)) = (
        client(&visit.app).await?,
        PkceCodeChallenge::new_random_sha256(),
    );
    let request = client.authorize_url(
        CoreAuthenticationFlow::AuthorizationCode,
        CsrfToken::new_random,
        Nonce::new_random,
    );
    let (url, state, nonce) = request
        .add_scopes(["profile", "email"].map(|name| Scope::new(name.into())))
        .set_pkce_challenge(challenge)
        .url();
    let pending = Pending {
        state: state.into_secret(),
        nonce: nonce.secret().clone(),
        verifier: verifier.into_secret(),
        wish,
    };
    visit.set_cookie(
        PENDING,
        &BASE64.encode(serde_json::json!(pending).to_string()),
        600,
    );
    visit.leave_for(url.as_str())
}

async fn callback(mut visit: Visit, Query(answer): Query<Answer>) -> Page {
    let pending = visit
        .cookie(PENDING)
        .and_then(|text| serde_json::from_slice::<Pending>(&BASE64.decode(text).ok()?).ok());
    let pending = pending.filter(|pending| answer.state.as_ref() == Some(&pending.state));
    let pending = pending.ok_or(Error::forbidden(
        "this sign-in did not start here, or took too long; try again",
    ))?;
    let code = answer.code.ok_or_else(|| {
        Error::forbidden(format!(
            "the provider refused: {}",
            answer.error.unwrap_or_default()
        ))
    })?;
    visit.set_cookie(PENDING, "", 0);

    let app = visit.app.clone();
    let (client, settings) = client(&app).await?;
    let exchange = client
        .exchange_code(AuthorizationCode::new(code))
        .map_err(failed)?;
    let tokens = exchange
        .set_pkce_verifier(PkceCodeVerifier::new(pending.verifier))
        .request_async(&fetch)
        .await
        .map_err(failed)?;
    let token = tokens
        .id_token()
        .ok_or_else(|| Problem::new(StatusCode::BAD_GATEWAY, "the provider sent no ID token"))?;
    let claims = token
        .claims(&client.id_token_verifier(), &Nonce::new(pending.nonce))
        .map_err(failed)?;

    let name = claims
        .preferred_username()
        .map(|name| name.as_str())
        .or(claims.email().map(|email| email.as_str()))
        .unwrap_or(claims.subject());
    let admission = pending
        .wish
        .invitation
        .map_or(Admission::Open, Admission::Invited);
    let is_admitted = settings.auto_register && matches!(admission, Admission::Open)
        || super::accounts::check_admission(&app, &admission)
            .await
            .is_ok();
    let identity = (claims.issuer().to_string(), claims.subject().to_string());
    let session = app
        .broker
        .log_in_as(identity, name, is_admitted.then_some(admission))
        .await?;
    visit
        .signed_in(&session)
        .go(&pending.wish.next.unwrap_or_default())
}
