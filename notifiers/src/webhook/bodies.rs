//! The bodies that receivers expect.

use serde_json::json;
use xsieve_templates::{TemplateError, Templates};

use super::alertmanager;
use crate::Report;
use crate::wording::Wording;

/// ntfy turns a longer message into an attachment.
const NTFY_BYTES: usize = 3900;
/// Mattermost splits a post of more than 16,383 characters, which would break the fence around the
/// data.
const MATTERMOST_BYTES: usize = 16_000;
/// Slack cuts a message off at 40,000 characters.
const SLACK_BYTES: usize = 38_000;

pub(super) struct Body {
    pub content_type: &'static str,
    pub text: String,
    pub query: Vec<(&'static str, String)>,
}

pub(super) fn body(
    format: &str,
    report: &Report,
    templates: &Templates,
) -> Result<Body, TemplateError> {
    let chat = |most_bytes| Wording::new(report).chat(templates, most_bytes);
    let json = match format {
        "slack" => {
            let text = chat(SLACK_BYTES)?
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            json!({"text": text, "mrkdwn": false, "unfurl_links": false}).to_string()
        }
        // In a code block neither Markdown nor @channel has any effect.
        "mattermost" => {
            // Each replacement is as long as what it replaces, so the text still fits.
            let text = chat(MATTERMOST_BYTES)?
                .replace("```", "'''")
                .replace("<!", "‹!");
            json!({"text": format!("```\n{text}\n```")}).to_string()
        }
        "ntfy" => {
            let wording = Wording::new(report);
            let (priority, tag) = if wording.has_bad_news() {
                ("high", "warning")
            } else {
                ("default", "information_source")
            };
            let query = [
                ("title", &*wording.subject(templates)?),
                ("click", &report.link),
                ("priority", priority),
                ("tags", tag),
            ]
            .map(|(name, value)| (name, value.to_owned()));
            let text = wording.chat(templates, NTFY_BYTES)?;
            return Ok(Body {
                content_type: "text/plain; charset=utf-8",
                text,
                query: query.into(),
            });
        }
        "alertmanager" => alertmanager::payload(report).to_string(),
        _ => serde_json::to_string(report).unwrap_or_default(),
    };
    Ok(Body {
        content_type: "application/json",
        text: json,
        query: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Status;
    use crate::wording::tests::report;

    fn body_as(format: &str, items: &[(Status, &str)]) -> Body {
        body(format, &report(1, items), &Templates::new(None).unwrap()).unwrap()
    }

    #[test]
    fn data_cannot_call_a_whole_chat_or_make_markup() {
        let text = |format| {
            serde_json::from_str::<Value>(
                &body_as(format, &[(Status::Matched, "<!channel> ``` @all")]).text,
            )
            .unwrap()
        };
        assert!(
            text("slack")["text"]
                .as_str()
                .unwrap()
                .contains("&lt;!channel&gt;")
        );
        assert_eq!(
            text("mattermost")["text"]
                .as_str()
                .unwrap()
                .matches("```")
                .count(),
            2
        );
    }

    #[test]
    fn ntfy_gets_a_title_and_a_message_that_fits() {
        let body = body_as("ntfy", &[(Status::Matched, "wn03"); 500]);
        assert_eq!(body.query[0], ("title", "High load: 500 new".into()));
        assert!(body.text.len() < 4096 && body.text.contains("wn03"));
    }

    #[test]
    fn mattermost_gets_one_post_that_keeps_the_bad_news_and_counts_the_rest() {
        let long = "@channel <!here> ".repeat(30);
        let mut report = report(1, &[(Status::Restored, long.as_str()); 50]);
        for item in &mut report.items {
            item.message = Some(long.clone());
        }
        report.items[49].status = Status::Matched;
        let body = body("mattermost", &report, &Templates::new(None).unwrap()).unwrap();
        let post: Value = serde_json::from_str(&body.text).unwrap();
        let text = post["text"].as_str().unwrap();
        assert!(
            text.chars().count() < 16_383 && text.starts_with("```\n") && text.ends_with("\n```")
        );
        let listed = text.matches("- Restored: @channel").count();
        assert!(
            text.contains("- New: @channel")
                && text.contains(&format!("- Restored: {} more", 49 - listed))
        );
    }
}
