//! A team's shifts as iCalendar, at a secret link.

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use icalendar::{Calendar, Component, Event};
use jiff::Timestamp;
use xsieve_broker::{ShiftCalendar, Time};

use crate::endpoint::get;
use crate::extract::Path;
use crate::problem::Problem;
use crate::site::App;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/calendars/{token}/on-call.ics", get(calendar))
}

async fn calendar(State(app): State<App>, Path(token): Path<String>) -> Result<Response, Problem> {
    let shifts = app.broker.rotations.calendar(&token).await?;
    let text = written(&shifts, app.broker.node.now());
    let headers = [
        (CONTENT_TYPE, "text/calendar; charset=utf-8"),
        (CACHE_CONTROL, "private, no-cache"),
    ];
    Ok((headers, text).into_response())
}

fn written(shifts: &ShiftCalendar, now: Time) -> String {
    let team = &shifts.team;
    let mut calendar = Calendar::new();
    calendar.name(&format!("On call for {team}"));
    for shift in &shifts.shifts {
        let user = shift.user.as_deref().unwrap_or("Nobody");
        let starts_at = in_utc(shift.starts_at);
        let mut event = Event::new();
        // A shift keeps its id when somebody else takes it, so calendars change it in place.
        event.uid(&format!("{starts_at}-{}@xsieve", shifts.team_id));
        event.summary(&format!("{user} is on call for {team}"));
        event.add_property("DTSTAMP", in_utc(now));
        event.add_property("DTSTART", starts_at);
        event.add_property("DTEND", in_utc(shift.ends_at));
        // Everybody's shifts are here, so they must not mark the reader as busy.
        event.add_property("TRANSP", "TRANSPARENT");
        calendar.push(event);
    }
    calendar.to_string()
}

fn in_utc(time: Time) -> String {
    Timestamp::from(time).strftime("%Y%m%dT%H%M%SZ").to_string()
}
