//! Slack, Mattermost and ntfy, which get the text of `messages/chat.txt`.

use serde_json::json;
use xsieve_engine::Result;
use xsieve_templates::Templates;

use super::call::{Call, unwritten, url_of};
use super::markup::markdown_link;
use crate::wording::Wording;
use crate::{Destination, Report, Severity};

/// ntfy turns a longer message into an attachment.
const NTFY_BYTES: usize = 3900;
/// Mattermost splits a post of more than 16,383 characters, which would break the fence around the
/// data.
const MATTERMOST_BYTES: usize = 16_000;
/// The links that follow the fence take at most this much of that.
const MATTERMOST_LINK_BYTES: usize = 8000;
/// Slack cuts a message off at 40,000 characters.
const SLACK_BYTES: usize = 38_000;

pub(super) fn slack(to: &Destination, report: &Report, templates: &Templates) -> Result<Call> {
    let text = Wording::new(report)
        .chat(templates, SLACK_BYTES)
        .map_err(unwritten)?;
    // Slack reads `<…>` as a link or a mention, and knows only the entities for `&`, `<` and `>`.
    let text = html_escape::encode_text(&text);
    let message =
        json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    Ok(Call::json(url_of(to)?, &message))
}

/// The text goes into a code block, where neither Markdown nor `@channel` has any effect.
pub(super) fn mattermost(to: &Destination, report: &Report, templates: &Templates) -> Result<Call> {
    let mut wording = Wording::new(report);
    wording.has_links = false;
    let links = mattermost_links(&wording);
    let text = wording
        .chat(templates, MATTERMOST_BYTES - links.len())
        .map_err(unwritten)?;
    // Each replacement has as many characters as what it replaces, so the text still fits.
    let text = text.replace("```", "'''").replace("<!", "‹!");
    let post = json!({"text": format!("```\n{text}\n```{links}")});
    Ok(Call::json(url_of(to)?, &post))
}

/// A link in a code block cannot be followed, so each gets a line after it.
fn mattermost_links(wording: &Wording<'_>) -> String {
    // Mattermost rewrites Slack's `<…>` even in code, before it reads the Markdown.
    let as_code = |name: &str| format!("`{}`", name.replace('`', "'").replace('<', "‹"));
    let mut links = String::new();
    for row in wording.link_rows() {
        let line = format!("\n{}", row.written(as_code, as_code, markdown_link));
        if links.len() + line.len() <= MATTERMOST_LINK_BYTES {
            links.push_str(&line);
        }
    }
    links
}

pub(super) fn ntfy(to: &Destination, report: &Report, templates: &Templates) -> Result<Call> {
    let wording = Wording::new(report);
    let (priority, tag) = match wording.severity {
        Severity::Critical => ("urgent", "rotating_light"),
        Severity::Warning if wording.has_bad_news() => ("high", "warning"),
        Severity::Warning => ("default", "information_source"),
        Severity::Info => ("low", "information_source"),
    };
    let mut url = url_of(to)?;
    let subject = wording.subject(templates).map_err(unwritten)?;
    url.query_pairs_mut()
        .append_pair("title", &subject)
        .append_pair("click", &report.link)
        .append_pair("priority", priority)
        .append_pair("tags", tag);
    let text = wording.chat(templates, NTFY_BYTES).map_err(unwritten)?;
    Ok(Call::post(url, "text/plain; charset=utf-8", text))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Status;
    use crate::wording::tests::report;

    type Writer = fn(&Destination, &Report, &Templates) -> Result<Call>;

    fn call(write: Writer, report: &Report) -> Call {
        let to = Destination {
            address: "https://chat.example.org/hook".into(),
            ..Destination::default()
        };
        write(&to, report, &Templates::new(None).unwrap()).unwrap()
    }

    fn chat_text(write: Writer, report: &Report) -> String {
        let message: Value = serde_json::from_str(&call(write, report).body).unwrap();
        message["text"].as_str().unwrap().into()
    }

    #[test]
    fn ntfy_s_priority_follows_the_severity() {
        for (severity, priority) in Severity::ALL.into_iter().zip(["low", "high", "urgent"]) {
            let mut report = report(1, &[(Status::Matched, "a")]);
            report.items[0].severity = severity;
            let url = call(ntfy, &report).url;
            assert!(url.as_str().contains(&format!("priority={priority}")));
        }
    }

    #[test]
    fn mattermost_s_links_follow_the_code_block() {
        let mut report = report(1, &[(Status::Matched, "a` @all")]);
        report.items[0].subscription.runbook = Some("https://example.org/a_(b)".into());
        report.items[0].acknowledge_url = Some("https://example.org/ack".into());
        let text = chat_text(mattermost, &report);
        let (block, links) = text.rsplit_once("```\n").unwrap();
        assert!(!block.contains("https"));
        assert_eq!(
            links,
            "`High load` [Runbook](https://example.org/a_%28b%29)\n\
             `a' @all` [Acknowledge](https://example.org/ack)"
        );
    }

    #[test]
    fn data_cannot_call_a_whole_chat_or_make_markup() {
        let report = report(1, &[(Status::Matched, "<!channel> ``` @all")]);
        assert!(chat_text(slack, &report).contains("&lt;!channel&gt;"));
        assert_eq!(chat_text(mattermost, &report).matches("```").count(), 2);
    }

    #[test]
    fn ntfy_gets_a_title_and_a_message_that_fits() {
        let report = report(1, &[(Status::Matched, "wn03"); 500]);
        let call = call(ntfy, &report);
        assert!(call.url.as_str().contains("?title=Warning%3A+"));
        assert!(call.url.as_str().contains("+-+High+load+%28500+new%29&"));
        assert!(call.body.len() < 4096);
        assert!(call.body.contains("wn03"));
    }

    #[test]
    fn mattermost_gets_one_post_that_keeps_the_bad_news_and_counts_the_rest() {
        let long = "@channel <!here> ".repeat(30);
        let mut report = report(1, &[(Status::Restored, long.as_str()); 50]);
        for item in &mut report.items {
            item.message = Some(long.clone());
        }
        report.items[49].status = Status::Matched;

        let text = chat_text(mattermost, &report);
        assert!(text.chars().count() < 16_383);
        assert!(text.starts_with("```\n"));
        assert!(text.ends_with("\n```"));
        assert!(text.contains("- Warning, new: @channel"));

        let listed = text.matches("- Restored: @channel").count();
        assert!(text.contains(&format!("- Restored: {} more", 49 - listed)));
    }
}
