//! One's own profile, password and API tokens.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Error, TokenId, require};

use super::revision::{Revision, opened_with};
use super::{Form, Member, Page, everything};
use crate::extract::Path;
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/settings", get(show).post(save_profile))
        .route("/settings/password", post(change_password))
        .route("/settings/tokens", post(add_token))
        .route("/settings/tokens/{id}/revoke", post(revoke_token))
}

/// `08:00, 17:00` as cron. Anything else is taken for cron already.
fn as_cron(times: &str, weekdays: bool) -> Result<String, Error> {
    let parsed: Option<Vec<jiff::civil::Time>> = times
        .split(',')
        .map(|time| jiff::civil::Time::strptime("%H:%M", time.trim()).ok())
        .collect();
    let Some(parsed) = parsed else {
        require(
            !weekdays,
            "“on weekdays only” goes with times of day; in cron, write 1-5 as the last field",
        )?;
        return Ok(times.into());
    };
    if parsed
        .iter()
        .any(|time| time.minute() != parsed[0].minute())
    {
        return Err(Error::invalid(
            "Digest times must all be at the same minute of their hours.",
        ));
    }
    let hours: Vec<String> = parsed.iter().map(|time| time.hour().to_string()).collect();
    Ok(format!(
        "{} {} * * {}",
        parsed[0].minute(),
        hours.join(","),
        if weekdays { "1-5" } else { "*" }
    ))
}

/// The reverse, where a schedule is that simple.
fn as_times(cron: &str) -> Option<(String, bool)> {
    let [minute, hours, "*", "*", days @ ("*" | "1-5")] = cron.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let time = |hour: &str| {
        Some(format!(
            "{:02}:{:02}",
            hour.parse::<u8>().ok()?,
            minute.parse::<u8>().ok()?
        ))
    };
    Some((
        hours
            .split(',')
            .map(time)
            .collect::<Option<Vec<_>>>()?
            .join(", "),
        days == "1-5",
    ))
}

async fn describe(broker: &Broker, me: &Caller) -> Result<Value, Error> {
    let mut profile = json!(me.info().profile);
    let schedule = profile["schedule"].as_str().unwrap_or_default().to_owned();
    let (times, weekdays) = as_times(&schedule).unwrap_or((schedule, false));
    let quiet = profile["quiet_hours"]
        .as_str()
        .and_then(|hours| hours.split_once('-'))
        .map(|(from, to)| (json!(from), json!(to)));
    (profile["times"], profile["weekdays"]) = (times.into(), weekdays.into());
    (profile["quiet_from"], profile["quiet_to"]) = quiet.unwrap_or_default();
    let zones: Vec<String> = jiff::tz::db()
        .available()
        .map(|name| name.to_string())
        .collect();
    let tokens = broker.tokens(me, &everything()).await?.items;
    Ok(json!({"profile": profile, "opened": me.info().profile, "zones": zones, "tokens": tokens}))
}

async fn show(Member(visit, me): Member) -> Page {
    let context = describe(visit.broker(), &me).await?;
    visit.page("settings", context)
}

async fn save_profile(Member(visit, me): Member, form: Form) -> Page {
    let opened = opened_with(&form, json!(me.info().profile))?;
    let save = async {
        let schedule = form
            .filled("times")
            .map(|times| as_cron(times, form.filled("weekdays").is_some()))
            .transpose()?;
        let quiet_hours = form
            .filled("quiet_from")
            .or(form.filled("quiet_to"))
            .map(|_| format!("{}-{}", form.text("quiet_from"), form.text("quiet_to")));
        let saved = json!({
            "interval": form.text("interval"),
            "schedule": schedule,
            "timezone": form.text("timezone").trim(),
            "quiet_hours": quiet_hours,
            "list_open": form.filled("list_open").is_some(),
        });
        visit
            .broker()
            .change_profile(&me, Revision::new(opened.clone(), saved).patch())
            .await
    };
    let Err(error) = save.await else {
        return visit.report("/settings", Ok("Your profile is saved."));
    };
    let mut context = describe(visit.broker(), &me).await?;
    context["opened"] = opened;
    context["profile"] = form.object(&[
        "interval",
        "times",
        "weekdays",
        "list_open",
        "timezone",
        "quiet_from",
        "quiet_to",
    ]);
    visit.refused("settings", error, context)
}

async fn change_password(Member(visit, me): Member, form: Form) -> Page {
    match visit
        .broker()
        .change_password(
            &me,
            form.text("current").into(),
            form.text("password").into(),
        )
        .await
    {
        Ok(session) => visit.signed_in(&session).report(
            "/settings",
            Ok("Your password is changed, and other browsers are signed out."),
        ),
        Err(error) => visit.report("/settings", Err::<String, _>(error)),
    }
}

async fn add_token(Member(visit, me): Member, form: Form) -> Page {
    let made = async {
        visit
            .broker()
            .create_token(&me, form.read(&["name", "view", "scope", "expire_after"])?)
            .await
    }
    .await;
    let mut context = describe(visit.broker(), &me).await?;
    match made {
        Ok(token) => {
            context["new_token"] = json!(token);
            visit.page("settings", context)
        }
        Err(error) => visit.refused("settings", error, context),
    }
}

async fn revoke_token(Member(visit, me): Member, Path(id): Path<TokenId>, _: Form) -> Page {
    let revoked = visit.broker().revoke_token(&me, id).await;
    visit.report("/settings", revoked.map(|()| "The token is revoked."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digest_times_become_cron_and_come_back() {
        assert_eq!(as_cron("8:30, 17:30", true).unwrap(), "30 8,17 * * 1-5");
        assert_eq!(
            as_times("30 8,17 * * 1-5"),
            Some(("08:30, 17:30".into(), true))
        );
        assert_eq!(
            (
                as_cron("0 */2 * * *", false).unwrap().as_str(),
                as_times("0 */2 * * *")
            ),
            ("0 */2 * * *", None)
        );
        assert!(as_cron("8:00, 17:30", false).is_err());
        assert!(as_cron("0 */2 * * *", true).is_err());
    }
}
