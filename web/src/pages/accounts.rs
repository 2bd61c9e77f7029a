//! Signing in and out, joining, and resetting a password.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{Admission, Error, NewAccount};

use super::{Form, Page, Registration, Visit};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/login", get(login_page).post(log_in))
        .route(
            "/logout",
            post(async |visit: Visit, _: Form| visit.signed_out().await?.go("/login")),
        )
        .route(
            "/register",
            get(async |visit| join(visit, Admission::Open, None).await)
                .post(async |visit, form| join(visit, Admission::Open, Some(form)).await),
        )
        .route(
            "/join/{secret}",
            get(async |visit, Path(secret)| join(visit, Admission::Invited(secret), None).await)
                .post(async |visit, Path(secret), form| {
                    join(visit, Admission::Invited(secret), Some(form)).await
                }),
        )
        .route("/forgot", get(forgot_page).post(request_reset))
        .route("/reset/{secret}", get(reset_page).post(reset))
}

async fn ways_in(visit: &Visit, name: &str) -> Result<Value, Error> {
    let (app, has_administrator) = (&visit.app, visit.broker().has_administrator().await?);
    Ok(
        json!({"name": name, "registration": app.registration, "oidc": app.oidc.as_ref().map(|oidc| &oidc.name), "has_administrator": has_administrator}),
    )
}

async fn login_page(visit: Visit) -> Page {
    let context = ways_in(&visit, "").await?;
    visit.page("login", context)
}

async fn log_in(visit: Visit, form: Form) -> Page {
    match visit
        .broker()
        .log_in(
            form.text("name"),
            form.text("password").into(),
            &visit.client,
        )
        .await
    {
        Ok(session) => visit.signed_in(&session).go(form.text("next")),
        Err(error) => {
            let context = ways_in(&visit, form.text("name")).await?;
            visit.refused("login", error, context)
        }
    }
}

/// Whether the site lets someone in on these grounds; and if so, whether as its first
/// administrator.
pub(super) async fn check_admission(app: &App, admission: &Admission) -> Result<bool, Error> {
    let is_first = if let Admission::Invited(secret) = admission {
        app.broker.read_invitation(secret).await?.1
    } else {
        false
    };
    match (app.registration, admission) {
        (Registration::Open, _) | (Registration::Invitation, Admission::Invited(_)) => Ok(is_first),
        _ if is_first => Ok(true),
        (Registration::Invitation, _) => Err(Error::forbidden(
            "accounts here are by invitation; ask an administrator",
        )),
        (Registration::Closed, _) => Err(Error::forbidden(
            "registration is closed; an administrator can make you an account",
        )),
    }
}

async fn join(visit: Visit, admission: Admission, form: Option<Form>) -> Page {
    let mut context = ways_in(&visit, form.as_ref().map_or("", |form| form.text("name"))).await?;
    context["first"] = check_admission(&visit.app, &admission).await?.into();
    if let Admission::Invited(secret) = &admission {
        context["invitation"] = secret.as_str().into();
    }
    let Some(form) = form else {
        return visit.page("join", context);
    };
    let account = NewAccount {
        name: form.text("name").into(),
        password: form.text("password").into(),
        timezone: form.filled("timezone").map(Into::into),
    };
    match visit
        .broker()
        .register(admission, account, &visit.client)
        .await
    {
        Ok(session) => visit.signed_in(&session).go("/"),
        Err(error) => visit.refused("join", error, context),
    }
}

async fn forgot_page(visit: Visit) -> Page {
    let has_email = visit
        .broker()
        .channel_kinds()
        .iter()
        .any(|manner| manner.kind == "email");
    visit.page("forgot", json!({"has_email": has_email}))
}

async fn request_reset(visit: Visit, form: Form) -> Page {
    let asked = visit
        .broker()
        .request_reset(form.text("name"), &visit.client)
        .await;
    visit.report(
        "/login",
        asked.map(|()| "If that account has a confirmed email address, a link is on its way."),
    )
}

async fn reset_page(visit: Visit, Path(secret): Path<String>) -> Page {
    let name = visit.broker().read_reset(&secret).await?.info().name;
    visit.page("reset", json!({"name": name}))
}

async fn reset(visit: Visit, Path(secret): Path<String>, form: Form) -> Page {
    match visit
        .broker()
        .reset_password(&secret, form.text("password").into())
        .await
    {
        Ok(session) => visit
            .signed_in(&session)
            .report("/", Ok("Your password is set.")),
        Err(error) => visit.refused("reset", error, json!({"name": form.text("name")})),
    }
}
