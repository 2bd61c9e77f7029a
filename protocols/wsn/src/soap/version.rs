//! What tells the two versions of SOAP apart.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Version {
    #[default]
    #[serde(rename = "soap1.1")]
    Soap11,
    #[serde(rename = "soap1.2")]
    Soap12,
}

impl Version {
    pub fn of_namespace(namespace: &str) -> Option<Self> {
        [Self::Soap11, Self::Soap12]
            .into_iter()
            .find(|version| version.namespace() == namespace)
    }

    /// A channel that names no format speaks SOAP 1.1.
    pub fn of_channel_format(format: &str) -> Self {
        if format == Self::Soap12.channel_format() {
            Self::Soap12
        } else {
            Self::Soap11
        }
    }

    pub fn namespace(self) -> &'static str {
        match self {
            Self::Soap11 => "http://schemas.xmlsoap.org/soap/envelope/",
            Self::Soap12 => "http://www.w3.org/2003/05/soap-envelope",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Soap11 => "text/xml; charset=utf-8",
            Self::Soap12 => "application/soap+xml; charset=utf-8",
        }
    }

    pub fn channel_format(self) -> &'static str {
        match self {
            Self::Soap11 => "soap1.1",
            Self::Soap12 => "soap1.2",
        }
    }
}
