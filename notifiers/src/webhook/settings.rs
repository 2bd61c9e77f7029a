//! Checking that a webhook has what its format needs, and nothing that would be ignored.

use xsieve_engine::{Error, Result};

use super::call::url_of;
use super::format::Format;
use super::{custom, headers, matrix, pagerduty, telegram};
use crate::Destination;

const MAX_TOKEN_BYTES: usize = 4 << 10;

pub(super) fn check(to: &Destination) -> Result {
    let format = Format::named(&to.format);
    check_token_characters(to)?;
    headers::of(to)?;

    if to.body.is_some() && format != Format::Xsieve {
        let cause = "a body takes the place of a format, so give only one of them";
        return Err(Error::invalid_field("body", cause));
    }
    if to.body.is_none() && to.content_type.is_some() {
        return Err(Error::invalid_field("content_type", "it needs a body"));
    }

    match format {
        Format::PagerDuty => pagerduty::check(to),
        Format::Telegram => telegram::check(to),
        Format::Matrix => matrix::check(to),
        _ if to.token.is_some() && !format.has_bearer_token() => {
            let cause = format!("{} takes none, as its URL holds the secret", to.format);
            Err(Error::invalid_field("token", cause))
        }
        _ => {
            url_of(to)?;
            custom::check(to)
        }
    }
}

fn check_token_characters(to: &Destination) -> Result {
    let Some(token) = &to.token else {
        return Ok(());
    };
    let is_printable = token.bytes().all(|byte| byte.is_ascii_graphic());
    if token.is_empty() || token.len() > MAX_TOKEN_BYTES || !is_printable {
        let cause = "it must be 1 to 4,096 characters of ASCII, with no space or line break";
        return Err(Error::invalid_field("token", cause));
    }
    Ok(())
}
