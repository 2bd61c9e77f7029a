//! A body from the channel's own template.

use reqwest::header::HeaderValue;
use serde::Serialize;
use xsieve_engine::{Error, ErrorKind, Result};
use xsieve_templates::{BodyError, BodyTemplate, Escaping, Templates};

use super::call::{Call, unwritten, url_of};
use super::sample;
use crate::secrets::Secrets;
use crate::wording::Wording;
use crate::{Destination, Report, Severity, short_reply};

const USUAL_CONTENT_TYPE: &str = "application/json";
const MAX_TEXT_BYTES: usize = 4000;
const VARIABLES: [&str; 5] = ["report", "subject", "text", "severity", "token"];

#[derive(Serialize)]
struct Context<'a> {
    report: &'a Report,
    subject: String,
    text: String,
    severity: Severity,
    token: Option<&'a str>,
}

fn content_type(to: &Destination) -> &str {
    to.content_type.as_deref().unwrap_or(USUAL_CONTENT_TYPE)
}

fn faulty(error: BodyError) -> Error {
    Error::invalid_field("body", error)
}

fn template<'a>(source: &'a str, to: &Destination) -> Result<BodyTemplate<'a>> {
    let media_type = content_type(to);
    let is_header = HeaderValue::from_str(media_type).is_ok();
    match Escaping::for_media_type(media_type) {
        Some(escaping) if is_header => BodyTemplate::new(source, escaping).map_err(faulty),
        _ => Err(Error::invalid_field(
            "content_type",
            "values can be escaped only for JSON, XML, text/html, text/plain \
             and application/x-www-form-urlencoded",
        )),
    }
}

/// Tries the template, if there is one, on a report with both full and bare items.
pub(super) fn check(to: &Destination) -> Result {
    let Some(source) = &to.body else {
        return Ok(());
    };
    let template = template(source, to)?;
    let variables = template.variables().map_err(faulty)?;
    for name in &variables {
        if !VARIABLES.contains(&name.as_str()) {
            let cause = format!("there is no {name}; it may use {}", VARIABLES.join(", "));
            return Err(Error::invalid_field("body", cause));
        }
    }
    match (variables.contains("token"), to.token.is_some()) {
        (true, false) => return Err(Error::invalid_field("token", "the body needs one")),
        (false, true) => {
            let cause = "with a body, it is sent only where that says {{ token }}";
            return Err(Error::invalid_field("token", cause));
        }
        _ => {}
    }

    let context = Context {
        report: &sample::report(),
        subject: "Warning: wn03 - High load".into(),
        text: "High load - 1 open\n- Warning, new: wn03".into(),
        severity: Severity::Critical,
        // The real one stays out, so that no error can quote it.
        token: Some("token"),
    };
    template.render(&context).map_err(faulty)?;
    Ok(())
}

/// The error is of the kind `TooLarge` if a part of the report may do, and `Malformed` if another
/// report may.
pub(super) fn call(
    source: &str,
    to: &Destination,
    report: &Report,
    templates: &Templates,
) -> Result<Call> {
    let wording = Wording::new(report);
    let context = Context {
        report,
        subject: wording.subject(templates).map_err(unwritten)?,
        severity: wording.severity,
        text: wording.chat(templates, MAX_TEXT_BYTES).map_err(unwritten)?,
        token: to.token.as_deref(),
    };
    let body = template(source, to)?.render(&context).map_err(|error| {
        let kind = match error {
            BodyError::BodyTooLong | BodyError::TooManySteps => ErrorKind::TooLarge,
            _ => ErrorKind::Malformed,
        };
        let cause = Secrets::of(to).hide_in(&error.to_string());
        Error::new(kind, short_reply(&format!("body: {cause}")))
    })?;
    Ok(Call::post(url_of(to)?, content_type(to), body))
}
