//! The server's own TLS, and the users that clients' certificates stand for.

mod proxies;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::name::Name;
use xsieve_broker::{Error, Result};
use xsieve_rgma::Subjects;

use crate::client::ClientCertificate;
use proxies::ExplainingProxies;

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
    /// This has each user's subjects as they were written.
    subjects: HashMap<String, Vec<String>>,
}

impl Subjects for Tls {
    fn user_of(&self, subject: &str) -> Option<String> {
        self.users.get(&normal_subject(subject)?).cloned()
    }

    fn subjects_of(&self, user: &str) -> Vec<String> {
        self.subjects.get(user).cloned().unwrap_or_default()
    }
}

impl Tls {
    pub fn new(settings: TlsSettings) -> Result<Self> {
        let Some(provider) = CryptoProvider::get_default() else {
            return Err(Error::internal("TLS is not set up"));
        };
        let verifier = client_verifier(&settings, provider)?;
        // The parser's error may quote a line of the key, so it is not kept.
        let key = PrivateKeyDer::from_pem_slice(settings.key.as_bytes()).map_err(|_| {
            Error::invalid_setting("key", "key holds no key in PEM, or has a password")
        })?;
        let chain = read_certificates(&settings.certificate, "certificate")?;
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(Error::internal_from)?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .map_err(|error| {
                let message = format!("certificate and key cannot be used together: {error}");
                Error::invalid_setting("certificate", message).with_source(error)
            })?;

        let mut users = HashMap::new();
        let mut subjects: HashMap<String, Vec<String>> = HashMap::new();
        for (subject, name) in settings.users {
            let Some(normal) = normal_subject(&subject) else {
                let cause = format!("{subject:?} is no subject, such as /O=Grid/CN=Ada");
                return Err(Error::invalid_field("users", cause));
            };
            users.insert(normal, name.clone());
            subjects.entry(name).or_default().push(subject);
        }

        Ok(Self {
            acceptor: Arc::new(config).into(),
            users,
            subjects,
        })
    }

    pub(crate) async fn accept(&self, stream: TcpStream) -> std::io::Result<TlsStream<TcpStream>> {
        self.acceptor.accept(stream).await
    }

    pub(crate) fn client_certificate(
        &self,
        stream: &TlsStream<TcpStream>,
    ) -> Option<ClientCertificate> {
        let (_, session) = stream.get_ref();
        let leaf = session.peer_certificates()?.first()?;
        let certificate = Certificate::from_der(leaf).ok()?;
        let subject = certificate.tbs_certificate().subject().to_string();
        let user = self.users.get(&subject).cloned();
        Some(ClientCertificate { subject, user })
    }
}

fn client_verifier(
    settings: &TlsSettings,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>> {
    let Some(pem) = &settings.client_ca else {
        if !settings.users.is_empty() {
            let message = "users needs client_ca, which signs their certificates";
            return Err(Error::invalid_setting("users", message));
        }
        return Ok(WebPkiClientVerifier::no_client_auth());
    };

    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(read_certificates(pem, "client_ca")?);
    let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone())
        .allow_unauthenticated()
        .build()
        .map_err(|error| Error::invalid_field("client_ca", &error).with_source(error))?;
    Ok(Arc::new(ExplainingProxies(verifier)))
}

fn read_certificates(pem: &str, field: &str) -> Result<Vec<CertificateDer<'static>>> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    match parsed {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::invalid_setting(
            field,
            format!("{field} holds no certificate in PEM"),
        )),
    }
}

/// A subject is written as RFC 4514's `CN=Ada,O=Grid`, or as a grid-mapfile's `/O=Grid/CN=Ada`.
fn normal_subject(subject: &str) -> Option<String> {
    let rfc_4514 = match subject.strip_prefix('/') {
        Some(attributes) => from_grid_mapfile(attributes),
        None => subject.into(),
    };
    let name: Name = rfc_4514.parse().ok()?;
    Some(name.to_string())
}

fn from_grid_mapfile(subject: &str) -> String {
    let mut attributes: Vec<String> = Vec::new();
    for piece in subject.split('/') {
        // A value can hold a slash, as in `CN=host/ce.example.org`.
        if !piece.contains('=')
            && let Some(last) = attributes.last_mut()
        {
            last.push('/');
            last.push_str(&escape_value(piece));
        } else {
            attributes.push(escape_value(piece));
        }
    }
    attributes.reverse();
    attributes.join(",")
}

fn escape_value(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        if r#",+"\<>;"#.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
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
