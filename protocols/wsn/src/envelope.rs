//! SOAP 1.1 and 1.2 envelopes, with WS-Addressing.

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node, Reader};
use xsieve_formats::Markup;

use crate::faults::Fault;

pub(crate) const WSNT: &str = "http://docs.oasis-open.org/wsn/b-2";
pub(crate) const BROKERED: &str = "http://docs.oasis-open.org/wsn/br-2";
pub(crate) const WSA: &str = "http://www.w3.org/2005/08/addressing";
pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub(crate) const OURS: &str = "urn:xsieve";
pub(crate) const ACTIONS: &str = "http://docs.oasis-open.org/wsn";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Version {
    #[default]
    #[serde(rename = "soap1.1")]
    Soap11,
    #[serde(rename = "soap1.2")]
    Soap12,
}

impl Version {
    pub fn namespace(self) -> &'static str {
        [
            "http://schemas.xmlsoap.org/soap/envelope/",
            "http://www.w3.org/2003/05/soap-envelope",
        ][self as usize]
    }

    pub fn content_type(self) -> &'static str {
        [
            "text/xml; charset=utf-8",
            "application/soap+xml; charset=utf-8",
        ][self as usize]
    }

    /// As a channel's format.
    pub fn name(self) -> &'static str {
        ["soap1.1", "soap1.2"][self as usize]
    }
}

/// An element of a message that was read.
#[derive(Clone, Copy)]
pub(crate) struct Element<'d> {
    pub doc: &'d Document,
    pub node: Node,
}

impl<'d> Element<'d> {
    pub fn name(self) -> (&'d str, &'d str) {
        (
            self.doc.namespace_uri(self.node),
            self.doc.local_name(self.node),
        )
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.doc
            .elements_in(self.node)
            .map(move |node| Self { node, ..self })
    }

    /// By its local name, as toolkits differ over which namespace a part is in.
    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name().1 == name)
    }

    pub fn required(self, name: &str) -> Result<Self, Fault> {
        self.child(name)
            .ok_or_else(|| Fault::plain(format!("{} needs {name}", self.name().1)))
    }

    pub fn attribute(self, name: &str) -> Option<String> {
        let found = self
            .doc
            .attributes_of(self.node)
            .find(|&own| self.doc.local_name(own) == name);
        found.map(|own| self.doc.string_value(own).trim().into())
    }

    pub fn is_true(self, attribute: &str) -> bool {
        matches!(self.attribute(attribute).as_deref(), Some("true" | "1"))
    }

    pub fn text(self) -> String {
        self.doc.string_value(self.node).trim().into()
    }

    pub fn xml(self) -> String {
        self.doc.to_xml(self.node)
    }
}

/// Where to send, and what to put in the header there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub address: String,
    /// As XML, each marked as a reference parameter.
    pub parameters: String,
}

impl Reference {
    pub fn read(element: Element<'_>) -> Result<Self, Fault> {
        let mark = |parameter: Element<'_>| {
            let mut xml = parameter.xml();
            let name_end = xml
                .find([' ', '/', '>'])
                .filter(|_| parameter.attribute("IsReferenceParameter").is_none());
            let mark = format!(" xmlns:wsa-mark=\"{WSA}\" wsa-mark:IsReferenceParameter=\"true\"");
            name_end
                .into_iter()
                .for_each(|at| xml.insert_str(at, &mark));
            xml
        };
        let parameters: String = element
            .child("ReferenceParameters")
            .into_iter()
            .flat_map(Element::children)
            .map(mark)
            .collect();
        let address = element.required("Address")?.text();
        if parameters.len() + address.len() > 8 << 10 {
            return Err(Fault::plain("an endpoint reference may have 8 KiB at most"));
        }
        Ok(Self {
            address,
            parameters,
        })
    }
}

pub(crate) fn without_login(address: &str) -> String {
    let Ok(mut url) = url::Url::parse(address) else {
        return address.into();
    };
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}

pub(crate) struct Envelope {
    doc: Document,
    pub version: Version,
}

impl Envelope {
    pub fn read(bytes: &[u8], reader: &Reader) -> Result<Self, Fault> {
        let mut docs = reader.documents(bytes);
        let doc = docs
            .next()
            .transpose()
            .map_err(|error| Fault::plain(error.to_string()))?
            .unwrap_or_default();
        let name = Element {
            doc: &doc,
            node: doc.root_element(),
        }
        .name();
        match [Version::Soap11, Version::Soap12]
            .into_iter()
            .find(|own| name == (own.namespace(), "Envelope"))
        {
            Some(_) if docs.next().is_some() => Err(Fault::plain("something follows the envelope")),
            Some(version) => Ok(Self { doc, version }),
            None => {
                Err(Fault::plain("this is no envelope of SOAP 1.1 or 1.2")
                    .with_code("VersionMismatch"))
            }
        }
    }

    fn root(&self) -> Element<'_> {
        Element {
            doc: &self.doc,
            node: self.doc.root_element(),
        }
    }

    /// What the body holds.
    pub fn content(&self) -> Result<Element<'_>, Fault> {
        self.root()
            .required("Body")?
            .children()
            .next()
            .ok_or_else(|| Fault::plain("the body is empty"))
    }

    pub fn message_id(&self) -> Option<String> {
        self.root()
            .child("Header")?
            .child("MessageID")
            .map(Element::text)
    }

    /// SOAP forbids passing over a header that is meant for us and must be understood.
    pub fn check_headers(&self) -> Result<(), Fault> {
        let is_for_us = |header: &Element<'_>| {
            header
                .attribute("actor")
                .or(header.attribute("role"))
                .is_none_or(|role| role.ends_with("/next") || role.ends_with("/ultimateReceiver"))
        };
        let mut headers = self
            .root()
            .child("Header")
            .into_iter()
            .flat_map(Element::children)
            .filter(is_for_us);
        match headers.find(|header| header.is_true("mustUnderstand") && header.name().0 != WSA) {
            Some(header) => Err(Fault::plain(format!(
                "the header {} is not understood",
                header.name().1
            ))
            .with_code("MustUnderstand")),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Head<'h> {
    pub version: Version,
    /// After the address that the standard's actions share.
    pub action: &'h str,
    pub to: Option<&'h Reference>,
    pub id: Option<&'h str>,
    pub relates_to: Option<&'h str>,
}

impl Head<'_> {
    pub fn action(&self) -> String {
        format!("{ACTIONS}/{}", self.action)
    }

    /// Declares no default namespace, so that any XML can stand inside.
    pub fn wrap(&self, content: &str) -> String {
        let mut xml = Markup::default();
        xml.open("s:Envelope")
            .attribute("xmlns:s", self.version.namespace())
            .attribute("xmlns:wsa", WSA)
            .attribute("xmlns:wsnt", WSNT);
        xml.open("s:Header").leaf("wsa:Action", &self.action());
        let to = self.to.map(|to| without_login(&to.address));
        for (name, value) in [
            ("wsa:To", to.as_deref()),
            ("wsa:MessageID", self.id),
            ("wsa:RelatesTo", self.relates_to),
        ] {
            value
                .into_iter()
                .fold(&mut xml, |xml, value| xml.leaf(name, value));
        }
        xml.verbatim(self.to.map_or("", |to| &to.parameters))
            .close()
            .open("s:Body")
            .verbatim(content);
        xml.finish()
    }
}

pub(crate) fn write_reference(xml: &mut Markup, name: &str, address: &str) {
    xml.open(name).leaf("wsa:Address", address).close();
}
