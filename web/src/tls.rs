//! The server's own TLS, and the users that clients' certificates stand for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::name::Name;

/// Certificates and the key are in PEM.
pub struct TlsSettings {
    pub certificate: String,
    pub key: String,
    /// Who signs clients' certificates. Without it, none is asked for.
    pub client_ca: Option<String>,
    /// Users' names by the subjects of their certificates.
    pub users: BTreeMap<String, String>,
}

pub struct Tls {
    acceptor: TlsAcceptor,
    users: HashMap<String, String>,
}

/// From RFC 4514's `CN=Ada,O=Grid` or a grid-mapfile's `/O=Grid/CN=Ada`, in which a value can hold
/// a slash.
fn normal_subject(subject: &str) -> Option<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in subject
        .strip_prefix('/')
        .into_iter()
        .flat_map(|rest| rest.split('/'))
    {
        let escaped: String = piece
            .chars()
            .flat_map(|c| {
                ",+\"\\<>;"
                    .contains(c)
                    .then_some('\\')
                    .into_iter()
                    .chain([c])
            })
            .collect();
        match parts.last_mut().filter(|_| !piece.contains('=')) {
            Some(last) => last.extend(["/", &escaped]),
            None => parts.push(escaped),
        }
    }
    parts.reverse();
    let written = if parts.is_empty() {
        subject.into()
    } else {
        parts.join(",")
    };
    written.parse::<Name>().ok().map(|name| name.to_string())
}

fn certificates(pem: &str, field: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or(format!("{field} holds no certificate in PEM"))
}

impl Tls {
    pub fn new(settings: TlsSettings) -> Result<Self, String> {
        let provider = CryptoProvider::get_default()
            .ok_or("TLS is not set up")?
            .clone();
        let verifier = match &settings.client_ca {
            None if !settings.users.is_empty() => {
                return Err("users needs client_ca, which signs their certificates".into());
            }
            None => WebPkiClientVerifier::no_client_auth(),
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(pem, "client_ca")?);
                let verifier =
                    WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone())
                        .allow_unauthenticated()
                        .build();
                verifier.map_err(|error| format!("client_ca: {error}"))?
            }
        };
        let key = PrivateKeyDer::from_pem_slice(settings.key.as_bytes())
            .map_err(|_| "key holds no key in PEM, or has a password")?;
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates(&settings.certificate, "certificate")?, key)
            .map_err(|error| format!("certificate and key cannot be used together: {error}"))?;
        let user = |(subject, name): (String, String)| {
            Ok((
                normal_subject(&subject).ok_or(format!(
                    "users: {subject:?} is no subject, such as /O=Grid/CN=Ada"
                ))?,
                name,
            ))
        };
        Ok(Self {
            acceptor: Arc::new(config).into(),
            users: settings
                .users
                .into_iter()
                .map(user)
                .collect::<Result<_, String>>()?,
        })
    }

    pub fn user_of(&self, subject: &str) -> Option<String> {
        self.users.get(&normal_subject(subject)?).cloned()
    }

    /// With the subject of the client's certificate and its user.
    pub(crate) async fn accept(
        &self,
        stream: TcpStream,
    ) -> std::io::Result<(TlsStream<TcpStream>, Option<(String, Option<String>)>)> {
        let stream = self.acceptor.accept(stream).await?;
        let own = stream
            .get_ref()
            .1
            .peer_certificates()
            .and_then(|chain| Certificate::from_der(chain.first()?).ok());
        let subject = own.map(|own| own.tbs_certificate().subject().to_string());
        Ok((
            stream,
            subject.map(|subject| (subject.clone(), self.users.get(&subject).cloned())),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::normal_subject;

    #[test]
    fn both_ways_of_writing_a_subject_agree() {
        let written = normal_subject(r"CN=host/ce.example.org,O=Grid\, Ltd,C=UK");
        assert!(written.is_some());
        assert_eq!(
            normal_subject("/C=UK/O=Grid, Ltd/CN=host/ce.example.org"),
            written
        );
        assert_eq!(normal_subject("ada"), None);
    }
}
