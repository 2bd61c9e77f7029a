//! The bodies that receivers expect.

use serde_json::json;
use xsieve_engine::codec::to_json;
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

pub(super) struct WebhookBody {
    pub content_type: &'static str,
    pub text: String,
    /// These parameters are added to the URL.
    pub query: Vec<(&'static str, String)>,
}

impl WebhookBody {
    fn json(text: String) -> Self {
        Self {
            content_type: "application/json",
            text,
            query: Vec::new(),
        }
    }
}

pub(super) fn body(
    format: &str,
    report: &Report,
    templates: &Templates,
) -> Result<WebhookBody, TemplateError> {
    match format {
        "slack" => slack(report, templates),
        "mattermost" => mattermost(report, templates),
        "ntfy" => ntfy(report, templates),
        "alertmanager" => Ok(WebhookBody::json(alertmanager::payload(report).to_string())),
        _ => Ok(WebhookBody::json(to_json(report))),
    }
}

fn slack(report: &Report, templates: &Templates) -> Result<WebhookBody, TemplateError> {
    let text = Wording::new(report).chat(templates, SLACK_BYTES)?;
    // Slack reads `<…>` as a link or a mention, and knows only the entities for `&`, `<` and `>`.
    let text = html_escape::encode_text(&text);
    let message = json!({"text": text, "mrkdwn": false, "unfurl_links": false});
    Ok(WebhookBody::json(message.to_string()))
}

/// The text goes into a code block, where neither Markdown nor `@channel` has any effect.
fn mattermost(report: &Report, templates: &Templates) -> Result<WebhookBody, TemplateError> {
    let text = Wording::new(report).chat(templates, MATTERMOST_BYTES)?;
    // Each replacement has as many characters as what it replaces, so the text still fits.
    let text = text.replace("```", "'''").replace("<!", "‹!");
    let post = json!({"text": format!("```\n{text}\n```")});
    Ok(WebhookBody::json(post.to_string()))
}

fn ntfy(report: &Report, templates: &Templates) -> Result<WebhookBody, TemplateError> {
    let wording = Wording::new(report);
    let (priority, tag) = if wording.has_bad_news() {
        ("high", "warning")
    } else {
        ("default", "information_source")
    };
    let query = vec![
        ("title", wording.subject(templates)?),
        ("click", report.link.clone()),
        ("priority", priority.into()),
        ("tags", tag.into()),
    ];
    Ok(WebhookBody {
        content_type: "text/plain; charset=utf-8",
        text: wording.chat(templates, NTFY_BYTES)?,
        query,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Status;
    use crate::wording::tests::report;

    fn body_as(format: &str, report: &Report) -> WebhookBody {
        body(format, report, &Templates::new(None).unwrap()).unwrap()
    }

    fn chat_text(format: &str, report: &Report) -> String {
        let message: Value = serde_json::from_str(&body_as(format, report).text).unwrap();
        message["text"].as_str().unwrap().into()
    }

    #[test]
    fn data_cannot_call_a_whole_chat_or_make_markup() {
        let report = report(1, &[(Status::Matched, "<!channel> ``` @all")]);
        assert!(chat_text("slack", &report).contains("&lt;!channel&gt;"));
        assert_eq!(chat_text("mattermost", &report).matches("```").count(), 2);
    }

    #[test]
    fn ntfy_gets_a_title_and_a_message_that_fits() {
        let report = report(1, &[(Status::Matched, "wn03"); 500]);
        let body = body_as("ntfy", &report);
        assert_eq!(body.query[0], ("title", "High load: 500 new".into()));
        assert!(body.text.len() < 4096);
        assert!(body.text.contains("wn03"));
    }

    #[test]
    fn mattermost_gets_one_post_that_keeps_the_bad_news_and_counts_the_rest() {
        let long = "@channel <!here> ".repeat(30);
        let mut report = report(1, &[(Status::Restored, long.as_str()); 50]);
        for item in &mut report.items {
            item.message = Some(long.clone());
        }
        report.items[49].status = Status::Matched;

        let text = chat_text("mattermost", &report);
        assert!(text.chars().count() < 16_383);
        assert!(text.starts_with("```\n"));
        assert!(text.ends_with("\n```"));
        assert!(text.contains("- New: @channel"));

        let listed = text.matches("- Restored: @channel").count();
        assert!(text.contains(&format!("- Restored: {} more", 49 - listed)));
    }
}
