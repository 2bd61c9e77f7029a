//! Saying why a proxy certificate (RFC 3820) is refused.
//!
//! Such a certificate is signed by a user's own. webpki takes no chain like that, and the check is
//! too delicate to write by hand.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::ObjectIdentifier;

const PROXY_CERT_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.1.14");

/// It decides nothing: every verdict is the inner verifier's.
#[derive(Debug)]
pub(crate) struct ExplainingProxies(pub Arc<dyn ClientCertVerifier>);

/// Gives `None` unless it is a proxy certificate.
fn subject_of_proxy(der: &CertificateDer<'_>) -> Option<String> {
    let certificate = Certificate::from_der(der).ok()?;
    let content = certificate.tbs_certificate();
    let mut extensions = content.extensions()?.iter();
    let is_proxy = extensions.any(|extension| extension.extn_id == PROXY_CERT_INFO);
    is_proxy.then(|| content.subject().to_string())
}

impl ClientCertVerifier for ExplainingProxies {
    fn verify_client_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let verdict = self.0.verify_client_cert(end_entity, intermediates, now);
        if verdict.is_err()
            && let Some(subject) = subject_of_proxy(end_entity)
        {
            tracing::warn!(
                subject,
                "a proxy certificate was refused, as xsieve cannot verify those; the client must \
                 use the user's own certificate and key, or a token"
            );
        }
        verdict
    }

    fn client_auth_mandatory(&self) -> bool {
        self.0.client_auth_mandatory()
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.0.root_hint_subjects()
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
