//! The client of an OpenID Connect provider: the authorization code flow, with PKCE.
//!
//! `openidconnect`'s types have up to 17 parameters. They stay in this module, whose two functions
//! take and return plain data, in boxed futures.

mod claims;

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AccessToken, AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken,
    IdTokenClaims, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xsieve_broker::{GroupRules, ProvidedPerson};

use self::claims::Claims;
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
    /// These are asked for besides `openid`, `profile` and `email`.
    pub scopes: Vec<String>,
    pub name_claim: Option<String>,
    /// A name from `name_claim` leads to the account of that name, and to its records.
    pub trust_names: bool,
    pub groups_claim: Option<String>,
    pub group_rules: GroupRules,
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

/// The claims that have no type of their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    by_name: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

type WholeIdToken = IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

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
            .add_scopes(settings.scopes.iter().cloned().map(Scope::new))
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
) -> BoxFuture<'_, Result<ProvidedPerson, Problem>> {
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
        let token: WholeIdToken = token.to_string().parse().map_err(failed)?;
        let verified = verify(&client, &token, secrets.nonce)?;

        let mut claims = Claims::of(&verified);
        if claims.lack_something_for(settings) && client.user_info_url().is_some() {
            match user_info(&client, tokens.access_token(), verified.subject()).await {
                Ok(more) => claims.add(more),
                Err(problem)
                    if settings.name_claim.is_some() || settings.groups_claim.is_some() =>
                {
                    return Err(problem);
                }
                // It would only have given a nicer name.
                Err(_) => {}
            }
        }
        Ok(ProvidedPerson {
            identity: (
                verified.issuer().to_string(),
                verified.subject().to_string(),
            ),
            name: claims
                .name(settings)
                .map_err(|cause| provider_failed(&cause))?,
            is_name_trusted: settings.trust_names,
            membership: settings.group_rules.membership(&claims.groups(settings)),
            group_rules: settings.group_rules.clone(),
        })
    })
}

/// A token may have other audiences too, as Zitadel's have, if it says that it was issued to us.
fn verify(
    client: &ProviderClient,
    token: &WholeIdToken,
    nonce: String,
) -> Result<IdTokenClaims<OtherClaims, CoreGenderClaim>, Problem> {
    let verifier = client
        .id_token_verifier()
        .set_other_audience_verifier_fn(|_| true);
    let claims = token
        .claims(&verifier, &Nonce::new(nonce))
        .map_err(failed)?;
    let is_ours = claims.authorized_party() == Some(client.client_id());
    if claims.audiences().len() > 1 && !is_ours {
        return Err(provider_failed(
            "its ID token has several audiences, and its azp is not our client_id",
        ));
    }
    Ok(claims.clone())
}

async fn user_info(
    client: &ProviderClient,
    token: &AccessToken,
    subject: &SubjectIdentifier,
) -> Result<Claims, Problem> {
    let request = client
        .user_info(token.clone(), Some(subject.clone()))
        .map_err(failed)?;
    let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
        request.request_async(&fetch).await.map_err(failed)?;
    Ok(Claims::of(&info))
}

/// HTTP Basic is the standard's default, so the form is used only if nothing else will do.
fn way_to_send_the_secret(provider: &CoreProviderMetadata) -> AuthType {
    let methods = provider.token_endpoint_auth_methods_supported();
    let offers = |method| methods.is_some_and(|methods| methods.contains(&method));
    if offers(CoreClientAuthMethod::ClientSecretPost)
        && !offers(CoreClientAuthMethod::ClientSecretBasic)
    {
        AuthType::RequestBody
    } else {
        AuthType::BasicAuth
    }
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
    let auth_type = way_to_send_the_secret(&provider);
    let client = CoreClient::from_provider_metadata(provider, id, secret);
    Ok(client
        .set_redirect_uri(callback_url)
        .set_auth_type(auth_type))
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
