//! Users, teams, health, links and the audit log, for administrators; and the API reference, for
//! everyone.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{Caller, Error, NewTeam, Paging, Role, TeamSpec, TokenId, UserId};

use super::revision::{Revision, opened_with};
use super::{Form, Member, Page, Registration, Visit, everything, paged};
use crate::extract::{Path, Query};
use crate::site::App;

const HEALTH_ROWS: usize = 200;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/admin/users",
            get(async |Member(visit, me): Member, Query(paging)| {
                users(visit, &me, paging, Value::Null).await
            })
            .post(admit),
        )
        .route("/admin/users/{id}", post(change_user))
        .route(
            "/admin/invitations/{id}/withdraw",
            post(withdraw_invitation),
        )
        .route("/admin/teams", get(teams).post(change_team))
        .route("/admin/health", get(health))
        .route("/admin/links", get(links))
        .route("/admin/links/{name}", post(change_link))
        .route("/admin/audit", get(audit))
        .route(
            "/reference",
            get(async |Member(visit, _): Member| {
                visit.page("reference", json!({"api": crate::api::openapi_document()}))
            }),
        )
}

/// `link` is one that was just made, and is shown this once.
async fn users(visit: Visit, me: &Caller, paging: Paging, link: Value) -> Page {
    let context = json!({
        "users": visit.broker().users(me, &paged(paging)).await?,
        "invitations": visit.broker().invitations(me, &everything()).await?,
        "link": link,
        "registration": visit.app.registration,
    });
    visit.page("users", context)
}

/// With a name, makes the user; without, an invitation.
async fn admit(Member(visit, me): Member, form: Form) -> Page {
    let broker = visit.broker();
    let link = async {
        if form.filled("name").is_some() || visit.app.registration == Registration::Closed {
            let user = broker
                .create_user(&me, form.read(&["name", "role"])?)
                .await?;
            return Ok(json!({"user": user.name, "link": broker.reset_link(&me, user.id).await?}));
        }
        Result::<_, Error>::Ok(json!({"link": broker.invite(&me, form.one("role")?).await?}))
    };
    match link.await {
        Ok(link) => users(visit, &me, Paging::default(), link).await,
        Err(error) => visit.report("/admin/users", Err::<String, _>(error)),
    }
}

async fn change_user(Member(visit, me): Member, Path(id): Path<UserId>, form: Form) -> Page {
    let broker = visit.broker();
    let outcome = match form.text("do") {
        "reset" => {
            let link = json!({"user": broker.user(&me, id).await?.name, "link": broker.reset_link(&me, id).await?});
            return users(visit, &me, Paging::default(), link).await;
        }
        "delete" => broker
            .delete_user(&me, id)
            .await
            .map(|()| "The user is deleted."),
        _ => broker
            .change_user(&me, id, form.read(&["role"])?)
            .await
            .map(|_| "The role is saved."),
    };
    visit.report("/admin/users", outcome)
}

async fn withdraw_invitation(Member(visit, me): Member, Path(id): Path<TokenId>, _: Form) -> Page {
    let outcome = visit.broker().withdraw_invitation(&me, id).await;
    visit.report("/admin/users", outcome.map(|()| "The link is withdrawn."))
}

async fn teams(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    me.require(Role::Admin)?;
    let context = json!({"teams": visit.broker().teams(&me, &paged(paging)).await?, "users": visit.broker().users(&me, &everything()).await?.items});
    visit.page("teams", context)
}

async fn change_team(Member(visit, me): Member, form: Form) -> Page {
    let broker = visit.broker();
    let name = form.text("name").trim();
    let members = form
        .names("members")
        .into_iter()
        .map(String::from)
        .collect();
    let outcome = match form.text("do") {
        "delete" => broker
            .delete_team(&me, name)
            .await
            .map(|()| "The team is deleted."),
        "save" => {
            let opened = opened_with(&form, json!(broker.team(&me, name).await?))?;
            let revision = Revision::new(opened, json!(TeamSpec { members }));
            let saved = broker
                .revise_team(&me, name, move |current| {
                    revision.patch_for(&json!(current))
                })
                .await;
            saved.map(|_| "The team is saved.")
        }
        _ => broker
            .create_team(
                &me,
                NewTeam {
                    name: name.into(),
                    members,
                },
            )
            .await
            .map(|_| "The team is made."),
    };
    visit.report("/admin/teams", outcome)
}

/// What is wrong comes first.
async fn health(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let (mut all, search) = (
        visit.broker().health(&me).await?,
        paging.search.unwrap_or_default().to_lowercase(),
    );
    all.retain(|health| {
        health.name.to_lowercase().contains(&search)
            || health
                .user
                .as_ref()
                .is_some_and(|user| user.contains(&search))
    });
    all.sort_by_key(|health| health.state == "ok");
    let more = all.split_off(all.len().min(HEALTH_ROWS)).len();
    visit.page("health", json!({"items": all, "more": more}))
}

async fn links(Member(visit, me): Member) -> Page {
    let context = json!({"nodes": visit.broker().nodes(&me).await?, "links": visit.broker().links(&me).await?});
    visit.page("links", context)
}

async fn change_link(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    let is_cut = form.text("do") != "join";
    let outcome = visit.broker().cut_link(&me, &name, is_cut).await;
    visit.report(
        "/admin/links",
        outcome.map(|_| {
            if is_cut {
                "The link is cut."
            } else {
                "The link is catching up."
            }
        }),
    )
}

async fn audit(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let context = json!({"entries": visit.broker().audit_log(&me, &paged(paging)).await?});
    visit.page("audit", context)
}
