//! The headers that a channel adds to its calls. No error quotes a value, as each is a secret.

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use xsieve_engine::{Error, Result};

use super::format::Format;
use crate::Destination;

const MAX_HEADERS: usize = 20;
const MAX_HEADER_BYTES: usize = 8 << 10;

/// These say where a call goes or how it is framed.
const RESERVED: [&str; 11] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// The first is of the signature, and the second would speak to the site's proxy.
const RESERVED_PREFIXES: [&str; 2] = ["webhook-", "proxy-"];

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::invalid_field("headers", cause)
}

pub(super) fn of(to: &Destination) -> Result<HeaderMap> {
    if to.headers.len() > MAX_HEADERS {
        return Err(refusal(format!("there may be {MAX_HEADERS} at most")));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in &to.headers {
        if name.len() + value.len() > MAX_HEADER_BYTES {
            return Err(refusal("each may have 8 KiB at most"));
        }
        let name = allowed_name(name)?;
        let Some(value) = secret_value(value) else {
            let cause = format!("the value of {name} has a line break or a control character");
            return Err(refusal(cause));
        };
        if headers.insert(&name, value).is_some() {
            return Err(refusal(format!("{name} is given twice")));
        }
    }

    if let Some(token) = &to.token
        && to.body.is_none()
        && Format::named(&to.format).has_bearer_token()
    {
        let Some(value) = secret_value(&format!("Bearer {token}")) else {
            return Err(Error::invalid_field("token", "it has a control character"));
        };
        if headers.insert(AUTHORIZATION, value).is_some() {
            return Err(refusal("authorization is already set by the token"));
        }
    }
    Ok(headers)
}

fn allowed_name(name: &str) -> Result<HeaderName> {
    // What is no name may be a whole header, value and all, so it is not quoted either.
    let Ok(name) = HeaderName::try_from(name) else {
        return Err(refusal("a name is made of letters, digits and hyphens"));
    };
    let text = name.as_str();
    if text == "content-type" {
        return Err(refusal(
            "content-type is set by the format, or by content_type",
        ));
    }
    let has_reserved_prefix = RESERVED_PREFIXES
        .iter()
        .any(|prefix| text.starts_with(prefix));
    if has_reserved_prefix || RESERVED.contains(&text) {
        return Err(refusal(format!("only xsieve may set {name}")));
    }
    Ok(name)
}

fn secret_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
