//! Alerts for Alertmanager's own API.
//!
//! Alertmanager knows an alert by all of its labels, and those change with the severity, the host
//! and the subscription's name. So each alert also has its incident's key as a label. `held` asks
//! by that key what Alertmanager has, and `updates` works out what must become of it.

mod held;
mod updates;

use serde_json::Value;
use url::Url;
use xsieve_engine::Result;

use super::call::{Call, Caller, url_of, with_segments};
use super::incidents::incidents;
use crate::{Destination, Outcome, Report};

const KEY_LABEL: &str = "xsieve_key";

/// The address is Alertmanager's own, with or without the API's path.
fn alerts_url(to: &Destination) -> Result<Url> {
    let url = url_of(to)?;
    if url.path().ends_with("/api/v2/alerts") {
        return Ok(url);
    }
    Ok(with_segments(url, &["api", "v2", "alerts"]))
}

pub(super) async fn send(caller: &Caller<'_>, report: &Report) -> Result<Outcome> {
    let url = alerts_url(caller.to)?;
    let incidents = incidents(report);
    let held = match held::fetch(caller, &url, &incidents).await {
        Ok(held) => held,
        Err(outcome) => return Ok(outcome),
    };

    let alerts = updates::alerts(&incidents, &held, report, caller.to.now);
    if alerts.is_empty() {
        return Ok(Outcome::Delivered(
            "nothing in it is for Alertmanager".into(),
        ));
    }
    Ok(caller
        .make(Call::json(url, &Value::Array(alerts)))
        .await
        .outcome)
}
