//! `xsieve on-call`: teams' rotations.

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::connection::Connection;
use super::output::{self, cell, items_of};
use super::resources::{TEAMS, pair};
use super::{made, times};

const SHIFT_COLUMNS: [&str; 4] = ["user", "starts_at", "ends_at", "is_override"];

#[derive(clap::Subcommand)]
pub enum OnCallVerb {
    /// List who is on call in each of your teams (the default)
    List,
    /// Show a team's rotation, its next shifts and the link to its calendar
    Show { team: String },
    /// Give a team a rotation, from members, period, hand_over and timezone
    Add {
        team: String,
        #[arg(value_name = "FIELD=VALUE", value_parser = pair, required = true)]
        fields: Vec<(String, Value)>,
    },
    /// Change some fields of a rotation
    Set {
        team: String,
        #[arg(value_name = "FIELD=VALUE", value_parser = pair, required = true)]
        fields: Vec<(String, Value)>,
    },
    /// Have a member stand in for a period
    Override {
        team: String,
        user: String,
        /// In the rotation's zone, as in "2027-01-04 09:00"
        #[arg(long, value_name = "TIME")]
        from: String,
        #[arg(long, value_name = "TIME")]
        until: String,
        /// Take that override back instead
        #[arg(long)]
        undo: bool,
    },
    /// Delete a rotation that no subscription uses
    Delete { team: String },
}

pub async fn run(connection: &Connection, verb: Option<OnCallVerb>) -> Result<()> {
    match verb.unwrap_or(OnCallVerb::List) {
        OnCallVerb::List => list(connection).await,
        OnCallVerb::Show { team } => call(connection, Method::GET, &team, None).await,
        OnCallVerb::Add { team, fields } => add(connection, &team, fields).await,
        OnCallVerb::Set { team, fields } => {
            call(
                connection,
                Method::PATCH,
                &team,
                Some(fields.into_iter().collect()),
            )
            .await
        }
        OnCallVerb::Delete { team } => call(connection, Method::DELETE, &team, None).await,
        OnCallVerb::Override {
            team,
            user,
            from,
            until,
            undo,
        } => {
            let mut path = vec![TEAMS.path, &team, "rotation", "overrides"];
            if undo {
                path.push("remove");
            }
            let body = json!({"user": user, "from": from, "until": until});
            let rotation = connection.post(&path, Some(&body)).await?;
            print(connection, rotation).await
        }
    }
}

async fn list(connection: &Connection) -> Result<()> {
    let mut rotations = Vec::new();
    for team in connection.list_all(&[TEAMS.path]).await? {
        if !team["rotation"].is_null() {
            let path = [
                TEAMS.path,
                team["name"].as_str().unwrap_or_default(),
                "rotation",
            ];
            let mut rotation = connection.call(Method::GET, &path, None).await?;
            rotation["until"] = rotation["shifts"][0]["ends_at"].clone();
            rotations.push(in_own_zone(connection, rotation));
        }
    }
    connection
        .print_table(&rotations, &["team", "on_call", "until", "next_on_call"])
        .await
}

async fn add(connection: &Connection, team: &str, fields: Vec<(String, Value)>) -> Result<()> {
    let path = [TEAMS.path, team, "rotation"];
    let body = fields.into_iter().collect();
    let rotation = connection.call(Method::PUT, &path, Some(&body)).await?;
    let rotation = in_own_zone(connection, rotation);
    made::print(connection, &rotation, made::rotation).await?;
    if !connection.json {
        warn_of_unreachable(&rotation["unreachable"]);
    }
    Ok(())
}

/// Shifts are shown in the zone in which hand-overs and overrides are given.
fn in_own_zone(connection: &Connection, mut rotation: Value) -> Value {
    if !connection.json {
        let zone = times::zone_of(&rotation);
        times::localise(&mut rotation, &zone);
    }
    rotation
}

async fn call(
    connection: &Connection,
    method: Method,
    team: &str,
    body: Option<Value>,
) -> Result<()> {
    let path = [TEAMS.path, team, "rotation"];
    let rotation = connection.call(method, &path, body.as_ref()).await?;
    print(connection, rotation).await
}

async fn print(connection: &Connection, rotation: Value) -> Result<()> {
    if connection.json || !rotation.is_object() {
        return connection.print_fields(&rotation).await;
    }
    let mut rotation = in_own_zone(connection, rotation);
    let shifts = rotation["shifts"].take();
    let unreachable = rotation["unreachable"].take();
    output::fields(&rotation)?;
    output::table(items_of(&shifts), &SHIFT_COLUMNS)?;
    warn_of_unreachable(&unreachable);
    Ok(())
}

fn warn_of_unreachable(members: &Value) {
    for member in items_of(members) {
        remark!(
            "warning: {} has no channel that could be told",
            cell(member)
        );
    }
}
