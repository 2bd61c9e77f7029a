//! The HTTP client of sources and peers. Their addresses come from the configuration, so no guard
//! applies.

use reqwest::{Certificate, Client, ClientBuilder, Identity, Response, Url};
use xsieve_notifiers::explain;

/// All in PEM.
#[derive(Clone, Default)]
pub struct ClientTls {
    /// Trusted instead of the system's roots.
    pub ca: Option<String>,
    /// A certificate and its key.
    pub identity: Option<String>,
}

impl ClientTls {
    pub fn client(&self, builder: ClientBuilder) -> Result<Client, String> {
        let mut builder = builder.user_agent(concat!("xsieve/", env!("CARGO_PKG_VERSION")));
        if let Some(ca) = &self.ca {
            let roots = Certificate::from_pem_bundle(ca.as_bytes())
                .ok()
                .filter(|roots| !roots.is_empty());
            builder = builder.tls_certs_only(roots.ok_or("ca holds no certificate in PEM")?);
        }
        if let Some(identity) = &self.identity {
            let identity = Identity::from_pem(identity.as_bytes());
            builder = builder.identity(
                identity.map_err(|_| "certificate and key must be in PEM, with no password")?,
            );
        }
        builder.build().map_err(|error| explain(&error))
    }
}

pub fn web_address(url: &str) -> Result<Url, String> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("url must start with http:// or https://".into())
}

/// The URL may hold a secret, so it stays out of the message.
pub fn request_failed(error: reqwest::Error) -> String {
    let cause = explain(&error.without_url());
    if cause.contains("InvalidContentType") {
        format!("{cause}; that port seems not to speak TLS")
    } else {
        cause
    }
}

/// Reads to the end, or to just past `limit`.
pub async fn read_response(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(request_failed)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
