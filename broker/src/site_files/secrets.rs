//! A channel's secrets, which a file gives by reference and no difference shows.

use serde::Deserialize;
use serde_json::Value;
use xsieve_engine::catalog::is_secret_address;
use xsieve_engine::{Error, Patch, Result};

use super::TomlFile;

/// Only a client looks these up, on its own machine.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretReference {
    Env(String),
    File(String),
}

impl SecretReference {
    /// Finds all that a file has. One that is faulty is reported when the file is applied.
    pub fn all_in(file: &TomlFile) -> Vec<Self> {
        let channels = file.fields.get("channel").and_then(Value::as_array);
        let mut references = Vec::new();
        for mut channel in channels
            .into_iter()
            .flatten()
            .filter_map(Value::as_object)
            .cloned()
        {
            for (field, value) in secret_places(&mut channel) {
                references.extend(Self::read(&field, value).ok().flatten());
            }
        }
        references
    }

    /// Gives `None` for a value that is written out.
    pub(super) fn read(field: &str, value: &Value) -> Result<Option<Self>> {
        if value.is_string() {
            return Ok(None);
        }
        let forms = "expected text in quotes, { env = \"NAME\" } or { file = \"PATH\" }";
        let reference = Self::deserialize(value).map_err(|_| Error::invalid_field(field, forms))?;
        Ok(Some(reference))
    }

    /// A request gives its value under this key.
    pub fn key(&self) -> String {
        match self {
            Self::Env(name) => format!("env:{name}"),
            Self::File(path) => format!("file:{path}"),
        }
    }
}

/// The usual error for a wrong type would quote the value, which here is a secret.
pub(super) fn check_form_of_headers(channel: &Patch) -> Result {
    let Some(headers) = channel.get("headers") else {
        return Ok(());
    };
    let is_one_reference = SecretReference::deserialize(headers).is_ok();
    if headers.is_object() && !is_one_reference {
        return Ok(());
    }
    let form = "expected a value for each header, as in { X-Key = { env = \"NAME\" } }";
    Err(Error::invalid_field("headers", form))
}

/// The values among a channel's fields that may be secret, each with its path.
pub(super) fn secret_places(channel: &mut Patch) -> Vec<(String, &mut Value)> {
    let mut places = Vec::new();
    for (field, value) in channel {
        match (field.as_str(), value) {
            (_, Value::Null) => {}
            ("address" | "token", value) => places.push((field.clone(), value)),
            ("headers", Value::Object(headers)) => {
                places.extend(
                    headers
                        .iter_mut()
                        .map(|(name, value)| (format!("headers.{name}"), value)),
                );
            }
            _ => {}
        }
    }
    places
}

/// Leaves out an address that is no URL, such as an email address.
pub(super) fn stored_secrets(channel: &mut Patch) -> Vec<(String, &mut Value)> {
    let mut places = secret_places(channel);
    places.retain(|(field, value)| {
        field != "address" || value.as_str().is_some_and(is_secret_address)
    });
    places
}
