//! `[tls]`, and the TLS settings of whatever connects to another server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use xsieve_sources::ClientTls;
use xsieve_web::{Tls, TlsSettings};

use super::Config;
use crate::text_file::read;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsSection {
    /// Without it, the main address speaks TLS.
    pub listen: Option<String>,
    certificate: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
    #[serde(default)]
    users: BTreeMap<String, String>,
}

impl Config {
    pub fn tls(&self) -> Result<Option<Arc<Tls>>> {
        let build = |section: &TlsSection| {
            let pem = |path: &PathBuf| read(&self.folder.join(path));
            let (certificate, key, client_ca) = (
                pem(&section.certificate)?,
                pem(&section.key)?,
                section.client_ca.as_ref().map(pem).transpose()?,
            );
            Tls::new(TlsSettings {
                certificate,
                key,
                client_ca,
                users: section.users.clone(),
            })
            .map(Arc::new)
            .map_err(Error::msg)
        };
        self.tls.as_ref().map(build).transpose()
    }
}

pub fn client_tls(
    folder: &Path,
    [ca, certificate, key]: [&Option<PathBuf>; 3],
) -> Result<ClientTls> {
    ensure!(
        certificate.is_some() || key.is_none(),
        "key needs certificate"
    );
    let pem = |path: &Option<PathBuf>| {
        path.as_ref()
            .map(|path| read(&folder.join(path)))
            .transpose()
    };
    let key = pem(key)?.unwrap_or_default();
    Ok(ClientTls {
        ca: pem(ca)?,
        identity: pem(certificate)?.map(|certificate| format!("{certificate}\n{key}")),
    })
}
