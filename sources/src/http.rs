//! A document at a URL.

use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use xsieve_broker::{Fetched, Source};
use xsieve_notifiers::explain;

pub struct HttpSettings {
    pub url: String,
    pub login: Option<(String, Option<String>)>,
    pub headers: Vec<(String, String)>,
    pub scope: String,
    pub limit: usize,
}

pub struct Http {
    client: Client,
    url: Url,
    settings: HttpSettings,
}

impl Http {
    pub fn new(settings: HttpSettings) -> Result<Self, String> {
        let url = Url::parse(&settings.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| format!("the header {name:?} is not valid"))
        };
        let headers = settings.headers.iter().map(header).collect::<Result<HeaderMap, _>>()?;
        let client = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("xsieve/", env!("CARGO_PKG_VERSION")))
            .build();
        Ok(Self {
            client: client.map_err(|error| explain(&error))?,
            url: url.ok_or("url must start with http:// or https://")?,
            settings,
        })
    }
}

#[async_trait]
impl Source for Http {
    async fn fetch(&self) -> Result<Vec<Fetched>, String> {
        // The URL may hold a secret, so it stays out of the message.
        let failed = |error: reqwest::Error| explain(&error.without_url());
        let mut request = self.client.get(self.url.clone());
        if let Some((username, password)) = &self.settings.login {
            request = request.basic_auth(username, password.as_ref());
        }
        let mut response = request.send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!("the server answered {}", response.status()));
        }
        let mut body = Vec::new();
        while body.len() <= self.settings.limit
            && let Some(chunk) = response.chunk().await.map_err(failed)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(crate::for_scope(&self.settings.scope, body))
    }
}
