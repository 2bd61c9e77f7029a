//! HTTP requests to addresses that users gave: guarded, and signed as Standard Webhooks specifies.

mod guard;
mod outcome;

use std::time::Duration;

use guard::AddressGuard;
pub(crate) use outcome::{Answer, USUAL_BODY_BYTES, read_body};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::redirect::Policy as RedirectPolicy;
use reqwest::{Client, ClientBuilder, Method, Proxy, Request, RequestBuilder, Response};
use url::{Host, Url};
use xsieve_engine::{Error, ErrorKind, Result, explain};

use crate::secrets::Secrets;
use crate::{Destination, Outcome};

pub struct CallbackSettings {
    pub allow_networks: Vec<ipnet::IpNet>,
    pub timeout: Duration,
    /// This is the URL of an HTTP proxy, for receivers outside the site.
    pub proxy: Option<String>,
}

#[derive(Clone)]
pub struct Callbacks {
    client: Client,
    through_proxy: Option<Client>,
    guard: AddressGuard,
}

/// A redirect, or a proxy that the environment names, would lead somewhere that the guard has not
/// seen.
fn cautious_client(timeout: Duration) -> ClientBuilder {
    Client::builder()
        .redirect(RedirectPolicy::none())
        .no_proxy()
        .timeout(timeout)
        .user_agent(concat!("xsieve/", env!("CARGO_PKG_VERSION")))
}

fn build(client: ClientBuilder) -> Result<Client> {
    client
        .build()
        .map_err(|error| Error::invalid(explain(&error)).with_source(error))
}

/// The error does not quote the URL, which may hold a password.
fn proxy_at(address: &str) -> Result<Proxy> {
    let url = Url::parse(address.trim()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
        Error::invalid_setting(
            "proxy",
            "proxy must be a URL such as http://proxy.example.org:3128",
        )
    })
}

impl Callbacks {
    pub fn new(settings: CallbackSettings) -> Result<Self> {
        let guard = AddressGuard::new(settings.allow_networks);
        let client = build(cautious_client(settings.timeout).dns_resolver(guard.clone()))?;
        let through_proxy = match &settings.proxy {
            Some(proxy) => Some(build(
                cautious_client(settings.timeout).proxy(proxy_at(proxy)?),
            )?),
            None => None,
        };
        Ok(Self {
            client,
            through_proxy,
            guard,
        })
    }

    /// Gives the address in its normal form, if it may be called.
    pub fn check(&self, address: &str) -> Result<String> {
        let url = match Url::parse(address.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => {
                let cause = "a webhook's address is a URL that starts with https:// or http://";
                return Err(Error::invalid(cause));
            }
        };

        // A host that is written as a number never reaches the resolver, so it is checked here.
        let checked = match url.host() {
            Some(Host::Ipv4(ip)) => self.guard.check(ip.into()),
            Some(Host::Ipv6(ip)) => self.guard.check(ip.into()),
            Some(Host::Domain(_)) | None => Ok(()),
        };
        checked.map_err(|forbidden| Error::caused_by(ErrorKind::Invalid, forbidden))?;
        Ok(url.into())
    }

    pub fn post(&self, address: &str, content_type: &str) -> Result<RequestBuilder> {
        let request = self.request(Method::POST, address)?;
        Ok(request.header(CONTENT_TYPE, content_type))
    }

    pub(crate) fn request(&self, method: Method, address: &str) -> Result<RequestBuilder> {
        let url = self.check(address)?;
        Ok(self.client.request(method, url))
    }

    pub fn signed(
        &self,
        to: &Destination,
        id: &str,
        content_type: &str,
        body: String,
    ) -> Result<RequestBuilder> {
        let signing_headers = to.signing(id, body.as_bytes())?;
        let mut request = self.post(&to.address, content_type)?;
        for (name, value) in signing_headers {
            request = request.header(name, value);
        }
        Ok(request.body(body))
    }

    /// Only what is bound for the outside goes through the proxy. All else goes directly, where the
    /// guard judges it.
    async fn proxy_for(&self, request: &Request) -> Option<&Client> {
        let client = self.through_proxy.as_ref()?;
        self.guard.is_outside(request.url()).await.then_some(client)
    }

    pub async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request = request.build()?;
        let proxy = self.proxy_for(&request).await;
        proxy.unwrap_or(&self.client).execute(request).await
    }

    /// Sends the request once, and says what came of it.
    pub async fn attempt(&self, request: RequestBuilder, to: &Destination) -> Outcome {
        self.exchange(request, to, USUAL_BODY_BYTES).await.outcome
    }

    /// This is `attempt` for a caller that needs the answer's body, up to about `max_bytes`.
    pub(crate) async fn exchange(
        &self,
        request: RequestBuilder,
        to: &Destination,
        max_bytes: usize,
    ) -> Answer {
        // The URL may hold a secret, so it stays out of the log.
        let of_error =
            |error: reqwest::Error| Answer::from(outcome::of_error(&error.without_url()));
        let request = match request.build() {
            Ok(request) => request,
            Err(error) => return of_error(error),
        };
        let mut secrets = Secrets::of(to);
        // A password in the URL has become this header, in Base64.
        if let Some(login) = request.headers().get(AUTHORIZATION) {
            secrets.add(&String::from_utf8_lossy(login.as_bytes()));
        }

        let proxy = self.proxy_for(&request).await;
        let mut answer = match proxy.unwrap_or(&self.client).execute(request).await {
            Ok(response) => outcome::of_response(response, to.now, &secrets, max_bytes).await,
            Err(error) => of_error(error),
        };
        // The fault may be the proxy's, and not the receiver's.
        if let Outcome::Retry(reply, _) = &mut answer.outcome
            && proxy.is_some()
        {
            reply.push_str(" (through callbacks.proxy)");
        }
        answer
    }
}
