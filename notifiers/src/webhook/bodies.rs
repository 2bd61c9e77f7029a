//! The bodies that receivers expect.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use xsieve_templates::{TemplateError, Templates};

use crate::wording::{Wording, detail, title};
use crate::{Item, Report, Status};

/// ntfy turns a longer message into an attachment.
const NTFY_BYTES: usize = 3900;

pub(super) struct Body {
    pub content_type: &'static str,
    pub text: String,
    pub query: Vec<(&'static str, String)>,
}

pub(super) fn body(format: &str, report: &Report, templates: &Templates) -> Result<Body, TemplateError> {
    let wording = LazyCell::new(|| Wording::new(report));
    let chat = || templates.render("messages/chat.txt", &*wording);
    let json = match format {
        "slack" => {
            let text = chat()?.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            json!({"text": text, "mrkdwn": false, "unfurl_links": false}).to_string()
        }
        // In a code block neither Markdown nor @channel has any effect.
        "mattermost" => {
            json!({"text": format!("```\n{}\n```", chat()?.replace("```", "'''").replace("<!", "< !"))}).to_string()
        }
        "ntfy" => {
            let mut text = chat()?;
            if text.len() > NTFY_BYTES {
                text.replace_range(text.floor_char_boundary(NTFY_BYTES).., "…");
            }
            let (priority, tag) =
                if wording.has_bad_news() { ("high", "warning") } else { ("default", "information_source") };
            let query = [
                ("title", &*wording.subject(templates)?),
                ("click", &report.link),
                ("priority", priority),
                ("tags", tag),
            ]
            .map(|(name, value)| (name, value.to_owned()));
            return Ok(Body { content_type: "text/plain; charset=utf-8", text, query: query.into() });
        }
        "alertmanager" => alertmanager(report).to_string(),
        _ => serde_json::to_string(report).unwrap_or_default(),
    };
    Ok(Body { content_type: "application/json", text: json, query: Vec::new() })
}

/// Version 4 of Alertmanager's webhook payload. Only the last state of each alert is given, as there.
fn alertmanager(report: &Report) -> Value {
    let mut latest: BTreeMap<String, Value> = BTreeMap::new();
    for item in report.items.iter().filter(|item| !matches!(item.status, Status::Flapping | Status::Steady)) {
        let labels = labels(item);
        let fingerprint = fingerprint(&labels.to_string());
        let is_over = matches!(item.status, Status::Restored | Status::Gone | Status::Fresh);
        let alert = json!({
            "status": if is_over { "resolved" } else { "firing" },
            "labels": labels,
            "annotations": {"summary": title(item), "description": detail(item)},
            "startsAt": item.opened_at.unwrap_or(item.at),
            "endsAt": if is_over { item.at.to_string() } else { "0001-01-01T00:00:00Z".into() },
            "generatorURL": item.url.as_ref().unwrap_or(&report.link),
            "fingerprint": fingerprint,
        });
        latest.insert(fingerprint, alert);
    }
    let alerts: Vec<Value> = latest.into_values().collect();
    let mut common = alerts.first().and_then(|alert| alert["labels"].as_object().cloned()).unwrap_or_default();
    common.retain(|name, value| alerts.iter().all(|alert| alert["labels"][name] == *value));
    json!({
        "version": "4",
        "groupKey": format!("xsieve:{}", report.user),
        "truncatedAlerts": report.omitted.values().sum::<u64>(),
        "status": if alerts.iter().any(|alert| alert["status"] == "firing") { "firing" } else { "resolved" },
        "receiver": report.user,
        "groupLabels": {},
        "commonLabels": common,
        "commonAnnotations": {},
        "externalURL": report.link,
        "alerts": alerts,
    })
}

fn labels(item: &Item) -> Value {
    let problem = match item.status {
        Status::Stale | Status::Fresh => Some("stale"),
        Status::OverBudget => Some("over_budget"),
        _ => None,
    };
    let all = [
        ("alertname", Some(&*item.subscription.name)),
        ("subscription", Some(&*item.subscription.id)),
        ("view", item.view.as_deref()),
        ("scope", item.scope.as_deref()),
        ("key", item.key.as_deref()),
        ("problem", problem),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?))).collect()
}

/// FNV-1a, which must stay the same from one version to the next.
fn fingerprint(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
    format!("{hash:016x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording::tests::report;

    fn body_as(format: &str, items: &[(Status, &str)]) -> Body {
        body(format, &report(1, items), &Templates::new(None).unwrap()).unwrap()
    }

    #[test]
    fn data_cannot_call_a_whole_chat_or_make_markup() {
        let text = |format| {
            serde_json::from_str::<Value>(&body_as(format, &[(Status::Matched, "<!channel> ``` @all")]).text).unwrap()
        };
        assert!(text("slack")["text"].as_str().unwrap().contains("&lt;!channel&gt;"));
        assert_eq!(text("mattermost")["text"].as_str().unwrap().matches("```").count(), 2);
    }

    #[test]
    fn ntfy_gets_a_title_and_a_message_that_fits() {
        let body = body_as("ntfy", &[(Status::Matched, "wn03"); 500]);
        assert_eq!(body.query[0], ("title", "High load: 500 new".into()));
        assert!(body.text.len() < 4096 && body.text.contains("wn03"));
    }

    #[test]
    fn alertmanager_gets_the_last_state_of_each_alert() {
        let payload =
            alertmanager(&report(1, &[(Status::Matched, "a"), (Status::Matched, "b"), (Status::Restored, "a")]));
        let status = |key: &str| {
            payload["alerts"].as_array().unwrap().iter().find(|alert| alert["labels"]["key"] == key).unwrap()
        };
        assert_eq!((&status("a")["status"], &status("b")["status"]), (&json!("resolved"), &json!("firing")));
        assert_eq!(payload["commonLabels"], json!({"alertname": "High load", "subscription": "s"}));
    }
}
