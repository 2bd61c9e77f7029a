//! The HTTP client of sources and peers. Their addresses come from the configuration, so no guard
//! applies.

use std::io;

use reqwest::{Certificate, Client, ClientBuilder, Identity, Response, Url};
use rustls::InvalidMessage;
use xsieve_broker::{Error, Result, explain};

/// Both fields are in PEM.
#[derive(Clone, Default)]
pub struct ClientTls {
    /// It is trusted instead of the system's roots.
    pub ca: Option<String>,
    /// A certificate and its key.
    pub identity: Option<String>,
}

impl ClientTls {
    pub fn client(&self, builder: ClientBuilder) -> Result<Client> {
        let mut builder = builder.user_agent(concat!("xsieve/", env!("CARGO_PKG_VERSION")));

        if let Some(ca) = &self.ca {
            let roots = Certificate::from_pem_bundle(ca.as_bytes()).unwrap_or_default();
            if roots.is_empty() {
                return Err(Error::invalid_setting(
                    "ca",
                    "ca holds no certificate in PEM",
                ));
            }
            builder = builder.tls_certs_only(roots);
        }

        if let Some(identity) = &self.identity {
            let Ok(identity) = Identity::from_pem(identity.as_bytes()) else {
                let message = "certificate and key must be in PEM, with no password";
                return Err(Error::invalid_setting("certificate", message));
            };
            builder = builder.identity(identity);
        }

        builder
            .build()
            .map_err(|error| Error::invalid(explain(&error)).with_source(error))
    }
}

pub fn web_address(url: &str) -> Result<Url> {
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Error::invalid_setting(
            "url",
            "url must start with http:// or https://",
        )),
    }
}

/// The URL may hold a secret, so it stays out of the message.
pub fn request_failed(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let mut message = explain(&error);
    if is_answer_without_tls(&error) {
        message.push_str("; that port seems not to speak TLS");
    }
    Error::unavailable(message).with_source(error)
}

fn is_answer_without_tls(error: &(dyn std::error::Error + 'static)) -> bool {
    if let Some(tls_error) = error.downcast_ref::<rustls::Error>() {
        return *tls_error == rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType);
    }
    // The `source()` of an I/O error skips the error that it wraps.
    if let Some(wrapped) = error.downcast_ref().and_then(io::Error::get_ref) {
        return is_answer_without_tls(wrapped);
    }
    error.source().is_some_and(is_answer_without_tls)
}

/// Reads to the end, or to just past `limit`.
pub async fn read_response(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(request_failed)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_port_that_answers_in_plain_http_gets_a_hint() {
        #[allow(deprecated, reason = "the binary installs the same provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            let answer = b"HTTP/1.1 400 Bad Request\r\n\r\n";
            socket.write_all(answer).await.unwrap();
            let _ = socket.read_to_end(&mut Vec::new()).await;
        });

        let client = ClientTls::default().client(Client::builder().no_proxy());
        let error = client.unwrap().get(url).send().await.unwrap_err();
        let message = request_failed(error).to_string();
        assert!(message.ends_with("seems not to speak TLS"), "{message}");
    }
}
