//! Teams and their members.

use axum::Router;
use serde::Serialize;
use serde_json::json;
use xsieve_broker::{NewTeam, Page, Paging, Role, TeamInfo, TeamSpec, UserInfo};

use crate::endpoint::{get, post};
use crate::extract::Query;
use crate::pages::form::Form;
use crate::pages::paging::{paged, unpaged};
use crate::pages::request::{PageResponse, SignedIn};
use crate::pages::revision::{Revision, opened_with};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/admin/teams", get(list_teams))
        .route("/admin/teams", post(change_team))
}

#[derive(Serialize)]
struct TeamsPage {
    teams: Page<TeamInfo>,
    users: Vec<UserInfo>,
}

async fn list_teams(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    me.require(Role::Admin)?;
    let teams = request.broker.teams.list(&me, &paged(paging)).await?;
    let users = request.broker.users.list(&me, &unpaged()).await?.items;
    request.show("teams", &TeamsPage { teams, users })
}

async fn change_team(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let broker = &request.broker;
    let name = form.text("name").trim();
    let members = form.names("members");
    match form.text("do") {
        "delete" => {
            let deleted = broker.teams.delete(&me, name).await;
            request.report("/admin/teams", deleted, "The team is deleted.")
        }
        "save" => {
            let team = broker.teams.get(&me, name).await?;
            let opened = opened_with(&form, json!(team))?;
            let edited = TeamSpec {
                members,
                rotation: None,
            };
            let revision = Revision::new(opened, json!(edited));
            let patch_for = move |current: &TeamSpec| revision.patch_for(&json!(current));

            let saved = broker.teams.revise(&me, name, patch_for).await;
            request.report("/admin/teams", saved, "The team is saved.")
        }
        _ => {
            let team = NewTeam {
                name: name.into(),
                members,
                rotation: None,
            };
            let made = broker.teams.create(&me, team).await;
            request.report("/admin/teams", made, "The team is made.")
        }
    }
}
