//! HTTP requests to addresses that users gave: guarded, and signed as Standard Webhooks specifies.

mod guard;

use std::error::Error;
use std::time::Duration;

use guard::{Guard, Refused};
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response};
use url::{Host, Url};

use crate::wording::{one_line, shortened};
use crate::{Destination, Outcome, explain};

const REPLY_CHARS: usize = 200;

pub struct CallbackSettings {
    pub allow_networks: Vec<ipnet::IpNet>,
    pub timeout: Duration,
}

#[derive(Clone)]
pub struct Callbacks {
    client: Client,
    guard: Guard,
}

impl Callbacks {
    pub fn new(settings: CallbackSettings) -> Result<Self, String> {
        let guard = Guard(settings.allow_networks.into());
        // A redirect or a proxy would lead somewhere that the guard has not seen.
        let client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .dns_resolver(guard.clone())
            .timeout(settings.timeout)
            .user_agent(concat!("xsieve/", env!("CARGO_PKG_VERSION")))
            .build();
        Ok(Self {
            client: client.map_err(|error| explain(&error))?,
            guard,
        })
    }

    /// An address written as a number never reaches the resolver, so it is checked here.
    pub fn check(&self, address: &str) -> Result<String, String> {
        let url = Url::parse(address.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("a webhook's address is a URL that starts with https:// or http://")?;
        let checked = match url.host() {
            Some(Host::Ipv4(ip)) => self.guard.check(ip.into()),
            Some(Host::Ipv6(ip)) => self.guard.check(ip.into()),
            _ => Ok(()),
        };
        checked
            .map(|()| url.into())
            .map_err(|refused| refused.to_string())
    }

    pub fn post(&self, address: &str, content_type: &str) -> Result<RequestBuilder, String> {
        Ok(self
            .client
            .post(self.check(address)?)
            .header(CONTENT_TYPE, content_type))
    }

    pub fn signed(
        &self,
        to: &Destination,
        id: &str,
        content_type: &str,
        body: String,
    ) -> Result<RequestBuilder, String> {
        let headers = to.signing(id, body.as_bytes())?.into_iter();
        Ok(headers
            .fold(
                self.post(&to.address, content_type)?,
                |post, (name, value)| post.header(name, value),
            )
            .body(body))
    }

    pub async fn attempt(request: Result<RequestBuilder, String>, to: &Destination) -> Outcome {
        let request = match request {
            Ok(request) => request,
            Err(cause) => return Outcome::Rejected(cause),
        };
        // The URL may hold a secret, so it stays out of the log.
        match request.send().await.map_err(reqwest::Error::without_url) {
            Ok(response) => {
                let header = response
                    .headers()
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok());
                let after = header.and_then(|value| retry_after(value, to.now));
                judge(response.status().as_u16(), reply(response).await, after)
            }
            Err(error) if error.is_timeout() => {
                Outcome::Retry("the receiver did not answer in time".into(), None)
            }
            Err(error) => match std::iter::successors(error.source(), |&cause| cause.source())
                .find(|cause| cause.is::<Refused>())
            {
                Some(refused) => Outcome::Rejected(refused.to_string()),
                None => Outcome::Retry(explain(&error), None),
            },
        }
    }
}

/// The status, and the start of the body.
async fn reply(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < 4 * REPLY_CHARS
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    shortened(
        one_line(&format!(
            "{} {}",
            response.status(),
            String::from_utf8_lossy(&body)
        )),
        REPLY_CHARS,
    )
}

/// As Standard Webhooks asks, every failure but 410 is tried again: a 404 or 401 is often a
/// receiver being deployed. 400, 413 and 422 speak of the body, so other reports may pass.
fn judge(status: u16, reply: String, after: Option<Duration>) -> Outcome {
    match status {
        200..300 => Outcome::Delivered(reply),
        400 | 422 => Outcome::Refused(reply),
        413 => Outcome::TooLarge(reply),
        410 => Outcome::Gone(reply),
        300..400 => Outcome::Retry(format!("{reply} (redirects are not followed)"), after),
        _ => Outcome::Retry(reply, after),
    }
}

fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    value
        .trim()
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| {
            let time = jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(value)
                .ok()?;
            time.duration_since(now).try_into().ok()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let after = |value| {
            retry_after(value, Timestamp::from_second(60).unwrap()).map(|wait| wait.as_secs())
        };
        assert_eq!(after("120"), Some(120));
        assert_eq!(after("Thu, 01 Jan 1970 00:03:00 GMT"), Some(120));
        assert_eq!(
            (after("Thu, 01 Jan 1970 00:00:00 GMT"), after("soon")),
            (None, None)
        );
    }
}
