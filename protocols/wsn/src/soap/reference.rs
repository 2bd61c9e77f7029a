//! Endpoint references of WS-Addressing.

use serde::{Deserialize, Serialize};
use url::Url;
use xsieve_formats::Markup;

use super::{Element, Fault};
use crate::namespaces::WSA;

const MAX_BYTES: usize = 8 << 10;

/// Says where to send, and what to put in the header there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub address: String,
    /// These are XML elements, each marked as a reference parameter.
    pub parameters: String,
}

impl Reference {
    pub fn read(element: Element<'_>) -> Result<Self, Fault> {
        let mut parameters = String::new();
        for parameter in element.elements_within("ReferenceParameters") {
            parameters += &marked_as_parameter(parameter);
        }

        let address = element.required_child("Address")?.text();
        if parameters.len() + address.len() > MAX_BYTES {
            let reason = "an endpoint reference may have 8 KiB at most";
            return Err(Fault::unnamed(reason));
        }
        Ok(Self {
            address,
            parameters,
        })
    }
}

/// WS-Addressing wants this mark on each parameter that is copied into a header.
fn marked_as_parameter(parameter: Element<'_>) -> String {
    let mut xml = parameter.to_xml();
    if parameter.attribute("IsReferenceParameter").is_some() {
        return xml;
    }
    if let Some(end_of_name) = xml.find([' ', '/', '>']) {
        let mark = format!(" xmlns:wsa-mark=\"{WSA}\" wsa-mark:IsReferenceParameter=\"true\"");
        xml.insert_str(end_of_name, &mark);
    }
    xml
}

pub(crate) fn write_reference(xml: &mut Markup, name: &str, address: &str) {
    xml.open(name).leaf("wsa:Address", address).close();
}

pub(crate) fn without_login(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else {
        return address.into();
    };
    // These fail only for a URL that cannot hold a login.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.into()
}
