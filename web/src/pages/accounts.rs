//! Signing in and out, joining, and resetting a password.

use axum::Router;
use serde::Serialize;
use xsieve_broker::{Admission, Error, NewAccount};

use super::entering::{Entry, enter};
use super::form::Form;
use super::request::{PageRequest, PageResponse};
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::{App, Registration};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/login", get(login_page))
        .route("/login", post(log_in))
        .route("/logout", post(log_out))
        .route("/register", get(registration_page))
        .route("/register", post(register))
        .route("/join/{secret}", get(invitation_page))
        .route("/join/{secret}", post(accept_invitation))
        .route("/forgot", get(forgot_page))
        .route("/forgot", post(request_reset))
        .route("/reset/{secret}", get(reset_page))
        .route("/reset/{secret}", post(reset_password))
}

#[derive(Serialize)]
struct LoginPage<'a> {
    registration: Registration,
    /// The name of the OpenID Connect provider.
    oidc: Option<&'a str>,
    has_administrator: bool,
    offers_links: bool,
}

fn provider_name(app: &App) -> Option<&str> {
    Some(&app.oidc.as_ref()?.name)
}

async fn login_page(request: PageRequest) -> PageResponse {
    let page = LoginPage {
        registration: request.app.registration,
        oidc: provider_name(&request.app),
        has_administrator: request.broker.users.has_administrator().await?,
        offers_links: request.broker.sign_in_links.are_offered(),
    };
    request.show("login", &page)
}

async fn log_in(request: PageRequest, form: Form) -> PageResponse {
    let name = form.text("name");
    let password = form.text("password").into();
    let sessions = &request.broker.sessions;
    let session = sessions.log_in(name, password, &request.client).await?;
    let entry = Entry {
        session,
        zone: form.filled("timezone"),
        next: form.text("next"),
        news: None,
    };
    enter(request, entry).await
}

async fn log_out(mut request: PageRequest, _: Form) -> PageResponse {
    request.end_session().await?;
    request.redirect("/login")
}

/// Someone whom the site lets make an account.
#[derive(PartialEq)]
pub(super) enum Newcomer {
    FirstAdministrator,
    Ordinary,
}

/// Refuses someone whom the site does not let in on these grounds.
pub(super) async fn check_admission(app: &App, admission: &Admission) -> Result<Newcomer, Error> {
    if let Admission::Invited(secret) = admission {
        let offer = app.broker.invitations.read(secret).await?;
        if offer.is_first {
            return Ok(Newcomer::FirstAdministrator);
        }
    }
    match (app.registration, admission) {
        (Registration::Open, _) | (Registration::Invitation, Admission::Invited(_)) => {
            Ok(Newcomer::Ordinary)
        }
        (Registration::Invitation, _) => Err(Error::forbidden(
            "accounts here are by invitation; ask an administrator",
        )),
        (Registration::Closed, _) => Err(Error::forbidden(
            "registration is closed; an administrator can make you an account",
        )),
    }
}

async fn registration_page(request: PageRequest) -> PageResponse {
    show_join(request, Admission::Open).await
}

async fn register(request: PageRequest, form: Form) -> PageResponse {
    join(request, Admission::Open, form).await
}

async fn invitation_page(request: PageRequest, Path(secret): Path<String>) -> PageResponse {
    show_join(request, Admission::Invited(secret)).await
}

async fn accept_invitation(
    request: PageRequest,
    Path(secret): Path<String>,
    form: Form,
) -> PageResponse {
    join(request, Admission::Invited(secret), form).await
}

#[derive(Serialize)]
struct JoinPage<'a> {
    oidc: Option<&'a str>,
    /// Whether this account will be the first administrator.
    first: bool,
    invitation: Option<&'a str>,
}

async fn show_join(request: PageRequest, admission: Admission) -> PageResponse {
    let newcomer = check_admission(&request.app, &admission).await?;
    let invitation = match &admission {
        Admission::Invited(secret) => Some(secret.as_str()),
        Admission::Open => None,
    };
    let page = JoinPage {
        oidc: provider_name(&request.app),
        first: newcomer == Newcomer::FirstAdministrator,
        invitation,
    };
    request.show("join", &page)
}

async fn join(mut request: PageRequest, admission: Admission, form: Form) -> PageResponse {
    check_admission(&request.app, &admission).await?;
    let account = NewAccount {
        name: form.text("name").into(),
        password: form.text("password").into(),
        timezone: form.filled("timezone").map(Into::into),
    };
    let accounts = &request.broker.accounts;
    let session = accounts
        .register(admission, account, &request.client)
        .await?;
    request.start_session(session);
    request.redirect("/")
}

#[derive(Serialize)]
struct ForgotPage {
    has_email: bool,
}

async fn forgot_page(request: PageRequest) -> PageResponse {
    show_forgot(&request, None)
}

fn show_forgot(request: &PageRequest, refusal: Option<Error>) -> PageResponse {
    let kinds = request.broker.channel_kinds.list();
    let has_email = kinds.iter().any(|channel| channel.takes_password_resets);
    request.show_form("forgot", &ForgotPage { has_email }, refusal)
}

async fn request_reset(request: PageRequest, form: Form) -> PageResponse {
    let asked = request
        .broker
        .accounts
        .request_reset(form.text("name"), &request.client)
        .await;
    let success = "If that account has a confirmed email address, a link is on its way.";
    request.report("/login", asked, success)
}

#[derive(Serialize)]
struct ResetPage {
    name: String,
}

async fn reset_page(request: PageRequest, Path(secret): Path<String>) -> PageResponse {
    let user = match request.broker.invitations.read_reset(&secret).await {
        Ok(user) => user,
        Err(error) => return show_forgot(&request, Some(error)),
    };
    let name = user.info().name;
    request.show("reset", &ResetPage { name })
}

async fn reset_password(
    request: PageRequest,
    Path(secret): Path<String>,
    form: Form,
) -> PageResponse {
    let password = form.text("password").into();
    let accounts = &request.broker.accounts;
    let session = accounts.reset_password(&secret, password).await?;
    let entry = Entry {
        session,
        zone: form.filled("timezone"),
        next: "/",
        news: Some("Your password is set."),
    };
    enter(request, entry).await
}
