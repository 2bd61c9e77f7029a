//! A GET that follows redirects, and shows its secrets only to the origin that the configuration
//! names.
//!
//! reqwest's own policy would pass on custom headers, the client's certificate, and the query in
//! `Referer`.

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode, Url};
use xsieve_broker::{Error, ErrorKind, Result};
use xsieve_formats::text;

use crate::{ClientTls, request_failed};

const MOST_REDIRECTS: usize = 10;

pub(super) struct RedirectingClient {
    url: Url,
    secret_headers: HeaderMap,
    clients: HttpClients,
}

/// Making these reads the system's certificates, so all the targets of a source share them.
#[derive(Clone)]
pub struct HttpClients {
    /// It presents the client's certificate, if there is one.
    home: Client,
    anonymous: Client,
}

impl HttpClients {
    pub fn new(tls: &ClientTls) -> Result<Self> {
        let builder = || Client::builder().redirect(Policy::none());
        let home = tls.client(builder())?;
        let anonymous = if tls.identity.is_some() {
            let anonymous_tls = ClientTls {
                ca: tls.ca.clone(),
                identity: None,
            };
            anonymous_tls.client(builder())?
        } else {
            home.clone()
        };
        Ok(Self { home, anonymous })
    }
}

pub(super) struct FinalResponse {
    pub response: Response,
    /// Whether a redirect led away, so that the last request had no secrets.
    pub is_anonymous: bool,
}

/// A redirect stays at home within one origin, and when a host moves from plain HTTP to HTTPS.
fn is_home(home: &Url, next: &Url) -> bool {
    let has_usual_ports = home.port().is_none() && next.port().is_none();
    let is_upgrade = home.host() == next.host() && has_usual_ports && next.scheme() == "https";
    is_upgrade || home.origin() == next.origin()
}

fn redirect_target(response: &Response) -> Option<Url> {
    let is_redirect = matches!(
        response.status(),
        StatusCode::MOVED_PERMANENTLY
            | StatusCode::FOUND
            | StatusCode::SEE_OTHER
            | StatusCode::TEMPORARY_REDIRECT
            | StatusCode::PERMANENT_REDIRECT
    );
    if !is_redirect {
        return None;
    }
    let location = response.headers().get(LOCATION)?;
    let location = text::lossy(location.as_bytes());
    response.url().join(&location).ok()
}

impl RedirectingClient {
    pub fn new(
        url: Url,
        login: Option<(String, Option<String>)>,
        headers: HeaderMap,
        clients: HttpClients,
    ) -> Result<Self> {
        // Building a request moves a login out of the URL and into a header.
        let mut request = clients.home.get(url);
        if let Some((username, password)) = login {
            request = request.basic_auth(username, password);
        }
        let request = request
            .build()
            .map_err(|error| Error::caused_by(ErrorKind::Invalid, request_failed(error)))?;
        let mut secret_headers = headers;
        secret_headers.extend(request.headers().clone());

        Ok(Self {
            url: request.url().clone(),
            secret_headers,
            clients,
        })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// `public_headers` go to every origin. With `may_show_secrets`, the others go to that of the
    /// configuration.
    pub async fn get(
        &self,
        mut url: Url,
        may_show_secrets: bool,
        public_headers: &HeaderMap,
    ) -> Result<FinalResponse> {
        let mut is_anonymous = !may_show_secrets || !is_home(&self.url, &url);
        for _ in 0..=MOST_REDIRECTS {
            let request = if is_anonymous {
                self.clients
                    .anonymous
                    .get(url.clone())
                    .headers(public_headers.clone())
            } else {
                self.clients
                    .home
                    .get(url.clone())
                    .headers(public_headers.clone())
                    .headers(self.secret_headers.clone())
            };
            let response = request.send().await.map_err(request_failed)?;
            let Some(next) = redirect_target(&response) else {
                return Ok(FinalResponse {
                    response,
                    is_anonymous,
                });
            };
            // It stays so, or a stranger could choose what is asked of the home origin with its
            // secrets.
            is_anonymous |= !is_home(&url, &next);
            url = next;
        }
        Err(Error::unavailable(format!(
            "the server redirected more than {MOST_REDIRECTS} times"
        )))
    }
}

impl FinalResponse {
    /// Says why an answer that is no success is of no use.
    pub fn refusal(&self) -> Error {
        let status = self.response.status();
        if !self.is_anonymous {
            return Error::unavailable(format!("the server answered {status}"));
        }
        let origin = self.response.url().origin().ascii_serialization();
        Error::unavailable(format!(
            "{origin} answered {status} after a redirect to another origin, which gets no login \
             or headers"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_follow_a_host_to_https_and_nowhere_else() {
        for (home, next, expected) in [
            ("http://a.example/x", "http://a.example:80/y", true),
            ("http://a.example/x", "https://a.example/x", true),
            ("https://a.example/x", "http://a.example/x", false),
            ("http://a.example/x", "https://a.example:8443/x", false),
            ("http://a.example:8080/x", "https://a.example/x", false),
            ("https://a.example/x", "https://b.a.example/x", false),
        ] {
            assert_eq!(
                is_home(&home.parse().unwrap(), &next.parse().unwrap()),
                expected,
                "{home} to {next}"
            );
        }
    }
}
