//! `[tls]`, and the TLS settings of whatever connects to another server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use xsieve_sources::ClientTls;
use xsieve_web::{Tls, TlsSettings};

use super::Config;
use super::place::invalid_key;
use crate::text_file::read;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsSection {
    /// Without it, the main address speaks TLS.
    listen: Option<String>,
    certificate: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
    #[serde(default)]
    users: BTreeMap<String, String>,
}

impl Config {
    pub fn tls(&self) -> Result<Option<Arc<Tls>>> {
        let Some(section) = &self.tls else {
            return Ok(None);
        };
        let settings = TlsSettings {
            certificate: read(&self.folder.join(&section.certificate))?,
            key: read(&self.folder.join(&section.key))?,
            client_ca: read_if_given(&self.folder, section.client_ca.as_deref())?,
            users: section.users.clone(),
        };
        let tls = Tls::new(settings)?;
        Ok(Some(Arc::new(tls)))
    }

    /// Gives the address for TLS, if it is not the main one.
    pub fn tls_address(&self) -> Option<&str> {
        self.tls.as_ref()?.listen.as_deref()
    }
}

fn read_if_given(folder: &Path, path: Option<&Path>) -> Result<Option<String>> {
    path.map(|path| read(&folder.join(path))).transpose()
}

pub fn client_tls(
    folder: &Path,
    [ca, certificate, key]: [&Option<PathBuf>; 3],
) -> Result<ClientTls> {
    if key.is_some() && certificate.is_none() {
        return Err(invalid_key("key", "key needs certificate"));
    }

    // The certificate's file may hold the key too.
    let key = read_if_given(folder, key.as_deref())?.unwrap_or_default();
    let ca = read_if_given(folder, ca.as_deref())?;
    let certificate = read_if_given(folder, certificate.as_deref())?;
    Ok(ClientTls {
        ca,
        identity: certificate.map(|certificate| format!("{certificate}\n{key}")),
    })
}
