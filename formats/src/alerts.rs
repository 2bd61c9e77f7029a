//! Prometheus's alerts, as it sends them to Alertmanager and as the webhooks of Alertmanager and
//! Grafana pass them on: `<alerts><alert>`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Markup;
use crate::json::syntax_fault;
use crate::output::{Fault, Output, fault};
use crate::prometheus::series;

/// The first of these annotations that an alert has sums it up.
const SUMMARIES: [&str; 3] = ["summary", "description", "message"];
/// Go writes this for a time that is not set.
const NO_TIME: &str = "0001-01-01";

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "a list of alerts, or a webhook's object"
)]
struct Webhook {
    alerts: Vec<Alert>,
    #[serde(default)]
    truncated_alerts: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an alert with labels")]
struct Alert {
    labels: BTreeMap<String, String>,
    annotations: Option<BTreeMap<String, String>>,
    /// Only a webhook has it. Prometheus resolves an alert by an end that is past.
    status: Option<String>,
    starts_at: Option<String>,
    ends_at: Option<String>,
    #[serde(rename = "generatorURL")]
    url: Option<String>,
}

pub(crate) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let webhook = parse(text).map_err(|error| syntax_fault(text, &error))?;
    if webhook.truncated_alerts > 0 {
        output.warnings.push(format!(
            "the sender left out {} alerts; set its max_alerts to 0",
            webhook.truncated_alerts
        ));
    }

    output.xml.open("alerts");
    for (number, mut alert) in (1..).zip(webhook.alerts) {
        // To Prometheus, a label with no value is no label.
        alert.labels.retain(|_, value| !value.is_empty());
        if alert.labels.is_empty() {
            return Err(fault(
                1,
                format!("alert {number} has no label to name it by"),
            ));
        }
        output.check_columns(alert.labels.len(), 1)?;
        alert.write(&mut output.xml);
        output.check_size()?;
    }
    Ok(())
}

fn parse(text: &str) -> serde_json::Result<Webhook> {
    if !text.trim_start().starts_with('[') {
        return serde_json::from_str(text);
    }
    Ok(Webhook {
        alerts: serde_json::from_str(text)?,
        truncated_alerts: 0,
    })
}

impl Alert {
    fn write(self, xml: &mut Markup) {
        let name = self.labels.get("alertname").map_or("", String::as_str);
        let mut other_labels = Vec::from_iter(self.labels.clone());
        other_labels.retain(|(label, _)| label != "alertname");
        let annotations = self.annotations.unwrap_or_default();
        let summary = SUMMARIES.iter().find_map(|name| annotations.get(*name));

        xml.open("alert").attribute("name", name);
        xml.attribute("id", &series(name, &other_labels));
        xml.leaf("summary", summary.map_or(name, String::as_str));
        for (group, fields) in [("labels", &self.labels), ("annotations", &annotations)] {
            xml.open(group);
            for (name, value) in fields {
                xml.field(name, Some(value));
            }
            xml.close();
        }

        let details = [
            ("status", self.status),
            ("starts_at", self.starts_at),
            ("ends_at", self.ends_at),
            ("url", self.url),
        ];
        for (name, detail) in details {
            let text = detail.unwrap_or_default();
            if !text.is_empty() && !text.starts_with(NO_TIME) {
                xml.leaf(name, &text);
            }
        }
        xml.close();
    }
}
