//! Who is on call, and editing rotations and their overrides.

use axum::Router;
use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Error, OverrideSpec, RotationInfo, TeamInfo, from_json};

use super::form::Form;
use super::paging::unpaged;
use super::request::{PageResponse, SignedIn};
use super::revision::Revision;
use crate::endpoint::{get, post};
use crate::extract::Path;
use crate::site::App;

const PATH: &str = "/on-call";
const ROTATION_FIELDS: [&str; 4] = ["members", "period", "hand_over", "timezone"];
const OVERRIDE_FIELDS: [&str; 3] = ["user", "from", "until"];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/on-call", get(show_rotations))
        .route("/on-call/{name}", post(act_on_rotation))
}

#[derive(Serialize)]
struct OnCallPage {
    teams: Vec<TeamOnCall>,
    zones: Vec<String>,
}

#[derive(Serialize)]
struct TeamOnCall {
    team: TeamInfo,
    rotation: Option<RotationInfo>,
}

/// The broker lists all teams to an administrator.
pub(super) async fn own_teams(broker: &Broker, me: &Caller) -> Result<Vec<TeamInfo>, Error> {
    let name = me.info().name;
    let mut teams = broker.teams.list(me, &unpaged()).await?.items;
    teams.retain(|team| team.members.contains(&name));
    Ok(teams)
}

async fn show_rotations(SignedIn(request, me): SignedIn) -> PageResponse {
    let broker = &request.broker;
    let mut teams = Vec::new();
    for team in broker.teams.list(&me, &unpaged()).await?.items {
        let rotation = match team.rotation {
            Some(_) => Some(broker.rotations.get(&me, &team.name).await?),
            None => None,
        };
        teams.push(TeamOnCall { team, rotation });
    }
    teams.sort_by_key(|team| team.rotation.is_none());

    let zones = jiff::tz::db().available().map(|name| name.to_string());
    let page = OnCallPage {
        teams,
        zones: zones.collect(),
    };
    request.show("on-call", &page)
}

async fn act_on_rotation(
    SignedIn(request, me): SignedIn,
    Path(team): Path<String>,
    form: Form,
) -> PageResponse {
    let success = apply(&request.broker, &me, &team, &form).await?;
    request.report_done(PATH, success)
}

async fn apply(
    broker: &Broker,
    me: &Caller,
    team: &str,
    form: &Form,
) -> Result<&'static str, Error> {
    let rotations = &broker.rotations;
    let read_override = || form.read::<OverrideSpec>(&OVERRIDE_FIELDS);
    match form.text("do") {
        "override" => {
            rotations.add_override(me, team, read_override()?).await?;
            Ok("The override is set.")
        }
        "undo" => {
            rotations
                .remove_override(me, team, read_override()?)
                .await?;
            Ok("The override is taken back.")
        }
        "delete" => {
            rotations.delete(me, team).await?;
            Ok("The rotation is deleted.")
        }
        _ => {
            save(broker, me, team, form).await?;
            Ok("The rotation is saved.")
        }
    }
}

async fn save(
    broker: &Broker,
    me: &Caller,
    team: &str,
    form: &Form,
) -> Result<RotationInfo, Error> {
    let saved = form.object(&ROTATION_FIELDS);
    let opened: Option<Value> = form.carried("opened")?;
    // The members are compared as they are typed, since their order matters.
    let mut fields = match &opened {
        Some(opened) => Revision::new(opened.clone(), saved).patch(),
        None => from_json(saved)?,
    };
    if let Some(members) = fields.get_mut("members") {
        *members = json!(form.names("members"));
    }
    match opened {
        Some(_) => broker.rotations.change(me, team, fields).await,
        None => {
            broker
                .rotations
                .put(me, team, from_json(fields.into())?)
                .await
        }
    }
}
