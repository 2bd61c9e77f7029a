//! The client of an OpenID Connect provider: the authorization code flow, with PKCE.
//!
//! `openidconnect`'s types have up to 17 parameters. They stay in this module, whose two functions
//! take and return plain strings, in boxed futures.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreIdTokenClaims, CoreProviderMetadata,
};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

const PROVIDER_TIMEOUT: Duration = Duration::from_secs(15);

pub struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// What the button calls the provider.
    pub name: String,
    /// Whoever the provider knows gets an account, without an invitation.
    pub auto_register: bool,
}

/// The secrets that tie the provider's answer to the sign-in that asked for it.
#[derive(Serialize, Deserialize)]
pub(crate) struct SignInSecrets {
    pub state: String,
    nonce: String,
    verifier: String,
}

pub(crate) struct StartedSignIn {
    /// The browser is sent to this page of the provider.
    pub url: String,
    pub secrets: SignInSecrets,
}

/// Someone whom the provider vouches for.
pub(crate) struct ProvenIdentity {
    pub issuer: String,
    pub subject: String,
    /// The name that a new account would get.
    pub name: String,
}

type ProviderClient = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub(crate) fn start_sign_in(
    settings: &OidcSettings,
    callback_url: String,
) -> BoxFuture<'_, Result<StartedSignIn, Problem>> {
    Box::pin(async move {
        let client = discover(settings, callback_url).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scope(Scope::new("profile".into()))
            .add_scope(Scope::new("email".into()))
            .set_pkce_challenge(challenge)
            .url();

        let secrets = SignInSecrets {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok(StartedSignIn {
            url: url.into(),
            secrets,
        })
    })
}

/// Exchanges the code that the browser brought back for an ID token, and verifies that.
pub(crate) fn finish_sign_in(
    settings: &OidcSettings,
    callback_url: String,
    code: String,
    secrets: SignInSecrets,
) -> BoxFuture<'_, Result<ProvenIdentity, Problem>> {
    Box::pin(async move {
        let client = discover(settings, callback_url).await?;
        let tokens = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(failed)?
            .set_pkce_verifier(PkceCodeVerifier::new(secrets.verifier))
            .request_async(&fetch)
            .await
            .map_err(failed)?;

        let Some(token) = tokens.id_token() else {
            let cause = "the provider sent no ID token";
            return Err(Problem::new(StatusCode::BAD_GATEWAY, cause.into()));
        };
        let nonce = Nonce::new(secrets.nonce);
        let claims = token
            .claims(&client.id_token_verifier(), &nonce)
            .map_err(failed)?;
        Ok(ProvenIdentity {
            issuer: claims.issuer().to_string(),
            subject: claims.subject().to_string(),
            name: name_in(claims).into(),
        })
    })
}

fn name_in(claims: &CoreIdTokenClaims) -> &str {
    if let Some(name) = claims.preferred_username() {
        return name;
    }
    if let Some(email) = claims.email() {
        return email;
    }
    claims.subject()
}

/// The provider is discovered at each sign-in, so that its keys are always current.
async fn discover(
    settings: &OidcSettings,
    callback_url: String,
) -> Result<ProviderClient, Problem> {
    let issuer = IssuerUrl::new(settings.issuer.clone()).map_err(failed)?;
    let provider = CoreProviderMetadata::discover_async(issuer, &fetch)
        .await
        .map_err(failed)?;

    let callback_url = RedirectUrl::new(callback_url).map_err(failed)?;
    let id = ClientId::new(settings.client_id.clone());
    let secret = settings.client_secret.clone().map(ClientSecret::new);
    Ok(CoreClient::from_provider_metadata(provider, id, secret).set_redirect_uri(callback_url))
}

async fn fetch(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(PROVIDER_TIMEOUT)
        .build()?;
    let received = client.execute(request.try_into()?).await?;

    let mut response = HttpResponse::default();
    *response.status_mut() = received.status();
    *response.headers_mut() = received.headers().clone();
    *response.body_mut() = received.bytes().await?.into();
    Ok(response)
}

fn failed(error: impl std::error::Error) -> Problem {
    provider_failed(&xsieve_broker::explain(&error))
}

fn provider_failed(cause: &str) -> Problem {
    tracing::warn!("OpenID Connect failed: {cause}");
    let detail = format!("signing in through the provider failed: {cause}");
    Problem::new(StatusCode::BAD_GATEWAY, detail)
}
