//! A message to a room, by Matrix's client-server API.
//!
//! The address is the homeserver's URL, with the room's id as its last segment.

use reqwest::Method;
use serde_json::{Value, json};
use url::Url;
use xsieve_engine::{Error, Result};

use super::call::{Call, no_room, url_of, with_segments};
use super::markup::{html_link, html_text, without_mentions};
use crate::wording::{Link, Row, Wording};
use crate::{Destination, Report, Severity};

/// An event may have 65,536 bytes, with the fields and signatures that the server adds.
const MAX_CONTENT_BYTES: usize = 60_000;

/// Gives the URL under which the room takes messages.
fn messages_url(to: &Destination) -> Result<Url> {
    let address = url_of(to)?;
    let path = address.path().trim_end_matches('/');
    let (prefix, room) = path.rsplit_once('/').unwrap_or_default();
    if !room.starts_with('!') && !room.starts_with("%21") {
        let cause = "Matrix needs the homeserver and the room's id, \
                     as in https://matrix.example.org/!abc:example.org";
        return Err(Error::invalid_field("address", cause));
    }

    // The room's id is already encoded for a path.
    let mut url = address.clone();
    url.set_path(&format!(
        "{prefix}/_matrix/client/v3/rooms/{room}/send/m.room.message"
    ));
    Ok(url)
}

pub(super) fn check(to: &Destination) -> Result {
    messages_url(to)?;
    if to.token.is_none() {
        let cause = "Matrix needs the access token of a user who has joined the room";
        return Err(Error::invalid_field("token", cause));
    }
    Ok(())
}

pub(super) fn call(to: &Destination, report: &Report) -> Result<Call> {
    // The server posts each transaction once, so a retry adds no second message.
    let url = with_segments(messages_url(to)?, &[&report.id]);
    let wording = Wording::new(report);
    // The usual push rules notify nobody of a notice.
    let kind = match wording.severity {
        Severity::Info => "m.notice",
        Severity::Warning | Severity::Critical => "m.text",
    };
    let content = wording.fitted(|rows| content(kind, rows));
    let mut call = Call::json(url, &content.ok_or_else(no_room)?);
    call.method = Method::PUT;
    Ok(call)
}

fn content(kind: &str, rows: &[Row<'_>]) -> Option<Value> {
    let plain: Vec<String> = rows.iter().map(plain_line).collect();
    let html: Vec<String> = rows.iter().map(html_line).collect();
    let content = json!({
        "msgtype": kind,
        "body": plain.join("\n"),
        "format": "org.matrix.custom.html",
        "formatted_body": html.join("<br>"),
        // This says that nobody is mentioned, whichever names the text holds.
        "m.mentions": {},
    });
    (content.to_string().len() <= MAX_CONTENT_BYTES).then_some(content)
}

fn plain_line(row: &Row<'_>) -> String {
    let link = |link: &Link<'_>| format!("{}: {}", link.label, link.url);
    row.written(without_mentions, without_mentions, link)
}

fn html_line(row: &Row<'_>) -> String {
    let lead = |lead: &str| {
        let bold = format!("<b>{}</b>", html_text(lead));
        match row.look.colour() {
            Some(colour) => format!("<span data-mx-color=\"#{colour:06x}\">{bold}</span>"),
            None => bold,
        }
    };
    row.written(lead, html_text, html_link)
}
