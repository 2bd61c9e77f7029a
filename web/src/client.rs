//! Who is at the other end of a connection.

use std::net::SocketAddr;

use axum::http::HeaderMap;
use axum::http::request::Parts;

/// Every request has this as an extension.
#[derive(Clone)]
pub(crate) struct RemoteClient {
    pub address: SocketAddr,
    pub certificate: Option<ClientCertificate>,
}

/// A certificate that the TLS handshake has verified.
#[derive(Clone)]
pub(crate) struct ClientCertificate {
    pub subject: String,
    /// The name of the user that the subject stands for.
    pub user: Option<String>,
}

/// The address that a request came from.
pub(crate) fn client_address(head: &Parts, behind_proxy: bool) -> String {
    if behind_proxy && let Some(address) = forwarded_for(&head.headers) {
        return address.into();
    }
    match head.extensions.get::<RemoteClient>() {
        Some(client) => client.address.ip().to_string(),
        None => String::new(),
    }
}

/// The proxy wrote the last entry. The client can make up all the others.
fn forwarded_for(headers: &HeaderMap) -> Option<&str> {
    let last_header = headers.get_all("x-forwarded-for").iter().next_back()?;
    let last_entry = last_header.to_str().ok()?.rsplit(',').next()?;
    Some(last_entry.trim())
}
